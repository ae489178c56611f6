"""Run the whole loop on a synthetic history, in a temporary workspace.

It reads none of your sessions and changes none of your files.
"""

import os
from argparse import ArgumentParser

from lessonbook.cli.context import EVERYDAY, Context
from lessonbook.recall import notes
from lessonbook.text.brief import one_line
from lessonbook.upkeep import demo

GROUP = EVERYDAY
_WIDTH = 100


def configure(parser: ArgumentParser) -> None:
    """It has only the common options."""


def run(context: Context) -> int:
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
    context.emit(report, _describe(tour))
    return 0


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
        f"Dashboard: {tour.workspace.path('dashboard.md')}",
    ]
    return "\n".join(lines)
