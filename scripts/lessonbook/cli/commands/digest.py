"""Write the day's facts to memory/YYYY-MM-DD.md: requests, commits, files and failures, with sources.

It reads new transcript rows first, and catches up on missed days. What anyone else wrote in a note is
kept, a rerun changes nothing, and a day on which nothing happened gets no note.

Example: learnings digest --date 2026-03-01 --dry-run
"""

from __future__ import annotations

import os
import shlex
from argparse import ArgumentParser

from lessonbook import clock
from lessonbook.cli import output
from lessonbook.cli.context import UPKEEP, Context
from lessonbook.cli.shared.numbers import count
from lessonbook.errors import LessonbookError
from lessonbook.hooks.drain import drain
from lessonbook.store.connection import Store
from lessonbook.upkeep import collector
from lessonbook.upkeep.digest import daily_collector, notes, writing
from lessonbook.upkeep.light import audit
from lessonbook.upkeep.schedule import jobs, recording

GROUP = UPKEEP

_OUTLINE = (
    "Overview", "Workflows and actions", "Decisions", "System and configuration changes",
    "Files and projects changed", "External integrations and automations",
    "Problems, risks and unfinished work", "Items to promote", "Next steps", "Sources",
)  # fmt: skip


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--date", metavar="DAY", help="only this day, as YYYY-MM-DD (default: all that are due)"
    )
    parser.add_argument("--dry-run", action="store_true", help="show the diff from the events stored so far")
    parser.add_argument(
        "--collector",
        metavar="COMMAND",
        help="a shell command that prints more facts for $DAILY_MEMORY_DATE"
        f" (default: ${daily_collector.VARIABLE}, or {daily_collector.SETTING} in your configuration)",
    )
    parser.add_argument(
        "--collector-timeout",
        type=count,
        default=daily_collector.SECONDS,
        metavar="SECONDS",
        help=f"when to stop a collector that hangs (default: {daily_collector.SECONDS})",
    )
    parser.add_argument(
        "--outline",
        action="store_true",
        help="write no note; print the collector's output, the note's path and headings for an author",
    )


def run(context: Context) -> int:
    context.require_folder()
    args, workspace = context.args, context.workspace
    day = "" if args.date is None else clock.parse_day(args.date)
    command = daily_collector.configured(workspace) if args.collector is None else args.collector
    if args.outline:
        return _outline(context, day or clock.today(), command)
    store = context.store(write=not args.dry_run)
    digest = writing.Digest(store, command, args.collector_timeout, args.dry_run)
    if args.dry_run:
        found = digest.one(day) if day else digest.catch_up()
    else:
        with recording.recorded(store, jobs.DIGEST) as result:
            unread = _read_sessions(store)
            found = digest.one(day) if day else digest.catch_up()
            digest.problems += unread
            result.failed = bool(digest.problems)
            result.detail = "; ".join(digest.problems or _lines(found, day or clock.today(), False))
        context.changed(dashboard=True)
    return _answer(context, found, day or clock.today(), digest.problems)


def _read_sessions(store: Store) -> list[str]:
    """The last light audit may be hours old. If this one fails, the note is written from what is stored."""
    drain(store)
    try:
        report = audit.light(store)
    except LessonbookError as error:
        return [f"the note may lack sessions: {error}"]
    return [f"{report.summary()}, so the note may lack sessions"] if report.failed else []


def _answer(context: Context, found: list[writing.Note], day: str, problems: list[str]) -> int:
    dry_run = context.args.dry_run
    for problem in problems:
        output.complain(f"error: {problem}")
    asked = next((note for note in found if note.date == day), None)
    value = {
        "date": day,
        "path": asked.path if asked and asked.status != writing.EMPTY else None,
        "status": asked.status if asked else "failed",
        "dry_run": dry_run,
        "notes": [
            {"date": n.date, "path": n.path, "status": n.status} for n in found if n.status != writing.EMPTY
        ],
        "problems": problems,
    }
    diffs = [note.diff.rstrip("\n") for note in found if dry_run and note.diff]
    context.emit(value, "\n".join([*diffs, *(f"[digest] {line}" for line in _lines(found, day, dry_run))]))
    return int(bool(problems))


def _lines(found: list[writing.Note], day: str, dry_run: bool) -> list[str]:
    wordings = {
        writing.WRITTEN: "Would write {path}" if dry_run else "Wrote {path}",
        writing.UPDATED: "Would update {path}" if dry_run else "Updated {path}",
        writing.UNCHANGED: "{path} is up to date",
        writing.KEPT: "{path} is left as it is, since some of that day's records are not at hand",
        writing.EMPTY: "Nothing is on record for {date}, so no note was written",
    }
    news = (note for note in found if note.date == day or note.status in (writing.WRITTEN, writing.UPDATED))
    return [wordings[note.status].format(path=note.path, date=note.date) for note in news]


def _outline(context: Context, day: str, command: str) -> int:
    workspace, said = context.workspace, ""
    path = notes.path(workspace, day)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if command:
        try:
            login = f"bash -lc {shlex.quote(command)}"
            said = daily_collector.run(workspace, login, day, context.args.collector_timeout).rstrip("\n")
        except collector.Failed as error:
            error.exit_code = error.status
            raise
    lines = [*filter(None, [said]), f"[digest] Target: {path}", "Sections, each optional:"]
    lines += [f"  {number}. {title}" for number, title in enumerate(_OUTLINE, 1)]
    lines.append(f"`learnings digest --date {day}` adds the recorded facts, and keeps what you write.")
    context.emit({"date": day, "path": path, "collected": said, "outline": _OUTLINE}, "\n".join(lines))
    return 0
