"""`skill`: linting and scoring skills."""

from __future__ import annotations

import os
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from lessonbook import atomic, config
from lessonbook.cli import output
from lessonbook.cli.context import Context, number_between
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files.change import display
from lessonbook.files.skill_file import FILE, Skill
from lessonbook.skills import discovery
from lessonbook.skills.discovery import Found
from lessonbook.skills.optimizer import card, lint, marks, measuring, prompts, results, rubric, state
from lessonbook.skills.optimizer.lint import ERROR, WARNING, Finding
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.measuring import Agent
from lessonbook.skills.optimizer.prompts import Suite
from lessonbook.skills.optimizer.results import Row, Story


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
        type=number_between(measuring.FEWEST_RUNS, measuring.MOST_RUNS),
        default=measuring.DEFAULT_RUNS,
        metavar="N",
        help=f"runs of each prompt for each version (default: {measuring.DEFAULT_RUNS})",
    )
    group.add_argument(
        "--timeout",
        type=number_between(1, 86_400),
        default=600,
        metavar="SECONDS",
        help="for one call (default: 600)",
    )


def agent_from(context: Context, role: str) -> Agent | None:
    """The command of --ROLE, or else "skill_ROLE" in the user's own config."""
    if getattr(context.args, f"no_{role}", False):
        return None
    command = getattr(context.args, role) or config.get(context.workspace.project, f"skill_{role}")
    return Agent(command, context.args.timeout) if command else None


def runner_from(context: Context, suite: Suite) -> Agent | None:
    found = agent_from(context, "runner")
    if context.args.runner:
        suite.require_checks()
    return found if suite.checked else None  # a standing runner is for the skills that have tests


def find_skill(context: Context, wanted: str) -> list[Found]:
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


def _skill_lint_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "skills",
        nargs="*",
        metavar="PATH",
        help="a skill's folder, file or name, or a folder of skills (default: all that the hosts find)",
    )
    parser.add_argument("--strict", action="store_true", help="exit 1 for warnings too")


@command("skill lint", _skill_lint_options)
def run_skill_lint(context: Context) -> int:
    """Check skills against the Agent Skills specification.

    An error breaks a rule of the specification, and makes the exit code 1. A warning goes against its advice.

    Example: learnings skill lint .claude/skills/deploy
    """
    root = context.workspace.root
    named = [found for wanted in context.args.skills for found in _find(context, wanted)]
    skills = {found.path: found for found in named or discovery.discover(root)}
    findings = [(path, finding) for path, found in skills.items() for finding in _findings(found)]
    errors, warnings = (
        [{"file": path, **asdict(finding)} for path, finding in findings if finding.severity == severity]
        for severity in (ERROR, WARNING)
    )
    failed = bool(errors or (context.args.strict and warnings))
    lines = [f"{display(path, root)}:{f.line}: {f.severity}: {f.message} [{f.rule}]" for path, f in findings]
    lines.append(f"{len(skills)} skill(s) checked: {len(errors)} error(s), {len(warnings)} warning(s)")
    answer = {"ok": not failed, "checked": list(skills), "errors": errors, "warnings": warnings}
    context.emit(answer, "\n".join(lines))
    return int(failed)


def _find(context: Context, wanted: str) -> list[Found]:
    try:
        return find_skill(context, wanted)
    except LessonbookError as error:
        return [Found(wanted, wanted, problems=[str(error)])]


def _findings(found: Found) -> list[Finding]:
    if found.skill is None:
        return [Finding(1, ERROR, "unreadable", problem) for problem in found.problems]
    findings = lint.check(found.skill)
    if found.duplicates:
        message = f"the name {found.name!r} is also used by {', '.join(found.duplicates)}"
        findings.append(Finding(found.skill.line_of("name"), WARNING, "duplicate-name", message))
    return findings


def _skill_score_options(parser: ArgumentParser) -> None:
    parser.add_argument("skill", metavar="PATH", help="a skill's folder, file or name, or a folder of skills")
    add_runner(parser)
    group = parser.add_argument_group("judged scores, which are shown beside the rubric's")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--judged", metavar="FILE", help='JSON: {"DIMENSION": {"score": 6, "reason": "..."}}')
    choice.add_argument(
        "--judge", metavar="COMMAND", help="a shell command that is asked for that JSON on stdin"
    )


@command("skill score", _skill_score_options)
def run_skill_score(context: Context) -> int:
    """Score a skill on eight weighted dimensions, with reasons that point at lines.

    Seven are read from the text by fixed rules, and make up to 75 points. The eighth, measured performance,
    needs test-prompts.json and a runner; without them it is unmeasured and is left out of the total.

    Example: learnings skill score .claude/skills/deploy --runner "claude -p"
    """
    skills = find_skill(context, context.args.skill)
    if len(skills) > 1 or skills[0].skill is None:
        return _score_all(context, skills)
    context.emit(*_score(context, skills[0].skill))
    return 0


def _score_all(context: Context, skills: list[Found]) -> int:
    if context.args.judged or context.args.prompts:
        raise UsageError("--judged and --prompts are for one skill, and this folder holds several")
    answers, lines = [], []
    for found in skills:
        try:
            if found.skill is None:
                raise LessonbookError(found.problems[0])
            answer, text = _score(context, found.skill)
        except LessonbookError as error:
            answer, text = (
                {"skill": found.name, "path": found.path, "error": str(error)},
                f"{found.name}: {error}",
            )
        answers.append(answer)
        lines.append(text.partition("\n")[0])
    context.emit(answers, "\n".join(lines))
    return int(any("error" in answer for answer in answers))


def _score(context: Context, skill: Skill) -> tuple[dict[str, object], str]:
    if skill.warning:
        output.warn(skill.warning)
    opinions = _judged(context, skill)
    performance = _measure(context, skill)
    scored = rubric.score(skill, performance)
    kind = "measured" if performance else "structure"
    answer = {"skill": skill.name, "path": skill.path, "kind": kind, **_sums(scored)}
    note = "measured" if performance else "structure only; performance is unmeasured"
    lines = [f"{skill.name}: {marks.total(scored)} of {marks.out_of(scored)} ({note})"]
    lines += table(scored)
    if opinions:
        answer["judged"] = {"kind": "judged", **_sums(opinions)}
        lines.append(
            f"Judged, and not part of that total: {marks.total(opinions)} of {marks.out_of(opinions)}"
        )
        lines += table(opinions)
    return answer, "\n".join(lines)


def _sums(scored: list[Mark]) -> dict[str, object]:
    dimensions = [mark.as_dict() for mark in scored]
    return {"total": marks.total(scored), "out_of": marks.out_of(scored), "dimensions": dimensions}


def _measure(context: Context, skill: Skill) -> Mark | None:
    if agent_from(context, "runner") is None:
        return None
    suite = prompts.load(skill.folder, context.args.prompts)
    runner = runner_from(context, suite)
    if runner is None:
        return None
    runs: measuring.Runs = []
    plain: measuring.Runs = []
    measuring.fill(runs, context.args.runs, runner, suite, skill)
    measuring.fill(plain, context.args.runs, runner, suite, None)
    return measuring.mark(suite, runs, plain)


def _judged(context: Context, skill: Skill) -> list[Mark]:
    args = context.args
    if args.judged:
        return marks.parse_judged(prompts.read_json(args.judged), args.judged)
    if not args.judge:
        return []
    suite = prompts.load(skill.folder, args.prompts)
    return marks.from_answer(
        measuring.judge(measuring.Agent(args.judge, args.timeout), suite, skill, marks.judging_request(skill))
    )


def _skill_results_options(parser: ArgumentParser) -> None:
    parser.add_argument("skill", nargs="?", type=output.argument, metavar="NAME", help="default: every skill")
    parser.add_argument(
        "--file",
        metavar="TSV",
        help="a log in the 9- or 11-column layout (default: that of `skill optimize`)",
    )
    parser.add_argument("--card", metavar="FILE.svg", help="write one skill's scores before and after")


@command("skill results", _skill_results_options)
def run_skill_results(context: Context) -> int:
    """Sort optimised skills into four decision classes, and draw a result card.

    The classes are continue, local_optimum, rewrite_by_hand and score_unreliable. Naming a skill also lists
    its rows of results.tsv.

    Example: learnings skill results deploy --card deploy.svg
    """
    args = context.args
    rows, unread = _rows(context)
    stories = results.stories(rows)
    counts = _counts(rows)
    lines = [line for name in results.CLASSES for line in _group(name, stories)]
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
    atomic.write_text(path, card.render(stories[0]), atomic.ORDINARY)
