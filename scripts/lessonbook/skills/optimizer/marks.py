"""The eight dimensions, and a skill's marks on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

FRONT_MATTER = "front_matter"
WORKFLOW = "workflow_clarity"
BOUNDARIES = "boundary_coverage"
CHECKPOINTS = "checkpoints"
SPECIFICITY = "specificity"
RESOURCES = "resources"
ARCHITECTURE = "architecture"
PERFORMANCE = "measured_performance"
WEIGHTS = {
    FRONT_MATTER: 8,
    WORKFLOW: 15,
    BOUNDARIES: 10,
    CHECKPOINTS: 7,
    SPECIFICITY: 15,
    RESOURCES: 5,
    ARCHITECTURE: 15,
    PERFORMANCE: 25,
}


@dataclass
class Mark:
    """A score from 1 to 10, or None for a dimension that was not measured."""

    name: str
    score: float | None
    reasons: list[str] = field(default_factory=list)

    @property
    def weight(self) -> int:
        return WEIGHTS[self.name]

    @property
    def room(self) -> float:
        """The points of the total that a perfect score would add."""
        return 0 if self.score is None else round((10 - self.score) * self.weight / 10, 2)

    def as_dict(self) -> dict[str, object]:
        return {"name": self.name, "score": self.score, "weight": self.weight, "reasons": self.reasons}


class Tally:
    """Builds a mark so that every point comes with its reason and its line."""

    def __init__(self, name: str) -> None:
        self._name, self._score = name, 1.0
        self._reasons: list[str] = []

    def add(self, points: float, lines: Sequence[int], reason: str) -> None:
        shown = sorted(set(lines))
        where = ", ".join(f"{line}" for line in shown[:5]) + (" ..." if len(shown) > 5 else "")
        amount = f" ({points:+.1f})" if round(points, 1) else ""
        self._score += points
        self._reasons.append(f"line{'s' if len(shown) > 1 else ''} {where}: {reason}{amount}")

    def mark(self) -> Mark:
        return Mark(self._name, round(min(10.0, max(1.0, self._score)), 1), self._reasons)


def total(marks: Sequence[Mark]) -> float:
    return round(sum(mark.score * mark.weight / 10 for mark in marks if mark.score is not None), 1)


def out_of(marks: Sequence[Mark]) -> int:
    return sum(mark.weight for mark in marks if mark.score is not None)


def label(name: str) -> str:
    return name.replace("_", " ")
