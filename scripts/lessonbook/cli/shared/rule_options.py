"""What the commands that change instruction files share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from lessonbook.capture.revise import Retirement
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.errors import LessonbookError
from lessonbook.files.change import Change
from lessonbook.promotion.planning import Plan, Request
from lessonbook.store.connection import Store


def add_dry_run(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show the diff and change nothing")


def add_rule_options(parser: ArgumentParser) -> None:
    parser.add_argument("-t", "--to", metavar="FILE", help="a Markdown file, relative to the workspace")
    parser.add_argument("--text", type=output.argument, help="the rule in your own words")
    parser.add_argument(
        "--force", action="store_true",
        help="write despite a host's scanner or size cap, into a persona file, or over a reworded line",
    )  # fmt: skip


def request(args: Namespace) -> Request:
    for name in ("to", "text"):
        if getattr(args, name) == "":
            raise LessonbookError(f"--{name} is empty; give it a value or leave it out")
    return Request(to=args.to or "", text=args.text or "", force=args.force)


def store(context: Context) -> Store:
    return context.store() if context.args.dry_run else context.existing_store()


def promotion(plan: Plan, command: str, dry_run: bool) -> tuple[dict[str, object], str]:
    """A promotion as JSON and as text."""
    verb, present = "Would promote" if dry_run else "Promoted", " (already present)" if plan.present else ""
    lines = [f"[{command}] {verb} {plan.lesson.id} to {plan.target}{present}"]
    lines += [] if dry_run else [f"  {plan.line}"]
    lines += [f"  {other.id} makes room and goes back to recall" for other in plan.displaced]
    value = {
        "id": plan.lesson.id,
        "target": plan.target,
        "line": plan.line,
        "appended": not plan.present,
        "displaced": [other.id for other in plan.displaced],
    }
    return dict(value), "\n".join(lines)


def retirement(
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
    answer(context, value, "\n".join(lines), done.demotion.change, done.demotion.warnings)


def answer(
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
