"""`guard`: adding, trying and removing guards."""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import deque

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import count_option, flag, one_of, option, repeatable_text, text_option, together
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.events import EDIT, READ, SHELL
from lessonbook.guard import drafting, gate, learned, trail, trials
from lessonbook.guard.call import ToolCall
from lessonbook.lesson import ANY, FINISH, Check, Lesson
from lessonbook.store import guards, lessons, promotions
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.text.excerpt import one_line

_RECEIPT_FIELDS = ("created_at", "record", "decision", "tool", "guards", "command", "paths", "halves")

_GUARD_OPTIONS = together(
    one_of(
        text_option("--command PATTERN", "words such as 'git push --force|-f'"),
        text_option("--path GLOB", "files, such as 'src/generated/**' or '*.lock'"),
        flag("--finish", "the end of a turn; it needs --requires"),
    ),
    text_option("--requires PATTERN", "pass if this command succeeded since the last edit"),
    text_option("--edited GLOB", "the files that --finish is about (default: all)"),
    repeatable_text("--unless PATTERN", "flags, words or a glob that spare a call; may be repeated"),
    option("--on", "the file tools that --path applies to (default: edit)", choices=(EDIT, READ, ANY)),
    text_option("--lesson ID", "the lesson behind it; alone, the guard is drafted from it"),
)


def _parse(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    """Parse values that look like options, as in `--unless -tags`."""
    joined, words = [], iter(arguments)
    for word in words:
        value = next(words, None) if word in ("--command", "--unless", "--reason", "--requires") else None
        joined.append(word if value is None else f"{word}={value}")
    return parser.parse_args(joined)


def _draft(store: Store, args: Namespace, reason: str = "") -> tuple[Guard, Lesson | None]:
    """The checked guard that the options describe, and its lesson."""
    if args.on and args.path is None:
        raise UsageError("--on goes with --path")
    if args.edited is not None and not args.finish:
        raise UsageError("--edited goes with --finish")
    if args.finish if args.requires is None else not args.finish and args.command is None:
        raise UsageError("--finish needs --requires PATTERN, which goes with --finish or --command")
    if "" in (args.requires, args.edited):
        raise UsageError("--requires and --edited cannot be empty")
    lesson = lessons.find(store, args.lesson) if args.lesson is not None else None
    if args.finish:
        check = Check(FINISH, args.edited or "**" * bool(args.unless), requires=args.requires)
    elif args.command is not None:
        check = Check(SHELL, args.command, requires=args.requires or "")
    elif args.path is not None:
        check = Check(args.on or EDIT, args.path)
    elif lesson:
        check = _next_draft(store, lesson).check
    else:
        raise UsageError("give --command PATTERN, --path GLOB, --finish or --lesson ID")
    check = check._replace(unless=(*check.unless, *args.unless))
    return drafting.prepare(Guard(check, reason, getattr(args, "mode", guards.PAUSE)), lesson), lesson


def _next_draft(store: Store, lesson: Lesson) -> Guard:
    """Of the lesson's drafts, the first that has not been added."""
    drafts, stored = drafting.require_drafts(lesson), guards.everything(store)
    new = [draft for draft in drafts if not any(drafting.is_same(each, draft) for each in stored)]
    if len(new) > 1:
        output.warn(f"{lesson.id} gives {len(new)} guards. Once this one is added, repeat this for the next")
    return (new or drafts)[0]


def warn_unless_set_up(context: Context) -> None:
    if not context.workspace.has_hooks():
        output.warn("hooks do not run in this workspace yet, so nothing enforces it. Run: learnings setup")


def as_dict(guard: Guard) -> dict[str, object]:
    target, pattern, unless, requires, _ = guard.check
    return {
        "id": guard.id if guard.num else None,
        "mode": guard.mode,
        "command": pattern if target == SHELL else None,
        "path": None if target in (SHELL, FINISH) else pattern,
        "on": target,
        "unless": list(unless),
        "requires": requires or None,
        "finish": target == FINISH,
        "edited": pattern if target == FINISH and pattern else None,
        "reason": guard.reason,
        "lesson": guard.lesson_id or None,
    }


def title(guard: Guard) -> str:
    calls = {EDIT: "edits of ", READ: "reads of ", ANY: "reads and edits of "}.get(guard.check.target, "")
    return f"{guard.mode} {calls}{guard.text}"


@command("guard add", parse=_parse)
@_GUARD_OPTIONS
@text_option("--reason", "what to do instead (default: the lesson's advice)", default="")
@option("--mode", "default: pause", choices=guards.MODES, default=guards.PAUSE)
@flag("--approve", "switch it on")
def run_guard_add(context: Context, args: Namespace) -> int:
    """Pause or block a command, a file edit or the end of a turn. Without --approve it only shows a trial.

    A pause refuses once a session and lets a retry pass; a block always refuses. Approving is a person's
    decision: an agent shows its user the trial and asks.

    Example: learnings guard add --command 'git push --force|-f' --reason 'Use --force-with-lease' --approve
    Example: learnings guard add --command 'git push' --requires 'make test' --approve
    """
    if context.workspace.is_personal:
        raise UsageError(
            "a guard belongs to one project. For all of them, see `learnings guard policy --help`"
        )
    guard, lesson = _draft(context.store(), args, args.reason)
    if guard.check.requires and not guard.reason:
        guard = guard._replace(reason=guard.check.text[0].upper() + guard.check.text[1:])
    if not guard.reason:
        raise UsageError("give --reason, which tells the agent what to do instead, or --lesson ID")
    if guard.mode != args.mode:
        output.warn("the end of a turn is only ever held once, so this guard is a pause")
    tried = trials.try_on_history(context.store(), guard)
    lines = [f"  {line}" for line in (f"Reason: {guard.reason}", *tried.lines())]
    if lesson and lesson.origin:
        lines.append(f"  The lesson was shared by {lesson.origin}, not learned here")
    heading, created = "Draft", False
    if args.approve:
        guard, created = drafting.add(context.store(write=True), guard, lesson)
        context.changed()
        heading = f"{'Added' if created else 'Updated'} {guard.id}"
    value = {**as_dict(guard), "created": created, "trial": tried.as_dict()}
    context.emit(value, f"[guard] {heading}: {title(guard)}", *lines)
    if not args.approve:
        raise LessonbookError(
            "the guard was not added. Once a person has approved it, repeat this with --approve"
        )
    warn_unless_set_up(context)
    return 0


@command("guard list")
def run_guard_list(context: Context, args: Namespace) -> int:
    """List the guards, with the sessions in which each one refused a call or was overridden.

    Example: learnings guard list
    """
    store = context.store()
    rows, lines = [], []
    for firings in learned.tally(store):
        (guard, refused, overridden), is_routine = firings, firings.is_routinely_overridden
        counts = {"refused": refused, "overridden": overridden, "removal_proposed": is_routine}
        rows.append({**as_dict(guard), **counts})
        lesson = f" (lesson {guard.lesson_id})" if guard.lesson_id else ""
        fired = f"Sessions: {refused} refused, {overridden} overridden" if refused else "Has not fired yet"
        lines += [f"{guard.id}  {title(guard)}{lesson}", f"  {guard.reason}", f"  {fired}"]
        if is_routine:
            lines.append(f"  Routinely overridden. To remove it: learnings guard remove {guard.id}")
    lines = lines or ["No guards. `learnings guard add --help` shows how to add one."]
    if drafts := promotions.waiting(store, promotions.PAUSE):
        lines.append(f"Proposed pauses that wait for approval: {len(drafts)}. See: learnings queue list")
    return context.emit(rows, *lines)


@command("guard remove")
@text_option("id ID", "the guard's ID, or its lesson's")
def run_guard_remove(context: Context, args: Namespace) -> int:
    """Remove a guard. Its lesson stays, as a rule if it is one and otherwise for recall.

    Example: learnings guard remove GRD-001
    """
    store = context.existing_store()
    guard = drafting.find(store, args.id)
    drafting.remove(store, guard)
    context.changed()
    return context.emit({**as_dict(guard), "removed": True}, f"[guard] Removed {guard.id}: {title(guard)}")


@command("guard test", parse=_parse)
@text_option("id ID", "a guard that exists", nargs="?")
@_GUARD_OPTIONS
def run_guard_test(context: Context, args: Namespace) -> int:
    """Try a guard, or a pattern that might become one, on the recorded tool calls. It changes nothing.

    Example: learnings guard test --command 'go test' --unless -tags
    """
    store = context.store()
    described = (args.command, args.path, args.lesson, args.unless, args.on, args.finish, args.requires)
    if args.id is not None and any(described):
        raise UsageError("give either a guard's ID or the options that describe one")
    guard = _draft(store, args)[0] if args.id is None else drafting.find(store, args.id)
    tried = trials.try_on_history(store, guard)
    text = "\n  ".join([f"[guard] {title(guard)}", *tried.lines()])
    return context.emit({**as_dict(guard), **tried.as_dict()}, text)


def _object(text: str) -> dict[str, object]:
    try:
        value = json.loads(output.argument(text))
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"not JSON: {error}") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError("give a JSON object")
    return value


@command("guard check", parse=_parse)
@text_option("--command TEXT", "a shell line; - reads standard input")
@repeatable_text("--path", "a file that the call edits")
@flag("--read", "the call only reads --path")
@text_option("--tool NAME", "the host's name for the tool", default="")
@option("--arguments JSON", "the tool's arguments", type=_object, default={})
@text_option("--session ID", "answer as in this session", default="")
def run_guard_check(context: Context, args: Namespace) -> int:
    """Say what the gate would do with a call. It exits 0 whatever the decision, and uses up no pause.

    Example: learnings guard check --command 'git -C api push --force'
    """
    root = context.workspace.root
    if args.command is None and not (args.path or args.tool):
        raise UsageError("give --command TEXT, --path FILE or --tool NAME")
    command = output.read_stdin("command") if args.command == "-" else args.command
    kind = SHELL if command is not None else (READ if args.read else EDIT) if args.path else ""
    folder = os.getcwd() if (os.getcwd() + os.sep).startswith(root + os.sep) else root
    call = ToolCall(args.tool or kind, args.arguments, command or "", args.path, kind, folder)
    decision = gate.rehearse(context.workspace, call, session=args.session)
    output.warn(*decision.faults)
    if decision.stage not in ("", "policy"):
        warn_unless_set_up(context)
    answer = {name: value for name, value in decision._asdict().items() if name != "faults"}
    return context.emit(answer, f"{decision.decision}\n{decision.reason}".rstrip())


@command("guard trail")
@count_option("--limit N", "default: 20; 0 is no limit", default=20)
@text_option("--session ID", "only this session's")
def run_guard_trail(context: Context, args: Namespace) -> int:
    """Show the latest receipts of preflights and gate decisions.

    Example: learnings guard trail --limit 5
    """
    latest: deque[dict[str, object]] = deque(maxlen=args.limit or None)
    total = 0
    for receipt in trail.receipts(context.workspace):
        if args.session in (None, receipt.get("session")):
            latest.append(receipt)
            total += 1
    lines = [f"({total - len(latest):,} earlier; --limit 0 shows all)"] if total > len(latest) else []
    for receipt in latest:
        values = filter(None, map(receipt.get, _RECEIPT_FIELDS))
        texts = [" | ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values]
        lines.append("  ".join(one_line(text)[:100] for text in texts))
    return context.emit(list(latest), "\n".join(lines) or "No receipts.")
