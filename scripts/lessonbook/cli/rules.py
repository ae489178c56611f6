"""The commands of the approval queue, and those that put rules in files and take them out."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from lessonbook import clock
from lessonbook.cli import log, output
from lessonbook.cli.context import Context, count
from lessonbook.cli.parser import command, flag, option, options, text_option
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files import journal
from lessonbook.files.change import Change
from lessonbook.rules import decisions, ladder, maintenance, placement, promote, routing
from lessonbook.rules.planning import Plan, Request
from lessonbook.rules.promote import Retirement
from lessonbook.rules.routing import Layout
from lessonbook.store import lessons, promotions
from lessonbook.store.connection import Store
from lessonbook.workspace import Workspace, personal

_ONLY_FOR = {
    "to": promotions.RULE,
    "text": promotions.RULE,
    "force": promotions.RULE,
    "when": promotions.TRIGGER,
}

_SHOWN = 20


def add_dry_run(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show the diff and change nothing")


def add_rule_options(parser: ArgumentParser) -> None:
    parser.add_argument("-t", "--to", metavar="FILE", help="a Markdown file, relative to the workspace")
    parser.add_argument("--text", type=output.argument, help="the rule in your own words")
    parser.add_argument(
        "--force", action="store_true",
        help="write despite a host's scanner or size cap, into a persona file, or over a reworded line",
    )  # fmt: skip


def rule_request(args: Namespace) -> Request:
    for name in ("to", "text"):
        if getattr(args, name) == "":
            raise LessonbookError(f"--{name} is empty; give it a value or leave it out")
    return Request(to=args.to or "", text=args.text or "", force=args.force)


def store_for_change(context: Context) -> Store:
    return context.store() if context.args.dry_run else context.existing_store()


def answer_promotion(plan: Plan, command: str, dry_run: bool) -> tuple[dict[str, object], str]:
    """A promotion as JSON and as text."""
    verb, present = "Would promote" if dry_run else "Promoted", " (already present)" if plan.present else ""
    lines = [f"[{command}] {verb} {plan.lesson.id} to {plan.target}{present}"]
    lines += [] if dry_run else [f"  {plan.line}"]
    lines += [f"  {other.id} makes room and goes back to recall" for other in plan.displaced]
    if plan.written_at:
        lines = [f"[{command}] {plan.written_at} already says this; --force adds a copy", f"  {plan.line}"]
    value = {
        **({"written_at": plan.written_at} if plan.written_at else {}),
        "id": plan.lesson.id,
        "target": plan.target,
        "line": plan.line,
        "appended": not plan.present,
        "displaced": [other.id for other in plan.displaced],
    }
    return dict(value), "\n".join(lines)


def answer_retirement(
    context: Context, done: Retirement, value: dict[str, object], headline: str, guards: str
) -> None:
    """Report a merge or a supersession. `guards` says what becomes of the retired lesson's guards."""
    files, lines = done.demotion.files, [headline]
    if files:
        lines.append(f"  Its rule leaves {', '.join(files)}")
    if files and not done.successor.promoted_to:
        lines[-1] += f"; `learnings promote {done.successor.id}` writes the one that stays in force"
    if done.guards:
        lines.append(f"  {guards}: {', '.join(done.guards)}")
    value = {**value, "files": files, "guards": done.guards}
    answer_change(context, value, "\n".join(lines), done.demotion.change, done.demotion.warnings)


def answer_change(
    context: Context, value: dict[str, object], text: str, change: Change | None, warnings: Sequence[str] = ()
) -> None:
    """Report a change, with its diff if this is a dry run, and bring the views up to date if it is not."""
    dry_run = context.args.dry_run
    diff = change.diff(context.workspace.root) if change else ""
    if not dry_run and context.existing_store().exists:
        context.changed(dashboard=True)
    shown = f"{text}\n{diff}".rstrip("\n") if dry_run else text
    context.emit({**value, "dry_run": dry_run, "diff": diff, "warnings": list(warnings)}, shown)
    for warning in warnings:
        output.warn(warning)


@command("queue list")
@option("--kind", choices=promotions.KINDS, default="", help="only items of this kind")
@flag("--all", help="also what has been decided")
@option("-l", "--limit", type=count, default=20, metavar="N", help="default 20; 0 is no limit")
def run_queue_list(context: Context) -> int:
    """List what waits for approval, with the reason and the command that approves it.

    Example: learnings queue list --kind rule
    """
    args, stores = context.args, filter(None, (context.store(), context.personal_store))
    listing = promotions.everything if args.all else promotions.waiting
    layouts = {store: Layout(store.workspace) for store in stores}
    homes = {item: store for store in layouts for item in listing(store)}
    items = [item for item in homes if args.kind in ("", item.kind)]
    items.sort(key=lambda item: (not item.is_open, item.kind == promotions.RULE, -item.evidence))
    rows = [
        decisions.describe(homes[item], item, layouts[homes[item]]) for item in items[: args.limit or None]
    ]
    lines = [f"[queue] {len(items)} item(s)" if items else "[queue] Nothing waits for approval"]
    for row in rows:
        lines += _describe_item(row)
    if len(items) > len(rows):
        lines += ["", f"{len(items) - len(rows)} more; --limit 0 lists all"]
    if any(item.is_open for item in items):
        lines += ["", "`learnings queue dismiss ID` declines one."]
    context.emit(rows, "\n".join(lines))
    return 0


def _describe_item(row: dict[str, object]) -> list[str]:
    fields = {"why": "reason", "note": "note", "would": "action", "run": "approve"}
    summary = " ".join(str(row["patch_summary"]).split())[: routing.MAX_SKILL_RULE]
    return [
        "",
        f"{row['id']}  {row['kind']}  {row['status']}",
        f"  {row['source']} | {summary}".rstrip(" |"),
        *(
            f"  {label}: " + "\n    ".join(str(row[name]).strip().splitlines())
            for label, name in fields.items()
            if row.get(name)
        ),
    ]


@command("queue approve")
@text_option("id", metavar="ID", help="the item's ID, or its lesson's")
@options(add_rule_options)
@text_option(
    "-w",
    "--when",
    action="append",
    default=[],
    metavar="WORDS",
    help="for a trigger: comma-separated words that should recall the lesson",
)
@options(add_dry_run)
def run_queue_approve(context: Context) -> int:
    """Carry out an item: write the rule, widen the trigger, add or remove the guard, or apply the edit.

    Example: learnings queue approve PROMO-20260301-1a2b3c4d5e --dry-run
    """
    args, store = context.args, store_for_change(context)
    item = promotions.find(store, args.id)
    for name, kind in _ONLY_FOR.items():
        if getattr(args, name) and item.kind != kind:
            raise UsageError(f"--{name} applies to {kind} items; {item.id} is of the kind {item.kind}")
    when = log.phrases(args.when)
    outcome = decisions.approve(store, item, rule_request(args), when, args.dry_run)
    if outcome.plan:
        value, text = answer_promotion(outcome.plan, "queue", args.dry_run)
    else:
        verb = "Would approve" if args.dry_run else "Approved"
        value, text = {"result": outcome.text}, f"[queue] {verb} {item.id}: {outcome.text}"
    value.update(id=item.id, kind=item.kind, source=item.source)
    answer_change(context, value, text, outcome.change, outcome.warnings)
    return 0


@command("queue dismiss")
@text_option("id", metavar="ID", help="the item's ID, or its lesson's")
@text_option("--note", default="", help="why, kept with the item")
def run_queue_dismiss(context: Context) -> int:
    """Decline an item.

    A lesson's item comes back only after 90 days, and only if the lesson has come up twice as often.

    Example: learnings queue dismiss PROMO-20260301-1a2b3c4d5e --note 'recall is enough'
    """
    store = context.existing_store()
    item = promotions.find(store, context.args.id)
    decisions.dismiss(store, item, context.args.note)
    context.changed(dashboard=True)
    context.emit(item.as_dict(), f"[queue] Dismissed {item.id}")
    return 0


@command("promote")
@text_option("id", metavar="ID", help="an ID, or the start of a uid")
@options(add_rule_options)
@options(add_dry_run)
def run_promote(context: Context) -> int:
    """Write a lesson as one line in the instruction file that the agent loads.

    Without --to, the file is chosen by the kind of lesson among those that the hosts here load. Running it
    again brings the line up to date with the lesson. `learnings undo` takes the change back.

    Example: learnings promote LRN-20260301-001 --to AGENTS.md --dry-run
    """
    args = context.args
    request = rule_request(args)
    store = store_for_change(context)
    plan = promote.promote(store, lessons.find(store, args.id), request, args.dry_run)
    answer_change(context, *answer_promotion(plan, "promote", args.dry_run), plan.change, plan.warnings)
    return 0


@command("demote")
@text_option("id", metavar="ID", help="an ID, or the start of a uid")
@text_option("--reason", default="", help="why, for `learnings show ID`")
@options(add_dry_run)
def run_demote(context: Context) -> int:
    """Take a lesson one rung down: remove its guard if it has one, and otherwise its rule.

    The lesson is kept and recalled as before. It is not queued again for 90 days, and then only if it has
    come up twice as often.

    Example: learnings demote LRN-20260301-001 --reason 'the linter enforces this now'
    """
    args, store = context.args, store_for_change(context)
    reason = f"demoted by a person: {args.reason}".rstrip(": ")
    done = promote.demote(store, lessons.find(store, args.id), reason, args.dry_run)
    id, verb = done.lesson.id, "Would demote" if args.dry_run else "Demoted"
    if done.files and done.was == done.rung == "rule":
        text = f"{verb} {id} here, removing its line from {', '.join(done.files)}; another workspace keeps it"
    elif done.files:
        text = f"{verb} {id} to {done.rung}, removing its line from {', '.join(done.files)}"
    elif done.was != done.rung or done.warnings:
        text = f"{verb} {id} to {done.rung}"
    else:
        text = f"{id} is at {done.rung} and has no rule in this workspace; nothing to do"
    value: dict[str, object] = {"id": id, "from": done.was, "rung": done.rung, "files": done.files}
    answer_change(context, value, f"[demote] {text}", done.change, done.warnings)
    return 0


@command("undo")
@text_option("change", nargs="?", metavar="CHANGE", help="a change from --list (default: the last)")
@flag("--list", help="list the changes on record, newest first")
@options(add_dry_run)
def run_undo(context: Context) -> int:
    """Take back the last change that Lessonbook made to your files.

    A file that nobody has edited since is restored byte for byte. In one that was edited, only that change's
    own rules go back. Running it again takes back the change before.

    Example: learnings undo --dry-run
    """
    args = context.args
    if args.list:
        entries = journal.history(context.workspace)
        lines = [f"  {each.id}  {clock.minute(each.at)}  {each.state:8} {each.summary}" for each in entries]
        text = "\n".join([f"[undo] {len(entries)} change(s) on record", *lines])
        context.emit([_as_dict(entry) for entry in entries], text)
        return 0
    if (
        not args.change
        and context.personal_store
        and _last_change(personal()) > _last_change(context.workspace)
    ):
        context = context.for_personal()
    act = placement.preview_undo if args.dry_run else placement.take_back
    done = act(store_for_change(context), args.change)
    lines = [f"[undo] {'Would undo' if args.dry_run else 'Undid'} {done.entry.id}: {done.entry.summary}"]
    lines += [f"  {lesson.id} is now at {lesson.rung}" for lesson in done.lessons]
    value = {**_as_dict(done.entry), "lessons": [{"id": each.id, "rung": each.rung} for each in done.lessons]}
    value["state"] = done.entry.state if args.dry_run else journal.UNDONE
    warnings = [
        f"{each.id} is still superseded, so `maintain --apply` will remove its rule again."
        f" To keep it: learnings supersede {each.id} --by {each.superseded_by} --keep-both"
        for each in done.lessons
        if each.superseded_by and each.promoted_to
    ]
    answer_change(context, value, "\n".join(lines), done.change, warnings)
    return 0


def _last_change(workspace: Workspace) -> float:
    return max((each.at for each in journal.history(workspace) if each.state != journal.UNDONE), default=0.0)


def _as_dict(entry: journal.Entry) -> dict[str, object]:
    return {
        "change": entry.id,
        "at": clock.iso(entry.at),
        "kind": entry.kind,
        "summary": entry.summary,
        "state": entry.state,
        "files": [record.path for record in entry.files],
    }


def _maintain_options(parser: ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="report and write nothing (the default)")
    mode.add_argument("--apply", action="store_true", help="make the changes")
    parser.add_argument("--auto-promote", action="store_true", help="with --apply, write the queued rules")
    parser.add_argument("--promotion-target", default="", metavar="FILE", help="one file for all new rules")


@command("maintain")
@options(_maintain_options)
def run_maintain(context: Context) -> int:
    """Age lessons, move them on the ladder and bring the approval queue up to date.

    It only reports unless --apply is given. With --auto-promote it also writes the queued rules that need
    nobody's approval, within each file's budget.

    Example: learnings maintain --apply --auto-promote
    """
    args = context.args
    report = maintenance.run(
        context.store(write=args.apply), args.apply, args.auto_promote, args.promotion_target
    )
    if args.apply:
        context.changed(dashboard=True)
    elif args.auto_promote:
        output.warn("--auto-promote needs --apply, so nothing was promoted")
    context.emit(report.as_dict(), _describe_maintenance(report))
    for plan in report.promoted:
        for warning in plan.warnings:
            output.warn(f"{plan.lesson.id}: {warning}")
    for failure in report.failures:
        output.complain(f"[maintain] Failed: {failure}")
    return 1 if report.failures else 0


def _describe_maintenance(report: maintenance.Report) -> str:
    cooled = [*report.ageing.stale_hot, *report.ageing.stale_warm]
    sections = {
        "Cooling": [f"{move.id} {move.action}, last seen {move.days_stale} days ago" for move in cooled],
        "Ladder": [_step(step) for step in report.steps if not step.error],
        "Promoted": [plan.change.summary.removeprefix("Promoted ") for plan in report.promoted],
        "Waiting to become rules": [_due_rule(each) for each in report.waiting],
    }
    lines = [
        "[maintain] " + ("APPLYING changes" if report.applied else "DRY RUN (--apply makes the changes)")
    ]
    for title, rows in sections.items():
        if rows:
            lines += [f"{title}: {len(rows)}", *(f"  {row}" for row in rows[:_SHOWN])]
        if len(rows) > _SHOWN:
            lines += [f"  and {len(rows) - _SHOWN} more; --format json lists all"]
    if report.waiting or (report.applied and any(step.action != ladder.STEP_DOWN for step in report.steps)):
        lines += ["`learnings queue list` shows what waits for approval."]
    return "\n".join(lines if len(lines) > 1 else [*lines, "Nothing is due."])


def _step(step: ladder.Step) -> str:
    action = "steps down" if step.action == ladder.STEP_DOWN else f"is queued for a {step.action}"
    return f"{step.lesson.id} {action}: {step.reason}"


def _due_rule(each: maintenance.DueRule) -> str:
    target, why = each.target or "no file", each.held or each.reason
    return f"{each.lesson.id} -> {target} | {each.lesson.advice[:80]} ({why})"
