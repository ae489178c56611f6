"""dashboard.md, and rewriting all views. Every list is bounded, and stored text stays text."""

from __future__ import annotations

import shlex
import time
from collections.abc import Iterable, Sequence

from lessonbook import atomic, clock
from lessonbook.compat import views
from lessonbook.files import journal
from lessonbook.lesson import Lesson
from lessonbook.lessons import scope
from lessonbook.outcomes import record
from lessonbook.reports import figures, health, index
from lessonbook.rules import check
from lessonbook.store import candidates, conflicts, lessons, promotions
from lessonbook.store.connection import Store
from lessonbook.text.markdown import literal

NAME = "dashboard.md"
CHART = "repeats.svg"

_BRIEF = 3
_LONG = 10
_COST_DAYS = 30
_STATES = {
    "alive": "**Alive.**",
    "quiet": f"**Quiet** for over {health.QUIET_DAYS} days. `learnings doctor` checks why.",
    "failing": "**Needs attention.** `learnings doctor` gives the fix.",
    "off": "**Not running.** Run `learnings setup`, or `learnings audit light` once.",
}
_ASKS = {
    promotions.RULE: "Make a rule of",
    promotions.TRIGGER: "Give trigger words to",
    promotions.PAUSE: "Pause the command of",
    promotions.GUARD_REMOVAL: "Remove the guard",
    promotions.RETIRE: "Retire",
    promotions.EDIT: "Edit",
}

_NO_RULES = "None has been checked. `learnings rules check` reads your instruction files."

_ABANDONED_SECONDS = 3_600


def render(store: Store, has_chart: bool) -> str:
    sections = {
        "Is capture alive?": _capture(store),
        "What waits for you": _waiting(store) or ["Nothing."],
        "What keeps going wrong": _recurring(store) or ["No lesson has come up twice."],
        "Your own rules": [f"    {line}".rstrip() for line in check.last_summary(store)] or [_NO_RULES],
        "What changed in your files": _changes(store) or ["Nothing."],
        "Is it working?": _trend(has_chart) + _cost(store),
        "Lessons that work": _records(store, figures.working(store, _LONG)),
        "Lessons that are ignored": _records(store, figures.ignored(store, _LONG)),
        "The store": _totals(store),
    }
    lines = ["# Lessonbook", "", f"Written {clock.minute(clock.now())}. `learnings dashboard` rewrites it."]
    for title, body in sections.items():
        lines += ["", f"## {title}", "", *body]
    return "\n".join(lines) + "\n"


def _capture(store: Store) -> list[str]:
    found = health.check_capture(store)
    problems = [f"- {problem}" for problem in found.problems]
    return [" ".join([_STATES[found.state], *found.facts]), *([""] if problems else []), *problems]


def _waiting(store: Store) -> list[str]:
    lines = []
    if pending := candidates.announced(store):
        lines.append(f"- {len(pending):,} candidate(s) to judge: `learnings review list`")
        for candidate in pending[:_BRIEF]:
            lines.append(f"  - {literal(candidate.summary, 110)}, seen {candidate.occurrences or 1}×")
    items = promotions.waiting(store)
    lines += [_item(store, item) for item in items[:_BRIEF]]
    if len(items) > _BRIEF:
        lines.append(f"- {len(items) - _BRIEF:,} more to approve: `learnings queue list`")
    for newer, older in conflicts.unsettled(store, _BRIEF):
        if _is_ours(store, newer) and _is_ours(store, older):
            command = _command("supersede", older.id, "--by", newer.id)
            lines.append(f"- {literal(newer.advice, 60)} contradicts {literal(older.advice, 60)}: {command}")
    return lines


def _item(store: Store, item: promotions.Item) -> str:
    lesson = lessons.get(store, item.lesson) if item.lesson else None
    subject = literal(lesson.advice if lesson else item.patch_summary or item.reason or item.source, 80)
    return f"- {_ASKS.get(item.kind, 'Decide on')} {subject}: {_command('queue', 'approve', item.id)}"


def _command(*words: str) -> str:
    return literal(shlex.join(["learnings", *words]), 200)


def _is_ours(store: Store, lesson: Lesson) -> bool:
    return scope.belongs(store.workspace, lesson)


def _recurring(store: Store) -> list[str]:
    """The most frequent lessons, those seen in the last month first."""
    recent = clock.add_days(clock.today(), -_COST_DAYS)
    found = [
        lesson
        for lesson in lessons.recurring(store, limit=200)
        if _is_ours(store, lesson) and lesson.status not in ("resolved", "wont_fix")
    ]
    found.sort(key=lambda lesson: lesson.last_seen < recent)
    rows = [(*_named(each), each.recurrence, each.last_seen, each.rung) for each in found[:5]]
    return _table(("Lesson", "ID", "Times", "Last", "Rung"), rows)


def _changes(store: Store) -> list[str]:
    entries = journal.history(store.workspace, _BRIEF)
    lines = [
        f"- {clock.minute(entry.at)}: {literal(entry.summary, 110)}{_place(entry)}"
        + ("" if entry.state == journal.APPLIED else f" ({literal(entry.state, 20)})")
        for entry in entries
    ]
    return [*lines, "", "`learnings undo` takes back the last change."] if lines else []


def _place(entry: journal.Entry) -> str:
    paths = [file.path for file in entry.files]
    if len(paths) > 1:
        return f" ({len(paths):,} files)"
    return f" in {literal(paths[0], 60)}" if paths and paths[0] not in entry.summary else ""


def _trend(has_chart: bool) -> list[str]:
    if has_chart:
        return [f"![Repeated mistakes for each 100 commands, by week]({CHART})", ""]
    return ["No command has been recorded yet, so there is no trend.", ""]


def _cost(store: Store) -> list[str]:
    cost = figures.cost(store, clock.now() - _COST_DAYS * clock.DAY)
    if not cost.reminders:
        return [f"No reminder was shown in the last {_COST_DAYS} days."]
    return [
        f"In the last {_COST_DAYS} days, {cost.reminders:,} reminder(s) in {cost.sessions:,} session(s) cost"
        f" about {cost.tokens:,} tokens."
    ]


def _records(store: Store, found: Iterable[tuple[Lesson, record.Record]]) -> list[str]:
    rows = [
        (*_named(lesson), record.shown, record.followed, record.repeated_shown, record.repeated_unshown)
        for lesson, record in found
        if _is_ours(store, lesson)
    ]
    heads = ("Lesson", "ID", "Shown", "Followed", "Repeated after shown", "Repeated unshown")
    return _table(heads, rows) or ["None has been observed yet."]


def _totals(store: Store) -> list[str]:
    types, tiers = index.counts(store)
    parts = ", ".join(f"{count:,} {tier.upper()}" for tier, count in tiers.most_common())
    decided = ", ".join(f"{count:,} {status}" for status, count in candidates.counts(store).items() if count)
    return [
        f"{sum(types.values()):,} entries{f' ({parts})' if parts else ''}. Candidates: {decided or 'none'}."
        " `learnings show ID` gives one lesson's record."
    ]


def _named(lesson: Lesson) -> tuple[str, str]:
    return literal(lesson.advice, 90), literal(lesson.id, 40)


def _table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    lines = [heads, ["---"] * len(heads), *rows] if rows else []
    return [f"| {' | '.join(map(str, cells))} |" for cells in lines]


def refresh(store: Store) -> None:
    index.refresh(store)
    views.refresh(store)
    weeks = figures.weeks(store)
    if weeks:
        atomic.write_text(store.workspace.path(CHART), figures.render_chart(weeks))
    atomic.write_text(store.workspace.path(NAME), render(store, bool(weeks)))
    atomic.sweep(store.workspace.learning, time.time() - _ABANDONED_SECONDS)
