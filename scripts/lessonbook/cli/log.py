"""The commands that log a lesson."""

from __future__ import annotations

import os
from argparse import ArgumentParser

from lessonbook import clock
from lessonbook.cli import check_options, output
from lessonbook.cli.context import Context
from lessonbook.cli.parser import command, option, options, text_option
from lessonbook.errors import LessonbookError, StoreReadOnly
from lessonbook.files import spool
from lessonbook.hosts import registry
from lessonbook.lesson import MAX_SUMMARY, TYPES, Lesson, correction_details
from lessonbook.lessons import log, personal
from lessonbook.lessons.log import phrases as phrases
from lessonbook.lessons.scope import GLOBAL, SCOPES
from lessonbook.rules import promote, queue
from lessonbook.session import spooled
from lessonbook.text.redact import redact


def add_summary(parser: ArgumentParser, help: str, details: bool = True) -> None:
    parser.add_argument("-s", "--summary", required=True, type=output.argument, help=help)
    if details:
        parser.add_argument(
            "-d", "--details", default="", type=output.argument, help="the context and the cause"
        )


def add_triggers(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-w", "--when", action="append", default=[], type=output.argument, metavar="WORDS",
        help="comma-separated words or phrases of a request that should recall it",
    )  # fmt: skip
    parser.add_argument(
        "-g", "--glob", action="append", default=[], type=output.argument, help="files that it is about"
    )
    check_options.add_options(parser)


def add_scope(parser: ArgumentParser) -> None:
    help = "global makes it a personal lesson, for all your projects (default: from the area, else project)"
    parser.add_argument("--scope", choices=SCOPES, help=help)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-p", "--pattern", default="", type=output.argument, help="a stable key, namespace:name"
    )
    parser.add_argument("-a", "--area", default="", type=output.argument, help="project:NAME or domain:NAME")
    add_triggers(parser)
    add_scope(parser)
    parser.add_argument("--standing", action="store_true", help="a lasting preference: queue it as a rule")
    parser.add_argument("--session", default="", help="the agent's session (default: from its variables)")
    parser.add_argument("--separate", action="store_true", help="make a new entry even for a duplicate")
    parser.add_argument(
        "--allow-volatile", action="store_true", help="accept PIDs, /tmp paths and exact times"
    )
    parser.add_argument("-f", "--force", action="store_true", help="both --separate and --allow-volatile")


def correction(wrong: str, correct: str) -> Lesson:
    if not correct.strip():
        raise LessonbookError("a correction needs the right answer; give it with --correct")
    return Lesson("COR", wrong, correction_details(wrong.strip(), correct.strip()), correct=correct)


def record(context: Context, draft: Lesson, command: str, verb: str = "Logged") -> int:
    args = context.args
    draft.pattern, draft.area, draft.standing = args.pattern, args.area, args.standing
    draft.when, draft.globs, draft.scope = phrases(args.when), args.glob, args.scope or ""
    draft.extra.update(check_options.as_extra(args))
    log.validate(draft)
    if not (args.force or args.allow_volatile) and (
        found := log.find_volatile(f"{draft.summary}\n{draft.details}")
    ):
        message = f"The text holds {found}, which will not last. Reword it, or pass --allow-volatile"
        context.emit(
            {"id": None, "merged": False, "similar": [], "conflicts": [], "error": message},
            f"[log] Aborting. {message}",
        )
        if context.json:
            output.complain(f"error: {message}")
        return 1
    if draft.pattern and not set(draft.pattern) & set(":."):
        output.warn(f"the pattern key {draft.pattern!r} has no namespace; namespace:name groups better")
    session = args.session or registry.current_session(os.environ)
    separate = args.force or args.separate
    if personal.takes(context.workspace, draft):
        context = context.for_personal()
    elif context.workspace.is_personal:
        draft.scope = GLOBAL
    elif draft.scope == GLOBAL:
        output.warn("it reaches the workspaces of this shared learning root; --personal reaches all of yours")
    try:
        store = context.store(write=True)
        logged = queue.log_and_consider(store, draft, separate=separate, session=session)
    except StoreReadOnly as error:
        return _hand_in(context, spooled.of_draft(draft, separate, session, clock.now()), command, error)
    if place := promote.note_if_written(store, logged.lesson):
        logged.written_at, logged.queued = place, ""
    context.changed(dashboard=logged.is_news)
    context.emit(logged.as_dict(), describe(logged, command, verb))
    return 0


def _hand_in(context: Context, record: dict[str, object], command: str, error: StoreReadOnly) -> int:
    """Leave the lesson for the next hook, which runs outside the agent's sandbox; or refuse."""
    workspace, database = context.project, context.workspace.database
    # A sandbox lets a command write under its own folder. A store there is closed to hooks as well.
    is_elsewhere = not database.startswith(os.path.join(os.getcwd(), ""))
    path = spool.hand_in(workspace, record) if is_elsewhere and workspace.has_hooks() else ""
    if not path:
        raise error
    context.emit(
        {"id": None, "merged": False, "similar": [], "conflicts": [], "spooled": path},
        f"[{command}] Spooled: {database} is read-only from here, so the lesson waits in {path}."
        " The next hook stores it and gives it an ID; there is no need to log it again.",
    )
    return 0


def describe(logged: log.Logged, command: str, verb: str) -> str:
    id = logged.lesson.id
    repeat = f"Skipped (duplicate): {id} already says this; its count is now {logged.lesson.recurrence}"
    lines = [f"[{command}] {repeat if logged.merged else f'{verb}: {id}'}"]
    if logged.lesson.is_personal:
        lines += ["  It is a personal lesson, and holds in all your projects"]
    if logged.offered:
        lines += [
            f"  Another project has it too. To make it personal: learnings queue approve {logged.offered}"
        ]
    if place := logged.written_at:
        lines += [f"  {place} already says this. If it is ignored: learnings rules guard {place}"]
    if logged.queued:
        lines += [f"  Queued as a rule ({logged.queued}); `learnings promote {id}` writes it"]
    for other in logged.similar:
        lines += [f"  similar: {other.id} | {other.advice[:120]}"]
    if logged.similar:
        lines += [f"  If one is the same lesson: learnings merge {id} --into ID"]
    for other in logged.conflicts:
        lines += [f"  conflicts: {other.id} | {other.advice[:120]}"]
    if logged.conflicts:
        lines += [f"  If this one replaces it: learnings supersede ID --by {id} (or --keep-both)"]
    return "\n".join(lines)


@command("log-correction")
@options(add_summary, "what was wrong", details=False)
@text_option("-c", "--correct", required=True, help="what is right")
@options(add_options)
def run_log_correction(context: Context) -> int:
    """Log a mistake that a person corrected.

    Example: learnings log-correction -s "Ran npm install" -c "Use pnpm in this repository" -p deps:pnpm
    """
    draft = correction(context.args.summary, context.args.correct)
    return record(context, draft, "log-correction")


@command("log-error")
@options(add_summary, "what failed and what fixes it")
@options(add_options)
def run_log_error(context: Context) -> int:
    """Log a failure and its fix.

    Example: learnings log-error -s "Install libpq-dev before psycopg2" -d "pg_config executable not found"
    """
    return record(context, Lesson("ERR", context.args.summary, context.args.details), "log-error")


@command("log-learning")
@options(add_summary, "what to do, in one sentence")
@options(add_options)
def run_log_learning(context: Context) -> int:
    """Log a lesson: what to do next time.

    Example: learnings log-learning -s "Run make client after editing openapi.yaml" -w "schema, endpoint"
    """
    return record(context, Lesson("LRN", context.args.summary, context.args.details), "log-learning")


@command("log-feature")
@options(add_summary, "what was wanted")
@options(add_options)
def run_log_feature(context: Context) -> int:
    """Log a capability that was asked for and is missing.

    Example: learnings log-feature -s "Export the weekly report as CSV"
    """
    return record(context, Lesson("FTR", context.args.summary, context.args.details), "log-feature")


@command("log")
@text_option("content", metavar="CONTENT", help="the lesson; for COR, the mistake")
@option("-t", "--type", default="LRN", type=str.upper, choices=TYPES, help="default: LRN")
@text_option("-c", "--correct", default="", help="what is right; needed for COR")
@options(add_options)
def run_log(context: Context) -> int:
    """Log an entry of any type in short form.

    Example: learnings log "Apply migrations before loading sample data" -p db:migration-order
    """
    args = context.args
    if args.type == "COR":
        draft = correction(args.content, args.correct)
    else:
        draft = Lesson(args.type, redact(args.content)[:MAX_SUMMARY], args.content)
    return record(context, draft, "log", f"{args.type} logged")
