"""Opening a workspace's store for reading or for writing."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from lessonbook import atomic, git, paths, projects, state
from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged, StoreFull, StoreLost, StoreReadOnly
from lessonbook.projects import StoreRecord
from lessonbook.store import connection, guards, index, mirror, tombstones
from lessonbook.store.connection import FORMAT, explain
from lessonbook.store.connection import Store as Store
from lessonbook.workspace import Workspace

WAIT = 60.0
_HOOK_WAIT = 0.1  # No hook waits longer.
_OLDER_STORES_KEPT = 5
OLDEST_SQLITE = (3, 24)  # for upserts
# Before Python 3.11 a full cache keeps its oldest statements, and making the schema fills the usual one.
_STATEMENTS_KEPT = 1000
# WAL needs memory that is shared between all who use the file, and these cannot give it across machines.
_NETWORK_FILE_SYSTEMS = (
    "nfs", "cifs", "smb", "9p", "afs", "ceph", "lustre", "gpfs", "vboxsf", "fuse.sshfs", "fuse.glusterfs",
    "fuse.rclone",
)  # fmt: skip


def open_store(workspace: Workspace, write: bool = False, wait: float = WAIT) -> Store:
    """Open the store, upgrading it if it is old. `wait` is how long to wait for the write lock.

    Reading creates nothing: without a database it gives an empty store. Where the files are read-only or
    the disk is full it still works, on an upgraded copy in memory if it must. A lost store is read from
    its recent copy, and writing to it raises `StoreLost`.

    Only a caller that can afford the full `WAIT` repairs a store that a checkout took back in time.
    """
    require_sqlite()
    # Read first: a writer records a revision only after it has committed it.
    record = projects.load(StoreRecord, workspace.data)
    try:
        if is_absent(workspace):
            _refuse_if_lost(workspace, record)
            if not write:
                return scratch_store(workspace)
        return (_open_writable if write else _open_readable)(workspace, wait, record)
    except StoreDamaged as error:
        # A command reports the damage. A hook cannot, and its guards must still hold.
        if write or wait > _HOOK_WAIT or not os.path.exists(mirror.path(workspace)):
            raise
        return _open_mirror(workspace, StoreLost(str(error)))
    except StoreLost as error:
        if not os.path.exists(mirror.path(workspace)):
            raise
        if wait >= WAIT and isinstance(error, mirror.Older):
            with suppress(StoreReadOnly):
                return _catch_up(workspace)
        if write:
            raise
        return _open_mirror(workspace, error)


def is_absent(workspace: Workspace) -> bool:
    """Whether there is no database. SQLite would take an empty file for a new one."""
    return not _has_content(workspace.database)


def _has_content(path: str) -> bool:
    with suppress(OSError):
        return os.path.getsize(path) > 0
    return False


def _refuse_if_lost(workspace: Workspace, record: StoreRecord) -> None:
    is_empty = os.path.exists(workspace.database)
    # The first release kept no record, so these other signs that there was a store count too.
    has_backups = os.path.isdir(os.path.join(os.path.dirname(workspace.database), "backups"))
    if record.id or has_backups or (is_empty and not workspace.key and workspace.is_set_up()):
        raise mirror.lost(workspace, "is empty" if is_empty else "is missing")


def adopt_store(workspace: Workspace) -> Store:
    """Open for writing whatever is there now, or a new store, and make it the one on record."""
    with suppress(OSError):
        mirror.share_tombstones(workspace)
    store = _open_writable(workspace, WAIT, StoreRecord())
    with _closed_on_error(store), store.transaction():
        recorded = projects.load(StoreRecord, workspace.data)
        if recorded.id:
            revision = max(recorded.revision, int(connection.get_meta(store, mirror.REVISION)))
            connection.set_meta(store, mirror.REVISION, str(revision + 1))
            projects.save(recorded._replace(revision=0), workspace.data)
    choose_journal_mode(store)
    store.update_mirror()
    return store


def loss(workspace: Workspace) -> StoreLost | None:
    """What has become of the store that was in use, if it is not there as it was. It repairs nothing."""
    try:
        with open_store(workspace, wait=WAIT / 2) as store:
            return store.loss
    except StoreLost as error:
        return error


def erase_forgotten(workspace: Workspace) -> None:
    """Erase what was forgotten from whatever store is there, before it becomes a backup."""
    with suppress(OSError):
        mirror.share_tombstones(workspace)
    _open_writable(workspace, WAIT, StoreRecord()).connection.close()  # It must not reach the recent copy.


def scratch_store(workspace: Workspace, original: Store | None = None) -> Store:
    """A store, empty or a copy, that leaves no file. Past 64 MB it spills into a private temporary one."""
    store = _connect(workspace, "", "", WAIT)
    store.execute("PRAGMA cache_size = -64000")
    store.exists = original is not None
    if original:
        original.connection.backup(store.connection)
    _make_ready(store, on_disk=False)
    return store


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise LessonbookError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Lessonbook needs"
            f" {'.'.join(map(str, OLDEST_SQLITE))} or newer. Use a Python with a newer SQLite"
        )


def _connect(workspace: Workspace, path: str, options: str, wait: float) -> Store:
    uri = path and connection.uri(path, options)
    try:
        opened = sqlite3.connect(
            uri, timeout=wait, isolation_level=None, uri=True, cached_statements=_STATEMENTS_KEPT
        )
    except sqlite3.DatabaseError as error:
        raise explain(error, path) from error
    return Store(opened, workspace)


@contextmanager
def _closed_on_error(store: Store) -> Iterator[Store]:
    try:
        yield store
    except BaseException:
        store.close()
        raise


def _open_readable(workspace: Workspace, wait: float, record: StoreRecord) -> Store:
    with _closed_on_error(_connect_read_only(workspace, wait)) as store:
        if _is_ready(store, record, write=False):
            return store
    with store:
        with suppress(StoreReadOnly):
            if store.value("PRAGMA locking_mode") != "exclusive":
                return _open_writable(workspace, wait, record)
        return scratch_store(workspace, store)


def _connect_read_only(workspace: Workspace, wait: float) -> Store:
    # mode=rw falls back to reading by itself, and unlike mode=ro it removes its -wal file on closing.
    # On a full disk the log's index cannot be made in a file, and an exclusive lock keeps it in memory.
    for locking in ("NORMAL", "EXCLUSIVE"):
        if locking == "EXCLUSIVE" and not _has_content(workspace.database + "-wal"):
            break
        store = _connect(workspace, workspace.database, "mode=rw", wait)
        with suppress(StoreReadOnly), _closed_on_error(store):
            store.execute(f"PRAGMA locking_mode = {locking}")
            store.value("PRAGMA user_version")
            store.execute("PRAGMA query_only = ON")
            return store
    # This takes no lock and ignores the log. A closed WAL database in a read-only folder needs it.
    return _connect(workspace, workspace.database, "immutable=1", wait)


def _open_writable(workspace: Workspace, wait: float, record: StoreRecord) -> Store:
    if not os.path.exists(workspace.database):
        _create_file(workspace)
    if projects.file_identity(workspace.database) != record.file:
        _make_private(workspace.database)
    file = projects.file_identity(workspace.database)
    with _closed_on_error(_connect(workspace, workspace.database, "mode=rw", wait)) as store:
        if not _is_ready(store, record, write=True):
            if not store.value("SELECT count(*) FROM sqlite_master"):
                choose_journal_mode(store, wait)
            _make_ready(store, on_disk=True)
        store.execute("PRAGMA foreign_keys = ON")
        store.execute("PRAGMA cache_size = -24000")  # in KiB; only bulk work reaches it
        with suppress(LessonbookError):  # Until it can be labelled, the store counts as guarded.
            guards.label_file(store)
    with suppress(OSError):
        _keep_out_of_git(workspace)
    store.update_mirror = partial(mirror.update, store, file, wait, patient=wait >= WAIT)
    return store


def _make_private(path: str) -> None:
    """Undo the mode that a checkout gave the file. The next checkout is then sure to change its identity."""
    with suppress(OSError):
        if (mode := os.stat(path).st_mode) & 0o077 and git.is_tracked(path):
            os.chmod(path, mode & 0o700)


def _keep_out_of_git(workspace: Workspace) -> None:
    """Once our ignore file is replaced, divert the views that it hid. `Workspace.path` diverts new ones."""
    learning = workspace.learning
    ignore = os.path.join(learning, ".gitignore")
    if _has_content(ignore) and paths.is_ours(learning, ignore):
        return
    # Asking git is too slow for every hook, so it is done once for each change.
    replaced = str(os.lstat(ignore if os.path.lexists(ignore) else learning).st_mtime_ns)
    checked = state.path(workspace, "ignore-checked")
    for name in paths.VIEWS if state.read(checked) != replaced else ():
        view = os.path.join(learning, name)
        is_exposed = paths.is_ours(learning, view) and (diverted := workspace.path(name)) != view
        if is_exposed and not git.is_tracked(view):
            with open(view, "rb") as file:
                atomic.write_bytes(diverted, file)
            os.unlink(view)
    state.write(checked, replaced)
    for folder in ("pipeline", "accepted"):  # They come back without an ignore file if they were deleted.
        if not os.path.lexists(inner := workspace.path(folder, ".gitignore")):
            atomic.write_text(inner, paths.ignore_rules(folder))


def _create_file(workspace: Workspace) -> None:
    try:
        os.makedirs(os.path.dirname(workspace.database), exist_ok=True)
        os.close(os.open(workspace.database, os.O_CREAT | os.O_RDONLY, 0o600))
    except OSError as error:
        raise StoreReadOnly(
            f"cannot create {workspace.database}: {error.strerror}. Fix that, or pass another --learning-root"
        ) from error


def open_recent_copy(workspace: Workspace) -> Store:
    """The copy outside the working tree, for reading. It takes no lock."""
    with _closed_on_error(_connect(workspace, mirror.path(workspace), "mode=ro&immutable=1", 0)) as store:
        index.attach(store, connection.all_meta(store), write=False)
    return store


def _open_mirror(workspace: Workspace, error: StoreLost) -> Store:
    """Lessons and guards go on working from the recent copy until the store is restored."""
    store = open_recent_copy(workspace)
    store.loss = error
    store.warnings.append(str(error))
    return store


def _catch_up(workspace: Workspace) -> Store:
    """Bring a store that a checkout took back in time up to its recent copy, which holds all that it does."""
    from lessonbook.store import backups

    if not os.access(workspace.data, os.W_OK):
        raise StoreReadOnly
    with mirror.locked(workspace, WAIT):
        is_older = isinstance(loss(workspace), mirror.Older)  # Another command may have come first.
        if is_older:
            erase_forgotten(workspace)
        kept = backups.go_back(workspace, mirror.path(workspace)) if is_older else ""
        backups.rotate(workspace, backups.BEFORE_RESTORE, _OLDER_STORES_KEPT)
    store = _open_writable(workspace, WAIT, StoreRecord())
    if kept:
        store.warnings.append(
            f"{workspace.database} {mirror.OLDER}, and was brought up to date again."
            f" `{mirror.command(workspace, 'restore', os.path.basename(kept))}` goes back to the older one"
        )
    return store


def choose_journal_mode(store: Store, wait: float = WAIT) -> None:
    """Use WAL where it works. Only a new or restored store gets here, so a mode that the user set stays."""
    mode = "delete" if is_on_network(store.workspace.database) else "wal"
    # Changing the journal mode does not always wait for the lock as other statements do.
    deadline = time.monotonic() + wait
    while True:
        try:
            store.value(f"PRAGMA journal_mode = {mode}")
            store.value("PRAGMA user_version")
            return
        except StoreBusy:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.01)
        except StoreFull:  # The file system has no shared memory, and an exclusive lock does without.
            for setting in ("locking_mode = EXCLUSIVE", "journal_mode = DELETE", "locking_mode = NORMAL"):
                store.value(f"PRAGMA {setting}")
            return


def uses_wal(store: Store) -> bool:
    return bool(store.value("PRAGMA journal_mode") == "wal")


def is_on_network(path: str, mounts: str = "/proc/self/mounts") -> bool:
    """Whether a file is on a network file system, as far as Linux's list of mounts tells."""
    with suppress(OSError), open(mounts, "rb") as file:
        kinds = {row[1].replace("\\040", " "): row[2] for row in map(str.split, map(os.fsdecode, file))}
        above = [folder for folder in kinds if os.path.realpath(path).startswith(os.path.join(folder, ""))]
        return bool(above) and kinds[max(above, key=len)].startswith(_NETWORK_FILE_SYSTEMS)
    return False


def _is_ready(store: Store, record: StoreRecord, write: bool) -> bool:
    """Whether the store can be used as it is. This is all that an ordinary open costs."""
    version = store.value("PRAGMA user_version")
    if version > FORMAT:
        problem = (
            f"{store.workspace.database} has format {version}, newer than this Lessonbook's {FORMAT}."
            " Upgrade Lessonbook"
        )
        if write or not connection.has_table(store.connection, "meta"):
            raise LessonbookError(f"{problem}; the file was left as it is")
        store.warnings.append(problem)
    meta = connection.all_meta(store) if version >= FORMAT else {}
    if how := mirror.difference(store, meta, record):
        raise mirror.lost(store.workspace, how)
    if version < FORMAT:
        return False
    ready = index.attach(store, meta, write)
    return version > FORMAT or (ready and meta.get(tombstones.APPLIED) == str(tombstones.size(store)))


def _make_ready(store: Store, on_disk: bool) -> None:
    from lessonbook.store import migrations

    migrations.bring_up_to_date(store, on_disk)
