"""`learnings hook`, without argparse: it runs on every event and always exits 0."""

from __future__ import annotations

import json
import sys
from contextlib import suppress

from lessonbook.hosts import registry
from lessonbook.session.hook import HookCall


def answer(arguments: list[str]) -> int:
    """Answer one hook call, given its bare arguments. Unknown ones are ignored."""
    options: dict[str, str] = {}
    host = ""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in ("--root", "--learning-root", "--format"):
            options[name] = value if equals else next(words, "")
        elif not word.startswith("-"):
            host = host or word
    return reply(
        HookCall(host, options.get("--root"), options.get("--learning-root"), "--plugin" in arguments)
    )


def reply(call: HookCall, raw: bytes | None = None) -> int:
    if call.host not in registry.NAMES:
        print(f"Unknown host {call.host!a}. The hosts are: {', '.join(registry.NAMES)}.", file=sys.stderr)
    try:
        value = call.respond(raw)
    except Exception:
        value = {}  # Even logging the fault failed.
    with suppress(OSError):  # The host has stopped listening.
        print(json.dumps(value), flush=True)
    return 0
