"""The commands of the approval queue, and those that put rules in files and take them out."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from lessonbook import clock
from lessonbook.cli import log, output
from lessonbook.cli.context import Context
from lessonbook.cli.options import (
    DRY_RUN,
    count_option,
    flag,
    one_of,
    option,
    repeatable_text,
    text_option,
    together,
)
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files import journal
from lessonbook.files.change import Change
from lessonbook.rules import decisions, maintenance, placement, promote, routing
from lessonbook.rules.planning import Plan, Request
from lessonbook.rules.routing import Layout
from lessonbook.store import lessons, promotions
from lessonbook.store.promotions import RULE, TRIGGER
from lessonbook.text.excerpt import one_line
from lessonbook.workspace import Workspace

_ONLY_FOR = {"to": RULE, "text": RULE, "force": RULE, "when": TRIGGER}
_SHOWN = 20

_RULE_OPTIONS = together(
    option("-t --to FILE", "a Markdown file, relative to the workspace"),
    text_option("--text", "the rule in your own words"),
    flag(
        "--force", "write despite a host's scanner or size cap, into a persona file, or over a reworded line"
    ),
)


def _rule_request(args: Namespace) -> Request:
    for name in ("to", "text"):
        if getattr(args, name) == "":
            raise LessonbookError(f"--{name} is empty; give it a value or leave it out")
    return Request(to=args.to or "", text=args.text or "", force=args.force)


def _answer_promotion(plan: Plan, command: str, dry_run: bool) -> tuple[dict[str, object], str]:
    """A promotion as JSON and as text."""
    verb, present = "Would promote" if dry_run else "Promoted", " (already present)" if plan.present else ""
    lines = [f"[{command}] {verb} {plan.lesson.id} to {plan.target}{present}"]
    lines += [] if dry_run else [f"  {plan.line}"]
    lines += [f"  {other.id} makes room and goes back to recall" for other in plan.displaced]
    if plan.written_at:
        lines = [f"[{command}] {plan.written_at} already says this; --force adds a copy", f"  {plan.line}"]
    value: dict[str, object] = {
        **({"written_at": plan.written_at} if plan.written_at else {}),
        "id": plan.lesson.id,
        "target": plan.target,
        "line": plan.line,
        "appended": not plan.present,
        "displaced": [other.id for other in plan.displaced],
    }
    return value, "\n".join(lines)


def answer_change(
    context: Context, value: dict[str, object], text: str, change: Change | None, warnings: Sequence[str] = ()
) -> int:
    """Report a change, with its diff if this is a dry run, and bring the views up to date if it is not."""
    dry_run = context.args.dry_run
    diff = change.diff(context.workspace.root) if change else ""
    if not dry_run and context.existing_store().exists:
        context.changed()
    shown = f"{text}\n{diff}".rstrip("\n") if dry_run else text
    context.emit({**value, "dry_run": dry_run, "diff": diff, "warnings": list(warnings)}, shown)
    output.warn(*warnings)
    return 0


@command("queue list")
@option("--kind", "only items of this kind", choices=promotions.KINDS, default="")
@flag("--all", "also what has been decided")
@count_option("-l --limit N", "default 20; 0 is no limit", default=20)
def run_queue_list(context: Context, args: Namespace) -> int:
    """List what waits for approval, with the reason and the command that approves it.

    Example: learnings queue list --kind rule
    """
    stores = filter(None, (context.store(), context.personal_store))
    listing = promotions.everything if args.all else promotions.waiting
    layouts = {store: Layout(store.workspace) for store in stores}
    homes = {item: store for store in layouts for item in listing(store)}
    items = [item for item in homes if args.kind in ("", item.kind)]
    items.sort(key=lambda item: (not item.is_open, item.kind == RULE, -item.evidence))
    shown = items[: args.limit or None]
    rows = [decisions.describe(homes[item], item, layouts[homes[item]]) for item in shown]
    lines = [f"[queue] {len(items)} item(s)" if items else "[queue] Nothing waits for approval"]
    for row in rows:
        lines += _describe_item(row)
    if len(items) > len(rows):
        lines += ["", f"{len(items) - len(rows)} more; --limit 0 lists all"]
    if any(item.is_open for item in items):
        lines += ["", "`learnings queue dismiss ID` declines one."]
    return context.emit(rows, *lines)


def _describe_item(row: dict[str, object]) -> list[str]:
    summary = one_line(str(row["patch_summary"]))[: routing.MAX_SKILL_RULE]
    lines = [
        "",
        f"{row['id']}  {row['kind']}  {row['status']}",
        f"  {row['source']} | {summary}".rstrip(" |"),
    ]
    for label, name in (("why", "reason"), ("note", "note"), ("would", "action"), ("run", "approve")):
        if row.get(name):
            lines.append(f"  {label}: " + "\n    ".join(str(row[name]).strip().splitlines()))
    return lines


@command("queue approve")
@text_option("id ID", "the item's ID, or its lesson's")
@_RULE_OPTIONS
@repeatable_text("-w --when WORDS", "for a trigger: comma-separated words that should recall the lesson")
@DRY_RUN
def run_queue_approve(context: Context, args: Namespace) -> int:
    """Carry out an item: write the rule, widen the trigger, add or remove the guard, or apply the edit.

    Example: learnings queue approve PROMO-20260301-1a2b3c4d5e --dry-run
    """
    store = context.store_for_change()
    item = promotions.find(store, args.id)
    for name, kind in _ONLY_FOR.items():
        if getattr(args, name) and item.kind != kind:
            raise UsageError(f"--{name} applies to {kind} items; {item.id} is of the kind {item.kind}")
    when = log.phrases(args.when)
    outcome = decisions.approve(store, item, _rule_request(args), when, args.dry_run)
    if outcome.plan:
        value, text = _answer_promotion(outcome.plan, "queue", args.dry_run)
    else:
        verb = "Would approve" if args.dry_run else "Approved"
        value, text = {"result": outcome.text}, f"[queue] {verb} {item.id}: {outcome.text}"
    value.update(id=item.id, kind=item.kind, source=item.source)
    return answer_change(context, value, text, outcome.change, outcome.warnings)


@command("queue dismiss")
@text_option("id ID", "the item's ID, or its lesson's")
@text_option("--note", "why, kept with the item", default="")
def run_queue_dismiss(context: Context, args: Namespace) -> int:
    """Decline an item.

    A lesson's item comes back only after 90 days, and only if the lesson has come up twice as often.

    Example: learnings queue dismiss PROMO-20260301-1a2b3c4d5e --note 'recall is enough'
    """
    store = context.existing_store()
    item = promotions.find(store, args.id)
    decisions.dismiss(store, item, args.note)
    context.changed()
    return context.emit(item.as_dict(), f"[queue] Dismissed {item.id}")


@command("promote")
@text_option("id ID", "an ID, or the start of a uid")
@_RULE_OPTIONS
@DRY_RUN
def run_promote(context: Context, args: Namespace) -> int:
    """Write a lesson as one line in the instruction file that the agent loads.

    Without --to, the file is chosen by the kind of lesson among those that the hosts here load. Running it
    again brings the line up to date with the lesson. `learnings undo` takes the change back.

    Example: learnings promote LRN-20260301-001 --to AGENTS.md --dry-run
    """
    request = _rule_request(args)
    store = context.store_for_change()
    plan = promote.promote(store, lessons.find(store, args.id), request, args.dry_run)
    return answer_change(
        context, *_answer_promotion(plan, "promote", args.dry_run), plan.change, plan.warnings
    )


@command("demote")
@text_option("id ID", "an ID, or the start of a uid")
@text_option("--reason", "why, for `learnings show ID`", default="")
@DRY_RUN
def run_demote(context: Context, args: Namespace) -> int:
    """Take a lesson one rung down: remove its guard if it has one, and otherwise its rule.

    The lesson is kept and recalled as before. It is not queued again for 90 days, and then only if it has
    come up twice as often.

    Example: learnings demote LRN-20260301-001 --reason 'the linter enforces this now'
    """
    store = context.store_for_change()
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
    return answer_change(context, value, f"[demote] {text}", done.change, done.warnings)


@command("undo")
@text_option("change CHANGE", "a change from --list (default: the last)", nargs="?")
@flag("--list", "list the changes on record, newest first")
@DRY_RUN
def run_undo(context: Context, args: Namespace) -> int:
    """Take back the last change that Lessonbook made to your files.

    A file that nobody has edited since is restored byte for byte. In one that was edited, only that change's
    own rules go back. Running it again takes back the change before.

    Example: learnings undo --dry-run
    """
    if args.list:
        entries = journal.history(context.workspace)
        lines = [f"  {each.id}  {clock.minute(each.at)}  {each.state:8} {each.summary}" for each in entries]
        text = "\n".join([f"[undo] {len(entries)} change(s) on record", *lines])
        return context.emit([_as_dict(entry) for entry in entries], text)
    own = None if args.change else context.personal_store
    if own and _last_change(own.workspace) > _last_change(context.workspace):
        context = context.for_personal()
    done = placement.take_back(context.store_for_change(), args.change, args.dry_run)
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
    return answer_change(context, value, "\n".join(lines), done.change, warnings)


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


@command("maintain")
@one_of(flag("--dry-run", "report and write nothing (the default)"), flag("--apply", "make the changes"))
@flag("--auto-promote", "with --apply, write the queued rules")
@option("--promotion-target FILE", "one file for all new rules", default="")
def run_maintain(context: Context, args: Namespace) -> int:
    """Age lessons, move them on the ladder and bring the approval queue up to date.

    It only reports unless --apply is given. With --auto-promote it also writes the queued rules that need
    nobody's approval, within each file's budget.

    Example: learnings maintain --apply --auto-promote
    """
    store = context.store(write=args.apply)
    report = maintenance.run(store, args.apply, args.auto_promote, args.promotion_target)
    if args.apply:
        context.changed()
    elif args.auto_promote:
        output.warn("--auto-promote needs --apply, so nothing was promoted")
    context.emit(report.as_dict(), _describe_maintenance(report))
    for plan in report.promoted:
        output.labelled(f"warning: {plan.lesson.id}", *plan.warnings)
    output.labelled("[maintain] Failed", *report.failures)
    return 1 if report.failures else 0


def _describe_maintenance(report: maintenance.Report) -> str:
    cooled = [*report.ageing.stale_hot, *report.ageing.stale_warm]
    sections = {
        "Cooling": [f"{move.id} {move.action}, last seen {move.days_stale} days ago" for move in cooled],
        "Ladder": [_step(step) for step in report.steps if not step.error],
        "Promoted": [plan.change.summary.removeprefix("Promoted ") for plan in report.promoted],
        "Waiting to become rules": [_due_rule(each) for each in report.waiting],
    }
    mode = "APPLYING changes" if report.applied else "DRY RUN (--apply makes the changes)"
    lines = [f"[maintain] {mode}"]
    for title, rows in sections.items():
        if shown := output.limited(rows, _SHOWN, "and {} more; --format json lists all"):
            lines += [f"{title}: {len(rows)}", *(f"  {row}" for row in shown)]
    has_queued = report.applied and any(step.action != maintenance.STEP_DOWN for step in report.steps)
    if report.waiting or has_queued:
        lines += ["`learnings queue list` shows what waits for approval."]
    return "\n".join(lines if len(lines) > 1 else [*lines, "Nothing is due."])


def _step(step: maintenance.Step) -> str:
    action = "steps down" if step.action == maintenance.STEP_DOWN else f"is queued for a {step.action}"
    return f"{step.lesson.id} {action}: {step.reason}"


def _due_rule(each: maintenance.DueRule) -> str:
    target, why = each.target or "no file", each.held or each.reason
    return f"{each.lesson.id} -> {target} | {each.lesson.advice[:80]} ({why})"
