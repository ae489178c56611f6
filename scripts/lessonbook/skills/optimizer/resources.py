"""The files that come with a skill, and the ones that its text sends the agent to."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

from lessonbook.skills.document import FILE, Skill
from lessonbook.skills.optimizer.outline import CODE, Block
from lessonbook.skills.optimizer.substance import SPAN

PROMPTS_FILE = "test-prompts.json"
MOST_FILES = 5000

_FOLDERS = ("references", "reference", "scripts", "assets", "templates", "examples")
_NOT_SHIPPED = frozenset(["node_modules", "__pycache__", "venv", "learning"])
_HOUSEKEEPING = re.compile(
    r"(skill\.md|test-prompts\.json|licen[cs]e|readme|changelog|notice)", re.IGNORECASE
)
_LINK = re.compile(r"\]\(\s*(?:<([^>]+)>|((?:[^\s()]|\([^\s()]*\))+))[^)]{0,200}\)|^\[[^\]^]+\]:\s+(\S+)")
# Hosts put the skill's folder in place of these.
_BASE = r"(?:\{baseDir\}|\$\{?\w*SKILL_(?:DIR|ROOT|PATH)\}?|<?SKILL_DIR>?|<[\w -]*(?:skill|this)[\w -]*>)/"
_PATH = re.compile(
    rf"(?<![A-Za-z0-9_/.~$}}>:@-])({_BASE}|\./)?([A-Za-z0-9_][\w.-]*(?:/[\w.@+-]+)*)(/?[*<{{$\[]?)"
)
_UP_TO_EXTENSION = re.compile(r".*\.[A-Za-z][A-Za-z0-9]{0,9}")


@dataclass(frozen=True)
class Reference:
    """`path` is relative to the skill's folder."""

    line: int
    path: str
    exists: bool


def references(skill: Skill, blocks: list[Block]) -> list[Reference]:
    """Each file of its own that the skill names, at its first mention."""
    found: dict[str, Reference] = {}
    for block in blocks:
        for item in block.items:
            linked = () if block.kind == CODE else _links(SPAN.sub("", item.text))
            for path, is_own in (*linked, *_paths(item.text)):
                path = os.path.normpath(path)
                exists = os.path.exists(os.path.join(skill.folder, path))
                if (is_own or os.path.isfile(os.path.join(skill.folder, path))) and path != os.curdir:
                    found.setdefault(path, Reference(item.line, path, exists))
    return [each for each in found.values() if not (each.exists and _HOUSEKEEPING.match(each.path))]


def shipped(folder: str) -> list[str]:
    """The relative paths of a skill's files, without the skill file, its test prompts and hidden ones."""
    return [path for path in islice(_walk(folder), MOST_FILES) if path not in (FILE, PROMPTS_FILE)]


def unmentioned(skill: Skill, named: list[Reference]) -> list[str]:
    """The pages in references/ that the skill file never names, so that no agent will open them."""
    pages = shipped(os.path.join(skill.folder, "references"))
    folders = tuple(each.path + os.sep for each in named)
    paths = (os.path.join("references", page) for page in pages if os.path.basename(page) not in skill.body)
    return [path for path in paths if not path.startswith(folders)]


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SHIPPED)
        for name in sorted(files):
            if name[0] != "." and os.path.isfile(os.path.join(parent, name)):
                yield os.path.relpath(os.path.join(parent, name), folder)


def _links(text: str) -> Iterator[tuple[str, bool]]:
    for found in _LINK.finditer(text):
        target = re.sub(f"^{_BASE}", "", found[1] or found[2] or found[3])
        path = unquote(re.split("[#?]", target)[0]).replace("\0", "")
        if re.search("[./]", path) and not re.search(r"^[/~]|[:<>{}$*]|\.\.\.", path):
            yield path, True


def _paths(text: str) -> Iterator[tuple[str, bool]]:
    """Each word that may be a path, and whether its form alone shows that it is the skill's own."""
    # Chinese runs on from a path with no space.
    for base, word, pattern in _PATH.findall(_LINK.sub("] ", text)):
        named = _UP_TO_EXTENSION.match(word)
        path = named[0] if named and not word[named.end() :].isascii() else word.rstrip(".")
        if pattern.strip("/"):
            continue
        if base not in ("", "./"):
            yield path, True
        elif named or "/" in path:
            yield path, bool(named) and "/" in path and path.partition("/")[0] in _FOLDERS
