"""When each host last fired each hook, and what went wrong: what `doctor` and the dashboard show."""

from __future__ import annotations

import json
import os

from lessonbook import clock, config, state
from lessonbook.files import spool
from lessonbook.workspace import Workspace

_FAULTS = "faults.jsonl"
_OLDER_FAULTS = "faults.1.jsonl"
_LOG_BYTES = 100_000


class Fault:
    """Something that a hook could not do. The message is redacted."""

    __slots__ = ("at", "event", "host", "message")

    def __init__(self, at: float, host: str, event: str, message: str) -> None:
        self.at, self.host, self.event, self.message = at, host, event, message

    def as_dict(self) -> dict[str, str]:
        return {"at": clock.iso(self.at), "host": self.host, "event": self.event, "message": self.message}


def record_fired(workspace: Workspace, host: str, event: str) -> None:
    """Note that the host called. The note is the time of an empty file, so nothing can tear it."""
    path, now = state.path(workspace, "fired", f"{host}.{event}"), clock.now()
    try:
        os.utime(path, (now, now))
    except FileNotFoundError:
        state.write(path, "")
        os.utime(path, (now, now))


def fired(workspace: Workspace) -> dict[str, dict[str, float]]:
    """For each host that ever called here, when it last fired each event. Probes do not count."""
    found: dict[str, dict[str, float]] = {}
    for path in state.listing(state.path(workspace, "fired")):
        host, _, event = os.path.basename(path).partition(".")
        if host:
            found.setdefault(host, {})[event] = os.path.getmtime(path)
    return found


def record_fault(workspace: Workspace | None, host: str, event: str, message: str) -> None:
    """Log a fault if that can be done. For a user who has set up nothing, nothing is created."""
    from lessonbook.text.excerpt import excerpt

    if workspace is None and not os.path.exists(config.path()):
        return
    path = state.path(workspace, _FAULTS)
    texts = [" ".join(excerpt(text, 400, 200).split()) for text in (host, event, message)]
    try:
        state.write(path, json.dumps([clock.now(), *texts]) + "\n", append=True)
        if os.path.getsize(path) > _LOG_BYTES:
            os.replace(path, state.path(workspace, _OLDER_FAULTS))
    except OSError:
        pass  # There is nowhere left to say it. `doctor` finds the folder unwritable by its probe.


def faults(workspace: Workspace, since: float = 0.0) -> list[Fault]:
    """The workspace's faults, and those of hooks that could not tell their workspace, newest first."""
    found = []
    for path in _logs(workspace):
        for line in state.read(path).splitlines():
            try:
                at, host, event, message = json.loads(line)
                found.append(Fault(float(at), str(host), str(event), str(message)))
            except (ValueError, TypeError):
                continue  # A full disk cut the line short.
    return sorted((fault for fault in reversed(found) if fault.at >= since), key=lambda fault: -fault.at)


def clear_faults(workspace: Workspace) -> None:
    for path in _logs(workspace):
        state.remove(path)


def waiting(workspace: Workspace) -> int:
    """How many records wait in a spool because the store could not take them."""
    return len(spool.waiting(workspace)) + len(spool.handed_in(workspace))


def _logs(workspace: Workspace) -> list[str]:
    return [state.path(owner, name) for owner in (None, workspace) for name in (_OLDER_FAULTS, _FAULTS)]
