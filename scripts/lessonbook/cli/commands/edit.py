"""Change a lesson's status, dates, count, wording or triggers.

Example: learnings edit ERR-20260410-001 --status resolved
"""

from argparse import ArgumentParser

from lessonbook import clock
from lessonbook.capture import revise
from lessonbook.cli import output
from lessonbook.cli.context import LESSONS, Context
from lessonbook.cli.shared import log_options
from lessonbook.cli.shared.numbers import count
from lessonbook.errors import LessonbookError
from lessonbook.lesson import STATUSES
from lessonbook.promotion import queue

GROUP = LESSONS

_TEXTS = {
    "summary": "a new summary",
    "details": "new details",
    "correct": "for a correction, what is right",
    "pattern": "a new pattern key",
    "area": "a new area",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an ID, or the start of a uid")
    parser.add_argument("--status", choices=STATUSES, metavar="STATUS", help=", ".join(STATUSES))
    parser.add_argument("--last-seen", metavar="DATE", help="YYYY-MM-DD or YYYYMMDD")
    parser.add_argument("--recurrence", type=count, metavar="N", help="how often it came up")
    for name, help in _TEXTS.items():
        parser.add_argument(f"-{name[0]}", f"--{name}", type=output.argument, help=help)
    log_options.add_triggers(parser)
    log_options.add_scope(parser)


def run(context: Context) -> int:
    args = context.args
    changes = {name: getattr(args, name) for name in (*_TEXTS, "status", "recurrence", "scope")}
    changes["last_seen"] = None if args.last_seen is None else clock.parse_day(args.last_seen)
    changes["when"] = log_options.phrases(args.when) if args.when else None
    changes["globs"] = args.glob or None
    changes = {name: value for name, value in changes.items() if value is not None}
    if not changes:
        raise LessonbookError("nothing to change; give --status, --last-seen, --recurrence or another field")
    store = context.existing_store()
    with store.transaction():
        lesson = revise.edit(store, args.id, changes)
        queue.consider(store, lesson)
    context.changed(dashboard=True)
    text = f"[edit] Updated {lesson.id}"
    if lesson.rung != "recall" and {"summary", "correct"} & changes.keys():
        text += f"\n  Its rule keeps the old wording until you run: learnings promote {lesson.id}"
    if lesson.rung != "recall" and changes.get("status") == "wont_fix":
        text += f"\n  It stays at {lesson.rung} until you run: learnings demote {lesson.id}"
    context.emit({"id": lesson.id, "changed": sorted(changes)}, text)
    return 0
