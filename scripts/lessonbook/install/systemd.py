"""The user's systemd: a service and a timer for each job."""

from __future__ import annotations

import os
import shutil

from lessonbook import paths
from lessonbook.hosts import scheduling
from lessonbook.hosts.scheduling import GENERATED, Command, Steps, Task

PROGRAM = "systemctl"
AFTERWARDS = (
    "Timers fire while you are logged in, and catch up when you return; `loginctl enable-linger` lifts that."
)

_CONTROL = [PROGRAM, "--user"]
_SERVICE = """# {generated}
[Unit]
Description={title}

[Service]
Type=oneshot
ExecStart={command}
TimeoutStartSec={seconds}
Nice=10
"""
_TIMER = """# {generated}
[Unit]
Description={title}

[Timer]
OnCalendar={calendar}
Persistent=true

[Install]
WantedBy=timers.target
"""


def zone(wanted: str) -> str:
    return wanted


def is_running() -> bool:
    """Whether this user has a manager. A container often has the program and nothing behind it."""
    return bool(shutil.which(PROGRAM)) and not scheduling.call([*_CONTROL, "show-environment"]).code


def present(group: str) -> list[str]:
    return [key for key in _keys(group) if os.path.lexists(_path("timers.target.wants", f"{key}.timer"))]


def plan(group: str, tasks: list[Task]) -> Steps:
    steps = Steps()
    if unwanted := [key for key in _keys(group) if key not in [task.key for task in tasks]]:
        timers = [f"{key}.timer" for key in unwanted]
        steps.before.append(Command([*_CONTROL, "disable", "--now", *timers], may_fail=True))
        steps.files = {_path(f"{key}.{kind}"): None for key in unwanted for kind in ("service", "timer")}
    for task in tasks:
        steps.files.update(_units(task))
    if steps.files:
        steps.after.append(Command([*_CONTROL, "daemon-reload"], may_fail=not tasks))
    if tasks:
        steps.after.append(Command([*_CONTROL, "enable", "--now", *(f"{task.key}.timer" for task in tasks)]))
    return steps


def _units(task: Task) -> dict[str, bytes]:
    hours = ",".join(f"{hour:02d}" for hour in task.when.hours)
    minutes = ",".join(f"{minute:02d}" for minute in task.when.minutes)
    fields = {
        "generated": GENERATED,
        "title": task.title.replace("%", "%%").rstrip("\\"),
        "command": " ".join(map(_quote, task.command)),
        "seconds": task.seconds,
        "calendar": f"*-*-* {hours}:{minutes}:00 {task.zone}".strip(),
    }
    texts = {"service": _SERVICE, "timer": _TIMER}
    return {_path(f"{task.key}.{kind}"): os.fsencode(text.format(**fields)) for kind, text in texts.items()}


def _quote(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("$", "$$")):
        word = word.replace(special, escaped)
    return f'"{word}"'


def _keys(group: str) -> list[str]:
    names = os.listdir(_path()) if os.path.isdir(_path()) else []
    units = (os.path.splitext(name) for name in names if name.startswith(f"{group}-"))
    return sorted({key for key, kind in units if kind in (".service", ".timer")})


def _path(*names: str) -> str:
    return os.path.join(paths.user_base("config"), "systemd", "user", *names)
