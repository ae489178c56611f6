"""Score a skill on eight weighted dimensions, with reasons that point at lines.

Seven are read from the text by fixed rules, and make up to 75 points. The eighth, measured performance,
needs test-prompts.json and a runner; without them it is unmeasured and is left out of the total.

Example: learnings skill score .claude/skills/deploy --runner "claude -p"
"""

from __future__ import annotations

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import optimizer_options
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.skills.discovery import Found
from lessonbook.skills.document import Skill
from lessonbook.skills.optimizer import agents, judged, marks, measuring, prompts, rubric
from lessonbook.skills.optimizer.marks import Mark


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("skill", metavar="PATH", help="a skill's folder, file or name, or a folder of skills")
    optimizer_options.add_runner(parser)
    group = parser.add_argument_group("judged scores, which are shown beside the rubric's")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--judged", metavar="FILE", help='JSON: {"DIMENSION": {"score": 6, "reason": "..."}}')
    choice.add_argument(
        "--judge", metavar="COMMAND", help="a shell command that is asked for that JSON on stdin"
    )


def run(context: Context) -> int:
    skills = optimizer_options.find(context, context.args.skill)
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
    lines += optimizer_options.table(scored)
    if opinions:
        answer["judged"] = {"kind": "judged", **_sums(opinions)}
        lines.append(
            f"Judged, and not part of that total: {marks.total(opinions)} of {marks.out_of(opinions)}"
        )
        lines += optimizer_options.table(opinions)
    return answer, "\n".join(lines)


def _sums(scored: list[Mark]) -> dict[str, object]:
    dimensions = [mark.as_dict() for mark in scored]
    return {"total": marks.total(scored), "out_of": marks.out_of(scored), "dimensions": dimensions}


def _measure(context: Context, skill: Skill) -> Mark | None:
    if optimizer_options.agent(context, "runner") is None:
        return None
    suite = prompts.load(skill.folder, context.args.prompts)
    runner = optimizer_options.runner(context, suite)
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
        return judged.parse(prompts.read_json(args.judged), args.judged)
    if not args.judge:
        return []
    suite = prompts.load(skill.folder, args.prompts)
    return judged.from_answer(
        agents.judge(agents.Agent(args.judge, args.timeout), suite, skill, judged.request(skill))
    )
