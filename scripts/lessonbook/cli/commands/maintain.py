"""Age lessons, move them on the ladder and bring the promotion queue up to date.

It only reports unless --apply is given. With --auto-promote it also writes the queued rules that need
nobody's approval, within each file's budget.

Example: learnings maintain --apply --auto-promote
"""

from __future__ import annotations

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import UPKEEP, Context
from lessonbook.promotion import ladder, maintenance

GROUP = UPKEEP
_SHOWN = 20


def configure(parser: ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="report and write nothing (the default)")
    mode.add_argument("--apply", action="store_true", help="make the changes")
    parser.add_argument("--auto-promote", action="store_true", help="with --apply, write the queued rules")
    parser.add_argument("--promotion-target", default="", metavar="FILE", help="one file for all new rules")


def run(context: Context) -> int:
    args = context.args
    report = maintenance.run(
        context.store(write=args.apply), args.apply, args.auto_promote, args.promotion_target
    )
    if args.apply:
        context.changed(dashboard=True)
    elif args.auto_promote:
        output.warn("--auto-promote needs --apply, so nothing was promoted")
    context.emit(report.as_dict(), _describe(report))
    for plan in report.promoted:
        for warning in plan.warnings:
            output.warn(f"{plan.lesson.id}: {warning}")
    for failure in report.failures:
        output.complain(f"[maintain] Failed: {failure}")
    return 1 if report.failures else 0


def _describe(report: maintenance.Report) -> str:
    cooled = [*report.ageing.stale_hot, *report.ageing.stale_warm]
    sections = {
        "Cooling": [f"{move.id} {move.action}, last seen {move.days_stale} days ago" for move in cooled],
        "Ladder": [_step(step) for step in report.steps if not step.error],
        "Promoted": [plan.change.summary.removeprefix("Promoted ") for plan in report.promoted],
        "Waiting to become rules": [_candidate(each) for each in report.waiting],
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


def _candidate(each: maintenance.Candidate) -> str:
    target, why = each.target or "no file", each.held or each.reason
    return f"{each.lesson.id} -> {target} | {each.lesson.advice[:80]} ({why})"
