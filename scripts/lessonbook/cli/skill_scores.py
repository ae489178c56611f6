"""`skill lint` and `score`, and the options for measuring that `optimize` shares."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import asdict

from lessonbook import config
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import flag, number_between, one_of, option, section
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files.change import display
from lessonbook.files.skill_file import FILE, Skill
from lessonbook.llm import endpoint
from lessonbook.llm.client import Client
from lessonbook.skills import discovery, evidence
from lessonbook.skills.discovery import Found
from lessonbook.skills.optimizer import lint, measuring, prompts, rubric, run
from lessonbook.skills.optimizer.lint import ERROR, WARNING, Violation
from lessonbook.skills.optimizer.measuring import AnswerJudge, Evaluator, ShellCommand, Ungraded
from lessonbook.skills.optimizer.prompts import Suite
from lessonbook.skills.optimizer.rubric import Rating
from lessonbook.text.decode import object_in

Answer = tuple[dict[str, object], str]
_TROUBLE_DAYS = 30

MEASURING = section(
    "measuring",
    one_of(
        option(
            "--runner COMMAND",
            "a shell command that answers a test prompt. It starts in an empty folder with the skill and the"
            " prompt on stdin; $LESSONBOOK_SKILL is the skill's file, or empty in a run without it, and"
            ' $LESSONBOOK_PROMPT the prompt (default: "skill_runner" in your own config)',
        ),
        flag("--no-runner", "score structure alone"),
    ),
    one_of(
        option(
            "--judge COMMAND", 'a shell command that grades each answer against "expected", asked on stdin'
        ),
        option(
            "--judge-with",
            "your chat model, or the agent in session (default: the model if one is set)",
            choices=("model", "session"),
        ),
    ),
    option(
        "--grades FILE",
        'the grades of the agent in session for the answers that wait: {"ID": "pass"}',
        default="",
    ),
    option("--prompts FILE", "default: test-prompts.json beside the skill"),
    option(
        "--runs N",
        "runs of each prompt for each version (default: %(default)s)",
        type=number_between(measuring.FEWEST_RUNS, measuring.MOST_RUNS),
        default=measuring.DEFAULT_RUNS,
    ),
    option("--timeout SECONDS", "for one call (default: 600)", type=number_between(1, 86_400), default=600),
)


def command_for(context: Context, role: str) -> ShellCommand | None:
    """The command of --ROLE, or else "skill_ROLE" in the user's own config."""
    line = getattr(context.args, role) or config.get(context.workspace.project, f"skill_{role}")
    is_off = getattr(context.args, f"no_{role}", False)
    return ShellCommand(role, line, context.args.timeout) if line and not is_off else None


def suite_for(context: Context, folder: str) -> Suite:
    args = context.args
    return prompts.load(folder, args.prompts, bool(args.judge or args.judge_with or args.grades))


def evaluator_for(context: Context, path: str, suite: Suite, purpose: str) -> Evaluator | None:
    """None where performance is not measured. A configured runner is for the skills that have tests."""
    if context.args.runner:
        suite.require_graded()
    runner, folder = command_for(context, "runner"), run.Folder(context.workspace, path).path
    judge = _judge(context) if runner and suite.with_judge else AnswerJudge()
    return Evaluator(runner, suite, judge, os.path.join(folder, purpose)) if runner and suite.graded else None


def _judge(context: Context) -> AnswerJudge:
    args, project = context.args, context.workspace.project
    if args.judge:
        return AnswerJudge(args.judge, ShellCommand("judge", args.judge, args.timeout).ask)
    is_unstated = not (args.judge_with or args.grades)
    if not (args.judge_with == "model" or (is_unstated and endpoint.find(project, endpoint.CHAT))):
        return AnswerJudge(grades=args.grades)
    model = endpoint.require(project, endpoint.CHAT, args.timeout)
    return AnswerJudge(
        f"{model.place} {model.model}", lambda request: Client(model).chat(request, measuring.GRADE_SCHEMA)
    )


def status_of(found: Found, status: str, **details: object) -> dict[str, object]:
    return {"skill": found.name, "path": found.path, "status": status, **details}


def ask_for_grades(found: Found, waiting: Ungraded) -> Answer:
    return status_of(found, "awaiting_grades", answers=str(waiting)), (
        f"{found.name}: answers wait for grades in {waiting}\nHave a subagent that has not seen the skill"
        " grade them as that file says, then repeat this command with --grades FILE."
    )


def by_need(context: Context, skills: Sequence[Found]) -> dict[str, int]:
    """Each skill's path with its evidence of trouble in use: the most first, and then the lowest total."""
    uses = evidence.gather(context.store(), skills, _TROUBLE_DAYS)
    needs = sorted(
        (-use.evidence, rubric.total(rubric.score(use.found.skill)) if use.found.skill else 0, use.found.path)
        for use in uses
        if use.found
    )
    return {path: -count for count, _, path in needs}


def for_each(context: Context, skills: Sequence[Found], act: Callable[[Found], Answer], gap: str) -> int:
    """Answer for several skills in order of need. Whatever goes wrong with one, the rest go on."""
    if context.args.prompts or context.args.grades:
        raise UsageError("--prompts and --grades are for one skill")
    values, texts, by_path = [], [], {found.path: found for found in skills}
    for path, count in by_need(context, skills).items():
        found = by_path[path]
        try:
            value, text = act(found)
        except LessonbookError as error:
            value = status_of(found, "error", reason=str(error), error=str(error))
            text = f"{found.name}: error: {error}"
        values.append({**value, "evidence_count": count})
        texts.append(text + f"\n  Evidence of trouble in use in {_TROUBLE_DAYS} days: {count}" * bool(count))
    failed = any("error" in value for value in values)
    return context.emit(values, gap.join(texts) or "No skill was found.", failed=failed)


def find_skill(context: Context, wanted: str) -> list[Found]:
    """The skill with this name or path, or all those under a folder that is not a skill itself."""
    root, path = context.workspace.root, os.path.expanduser(wanted)
    if os.path.isdir(path) and not os.path.lexists(os.path.join(path, FILE)):
        if found := discovery.discover(root, [path]):
            return found
        raise LessonbookError(f"There is no {FILE} in or under {wanted}. Name a skill's folder or its file")
    return [discovery.at_path(root, path) if os.path.lexists(path) else discovery.one(root, wanted)]


@command("skill lint")
@option(
    "skills PATH",
    "a skill's folder, file or name, or a folder of skills (default: all that the hosts find)",
    nargs="*",
)
@flag("--strict", "exit 1 for warnings too")
def run_skill_lint(context: Context, args: Namespace) -> int:
    """Check skills against the Agent Skills specification.

    An error breaks a rule of the specification, and makes the exit code 1. A warning goes against its advice.

    Example: learnings skill lint .claude/skills/deploy
    """
    root = context.workspace.root
    named = [found for wanted in args.skills for found in _find(context, wanted)]
    skills = {found.path: found for found in named or discovery.discover(root)}
    violations = [(path, violation) for path, found in skills.items() for violation in _violations(found)]
    rows = [{"file": path, **asdict(violation)} for path, violation in violations]
    errors, warnings = ([row for row in rows if row["severity"] == severity] for severity in (ERROR, WARNING))
    failed = bool(errors or (args.strict and warnings))
    lines = [
        f"{display(path, root)}:{f.line}: {f.severity}: {f.message} [{f.rule}]" for path, f in violations
    ]
    lines.append(f"{len(skills)} skill(s) checked: {len(errors)} error(s), {len(warnings)} warning(s)")
    answer = {"ok": not failed, "checked": list(skills), "errors": errors, "warnings": warnings}
    return context.emit(answer, *lines, failed=failed)


def _find(context: Context, wanted: str) -> list[Found]:
    try:
        return find_skill(context, wanted)
    except LessonbookError as error:
        return [Found(wanted, wanted, problems=[str(error)])]


def _violations(found: Found) -> list[Violation]:
    if found.skill is None:
        return [Violation(1, ERROR, "unreadable", problem) for problem in found.problems]
    violations = lint.check(found.skill)
    if found.duplicates:
        message = f"the name {found.name!r} is also used by {', '.join(found.duplicates)}"
        violations.append(Violation(found.skill.line_of("name"), WARNING, "duplicate-name", message))
    return violations


@command("skill score")
@option("skill PATH", "a skill's folder, file or name, or a folder of skills", nargs="?")
@flag("--all", "every skill, those with trouble in use first")
@MEASURING
@option(
    "--judged FILE",
    'your own scores, shown beside the rubric\'s: {"DIMENSION": {"score": 6, "reason": "..."}}.'
    " --judge is asked for the same",
)
def run_skill_score(context: Context, args: Namespace) -> int:
    """Score a skill on eight weighted dimensions, with reasons that point at lines.

    Seven are read from the text by fixed rules, and make up to 75 points. The eighth, measured performance,
    needs test-prompts.json and a runner; without them it is unmeasured and is left out of the total.

    Example: learnings skill score .claude/skills/deploy --runner "claude -p"
    """
    if bool(args.skill) == args.all or (args.judge and args.judged):
        raise UsageError("name a skill or pass --all, and give at most one of --judge and --judged")
    skills = find_skill(context, args.skill) if args.skill else discovery.discover(context.workspace.root)
    if args.skill and len(skills) == 1 and skills[0].skill:
        return context.emit(*_score(context, skills[0], with_reasons=True))
    if args.judged:
        raise UsageError("--judged is for one skill")
    return for_each(context, skills, lambda found: _score(context, found), "\n")


def _score(context: Context, found: Found, with_reasons: bool = False) -> Answer:
    skill = found.readable()
    if skill.warning:
        output.warn(skill.warning)
    try:
        performance = _measure(context, skill)
    except Ungraded as waiting:
        return ask_for_grades(found, waiting)
    rated, kind = rubric.score(skill, performance), "measured" if performance else "structure"
    value = {"skill": skill.name, "path": skill.path, "kind": kind, **rubric.summary(rated)}
    value["limits"] = rubric.LIMITS
    note = "measured" if performance else "structure only; performance is unmeasured"
    lines = [f"{skill.name}: {points(rated)} ({note})", *rubric.table(rated), rubric.LIMITS]
    is_optional = bool(performance) and suite_for(context, skill.folder).with_judge
    if opinions := _opinions(context, skill, is_optional):
        value["judged"] = {"kind": "judged", **rubric.summary(opinions)}
        lines += [f"Judged, and not part of that total: {points(opinions)}", *rubric.table(opinions)]
    return value, "\n".join(lines if with_reasons else lines[:1])


def points(ratings: list[Rating]) -> str:
    return f"{rubric.total(ratings)} of {rubric.out_of(ratings)}"


def _measure(context: Context, skill: Skill) -> Rating | None:
    if not command_for(context, "runner"):
        return None
    evaluator = evaluator_for(context, skill.path, suite_for(context, skill.folder), "scoring")
    if evaluator is None:
        return None
    samples: dict[str, measuring.Runs] = {}
    evaluator.measure({"skill": skill, run.PLAIN: None}, samples, context.args.runs)
    return measuring.rating(evaluator.suite, samples["skill"], samples[run.PLAIN])


def _opinions(context: Context, skill: Skill, is_optional: bool) -> list[Rating]:
    """Scores of the text. They are optional from a judge that may be there only to grade answers."""
    args = context.args
    if not args.judge:
        return rubric.parse_judged(prompts.read_json(args.judged), args.judged) if args.judged else []
    try:
        with measuring.copy_of(skill, suite_for(context, skill.folder)) as (_, path):
            reply = ShellCommand("judge", args.judge, args.timeout).ask(rubric.judging_request(skill), path)
        return rubric.parse_judged(object_in(reply, rubric.WEIGHTS), "The judge's answer")
    except LessonbookError:
        if is_optional:
            return []
        raise
