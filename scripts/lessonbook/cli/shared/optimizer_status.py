"""Where a run of `skill optimize` stands, as JSON and as text."""

from __future__ import annotations

from lessonbook.cli.shared import optimizer_options
from lessonbook.skills.optimizer import briefs, limits, marks, results
from lessonbook.skills.optimizer.run import Run


def as_dict(run: Run) -> dict[str, object]:
    state, best = run.state, run.marks(run.state.best)
    target = None if state.stop else run.target
    return {
        "skill": run.skill.name,
        "path": run.skill.path,
        "status": results.MANUAL_REVIEW if state.stop else "awaiting_edit",
        "stop": state.stop or None,
        "kind": "measured" if state.runner else "structure",
        "baseline": run.total(state.original),
        "total": marks.total(best),
        "out_of": marks.out_of(best),
        "spread": run.spread,
        "size_percent": run.size_percent,
        "dimensions": [mark.as_dict() for mark in best],
        "rounds": [
            {"round": number, "dimension": each.dimension, "status": each.status, "reason": each.reason}
            for number, each in enumerate(state.decided, 1)
        ],
        "next": target
        and {
            "dimension": target.name,
            "brief": "\n".join(briefs.for_round(run, target.name)),
            "most_characters": limits.largest(state),
        },
        "draft": run.folder.draft,
        "diff": _diff(run),
        "applied": state.live == state.best != state.original,
        "branch": state.branch or None,
        "keep_file": run.keep_path if state.stop else None,
        "results": run.log_path,
    }


def as_text(run: Run) -> str:
    state, best = run.state, run.marks(run.state.best)
    kind = f"measured, spread {run.spread}" if state.runner else "structure only; performance is unmeasured"
    moved = f"{run.total(state.original)} -> " if state.best != state.original else ""
    lines = [f"{run.skill.name}: {moved}{marks.total(best)} of {marks.out_of(best)} ({kind})"]
    lines += optimizer_options.table(best, reasons=False)
    for number, each in enumerate(state.decided, 1):
        lines.append(f"Round {number}, {marks.label(each.dimension)}: {each.status}, {each.reason}")
    if state.best != state.original:
        is_written = state.live == state.best
        lines += ["", _diff(run).rstrip("\n"), ""]
        lines.append(
            "This is written to the skill; `learnings undo` takes it back."
            if is_written
            else "The skill does not hold this yet. Show the user the diff; --approve writes it."
        )
        lines += [f"The kept rounds are on the branch {state.branch}."] if state.branch else []
    return "\n".join([*lines, "", *_next(run)])


def _next(run: Run) -> list[str]:
    state, target = run.state, run.target
    if state.stop or target is None:
        stopped = f"Stopped, {results.MANUAL_REVIEW}: {run.why_stopped()}. See {run.keep_path}"
        return [stopped, *(f"  {choice}" for choice in briefs.choices(run))]
    lines = [] if state.attempts else ["Show the user this baseline and the test prompts before you edit."]
    lines += ["A submitted draft was interrupted; --submit resumes it."] if state.pending else []
    how = f"Edit {run.folder.draft}, then run this command again with --submit."
    return [*lines, *briefs.for_round(run, target.name), how]


def _diff(run: Run) -> str:
    state = run.state
    return run.change(state.original, state.best).diff(run.workspace.root)
