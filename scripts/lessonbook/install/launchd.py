"""The user's launchd on macOS: a property list for each job."""

from __future__ import annotations

import os
import plistlib

from lessonbook.hosts.scheduling import Command, Steps, Task

PROGRAM = "launchctl"
AFTERWARDS = (
    "Jobs fire while you are logged in. One that falls due during sleep runs on waking. macOS keeps them out"
    " of ~/Documents, ~/Desktop and ~/Downloads unless Python has Full Disk Access; errors go to"
    " ~/Library/Logs."
)


def zone(wanted: str) -> str:
    return ""


def present(group: str) -> list[str]:
    names = sorted(os.listdir(_folder())) if os.path.isdir(_folder()) else []
    return [name[:-6] for name in names if name.startswith(f"{group}-") and name.endswith(".plist")]


def plan(group: str, tasks: list[Task]) -> Steps:
    steps, domain = Steps(), f"gui/{os.getuid()}"
    # launchd reads a list only when it is loaded, and refuses to load one twice.
    for key in present(group):
        steps.before.append(Command([PROGRAM, "bootout", f"{domain}/{key}"], may_fail=True))
        steps.files[_path(key)] = None
    for task in tasks:
        steps.files[_path(task.key)] = _property_list(task)
        steps.after.append(Command([PROGRAM, "bootstrap", domain, _path(task.key)]))
    return steps


def _property_list(task: Task) -> bytes:
    hours = [{}] if len(task.when.hours) == 24 else [{"Hour": hour} for hour in task.when.hours]
    job = {
        "Label": task.key,
        "ProgramArguments": task.argv,
        "EnvironmentVariables": task.variables,
        "StartCalendarInterval": [{**hour, "Minute": at} for hour in hours for at in task.when.minutes],
        "StandardErrorPath": os.path.expanduser(f"~/Library/Logs/{task.key}.log"),
        "ProcessType": "Background",
    }
    return plistlib.dumps(job)


def _folder() -> str:
    return os.path.expanduser("~/Library/LaunchAgents")


def _path(key: str) -> str:
    return os.path.join(_folder(), f"{key}.plist")
