"""The commands that change a stored lesson."""

from argparse import ArgumentParser
from collections.abc import Sequence

from lessonbook import clock
from lessonbook.cli import check_options, log, output, rules
from lessonbook.cli.context import Context, count
from lessonbook.cli.parser import command, flag, option, options
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.jobs import forget
from lessonbook.lesson import STATUSES, Lesson
from lessonbook.lessons import edit, personal
from lessonbook.lessons.scope import GLOBAL
from lessonbook.outcomes import record as outcomes_record
from lessonbook.rules import placement, promote, queue
from lessonbook.store import candidates, erasure, lessons, share
from lessonbook.store.connection import Store

_TEXTS = {
    "summary": "a new summary",
    "details": "new details",
    "correct": "for a correction, what is right",
    "pattern": "a new pattern key",
    "area": "a new area",
}


def _edit_options(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an ID, or the start of a uid")
    parser.add_argument("--status", choices=STATUSES, metavar="STATUS", help=", ".join(STATUSES))
    parser.add_argument("--last-seen", metavar="DATE", help="YYYY-MM-DD or YYYYMMDD")
    parser.add_argument("--recurrence", type=count, metavar="N", help="how often it came up")
    for name, help in _TEXTS.items():
        parser.add_argument(f"-{name[0]}", f"--{name}", type=output.argument, help=help)
    log.add_triggers(parser)
    log.add_scope(parser)


@command("edit")
@options(_edit_options)
def run_edit(context: Context) -> int:
    """Change a lesson's status, dates, count, wording or triggers.

    Example: learnings edit ERR-20260410-001 --status resolved
    """
    args = context.args
    changes = {name: getattr(args, name) for name in (*_TEXTS, "status", "recurrence", "scope")}
    changes["last_seen"] = None if args.last_seen is None else clock.parse_day(args.last_seen)
    changes["when"] = log.phrases(args.when) if args.when else None
    changes["globs"] = args.glob or None
    changes["extra"] = check_options.as_extra(args) or None
    changes = {name: value for name, value in changes.items() if value is not None}
    if not changes:
        raise LessonbookError("nothing to change; give --status, --last-seen, --recurrence or another field")
    if context.workspace.is_personal and args.scope not in (None, GLOBAL):
        raise LessonbookError(f"{args.id} is a personal lesson. Log it in the project, and forget this one")
    store = context.existing_store()
    with store.transaction():
        lesson = edit.edit(store, args.id, changes)
        queue.consider(store, lesson)
        is_copied = args.scope and personal.takes(context.workspace, lesson)
        copy = {"personal": queue.make_personal(store, lesson, move=True).id} if is_copied else {}
    context.changed(dashboard=True)
    text = f"[edit] Updated {lesson.id}"
    if copy:
        text += f"\n  It is now the personal lesson {copy['personal']}, which holds in all your projects"
    if lesson.rung != "recall" and {"summary", "correct"} & changes.keys():
        text += f"\n  Its rule keeps the old wording until you run: learnings promote {lesson.id}"
    if lesson.rung != "recall" and changes.get("status") == "wont_fix":
        text += f"\n  It stays at {lesson.rung} until you run: learnings demote {lesson.id}"
    context.emit({"id": lesson.id, "changed": sorted(changes), **copy}, text)
    return 0


@command("merge")
@option("id", metavar="ID", help="the duplicate")
@option("--into", required=True, metavar="ID", help="the lesson that stays in force")
@options(rules.add_dry_run)
def run_merge(context: Context) -> int:
    """Fold a lesson into another that says the same, adding up their counts.

    The first is kept as superseded. Example: learnings merge LRN-20260302-004 --into LRN-20260301-001
    """
    args = context.args
    done = promote.merge(rules.store_for_change(context), args.id, args.into, args.dry_run)
    lesson, target = done.lesson, done.successor
    value: dict[str, object] = {"id": lesson.id, "into": target.id, "recurrence": target.recurrence}
    if args.dry_run:
        headline = f"[merge] Would merge {lesson.id} into {target.id}"
    else:
        headline = f"[merge] Merged {lesson.id} into {target.id}, whose count is now {target.recurrence}"
    rules.answer_retirement(context, done, value, headline, f"Its guards go over to {target.id}")
    return 0


@command("supersede")
@option("id", metavar="ID", help="the outdated lesson")
@option("--by", required=True, metavar="ID", help="the lesson that replaces it")
@flag("--keep-both", help="both hold: stop naming the conflict, or undo a supersession")
@options(rules.add_dry_run)
def run_supersede(context: Context) -> int:
    """Replace a lesson by a newer one. The old one is kept, and never recalled again.

    Example: learnings supersede LRN-20260301-001 --by COR-20260410-002
    """
    args = context.args
    if args.keep_both:
        return _keep_both(context)
    done = promote.supersede(rules.store_for_change(context), args.id, args.by, args.dry_run)
    old, new = done.lesson.id, done.successor.id
    headline = f"[supersede] {old} {'would be' if args.dry_run else 'is'} superseded by {new}"
    rules.answer_retirement(context, done, {"id": old, "superseded_by": new}, headline, "Its guards end")
    return 0


def _keep_both(context: Context) -> int:
    args = context.args
    if args.dry_run:
        raise UsageError("--keep-both changes no file, so it has no --dry-run")
    old, new = edit.keep_both(context.existing_store(), args.id, args.by)
    context.changed(dashboard=True)
    value = {"id": old.id, "superseded_by": old.superseded_by or None}
    context.emit(value, f"[supersede] {old.id} and {new.id} both stay")
    return 0


def _feedback_options(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an ID, or the start of a uid")
    verdict = parser.add_mutually_exclusive_group(required=True)
    verdict.add_argument("--helpful", action="store_true", help="it was right, and came at the right time")
    verdict.add_argument("--unhelpful", action="store_true", help="it was wrong, stale or beside the point")


@command("feedback")
@options(_feedback_options)
def run_feedback(context: Context) -> int:
    """Mark a lesson as helpful or unhelpful.

    An unhelpful lesson steps down the ladder; helpful cancels the earlier unhelpful marks. Neither
    changes the lesson's count, which only what happens in sessions does.

    Example: learnings feedback ERR-20260410-001 --unhelpful
    """
    store = context.existing_store()
    with store.transaction():
        lesson = lessons.find(store, context.args.id)
        outcomes_record.mark(store, lesson, context.args.helpful)
    context.changed(dashboard=True)
    record = outcomes_record.record(store, lesson)
    text = f"[feedback] Marked {lesson.id} as {'helpful' if record.helpful else 'unhelpful'}"
    if record.unhelpful and lesson.rung != "recall":
        text += f"\n  It is due to step down from {lesson.rung}; `learnings demote {lesson.id}` does that now"
    elif record.unhelpful:
        text += (
            f"\n  It is still recalled: reword it with `learnings edit`, or `learnings forget {lesson.id}`"
        )
    context.emit({"id": lesson.id, "helpful": record.helpful, "unhelpful": record.unhelpful}, text)
    return 0


def _forget_options(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("id", nargs="?", metavar="ID", help="a lesson's or candidate's ID, or a uid's start")
    about = "erase this string from stored prompts, commands and candidates; - reads it from standard input"
    which.add_argument("--text", type=output.argument, help=about)
    parser.add_argument("--dry-run", action="store_true", help="say what would go, and change nothing")


@command("forget")
@options(_forget_options)
def run_forget(context: Context) -> int:
    """Erase a lesson, a candidate or a string for good, from every file that Lessonbook wrote.

    Lessons that were merged into it go too, and so do the prompts and commands that it was mined from.
    There is no undo. To keep a lesson on record but out of recall, use `supersede` or
    `edit --status wont_fix`.
    """
    args = context.args
    store = context.store() if args.dry_run else context.existing_store()
    finished = {}
    for each in () if args.dry_run else context.still_forgetting():
        finished.update(forget.finish_interrupted(each.existing_store()))
    if args.text is not None:
        return _forget_text(context, store)
    if (name := args.id.strip().upper()) in finished:
        return _say_forgotten(context, name, finished[name])
    candidate = candidates.find(store, args.id.strip())
    if candidate and not candidate.lesson:
        what = erasure.of_candidate(store, candidate.id, candidate.key)
        return _say_forgotten(context, candidate.id, [] if args.dry_run else forget.erase(store, what))
    if candidate and candidate.lesson and (lesson := lessons.get(store, candidate.lesson)):
        raise LessonbookError(
            f"{candidate.id} is part of {lesson.id}; `learnings forget {lesson.id}` erases both"
        )
    return _forget_lesson(context, store, lessons.find(store, args.id))


def _forget_lesson(context: Context, store: Store, lesson: Lesson) -> int:
    going = forget.with_copies(store, lesson)
    files = list(dict.fromkeys(name for each in going for name in placement.files_of(store, each)))
    warnings = forget.survivors(store, going)
    if own := context.personal_store:
        warnings += [f"the personal lesson {each.id} says the same" for each in lessons.by_gist(own, lesson)]
    if lesson.uid in share.synced(store):
        warnings.append("a shared folder keeps the text until the next `learnings share export`")
    # The copies go first, so that an interruption revives none.
    for each in () if context.args.dry_run else reversed(going):
        warnings += forget.forget(store, each)
    return _say_forgotten(context, lesson.id, warnings, [each.id for each in going[1:]], files)


def _forget_text(context: Context, store: Store) -> int:
    text = (output.read_stdin("text") if context.args.text == "-" else context.args.text).strip()
    if len(text) < forget.SHORTEST_TEXT:
        raise UsageError(f"--text needs at least {forget.SHORTEST_TEXT} characters, or too much would match")
    stores = filter(None, (store, context.personal_store))
    if quoting := ", ".join(lesson.id for each in stores for lesson in erasure.holding(each, text)):
        raise LessonbookError(
            f"the text is part of {quoting}. Forget or edit that first, then run this again"
        )
    warnings = []
    if not context.args.dry_run:
        warnings += forget.erase(store, erasure.of_text(text)) if store.exists else []
        if context.personal_store:
            warnings += forget.erase(context.for_personal().store(write=True), erasure.of_text(text))
    return _say_forgotten(context, "", warnings)


def _say_forgotten(
    context: Context, id: str, warnings: list[str], merged: Sequence[str] = (), files: Sequence[str] = ()
) -> int:
    dry_run, warnings = context.args.dry_run, list(dict.fromkeys(warnings))
    for warning in warnings:
        output.warn(warning)
    rule = f", and its rule in {', '.join(files)}" if files else ""
    copies = f"\n  With it, since they were merged into it: {', '.join(merged)}" if merged else ""
    context.emit(
        {"id": id, "forgotten": not dry_run, "merged": merged, "files": files, "warnings": warnings},
        f"[forget] {'Would forget' if dry_run else 'Forgot'} {id or 'the text'}{rule}{copies}",
    )
    return 0
