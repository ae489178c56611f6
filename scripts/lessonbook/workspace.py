"""Finding the workspace and its learning root, and deciding whether `learning/` may be used."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from contextlib import suppress

from lessonbook import config, git, paths, projects
from lessonbook.errors import LessonbookError
from lessonbook.paths import DATABASE, LEARNING
from lessonbook.projects import ProjectRecord, StoreRecord

# Why the project's `learning/` is not used.
FOREIGN = "holds files that are not Lessonbook's"
CLONED = "came through git"

_PERSONAL = "personal"
_STICKY = 0o1000  # the mark of a folder that all users share


class Workspace:
    """Where a command works.

    root      The folder whose files the agent reads: in a linked git worktree, that worktree.
    project   The folder that owns the store: the main worktree, and otherwise `root`.
    learning  The learning root: the project's `learning/`, one in the user's data folder, or a shared one.
    key       What `workspace` columns hold. It is empty for a project's own learning root, and in a shared
              one it is the first path that the project had.
    data      The folder outside the working tree with the store's record and backups.
    notice    Why hooks do nothing here although they did where the project was before.
    """

    def __init__(self, root: str, learning: str = "", project: str = "") -> None:
        self.root, self.project = root, project or root
        in_tree = os.path.join(self.project, LEARNING)
        self.learning = learning or in_tree
        self.database = os.path.join(self.learning, DATABASE)
        self.key, self.data = "", paths.data(self.project)
        self.notice = ""
        # While the store is in a transaction: how to take back each change to a file, should it fail.
        self.on_rollback: list[Callable[[], None]] | None = None
        self.is_temporary = False  # True keeps its store from being copied to the data folder
        folder, name = os.path.split(self.learning)
        self.is_outside = name == LEARNING and os.path.basename(folder) == os.path.basename(self.data)
        if self.is_outside:
            self.data = folder
        elif self.learning != in_tree and self.learning != os.path.realpath(in_tree):
            self.key = [*projects.load(ProjectRecord, self.data).former, self.project][0]
            self.data = paths.data(folder if name == LEARNING else self.learning)

    def path(self, *parts: str) -> str:
        """A path under the learning root, or in the data folder where writing it there would do harm."""
        path = os.path.join(self.learning, *parts)
        prefixes = (os.path.join(self.learning, *parts[: count + 1]) for count in range(len(parts)))
        is_safe = not any(os.path.islink(each) and git.arrived(each) for each in prefixes)
        if is_safe and parts and (view := paths.VIEWS.get(parts[0])):
            is_safe = not os.path.lexists(path) or paths.is_ours(self.learning, path)
            is_safe = is_safe and not (view.quotes_sessions and git.would_commit(path))
        return path if is_safe else os.path.join(self.diverted(), *parts)

    def diverted(self) -> str:
        """The folder to which `path` diverts. All that it holds is ours."""
        return os.path.join(self.data, "views")

    def is_set_up(self) -> bool:
        """Whether the user ran `init` or `setup` here. A `learning/` folder alone proves nothing."""
        return self.project in config.workspaces(config.load())

    def has_hooks(self) -> bool:
        """Whether some host's hooks may work here: it was set up, or they work everywhere."""
        return self.is_set_up() or (bool(projects.hosts_everywhere()) and not self.is_excluded())

    def is_excluded(self) -> bool:
        return any(map(projects.exclusion, {self.root, self.project}))

    @property
    def is_personal(self) -> bool:
        return os.path.basename(self.project) == _PERSONAL and self.project == personal().project

    def has_store(self) -> bool:
        """Whether there is a store, or was one that is now lost."""
        return os.path.exists(self.database) or bool(projects.load(StoreRecord, self.data).id)

    def left_in_tree(self) -> Workspace | None:
        """The project's `learning/`, if the store was there before a checkout drove it to the data folder."""
        in_tree = Workspace(self.root, "", self.project)
        if not self.is_outside or os.path.islink(in_tree.learning):
            return None
        # Git may have removed the database and its ignore file, and left the journal or a view.
        signs = (os.path.join(in_tree.learning, name) for name in (*paths.VIEWS, "backups/changes/lock"))
        was_used = any(os.path.isfile(each) and paths.is_ours(in_tree.learning, each) for each in signs)
        return in_tree if was_used or _has_had_store(in_tree.learning) else None

    def why_outside(self) -> str:
        """A sentence on why the project's `learning/` is passed over, or "" if it is not."""
        reason = why_not_used(self.project) if self.is_outside else ""
        if not reason:
            return ""
        folder = os.path.join(self.project, LEARNING)
        said = f"{folder} {reason}, so it is left alone and the lessons are kept in {self.learning}"
        if os.path.exists(os.path.join(folder, DATABASE)):
            said += ". If you trust its lessons and guards, `learnings init --adopt` uses that store instead"
        return said

    def outside(self) -> Workspace:
        """The same workspace with its learning root in the user's data folder. Once made, that one stays."""
        return Workspace(self.root, paths.data(self.project, LEARNING), self.project)


def personal() -> Workspace:
    """The user's own workspace, whose lessons hold in every project."""
    return Workspace(_real(paths.user_file(_PERSONAL)))


def locate(root: str | None = None, learning_root: str | None = None, start: str | None = None) -> Workspace:
    """Resolve flags, then variables, then the folders from `start` (the current one) upwards."""
    registered = config.workspaces(config.load())
    named = root or os.environ.get("OPENCLAW_WORKSPACE")
    folder = _real(named) if named else enclosing_project(_real(start or _current_folder()), registered)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise LessonbookError(f"the workspace {folder} is a file; give --root a folder")
    project, notice = _project_of(folder), ""
    if not projects.is_in_place(project):
        notice = _recognise(project)
        registered = config.workspaces(config.load())
    learning = (
        learning_root
        or os.environ.get("SELF_IMPROVING_LEARNING_ROOT")
        or os.environ.get("SELF_IMPROVING_LEARNING_DIR")
        or registered.get(project, {}).get("learning_root")
    )
    workspace = Workspace(folder, _real(str(learning)) if learning else "", project)
    if not learning and _is_kept_outside(workspace, project in registered):
        workspace = workspace.outside()
    workspace.notice = notice
    return workspace


def nearest_with_store(start: str) -> Workspace | None:
    """The workspace around a folder, as far as that can be told without the user's configuration."""
    return next((each for each in map(Workspace, _upwards(_real(start))) if each.has_store()), None)


def _is_kept_outside(workspace: Workspace, is_set_up: bool) -> bool:
    project = workspace.project
    if _has_had_store(paths.data(project, LEARNING)) or why_not_used(project, is_set_up):
        return True
    # Whoever has hooks everywhere wants nothing created in a project that they did not set up.
    is_new = not (is_set_up or workspace.has_store() or workspace.is_personal)
    return is_new and bool(projects.hosts_everywhere())


def why_not_used(project: str, is_set_up: bool = False) -> str:
    """FOREIGN or CLONED, or "" if the project's `learning/` is ours or free. Usually it asks git nothing."""
    learning = os.path.join(project, LEARNING)
    database = os.path.join(learning, DATABASE)
    record, found = projects.load(StoreRecord, paths.data(project)), projects.file_identity(database)
    # A project that was set up and has no record has used this store since the first release.
    if not os.path.lexists(learning) or (found and (found == record.file or (is_set_up and not record.id))):
        return ""
    tree = os.path.dirname(database)
    if any(os.path.islink(each) and git.arrived(each) for each in (learning, tree, database)):
        return CLONED
    if found:
        return CLONED if git.arrived(database, was_used=bool(record.id)) else ""
    if not (_has_had_store(learning) or _holds_only_ours(learning)):
        return FOREIGN
    return CLONED if git.arrived(learning) else ""


def _has_had_store(learning: str) -> bool:
    """The ignore file is made with the database, and outlasts it. Other files can come before either."""
    database = os.path.join(learning, DATABASE)
    return os.path.exists(database) or os.path.exists(os.path.join(os.path.dirname(database), ".gitignore"))


def _holds_only_ours(learning: str) -> bool:
    files = (os.path.join(folder, name) for folder, _, names in os.walk(learning) for name in names)
    return os.path.isdir(learning) and all(paths.is_ours(learning, path) for path in files)


def _recognise(project: str) -> str:
    """Look at a folder that is not on record. If it is a known project that moved, bring its settings along.

    Return what the session must be told, or "".
    """
    source = projects.source_of(project)
    source = "" if source not in ("", project) and why_not_used(project) else source
    try:
        projects.follow(project, source)
    except (OSError, LessonbookError) as error:
        return f"This project was moved or replaced, and its settings could not follow ({error}). Fix that"
    registered = config.workspaces(config.load())
    if projects.is_known(project) or project in registered:
        with suppress(OSError):  # A sandbox cannot write there, and the next hook can.
            if os.path.isdir(project):
                projects.remember(project)
    elif source in registered:
        return f"This is a copy of {source}, and hooks and guards are off in it. Run `learnings setup`"
    elif (
        any(each.startswith(project + projects.ASIDE) for each in registered)
        and not projects.hosts_everywhere()
    ):
        return (
            "This is not the folder that was set up here, so hooks and guards are off. Run `learnings setup`"
        )
    return ""


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise LessonbookError("the current folder was deleted; change to another, or pass --root") from None


def _real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def enclosing_project(start: str, registered: Collection[str] = ()) -> str:
    """The nearest folder at or above a real path that is a project, or else that path."""
    too_wide = _upwards(_real("~"))
    for folder in _upwards(start):
        if folder in registered:
            return folder
        # A stray store or a repository of dot-files does not make a home or /tmp the project of all below.
        if folder not in too_wide and _is_project(folder) and not os.stat(folder).st_mode & _STICKY:
            return folder
    return start


def _upwards(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_upwards(parent)]


def _is_project(folder: str) -> bool:
    if os.path.exists(os.path.join(folder, ".git")) and not _is_submodule(folder):
        return True
    has_store = os.path.exists(os.path.join(folder, LEARNING, DATABASE))
    return (projects.is_known(folder) and os.path.isdir(folder)) or (has_store and not why_not_used(folder))


def _is_submodule(folder: str) -> bool:
    for parent in _upwards(folder)[1:]:
        with suppress(OSError), open(os.path.join(parent, ".gitmodules"), "rb") as file:
            settings = (os.fsdecode(line).partition("=") for line in file)
            listed = [value.strip().strip('"') for name, _, value in settings if name.strip() == "path"]
            return os.path.relpath(folder, parent).replace(os.sep, "/") in listed
    return False


def _project_of(folder: str) -> str:
    """The main worktree of a linked one. Any other folder is its own, as is one that has the only store."""
    git_folder = ""
    try:
        git_folder = os.path.join(folder, _first_line(os.path.join(folder, ".git")).removeprefix("gitdir: "))
        common = os.path.realpath(
            os.path.join(git_folder, _first_line(os.path.join(git_folder, "commondir")))
        )
        main = os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common
    except (OSError, ValueError):
        if not (main := _moved_main(folder, git_folder)):
            return folder
    here, there = (Workspace(each).has_store() for each in (folder, main))
    return folder if here and (projects.is_known(folder) or not there) else main


def _moved_main(folder: str, git_folder: str) -> str:
    """The main worktree of a linked one that, until `git worktree repair`, names its old path. Or ""."""
    left, is_linked, name = git_folder.rpartition("/.git/worktrees/")
    if not is_linked:
        return ""
    parent, nearby = os.path.dirname(left), []
    with suppress(OSError, ValueError):
        nearby = [_real(os.path.join(parent, each)) for each in os.listdir(parent)]
    for each in (*nearby, *projects.known()):
        with suppress(OSError, ValueError):
            if _first_line(f"{each}{is_linked}{name}/gitdir") == os.path.join(folder, ".git"):
                return each
    return left if projects.is_known(left) and not os.path.exists(left) else ""


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(4096)).strip()
