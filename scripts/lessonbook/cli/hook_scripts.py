"""hooks/*.sh: each answers a hook's payload, and two also take self-improving-compound's arguments."""

from __future__ import annotations

import sys

from lessonbook.cli.main import guarded, main
from lessonbook.hosts import registry
from lessonbook.hosts.rows import ShapeError
from lessonbook.session import hook
from lessonbook.session.hook import HookCall

_KEYS_SHOWN = 5


def run_script(script: str, *arguments: str) -> None:
    if found := _as_hook(script, arguments):
        HookCall(found[0]).reply(found[1])
    else:
        _old_form(script, arguments)


def _as_hook(script: str, arguments: tuple[str, ...]) -> tuple[str, bytes] | None:
    """Return the host and the payload, or None if the script was called in its old form."""
    named = arguments[0] if len(arguments) == 1 and arguments[0] in registry.NAMES else ""
    has_old_form = script == "activator" or (script == "error-detector" and bool(arguments))
    if has_old_form and arguments and not named:
        return None
    raw = b"" if sys.stdin is None or sys.stdin.isatty() else hook.read_payload()
    try:
        guess = registry.sender(hook.parse_payload(raw))
    except ShapeError:
        guess = ""
    # A host's name with something that is no payload is still a hook, and a fault to report.
    if has_old_form and not (guess or (named and raw)):
        return None
    return named or guess or registry.NAMES[0], raw


def _old_form(script: str, arguments: tuple[str, ...]) -> None:
    if script == "activator":
        guarded(_print_keys)
    else:
        main(_logging_arguments(*arguments[:3]))
    sys.stdout.flush()


def _print_keys() -> int:
    from lessonbook.cli import output
    from lessonbook.store import entities
    from lessonbook.store.database import open_store
    from lessonbook.workspace import locate

    with open_store(locate(), wait=0.05) as store:
        hottest = entities.hottest(store, _KEYS_SHOWN, "pattern-key")
    if hottest:
        lines = (f"  - {key.removeprefix('pattern-key:')} (score: {score:.2f})" for key, score in hottest)
        output.say("\n".join(("[activator] Active Pattern-Keys:", *lines)))
    return 0


def _logging_arguments(kind: str, detail: str = "", key: str = "") -> list[str]:
    slug = "-".join("".join(each if each.isalnum() else " " for each in kind.lower()).split())[:80]
    # An error's text often holds a PID or a /tmp path, and nobody is there to reword it.
    return [
        "log-error", f"--summary={kind}", f"--details={detail}", f"--pattern={key or f'tool:{slug}'}",
        "--allow-volatile",
    ]  # fmt: skip
