"""What an edit may never do, and what the ratchet tells the editor and the person who reviews a run."""

from __future__ import annotations

import textwrap

from lessonbook.files import skill_file
from lessonbook.files.block import Block, BrokenBlock
from lessonbook.files.skill_file import Skill
from lessonbook.skills.optimizer import lint, measuring, results, rubric
from lessonbook.skills.optimizer.run import BY_ROUNDS, BY_SIZE, BY_USER, REWRITE, Run, State
from lessonbook.text import commonness
from lessonbook.text.markdown import literal
from lessonbook.text.redact import redact

LEEWAY = 5  # an edit may cross the size at which the ratchet stops by this many points of the first size

_AIMS = {
    rubric.PERFORMANCE: "Make the test prompts pass: remove what misleads the agent and show the form of a"
    " right answer. Fix the cause, since other prompts may be held back.",
    rubric.FRONT_MATTER: 'Have the description say what it does, then "Use when" with a user\'s words.',
    rubric.WORKFLOW: "Put the work in numbered steps, each with its command, input and output.",
    rubric.BOUNDARIES: "Name the failures that really happen in this work, each with what to do next.",
    rubric.CHECKPOINTS: "Have the agent ask the user before what cannot be undone, and check the result.",
    rubric.SPECIFICITY: "Replace vague words with exact commands, flags, formats and amounts.",
    rubric.RESOURCES: "Correct or remove the names of missing files, and say when to open each that exists.",
    rubric.ARCHITECTURE: "Give it sections, and cut what repeats or would fit any skill.",
    REWRITE: "Write the skill anew, for the same purpose, in the structure that serves it best.",
}


def largest(state: State) -> int:
    return state.first_size * (state.size_limit + LEEWAY) // 100


def broken_limit(run: Run, version: str, data: bytes) -> str:
    """The first limit that the edit of `version` into `data` breaks, or ""."""
    old, edited, most = run.version(version), skill_file.parse(data, run.skill.path), largest(run.state)
    original = run.version(run.state.original)
    if edited.text == old.text:
        return "the edit changes nothing"
    if len(edited.text) > most:
        return f"it has {len(edited.text):,} characters, and the limit is {most:,}; shorten it"
    if reason := _new_violation(old, edited) or _front_matter(old, edited):
        return reason
    if _managed(old) != _managed(edited):
        return "it changes the block of learned rules"
    return _purpose(original, edited)


def _new_violation(best: Skill, edited: Skill) -> str:
    known = {violation.message for violation in lint.check(best)}
    for violation in lint.check(edited):
        is_serious = violation.is_error or violation.rule in ("missing-file", "code-fence")
        if is_serious and violation.message not in known:
            return f"line {violation.line}: {violation.message}"
    return ""


def _front_matter(best: Skill, edited: Skill) -> str:
    """The other fields grant tools and decide where the skill loads, which no score can judge."""
    if best.problem:
        return ""
    is_misnamed = any(f.rule.endswith("name") and f.is_error for f in lint.front_matter(best))
    free = {"description", "name"} if is_misnamed else {"description"}
    for key in (*best.fields, *edited.fields):
        if key not in free and best.fields.get(key) != edited.fields.get(key):
            return f"it changes {key} in the front matter, where only the description may change"
    return ""


def _managed(skill: Skill) -> list[str] | None:
    try:
        return Block(skill.data, skill.path).lines()
    except BrokenBlock:
        return None


def _purpose(original: Skill, edited: Skill) -> str:
    body = rubric.subject_terms(original.body)
    rare = {term for term in body if commonness.weight(term) >= commonness.SUBJECT}
    subject = rare | rubric.subject_terms(original.description)
    if 2 * len(subject & rubric.subject_terms(edited.text)) < len(subject):
        return "it drops over half of the skill's subject words, so its purpose has changed"
    return ""


def for_round(run: Run, dimension: str) -> list[str]:
    """What to aim at and within which limits. It tells nothing about the prompts that are held back."""
    state = run.state
    lines = [f"Round {len(state.decided) + 1}: {rubric.label(dimension)}. {_AIMS[dimension]}"]
    for rating in run.ratings(state.best):
        if rating.score is not None and dimension in (rating.name, REWRITE):
            lines.append(f"{rubric.label(rating.name)} is {rating.score} of 10:")
            lines += [f"  {reason}" for reason in rating.reasons]
    lines += _prompts(run)
    lines += [f"Reverted earlier: {each.reason}" for each in state.decided if each.status == results.REVERT]
    lines.append(
        "Keep the purpose, the block of learned rules, and all front matter but the description."
        f" Add no files. The text has {len(run.best.text):,} characters and may have {largest(state):,}."
    )
    return lines


def for_editor(run: Run, dimension: str) -> str:
    lines = [
        "Improve the agent skill in ./SKILL.md with one edit. Change that file in place and print one line"
        " that says what you did, or print the whole new file and nothing else.",
        *for_round(run, dimension),
    ]
    return "\n".join(lines) + f"\n\n<skill>\n{run.best.text}\n</skill>\n"


def _prompts(run: Run) -> list[str]:
    lines, graded = [], run.suite.graded
    for prompt in run.suite.prompts:
        if prompt.held_out:
            continue
        wanted = [prompt.expected, *(f"{check.kind} {check.value!r}" for check in prompt.checks)]
        lines += [f"Test prompt {prompt.id}: {prompt.text}", f"  expected: {'; '.join(filter(None, wanted))}"]
        if run.state.runner and prompt in graded:
            passed = measuring.rate(run.state.samples[run.state.best], [graded.index(prompt)])
            lines[-1] += f" ({passed:.0%} pass)"
    return lines


def choices(run: Run) -> list[str]:
    """The flags with which a person can go on from a stop, each with what it does."""
    state = run.state
    offers = []
    if state.best != state.live:
        offers.append("--approve writes the best version to the skill")
    if state.best != state.original:
        offers.append("--reject returns to the original")
    if state.stop == BY_ROUNDS:
        offers.append(f"--rounds {len(state.decided) + 1} adds a round")
    if state.stop == BY_SIZE:
        offers.append("--size-limit PERCENT lets it grow further")
    is_stuck = bool(state.decided) and state.decided[-1].status == results.REVERT
    if is_stuck and state.stop != BY_USER and all(each.dimension != REWRITE for each in state.decided):
        offers.append("--rewrite tries a full rewrite, which is kept only if it beats the best version")
    return [*offers, "--restart takes a new baseline, once you have reviewed the skill"]


def status(run: Run) -> list[str]:
    """The totals, the best version's scores and each round's outcome."""
    state, best = run.state, run.ratings(run.state.best)
    kind = f"measured, spread {run.spread}" if state.runner else "structure only; performance is unmeasured"
    moved = f"{run.total(state.original)} -> " if state.best != state.original else ""
    lines = [f"{run.skill.name}: {moved}{rubric.total(best)} of {rubric.out_of(best)} ({kind})"]
    lines += rubric.table(best, reasons=False)
    for number, each in enumerate(state.decided, 1):
        edit = f" ({each.summary})" if each.summary else ""
        lines.append(f"Round {number}, {rubric.label(each.dimension)}: {each.status}, {each.reason}{edit}")
    return lines + [f"The kept rounds are on the branch {state.branch}."] * bool(state.branch)


def for_reviewer(run: Run) -> str:
    """The text of KEEP-<skill>.md. What came from the skill or an editor stands in a code block."""
    held = "the best" if run.state.live == run.state.best else "an earlier"
    weakest = max(run.ratings(run.state.best), key=lambda rating: rating.room)
    facts = [
        *status(run),
        f"Size: {run.size_percent}% of the first",
        "Most left to gain:",
        *rubric.table([weakest]),
    ]
    lines = [
        f"# {literal(run.skill.name, 80)}: {results.MANUAL_REVIEW}\n",
        f"The ratchet stopped because {run.why_stopped()}. It leaves this skill alone until you restart it.",
        f"{literal(run.skill.path, 400)} holds {held} version.\n",
        textwrap.indent("\n".join(facts), "    "),
        "\n## Next, with `learnings skill optimize`\n",
        *(f"- {each}" for each in choices(run)),
    ]
    return redact("\n".join(lines)) + "\n"
