"""The audits, the job worker, and restoring a backup."""

from __future__ import annotations

import atexit
import gc
import os
import signal
from argparse import ArgumentParser, Namespace
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import Any

from lessonbook import clock
from lessonbook.cli import options, output
from lessonbook.cli.context import Context
from lessonbook.cli.main import guarded
from lessonbook.cli.options import count_option, flag, option, repeatable, seconds, transcripts
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, StoreBusy, UsageError
from lessonbook.hosts import registry
from lessonbook.hosts.schedule import IDLE
from lessonbook.hosts.source import Problem
from lessonbook.jobs import heavy, missed, runner, storage
from lessonbook.rules import check
from lessonbook.session import audit
from lessonbook.store import backups, jobs, lessons
from lessonbook.text.redact import redact

_MOST_LISTED = 20
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_REPORTED = 1_000


@command("audit light")
@transcripts("files or folders to read, whatever their project or age; the format is detected")
@count_option(
    "--days N",
    "without --transcripts, pass over files untouched for N days (default: %(default)s; 0: none)",
    default=audit.DAYS,
)
@option(
    "--collector COMMAND",
    "a shell command that prints a conversation or its path, read in place of the hosts' sessions"
    " (default: $SELF_IMPROVING_LIGHT_CONTEXT_COLLECTOR, or light_collector in your configuration)",
)
@option(
    "--collector-timeout SECONDS",
    "when to stop a collector that hangs (default: %(default)s)",
    type=seconds(),
    default=audit.COLLECTOR_SECONDS,
)
def run_audit_light(context: Context, args: Namespace) -> int:
    """Mine what is new in agents' transcripts into candidates.

    With no --transcripts it finds this workspace's sessions in every host. Prints HEARTBEAT_OK when
    nothing is new. Whatever cannot be read is listed and makes it exit 1; the rest is still stored.
    A collector that fails, hangs or prints nothing readable gives BLOCKED: collector_unavailable.

    Example: learnings audit light --transcripts ~/exported-sessions
    """
    # An audit makes many objects and few cycles, so looking for cycles, now or on exit, is mostly waste.
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        return _audit(context, args)
    finally:
        gc.set_threshold(*thresholds)


def _audit(context: Context, args: Namespace) -> int:
    store = context.store(write=True)
    with output.Progress("Reading sessions") as progress:
        report = audit.light(
            store,
            args.transcripts,
            days=args.days,
            collector=args.collector,
            collector_seconds=args.collector_timeout,
            progress=progress,
        )
    if report.events:
        check.refresh_summary(store)
    context.changed()
    output.warn(*_listed(report.warnings))
    if report.left_out:
        output.complain(report.left_out)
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
    return context.emit(value, _text(report, status), failed=report.failed)


def _status(report: audit.Report) -> str:
    if report.failed:
        return "BLOCKED: collector_unavailable" if report.blocked else "unreadable"
    return "ok" if report.events else IDLE


def _text(report: audit.Report, status: str) -> str:
    if report.blocked:
        return redact(report.summary())
    if status == IDLE:
        # Schedulers compare standard output with this one word, so the explanation goes beside it.
        if not report.known:
            older = "--days 0 looks at older ones too"
            elsewhere = "--transcripts PATH reads them from elsewhere"
            output.complain(f"[audit] No session was found; {older if report.older else elsewhere}.")
        return status
    lines = [f"[audit] {report.summary()}.", *(f"  {line}" for line in _listed(report.problems))]
    if report.created or report.seen_again:
        lines.append("Next: learnings review list")
    return "\n".join(lines)


def _listed(problems: list[Problem]) -> list[str]:
    return [redact(line) for line in output.limited(problems, _MOST_LISTED)]


@command("audit heavy")
@count_option(
    "--days N", "read the notes of the last N days (default: 2, and any more since the last audit)", default=0
)
@repeatable("--only STEP", f"{', '.join(heavy.STEPS)}; may be repeated", choices=list(heavy.STEPS))
@repeatable(
    "--host",
    "whose jobs and health to check (default: the hosts used in this workspace)",
    choices=tuple(registry.schedulers()),
)
def run_audit_heavy(context: Context, args: Namespace) -> int:
    """Find what capture missed and what failed, then age, check, back up and prune the store.

    Lessons that daily notes mention become candidates. Failed scheduled jobs and failed health checks of a
    host are logged as errors. It exits 1 if a step of its own fails, and prints HEARTBEAT_OK when idle.

    Example: learnings audit heavy --only notes --days 7
    """
    context.require_folder()
    store = context.store(write=True)
    report = heavy.Audit(store, args.days, args.host)
    report.run(args.only)
    context.changed()
    output.error(*report.problems)
    status = "failed" if report.problems else "ok" if report.news else IDLE
    lines = [f"[audit] {line}" for line in report.news] or ([] if report.problems else [IDLE])
    value = {"status": status, **report.values, "problems": report.problems}
    return context.emit(value, *lines, failed=report.problems)


def learning_audit(arguments: list[str] | None = None) -> int:
    """List lessons that recent daily notes mention and the store lacks.

    `learnings audit heavy` does the same, and queues them for review.
    """
    parser = ArgumentParser(prog="learning-audit.py", description=learning_audit.__doc__)
    options.declared_for(_list_missed).add_to(parser)
    return guarded(lambda: _list_missed(parser.parse_args(arguments)))


@options.ROOTS
@count_option("--days N", "default: 2", default=missed.DAYS)
@flag("--log", "if any is found, log one error that says so")
@option("--json", "print the report", dest="format", action="store_const", const="json")
def _list_missed(args: Namespace) -> int:
    with closing(Context(args)) as context:
        store = context.store(write=True)
        found = missed.find(store, args.days)
        missed.write_report(store, found)
        lines = [f"[learning-audit] {len(found.mentions)} missed in {len(found.checked)} note(s)"]
        lines += [f"  {each.file}:{each.line} [{each.kind}] {each.text}" for each in found.mentions]
        if args.log and found.mentions:
            lines.append(f"[learning-audit] Logged: {missed.log_gap(store).id}")
            context.changed()
        output.error(*found.unreadable)
        return context.emit(found.as_dict(), *lines, failed=found.unreadable)


@command("restore")
@option("backup", "a backup's name or path, or `latest`", nargs="?", default="")
@flag("--list", "show the backups, newest first")
@flag("--dry-run", "say what would be restored")
def run_restore(context: Context, args: Namespace) -> int:
    """Put a backup of the store back. What the store holds now is kept beside the backups.

    Without a name it restores the newest sound backup, and only over a store that is damaged or lost.
    Lessons that were forgotten stay forgotten. Rules in your files are not changed.

    Example: learnings restore --list
    """
    workspace = context.workspace
    if args.list:
        return _list(context)
    backup = storage.choose_backup(workspace, args.backup)
    result: dict[str, object] = {"backup": backup, "restored": not args.dry_run}
    made = f"{backup}, made {clock.minute(backups.made_at(backup))}"
    if args.dry_run:
        return context.emit(result, f"[restore] Would restore {made}.")
    kept = storage.restore(workspace, backup)
    count = lessons.count(context.store(write=True))
    context.changed()
    lines = [f"[restore] Restored {made}: {count:,} lesson(s)."]
    lines += [f"What it replaced is kept: {kept}"] if kept else []
    then = "Next: `learnings audit light` reads the sessions since then; `learnings doctor` checks the hooks."
    return context.emit({**result, "lessons": count, "previous": kept}, *lines, then)


def _list(context: Context) -> int:
    rows, lines = [], []
    for path in reversed(backups.paths(context.workspace)):
        try:
            problem = backups.damage(path)
        except LessonbookError as error:
            problem = str(error)
        count, at = None if problem else backups.count_lessons(path), backups.made_at(path)
        rows.append({"path": path, "made_at": clock.iso(at), "lessons": count, "problem": problem or None})
        state = f"cannot be restored: {problem}" if problem else f"{count:,} lesson(s)"
        lines.append(f"{os.path.basename(path)}  {clock.minute(at)}  {state}")
    lines = lines or ["[restore] There is no backup. `learnings audit heavy` makes one."]
    return context.emit(rows, *lines)


@command("process-jobs")
@count_option("--max-jobs N", "default: 100, and for --daemon 0, no limit")
@flag("--daemon", "keep waiting for jobs until a signal")
@option("--idle-sleep SECONDS", "default: 5", type=float, default=5)
@option("--kinds A,B", f"only these: {', '.join(runner.HANDLERS)}", default="")
@flag("--no-maintenance", "do not queue the lifecycle job")
@flag("--apply-maintenance", "let the lifecycle job age lessons")
@count_option("--maintenance-interval-seconds N", "default: 86400", default=86_400)
def run_process_jobs(context: Context, args: Namespace) -> int:
    """Run queued jobs, which keep topic summaries current.

    The lifecycle job only reports unless --apply-maintenance is given. It exits 1 if a job failed.
    """
    if not 0 <= args.idle_sleep <= 86_400:
        raise UsageError(f"--idle-sleep is {args.idle_sleep}; give 0 to 86400 seconds")
    outcomes: Counter[str] = Counter()
    reports: deque[dict[str, Any]] = deque(maxlen=_REPORTED)
    # Not an Event: a handler that sets one deadlocks if the signal arrives while `wait` holds its lock.
    stop: SimpleQueue[int] = SimpleQueue()
    stopping = (signal.SIGINT, signal.SIGTERM)
    previous = {number: signal.signal(number, lambda got, _: stop.put(got)) for number in stopping}
    try:
        with output.Progress("Jobs") as progress:
            for report in _work(context, stop):
                outcomes[report["status"]] += 1
                reports.append(report)
                progress(sum(outcomes.values()))
                if "error" in report:
                    output.complain(f"job {report['id']} ({report['kind']}) failed: {report['error']}")
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    completed, failed = outcomes["completed"], outcomes["failed"]
    totals = {"processed": completed + failed, "completed": completed, "failed": failed}
    value = {**totals, "queue": jobs.count_by_status(context.store()), "jobs": list(reports)}
    counts = " ".join(f"{name}={total}" for name, total in totals.items())
    return context.emit(value, f"[process-jobs] {counts}", failed=failed)


def _work(context: Context, stop: SimpleQueue[int]) -> Iterator[dict[str, Any]]:
    args = context.args
    store = context.store(write=True) if args.daemon else context.existing_store()
    kinds = [kind.strip() for kind in args.kinds.split(",") if kind.strip()]
    limit = (0 if args.daemon else 100) if args.max_jobs is None else args.max_jobs
    done = 0
    while True:
        before = done
        try:
            if not args.no_maintenance:
                runner.queue_maintenance(store, args.maintenance_interval_seconds, args.apply_maintenance)
            for report in runner.work(store, kinds, limit and limit - done, lambda: not stop.empty()):
                done += 1
                yield report
        except StoreBusy:
            if not args.daemon:
                raise
        if done > before and args.apply_maintenance and store.exists:
            context.changed()
        if not args.daemon or (limit and done >= limit):
            return
        with suppress(Empty):
            stop.get(timeout=max(args.idle_sleep, 0.05))
            return
