"""Which folders count as one workspace, and where hosts keep their files."""

from __future__ import annotations

import os
from collections.abc import Mapping

from lessonbook.workspace import Workspace


class Scope:
    """A workspace's root and linked git worktrees, with their subfolders."""

    def __init__(self, workspace: Workspace) -> None:
        folders = [workspace.project, workspace.root, *_worktrees(workspace.project)]
        self.roots = list(dict.fromkeys([*folders, *map(os.path.realpath, folders)]))
        self._store = os.path.realpath(workspace.database)
        self._answers: dict[str, bool] = {}

    def includes(self, cwd: str) -> bool:
        """Tell whether a session that began in this folder is the workspace's."""
        if cwd not in self._answers:
            usable = os.path.isabs(cwd) and cwd.isprintable()
            self._answers[cwd] = usable and self._climbs_to_root(os.path.realpath(cwd))
        return self._answers[cwd]

    def _climbs_to_root(self, folder: str) -> bool:
        while folder not in self.roots:
            store = os.path.join(folder, "learning", "memory_tree", "chunks.db")
            another_workspace = os.path.exists(store) and store != self._store
            if another_workspace or folder == os.path.dirname(folder):
                return False
            folder = os.path.dirname(folder)
        return True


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
    entries = children(root, ".git", "worktrees") + children(root, ".bare", "worktrees")
    pointers = ((entry, first_line(os.path.join(entry, "gitdir"))) for entry in entries)
    return [os.path.dirname(os.path.normpath(os.path.join(entry, to))) for entry, to in pointers if to]
