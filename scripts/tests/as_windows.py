"""Run commands as if on Windows: python3 as_windows.py < a JSON list of [arguments, standard input].

What Windows lacks is hidden, text files default to cp1252, and a file that is open can be neither renamed nor
replaced. Paths stay POSIX. Every module is imported first. It stops at the first command that fails.
"""

import builtins
import contextlib
import fcntl
import importlib
import io
import json
import os
import pathlib
import pkgutil
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import types
import urllib.request  # noqa: F401 (it and subprocess choose their platform when they are imported)

MISSING = {
    os: "fork geteuid getuid getgid killpg setsid chown fchown fchmod wait4 WNOHANG O_NOFOLLOW O_NONBLOCK"
    " O_CLOEXEC O_DIRECTORY sched_getaffinity pread uname mkfifo",
    signal: "SIGKILL SIGHUP SIGALRM SIGVTALRM SIGPIPE setitimer alarm",
    time: "tzset",
    select: "select poll epoll",
}


def refusing_open_files(move):
    def checked(*paths):
        held = {os.path.realpath(f"/proc/self/fd/{number}") for number in range(3, 40)}
        if held.intersection(map(os.path.realpath, paths)):
            sys.exit(f"{move.__name__} of an open file: {paths}")
        return move(*paths)

    return checked


def open_as_cp1252(file, mode="r", buffering=-1, encoding=None, *others, **options):
    encoding = None if "b" in mode else encoding or "cp1252"
    return io.open(file, mode, buffering, encoding, *others, **options)  # noqa: UP020 (`open` is this function)


def pretend():
    os.supports_dir_fd.clear()
    importlib.reload(shutil)  # so that rmtree walks by path, as it does on Windows
    shutil._winapi = types.SimpleNamespace(NeedCurrentDirectoryForExePath=lambda name: True)
    # It still starts processes the POSIX way, so it keeps the names that are hidden from all others.
    subprocess.os, subprocess.signal = (types.SimpleNamespace(**vars(each)) for each in (os, signal))
    for module, names in MISSING.items():
        for name in names.split():
            with contextlib.suppress(AttributeError):
                delattr(module, name)
    sys.modules.update(dict.fromkeys(("fcntl", "resource", "pwd", "grp", "termios")))
    sys.modules["msvcrt"] = types.SimpleNamespace(
        LK_NBLCK=fcntl.LOCK_EX | fcntl.LOCK_NB,
        LK_UNLCK=fcntl.LOCK_UN,
        locking=lambda descriptor, mode, size: fcntl.flock(descriptor, mode),
    )
    os.replace, os.rename = refusing_open_files(os.replace), refusing_open_files(os.rename)
    sys.platform, os.name, builtins.open = "win32", "nt", open_as_cp1252
    sys.modules[pathlib.Path.__new__.__module__].WindowsPath = pathlib.PosixPath
    sys.stdout.reconfigure(encoding="cp1252")


def main():
    commands, given = json.load(sys.stdin), tempfile.TemporaryFile()  # noqa: SIM115
    pretend()
    package = importlib.import_module("lessonbook")
    for module in pkgutil.walk_packages(package.__path__, "lessonbook."):
        importlib.import_module(module.name)
    sys.modules["lessonbook.guard.trail"].ROTATE_BYTES = 1
    os.dup2(given.fileno(), 0)
    for arguments, text in commands:
        os.ftruncate(0, 0)
        os.pwrite(0, text.encode(), 0)
        os.lseek(0, 0, os.SEEK_SET)
        if sys.modules["lessonbook.cli.main"].main(arguments):
            sys.exit(f"failed: {arguments}")


if __name__ == "__main__":
    main()
