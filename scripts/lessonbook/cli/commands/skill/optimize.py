"""Improve a skill round by round, keeping only the edits that measure better.

The first call takes a baseline, locks test-prompts.json, and names a draft file and the dimension to aim
at. Edit the draft and call again with --submit, or give --editor to have every round made for you. The
skill itself changes only with --approve. A killed run resumes when you repeat the command. Commands are
never saved, so give --runner at every step or put it in your own config.

Example: learnings skill optimize .claude/skills/deploy --runner "claude -p" --editor "claude -p"
"""

from __future__ import annotations

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import optimizer_options, optimizer_status
from lessonbook.cli.shared.numbers import between
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files.reading import read_text
from lessonbook.skills import discovery
from lessonbook.skills.discovery import Found
from lessonbook.skills.optimizer import leverage, marks, opening, prompts, ratchet, rubric, state
from lessonbook.skills.optimizer.run import Run

Answer = tuple[dict[str, object], str]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "skills", nargs="*", metavar="PATH", help="a skill's folder, file or name, or a folder of skills"
    )
    parser.add_argument("--all", action="store_true", help="every skill of your own, the lowest total first")
    _add_steps(parser)
    optimizer_options.add_runner(parser)
    group = parser.add_argument_group("limits, which a run remembers")
    group.add_argument("--rounds", type=between(1, 20), metavar="N", help=f"default: {state.ROUNDS}")
    group.add_argument(
        "--size-limit",
        type=between(101, 1000),
        metavar="PERCENT",
        help=f"stop at this share of the first size, in characters (default: {state.SIZE_LIMIT})",
    )


def _add_steps(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("steps")
    edits = group.add_mutually_exclusive_group()
    edits.add_argument("--submit", nargs="?", const="", metavar="FILE", help="try the draft, or this file")
    edits.add_argument(
        "--editor",
        metavar="COMMAND",
        help="a shell command that makes each round's edit. It gets a brief on stdin, starts in a copy of the"
        " skill, and changes ./SKILL.md ($LESSONBOOK_SKILL) or prints the new file",
    )
    edits.add_argument(
        "--auto", action="store_true", help='the same, with "skill_editor" from your own config'
    )
    edits.add_argument("--reject", action="store_true", help="end the run, and put the original back")
    group.add_argument("--summary", default="", type=output.argument, help="what the submitted edit does")
    group.add_argument(
        "--rewrite", action="store_true", help="submit a full rewrite, or have the editor end with one"
    )
    group.add_argument("--approve", action="store_true", help="write the best version to the skill")
    group.add_argument(
        "--restart", action="store_true", help="take a new baseline, and clear manual_review_needed"
    )
    group.add_argument("--no-git", action="store_true", help="do not record kept rounds on a branch")
    group.add_argument(
        "--dry-run", action="store_true", help="show where the run stands; call and write nothing"
    )


def run(context: Context) -> int:
    args = context.args
    _check_usage(context)
    skills = [found for wanted in args.skills for found in optimizer_options.find(context, wanted)]
    if len(skills) == 1:
        context.emit(*_optimize(context, skills[0]))
        return 0
    if args.submit is not None or args.prompts:
        raise UsageError("--submit and --prompts are for one skill")
    answers = [
        _attempt(context, found)
        for found in sorted(skills or discovery.discover(context.workspace.root), key=_total)
    ]
    context.emit(
        [value for value, _ in answers], "\n\n".join(text for _, text in answers) or "No skill was found."
    )
    return int(any(value["status"] == "error" for value, _ in answers))


def _check_usage(context: Context) -> None:
    args = context.args
    if bool(args.skills) == args.all:
        raise UsageError("name a skill, or pass --all")
    if args.reject and (args.approve or args.restart):
        raise UsageError("--reject cannot go with --approve or --restart")
    if args.rewrite and args.submit is None and not (args.editor or args.auto):
        raise UsageError("--rewrite needs --submit, --editor or --auto")
    if args.auto and optimizer_options.agent(context, "editor") is None:
        raise LessonbookError('--auto needs "skill_editor" in your own config. Set it, or pass --editor')


def _total(found: Found) -> float:
    return marks.total(rubric.score(found.skill)) if found.skill else 0


def _attempt(context: Context, found: Found) -> Answer:
    """One skill of several: whatever goes wrong with it, the rest go on."""
    status, reason = "skip", opening.refusal(found)
    try:
        if not reason:
            return _optimize(context, found)
    except LessonbookError as error:
        status, reason = "error", str(error)
    return {
        "skill": found.name,
        "path": found.path,
        "status": status,
        "reason": reason,
    }, f"{found.name}: {status}: {reason}"


def _optimize(context: Context, found: Found) -> Answer:
    args = context.args
    suite = prompts.load(found.folder, args.prompts)
    runner = optimizer_options.runner(context, suite)
    if args.dry_run:
        return _preview(context, found, suite)
    with opening.opened(context.workspace, found, suite, runner, args.runs, args.restart) as current:
        if suite.checked and not (runner or args.no_runner or current.state.has_baseline):
            output.warn(f"{found.name} has test prompts, but without --runner no edit is tested on them")
        _step(context, current)
        for warning in current.warnings:
            output.warn(warning)
        return optimizer_status.as_dict(current), optimizer_status.as_text(current)


def _step(context: Context, current: Run) -> None:
    args = context.args
    if args.reject:
        ratchet.reject(current)
        return
    # Read first: a new baseline resets the draft.
    text = None if args.submit is None else _submitted(args.submit, current)
    ratchet.begin(current, args.rounds, args.size_limit)
    if text is not None:
        ratchet.submit(current, text, args.summary, args.rewrite, not args.no_git)
    elif (args.editor or args.auto) and (editor := optimizer_options.agent(context, "editor")):
        ratchet.drive(current, editor, args.rewrite, not args.no_git)
    if args.approve:
        ratchet.approve(current)


def _submitted(path: str, current: Run) -> str:
    if not path and not current.state.has_baseline:
        raise LessonbookError("There is no draft yet. Run this command without --submit to take the baseline")
    text, warning = read_text(path or current.folder.draft)
    current.warnings += [warning] if warning else []
    return text


def _preview(context: Context, found: Found, suite: prompts.Suite) -> Answer:
    if (reason := opening.refusal(found)) or found.skill is None:
        raise LessonbookError(reason)
    if not context.args.restart and (saved := opening.peek(context.workspace, found.skill, suite)):
        return optimizer_status.as_dict(saved), optimizer_status.as_text(saved)
    scored = rubric.score(found.skill)
    target = leverage.choose(scored, [])
    aim = f"a new run would start with {marks.label(target.name)}" if target else "nothing has leverage"
    value = {"skill": found.name, "path": found.path, "status": "dry_run", "total": marks.total(scored)}
    text = f"{found.name}: {marks.total(scored)} of {marks.out_of(scored)}; by structure alone, {aim}."
    return {**value, "next": target and {"dimension": target.name}}, text
