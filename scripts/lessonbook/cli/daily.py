"""The daily jobs: the digest and the steward."""

from __future__ import annotations

import os
import shlex
from argparse import Namespace

from lessonbook import clock, config, process
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import count_option, flag, option
from lessonbook.cli.parser import command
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
@option("--date DAY", "only this day, as YYYY-MM-DD (default: all that are due)")
@flag("--dry-run", "show the diff from the events stored so far")
@option(
    "--collector COMMAND",
    "a shell command that prints more facts for $DAILY_MEMORY_DATE"
    " (default: $SELF_IMPROVING_DAILY_COLLECTOR, or daily_collector in your configuration)",
)
@count_option(
    "--collector-timeout SECONDS",
    "when to stop a collector that hangs (default: %(default)s)",
    default=digest.SECONDS,
)
@flag("--outline", "write no note; print the collector's output, the note's path and headings for an author")
def run_digest(context: Context, args: Namespace) -> int:
    """Write the day's facts to memory/YYYY-MM-DD.md: results, links, decisions and open ends, with sources.

    It reads new transcript rows first, and catches up on missed days. What anyone else wrote in a note is
    kept, a rerun changes nothing, and a day on which nothing happened gets no note.

    Example: learnings digest --date 2026-03-01 --dry-run
    """
    context.require_folder()
    workspace = context.workspace
    asked = "" if args.date is None else clock.parse_day(args.date)
    day = asked or clock.today()
    command = args.collector
    if command is None:
        command = config.get(workspace.project, "daily_collector").strip()
    if args.outline:
        return _outline(context, day, command)
    store = context.store(write=not args.dry_run)
    job = digest.Digest(store, command, args.collector_timeout, args.dry_run)
    if args.dry_run:
        found = job.run(asked)
    else:
        with runner.recorded(store, schedule.DIGEST) as result:
            unread = _read_sessions(store)
            found = job.run(asked)
            job.problems += unread
            result.failed = bool(job.problems)
            result.detail = "; ".join(job.problems or _lines(found, day, False))
        context.changed()
    return _answer(context, found, day, job.problems)


def _read_sessions(store: Store) -> list[str]:
    """The last light audit may be hours old. If this one fails, the note is written from what is stored."""
    try:
        report = audit.light(store)
    except LessonbookError as error:
        return [f"the note may lack sessions: {error}"]
    return [f"{report.summary()}, so the note may lack sessions"] if report.failed else []


def _answer(context: Context, found: list[digest.DayNote], day: str, problems: list[str]) -> int:
    dry_run = context.args.dry_run
    output.error(*problems)
    asked = next((note for note in found if note.date == day), None)
    notes = [note for note in found if note.status != digest.EMPTY]
    value = {
        "date": day,
        "path": asked.path if asked and asked.status != digest.EMPTY else None,
        "status": asked.status if asked else "failed",
        "dry_run": dry_run,
        "notes": [{"date": note.date, "path": note.path, "status": note.status} for note in notes],
        "problems": problems,
    }
    diffs = [note.diff.rstrip("\n") for note in found if dry_run and note.diff]
    lines = [f"[digest] {line}" for line in _lines(found, day, dry_run)]
    return context.emit(value, *diffs, *lines, failed=problems)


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
    return context.emit({"date": day, "path": path, "collected": said, "outline": _OUTLINE}, *lines)


@command("steward")
@flag("--dry-run", "only report: export, fix and queue nothing")
@count_option("--limit N", "findings to print (default: 40; 0: all)", default=40)
def run_steward(context: Context, args: Namespace) -> int:
    """Export the store, and inspect the instruction files, skills, memory/ and learning/.

    It reports dead paths and links, repeated or conflicting rules, rules whose lesson is gone, a diary in an
    instruction file, secrets, and files that a host cuts short or does not load. It fixes only its own lines;
    a plain edit to yours waits in `learnings queue list`. Findings alone leave the exit code at 0.

    Example: learnings steward --dry-run
    """
    context.require_folder()
    dry_run = args.dry_run
    store = context.store(write=not dry_run)
    if dry_run:
        report = steward.run(store, dry_run)
    else:
        with runner.recorded(store, schedule.STEWARD) as result:
            report = steward.run(store, dry_run)
            result.detail = "; ".join([*report.problems, report.summary()])
            result.failed = bool(report.problems)
        context.changed()
    output.error(*report.problems)
    value = {"dry_run": dry_run, **report.as_dict()}
    return context.emit(value, _text(report, dry_run, args.limit), failed=report.problems)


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
