"""What the user's data folder records about each project and store, and following a project that moved.

It also knows where hooks work without a set-up. The records lie outside the working tree, so git can neither
remove one nor bring one.
"""

import json
import os
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from lessonbook import atomic, config, paths

_MARKS = 5
_WAIT_FOR_CONFIG = 0.05  # A hook may be the first to see a move.


class ProjectRecord(NamedTuple):
    """`marks` identify the folder wherever it is. `former` lists the paths that it had, oldest first."""

    path: str = ""
    marks: list[str] = []  # noqa: RUF012 - never changed in place
    former: list[str] = []  # noqa: RUF012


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


def backing_up(store_id: str) -> list[str]:
    """The data folders with copies of a store. An old one stays behind when a shared root is moved."""
    return [folder for folder in _folders() if store_id and load(StoreRecord, folder).id == store_id]


def is_known(project: str) -> bool:
    return os.path.exists(paths.data(project, _FILES[ProjectRecord]))


def remember(project: str, moved_from: str = "") -> None:
    """Record how to recognise a project after a move."""
    former = load(ProjectRecord, paths.data(project)).former + [moved_from] * bool(moved_from)
    save(ProjectRecord(project, _marks(project), former), paths.data(project))


def _marks(project: str) -> list[str]:
    """What a move keeps, and a clone or another project in the same place does not share."""
    with suppress(OSError):
        # Git writes this file once. Whole seconds come from an archive, and many files share them.
        made = os.stat(os.path.join(project, ".git", "description")).st_mtime_ns
        if made % 10**9:
            return [f"git {made}"]
    with suppress(OSError), os.scandir(project) as entries:
        found = sorted((each.stat(follow_symlinks=False).st_mtime_ns, each.inode()) for each in entries)
        return [f"{inode} {changed}" for changed, inode in found[:_MARKS]]
    return []


def _folders() -> list[str]:
    with suppress(OSError), os.scandir(paths.user_file("projects")) as folders:
        return [folder.path for folder in folders]
    return []


def _records() -> list[ProjectRecord]:
    return [load(ProjectRecord, folder) for folder in _folders()]


def former_path(project: str, registered: list[str]) -> str:
    """The known project that is no longer where it was, and is now this folder. Empty if there is none."""
    records = [*map(ProjectRecord, registered), *_records()]
    gone = [each for each in records if each.path not in ("", project) and has_left(each.path, project)]
    marks = set(_marks(project)) if gone else set()
    return next((each.path for each in gone if os.path.isdir(each.path) or marks & set(each.marks)), "")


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


def move(old: str, new: str) -> None:
    """Give a project's settings, policy, state, installs and data to its new path. Safe to repeat."""
    places = {place(old): place(new) for place in (paths.policy, paths.state, paths.data)}
    if os.path.exists(config.path()):
        with atomic.locked(config.lock_path(), _WAIT_FOR_CONFIG):
            for path in (os.path.realpath(config.path()), paths.user_file("installed.json")):
                before = _read_json(path)
                after = _with_paths(before, {**places, old: new})
                if "schedules" in before:  # The scheduler's own entries still name the old path.
                    after["schedules"] = before["schedules"]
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
