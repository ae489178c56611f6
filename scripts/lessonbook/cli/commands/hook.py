"""Answer an agent's hook: its payload on standard input, its reply as JSON. `setup` registers this.

It always exits 0, since hosts take other codes for a refusal. Faults go to a log that `doctor` shows.
Example: echo '{"hook_event_name": "SessionStart", "session_id": "s", "cwd": "."}' | learnings hook codex
"""

from __future__ import annotations

import json
import sys

from lessonbook.hooks.respond import Call
from lessonbook.hosts import registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser

    from lessonbook.cli.context import Context

GROUP = "Set-up and upkeep"  # context.UPKEEP, which a hook has no time to import


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("host", metavar="HOST", help=", ".join(registry.NAMES))


def run(context: Context) -> int:
    return reply(Call(context.args.host, context.args.root, context.args.learning_root))


def answer(arguments: list[str]) -> int:
    """The same as `run`, from bare arguments. Those that it does not know are passed over."""
    options: dict[str, str] = {}
    host = ""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in ("--root", "--learning-root", "--format"):
            options[name] = value if equals else next(words, "")
        elif not word.startswith("-"):
            host = host or word
    return reply(Call(host, options.get("--root"), options.get("--learning-root")))


def reply(call: Call, raw: bytes | None = None) -> int:
    if call.host not in registry.NAMES:
        print(f"Unknown host {call.host!a}. The hosts are: {', '.join(registry.NAMES)}.", file=sys.stderr)
    try:
        value = call.respond(raw)
    except Exception:
        value = {}  # Even logging the fault failed.
    try:
        print(json.dumps(value), flush=True)
    except OSError:
        pass  # The host has stopped listening.
    return 0
