"""Checking a skill and the files that come with it against agentskills.io/specification.

An error breaks a rule of the specification. A warning goes against its advice, or is an extension that
hosts accept but a strict validator does not.
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

from lessonbook.errors import LessonbookError
from lessonbook.files.reading import MEGABYTE, read_text
from lessonbook.files.skill_file import FILE, NAME_RULE, Skill, is_valid_name
from lessonbook.text import markdown

PROMPTS_FILE = "test-prompts.json"
MOST_FILES = 5000
SPAN = re.compile(r"`[^`\n]+`")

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

ERROR, WARNING = "error", "warning"
LONGEST_DESCRIPTION = 1024
MOST_LINES = 500
MOST_WORDS = 3750  # about the 5,000 tokens that the specification advises

_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]")  # Thai, Lao, kana and Han
_LONGEST_LINE = 4000  # What follows is data or an accident, and would only slow the patterns down.
_LONGEST_COMPATIBILITY = 500
_FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")


@dataclass(frozen=True)
class Reference:
    """`path` is relative to the skill's folder."""

    line: int
    path: str
    exists: bool


def word_count(text: str) -> int:
    """Words, with two characters to a word where a script has no spaces, so that all meet the same limits."""
    return len(_UNSPACED.sub(" ", text).split()) + len(_UNSPACED.findall(text)) // 2


def line_count(skill: Skill) -> int:
    return skill.text.rstrip("\n").count("\n") + 1


def _lines(skill: Skill) -> list[markdown.Line]:
    """The body's lines that an agent reads."""
    lines = markdown.scan(skill.text.split("\n"))
    return [
        each
        for each in lines
        if each.text.strip() and each.kind not in (markdown.FRONT_MATTER, markdown.COMMENT)
    ]


def references(skill: Skill) -> list[Reference]:
    """Each file of its own that the skill names, at its first mention."""
    found: dict[str, Reference] = {}
    for number, line, kind in _lines(skill):
        text = line.strip()[:_LONGEST_LINE]
        linked = () if kind == markdown.CODE else _links(SPAN.sub("", text))
        for name, is_own in (*linked, *_paths(text)):
            path = os.path.normpath(name)
            whole = os.path.join(skill.folder, path)
            if (is_own or os.path.isfile(whole)) and path != os.curdir:
                found.setdefault(path, Reference(number, path, os.path.exists(whole)))
    return [each for each in found.values() if not (each.exists and _HOUSEKEEPING.match(each.path))]


def shipped(folder: str) -> list[str]:
    """The relative paths of a skill's files, without the skill file, its test prompts and hidden ones."""
    return [path for path in islice(_walk(folder), MOST_FILES) if path not in (FILE, PROMPTS_FILE)]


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


@dataclass(frozen=True)
class Violation:
    line: int
    severity: str
    rule: str
    message: str

    @property
    def is_error(self) -> bool:
        return self.severity == ERROR


def check(skill: Skill) -> list[Violation]:
    found = [*front_matter(skill), *_file(skill), *_body(skill)]
    return sorted(found, key=lambda each: each.line)


def front_matter(skill: Skill) -> Iterator[Violation]:
    if skill.problem:
        yield Violation(skill.problem_line, ERROR, "front-matter", skill.problem)
        return
    seen = set()
    for key, line in skill.keys:
        if key in seen:
            yield Violation(line, ERROR, "front-matter", f"{key} is given twice")
        elif key not in _FIELDS:
            message = f"{key} is not a field of the specification; strict validators want it under metadata"
            yield Violation(line, WARNING, "unknown-field", message)
        seen.add(key)
    yield from _name(skill)
    yield from _text(skill, "description", LONGEST_DESCRIPTION)
    if "compatibility" in skill.fields:
        yield from _text(skill, "compatibility", _LONGEST_COMPATIBILITY)
    yield from _optional(skill)


def _at(skill: Skill, key: str, severity: str, message: str) -> Violation:
    """A violation of the rule for one field, on that field's line."""
    return Violation(skill.line_of(key), severity, key, message)


def _text(skill: Skill, key: str, longest: int) -> Iterator[Violation]:
    value = skill.fields.get(key)
    if key not in skill.fields:
        yield _at(skill, key, ERROR, f"{key} is required")
    elif value is None or not str(value).strip():
        yield _at(skill, key, ERROR, f"{key} is empty")
    elif isinstance(value, (list, dict)):
        kind = "list" if isinstance(value, list) else "mapping"
        yield _at(skill, key, ERROR, f"{key} must be text, but is a {kind}; quote it")
    elif (count := len(str(value).strip())) > longest:
        yield _at(skill, key, ERROR, f"{key} has {count:,} characters; the most is {longest:,}")
    elif not isinstance(value, str):
        yield _at(skill, key, WARNING, f"YAML does not read this {key} as text; quote it")


def _name(skill: Skill) -> Iterator[Violation]:
    faults = list(_text(skill, "name", 64))
    yield from faults
    if any(fault.is_error for fault in faults):
        return
    line, name = skill.line_of("name"), unicodedata.normalize("NFKC", skill.name)
    if name != name.lower() or not all(part.isalnum() for part in name.split("-")):
        yield Violation(line, ERROR, "name", f"the name {name!r} must be {NAME_RULE}")
    elif not is_valid_name(name):
        message = f"the name {name!r} has letters beyond a-z, which some hosts refuse"
        yield Violation(line, WARNING, "name", message)
    folder = os.path.basename(skill.folder)
    if os.path.basename(skill.path) != FILE or unicodedata.normalize("NFKC", folder) == name:
        return
    if _is_checkout(skill):
        message = f"this checkout is named {folder!r}; install it in a folder named {name!r}"
        yield Violation(line, WARNING, "checkout-name", message)
    else:
        yield Violation(line, ERROR, "folder-name", f"the name {name!r} must match its folder, {folder!r}")


def _is_checkout(skill: Skill) -> bool:
    """Whether the folder is the skill's source tree, which is named by whoever cloned or unpacked it."""
    # Lessonbook itself is unpacked over the skill that it replaces, whose path other jobs still use.
    if os.path.isdir(os.path.join(skill.folder, "scripts", "lessonbook")):
        return True
    if os.path.basename(os.path.dirname(skill.folder)) == "skills":
        return False
    if os.path.lexists(os.path.join(skill.folder, ".git")):
        return True
    for manifest in ("pyproject.toml", "package.json"):
        try:
            text = read_text(os.path.join(skill.folder, manifest), MEGABYTE)
        except LessonbookError:
            continue
        if re.search(rf"""\bname"?\s*[=:]\s*["']{re.escape(skill.name)}["']""", text):
            return True
    return False


def _optional(skill: Skill) -> Iterator[Violation]:
    metadata, tools = skill.fields.get("metadata"), skill.fields.get("allowed-tools")
    if isinstance(metadata, dict):
        if others := [str(key) for key, value in metadata.items() if not isinstance(value, str)]:
            message = f"metadata should map keys to text, and {', '.join(others)} holds something else"
            yield _at(skill, "metadata", WARNING, message)
    elif metadata is not None:
        yield _at(skill, "metadata", ERROR, "metadata must be a mapping")
    if tools is not None and not isinstance(tools, str):
        is_list = isinstance(tools, list) and all(isinstance(tool, str) for tool in tools)
        message = "allowed-tools should be one string, with spaces between the tools"
        yield _at(skill, "allowed-tools", WARNING if is_list else ERROR, message)
    if isinstance(skill.fields.get("license"), (list, dict)):
        yield _at(skill, "license", WARNING, "license should name a licence or a file")


def _file(skill: Skill) -> Iterator[Violation]:
    if os.path.basename(skill.path) != FILE:
        yield Violation(1, WARNING, "file-name", f"hosts load a skill only from a file named {FILE}")
    if skill.warning or b"\0" in skill.data[:8] or skill.data.startswith(b"\xef\xbb\xbf"):
        message = "the file is not plain UTF-8 without a byte order mark, so some hosts will not read it"
        yield Violation(1, WARNING, "encoding", message)


def excess_size(skill: Skill) -> str:
    """Say how the skill is longer than the specification advises, or return ""."""
    lines, words = line_count(skill), word_count(skill.body)
    if lines <= MOST_LINES and words <= MOST_WORDS:
        return ""
    advice = f"the advice is under {MOST_LINES} lines and 5,000 tokens. Move detail to references/"
    return f"{lines:,} lines and {words:,} words; {advice}"


def _body(skill: Skill) -> Iterator[Violation]:
    lines, last = _lines(skill), line_count(skill)
    if not lines:
        yield Violation(
            min(skill.body_line, last), WARNING, "body", "no instructions follow the front matter"
        )
    if unclosed := [line.number for line in lines if line.kind == markdown.OPEN_FENCE]:
        yield Violation(unclosed[0], WARNING, "code-fence", "this code fence is never closed")
    if excess := excess_size(skill):
        yield Violation(min(last, MOST_LINES), WARNING, "size", excess)
    for each in references(skill):
        if not each.exists:
            yield Violation(each.line, WARNING, "missing-file", f"{each.path} is not in the skill's folder")
