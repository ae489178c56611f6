"""Which lesson is placed in which file, its moves on the ladder, and checks stated for written rules."""

from __future__ import annotations

from typing import NamedTuple

from lessonbook import clock
from lessonbook.lesson import Lesson
from lessonbook.store import lessons
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact


class PlacedLine(NamedTuple):
    """A lesson's line in a file. `lesson` is the lesson's num; the schema explains the other fields."""

    lesson: int
    path: str
    line: str
    automatic: bool
    placed_at: float


class Move(NamedTuple):
    """One step in a lesson's history on the ladder."""

    at: float
    rung: str
    reason: str

    def as_dict(self) -> dict[str, object]:
        return {**self._asdict(), "at": clock.iso(self.at)}


def _placed_lines(store: Store, rest: str, *parameters: object) -> list[PlacedLine]:
    sql = f"SELECT lesson, path, line, automatic, placed_at FROM rules WHERE workspace = ? {rest}"
    rows = store.rows(sql, (store.workspace.key, *parameters))
    return [PlacedLine(num, path, line, bool(automatic), at) for num, path, line, automatic, at in rows]


def put(store: Store, rule: PlacedLine) -> None:
    row = (rule.lesson, store.workspace.key, rule.path, rule.line, rule.automatic, rule.placed_at)
    store.execute("INSERT OR REPLACE INTO rules VALUES (?, ?, ?, ?, ?, ?)", row)


def remove(store: Store, lesson: Lesson, path: str) -> None:
    sql = "DELETE FROM rules WHERE lesson = ? AND workspace = ? AND path = ?"
    store.execute(sql, (lesson.num, store.workspace.key, path))


def of_lesson(store: Store, lesson: Lesson) -> list[PlacedLine]:
    """The lesson's lines in this workspace, oldest first."""
    return _placed_lines(store, "AND lesson = ? ORDER BY placed_at, path", lesson.num)


def placed(store: Store) -> list[PlacedLine]:
    """Every line in this workspace, oldest first."""
    return _placed_lines(store, "ORDER BY placed_at, lesson")


def everywhere(store: Store, lesson: Lesson) -> list[tuple[str, str]]:
    """The workspace key and path of the lesson's lines in all the workspaces that share this store."""
    sql = "SELECT workspace, path FROM rules WHERE lesson = ? ORDER BY placed_at"
    return store.tuples(sql, (lesson.num,))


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


def add_move(store: Store, lesson: Lesson, rung: str, reason: str) -> None:
    """Record a move. The caller sets `lesson.rung`. The same move twice in a row is recorded once."""
    reason = " ".join(redact(clean(reason)).split())
    last = store.row("SELECT rung, reason FROM moves WHERE lesson = ? ORDER BY num DESC", (lesson.num,))
    if last is None or tuple(last) != (rung, reason):
        store.execute("INSERT INTO moves VALUES (NULL, ?, ?, ?, ?)", (lesson.num, clock.now(), rung, reason))


def moves_of(store: Store, lesson: Lesson) -> list[Move]:
    """A lesson's moves, oldest first."""
    rows = store.rows("SELECT at, rung, reason FROM moves WHERE lesson = ? ORDER BY num", (lesson.num,))
    return [Move(*row) for row in rows]


def stated_checks(store: Store) -> dict[str, str]:
    """The JSON of the checks that were stated for this workspace's written rules, by the rule's key."""
    sql = "SELECT key, checks FROM stated_checks WHERE workspace = ?"
    return dict(store.tuples(sql, (store.workspace.key,)))


def state_checks(store: Store, key: str, checks: str | None) -> None:
    """Keep a rule's checks, or with None drop them."""
    store.execute("DELETE FROM stated_checks WHERE workspace = ? AND key = ?", (store.workspace.key, key))
    if checks is not None:
        store.execute("INSERT INTO stated_checks VALUES (?, ?, ?)", (store.workspace.key, key, checks))
