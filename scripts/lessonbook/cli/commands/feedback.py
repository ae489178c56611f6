"""Mark a lesson as helpful or unhelpful.

An unhelpful lesson steps down the ladder; helpful cancels the earlier unhelpful marks. Neither
changes the lesson's count, which only what happens in sessions does.

Example: learnings feedback ERR-20260410-001 --unhelpful
"""

from argparse import ArgumentParser

from lessonbook.cli.context import LESSONS, Context
from lessonbook.recall import outcomes
from lessonbook.store import lessons

GROUP = LESSONS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an ID, or the start of a uid")
    verdict = parser.add_mutually_exclusive_group(required=True)
    verdict.add_argument("--helpful", action="store_true", help="it was right, and came at the right time")
    verdict.add_argument("--unhelpful", action="store_true", help="it was wrong, stale or beside the point")


def run(context: Context) -> int:
    store = context.existing_store()
    with store.transaction():
        lesson = lessons.find(store, context.args.id)
        outcomes.mark(store, lesson, context.args.helpful)
    context.changed(dashboard=True)
    record = outcomes.record(store, lesson)
    text = f"[feedback] Marked {lesson.id} as {'helpful' if record.helpful else 'unhelpful'}"
    if record.unhelpful and lesson.rung != "recall":
        text += f"\n  It is due to step down from {lesson.rung}; `learnings demote {lesson.id}` does that now"
    elif record.unhelpful:
        text += (
            f"\n  It is still recalled: reword it with `learnings edit`, or `learnings forget {lesson.id}`"
        )
    context.emit({"id": lesson.id, "helpful": record.helpful, "unhelpful": record.unhelpful}, text)
    return 0
