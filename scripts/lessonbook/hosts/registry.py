"""The hosts that have an adapter, and the way to reach one part of an adapter without loading the rest."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from types import ModuleType

from lessonbook.errors import UsageError

NAMES = ("claude-code", "codex", "gemini-cli", "hermes", "openclaw")

# What each host puts in the environment of the commands that its agent runs. OpenClaw names no session.
_SESSION_VARIABLES = (
    ("claude-code", "CLAUDE_CODE_SESSION_ID"),
    ("codex", "CODEX_THREAD_ID"),
    ("codex", "CODEX_SESSION_ID"),
    ("gemini-cli", "GEMINI_SESSION_ID"),
    ("hermes", "HERMES_SESSION_ID"),
)
_HOST_VARIABLES = (
    ("claude-code", "CLAUDECODE"),
    ("gemini-cli", "GEMINI_CLI"),
    ("openclaw", "OPENCLAW_SHELL"),
)


def part(host: str, name: str) -> ModuleType:
    """Import and return one module of a host's adapter, such as `transcripts` or `instructions`."""
    if host not in NAMES:
        raise UsageError(f"Unknown host {host!r}. The hosts are: {', '.join(NAMES)}.")
    module = f"lessonbook.hosts.{host.replace('-', '_')}.{name}"
    __import__(module)
    return sys.modules[module]


def current_session(environ: Mapping[str, str]) -> str:
    """Return the ID of the agent session that runs this process, as in its transcript, or ""."""
    return next((environ[name] for _, name in _SESSION_VARIABLES if environ.get(name)), "")


def current_host(environ: Mapping[str, str]) -> str:
    """Return the name of the host whose agent runs this process, or ""."""
    return next((host for host, name in _SESSION_VARIABLES + _HOST_VARIABLES if environ.get(name)), "")
