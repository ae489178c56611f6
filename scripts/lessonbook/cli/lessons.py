"""The commands that change a stored lesson."""

from argparse import Namespace
from collections.abc import Sequence

from lessonbook import clock
from lessonbook.cli import log, output, rules
from lessonbook.cli.context import Context
from lessonbook.cli.options import DRY_RUN, count_option, flag, one_of, option, text_option
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.jobs import forget
from lessonbook.lesson import STATUSES, Lesson
from lessonbook.lessons import edit, personal
from lessonbook.lessons.scope import GLOBAL
from lessonbook.outcomes import record as outcomes_record
from lessonbook.rules import placement, promote, queue
from lessonbook.store import candidates, erasure, lessons, share
from lessonbook.store.connection import Store


@command("edit")
@option("id ID", "an ID, or the start of a uid")
@option("--status STATUS", ", ".join(STATUSES), choices=STATUSES)
@option("--last-seen DATE", "YYYY-MM-DD or YYYYMMDD")
@count_option("--recurrence N", "how often it came up")
@text_option("-s --summary", "a new summary")
@text_option("-d --details", "new details")
@text_option("-c --correct", "for a correction, what is right")
@text_option("-p --pattern", "a new pattern key")
@text_option("-a --area", "a new area")
@log.TRIGGERS
@log.SCOPE
def run_edit(context: Context, args: Namespace) -> int:
    """Change a lesson's status, dates, count, wording or triggers.

    Example: learnings edit ERR-20260410-001 --status resolved
    """
    plain = ("summary", "details", "correct", "pattern", "area", "status", "recurrence", "scope")
    changes = {name: getattr(args, name) for name in plain}
    changes["last_seen"] = None if args.last_seen is None else clock.parse_day(args.last_seen)
    changes["when"] = log.phrases(args.when) if args.when else None
    changes["globs"] = args.glob or None
    changes["extra"] = log.checks_as_extra(args) or None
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
    context.changed()
    text = f"[edit] Updated {lesson.id}"
    if copy:
        text += f"\n  It is now the personal lesson {copy['personal']}, which holds in all your projects"
    if lesson.rung != "recall" and {"summary", "correct"} & changes.keys():
        text += f"\n  Its rule keeps the old wording until you run: learnings promote {lesson.id}"
    if lesson.rung != "recall" and changes.get("status") == "wont_fix":
        text += f"\n  It stays at {lesson.rung} until you run: learnings demote {lesson.id}"
    return context.emit({"id": lesson.id, "changed": sorted(changes), **copy}, text)


@command("merge")
@option("id ID", "the duplicate")
@option("--into ID", "the lesson that stays in force", required=True)
@DRY_RUN
def run_merge(context: Context, args: Namespace) -> int:
    """Fold a lesson into another that says the same, adding up their counts.

    The first is kept as superseded. Example: learnings merge LRN-20260302-004 --into LRN-20260301-001
    """
    done = promote.merge(context.store_for_change(), args.id, args.into, args.dry_run)
    lesson, target = done.lesson, done.successor
    value: dict[str, object] = {"id": lesson.id, "into": target.id, "recurrence": target.recurrence}
    if args.dry_run:
        headline = f"[merge] Would merge {lesson.id} into {target.id}"
    else:
        headline = f"[merge] Merged {lesson.id} into {target.id}, whose count is now {target.recurrence}"
    return _answer_retirement(context, done, value, headline, f"Its guards go over to {target.id}")


@command("supersede")
@option("id ID", "the outdated lesson")
@option("--by ID", "the lesson that replaces it", required=True)
@flag("--keep-both", "both hold: stop naming the conflict, or undo a supersession")
@DRY_RUN
def run_supersede(context: Context, args: Namespace) -> int:
    """Replace a lesson by a newer one. The old one is kept, and never recalled again.

    Example: learnings supersede LRN-20260301-001 --by COR-20260410-002
    """
    if args.keep_both:
        return _keep_both(context, args)
    done = promote.supersede(context.store_for_change(), args.id, args.by, args.dry_run)
    old, new = done.lesson.id, done.successor.id
    headline = f"[supersede] {old} {'would be' if args.dry_run else 'is'} superseded by {new}"
    return _answer_retirement(context, done, {"id": old, "superseded_by": new}, headline, "Its guards end")


def _answer_retirement(
    context: Context, done: promote.Retirement, value: dict[str, object], headline: str, guards: str
) -> int:
    """Report a merge or a supersession. `guards` says what becomes of the retired lesson's guards."""
    files, lines = done.demotion.files, [headline]
    if files:
        lines.append(f"  Its rule leaves {', '.join(files)}")
    if files and not done.successor.promoted_to:
        lines[-1] += f"; `learnings promote {done.successor.id}` writes the one that stays in force"
    if done.guards:
        lines.append(f"  {guards}: {', '.join(done.guards)}")
    value = {**value, "files": files, "guards": done.guards}
    return rules.answer_change(context, value, "\n".join(lines), done.demotion.change, done.demotion.warnings)


def _keep_both(context: Context, args: Namespace) -> int:
    if args.dry_run:
        raise UsageError("--keep-both changes no file, so it has no --dry-run")
    old, new = edit.keep_both(context.existing_store(), args.id, args.by)
    context.changed()
    value = {"id": old.id, "superseded_by": old.superseded_by or None}
    return context.emit(value, f"[supersede] {old.id} and {new.id} both stay")


@command("feedback")
@option("id ID", "an ID, or the start of a uid")
@one_of(
    flag("--helpful", "it was right, and came at the right time"),
    flag("--unhelpful", "it was wrong, stale or beside the point"),
    required=True,
)
def run_feedback(context: Context, args: Namespace) -> int:
    """Mark a lesson as helpful or unhelpful.

    An unhelpful lesson steps down the ladder; helpful cancels the earlier unhelpful marks. Neither
    changes the lesson's count, which only what happens in sessions does.

    Example: learnings feedback ERR-20260410-001 --unhelpful
    """
    store = context.existing_store()
    with store.transaction():
        lesson = lessons.find(store, args.id)
        outcomes_record.mark(store, lesson, args.helpful)
    context.changed()
    record = outcomes_record.record(store, lesson)
    text = f"[feedback] Marked {lesson.id} as {'helpful' if record.helpful else 'unhelpful'}"
    if record.unhelpful and lesson.rung != "recall":
        text += f"\n  It is due to step down from {lesson.rung}; `learnings demote {lesson.id}` does that now"
    elif record.unhelpful:
        text += (
            f"\n  It is still recalled: reword it with `learnings edit`, or `learnings forget {lesson.id}`"
        )
    return context.emit({"id": lesson.id, "helpful": record.helpful, "unhelpful": record.unhelpful}, text)


@command("forget")
@one_of(
    option("id ID", "a lesson's or candidate's ID, or a uid's start", nargs="?"),
    text_option(
        "--text",
        "erase this string from stored prompts, commands and candidates; - reads it from standard input",
    ),
    required=True,
)
@flag("--dry-run", "say what would go, and change nothing")
def run_forget(context: Context, args: Namespace) -> int:
    """Erase a lesson, a candidate or a string for good, from every file that Lessonbook wrote.

    Lessons that were merged into it go too, and so do the prompts and commands that it was mined from.
    There is no undo. To keep a lesson on record but out of recall, use `supersede` or
    `edit --status wont_fix`.
    """
    store = context.store_for_change()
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
        warnings = [] if args.dry_run else forget.erase(store, what)
        return _say_forgotten(context, candidate.id, warnings + forget.elsewhere(store.workspace, what))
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
    erased = [erasure.of_lesson(store, each) for each in going]
    # The copies go first, so that an interruption revives none.
    for each in () if context.args.dry_run else reversed(going):
        warnings += forget.forget(store, each)
    for what in () if context.args.dry_run else erased:
        unnamed = [id for id in erasure.keeping(store, what.texts) if id not in " ".join(warnings)]
        warnings += [f"{id} quotes it and stays" for id in unnamed]
        warnings += forget.elsewhere(store.workspace, what)
    return _say_forgotten(context, lesson.id, warnings, [each.id for each in going[1:]], files)


def _forget_text(context: Context, store: Store) -> int:
    text = (output.read_stdin("text") if context.args.text == "-" else context.args.text).strip()
    if len(text) < forget.SHORTEST_TEXT:
        raise UsageError(f"--text needs at least {forget.SHORTEST_TEXT} characters, or too much would match")
    what, stores = erasure.of_text(text), filter(None, (store, context.personal_store))
    if quoting := ", ".join(id for each in stores for id in erasure.keeping(each, what.texts)):
        raise LessonbookError(
            f"the text is part of {quoting}. Forget or edit a lesson, or `learnings guard remove` a guard,"
            " then run this again"
        )
    warnings = []
    if not context.args.dry_run:
        warnings += forget.erase(store, what) if store.exists else []
        if context.personal_store:
            warnings += forget.erase(context.for_personal().store(write=True), what)
        warnings += forget.elsewhere(store.workspace, what)
    return _say_forgotten(context, "", warnings)


def _say_forgotten(
    context: Context, id: str, warnings: list[str], merged: Sequence[str] = (), files: Sequence[str] = ()
) -> int:
    dry_run, warnings = context.args.dry_run, list(dict.fromkeys(warnings))
    output.warn(*warnings)
    rule = f", and its rule in {', '.join(files)}" if files else ""
    copies = f"\n  With it, since they were merged into it: {', '.join(merged)}" if merged else ""
    return context.emit(
        {"id": id, "forgotten": not dry_run, "merged": merged, "files": files, "warnings": warnings},
        f"[forget] {'Would forget' if dry_run else 'Forgot'} {id or 'the text'}{rule}{copies}",
    )
