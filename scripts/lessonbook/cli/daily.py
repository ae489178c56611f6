"""The daily jobs: the digest and the steward."""

from __future__ import annotations

import os
import shlex

from lessonbook import clock, config, process
from lessonbook.cli import output
from lessonbook.cli.context import Context, count
from lessonbook.cli.parser import command, flag, option
from lessonbook.errors import LessonbookError
from lessonbook.hosts import schedule
from lessonbook.jobs import daily_notes, digest, runner, steward
from lessonbook.session import audit
from lessonbook.store.connection import Store

_OUTLINE = (
    "Overview", "Workflows and actions", "Decisions", "System and configuration changes",
    "Files and projects changed", "External integrations and automations",
    "Problems, risks and unfinished work", "Items to promote", "Next steps", "Sources",
)  # fmt: skip


@command("digest")
@option("--date", metavar="DAY", help="only this day, as YYYY-MM-DD (default: all that are due)")
@flag("--dry-run", help="show the diff from the events stored so far")
@option(
    "--collector",
    metavar="COMMAND",
    help="a shell command that prints more facts for $DAILY_MEMORY_DATE"
    " (default: $SELF_IMPROVING_DAILY_COLLECTOR, or daily_collector in your configuration)",
)
@option(
    "--collector-timeout",
    type=count,
    default=digest.SECONDS,
    metavar="SECONDS",
    help=f"when to stop a collector that hangs (default: {digest.SECONDS})",
)
@flag(
    "--outline",
    help="write no note; print the collector's output, the note's path and headings for an author",
)
def run_digest(context: Context) -> int:
    """Write the day's facts to memory/YYYY-MM-DD.md: results, links, decisions and open ends, with sources.

    It reads new transcript rows first, and catches up on missed days. What anyone else wrote in a note is
    kept, a rerun changes nothing, and a day on which nothing happened gets no note.

    Example: learnings digest --date 2026-03-01 --dry-run
    """
    context.require_folder()
    args, workspace = context.args, context.workspace
    day = "" if args.date is None else clock.parse_day(args.date)
    command = args.collector
    if command is None:
        command = config.get(workspace.project, "daily_collector").strip()
    if args.outline:
        return _outline(context, day or clock.today(), command)
    store = context.store(write=not args.dry_run)
    job = digest.Digest(store, command, args.collector_timeout, args.dry_run)
    if args.dry_run:
        found = job.run(day)
    else:
        with runner.recorded(store, schedule.DIGEST) as result:
            unread = _read_sessions(store)
            found = job.run(day)
            job.problems += unread
            result.failed = bool(job.problems)
            result.detail = "; ".join(job.problems or _lines(found, day or clock.today(), False))
        context.changed(dashboard=True)
    return _answer(context, found, day or clock.today(), job.problems)


def _read_sessions(store: Store) -> list[str]:
    """The last light audit may be hours old. If this one fails, the note is written from what is stored."""
    try:
        report = audit.light(store)
    except LessonbookError as error:
        return [f"the note may lack sessions: {error}"]
    return [f"{report.summary()}, so the note may lack sessions"] if report.failed else []


def _answer(context: Context, found: list[digest.DayNote], day: str, problems: list[str]) -> int:
    dry_run = context.args.dry_run
    for problem in problems:
        output.complain(f"error: {problem}")
    asked = next((note for note in found if note.date == day), None)
    value = {
        "date": day,
        "path": asked.path if asked and asked.status != digest.EMPTY else None,
        "status": asked.status if asked else "failed",
        "dry_run": dry_run,
        "notes": [
            {"date": n.date, "path": n.path, "status": n.status} for n in found if n.status != digest.EMPTY
        ],
        "problems": problems,
    }
    diffs = [note.diff.rstrip("\n") for note in found if dry_run and note.diff]
    context.emit(value, "\n".join([*diffs, *(f"[digest] {line}" for line in _lines(found, day, dry_run))]))
    return int(bool(problems))


def _lines(found: list[digest.DayNote], day: str, dry_run: bool) -> list[str]:
    wordings = {
        digest.WRITTEN: "Would write {path}" if dry_run else "Wrote {path}",
        digest.UPDATED: "Would update {path}" if dry_run else "Updated {path}",
        digest.UNCHANGED: "{path} is up to date",
        digest.KEPT: "{path} is left as it is, since some of that day's records are not at hand",
        digest.EMPTY: "Nothing is on record for {date}, so no note was written",
    }
    news = (note for note in found if note.date == day or note.status in (digest.WRITTEN, digest.UPDATED))
    return [wordings[note.status].format(path=note.path, date=note.date) for note in news]


def _outline(context: Context, day: str, command: str) -> int:
    workspace, said = context.workspace, ""
    path = daily_notes.path(workspace, day)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if command:
        try:
            login = f"bash -lc {shlex.quote(command)}"
            said = digest.run_collector(workspace, login, day, context.args.collector_timeout).rstrip("\n")
        except process.Failed as error:
            error.exit_code = error.status
            raise
    lines = [*filter(None, [said]), f"[digest] Target: {path}", "Sections, each optional:"]
    lines += [f"  {number}. {title}" for number, title in enumerate(_OUTLINE, 1)]
    lines.append(f"`learnings digest --date {day}` adds the recorded facts, and keeps what you write.")
    context.emit({"date": day, "path": path, "collected": said, "outline": _OUTLINE}, "\n".join(lines))
    return 0


@command("steward")
@flag("--dry-run", help="only report: export, fix and queue nothing")
@option("--limit", type=count, default=40, metavar="N", help="findings to print (default: 40; 0: all)")
def run_steward(context: Context) -> int:
    """Export the store, and inspect the instruction files, skills, memory/ and learning/.

    It reports dead paths and links, repeated or conflicting rules, rules whose lesson is gone, a diary in an
    instruction file, secrets, and files that a host cuts short or does not load. It fixes only its own lines;
    a plain edit to yours waits in `learnings queue list`. Findings alone leave the exit code at 0.

    Example: learnings steward --dry-run
    """
    context.require_folder()
    dry_run = context.args.dry_run
    store = context.store(write=not dry_run)
    if dry_run:
        report = steward.run(store, dry_run)
    else:
        with runner.recorded(store, schedule.STEWARD) as result:
            report = steward.run(store, dry_run)
            result.detail = "; ".join([*report.problems, report.summary()])
            result.failed = bool(report.problems)
        context.changed(dashboard=True)
    for problem in report.problems:
        output.complain(f"error: {problem}")
    context.emit({"dry_run": dry_run, **report.as_dict()}, _text(report, dry_run, context.args.limit))
    return int(bool(report.problems))


def _text(report: steward.Inspection, dry_run: bool, limit: int) -> str:
    if not (report.findings or report.removed or report.problems):
        return schedule.IDLE
    shown = report.findings[: limit or None]
    lines = [f"[steward] {'Dry run: ' * dry_run}{report.summary()}."]
    verb = "would be removed" if dry_run else "removed"
    lines += [f"{each.file}:{each.line}: {verb}: {each.message}" for each in report.removed]
    for each in shown:
        lines.append(f"{each.file}:{each.line}: {each.kind.replace('_', ' ')}: {each.message}")
        lines += [f"  An edit waits: learnings queue approve {each.queued} --dry-run"] if each.queued else []
    if len(shown) < len(report.findings):
        lines.append(f"and {len(report.findings) - len(shown):,} more; --limit 0 prints all")
    return "\n".join([*lines, *report.diffs]).rstrip("\n")
