"""The history of each lesson on the ladder: the rung that it came to, and why."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.lesson import Lesson
    from lessonbook.store.connection import Store

_SELECT = "SELECT lessons.id, at, moves.rung, reason FROM moves JOIN lessons ON lessons.num = moves.lesson"


class Move:
    __slots__ = ("at", "lesson_id", "reason", "rung")

    def __init__(self, lesson_id: str, at: float, rung: str, reason: str) -> None:
        self.lesson_id, self.at, self.rung, self.reason = lesson_id, at, rung, reason

    def as_dict(self) -> dict[str, object]:
        return {"at": clock.iso(self.at), "rung": self.rung, "reason": self.reason}


def add(store: Store, lesson: Lesson, rung: str, reason: str) -> None:
    """Record a move. The caller sets `lesson.rung`. The same move twice in a row is recorded once."""
    reason = " ".join(redact(clean(reason)).split())
    last = store.row("SELECT rung, reason FROM moves WHERE lesson = ? ORDER BY num DESC", (lesson.num,))
    if last is None or tuple(last) != (rung, reason):
        store.execute(
            "INSERT INTO moves (lesson, at, rung, reason) VALUES (?, ?, ?, ?)",
            (lesson.num, clock.now(), rung, reason),
        )


def of_lesson(store: Store, lesson: Lesson) -> list[Move]:
    """A lesson's moves, oldest first."""
    return [Move(*row) for row in store.rows(f"{_SELECT} WHERE lesson = ? ORDER BY moves.num", (lesson.num,))]
