"""The commands that show whether it works."""

from __future__ import annotations

import os
import textwrap
from argparse import Namespace

from lessonbook import clock
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import count_option, flag, transcripts
from lessonbook.cli.parser import command
from lessonbook.files.reading import read_text
from lessonbook.jobs import backtest, demo
from lessonbook.jobs.backtest import AFTER, BEFORE, Occurrence, Repeat, Result
from lessonbook.recall import notes
from lessonbook.reports import dashboard
from lessonbook.reports.health import check_capture
from lessonbook.rules import check
from lessonbook.store import candidates, promotions
from lessonbook.text.excerpt import counted, one_line
from lessonbook.text.redact import redact

_WIDTH = 100
_TIMES_LISTED = 3
_PROBLEMS_LISTED = 10
_AT_HAND = {BEFORE: "reminded beforehand", AFTER: "reminded too late", "": "lesson not shown"}


@command("dashboard")
@flag("--print", "print the page as well")
def run_dashboard(context: Context, args: Namespace) -> int:
    """Rewrite learning/dashboard.md, and say where it is."""
    store = context.store(write=True)
    check.refresh_summary(store)
    dashboard.refresh(store)
    path = store.workspace.path(dashboard.NAME)
    health = check_capture(store)
    pending, queued = len(candidates.announced(store)), len(promotions.waiting(store))
    waiting = f"{pending} to judge, {queued} to approve"
    text = f"[dashboard] Wrote {path}\n  Capture: {health.state}. Waiting: {waiting}."
    value = {"path": path, "capture": health.state, "problems": health.problems}
    page = read_text(path).rstrip() if args.print else text
    return context.emit({**value, "candidates": pending, "queued": queued}, page)


@command("backtest")
@transcripts("files or folders to replay, whatever their project; the format is detected")
@count_option("--limit N", "mistakes to list as text (default: 10; 0: all)", default=10)
def run_backtest(context: Context, args: Namespace) -> int:
    """Replay your past sessions and list the failures and remarks that kept coming back.

    It needs no set-up and writes nothing. With no --transcripts it finds this workspace's sessions in
    every host. Whatever cannot be read is listed and makes it exit 1; the rest is still replayed.

    Example: learnings backtest --transcripts ~/exported-sessions
    """
    with output.Progress("Replaying events") as progress:
        result = backtest.run(context.workspace, args.transcripts, progress)
    if result.sessions:
        blocks = [_heading(result), *_findings(result, args.limit or None), _verdict(result)]
        blocks += ["`learnings rules check` counts how often these sessions broke the rules that you wrote."]
    elif result.problems:
        blocks = []
    else:
        blocks = [_nothing_found(context)]
    text = "\n\n".join(filter(None, [*blocks, result.left_out, _unreadable(result)]))
    return context.emit(result.as_dict(), text, failed=result.problems)


def _heading(result: Result) -> str:
    days = " to ".join(dict.fromkeys((clock.day(result.start), clock.day(result.end))))
    ran = f"{counted(result.commands, 'command')}, of which {result.failures:,} failed"
    return f"Replayed {counted(result.sessions, 'session')} ({days}): {ran}."


def _findings(result: Result, limit: int | None) -> list[str]:
    failures = sum(repeat.is_failure for repeat in result.repeats)
    if result.repeats:
        kinds = ((failures, "failure"), (len(result.repeats) - failures, "remark"))
        both = " and ".join(counted(*kind) for kind in kinds if kind[0])
        blocks = [f"{both} came back in a later session:"]
    elif result.sessions == 1:
        blocks = ["A repeat is a mistake that comes back in a later session, so it takes two to find one."]
    else:
        blocks = ["No mistake came back in a later session. Red tests and lint findings do not count."]
    blocks += [_repeat(place, repeat) for place, repeat in enumerate(result.repeats[:limit], 1)]
    if left := len(result.repeats) - len(result.repeats[:limit]):
        blocks.append(f"and {left:,} more; --limit 0 lists them all.")
    return blocks


def _repeat(place: int, repeat: Repeat) -> str:
    what = repeat.summary if repeat.is_failure else f'You said: "{repeat.summary}"'
    lines = [_wrap(f"{what} ({len(repeat.again) + 1} sessions)", f"{place:>2}. ")]
    lines += [_wrap(f"Found later: {repeat.fix}", "    ")] if repeat.fix else []
    lines.append(_time(repeat.evidence[0], "first met"))
    if left := len(repeat.again[:-_TIMES_LISTED]):
        lines.append(f"      ... {counted(left, 'more session')}")
    for each in repeat.again[-_TIMES_LISTED:]:
        lines.append(_time(each, f"again, {_AT_HAND[each.at_hand] if each.known_fix else 'no lesson yet'}"))
    return "\n".join(lines)


def _time(occurrence: Occurrence, what: str) -> str:
    place = f"{os.path.basename(occurrence.source)}:{occurrence.line}"
    return f"      {clock.day(occurrence.at)}  {what:<29}  {place}"


def _verdict(result: Result) -> str:
    rows = []
    for name, again in (("Failed again", result.again(True)), ("Said again", result.again(False))):
        before = sum(each.at_hand == BEFORE for each in again)
        if again:
            rows.append((name, f"{counted(len(again), 'time')}; the lesson came beforehand in {before:,}"))
    rows.append(("Lessons", f"{result.lessons:,}, if you had accepted every candidate that was announced"))
    for shown, unused, when in (
        (result.briefed, result.briefed_unused, "at a session's start"),
        (result.reminders, result.noise, "on a prompt or an error"),
    ):
        seen = f"the situation of {shown - unused:,} was seen in that session"
        rows += [("Reminders", f"{shown:,} {when}; {seen}")] * bool(shown)
    if result.tokens:
        rows.append(("Cost", f"about {result.tokens:,} tokens in all"))
    lines = ["With Lessonbook running all along:", *(f"  {name:<14}{value}" for name, value in rows)]
    lines += ["", "Nothing was written. Next: `learnings setup` connects your agents."]
    if result.lessons:
        lines.append("`learnings audit light` puts these in the review queue.")
    return "\n".join(lines)


def _nothing_found(context: Context) -> str:
    if context.args.transcripts:
        return "Those paths hold no session to replay."
    return (
        f"No agent session was found for {context.workspace.root}.\n"
        "Run this in a project where you have used an agent, or name transcripts with --transcripts PATH.\n"
        "`learnings demo` shows what it finds in a sample history."
    )


def _unreadable(result: Result) -> str:
    lines = [f"  {redact(line)}" for line in output.limited(result.problems, _PROBLEMS_LISTED)]
    files = counted(len({problem.file for problem in result.problems}), "file")
    return "\n".join([f"Could not read all of {files}:", *lines]) if lines else ""


def _wrap(text: str, bullet: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet),
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip


@command("demo")
def run_demo(context: Context, args: Namespace) -> int:
    """Run the whole loop on a synthetic history, in a temporary workspace.

    It reads none of your sessions and changes none of your files.
    """
    tour = demo.run()
    report = {
        "synthetic": True,
        "workspace": tour.workspace.root,
        "dashboard": tour.workspace.path("dashboard.md"),
        "sessions": tour.sessions,
        "events": tour.events,
        "mined": [{"id": each.id, "kind": each.kind, "summary": each.summary} for each in tour.mined],
        "accepted": [lesson.id for lesson in tour.accepted],
        "recalled": [notes.as_dict(lesson) for lesson in tour.recalled],
        "promoted": [
            {"id": plan.lesson.id, "target": plan.target, "line": plan.line} for plan in tour.promoted
        ],
        "records": [{"id": lesson.id, **record.as_dict()} for lesson, record in tour.records],
    }
    return context.emit(report, _describe(tour))


def _describe(tour: demo.Tour) -> str:
    targets = ", ".join(dict.fromkeys(os.path.basename(plan.target) for plan in tour.promoted))
    lines = [
        f"1. Mined {tour.sessions} synthetic sessions into {len(tour.mined)} candidates:",
        *(f"   {each.occurrences}x {one_line(each.summary, _WIDTH)}" for each in tour.mined),
        f"2. Accepted {len(tour.accepted)} of them as lessons, as an agent would.",
        f'3. Recalled for the prompt "{demo.PROMPT}":',
        *(f"   {lesson.id}: {lesson.advice}" for lesson in tour.recalled),
        f"4. Promoted the proven ones to {targets}:",
        *(f"   {plan.line}" for plan in tour.promoted),
        f"5. Checked {tour.later_sessions} later sessions:",
        *(
            f"   {lesson.pattern}: followed {record.followed}, repeated {record.came_up - record.followed}"
            for lesson, record in tour.records
            if record.came_up
        ),
        f"Run the dashboard's commands in {tour.workspace.root}",
        f"Dashboard: {tour.workspace.path('dashboard.md')}",
    ]
    return "\n".join(lines)
