"""Which dimension the next round should aim at."""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook.skills.optimizer import marks, results
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.state import Attempt

WORTH_A_ROUND = 3.0  # points of the total that a dimension must have left to gain
_GOOD_ENOUGH = 8.0
_TIE = 0.5
_ORDER = (
    marks.PERFORMANCE,
    marks.WORKFLOW,
    marks.CHECKPOINTS,
    marks.BOUNDARIES,
    marks.SPECIFICITY,
    marks.ARCHITECTURE,
    marks.FRONT_MATTER,
    marks.RESOURCES,
)


def choose(scored: Sequence[Mark], attempts: Sequence[Attempt]) -> Mark | None:
    """The dimension with the most to gain, or None when only low-leverage ones remain.

    One whose last round gained nothing is not tried again. Among near ties, the one that has just gained
    goes on, and otherwise what shapes the agent's work comes before what only presents it.
    """
    last = {attempt.dimension: attempt.status for attempt in attempts if attempt.scored}
    open_marks = [mark for mark in scored if _has_leverage(mark) and last.get(mark.name) != results.REVERT]
    if not open_marks:
        return None
    most = max(mark.room for mark in open_marks)
    gained = attempts[-1].dimension if attempts and attempts[-1].status == results.KEEP else ""
    tied = [mark for mark in open_marks if most - mark.room <= _TIE]
    return min(tied, key=lambda mark: (mark.name != gained, _ORDER.index(mark.name)))


def _has_leverage(mark: Mark) -> bool:
    if mark.score is None or mark.room < WORTH_A_ROUND:
        return False
    # A failing check is a fault, while the last points of structure are only more text.
    return mark.name == marks.PERFORMANCE or mark.score < _GOOD_ENOUGH
