"""The user's crontab. Each line of ours ends with its key, and every other byte is kept."""

from __future__ import annotations

import os
import re
import shlex
import shutil

from lessonbook.errors import LessonbookError
from lessonbook.hosts import scheduling
from lessonbook.hosts.scheduling import Command, Steps, Task

PROGRAM = "crontab"
AFTERWARDS = "Jobs fire only while the cron daemon runs."

_ZONE = re.compile(rb"\s*CRON_TZ\s*=")
_LONGEST_COMMAND = 998  # Debian's cron refuses a longer one


def zone(wanted: str) -> str:
    """Debian's cron has no setting for it, and where there is one it would move other people's lines."""
    return ""


def present(group: str) -> list[str]:
    return [key for line in _lines() if (key := _key(line, group)) and not line.lstrip().startswith(b"#")]


def plan(group: str, tasks: list[Task]) -> Steps:
    lines = _lines()
    # In cronie, CRON_TZ sets the zone of the lines below it, so ours stay above.
    at = next((at for at, line in enumerate(lines) if _key(line, group) or _ZONE.match(line)), len(lines))
    rest = [line for line in lines[at:] if not _key(line, group)]
    table = [*lines[:at], *map(_line, tasks), *rest]
    if table == lines:
        return Steps()
    return Steps(after=[Command([PROGRAM, "-"], b"".join(line + b"\n" for line in table))])


def _lines() -> list[bytes]:
    if not shutil.which(PROGRAM):
        return []
    done = scheduling.call([PROGRAM, "-l"])
    complaint = os.fsdecode(done.errors).strip()
    # Taking any other failure for an empty table would wipe the table.
    if done.code and not re.search(r"no crontab|No such file", complaint):
        raise LessonbookError(
            f"cannot read your crontab, so it was left alone: {complaint or 'no reason given'}"
        )
    return done.out.removesuffix(b"\n").split(b"\n") if done.out and not done.code else []


def _key(line: bytes, group: str) -> str:
    found = re.search(rf" # ({re.escape(group)}-[a-z-]+)\s*$", os.fsdecode(line))
    return found[1] if found else ""


def _line(task: Task) -> bytes:
    command = os.fsencode(f"{' '.join(map(_quote, task.command))} >/dev/null # {task.key}")
    if len(command) > _LONGEST_COMMAND:
        raise LessonbookError(
            f"the paths make a command of {len(command):,} bytes, and cron takes {_LONGEST_COMMAND}."
            " Use shorter paths or another --backend"
        )
    return task.when.cron.encode() + b" " + command


def _quote(word: str) -> str:
    """Cron reads % as a line break, and crons differ on a backslash before another or before %."""
    return shlex.quote(word).replace("\\", "\\''").replace("%", "\\%")
