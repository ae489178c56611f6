"""When each host last fired each hook, and what went wrong: what `doctor` and the dashboard show."""

import os
from contextlib import suppress
from typing import NamedTuple

from lessonbook import clock, config, state
from lessonbook.files import spool
from lessonbook.workspace import Workspace

_LOG_BYTES = 100_000


class Fault(NamedTuple):
    """Something that a hook could not do. The message is redacted."""

    at: float
    host: str
    event: str
    message: str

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


def record_fault(workspace: "Workspace | None", host: str, event: str, message: str) -> None:
    """Log a fault if that can be done. For a user who has set up nothing, nothing is created."""
    from lessonbook.text.excerpt import excerpt

    if workspace is None and not os.path.exists(config.path()):
        return
    texts = [" ".join(excerpt(text, 400, 200).split()) for text in (host, event, message)]
    # If this fails there is nowhere left to say it. `doctor` finds the folder unwritable by its probe.
    with suppress(OSError):
        _log(workspace).append([clock.now(), *texts])


def faults(workspace: Workspace, since: float = 0.0) -> list[Fault]:
    """The workspace's faults, and those of hooks that could not tell their workspace, newest first."""
    found = []
    for record in (*_log(None).records(), *_log(workspace).records()):
        with suppress(ValueError, TypeError):
            at, host, event, message = record
            found.append(Fault(float(at), str(host), str(event), str(message)))
    return sorted((fault for fault in reversed(found) if fault.at >= since), key=lambda fault: -fault.at)


def clear_faults(workspace: Workspace) -> None:
    for path in (*_log(None).files(), *_log(workspace).files()):
        state.remove(path)


def waiting(workspace: Workspace) -> int:
    """How many records wait in a spool because the store could not take them."""
    return len(spool.waiting(workspace)) + len(spool.handed_in(workspace))


def _log(workspace: "Workspace | None") -> state.Log:
    return state.Log(state.path(workspace), "faults", _LOG_BYTES, kept=1)
