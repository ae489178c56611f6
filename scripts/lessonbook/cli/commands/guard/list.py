"""List the guards, with the sessions in which each one refused a call or was overridden.

Example: learnings guard list
"""

from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.guard import proposals, record
from lessonbook.store import guards, promotions


def configure(parser: ArgumentParser) -> None:
    """It has no options of its own."""


def run(context: Context) -> int:
    store = context.store()
    tally = record.tally(store)
    tiresome = {guard.num for guard, _ in proposals.overridden(store)}
    rows, lines = [], []
    for guard in guards.everything(store):
        refused, overridden = (tally[guard.num, kind] for kind in guards.FIRINGS)
        counts = {"refused": refused, "overridden": overridden, "removal_proposed": guard.num in tiresome}
        rows.append({**guard_options.as_dict(guard), **counts})
        lesson = f" (lesson {guard.lesson_id})" if guard.lesson_id else ""
        lines += [f"{guard.id}  {guard_options.title(guard)}{lesson}", f"  {guard.reason}"]
        lines.append(
            f"  Sessions: {refused} refused, {overridden} overridden" if refused else "  Has not fired yet"
        )
        if guard.num in tiresome:
            lines.append(f"  Routinely overridden. To remove it: learnings guard remove {guard.id}")
    lines = lines or ["No guards. `learnings guard add --help` shows how to add one."]
    if drafts := promotions.waiting(store, promotions.PAUSE):
        lines.append(f"Proposed pauses that wait for approval: {len(drafts)}. See: learnings queue list")
    context.emit(rows, "\n".join(lines))
    return 0
