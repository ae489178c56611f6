"""The commands that log a lesson."""

from __future__ import annotations

import os
from argparse import Namespace

from lessonbook import clock
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import flag, option, repeatable_text, section, text_option, together
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, StoreReadOnly, UsageError
from lessonbook.events import EDIT, SHELL
from lessonbook.files import spool
from lessonbook.hosts import registry
from lessonbook.lesson import FINISH, MAX_SUMMARY, TYPES, Check, Lesson, correction_details
from lessonbook.lessons import checks, log, personal
from lessonbook.lessons.log import phrases as phrases
from lessonbook.lessons.scope import GLOBAL, SCOPES
from lessonbook.rules import promote, queue
from lessonbook.session import spooled
from lessonbook.text.redact import redact

_NOT_LOGGED: dict[str, object] = {"id": None, "merged": False, "similar": [], "conflicts": []}

# These state a check, for a lesson or a written rule whose wording does not give one.
CHECKS = section(
    "what can be checked (default: read from the wording)",
    repeatable_text("--never PATTERN", "a command that must not be run, such as 'git push --force'"),
    repeatable_text("--never-edit GLOB", "files that must not be edited"),
    repeatable_text(
        "--requires PATTERN", "a command that must succeed first; goes with --before or --finish"
    ),
    repeatable_text("--before PATTERN", "the command that needs --requires"),
    repeatable_text("--edited GLOB", "with --finish: only after an edit of such a file"),
    repeatable_text(
        "--unless PATTERN", "flags, words or a glob that spare a call; write a flag as --unless=-x"
    ),
    flag("--finish", "the end of a turn needs --requires"),
    text_option("--use PATTERN", "the command in place of --never", default=""),
    flag("--no-check", "the wording is misread: check nothing"),
)
_DETAILS = text_option("-d --details", "the context and the cause", default="")

TRIGGERS = together(
    repeatable_text("-w --when WORDS", "comma-separated words or phrases of a request that should recall it"),
    repeatable_text("-g --glob", "files that it is about"),
    CHECKS,
)

SCOPE = option(
    "--scope",
    "global makes it a personal lesson, for all your projects (default: from the area, else project)",
    choices=SCOPES,
)

_LOG_OPTIONS = together(
    text_option("-p --pattern", "a stable key, namespace:name", default=""),
    text_option("-a --area", "project:NAME or domain:NAME", default=""),
    TRIGGERS,
    SCOPE,
    flag("--standing", "a lasting preference: queue it as a rule"),
    option("--session", "the agent's session (default: from its variables)", default=""),
    flag("--separate", "make a new entry even for a duplicate"),
    flag("--allow-volatile", "accept PIDs, /tmp paths and exact times"),
    flag("-f --force", "both --separate and --allow-volatile"),
)


def stated_checks(args: Namespace) -> list[Check] | None:
    """The checks that the flags state; None if none of them was given."""
    if bool(args.requires) != bool(args.before or args.finish):
        raise UsageError("--requires goes with --before PATTERN or --finish, and each of those needs it")
    if (args.edited and not args.finish) or (args.use and not args.never):
        raise UsageError("--edited goes with --finish, and --use with --never")
    unless = tuple(args.unless)
    found = [Check(SHELL, pattern, unless, instead=args.use) for pattern in args.never]
    found += [Check(EDIT, glob, unless) for glob in args.never_edit]
    for required in args.requires:
        found += [Check(SHELL, pattern, unless, required) for pattern in args.before]
        found += [Check(FINISH, glob, unless, required) for glob in args.edited or [""] if args.finish]
    if (found and args.no_check) or (unless and not found):
        raise UsageError("--unless needs a check to go with, and --no-check takes none")
    return [checks.tidy(check) for check in found] if found or args.no_check else None


def checks_as_extra(args: Namespace) -> dict[str, str]:
    """What the flags add to `Lesson.extra`."""
    found = stated_checks(args)
    return {} if found is None else {checks.STATED: checks.dumps(found)}


def _correction(wrong: str, correct: str) -> Lesson:
    if not correct.strip():
        raise LessonbookError("a correction needs the right answer; give it with --correct")
    return Lesson("COR", wrong, correction_details(wrong.strip(), correct.strip()), correct=correct)


def _record(context: Context, draft: Lesson, command: str, verb: str = "Logged") -> int:
    args = context.args
    draft.pattern, draft.area, draft.standing = args.pattern, args.area, args.standing
    draft.when, draft.globs, draft.scope = phrases(args.when), args.glob, args.scope or ""
    draft.extra.update(checks_as_extra(args))
    log.validate(draft)
    is_checked = not (args.force or args.allow_volatile)
    if is_checked and (volatile := log.find_volatile(f"{draft.summary}\n{draft.details}")):
        message = f"The text holds {volatile}, which will not last. Reword it, or pass --allow-volatile"
        context.emit({**_NOT_LOGGED, "error": message}, f"[log] Aborting. {message}")
        if context.json:
            output.error(message)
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
    return context.emit(logged.as_dict(), describe(logged, command, verb))


def _hand_in(context: Context, record: dict[str, object], command: str, error: StoreReadOnly) -> int:
    """Leave the lesson for the next hook, which runs outside the agent's sandbox; or refuse."""
    workspace, database = context.project, context.workspace.database
    # A sandbox lets a command write under its own folder. A store there is closed to hooks as well.
    is_elsewhere = not database.startswith(os.path.join(os.getcwd(), ""))
    path = spool.hand_in(workspace, record) if is_elsewhere and workspace.has_hooks() else ""
    if not path:
        raise error
    return context.emit(
        {**_NOT_LOGGED, "spooled": path},
        f"[{command}] Spooled: {database} is read-only from here, so the lesson waits in {path}."
        " The next hook stores it and gives it an ID; there is no need to log it again.",
    )


def describe(logged: log.Logged, command: str, verb: str) -> str:
    id = logged.lesson.id
    repeat = f"Skipped (duplicate): {id} already says this; its count is now {logged.lesson.recurrence}"
    lines = [f"[{command}] {repeat if logged.merged else f'{verb}: {id}'}"]
    if logged.lesson.is_personal:
        lines += ["  It is a personal lesson, and holds in all your projects"]
    if item := logged.offered:
        lines += [f"  Another project has it too. To make it personal: learnings queue approve {item}"]
    if place := logged.written_at:
        lines += [f"  {place} already says this. If it is ignored: learnings rules guard {place}"]
    if logged.queued:
        lines += [f"  Queued as a rule ({logged.queued}); `learnings promote {id}` writes it"]
    if logged.similar:
        lines += [f"  similar: {other.id} | {other.advice[:120]}" for other in logged.similar]
        lines += [f"  If one is the same lesson: learnings merge {id} --into ID"]
    if logged.conflicts:
        lines += [f"  conflicts: {other.id} | {other.advice[:120]}" for other in logged.conflicts]
        lines += [f"  If this one replaces it: learnings supersede ID --by {id} (or --keep-both)"]
    return "\n".join(lines)


@command("log-correction")
@text_option("-s --summary", "what was wrong", required=True)
@text_option("-c --correct", "what is right", required=True)
@_LOG_OPTIONS
def run_log_correction(context: Context, args: Namespace) -> int:
    """Log a mistake that a person corrected.

    Example: learnings log-correction -s "Ran npm install" -c "Use pnpm in this repository" -p deps:pnpm
    """
    return _record(context, _correction(args.summary, args.correct), "log-correction")


@command("log-error")
@text_option("-s --summary", "what failed and what fixes it", required=True)
@_DETAILS
@_LOG_OPTIONS
def run_log_error(context: Context, args: Namespace) -> int:
    """Log a failure and its fix.

    Example: learnings log-error -s "Install libpq-dev before psycopg2" -d "pg_config executable not found"
    """
    return _record(context, Lesson("ERR", args.summary, args.details), "log-error")


@command("log-learning")
@text_option("-s --summary", "what to do, in one sentence", required=True)
@_DETAILS
@_LOG_OPTIONS
def run_log_learning(context: Context, args: Namespace) -> int:
    """Log a lesson: what to do next time.

    Example: learnings log-learning -s "Run make client after editing openapi.yaml" -w "schema, endpoint"
    """
    return _record(context, Lesson("LRN", args.summary, args.details), "log-learning")


@command("log-feature")
@text_option("-s --summary", "what was wanted", required=True)
@_DETAILS
@_LOG_OPTIONS
def run_log_feature(context: Context, args: Namespace) -> int:
    """Log a capability that was asked for and is missing.

    Example: learnings log-feature -s "Export the weekly report as CSV"
    """
    return _record(context, Lesson("FTR", args.summary, args.details), "log-feature")


@command("log")
@text_option("content CONTENT", "the lesson; for COR, the mistake")
@option("-t --type", "default: LRN", default="LRN", type=str.upper, choices=TYPES)
@text_option("-c --correct", "what is right; needed for COR", default="")
@_LOG_OPTIONS
def run_log(context: Context, args: Namespace) -> int:
    """Log an entry of any type in short form.

    Example: learnings log "Apply migrations before loading sample data" -p db:migration-order
    """
    if args.type == "COR":
        draft = _correction(args.content, args.correct)
    else:
        draft = Lesson(args.type, redact(args.content)[:MAX_SUMMARY], args.content)
    return _record(context, draft, "log", f"{args.type} logged")
