"""Reaching a scheduler by its name, and choosing the native one."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Sequence
from types import ModuleType

from lessonbook.errors import LessonbookError, UsageError
from lessonbook.hosts import instructions, registry, scheduling
from lessonbook.upkeep.schedule import cron, launchd, systemd

_SYSTEM = {"cron": cron, "systemd": systemd, "launchd": launchd}
NAMES = (*_SYSTEM, *scheduling.HOSTS)


def load(name: str) -> ModuleType:
    if name not in NAMES:
        raise UsageError(f"there is no backend {name!r}; use {', '.join(NAMES)}")
    return _SYSTEM.get(name) or registry.part(name, "scheduler")


def native(root: str, hosts: Sequence[str] = ()) -> str:
    """The scheduler of the host that asks, of one of `hosts` or of one used in `root`; else the system's."""
    for host in (registry.current_host(os.environ), *(hosts or instructions.traced(root))):
        if host in scheduling.HOSTS and shutil.which(load(host).PROGRAM):
            return host
    if sys.platform == "darwin":  # pragma: no cover - the test machines are not macOS
        return "launchd"
    if sys.platform == "win32":  # pragma: no cover - the test machines are not Windows
        raise LessonbookError(
            "Windows has no backend. Have Task Scheduler start `learnings schedule run JOB --root DIR`;"
            " `learnings schedule template` gives the jobs and their times"
        )
    return "systemd" if systemd.is_running() else "cron"
