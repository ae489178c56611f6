"""Finding the workspace and its learning root."""

from __future__ import annotations

import os

from lessonbook import config
from lessonbook.errors import LessonbookError

_DATABASE = os.path.join("memory_tree", "chunks.db")
_STICKY = 0o1000  # the mark of a folder that all users share


class Workspace:
    """Where a command works.

    root      The folder whose files the agent reads: in a linked git worktree, that worktree.
    project   The folder that owns the store: the main worktree, and otherwise `root`.
    learning  The learning root.
    key       What `workspace` columns hold. It is empty for a project's own learning root, so that
              the project can be moved, and the project's path in a shared one.
    """

    __slots__ = ("database", "key", "learning", "project", "root")

    def __init__(self, root: str, learning: str = "", project: str = "") -> None:
        self.root = root
        self.project = project or root
        own = os.path.join(self.project, "learning")
        self.learning = learning or own
        self.key = "" if self.learning in (own, os.path.realpath(own)) else self.project
        self.database = os.path.join(self.learning, _DATABASE)

    def path(self, *parts: str) -> str:
        """A path under the learning root."""
        return os.path.join(self.learning, *parts)

    def is_set_up(self) -> bool:
        """Whether the user ran `init` or `setup` here. A `learning/` folder alone proves nothing."""
        return self.project in config.workspaces(config.load())


def locate(root: str | None = None, learning_root: str | None = None, start: str | None = None) -> Workspace:
    """Resolve flags, then variables, then the folders from `start` (the current one) upwards."""
    known = config.workspaces(config.load())
    named = root or os.environ.get("OPENCLAW_WORKSPACE")
    folder = _real(named) if named else _search_upwards(_real(start or _current_folder()), known)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise LessonbookError(f"the workspace {folder} is a file; give --root a folder")
    project = folder if _has_store(folder) else _main_worktree(folder)
    learning = (
        learning_root
        or os.environ.get("SELF_IMPROVING_LEARNING_ROOT")
        or os.environ.get("SELF_IMPROVING_LEARNING_DIR")
        or known.get(project, {}).get("learning_root")
    )
    return Workspace(folder, _real(str(learning)) if learning else "", project)


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise LessonbookError("the current folder was deleted; change to another, or pass --root") from None


def _real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _has_store(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, "learning", _DATABASE))


def _search_upwards(start: str, known: dict[str, dict[str, object]]) -> str:
    home = _real("~")
    folder = start
    while True:
        if folder in known:
            return folder
        # A stray store or a repository of dot-files does not make a home or /tmp the project of all below.
        is_project = _has_store(folder) or os.path.exists(os.path.join(folder, ".git"))
        if is_project and folder != home and not os.stat(folder).st_mode & _STICKY:
            return folder
        parent = os.path.dirname(folder)
        if parent == folder:
            return start
        folder = parent


def _main_worktree(folder: str) -> str:
    """The main worktree of a linked one; any other folder, a submodule included, is its own."""
    try:
        git_folder = os.path.join(folder, _first_line(os.path.join(folder, ".git")).removeprefix("gitdir: "))
        common = os.path.realpath(
            os.path.join(git_folder, _first_line(os.path.join(git_folder, "commondir")))
        )
    except (OSError, ValueError):
        return folder
    return os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(4096)).strip()
