"""A host's files: the base of each adapter's layout, and the values that it takes and gives."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from lessonbook.hosts.host import Host
from lessonbook.hosts.skills import Provenance, SkillRoot
from lessonbook.text import markdown
from lessonbook.text.decode import decode

_MAX_BYTES = 10_000_000


class Place(NamedTuple):
    """A workspace, and whether the host is set up for all of the user's projects or only for this one.

    `main` is the main worktree where `root` is a linked one, and otherwise empty.
    """

    root: str
    user: bool
    main: str = ""


class Obstacle(NamedTuple):
    problem: str
    fix: str


class Cap(NamedTuple):
    """How much of a file a host takes. Of a longer one it keeps these shares of the limit from each end."""

    limit: int
    head: float
    tail: float
    unit: str = "characters"

    def measure(self, text: str) -> int:
        return len(text.encode()) if self.unit == "bytes" else len(text)

    def kept(self, text: str) -> str:
        if self.measure(text) <= self.limit:
            return text
        if self.unit == "bytes":
            return text.encode()[: self.limit].decode(errors="ignore")
        return text[: int(self.limit * self.head)] + "\n" + text[len(text) - int(self.limit * self.tail) :]


class Layout(ABC):
    """Where a host keeps instructions, memory, skills and settings, and how Lessonbook is installed there."""

    default_file: str  # the usual name of its main instruction file
    project_skills: tuple[str, ...] = ()  # the folders of a workspace in which it finds skills
    shared_skills: tuple[str, ...] = ()  # those of the user's that are outside its own folder
    traces: tuple[str, ...]  # names in a workspace that show the host is used there
    afterwards = "Start a new session"  # what the user does once, so that the host notices an install
    if_silent: str  # what to try when it fires no hook for no visible reason
    settings_are_personal = False  # whether a project's `settings_file` must stay out of git
    reads_main_worktree = False  # whether a linked worktree takes its hooks from the main one

    def __init__(self, host: Host) -> None:
        self.host = host

    @abstractmethod
    def folder(self) -> str:
        """Return the host's folder for this user."""

    @abstractmethod
    def files(self, project: Project) -> list[str]:
        """Return the real paths of the instructions that it loads at the start, the main file first."""

    def scoped_files(self, project: Project) -> list[str]:
        """Return the instructions that it loads only once the agent reads a file that they are for."""
        return []

    def new_file(self, place: Place) -> str:
        """Return the instruction file to create, in the workspace or for the user."""
        return os.path.join(self.folder() if place.user else place.root, self.default_file)

    def cap(self, project: Project, path: str) -> Cap | None:
        """Return how much of a loaded file it takes, if there is a limit."""
        return None

    def scan(self, text: str) -> list[str]:
        """Return the phrases for which it would drop a whole instruction file."""
        return []

    def memory_files(self, place: Place) -> list[str]:
        """Return the Markdown files of its own memory: the project's, or with `place.user` the user's."""
        return []

    def skill_roots(self, root: str) -> list[SkillRoot]:
        """Return the folders that it searches for skills when it works in `root`, the winning one first."""
        return [SkillRoot(path) for path in self.skill_folders(Place(root, user=False))]

    def provenance(self, skill_root: SkillRoot, name: str, folder: str) -> Provenance:
        """Return what its own files say about the skill in `folder`.

        Raises LessonbookError when they cannot be read, since a damaged record may be hiding a pin.
        """
        return Provenance()

    def skill_folders(self, place: Place) -> list[str]:
        """Return the folders in which a skill can be installed, the one to write to first."""
        return ([] if place.user else self.skills_in(place.root)) + self.user_skills()

    def skills_in(self, base: str) -> list[str]:
        return [os.path.join(base, *name.split("/")) for name in self.project_skills]

    def user_skills(self) -> list[str]:
        return [*map(os.path.expanduser, self.shared_skills), os.path.join(self.folder(), "skills")]

    @abstractmethod
    def settings_file(self, place: Place) -> str:
        """Return the file that switches our hooks on."""

    @abstractmethod
    def register(self, text: str, notes: dict[str, str]) -> str:
        """Add our hooks to that file's text. `notes` takes what `unregister` needs to restore it exactly."""

    @abstractmethod
    def unregister(self, text: str, notes: dict[str, str]) -> str:
        """Remove our hooks from that file's text."""

    def plugin(self, launcher: str) -> dict[str, bytes]:
        """Return the other files to generate, by path."""
        return {}

    @abstractmethod
    def argv(self, launcher: str) -> list[str]:
        """Return what the host runs for a hook."""

    def is_installed_for_user(self) -> bool:
        return self.has_basic_hooks(self.settings_file(Place("", user=True)))

    def has_basic_hooks(self, path: str) -> bool:
        """Tell whether a settings file has hooks that work, if only those of an earlier release."""
        return False

    def obstacles(self, place: Place) -> list[Obstacle]:
        """Return whatever stops the host from running hooks that are registered."""
        return []


class Project:
    """Reads a workspace. `planned` maps real paths to content not yet written, or to None if deleted."""

    def __init__(self, root: str, planned: Mapping[str, bytes | None] | None = None) -> None:
        self.root = os.path.realpath(root)
        self._planned = planned or {}

    def existing(self, *names: str, folder: str = "") -> list[str]:
        """Return the real path of each named file that is there."""
        paths = (os.path.realpath(os.path.join(folder or self.root, name)) for name in names)
        return list(filter(self._exists, paths))

    def _exists(self, path: str) -> bool:
        return self._planned[path] is not None if path in self._planned else os.path.isfile(path)

    def in_each(self, folders: list[str], *names: str, most: int | None = None) -> list[str]:
        """Return the named files in each of the folders, or only the first `most` of them in each."""
        return [path for at in folders for path in self.existing(*names, folder=at)[:most]]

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
            return self._planned[path] or b""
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

    def front_matter(self, path: str, key: str) -> str:
        """Return a key's line in a file's front matter, or ""."""
        lines = (markdown.split_front_matter(self.text(path))[0] or "").splitlines()
        return next((line for line in lines if line.startswith(f"{key}:")), "")

    def setting(self, path: str, key: str) -> str:
        """Return what follows `key` in a settings file, to the end of that line, or "".

        JSON5, TOML and YAML have no parser in the standard library, and one plain value is all we need.
        """
        text = self.text(path)
        if key not in text:
            return ""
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

    def release(self, path: str, key: str) -> tuple[float, ...]:
        """Return the first two numbers of a version in a host's file. An unknown one counts as the newest."""
        numbers = "".join(self.strings(path, key)).split(".")[:2]
        return tuple(int(each[:9]) if each.isdecimal() else float("inf") for each in numbers)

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

    def with_imports(self, paths: list[str], hops: int, users: str) -> list[str]:
        """Add the files that `@path` lines pull in, so many hops deep.

        Only the user's own files, in the folder `users`, may pull in one from outside the workspace.
        """
        found, trusted = dict.fromkeys(paths), os.path.join(os.path.realpath(users), "")
        for _ in range(hops):
            paths = [
                each
                for path in paths
                for each in self._imports(path)
                if each not in found and (each.startswith(self.root + os.sep) or path.startswith(trusted))
            ]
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
        return self.existing(*map(os.path.expanduser, names), folder=os.path.dirname(path))


def home(variable: str, name: str) -> str:
    """Return a host's own folder: the one its environment variable names, or `name` in the user's home."""
    return os.path.expanduser(os.environ.get(variable) or os.path.join("~", name))
