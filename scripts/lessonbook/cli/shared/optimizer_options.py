"""The options and the output that `skill lint`, `skill score` and `skill optimize` share."""

from __future__ import annotations

import os
from argparse import ArgumentParser
from collections.abc import Sequence

from lessonbook import config
from lessonbook.cli.context import Context
from lessonbook.cli.shared.numbers import between
from lessonbook.errors import LessonbookError
from lessonbook.skills import discovery
from lessonbook.skills.discovery import Found
from lessonbook.skills.document import FILE
from lessonbook.skills.optimizer import marks, measuring
from lessonbook.skills.optimizer.agents import Agent
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.prompts import Suite


def add_runner(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("measuring")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument(
        "--runner",
        metavar="COMMAND",
        help="a shell command that answers a test prompt. It starts in an empty folder with the skill and the"
        " prompt on stdin; $LESSONBOOK_SKILL is the skill's file, or empty in a run without it, and"
        ' $LESSONBOOK_PROMPT the prompt (default: "skill_runner" in your own config)',
    )
    choice.add_argument("--no-runner", action="store_true", help="score structure alone")
    group.add_argument("--prompts", metavar="FILE", help="default: test-prompts.json beside the skill")
    group.add_argument(
        "--runs",
        type=between(measuring.FEWEST_RUNS, measuring.MOST_RUNS),
        default=measuring.DEFAULT_RUNS,
        metavar="N",
        help=f"runs of each prompt for each version (default: {measuring.DEFAULT_RUNS})",
    )
    group.add_argument(
        "--timeout",
        type=between(1, 86_400),
        default=600,
        metavar="SECONDS",
        help="for one call (default: 600)",
    )


def agent(context: Context, role: str) -> Agent | None:
    """The command of --ROLE, or else "skill_ROLE" in the user's own config."""
    if getattr(context.args, f"no_{role}", False):
        return None
    command = getattr(context.args, role) or config.for_project(context.workspace.project).get(
        f"skill_{role}"
    )
    if command and not isinstance(command, str):
        raise LessonbookError(f'"skill_{role}" in {config.path()} must be one shell command, as text')
    return Agent(command, context.args.timeout) if command else None


def runner(context: Context, suite: Suite) -> Agent | None:
    found = agent(context, "runner")
    if context.args.runner:
        suite.require_checks()
    return found if suite.checked else None  # a standing runner is for the skills that have tests


def find(context: Context, wanted: str) -> list[Found]:
    """The skill with this name or path, or all those under a folder that is not a skill itself."""
    root, path = context.workspace.root, os.path.expanduser(wanted)
    if os.path.isdir(path) and not os.path.lexists(os.path.join(path, FILE)):
        if found := discovery.discover(root, [path]):
            return found
        raise LessonbookError(f"There is no {FILE} in or under {wanted}. Name a skill's folder or its file")
    return [discovery.at_path(root, path) if os.path.lexists(path) else discovery.one(root, wanted)]


def table(scored: Sequence[Mark], reasons: bool = True) -> list[str]:
    lines = []
    for mark in scored:
        score = "   -" if mark.score is None else f"{mark.score:4.1f}"
        lines.append(f"  {score}  {marks.label(mark.name)} (weight {mark.weight})")
        lines += [f"          {reason}" for reason in mark.reasons if reasons]
    return lines
