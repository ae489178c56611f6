"""Choosing the file for a rule among those that the workspace has and its hosts load."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.files.change import display, inside
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.project import Project
from lessonbook.lesson import Lesson
from lessonbook.promotion import skill_files, wording
from lessonbook.workspace import Workspace

PERSONA = ("soul.md", "identity.md")
_LAYER_FILES = {wording.TOOL: "TOOLS.md", wording.PREFERENCE: "USER.md", wording.FACT: "MEMORY.md"}
_NEVER_MAIN = (*PERSONA, "heartbeat.md", *(name.lower() for name in _LAYER_FILES.values()))
_MOST_WIDELY_READ = "AGENTS.md"
_MARKDOWN = (".md", ".markdown", ".mdc", ".txt", ".cursorrules", ".clinerules", ".windsurfrules")
_VIEWS = ("index.md", "dashboard.md", "heartbeat-state.md", "memory-export.md", "pipeline", "backups")


class Layout:
    """A workspace's hosts and the files that they load, as they are now. Paths are real paths.

    audience  The hosts that rules are written for; empty when nothing shows which are used.
    heeded    The hosts whose objections stop a rule: all that this user runs, or all if that is unknown.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.root = os.path.realpath(workspace.root)
        running, installed = registry.current_host(os.environ), instructions.installed()
        here = list(dict.fromkeys(filter(None, [running, *instructions.traced(self.root)])))
        self.audience = here or installed
        self.heeded = list(dict.fromkeys(here + installed)) or list(registry.NAMES)
        project = Project(self.root)
        self._loaded = {host: instructions.loaded(host, project) for host in registry.NAMES}
        self._main: str | None = None

    def name(self, path: str) -> str:
        return display(path, self.root)

    def suggest(self, lesson: Lesson) -> str:
        """The name of the file that the lesson would go to; "" if there is none."""
        return next(map(self.name, self.choices(lesson)), "")

    def choices(self, lesson: Lesson) -> list[str]:
        """Where the lesson may go, best first."""
        layer = wording.layer(lesson)
        if layer == wording.PROCEDURE and (folders := self._skill_folders()):
            return [os.path.realpath(skill_files.choose(self.root, folders, lesson))]
        if self._main is None:
            self._main = self._main_file()
        paths = [self._main] if self._main else []
        if layer in _LAYER_FILES:
            path = self._path(_LAYER_FILES[layer])
            readers = set(self._readers(path))
            # A layer's own file is not worth losing a host that reads only the main one.
            if readers and readers >= set(self._readers(self._main)) & set(self.audience):
                paths.insert(0, path)
        return [path for path in paths if self._may_route_to(path)]

    def resolve(self, name: str, persona: bool) -> tuple[str, str]:
        """The file to write when `name` was asked for, and why it is another one, if it is."""
        if not name.strip() or "\0" in name:
            raise LessonbookError("the target is empty; name a Markdown file in the workspace")
        path = self._path(os.path.expanduser(name))
        if not inside(path, self.root):
            raise LessonbookError(f"{name} is {path}, which is not a file of the workspace {self.root}")
        if not path.lower().endswith(_MARKDOWN) and not any(path in each for each in self._loaded.values()):
            raise LessonbookError(f"{name} is not a Markdown file; name one such as {_MOST_WIDELY_READ}")
        if display(path, self.workspace.learning).partition("/")[0] in _VIEWS:
            raise LessonbookError(f"Lessonbook rewrites {name} itself; name a file that the agent loads")
        if not persona and (self._is_persona(path) or os.path.basename(name).lower() in PERSONA):
            raise LessonbookError(
                f"{name} defines the agent's persona and is never written automatically."
                " To put a rule there, use `learnings promote ID --to FILE --force`"
            )
        host, hidden = self._hidden_by(path)
        if not hidden:
            return path, ""
        why = f"creating {name} would hide {self.name(hidden)} from {instructions.title(host)}"
        if not self._may_route_to(hidden):
            raise LessonbookError(f"{why}; name another file")
        return hidden, f"{why}, so the rule went there"

    def unreached(self, path: str, data: bytes) -> list[str]:
        """The titles of the hosts here that would not load this file."""
        project = Project(self.root, {path: data})
        missing = [host for host in self.audience if path not in instructions.loaded(host, project)]
        return [instructions.title(host) for host in missing]

    def _path(self, name: str) -> str:
        return os.path.realpath(os.path.join(self.root, name))

    def _hosts(self) -> list[str]:
        return self.audience or list(registry.NAMES)

    def _readers(self, path: str) -> list[str]:
        return [host for host in self._hosts() if path in self._loaded[host]]

    def _is_persona(self, path: str) -> bool:
        linked = (self._path(name.upper().replace(".MD", ".md")) for name in PERSONA)
        return os.path.basename(path).lower() in PERSONA or path in linked

    def _may_route_to(self, path: str) -> bool:
        return inside(path, self.root) and not self._is_persona(path)

    def _main_file(self) -> str:
        """The existing file that most hosts here load, or else the new one that most of them would."""
        firsts = [path for host in self._hosts() for path in self._loaded[host] if self._is_main(host, path)]
        if firsts:
            return max(firsts, key=lambda path: len(self._readers(path)))
        names = [instructions.default_file(host) for host in self.audience] or [_MOST_WIDELY_READ]
        paths = [path for path in map(self._path, names) if not self._hidden_by(path)[1]]
        return min(paths, key=lambda path: len(self.unreached(path, b"text")), default="")

    def _is_main(self, host: str, path: str) -> bool:
        default, name = instructions.default_file(host), os.path.basename(path)
        at_top = os.path.dirname(path) == self.root and name.lower() not in _NEVER_MAIN
        return self._may_route_to(path) and (at_top or name == default or path == self._path(default))

    def _hidden_by(self, path: str) -> tuple[str, str]:
        """A host, and the file that it would stop loading if `path` were created."""
        then = Project(self.root, {path: b"text"})
        defaults = [self._path(instructions.default_file(host)) for host in registry.NAMES]
        for host in registry.NAMES:
            for hidden in instructions.hidden_by(host, self.root, path):
                if host in self.heeded and (self.audience or hidden in defaults):
                    return host, hidden
                # A teammate's host counts too, unless one that is used here can be reached in no other way.
                needed = any(
                    path in instructions.loaded(each, then) and hidden not in self._loaded[each]
                    for each in self.audience
                )
                if hidden in defaults and not needed:
                    return host, hidden
        return "", ""

    def _skill_folders(self) -> list[str]:
        folders = [folder for host in self._hosts() for folder in instructions.skill_folders(host)]
        return sorted(
            dict.fromkeys(folder for folder in folders if inside(self._path(folder), self.root)),
            key=lambda folder: (not os.path.isdir(self._path(folder)), -folders.count(folder)),
        )
