"""Which lesson is placed in which file, and each lesson's history on the ladder."""

from __future__ import annotations

from lessonbook import clock
from lessonbook.lesson import Lesson
from lessonbook.store import lessons
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

_SELECT = "SELECT lesson, path, line, automatic, placed_at FROM rules WHERE workspace = ?"

_SELECT_MOVES = (
    "SELECT lessons.id, at, moves.rung, reason FROM moves JOIN lessons ON lessons.num = moves.lesson"
)


class Rule:
    """One placed line. `lesson` is the lesson's num; the schema explains the other fields."""

    __slots__ = ("automatic", "lesson", "line", "path", "placed_at")

    def __init__(self, lesson: int, path: str, line: str, automatic: bool, placed_at: float) -> None:
        self.lesson, self.path, self.line = lesson, path, line
        self.automatic, self.placed_at = bool(automatic), placed_at


def put(store: Store, rule: Rule) -> None:
    store.execute(
        "INSERT OR REPLACE INTO rules VALUES (?, ?, ?, ?, ?, ?)",
        (rule.lesson, store.workspace.key, rule.path, rule.line, rule.automatic, rule.placed_at),
    )


def remove(store: Store, lesson: Lesson, path: str) -> None:
    store.execute(
        "DELETE FROM rules WHERE lesson = ? AND workspace = ? AND path = ?",
        (lesson.num, store.workspace.key, path),
    )


def of_lesson(store: Store, lesson: Lesson) -> list[Rule]:
    """The lesson's lines in this workspace, oldest first."""
    rows = store.rows(f"{_SELECT} AND lesson = ? ORDER BY placed_at, path", (store.workspace.key, lesson.num))
    return [Rule(*row) for row in rows]


def placed(store: Store) -> list[Rule]:
    """Every line in this workspace, oldest first."""
    return [Rule(*row) for row in store.rows(f"{_SELECT} ORDER BY placed_at, lesson", (store.workspace.key,))]


def everywhere(store: Store, lesson: Lesson) -> list[tuple[str, str]]:
    """The workspace key and path of the lesson's lines in all the workspaces that share this store."""
    rows = store.rows("SELECT workspace, path FROM rules WHERE lesson = ? ORDER BY placed_at", (lesson.num,))
    return [(row[0], row[1]) for row in rows]


def under_review(store: Store) -> list[Lesson]:
    """The lessons whose record could move them: those repeated, marked unhelpful, or placed in a file."""
    return lessons.select(
        store,
        "WHERE num IN (SELECT lesson FROM attempts WHERE repeated"
        " UNION SELECT lesson FROM feedback WHERE NOT helpful UNION SELECT lesson FROM rules) ORDER BY num",
    )


def request_before_last_miss(store: Store, lesson: Lesson) -> str:
    """What the person had asked when the lesson was last repeated unshown; "" once that turn is pruned."""
    sql = (
        "SELECT events.text FROM attempts JOIN events ON events.session = attempts.session"
        " WHERE lesson = ? AND repeated AND NOT shown AND events.kind = 'turn'"
        " AND events.num <= attempts.event ORDER BY attempts.at DESC, events.num DESC LIMIT 1"
    )
    return store.value(sql, (lesson.num,)) or ""


class Move:
    __slots__ = ("at", "lesson_id", "reason", "rung")

    def __init__(self, lesson_id: str, at: float, rung: str, reason: str) -> None:
        self.lesson_id, self.at, self.rung, self.reason = lesson_id, at, rung, reason

    def as_dict(self) -> dict[str, object]:
        return {"at": clock.iso(self.at), "rung": self.rung, "reason": self.reason}


def add_move(store: Store, lesson: Lesson, rung: str, reason: str) -> None:
    """Record a move. The caller sets `lesson.rung`. The same move twice in a row is recorded once."""
    reason = " ".join(redact(clean(reason)).split())
    last = store.row("SELECT rung, reason FROM moves WHERE lesson = ? ORDER BY num DESC", (lesson.num,))
    if last is None or tuple(last) != (rung, reason):
        store.execute(
            "INSERT INTO moves (lesson, at, rung, reason) VALUES (?, ?, ?, ?)",
            (lesson.num, clock.now(), rung, reason),
        )


def moves_of(store: Store, lesson: Lesson) -> list[Move]:
    """A lesson's moves, oldest first."""
    return [
        Move(*row)
        for row in store.rows(f"{_SELECT_MOVES} WHERE lesson = ? ORDER BY moves.num", (lesson.num,))
    ]
