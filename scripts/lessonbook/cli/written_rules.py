"""`rules`: checking the user's own rules against history, and stating, enforcing and correcting them."""

from __future__ import annotations

from argparse import Namespace

from lessonbook.cli import guards, log, output
from lessonbook.cli.context import Context
from lessonbook.cli.options import flag, option, text_option, transcripts
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.guard import drafting, trials
from lessonbook.lessons import checks
from lessonbook.rules import check, decisions, written
from lessonbook.rules.check import Tally
from lessonbook.store import rules as stored
from lessonbook.store.guards import MODES, PAUSE, Guard
from lessonbook.text.excerpt import counted, one_line
from lessonbook.text.shell import join

_EXAMPLES = 3
_STATING = """A check that is missing or misread can be stated, once:
  learnings rules set FILE:LINE --requires 'make api' --finish --edited 'schema/**'"""

_TRANSCRIPTS = transcripts(
    "files or folders to read, whatever their project (default: this workspace's sessions)"
)


@command("rules check")
@_TRANSCRIPTS
@flag("--all", "list every rule with its check and its record")
@flag("--any-age", "also count sessions older than the rule")
def run_check(context: Context, args: Namespace) -> int:
    """Count how often the rules in your instruction files were broken, and name those that are wrong.

    It reads CLAUDE.md, AGENTS.md and whatever else your hosts load, with their own memory. It needs no set-up
    and writes nothing. A file that cannot be read is listed and makes it exit 1; the rest is still checked.

    Example: learnings rules check --all
    """
    context.require_folder()
    report = check.of_transcripts(context.store(), args.transcripts, any_age=args.any_age)
    given = {
        "--root": [args.root],
        "--learning-root": [args.learning_root],
        "--transcripts": args.transcripts,
    }
    options = "".join(f" {join([name, *values])}" for name, values in given.items() if any(values))
    if not report.tallies:
        lines = [f"No rule was found in a file that an agent loads in {context.workspace.root}."]
    elif args.all:
        lines = [*(line for each in report.tallies for line in _listed(each)), "", _STATING, ""]
        lines += check.summary(report, None, options)
    else:
        lines = check.summary(report, options=options)
    if report.tallies and not report.sessions:
        lines += ["", "No session of this workspace was found. Name files or folders with --transcripts."]
    context.emit([each.as_dict() for each in report.tallies], *lines)
    if report.skipped:
        output.warn(f"skipped {counted(len(report.skipped), 'row')}, such as {report.skipped[0]}")
    output.labelled("could not read", *report.problems)
    return int(bool(report.problems))


def _listed(tally: Tally) -> list[str]:
    record = [f"came up in {counted(tally.occasions, 'session')}"]
    record += [f"broken in {tally.broken}"] * bool(tally.rule.checks)
    record += [f"unknown in {tally.failed}"] * bool(tally.failed)
    # A command is counted whatever its options, which a rule mostly gives as an example.
    named = dict.fromkeys(f"`{checks.without_options(each)}`" for each in tally.rule.commands)
    asked = "; ".join(each.text for each in tally.rule.checks) or (named and f"names {', '.join(named)}")
    return [
        f"{tally.rule.place}  {one_line(tally.rule.text, 160)}",
        f"    {asked}: {', '.join(record)}" if asked else "    cannot be checked",
        *(f"      {each.source}:{each.line}  {each.call}" for each in list(tally.evidence)[-_EXAMPLES:]),
    ]


_PLACE = option("rule FILE:LINE", "the rule, as `rules check` names it")


@command("rules set")
@_PLACE
@log.CHECKS
@flag("--reset", "read the check from the wording again")
def run_set(context: Context, args: Namespace) -> int:
    """State what one of your rules forbids or requires, where its wording is not understood.

    The check is kept in the store and your file is not changed. It follows the rule when that moves, and ends
    when it is reworded.

    Example: learnings rules set AGENTS.md:12 --requires 'make lint' --before 'gh pr create'
    """
    stated = log.stated_checks(args)
    if (stated is None) != args.reset:
        raise UsageError("give a check, such as --never PATTERN, or else --no-check or --reset")
    rule = written.find(context.store(), args.rule)
    store = context.store(write=True)
    with store.transaction():
        stored.state_checks(store, rule.key, None if stated is None else checks.dumps(stated))
    check.refresh_summary(store)
    context.changed()
    asked = "; ".join(each.text for each in written.find(store, args.rule).checks)
    value = {"file": rule.file, "line": rule.line, "text": rule.text, "check": asked or None}
    return context.emit(value, f"[rules] {rule.place}: {asked or 'cannot be checked'}")


@command("rules guard")
@_PLACE
@_TRANSCRIPTS
@option("--mode", "default: pause", choices=MODES, default=PAUSE)
@flag("--approve", "switch it on")
def run_guard(context: Context, args: Namespace) -> int:
    """Enforce one of your rules with a guard. Without --approve it only shows how the guard would have done.

    Approving is a person's decision: an agent shows its user the trial and asks.

    Example: learnings rules guard AGENTS.md:12 --approve
    """
    rule = written.find(context.store(), args.rule)
    if not rule.checks:
        raise LessonbookError(f"{rule.place} has no check to enforce. {_STATING}")
    tally = check.of_transcripts(context.store(), args.transcripts, [rule], any_age=True).tallies[0]
    if tally.is_wrong:
        raise LessonbookError(f"`{tally.unknown}` does not work here; run `learnings rules fix {rule.place}`")
    reason = f"{rule.file} says: {rule.text}"
    drafts = [drafting.prepare(Guard(each, reason, args.mode), None) for each in rule.checks]
    if args.approve:
        store = context.store(write=True)
        with store.transaction():
            drafts = [drafting.add(store, draft, None)[0] for draft in drafts]
        context.changed()
    rows, lines = [], []
    for guard in drafts:
        sessions = check.sessions_in(context.store(), args.transcripts, [])
        trial = trials.try_on_history(context.store(), guard, sessions)
        rows.append({**guards.as_dict(guard), "trial": trial.as_dict()})
        lines += [f"[rules] {f'Added {guard.id}' if guard.num else 'Draft'}: {guards.title(guard)}"]
        lines += [f"  {line}" for line in trial.lines()]
    context.emit(rows, *lines)
    if not args.approve:
        raise LessonbookError("no guard was added. Once a person has approved it, repeat this with --approve")
    guards.warn_unless_set_up(context)
    return 0


@command("rules fix")
@_PLACE
@_TRANSCRIPTS
@text_option("--use COMMAND", "the right command (default: what worked)")
def run_fix(context: Context, args: Namespace) -> int:
    """Queue a diff that replaces a rule's unknown command with the one that worked.

    Your file changes only when the diff is approved.

    Example: learnings rules fix AGENTS.md:7
    """
    rule = written.find(context.store(), args.rule)
    tally = check.of_transcripts(context.store(), args.transcripts, [rule]).tallies[0]
    if not tally.unknown:
        raise LessonbookError(
            f"no command of {rule.place} is known to fail; --transcripts names other sessions"
        )
    if not (right := args.use or tally.worked):
        raise LessonbookError(f"nothing was seen to work in place of `{tally.unknown}`; name it with --use")
    store = context.store(write=True)
    reason = f"`{tally.unknown}` was unknown in {counted(tally.failed, 'session')}"
    item = decisions.propose_command(store, rule, tally.unknown, right, reason)
    diff = decisions.edit_change(store, item).diff(context.workspace.root)
    context.changed()
    text = f"[rules] Queued: {reason}\n{diff}To apply it: learnings queue approve {item.id}"
    return context.emit({**item.as_dict(), "diff": diff}, text)
