"""Mine what is new in agents' transcripts into candidates.

With no --transcripts it finds this workspace's sessions in every host. Prints HEARTBEAT_OK when
nothing is new. Whatever cannot be read is listed and makes it exit 1; the rest is still stored.
A collector that fails, hangs or prints nothing readable gives BLOCKED: collector_unavailable.

Example: learnings audit light --transcripts ~/exported-sessions
"""

import atexit
import gc
from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared.numbers import count, seconds
from lessonbook.hooks.drain import drain
from lessonbook.hosts.source import Problem
from lessonbook.text.redact import redact
from lessonbook.upkeep.light import audit

_MOST_LISTED = 20
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--transcripts",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="files or folders to read, whatever their project or age; the format is detected",
    )
    parser.add_argument(
        "--days",
        type=count,
        default=audit.DAYS,
        metavar="N",
        help=f"without --transcripts, pass over files untouched for N days (default: {audit.DAYS}; 0: none)",
    )
    parser.add_argument(
        "--collector",
        metavar="COMMAND",
        help="a shell command that prints a conversation or its path, read in place of the hosts' sessions"
        f" (default: ${audit.COLLECTOR_VARIABLE}, or {audit.COLLECTOR_SETTING} in your configuration)",
    )
    parser.add_argument(
        "--collector-timeout",
        type=seconds(),
        default=audit.COLLECTOR_SECONDS,
        metavar="SECONDS",
        help=f"when to stop a collector that hangs (default: {audit.COLLECTOR_SECONDS})",
    )


def run(context: Context) -> int:
    # An audit makes many objects and few cycles, so looking for cycles, now or on exit, is mostly waste.
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        return _audit(context)
    finally:
        gc.set_threshold(*thresholds)


def _audit(context: Context) -> int:
    args, store = context.args, context.store(write=True)
    # What hooks could not store comes first, so that the transcripts' copies pair with it in order.
    drain(store)
    with output.Progress("Reading sessions") as progress:
        report = audit.light(
            store,
            args.transcripts,
            days=args.days,
            collector=args.collector,
            collector_seconds=args.collector_timeout,
            progress=progress,
        )
    context.changed(dashboard=True)
    for line in _listed(report.warnings):
        output.warn(line)
    status = _status(report)
    value = {
        "status": status,
        "sessions": report.sessions,
        "events": report.events,
        "new_candidates": len(report.created),
        "seen_again": len(report.seen_again),
        "unreadable": [{"file": p.file, "line": p.line, "reason": redact(p.reason)} for p in report.problems],
        "summary": redact(report.summary()),
    }
    context.emit(value, _text(report, status))
    return int(report.failed)


def _status(report: audit.Report) -> str:
    if report.failed:
        return "BLOCKED: collector_unavailable" if report.blocked else "unreadable"
    return "ok" if report.events else "HEARTBEAT_OK"


def _text(report: audit.Report, status: str) -> str:
    if report.blocked:
        return redact(report.summary())
    if status == "HEARTBEAT_OK":
        # Schedulers compare standard output with this one word, so the explanation goes beside it.
        if not report.known:
            output.complain(_nothing_found(report))
        return status
    lines = [f"[audit] {report.summary()}.", *(f"  {line}" for line in _listed(report.problems))]
    if report.created or report.seen_again:
        lines.append("Next: learnings review list")
    return "\n".join(lines)


def _nothing_found(report: audit.Report) -> str:
    hint = (
        "--days 0 looks at older ones too" if report.older else "--transcripts PATH reads them from elsewhere"
    )
    return f"[audit] No session was found; {hint}."


def _listed(problems: list[Problem]) -> list[str]:
    lines = [redact(str(problem)) for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"and {len(problems) - _MOST_LISTED:,} more")
    return lines
