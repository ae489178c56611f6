"""The steps of replacing a user's file so that it is whole at every moment."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
from contextlib import suppress

from lessonbook.atomic import sync_folder, write_new
from lessonbook.errors import LessonbookError


def staged_path(path: str) -> str:
    """Where the next content of `path` waits. The name is fixed so that recovery can clear it away."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:50]}.lessonbook-new")


def stage(path: str, data: bytes, mode: int | None) -> None:
    """Write the next content beside `path`, with the owner and permissions of the file that is there."""
    staged = staged_path(path)
    remove(staged)
    if not os.path.exists(path):
        write_new(staged, data, 0o666 if mode is None else 0o600)
        if mode is not None:
            os.chmod(staged, mode)
        return
    write_new(staged, data, 0o600)
    _copy_owner(path, staged)
    shutil.copystat(path, staged)  # the mode, and on Linux access lists and labels
    os.utime(staged)


def publish(path: str, *, delete: bool) -> None:
    """Move the staged content into place, or delete the file."""
    if delete:
        remove(path)
    elif is_hard_linked(path):
        with open(staged_path(path), "rb") as staged:
            overwrite(path, staged.read())
        remove(staged_path(path))
    else:
        os.replace(staged_path(path), path)
    sync_folder(os.path.dirname(path))


def is_hard_linked(path: str) -> bool:
    """Whether the file has other names, from which a rename would part it."""
    return os.path.exists(path) and os.stat(path).st_nlink > 1


def overwrite(path: str, data: bytes) -> None:
    """Change a file in place. It grows first, so a full disk stops this before an old byte is lost."""
    with open(path, "r+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        try:
            if data[size:] and file.write(data[size:]) != len(data) - size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
        except OSError:
            file.truncate(size)
            raise
        file.seek(0)
        file.write(data[:size])
        file.truncate(len(data))
        os.fsync(file.fileno())


def is_half_overwritten(current: bytes | None, before: bytes | None, after: bytes | None) -> bool:
    """Whether this is what a kill between the steps of `overwrite` leaves."""
    old, new = before or b"", after or b""
    return current in (old + new[len(old) :], new + old[len(new) :])


def check_writable(path: str) -> None:
    """Refuse a read-only file. A rename would get past the flag, but somebody set it on purpose."""
    if os.path.exists(path) and not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
        raise LessonbookError(f"{path} is read-only. Make it writable (chmod u+w), then try again.")


def mode_of(path: str) -> int | None:
    return stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else None


def missing_folders(paths: list[str]) -> list[str]:
    """Return the folders that must be made to hold these files, parents first."""
    missing = set()
    for path in paths:
        folder = os.path.dirname(path)
        while not os.path.lexists(folder) and folder != os.path.dirname(folder):
            missing.add(folder)
            folder = os.path.dirname(folder)
    return sorted(missing)


def remove_empty_folders(folders: list[str]) -> None:
    for folder in sorted(folders, reverse=True):
        # it is gone already, or the user has put something there
        with suppress(OSError):
            os.rmdir(folder)


def remove(path: str) -> None:
    if os.path.lexists(path):
        os.remove(path)


def _copy_owner(path: str, staged: str) -> None:
    old, new = os.stat(path), os.stat(staged)
    if sys.platform != "win32" and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(staged, old.st_uid, old.st_gid)
        except PermissionError as error:
            raise LessonbookError(
                f"{path} belongs to another user or group, and replacing it would make it yours. "
                "Run the command as its owner."
            ) from error
