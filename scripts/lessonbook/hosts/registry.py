"""The hosts that have an adapter. Each adapter is imported when it is first asked for."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING

from lessonbook.errors import UsageError
from lessonbook.hosts.rows import Row

if TYPE_CHECKING:
    from lessonbook.hosts.host import Host
    from lessonbook.hosts.layout import Layout
    from lessonbook.hosts.scheduling import HostScheduler

# Each is a module or package here, with `_` for `-`, that defines `HOST: Host`. A module also defines
# `LAYOUT: Layout`; a package does that in its `layout.py`, which most hook calls need not import.
NAMES = ("claude-code", "codex", "gemini-cli", "hermes", "openclaw", "copilot-cli", "opencode", "pi")


def get(name: str) -> Host:
    host: Host = _module(name).HOST
    return host


def layout(name: str) -> Layout:
    """Return where a host keeps its instruction files, memory, skills and settings."""
    found: Layout = getattr(_module(name), "LAYOUT", None) or _module(name, ".layout").LAYOUT
    return found


def _module(name: str, below: str = "") -> ModuleType:
    if name not in NAMES:
        raise UsageError(f"Unknown host {name!r}. The hosts are: {', '.join(NAMES)}.")
    module = f"lessonbook.hosts.{name.replace('-', '_')}{below}"
    __import__(module)
    return sys.modules[module]


def hosts() -> Iterator[Host]:
    return map(get, NAMES)


def schedulers() -> dict[str, HostScheduler]:
    """Return the scheduler of each host that has one."""
    from lessonbook.hosts.hermes import scheduler as hermes
    from lessonbook.hosts.openclaw import scheduler as openclaw

    return {"hermes": hermes, "openclaw": openclaw}


def sender(data: Row) -> str:
    """Return the host that a payload seems to be from, for a hook registered without its name, or ""."""
    return next((host.name for host in hosts() if host.sent(data)), "")


def caller(name: str, data: Row) -> Host | None:
    """Return the host that is really running a hook which was registered for `name`.

    It is None for one that has hooks of its own installed, since those fire for the same event.
    """
    stand_in = get(name).imitator(data)
    if stand_in is None:
        return get(name)
    known = next((host for host in hosts() if host.imitates == name and host.sent(data)), None)
    return None if known and layout(known.name).is_installed_for_user() else known or stand_in


def current_session(environ: Mapping[str, str]) -> str:
    """Return the ID of the agent session that runs this process, as in its transcript, or ""."""
    return next(
        (environ[name] for host in hosts() for name in host.session_variables if environ.get(name)), ""
    )


def current_host(environ: Mapping[str, str]) -> str:
    """Return the name of the host whose agent runs this process, or ""."""
    variables = [(host.name, name) for host in hosts() for name in host.session_variables]
    variables += [(host.name, name) for host in hosts() for name in host.marker_variables]
    return next((host for host, name in variables if environ.get(name)), "")
