"""`skill optimize`, the ratchet, and `skill results`, its log."""

from __future__ import annotations

import os
from argparse import Namespace
from collections import Counter
from dataclasses import asdict

from lessonbook import atomic
from lessonbook.cli import output, skill_scores
from lessonbook.cli.context import Context
from lessonbook.cli.options import flag, number_between, one_of, option, section, text_option
from lessonbook.cli.parser import command
from lessonbook.cli.skill_scores import Answer
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files.reading import read_text
from lessonbook.skills import discovery
from lessonbook.skills.discovery import Found
from lessonbook.skills.optimizer import briefs, prompts, ratchet, results, rubric, run
from lessonbook.skills.optimizer.measuring import Ungraded
from lessonbook.skills.optimizer.results import History, Row
from lessonbook.skills.optimizer.run import Run


def as_dict(run: Run) -> dict[str, object]:
    state, best = run.state, run.ratings(run.state.best)
    target = None if state.stop else run.target
    return {
        "skill": run.skill.name,
        "path": run.skill.path,
        "status": results.MANUAL_REVIEW if state.stop else "awaiting_edit",
        "stop": state.stop or None,
        "kind": "measured" if state.runner else "structure",
        "baseline": run.total(state.original),
        **rubric.summary(best),
        "spread": run.spread,
        "size_percent": run.size_percent,
        "rounds": [
            {"round": number, "dimension": each.dimension, "status": each.status, "reason": each.reason}
            for number, each in enumerate(state.decided, 1)
        ],
        "next": target
        and {
            "dimension": target.name,
            "brief": "\n".join(briefs.for_round(run, target.name)),
            "most_characters": briefs.largest(state),
        },
        "draft": run.folder.draft,
        "diff": _diff(run),
        "applied": state.live == state.best != state.original,
        "branch": state.branch or None,
        "keep_file": run.keep_path if state.stop else None,
        "results": run.log_path,
    }


def as_text(run: Run) -> str:
    state, lines = run.state, briefs.status(run)
    if state.best != state.original:
        written = "This is written to the skill; `learnings undo` takes it back."
        waiting = "The skill does not hold this yet. Show the user the diff; --approve writes it."
        lines += ["", _diff(run), written if state.live == state.best else waiting]
    return "\n".join([*lines, "", *_next(run)])


def _next(run: Run) -> list[str]:
    state, target = run.state, run.target
    if state.stop or target is None:
        stopped = f"Stopped, {results.MANUAL_REVIEW}: {run.why_stopped()}. See {run.keep_path}"
        return [stopped, *(f"  {choice}" for choice in briefs.choices(run))]
    lines = [] if state.attempts else ["Show the user this baseline and the test prompts before you edit."]
    lines += ["A submitted draft is undecided; --submit resumes it."] if state.pending else []
    how = f"Edit {run.folder.draft}, then run this command again with --submit."
    return [*lines, *briefs.for_round(run, target.name), how]


def _diff(run: Run) -> str:
    state = run.state
    return run.change(state.original, state.best).diff(run.workspace.root)


@command("skill optimize")
@option("skills PATH", "a skill's folder, file or name, or a folder of skills", nargs="*")
@flag("--all", "every skill of your own, those with trouble in use first")
@section(
    "steps",
    one_of(
        option("--submit FILE", "try the draft, or this file", nargs="?", const=""),
        option(
            "--editor COMMAND",
            "a shell command that makes each round's edit. It gets a brief on stdin, starts in a copy of the"
            " skill, and changes ./SKILL.md ($LESSONBOOK_SKILL) or prints the new file",
        ),
        flag("--auto", 'the same, with "skill_editor" from your own config'),
        flag("--reject", "end the run, and put the original back"),
    ),
    text_option("--summary", "what the submitted edit does", default=""),
    flag("--rewrite", "submit a full rewrite, or have the editor end with one"),
    flag("--approve", "write the best version to the skill"),
    flag("--restart", "take a new baseline, and clear manual_review_needed"),
    flag("--no-git", "do not record kept rounds on a branch"),
    flag("--dry-run", "show where the run stands; call and write nothing"),
)
@skill_scores.MEASURING
@section(
    "limits, which a run remembers",
    option("--rounds N", f"default: {run.ROUNDS}", type=number_between(1, 20)),
    option(
        "--size-limit PERCENT",
        f"stop at this share of the first size, in characters (default: {run.SIZE_LIMIT})",
        type=number_between(101, 1000),
    ),
)
def run_skill_optimize(context: Context, args: Namespace) -> int:
    """Improve a skill round by round, keeping only the edits that measure better.

    The first call takes a baseline, locks test-prompts.json, and names a draft file and the dimension to aim
    at. Edit the draft and call again with --submit, or give --editor to have every round made for you. The
    skill itself changes only with --approve. A killed run resumes when you repeat the command. Commands are
    never saved, so give --runner at every step or put it in your own config.

    Example: learnings skill optimize .claude/skills/deploy --runner "claude -p" --editor "claude -p"
    """
    _check_usage(context, args)
    skills = [found for wanted in args.skills for found in skill_scores.find_skill(context, wanted)]
    if len(skills) == 1:
        return context.emit(*_optimize(context, skills[0]))
    if args.submit is not None:
        raise UsageError("--submit is for one skill")
    skills = skills or discovery.discover(context.workspace.root)
    return skill_scores.for_each(context, skills, lambda found: _unless_refused(context, found), "\n\n")


def _check_usage(context: Context, args: Namespace) -> None:
    if bool(args.skills) == args.all:
        raise UsageError("name a skill, or pass --all")
    if args.reject and (args.approve or args.restart):
        raise UsageError("--reject cannot go with --approve or --restart")
    if args.rewrite and args.submit is None and not (args.editor or args.auto):
        raise UsageError("--rewrite needs --submit, --editor or --auto")
    if args.auto and skill_scores.command_for(context, "editor") is None:
        raise LessonbookError('--auto needs "skill_editor" in your own config. Set it, or pass --editor')


def _unless_refused(context: Context, found: Found) -> Answer:
    reason = run.refusal(found)
    skipped = skill_scores.status_of(found, "skip", reason=reason)
    return (skipped, f"{found.name}: skip: {reason}") if reason else _optimize(context, found)


def _optimize(context: Context, found: Found) -> Answer:
    args = context.args
    suite = skill_scores.suite_for(context, found.folder)
    evaluator = skill_scores.evaluator_for(context, found.path, suite, "grading")
    if args.dry_run:
        return _preview(context, found, suite)
    with run.opened(context.workspace, found, suite, evaluator, args.runs, args.restart) as current:
        if suite.graded and not (evaluator or args.no_runner or current.state.has_baseline):
            output.warn(f"{found.name} has test prompts, but without --runner no edit is tested on them")
        try:
            _step(context, current)
        except Ungraded as waiting:
            current.save()
            return skill_scores.ask_for_grades(found, waiting)
        finally:
            output.warn(*current.warnings)
        return as_dict(current), as_text(current)


def _step(context: Context, current: Run) -> None:
    args = context.args
    if args.reject:
        ratchet.reject(current)
        return
    # Read first: a new baseline resets the draft.
    text = None if args.submit is None else _submitted(args.submit, current)
    current.use_git = not args.no_git
    ratchet.begin(current, args.rounds, args.size_limit)
    if text is not None:
        ratchet.submit(current, text, args.summary, args.rewrite)
    elif (args.editor or args.auto) and (editor := skill_scores.command_for(context, "editor")):
        ratchet.drive(current, editor, args.rewrite)
    elif args.grades:
        ratchet.resume(current)
    if args.approve:
        ratchet.approve(current)


def _submitted(path: str, current: Run) -> str:
    if not path and not current.state.has_baseline:
        raise LessonbookError("There is no draft yet. Run this command without --submit to take the baseline")
    return read_text(path or current.folder.draft)


def _preview(context: Context, found: Found, suite: prompts.Suite) -> Answer:
    if (reason := run.refusal(found)) or found.skill is None:
        raise LessonbookError(reason)
    if not context.args.restart and (saved := run.peek(context.workspace, found.skill, suite)):
        return as_dict(saved), as_text(saved)
    scored = rubric.score(found.skill)
    target = run.choose_aim(scored, [])
    aim = f"a new run would start with {rubric.label(target.name)}" if target else "nothing has leverage"
    value = skill_scores.status_of(found, "dry_run", total=rubric.total(scored))
    text = f"{found.name}: {skill_scores.points(scored)}; by structure alone, {aim}."
    return {**value, "next": target and {"dimension": target.name}}, text


@command("skill results")
@text_option("skill NAME", "default: every skill", nargs="?")
@option("--file TSV", "a log in the 9- or 11-column layout (default: that of `skill optimize`)")
@option("--card FILE.svg", "write one skill's scores before and after")
def run_skill_results(context: Context, args: Namespace) -> int:
    """Sort optimised skills into four decision classes, and draw a result card.

    The classes are continue, local_optimum, rewrite_by_hand and score_unreliable. Naming a skill also lists
    its rows of results.tsv.

    Example: learnings skill results deploy --card deploy.svg
    """
    rows, unread = _rows(context, args)
    histories = results.histories(rows)
    counts = _counts(rows)
    lines = [line for name in results.CLASSES for line in _group(name, histories)]
    lines.append(", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in counts.items()))
    if args.skill:
        lines += ["", *(_as_line(row) for row in rows)]
    if args.card:
        _draw(args.card, histories)
        lines.append(f"Wrote {args.card}")
    answer = {
        "skills": [history.as_dict() for history in histories],
        "counts": counts,
        "rows": [asdict(row) for row in rows],
        "unread_lines": unread,
    }
    lines = lines if rows else ["No results yet. `learnings skill optimize` makes them."]
    return context.emit(answer, *lines)


def _rows(context: Context, args: Namespace) -> tuple[list[Row], list[int]]:
    path = args.file or run.home(context.workspace, "results.tsv")
    rows, unread = results.read(path) if args.file or os.path.lexists(path) else ([], [])
    numbers = [number for number, _ in unread]
    if unread:
        listed = ", ".join(map(str, numbers[:5]))
        problem = f"{path}: line {listed} is not a row of 9 or 11 columns between tabs"
        if not rows:
            raise LessonbookError(problem)
        output.warn(f"{problem}; {len(unread)} line(s) left out")
    if args.skill:
        known = sorted({row.skill for row in rows})
        name = args.skill if args.skill in known else os.path.basename(os.path.abspath(args.skill))
        if name not in known:
            others = ", ".join(known) or "none"
            raise LessonbookError(f"{path} has no row for {args.skill!r}; it has: {others}")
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


def _group(name: str, histories: list[History]) -> list[str]:
    lines = [
        f"  {history.skill}: {history.before} -> {history.after} of {history.out_of}; {history.decide()[1]}"
        + (f" [{results.MANUAL_REVIEW}]" if history.is_stopped else "")
        for history in histories
        if history.decide()[0] == name
    ]
    return [rubric.label(name).capitalize(), *lines] if lines else []


def _as_line(row: Row) -> str:
    return f"{row.timestamp}  {row.status}  {row.old_score} -> {row.new_score}  {row.dimension}  {row.words}"


def _draw(path: str, histories: list[History]) -> None:
    if not path.lower().endswith(".svg"):
        raise UsageError("--card takes a file whose name ends in .svg")
    if len(histories) != 1:
        raise LessonbookError(f"A card shows one skill, and {len(histories)} have results. Name one")
    atomic.write_text(path, results.card(histories[0]), atomic.ORDINARY)
