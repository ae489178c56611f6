"""Check the system's schedulers: a real cron daemon fires a job, systemd accepts the units, a plist parses.

    python3 evals/upkeep_schedulers.py [--cron FOLDER]

It needs root, `unshare` and `systemd-analyze`. The daemon runs in a mount namespace with an empty spool, so
no crontab of the machine is read or changed. FOLDER is Debian's package unpacked with `dpkg -x`, if it is
not installed. It takes up to two minutes, and exits 1 if a check fails.
"""

from __future__ import annotations

import argparse
import json
import os
import plistlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import LEARNINGS

AWKWARD = 'it\'s "50% done" $HOME a\\\\b\\% 项目'

_OTHERS = "# Mine\nMAILTO=\"\"\n17 3 1 1 * echo 'happy new year' \\% >/dev/null\n"
_SECONDS = 150

Check = tuple[str, bool]


def _run(*argv: str, stdin: str = "") -> str:
    return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def _schedule(root: Path, *arguments: str) -> Any:
    return json.loads(
        _run(sys.executable, LEARNINGS, "schedule", *arguments, f"--root={root}", "--format=json")
    )


def _states(root: Path) -> set[str]:
    return {job["state"] for job in _schedule(root, "status")["jobs"]}


def cron(root: Path, other: Path) -> Iterator[Check]:
    for folder in filter(os.path.isdir, ("/var/spool", "/etc/cron.d", "/run")):
        _run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    if os.path.exists("/etc/crontab"):
        _run("mount", "--bind", os.devnull, "/etc/crontab")
    os.makedirs("/var/spool/cron/crontabs", 0o700)
    _run("crontab", "-", stdin=_OTHERS)
    every_minute = [f"--at={job}=* * * * *" for job in ("light", "heavy", "digest", "steward")]
    _schedule(root, "install", "--backend=cron")
    _schedule(other, "install", "--backend=cron", "--tz=Asia/Kathmandu", *every_minute)
    _schedule(root, "install", *every_minute)
    table = _run("crontab", "-l")
    yield "Two workspaces and a second install make eight lines", table.count("# lessonbook-") == 8
    with subprocess.Popen(["cron", "-f"]) as daemon:
        deadline = time.monotonic() + _SECONDS
        while _states(root) | _states(other) != {"ok"} and time.monotonic() < deadline:
            time.sleep(3)
        daemon.terminate()
    yield "The daemon fires all four jobs at once, from an awkward path", _states(root) == {"ok"}
    yield "It fires those of a workspace in another time zone", _states(other) == {"ok"}
    for each in (root, other):
        _schedule(each, "remove")
    yield "Removing leaves the other entries byte for byte", _run("crontab", "-l") == _OTHERS


def systemd(root: Path) -> Iterator[Check]:
    files = _schedule(root, "install", "--backend=systemd", "--tz=Europe/Berlin", "--dry-run")["files"]
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")
    runtime = {**os.environ, "XDG_RUNTIME_DIR": os.environ["HOME"]}
    done = subprocess.run(["systemd-analyze", "--user", "verify", *files], env=runtime, capture_output=True)
    complaints = [line for line in os.fsdecode(done.stderr).splitlines() if "lessonbook" in line.lower()]
    sys.stderr.write(os.fsdecode(done.stderr))
    yield f"systemd-analyze verify accepts {len(files)} units", not done.returncode and not complaints


def launchd(root: Path) -> Iterator[Check]:
    files = _schedule(root, "install", "--backend=launchd", "--dry-run")["files"]
    lists = [plistlib.loads(text.encode()) for text in files.values()]
    yield (
        f"{len(lists)} plists parse and hold the path",
        all(str(root) in x["ProgramArguments"] for x in lists),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cron", default="/", metavar="FOLDER", help="where usr/sbin/cron is")
    parser.add_argument("--outside", help=argparse.SUPPRESS)
    args, mounts = parser.parse_args(), os.readlink("/proc/self/ns/mnt")
    if args.outside in (None, mounts):
        top = os.path.abspath(args.cron)
        with tempfile.TemporaryDirectory() as folder:
            environment = {
                "HOME": folder,
                "PATH": f"{top}/usr/sbin:{top}/usr/bin:/usr/bin:/bin",
                "LANG": "C.UTF-8",
            }
            again = ["unshare", "--mount", "--net", sys.executable, __file__, "--outside", mounts]
            return subprocess.run(again, env=environment).returncode
    root, other = Path.home() / AWKWARD, Path.home() / "other"
    for each in (root, other):
        each.mkdir()
    checks = [*systemd(root), *launchd(root), *cron(root, other)]
    for claim, holds in checks:
        print("ok    " if holds else "FAILED", claim)
    return int(not all(holds for _, holds in checks))


if __name__ == "__main__":
    sys.exit(main())
