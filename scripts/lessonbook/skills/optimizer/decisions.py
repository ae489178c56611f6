"""What to do next with each skill, read from the rows of its latest run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lessonbook.skills.optimizer import marks, results
from lessonbook.skills.optimizer.results import ALL_ROUNDS, BASELINE, KEEP, REVERT, Row

CONTINUE, LOCAL_OPTIMUM, REWRITE_BY_HAND, UNRELIABLE = CLASSES = (
    "continue", "local_optimum", "rewrite_by_hand", "score_unreliable",
)  # fmt: skip

_WIDE_SPREAD = 7.5  # a third of all that performance can move the total
_WRONG_STRUCTURE = 0.5


@dataclass(frozen=True)
class Story:
    """A skill's rows from its last baseline on."""

    rows: list[Row]

    @property
    def skill(self) -> str:
        return self.rows[0].skill

    @property
    def rounds(self) -> list[Row]:
        return [row for row in self.rows if results.is_round(row)]

    @property
    def kept(self) -> list[Row]:
        is_rejected = any(row.dimension == ALL_ROUNDS for row in self.rows)
        return [] if is_rejected else [row for row in self.rounds if row.status == KEEP]

    @property
    def best(self) -> Row:
        return (self.kept or self.rows[:1])[-1]

    @property
    def before(self) -> float | None:
        first = self.rows[0]
        return first.score if first.status == BASELINE else results.number(first.old_score)

    @property
    def after(self) -> float | None:
        return self.best.score if self.kept else self.before

    @property
    def out_of(self) -> int:
        return marks.out_of(self.best.marks) or 100

    @property
    def is_comparable(self) -> bool:
        """Whether the first total and the best are of one kind."""
        return len({row.eval_mode for row in (self.rows[0], *self.kept)}) == 1

    @property
    def gain(self) -> float | None:
        if self.before is None or self.after is None or not self.is_comparable:
            return None
        return round(self.after - self.before, 1)

    @property
    def is_stopped(self) -> bool:
        return self.rows[-1].status == results.MANUAL_REVIEW or self.rows[-1].dimension == ALL_ROUNDS

    def decide(self) -> tuple[str, str]:
        """Return one of `CLASSES`, and the reason."""
        if doubt := self._doubt():
            return UNRELIABLE, doubt
        last = [row.status for row in self.rounds[-2:]]
        is_spent = self.is_stopped and "low-leverage" in self.rows[-1].note
        if last[-1:] == [KEEP] and self.kept and not is_spent:
            return CONTINUE, "its last round gained"
        if not self.is_stopped and last != [REVERT, REVERT]:
            return CONTINUE, "one revert is not yet a plateau" if last else "it has had no round yet"
        if (self.after or 0) < _WRONG_STRUCTURE * self.out_of:
            return REWRITE_BY_HAND, "it scores under half, and small edits have stopped helping"
        return (
            LOCAL_OPTIMUM,
            "only low-leverage dimensions remain" if is_spent else "its last round gained nothing",
        )

    def _doubt(self) -> str:
        if self.after is None:
            return "it was never scored"
        if not self.is_comparable:
            return "its totals mix real and dry runs"
        if self.best.rubric_mode == "fallback":
            return "it was scored without the rubric"
        if self.best.eval_mode != results.MEASURED and not self.best.marks:
            return "its scores are judged, and its runs were imagined"
        if self.best.spread > _WIDE_SPREAD and (self.gain or 0) <= self.best.spread:
            return f"its baseline's runs spread over {self.best.spread} points; add prompts or checks"
        return ""

    def as_dict(self) -> dict[str, object]:
        decision, reason = self.decide()
        return {
            "skill": self.skill,
            "class": decision,
            "reason": reason,
            "before": self.before,
            "after": self.after,
            "gain": self.gain,
            "out_of": self.out_of,
            "rounds": len(self.rounds),
            "kept": len(self.kept),
            "eval_mode": self.best.eval_mode,
            "manual_review_needed": self.is_stopped,
        }


def stories(rows: Sequence[Row]) -> list[Story]:
    latest: dict[str, list[Row]] = {}
    for row in rows:
        if row.status == BASELINE:
            latest[row.skill] = []
        latest.setdefault(row.skill, []).append(row)
    return [Story(latest[skill]) for skill in sorted(latest)]
