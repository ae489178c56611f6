"""dashboard.md, and rewriting all views. Every list is bounded, and stored text stays text."""

from __future__ import annotations

import shlex
import shutil
import time

from lessonbook import atomic, clock, paths
from lessonbook.compat import views
from lessonbook.files import journal
from lessonbook.lesson import Lesson
from lessonbook.lessons import scope
from lessonbook.outcomes import record
from lessonbook.reports import figures, health, index
from lessonbook.rules import check
from lessonbook.store import candidates, lessons, outcomes, promotions
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import counted
from lessonbook.text.markdown import literal, readable

NAME = "dashboard.md"
CHART = "repeats.svg"

_BRIEF = 3
_LONG = 5
_LINE = 240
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
    promotions.PERSONAL: "Make personal",
    promotions.EDIT: "Edit",
}

_NO_RULES = "None has been checked. `learnings rules check` reads your instruction files."

_ABANDONED_SECONDS = 3_600


def render(store: Store, has_chart: bool) -> str:
    sections = {
        "Is capture alive?": _capture(store),
        "What waits for you": _waiting(store) or ["Nothing."],
        "What keeps going wrong": _recurring(store) or ["No accepted lesson has come up twice."],
        "Your own rules": [f"    {line}".rstrip() for line in check.last_summary(store)] or [_NO_RULES],
        "What changed in your files": _changes(store) or ["Nothing."],
        "Lessons that work": _records(store, outcomes.working(store, _LONG)),
        "Lessons that are ignored": _records(store, outcomes.ignored(store, _LONG)),
        "The store": [f"{_totals(store)} {_cost(store)}", "", _footer()],
    }
    chart = ["", f"![Repeated mistakes for each 100 commands, by week]({CHART})"] if has_chart else []
    lines = ["# Lessonbook", "", figures.verdict(store), *chart]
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
        lines.append(f"- {counted(len(pending), 'candidate')} to judge: `learnings review list`")
        for candidate in pending[:_BRIEF]:
            lines.append(f"  - {readable(candidate.summary, _LINE)} (seen {candidate.occurrences or 1}×)")
    items = promotions.waiting(store)
    lines += [_item(store, item) for item in items[:_BRIEF]]
    if len(items) > _BRIEF:
        lines.append(f"- {len(items) - _BRIEF:,} more to approve: `learnings queue list`")
    for newer, older in lessons.open_conflicts(store, _BRIEF):
        if all(scope.belongs(store.workspace, each) for each in (newer, older)):
            command = _command("supersede", older.id, "--by", newer.id)
            pair = " contradicts ".join(f"“{readable(each.advice, _LINE)}”" for each in (newer, older))
            lines.append(f"- {pair}: {command}")
    return lines


def _item(store: Store, item: promotions.Item) -> str:
    lesson = lessons.get(store, item.lesson) if item.lesson else None
    subject = readable(lesson.advice if lesson else item.patch_summary or item.reason or item.source, _LINE)
    # Trigger words are the person's to choose, and the list shows how to give them.
    words = ("list",) if item.kind == promotions.TRIGGER else ("approve", item.id)
    return f"- {_ASKS.get(item.kind, 'Decide on')} “{subject}”: {_command('queue', *words)}"


def _command(*words: str) -> str:
    return literal(shlex.join(["learnings", *words]), 200)


def _recurring(store: Store) -> list[str]:
    """The most frequent lessons, those seen in the last month first."""
    recent = clock.add_days(clock.today(), -_COST_DAYS)
    found = [
        lesson
        for lesson in lessons.recurring(store, limit=200)
        if scope.belongs(store.workspace, lesson) and lesson.status not in ("resolved", "wont_fix")
    ]
    found.sort(key=lambda lesson: lesson.last_seen < recent)
    return [
        _lesson_line(each, f"{each.recurrence:,}×, last on {each.last_seen}, rung {each.rung}")
        for each in found[:5]
    ]


def _changes(store: Store) -> list[str]:
    entries = journal.history(store.workspace, _BRIEF)
    lines = [
        f"- {clock.minute(entry.at)}: {readable(entry.summary, _LINE)}{_place(entry)}"
        + ("" if entry.state == journal.APPLIED else f" ({literal(entry.state, 20)})")
        for entry in entries
    ]
    return [*lines, "", "`learnings undo` takes back the last change."] if lines else []


def _place(entry: journal.Entry) -> str:
    paths = [file.path for file in entry.files]
    if len(paths) > 1:
        return f" ({len(paths):,} files)"
    return f" in {literal(paths[0], 60)}" if paths and paths[0] not in entry.summary else ""


def _footer() -> str:
    script = shlex.join(["python3", paths.bundled("scripts", "learnings.py")])
    alias = f" Here, learnings stands for {readable(f'`{script}`', 400)}."
    written = f"Written {clock.minute(clock.now())}. `learnings dashboard` rewrites it."
    return written if shutil.which("learnings") else written + alias


def _cost(store: Store) -> str:
    cost = figures.Cost(*outcomes.reminders(store, clock.now() - _COST_DAYS * clock.DAY))
    if not cost.reminders:
        return f"No reminder was shown in the last {_COST_DAYS} days."
    shown = f"{counted(cost.reminders, 'reminder')} in {counted(cost.sessions, 'session')}"
    return f"In the last {_COST_DAYS} days, {shown} cost about {cost.tokens:,} tokens."


def _records(store: Store, found: list[Lesson]) -> list[str]:
    lines = []
    for lesson in found:
        seen = record.record(store, lesson)
        counts = {
            "shown": seen.shown,
            "followed": seen.followed,
            "fixed its error at once": seen.fixed_at_once,
            "repeated after it was shown": seen.repeated_shown,
            "repeated unshown": seen.repeated_unshown,
        }
        told = ", ".join(f"{name} {count:,}×" for name, count in counts.items() if count)
        lines += [_lesson_line(lesson, told)] if scope.belongs(store.workspace, lesson) else []
    return lines or ["None has been observed yet."]


def _totals(store: Store) -> str:
    types, tiers = index.counts(store)
    parts = ", ".join(f"{count:,} {tier.upper()}" for tier, count in tiers.most_common())
    decided = ", ".join(f"{count:,} {status}" for status, count in candidates.counts(store).items() if count)
    return f"{sum(types.values()):,} entries{parts and f' ({parts})'}. Candidates: {decided or 'none'}."


def _lesson_line(lesson: Lesson, facts: str) -> str:
    """Lessons are listed and not tabled, since a table would need a command's pipe escaped."""
    return f"- {readable(lesson.advice, _LINE)} ({facts}; {_command('show', lesson.id)})"


def refresh(store: Store) -> None:
    index.refresh(store)
    views.refresh(store)
    weeks = figures.weeks(store)
    if weeks:
        chart = figures.render_chart(weeks, figures.installed_on(store))
        atomic.write_text(store.workspace.path(CHART), chart)
    atomic.write_text(store.workspace.path(NAME), render(store, bool(weeks)))
    atomic.sweep(store.workspace.learning, time.time() - _ABANDONED_SECONDS)
