"""What the user's data folder records about each project and store, and following a project that moved.

It also knows where hooks work without a set-up. The records lie outside the working tree, so git can neither
remove one nor bring one.
"""

import json
import os
import re
import sys
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from lessonbook import atomic, config, git, paths
from lessonbook.errors import LessonbookError
from lessonbook.text.digest import digest

ASIDE = ".earlier-"

_OLDEST_FILES = 5
_WAIT_FOR_CONFIG = 0.5  # Two hooks at once may be the first to see a move.
_GET_GENERATION = 0x80087601  # Linux's FS_IOC_GETVERSION


class ProjectRecord(NamedTuple):
    """How to recognise a project.

    former      The paths that it had, oldest first.
    folder      The `folder_identity`, which only a rename keeps.
    repository  When git made the repository, which an exact copy keeps too.
    remotes     Digests of the repository's addresses. A new clone shares these, or has one of the `commits`.
    files       The oldest files, each as a digest of its name and its time.
    """

    path: str = ""
    former: list[str] = []  # noqa: RUF012 - never changed in place
    folder: str = ""
    repository: str = ""
    remotes: list[str] = []  # noqa: RUF012
    commits: list[str] = []  # noqa: RUF012
    files: list[str] = []  # noqa: RUF012


class StoreRecord(NamedTuple):
    """The store as it was last copied: its random `id`, its `revision` and the `file_identity` it had."""

    id: str = ""
    revision: int = 0
    file: str = ""


_Record = TypeVar("_Record", ProjectRecord, StoreRecord)
_FILES = {ProjectRecord: "project.json", StoreRecord: "store.json"}


def load(kind: type[_Record], folder: str) -> _Record:
    """The record in a data folder. It is empty if there is none, or none that can be read."""
    fields = _read_json(os.path.join(folder, _FILES[kind]))
    values = [fields.get(name, default) for name, default in zip(kind._fields, kind())]
    return kind(*values) if list(map(type, values)) == list(map(type, kind())) else kind()


def save(record: "ProjectRecord | StoreRecord", folder: str) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)
    atomic.write_text(os.path.join(folder, _FILES[type(record)]), json.dumps(record._asdict()) + "\n", 0o600)


def _read_json(path: str) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        if isinstance(value := json.loads(file.read()), dict):
            return value
    return {}


def file_identity(path: str) -> str:
    """Something that writing to a file keeps and replacing it changes. Empty if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    # File systems reuse inode numbers, but git does not give a file our private mode.
    return f"{status.st_ino} {status.st_mode:o}"


def folder_identity(path: str) -> str:
    """The inode number and, where the file system tells, what sets it apart from earlier folders with it."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    birth = getattr(status, "st_birthtime", 0)
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            with suppress(OSError):
                birth = int.from_bytes(fcntl.ioctl(descriptor, _GET_GENERATION, bytes(8)), "little")
            os.close(descriptor)
    return f"{status.st_ino} {birth or ''}".strip()


def note_plugin(host: str) -> None:
    """Record that a host runs this copy as its plugin, so that commands know of it too."""
    path, record = paths.user_file("plugins", f"{host}.json"), {"folder": paths.bundled()}
    if _read_json(path) != record:
        atomic.write_text(path, json.dumps(record) + "\n")


def plugins() -> dict[str, str]:
    """The folder of the plugin in each host that has run it, unless that folder is gone."""
    found = {}
    with suppress(OSError), os.scandir(paths.user_file("plugins")) as entries:
        found = {
            each.name.removesuffix(".json"): str(_read_json(each.path).get("folder")) for each in entries
        }
    return {host: folder for host, folder in sorted(found.items()) if os.path.isdir(folder)}


def hosts_everywhere() -> list[str]:
    """The hosts whose hooks work in projects that were not set up."""
    return list(dict.fromkeys([*config.get("", "everywhere"), *plugins()]))


def exclusion(folder: str) -> str:
    """The entry of the `exclude` setting that covers a folder, or ""."""
    inside = os.path.join(os.path.realpath(folder), "")
    entries = {os.path.realpath(os.path.expanduser(str(each))): each for each in config.get("", "exclude")}
    return next((each for real, each in entries.items() if inside.startswith(os.path.join(real, ""))), "")


def known() -> list[str]:
    """The path of each project that has a record."""
    return [record.path for record in _records() if record.path]


def is_known(project: str) -> bool:
    return os.path.exists(paths.data(project, _FILES[ProjectRecord]))


def is_in_place(project: str) -> bool:
    """Whether a project is known, and no other folder or repository has taken its place. Hooks ask this."""
    record, folder = load(ProjectRecord, paths.data(project)), folder_identity(project)
    is_same = (record.folder, record.repository) == (folder, _repository(project))
    return record.path == project and (is_same or not folder)


def remember(project: str, moved_from: str = "") -> None:
    """Record how to recognise a project after a move."""
    old = load(ProjectRecord, paths.data(project))
    new = _describe(project) if os.path.isdir(project) else old
    former = old.former + [moved_from] * bool(moved_from)
    commits = old.commits[:1] + new.commits  # Once the reflog is pruned, it may start with an unpushed one.
    save(
        new._replace(path=project, former=former, commits=sorted({*commits}, key=commits.index)),
        paths.data(project),
    )


def _describe(project: str) -> ProjectRecord:
    files = []
    with suppress(OSError), os.scandir(project) as entries:
        found = sorted((each.stat(follow_symlinks=False).st_mtime_ns, each.name) for each in entries)
        files = [f"{digest(name)} {changed}" for changed, name in found[:_OLDEST_FILES]]
    urls = re.findall(r'\[remote "origin"\]\s*url = (.+)', _git_file(project, "config"))
    commits = _git_file(project, "logs", "HEAD").split()[1:2]
    identity = folder_identity(project), _repository(project)
    return ProjectRecord(project, [], *identity, list(map(digest, urls)), commits, files)


def _repository(project: str) -> str:
    with suppress(OSError):
        # Git writes this file once. Whole seconds come from an archive, and many files share them.
        if (made := os.stat(os.path.join(project, ".git", "description")).st_mtime_ns) % 10**9:
            return str(made)
    return ""


def _git_file(project: str, *name: str) -> str:
    with suppress(OSError), open(os.path.join(project, ".git", *name), "rb") as file:
        return file.read(4096).decode(errors="replace")
    return ""


def _folders() -> list[str]:
    with suppress(OSError), os.scandir(paths.user_file("projects")) as folders:
        return [folder.path for folder in folders]
    return []


def _records() -> list[ProjectRecord]:
    found = {folder: load(ProjectRecord, folder) for folder in _folders()}
    # A process that is killed while it sets a project aside leaves the old path in the record.
    return [
        each._replace(path=_aside(each)) if paths.data(_aside(each)) == at else each
        for at, each in found.items()
    ]


def _aside(record: ProjectRecord) -> str:
    """The path under which a project is kept while another has its place. No folder is there."""
    return record.path + ASIDE + digest(record.folder, record.repository, length=6)


def follow(project: str, source: str) -> None:
    """Give a folder what it had at another path, and set aside what another project had at this one.

    `source` is the project that its views name, if they can be trusted.
    """
    if _moves(project, source):
        with atomic.locked(config.lock_path(), _WAIT_FOR_CONFIG):
            for old, new in _moves(project, source):
                _move(old, new)


def _moves(project: str, source: str) -> list[tuple[str, str]]:
    own, here = load(ProjectRecord, paths.data(project)), _describe(project)
    registered = config.workspaces(config.load())
    others = [
        each for each in (*map(ProjectRecord, registered), *_records()) if each.path not in ("", project)
    ]
    found = [each.path for each in others if _was_renamed(each, here)]
    if not found:
        if own.path and (source == project or _continues(own, here)):
            return []
        gone = [each for each in others if has_left(each.path, project)]
        found = [each.path for each in gone if _was_carried(each, here)]
        found += [each.path for each in gone if each.path == source and source in registered]
    return [(project, _aside(own))] * bool(own.path) + [(old, project) for old in found[:1]]


def _was_renamed(old: ProjectRecord, here: ProjectRecord) -> bool:
    """Whether this is the very folder. An inode number alone proves nothing, since it is used again."""
    if old.folder and old.folder == here.folder and folder_identity(old.path) != old.folder:
        return " " in old.folder or _is_copy(old, here) or _files_kept(old, here) > 0
    return os.path.isdir(old.path) and has_left(old.path, here.path)


def _was_carried(old: ProjectRecord, here: ProjectRecord) -> bool:
    """Whether a project that is gone came here from another disk, or came back to a path that it had."""
    is_alike = _is_copy(old, here) or (here.path in old.former and _is_clone(old, here))
    return is_alike and not _is_nearby(old, here)


def _continues(old: ProjectRecord, here: ProjectRecord) -> bool:
    """Whether the project on record is still the one at its path, perhaps cloned again or restored."""
    # A home folder and the user's own store belong to the person, whatever they hold.
    ours, inside = os.path.realpath(paths.user_folder("data")) + os.sep, os.path.join(here.path, "")
    if not (old.folder and here.folder) or ours.startswith(inside) or inside.startswith(ours):
        return True
    kept = _files_kept(old, here)
    if old.folder == here.folder and (kept or not (old.repository and here.repository)):
        return True
    is_alike = kept * 2 > len(old.files) or _is_copy(old, here) or _is_clone(old, here)
    return (is_alike or not _is_unrelated(old, here)) and not _is_nearby(old, here)


def _is_unrelated(old: ProjectRecord, here: ProjectRecord) -> bool:
    """Whether a folder that is no copy or clone shows itself to be another project.

    A checkout, a restore or a rebuilt container changes inodes and times, so those prove nothing.
    """
    if old.commits and _git_file(here.path, "HEAD") and not _git_file(here.path, "shallow"):
        return True  # It has all of its history, and lacks the commit.
    earlier = {each.split()[0] for each in old.files} - {digest(".git")}
    with suppress(OSError):
        if earlier:
            return 2 * len(earlier.intersection(map(digest, os.listdir(here.path)))) <= len(earlier)
    return bool(old.repository and here.repository)


def _is_nearby(old: ProjectRecord, here: ProjectRecord) -> bool:
    """Whether the original was only renamed, so that no copy or clone may take what is its own."""
    for parent in {os.path.dirname(old.path), os.path.dirname(here.path)}:
        with suppress(OSError), os.scandir(parent) as entries:
            folders = (each.path for each in entries if each.is_dir(follow_symlinks=False))
            if any(each != here.path and folder_identity(each) == old.folder for each in folders):
                return True
    return False


def _files_kept(old: ProjectRecord, here: ProjectRecord) -> int:
    """An archive may cut a time to whole seconds."""
    return sum(each in here.files or each[:-9] + "0" * 9 in here.files for each in old.files)


def _is_copy(old: ProjectRecord, here: ProjectRecord) -> bool:
    return bool(old.repository) and old.repository == here.repository


def _is_clone(old: ProjectRecord, here: ProjectRecord) -> bool:
    if {*old.remotes} & {*here.remotes}:
        return True
    with suppress(LessonbookError):
        if old.commits and _git_file(here.path, "HEAD"):
            offline = {**os.environ, "GIT_ALLOW_PROTOCOL": "none"}  # A partial clone would fetch.
            query = ("rev-list", "--no-walk", "--ignore-missing", "--stdin")
            commits = "\n".join(old.commits).encode()
            return bool(git.run(here.path, *query, seconds=5, stdin=commits, environment=offline))
    return False


def relatives(project: str) -> dict[str, bool]:
    """The other projects that this one may be, each with whether it probably is: alike, and gone."""
    here, found = load(ProjectRecord, paths.data(project)), {}
    here = here if here.path else _describe(project)
    names = {each.split()[0] for each in here.files}
    for old in (each for each in _records() if each.path not in ("", project)):
        is_gone = not os.path.lexists(old.path)
        is_alike = {*old.remotes, *old.commits} & {*here.remotes, *here.commits} or _is_copy(old, here)
        has_its_names = not old.repository and names and names >= {each.split()[0] for each in old.files}
        if is_alike or _files_kept(old, here) * 2 > len(old.files):
            found[old.path] = is_gone
        elif is_gone and (
            project in old.former or old.folder == here.folder or (old.files and has_its_names)
        ):
            found[old.path] = False
    return found


def has_left(path: str, project: str) -> bool:
    """Whether a folder is gone from a path, perhaps leaving a link there to `project`."""
    try:
        return os.path.samefile(path, project) and os.path.realpath(path) != path
    except OSError:
        return not os.path.lexists(path)


def source_of(project: str) -> str:
    """The project whose path its views name, or "". After a plain copy, that is all there is to go by."""
    named = _read_json(os.path.join(project, paths.LEARNING, "pipeline", "status.json")).get("paths")
    if not isinstance(named, dict):
        return ""
    path = str(named.get("cursor")).removesuffix(
        os.path.join(os.sep, paths.LEARNING, "pipeline", "cursor.json")
    )
    return next((each.path for each in _records() if path in each.former), path)


def _move(old: str, new: str) -> None:
    """Give a project's settings, policy, state, installs and data to its new path. Safe to repeat."""
    places = {place(old): place(new) for place in (paths.policy, paths.state, paths.data)}
    registered, is_reused = config.workspaces(config.load()), not has_left(old, new)
    # What lies under a path that is still in use may be other projects'.
    staying = {each: each for each in registered if each.startswith(old + os.sep) and os.path.isdir(each)}
    whole = {old: new} if old in registered or not is_reused else {}
    for path in (os.path.realpath(config.path()), paths.user_file("installed.json")):
        before = _read_json(path)
        after = _with_paths(before, {**places, **(staying if is_reused else {}), **whole})
        if "schedules" in before:  # The scheduler's own entries still name the old path.
            after["schedules"] = before["schedules"]
        if is_reused and isinstance(excluded := before.get("exclude"), list):
            after["exclude"] = excluded + [new] * (old in excluded and new not in excluded)
        if after != before:
            atomic.write_text(path, json.dumps(after, indent=2) + "\n", 0o600)
    for source, target in places.items():  # The data folder goes last, and marks the move as done.
        if not os.path.lexists(target):
            with suppress(FileNotFoundError):
                os.rename(source, target)
    remember(new, moved_from=old)


def _with_paths(value: Any, moved: dict[str, str]) -> Any:
    """A JSON value in which each path at or under one that moved is replaced."""
    if isinstance(value, dict):
        return {_with_paths(key, moved): _with_paths(item, moved) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_paths(item, moved) for item in value]
    for old, new in moved.items() if isinstance(value, str) else ():
        if value == old or value.startswith(old + os.sep):
            return new + value[len(old) :]
    return value
