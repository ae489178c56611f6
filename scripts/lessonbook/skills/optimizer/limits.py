"""What an edit may never do, whatever it would score. These checks are cheap, and come before any run."""

from __future__ import annotations

from lessonbook.files.block import Block, BrokenBlock
from lessonbook.skills.document import Skill
from lessonbook.skills.optimizer import lint, substance
from lessonbook.skills.optimizer.state import State

LEEWAY = 5  # an edit may cross the size at which the ratchet stops by this many points of the first size


def largest(state: State) -> int:
    return state.first_size * (state.size_limit + LEEWAY) // 100


def breach(state: State, original: Skill, best: Skill, edited: Skill) -> str:
    """The first limit that the edit breaks, or ""."""
    if edited.text == best.text:
        return "the edit changes nothing"
    if len(edited.text) > largest(state):
        return f"it has {len(edited.text):,} characters, and the limit is {largest(state):,}; shorten it"
    return (
        _new_fault(best, edited)
        or _front_matter(best, edited)
        or _block(best, edited)
        or _purpose(original, edited)
    )


def _new_fault(best: Skill, edited: Skill) -> str:
    known = {finding.message for finding in lint.check(best)}
    for finding in lint.check(edited):
        is_fault = finding.severity == lint.ERROR or finding.rule in ("missing-file", "code-fence")
        if is_fault and finding.message not in known:
            return f"line {finding.line}: {finding.message}"
    return ""


def _front_matter(best: Skill, edited: Skill) -> str:
    """The other fields grant tools and decide where the skill loads, which no score can judge."""
    if best.problem:
        return ""
    is_misnamed = any(f.rule.endswith("name") and f.severity == lint.ERROR for f in lint.front_matter(best))
    free = {"description", "name"} if is_misnamed else {"description"}
    for key in (*best.fields, *edited.fields):
        if key not in free and best.fields.get(key) != edited.fields.get(key):
            return f"it changes {key} in the front matter, where only the description may change"
    return ""


def _block(best: Skill, edited: Skill) -> str:
    return "" if _managed(best) == _managed(edited) else "it changes the block of learned rules"


def _managed(skill: Skill) -> list[str] | None:
    try:
        return Block(skill.data, skill.path).lines()
    except BrokenBlock:
        return None


def _purpose(original: Skill, edited: Skill) -> str:
    subject = substance.read(original).terms | substance.subject_terms(original.description)
    if 2 * len(subject & substance.subject_terms(edited.text)) < len(subject):
        return "it drops over half of the skill's subject words, so its purpose has changed"
    return ""
