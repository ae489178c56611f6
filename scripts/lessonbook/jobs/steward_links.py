"""Dead paths and links. Web addresses are not tried, since upkeep uses no network."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from lessonbook import git
from lessonbook.jobs.steward_pages import INSTRUCTIONS, RECORD, SKILL, Finding, Page
from lessonbook.text import markdown, wordlists
from lessonbook.text.invocation import INTERPRETERS

DEAD_PATH, DEAD_LINK = "dead_path", "dead_link"

_CODE = re.compile(r"`([^`\n]{1,300})`")
_LINK = re.compile(r"\]\(\s*(?:<([^>\n]{1,300})>|((?:[^\s()]|\([^\s()]*\)){1,300}))(?:\s+[\"'][^)]*)?\)")
_DEFINITION = re.compile(r" {0,3}\[[^\]^][^\]]*\]:\s+(\S+[./]\S*)\s*$")
_BARE = re.compile(
    r"(?<![\w./@:~\\-])@?((?:\.{1,2}/)?(?:[\w.-]+/)+[\w.-]*\w\.[a-z]{1,5})(?![\w/*{<])", re.ASCII
)
_IMPORT = re.compile(r"^@([\w./-]+\.md)\s*$")
_PATH = re.compile(r"[\w.~/-]*/[\w./-]*")
_FILE_ENDING = re.compile(r"\w\.[a-z][a-z0-9]{0,5}$")
_DOMAIN = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|ai|app|sh|co|cn|in)/")
_PLACEHOLDER = re.compile(
    r"YYYY|XXX|NNN|X\.Y|\.\.\.|\b(?:path/to|foo|bar|baz|example|xxx|my-\w+|your-\w+|some\w*)\b"
    r"|\b(?:My|Your)[A-Z]"
)
_NOT_EXPECTED = wordlists.pattern("steward_optional_paths")
_BUILT = {"node_modules", "dist", "build", "target", "out", "tmp", "vendor", ".git", ".venv", "venv"}
_MOST_FILES = 200_000
# If at least this many paths, and this share of them, are dead, the file was written for another folder.
_FOREIGN, _FOREIGN_SHARE = 6, 0.8


class _Reference(NamedTuple):
    line: int
    target: str
    is_link: bool


class FileIndex:
    """A workspace's files, listed only if a reference is not found where it points."""

    def __init__(self, root: str) -> None:
        self.root = root

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        count = 0
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in _BUILT]
            for name in (*names, *folders):
                found.setdefault(name, []).append(os.path.join(folder, name))
            count += len(names)
            if count > _MOST_FILES:
                break
        return found

    def same_name(self, target: str) -> list[str]:
        return self._by_name.get(os.path.basename(target.rstrip("/")), [])

    def ignored(self, targets: list[str]) -> set[str]:
        """Those that git ignores, which a fresh clone rightly lacks."""
        inner = [target for target in targets if ".." not in target and not os.path.isabs(target)]
        listing = os.fsencode("\0".join(inner))
        answer = git.ask(self.root, "check-ignore", "-z", "--stdin", stdin=listing) if inner else ""
        return set((answer or "").split("\n"))


def check(page: Page, tree: FileIndex) -> list[Finding]:
    references = {each: _exists(each, page, tree) for each in _references(page)}
    dead = [each for each, alive in references.items() if alive is False]
    ignored = tree.ignored([each.target for each in dead])
    dead = [each for each in dead if each.target not in ignored]
    targets = {each.target for each in dead}
    alive = {each.target for each, found in references.items() if found}
    if len(targets) >= _FOREIGN and len(targets) >= _FOREIGN_SHARE * len(targets | alive):
        message = (
            f"{len(targets)} of the {len(targets | alive)} paths that it names do not exist, such as"
            f" {dead[0].target}; was it written for another folder?"
        )
        return [Finding(DEAD_PATH, page.name, dead[0].line, message)]
    return [_finding(each, page, tree) for each in dead]


def _references(page: Page) -> Iterator[_Reference]:
    optional = {
        number
        for item in page.items
        if _NOT_EXPECTED.search(_LINK.sub(" ", _BARE.sub(" ", _CODE.sub(" ", f"{item.lead} {item.text}"))))
        for number in range(item.line, item.last + 1)
    }
    for number, line in enumerate(markdown.visible_lines(page.text), 1):
        line = line[:5000]
        words = _CODE.sub(" ", line)
        links = [angled or plain for angled, plain in _LINK.findall(words)] + _DEFINITION.findall(words)
        for target in (*links, *_IMPORT.findall(words)):
            if not re.match(r"[a-zA-Z][\w+.-]*:|//|www\.", target) and not re.search(r"[{$*<]", target):
                yield _Reference(number, target, True)
        if page.role != RECORD and number not in optional:
            unlinked = re.sub(r"\[[^\[\]]*\]\([^)]*\)|\w+://\S+", " ", line)
            spans = (_path_in(span) for span in _CODE.findall(unlinked))
            for target in (*filter(None, spans), *_BARE.findall(_CODE.sub(" ", unlinked))):
                if not _DOMAIN.match(target) and not _is_list_of_names(target):
                    yield _Reference(number, target, False)


def _path_in(span: str) -> str:
    """The path that a code span is, or that it runs."""
    words = span.split()
    runs = len(words) > 1 and (words[0] in INTERPRETERS or words[0].startswith("./"))
    word = words[words[0] in INTERPRETERS] if runs else span
    word = re.sub(r"(?::\d+)+$|::.*|#.*", "", word)
    return word if _PATH.fullmatch(word) else ""


def _is_list_of_names(target: str) -> bool:
    """As in `React/Next.js` or `a.md/b.md`."""
    first, *rest = target.split("/")
    return bool(_FILE_ENDING.search(first)) or (rest[-1].endswith(".js") and target[0].isupper())


def _exists(reference: _Reference, page: Page, tree: FileIndex) -> bool | None:
    """None when it cannot be told whether this is a path of the workspace at all."""
    target, _, anchor = reference.target.partition("#")
    target = unquote(target.partition("?")[0]) if reference.is_link else target
    if not target:
        return not anchor or _slug(unquote(anchor)) in _anchors(page)
    if "\0" in target or _PLACEHOLDER.search(target) or _BUILT.intersection(target.split("/")[:-1]):
        return None
    bases = _bases(page, tree.root)
    if any(os.path.exists(os.path.join(base, os.path.expanduser(target))) for base in bases):
        return True
    if reference.is_link:
        # Without a file's ending, /guide/start is a page of some site.
        is_path = _FILE_ENDING.search(target) or ("/" in target and not target.startswith("/"))
        return os.path.exists(os.path.join(tree.root, target.lstrip("/"))) if is_path else None
    if target.startswith(("/", "~")):
        return False if os.path.expanduser(target).startswith(tree.root + os.sep) else None
    # A path is often given from the package that the paragraph is about, or without its file's ending.
    ending = os.sep + os.path.normpath(target).replace("../", "")
    if any(path.endswith(ending) for path in tree.same_name(target)):
        return True
    first = target.removeprefix("./").split("/")[0]
    starts_here = any(os.path.isdir(os.path.join(base, first)) for base in bases[: 1 + (page.role != SKILL)])
    if page.role == SKILL:
        # A skill's other paths are those of whichever project it is used in.
        is_bundled = starts_here or first in ("scripts", "references", "assets")
        return False if is_bundled and _FILE_ENDING.search(target) else None
    return False if _FILE_ENDING.search(target) or (target.endswith("/") and target.count("/") > 1) else None


def _bases(page: Page, root: str) -> list[str]:
    folders = [os.path.dirname(page.path)]
    while page.role == SKILL and folders[-1].startswith(root + os.sep):
        folders.append(os.path.dirname(folders[-1]))
    return [*folders, root]


def _anchors(page: Page) -> set[str]:
    named = re.findall(r"(?:\b(?:id|name)=[\"']|\{#)([^\"'}]+)", page.text)
    return {"top", *map(_slug, named), *(_slug(title) for _, title in markdown.headings(page.text))}


def _slug(title: str) -> str:
    """Renderers differ on punctuation, and number a repeated heading."""
    return re.sub(r"[\W_]|-\d+$", "", re.sub(r"\]\(.*?\)", "", title).lower())


def _finding(reference: _Reference, page: Page, tree: FileIndex) -> Finding:
    target, kind = reference.target, DEAD_LINK if reference.is_link else DEAD_PATH
    if target.startswith("#"):
        return Finding(kind, page.name, reference.line, f"no heading in this file matches {target}")
    finding = Finding(kind, page.name, reference.line, f"{target} does not exist")
    same_name, line = tree.same_name(target), page.text.split("\n")[reference.line - 1]
    if len(same_name) == 1 and os.path.isfile(same_name[0]) and page.role == INSTRUCTIONS:
        moved = os.path.relpath(same_name[0], os.path.dirname(page.path) if reference.is_link else tree.root)
        finding.message += f"; the only file of that name is {moved}"
        if _PATH.fullmatch(f"./{moved}"):
            whole = rf"(?<![\w./-]){re.escape(target)}(?![\w/-])"
            moved = f"./{moved}" if target.startswith("./") else moved
            finding.edit = {reference.line: re.sub(whole, moved, line)}
    return finding
