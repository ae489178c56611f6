"""Which folders count as one workspace, and where hosts keep their files."""

from __future__ import annotations

import os
from collections.abc import Mapping

from lessonbook import paths
from lessonbook.workspace import Workspace, enclosing_project

# How many files show that another folder held the same project.
FILES_IN_COMMON = 3


class Scope:
    """A workspace's root and linked git worktrees, with their subfolders.

    A folder is nearby if it may be a removed worktree, an earlier place or another clone of the project.
    `left_out` gains the transcripts from such folders that were found and not taken.
    """

    def __init__(self, workspace: Workspace) -> None:
        folders = [workspace.project, workspace.root, *_worktrees(workspace.project)]
        self.roots = list(dict.fromkeys([*folders, *map(os.path.realpath, folders)]))
        self._store = os.path.realpath(workspace.database)
        # A session that happens to start in a home folder must not make it the owner of all below.
        self._is_chosen = not workspace.is_outside or workspace.is_set_up()
        self._answers: dict[str, bool] = {}
        self.name = os.path.basename(workspace.project).removesuffix(".git")
        self.left_out: list[str] = []

    def add(self, folder: str) -> None:
        self.roots.append(os.path.realpath(folder))
        self._answers.clear()

    def is_nearby(self, cwd: str) -> bool:
        """Tell whether a folder is named as the workspace is, or is gone and was named after or beside it."""
        if not (os.path.isabs(cwd) and cwd.isprintable() and self.name) or self.includes(cwd):
            return False
        if os.path.exists(cwd):
            return os.path.basename(cwd) == self.name and not self._has_another_store(cwd)
        return self.is_named_in(cwd) or os.path.dirname(cwd) == os.path.dirname(self.roots[0])

    def is_named_in(self, folder: str) -> bool:
        return any(f"{part}-".startswith(f"{self.name}-") for part in folder.split(os.sep))

    def has_the_files(self, used: set[str]) -> bool:
        """Tell whether these relative paths, which sessions elsewhere worked on, are this project's."""
        here = sum(any(os.path.exists(os.path.join(root, path)) for root in self.roots) for path in used)
        return here >= FILES_IN_COMMON and here * 2 > len(used)

    def includes(self, cwd: str) -> bool:
        """Tell whether a session that began in this folder is the workspace's."""
        if cwd not in self._answers:
            usable = os.path.isabs(cwd) and cwd.isprintable()
            self._answers[cwd] = usable and self._climbs_to_root(os.path.realpath(cwd))
        return self._answers[cwd]

    def _climbs_to_root(self, folder: str) -> bool:
        if not self._is_chosen:
            return folder in self.roots or enclosing_project(folder) in self.roots
        while folder not in self.roots:
            if self._has_another_store(folder) or folder == os.path.dirname(folder):
                return False
            folder = os.path.dirname(folder)
        return True

    def _has_another_store(self, folder: str) -> bool:
        places = () if folder in self.roots else (folder, paths.data(folder))
        stores = (os.path.join(each, paths.LEARNING, paths.DATABASE) for each in places)
        return any(os.path.exists(store) and store != self._store for store in stores)


def host_folder(environ: Mapping[str, str], variable: str, default: str) -> str:
    """Return the folder that a host's variable names, or else `default` in the home folder, or ""."""
    home = environ.get("HOME") or environ.get("USERPROFILE") or ""
    named = environ.get(variable, "")
    if named == "~" or named.startswith("~/"):
        named = home + named[1:]
    folder = named or (home and os.path.join(home, default))
    return folder and os.path.abspath(folder)


def children(folder: str, *below: str) -> list[str]:
    """Return the paths in a host's subfolder, in order: none if the host or the subfolder is absent."""
    path = os.path.join(folder, *below)
    if not folder or not os.path.isdir(path):
        return []
    return [os.path.join(path, name) for name in sorted(os.listdir(path))]


def first_line(path: str) -> str:
    """Return the path that a small pointer file holds, or ""."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(8192).strip())
    except OSError:
        return ""


def _worktrees(root: str) -> list[str]:
    # In a checkout only .git is git's own: a clone could bring the other two.
    places = (".git",) if os.path.isdir(os.path.join(root, ".git")) else (".bare", "")
    entries = [entry for place in places for entry in children(root, place, "worktrees")]
    pointers = ((entry, first_line(os.path.join(entry, "gitdir"))) for entry in entries)
    return [os.path.dirname(os.path.normpath(os.path.join(entry, to))) for entry, to in pointers if to]
