"""Replacing one of Lessonbook's own files so that a reader sees the old content or the new."""

from __future__ import annotations

import os
from collections.abc import Iterable


def write_bytes(path: str, data: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """Write a view or a state file. A link at `path` is replaced and never followed.

    A cloned repository could otherwise aim one of our views at any file of the user's.
    """
    folder, name = os.path.split(path)
    os.makedirs(folder or ".", exist_ok=True)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        os.replace(temporary, path)
    except BaseException:
        try:
            os.unlink(temporary)
        except OSError:
            pass
        raise


def write_text(path: str, text: str, mode: int = 0o666) -> bool:
    """Write UTF-8 unless the file already holds it. Return whether it changed."""
    data = text.encode("utf-8", "replace")
    try:
        if os.path.getsize(path) == len(data):
            with open(path, "rb") as file:
                if file.read() == data:
                    return False
    except OSError:
        pass
    write_bytes(path, data, mode)
    return True


def sweep(folder: str, before: float) -> None:
    """Remove the temporary files that writers left here when they were killed, up to a moment."""
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if entry.name[0] == "." and entry.name.endswith(".tmp") and entry.stat().st_mtime < before:
                    os.unlink(entry.path)
            except FileNotFoundError:
                continue  # its writer has just finished
