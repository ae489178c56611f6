"""Sort optimised skills into four decision classes, and draw a result card.

The classes are continue, local_optimum, rewrite_by_hand and score_unreliable. Naming a skill also lists
its rows of results.tsv.

Example: learnings skill results deploy --card deploy.svg
"""

from __future__ import annotations

import os
from argparse import ArgumentParser
from collections import Counter
from dataclasses import asdict

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files import atomic
from lessonbook.skills.optimizer import card, decisions, marks, results, state
from lessonbook.skills.optimizer.decisions import Story
from lessonbook.skills.optimizer.results import Row


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("skill", nargs="?", type=output.argument, metavar="NAME", help="default: every skill")
    parser.add_argument(
        "--file",
        metavar="TSV",
        help="a log in the 9- or 11-column layout (default: that of `skill optimize`)",
    )
    parser.add_argument("--card", metavar="FILE.svg", help="write one skill's scores before and after")


def run(context: Context) -> int:
    args = context.args
    rows, unread = _rows(context)
    stories = decisions.stories(rows)
    counts = _counts(rows)
    lines = [line for name in decisions.CLASSES for line in _group(name, stories)]
    lines.append(", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in counts.items()))
    if args.skill:
        lines += ["", *(_history(row) for row in rows)]
    if args.card:
        _draw(args.card, stories)
        lines.append(f"Wrote {args.card}")
    answer = {
        "skills": [story.as_dict() for story in stories],
        "counts": counts,
        "rows": [asdict(row) for row in rows],
        "unread_lines": unread,
    }
    context.emit(
        answer, "\n".join(lines) if rows else "No results yet. `learnings skill optimize` makes them."
    )
    return 0


def _rows(context: Context) -> tuple[list[Row], list[int]]:
    args = context.args
    path = args.file or state.home(context.workspace, "results.tsv")
    rows, unread = results.read(path) if args.file or os.path.lexists(path) else ([], [])
    numbers = [number for number, _ in unread]
    if unread:
        problem = (
            f"{path}: line {', '.join(map(str, numbers[:5]))} is not a row of 9 or 11 columns between tabs"
        )
        if not rows:
            raise LessonbookError(problem)
        output.warn(f"{problem}; {len(unread)} line(s) left out")
    if args.skill:
        known = sorted({row.skill for row in rows})
        name = args.skill if args.skill in known else os.path.basename(os.path.abspath(args.skill))
        if name not in known:
            raise LessonbookError(
                f"{path} has no row for {args.skill!r}; it has: {', '.join(known) or 'none'}"
            )
        rows = [row for row in rows if row.skill == name]
    return rows, numbers


def _counts(rows: list[Row]) -> dict[str, int]:
    rounds = [row for row in rows if results.is_round(row)]
    seen = Counter(value for row in rounds for value in (row.status, row.eval_mode))
    return {
        "skills": len({row.skill for row in rows}),
        "experiments": len(rounds),
        "keeps": seen[results.KEEP],
        "reverts": seen[results.REVERT],
        "measured": seen[results.MEASURED],
        "unmeasured": len(rounds) - seen[results.MEASURED],
    }


def _group(name: str, stories: list[Story]) -> list[str]:
    lines = [
        f"  {story.skill}: {story.before} -> {story.after} of {story.out_of}; {story.decide()[1]}"
        + (f" [{results.MANUAL_REVIEW}]" if story.is_stopped else "")
        for story in stories
        if story.decide()[0] == name
    ]
    return [marks.label(name).capitalize(), *lines] if lines else []


def _history(row: Row) -> str:
    return f"{row.timestamp}  {row.status}  {row.old_score} -> {row.new_score}  {row.dimension}  {row.words}"


def _draw(path: str, stories: list[Story]) -> None:
    if not path.lower().endswith(".svg"):
        raise UsageError("--card takes a file whose name ends in .svg")
    if len(stories) != 1:
        raise LessonbookError(f"A card shows one skill, and {len(stories)} have results. Name one")
    atomic.write_text(path, card.render(stories[0]))
