"""Which instruction files each host loads, and what it would make of an edit to one.

An adapter's `instructions` module has:

- `TITLE`, and `DEFAULT`, the file to create for it in a workspace that has none;
- `SKILLS`, the folders of a workspace in which it finds skills;
- `TRACES`, names in a workspace that show the host is used there, and `folder()`, its folder for the user;
- `files(project)`, the real paths that it loads at the start of a session, the main file first;
- optionally `cap(project, path)` and `scan(text)`, the phrases for which it drops a whole file.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from types import ModuleType

from lessonbook.hosts import registry
from lessonbook.text.decode import decode

_MAX_BYTES = 10_000_000


class Cap:
    """How much of a file a host takes. Of a longer one it keeps these shares of the limit from each end."""

    __slots__ = ("head", "limit", "tail", "unit")

    def __init__(self, limit: int, head: float, tail: float, unit: str = "characters") -> None:
        self.limit, self.head, self.tail, self.unit = max(limit, 0), head, tail, unit

    def measure(self, text: str) -> int:
        return len(text.encode()) if self.unit == "bytes" else len(text)

    def kept(self, text: str) -> str:
        if self.measure(text) <= self.limit:
            return text
        if self.unit == "bytes":
            return text.encode()[: self.limit].decode(errors="ignore")
        return text[: int(self.limit * self.head)] + "\n" + text[len(text) - int(self.limit * self.tail) :]


class Project:
    """Reads a workspace's files. `planned` maps real paths to content that is not written yet."""

    __slots__ = ("_planned", "root")

    def __init__(self, root: str, planned: dict[str, bytes] | None = None) -> None:
        self.root = os.path.realpath(root)
        self._planned = planned or {}

    def existing(self, *names: str, folder: str = "") -> list[str]:
        """Return the real path of each named file that is there."""
        paths = (os.path.realpath(os.path.join(folder or self.root, name)) for name in names)
        return [path for path in paths if path in self._planned or os.path.isfile(path)]

    def first(self, *names: str, folder: str = "") -> list[str]:
        """Return the first of the named files that has any text, as a list of one or none."""
        return [path for path in self.existing(*names, folder=folder) if self.text(path).strip()][:1]

    def under(self, folder: str, suffix: str) -> list[str]:
        top = os.path.realpath(os.path.join(self.root, folder))
        found = {os.path.join(where, name) for where, _, names in os.walk(top) for name in names}
        found.update(path for path in self._planned if path.startswith(top + os.sep))
        return self.existing(*sorted(path for path in found if path.endswith(suffix)))

    def data(self, path: str) -> bytes:
        """Return a file's bytes. One that cannot be read gives the host nothing either."""
        if path in self._planned:
            return self._planned[path]
        if not os.path.isfile(path):
            return b""
        try:
            with open(path, "rb") as file:
                return file.read(_MAX_BYTES)
        except OSError:
            return b""

    def text(self, path: str) -> str:
        """Return a file's text with a CRLF still two characters long, as hosts count it."""
        data = self.data(path)
        text = decode(data)
        return text.replace("\n", "\r\n") if b"\r\n" in data else text

    def setting(self, path: str, key: str) -> str:
        """Return what follows `key` in a settings file, to the end of that line, or "".

        JSON5, TOML and YAML have no parser in the standard library, and one plain value is all we need.
        """
        text = self.text(path)
        if key not in text:
            return ""
        import re

        found = re.search(rf"""(?m)^(?![ \t]*(?:#|//)).*?\b{key}["']?[ \t]*[:=][ \t]*(\[[^\]]*\]|.*)""", text)
        return found[1] if found else ""

    def number(self, path: str, key: str, default: int) -> int:
        value = self.setting(path, key).replace("_", "")
        digits = value[: len(value) - len(value.lstrip("0123456789"))]
        return int(digits[:12] or 0) or default

    def strings(self, path: str, key: str) -> list[str]:
        value = self.setting(path, key)
        quoted = value.replace("'", '"').split('"')[1::2]
        return quoted if value.startswith("[") else quoted[:1]

    def folders_to_git_root(self) -> list[str]:
        """Return the workspace and its parents up to the repository's root; without one, itself alone."""
        folders = self.folders_upwards()
        for at, folder in enumerate(folders):
            if os.path.exists(os.path.join(folder, ".git")):
                return folders[: at + 1]
        return folders[:1]

    def folders_upwards(self) -> list[str]:
        folders = [self.root]
        while os.path.dirname(folders[-1]) != folders[-1]:
            folders.append(os.path.dirname(folders[-1]))
        return folders

    def with_imports(self, paths: list[str], hops: int) -> list[str]:
        """Add the files of this workspace that `@path` lines pull in, so many hops deep."""
        found = dict.fromkeys(paths)
        for _ in range(hops):
            imported = (each for path in paths for each in self._imports(path))
            paths = [path for path in imported if path not in found and path.startswith(self.root + os.sep)]
            found.update(dict.fromkeys(paths))
        return list(found)

    def _imports(self, path: str) -> list[str]:
        text = self.text(path)
        names, fenced = [], False
        for line in text.splitlines() if "@" in text else ():
            if line.lstrip().startswith(("```", "~~~")):
                fenced = not fenced
            elif "@" in line and not fenced:
                prose = " ".join(line.split("`")[::2])
                names += [word[1:] for word in prose.split() if word.startswith("@") and "\0" not in word]
        return self.existing(*names, folder=os.path.dirname(path))


def home(variable: str, name: str) -> str:
    """Return a host's own folder: the one its environment variable names, or `name` in the user's home."""
    return os.path.expanduser(os.environ.get(variable) or os.path.join("~", name))


class Objection:
    """Why a host would mind an edit. `caused` is false when the file was in that state already."""

    __slots__ = ("caused", "host", "text")

    def __init__(self, host: str, text: str, *, caused: bool) -> None:
        self.host, self.text, self.caused = host, text, caused


def title(host: str) -> str:
    return str(_adapter(host).TITLE)


def default_file(host: str) -> str:
    return str(_adapter(host).DEFAULT)


def skill_folders(host: str) -> list[str]:
    return list(_adapter(host).SKILLS)


def traced(root: str) -> list[str]:
    """Return the hosts that have left their files in this workspace."""
    return [
        host
        for host in registry.NAMES
        if any(os.path.lexists(os.path.join(root, name)) for name in _adapter(host).TRACES)
    ]


def installed() -> list[str]:
    """Return the hosts that this user has run, going by their folders."""
    return [host for host in registry.NAMES if os.path.isdir(_adapter(host).folder())]


def loaded(host: str, project: Project) -> list[str]:
    """Return the real paths of the files that the host loads here, through links and imports."""
    return list(dict.fromkeys(_adapter(host).files(project)))


def visible(host: str, project: Project, path: str) -> str:
    """Return the part of a loaded file that reaches the model."""
    text = project.text(path)
    if scan(host, text):
        return ""
    limit = cap(host, project, path)
    return limit.kept(text) if limit else text


def cap(host: str, project: Project, path: str) -> Cap | None:
    adapter = _adapter(host)
    limit: Cap | None = adapter.cap(project, path) if hasattr(adapter, "cap") else None
    return limit


def scan(host: str, text: str) -> list[str]:
    adapter = _adapter(host)
    return list(adapter.scan(text)) if hasattr(adapter, "scan") else []


def hidden_by(host: str, root: str, path: str) -> list[str]:
    """Return the files that the host would stop loading if `path` were created, or first given text."""
    now = Project(root)
    if now.text(path).strip():
        return []
    then = loaded(host, Project(root, {path: b"text"}))
    return [each for each in loaded(host, now) if each not in then]


def objections(hosts: Iterable[str], root: str, path: str, data: bytes, line: str) -> list[Objection]:
    """Say what each host that loads `path` would hold against its becoming `data`, which adds `line`."""
    now, then = Project(root), Project(root, {path: data})
    found = []
    for host in hosts:
        if path in loaded(host, then):
            found += _scanner_objections(host, now.text(path), then.text(path), line)
            found += _size_objections(host, cap(host, then, path), now.text(path), then.text(path), line)
    return found


def _scanner_objections(host: str, before: str, after: str, line: str) -> list[Objection]:
    old = scan(host, before)
    new = scan(host, line) or [phrase for phrase in scan(host, after) if phrase not in old]
    if new:
        text = f"{title(host)}'s content scanner would drop the whole file over {new[0]!r}"
        return [Objection(host, text, caused=True)]
    if old:
        text = f"{title(host)}'s content scanner already drops the whole file over {old[0]!r}"
        return [Objection(host, text, caused=False)]
    return []


def _size_objections(host: str, limit: Cap | None, before: str, after: str, line: str) -> list[Objection]:
    if limit is None or limit.measure(after) <= limit.limit:
        return []
    sizes = f"{limit.measure(after):,} {limit.unit}, and {title(host)}'s size cap is {limit.limit:,}"
    if limit.measure(before) <= limit.limit:
        return [Objection(host, f"the file would grow to {sizes}", caused=True)]
    if line not in limit.kept(after):
        return [Objection(host, f"the rule would be cut off: the file would have {sizes}", caused=True)]
    return [Objection(host, f"the middle of the file is already cut: it has {sizes}", caused=False)]


def _adapter(host: str) -> ModuleType:
    return registry.part(host, "layout")
