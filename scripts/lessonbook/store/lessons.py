"""Lessons, and pairs that conflict. Every write redacts, and keeps what is derived from them in step."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.lesson import COLD, DOCUMENT, HOT, OPEN_STATUSES, PERSONAL_MARK, WARM, Lesson
from lessonbook.store import entities, index, jobs
from lessonbook.store.connection import Store, marks
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.redact import redact
from lessonbook.text.tokens import folded_words

# As self-improving-compound calls them, in its database and in JSON.
TIER_NAMES = {HOT: "admitted", WARM: "buffered", COLD: "sealed"}

_PROSE = ("summary", "details", "correct", "command", "fix")
_LABELS = ("pattern", "area", "signature", "source", "promoted_to", "origin")
_LISTS = {"tags": "tags", "when": "when_words", "globs": "globs", "wordings": "wordings"}
_STATE = (
    "id", "uid", "type", "status", "tier", "rung", "standing", "recurrence", "first_seen", "last_seen",
    "created_at", "updated_at", "superseded_by", "workspace", "scope", "topic",
)  # fmt: skip
_PLAIN = _STATE + _PROSE + _LABELS
_COLUMNS = (*_PLAIN, *_LISTS.values(), "extra", "fingerprint", "gist")
_INSERT = f"INSERT INTO lessons ({', '.join(_COLUMNS)}) VALUES ({marks(_COLUMNS)})"
_UPDATE = f"UPDATE lessons SET ({', '.join(_COLUMNS)}) = ({marks(_COLUMNS)}) WHERE num = ?"
_OPEN_CONFLICTS = """SELECT newer, older FROM conflicts
    JOIN lessons AS new ON new.num = newer JOIN lessons AS old ON old.num = older
    WHERE NOT dismissed AND new.superseded_by = '' AND old.superseded_by = ''
    AND 'wont_fix' NOT IN (new.status, old.status)"""


def from_row(row: sqlite3.Row) -> Lesson:
    """A lesson from a row that has all the columns of `lessons`."""
    lesson = Lesson(**{name: row[name] for name in _PLAIN}, num=row["num"])
    lesson.standing = bool(lesson.standing)
    for name, column in _LISTS.items():
        if row[column]:
            setattr(lesson, name, row[column].split("\n"))
    if row["extra"]:
        lesson.extra = json.loads(row["extra"])
    return lesson


def _to_row(lesson: Lesson) -> list[object]:
    return [
        *(getattr(lesson, name) for name in _PLAIN),
        *("\n".join(getattr(lesson, name)) for name in _LISTS),
        json.dumps(lesson.extra, ensure_ascii=False) if lesson.extra else "",
        lesson.fingerprint,
        gist(lesson),
    ]


def gist(lesson: Lesson) -> str:
    """Equal for lessons whose advice differs only in case, spacing and sentence punctuation."""
    words = (word.strip(".,;:!?`'\"。，！；") for word in folded_words(lesson.advice))
    return digest(*(word for word in words if word.strip("-–—")))


def select(store: Store, rest: str, parameters: Sequence[object] = ()) -> list[Lesson]:
    """For other store modules: the lessons of `SELECT lessons.* FROM lessons <rest>`."""
    return [from_row(row) for row in store.rows(f"SELECT lessons.* FROM lessons {rest}", parameters)]


def _first(store: Store, where: str, value: object) -> Lesson | None:
    found = select(store, f"WHERE {where} ORDER BY num LIMIT 1", (value,))
    return found[0] if found else None


def get(store: Store, num: int) -> Lesson | None:
    return _first(store, "num = ?", num)


def by_id(store: Store, id: str) -> Lesson | None:
    return _first(store, "id = ?", id)


def by_uid(store: Store, uid: str) -> Lesson | None:
    return _first(store, "uid = ?", uid)


def by_uid_prefix(store: Store, start: str, limit: int = -1) -> list[Lesson]:
    return select(store, "WHERE uid >= ? AND uid < ? LIMIT ?", (start, start + "\x7f", limit))


def by_fingerprint(store: Store, fingerprint: str) -> Lesson | None:
    return _first(store, "fingerprint = ?", fingerprint)


def by_gist(store: Store, lesson: Lesson, limit: int = 50) -> list[Lesson]:
    return select(store, "WHERE gist = ? ORDER BY num LIMIT ?", (gist(lesson), limit))


def by_signature(store: Store, signature: str, limit: int = 20) -> list[Lesson]:
    where = "WHERE signature = ? AND signature <> '' ORDER BY num DESC LIMIT ?"
    return select(store, where, (signature, limit))


def replaced_by(store: Store, lesson: Lesson) -> list[Lesson]:
    """The lessons that this one superseded, or that were merged into it."""
    return select(store, "WHERE superseded_by = ? ORDER BY num", (lesson.id,))


def moved_to_personal(store: Store) -> list[Lesson]:
    """The lessons that gave way to their copy in the user's own store."""
    return select(store, "WHERE scope = 'global' AND superseded_by GLOB ?", (f"*-{PERSONAL_MARK}[0-9]*",))


def of_type(store: Store, type: str, limit: int) -> list[Lesson]:
    return select(store, "WHERE type = ? ORDER BY num DESC LIMIT ?", (type, limit))


def by_nums(store: Store, nums: Sequence[int]) -> list[Lesson]:
    """The lessons, in the order asked for."""
    rows = store.among("SELECT * FROM lessons WHERE num IN ({})", nums)
    found = {row["num"]: from_row(row) for row in rows}
    return [found[num] for num in nums if num in found]


def find(store: Store, reference: str) -> Lesson:
    """The lesson that a person means by an ID, a uid or the start of a uid; or a refusal."""
    name = clean(reference).strip()
    if not name:
        raise LessonbookError("the ID is empty; `learnings search WORDS` shows the IDs of lessons")
    if lesson := by_id(store, name) or by_id(store, name.upper()):
        return lesson
    matches = by_uid_prefix(store, name.lower(), 2)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise LessonbookError(f"{name!r} starts the uid of several lessons; give more of it, or the ID")
    raise LessonbookError(f"entry not found: {name!r}. `learnings search WORDS` shows the IDs of lessons")


def each(store: Store, newest_first: bool = False) -> Iterator[Lesson]:
    """Every lesson and ingested text, streamed."""
    order = "last_seen DESC, created_at DESC, num DESC" if newest_first else "num"
    nums = store.column(f"SELECT num FROM lessons ORDER BY {order}")
    for start in range(0, len(nums), 500):
        yield from by_nums(store, nums[start : start + 500])


def recurring(store: Store, at_least: int = 2, limit: int = -1) -> list[Lesson]:
    """Lessons in force that came up more than once, most often first."""
    return select(
        store,
        "WHERE recurrence > 1 AND recurrence >= ? AND superseded_by = '' AND type <> 'DOC'"
        " ORDER BY recurrence DESC, last_seen DESC LIMIT ?",
        (at_least, limit),
    )


def standing(store: Store, limit: int = -1) -> list[Lesson]:
    """Standing preferences in force, most recent first."""
    return select(store, "WHERE standing AND superseded_by = '' ORDER BY last_seen DESC LIMIT ?", (limit,))


def tallies(store: Store) -> list[tuple[str, str, int]]:
    """How many entries there are of each type and tier."""
    return store.tuples("SELECT * FROM tallies WHERE count > 0")


def count(store: Store) -> int:
    return int(store.value("SELECT total(count) FROM tallies"))


def _tally(store: Store, type: str, tier: str, change: int) -> None:
    store.execute(
        "INSERT INTO tallies VALUES (?, ?, ?)"
        " ON CONFLICT (type, tier) DO UPDATE SET count = count + excluded.count",
        (type, tier, change),
    )


def sanitize(lesson: Lesson) -> Lesson:
    """Clean and redact every text field, in place. Labels and list items become single lines."""
    for name in _PROSE:
        setattr(lesson, name, _safe(getattr(lesson, name)))
    for name in _LABELS:
        setattr(lesson, name, _safe_line(getattr(lesson, name)))
    for name in _LISTS:
        setattr(lesson, name, list(filter(None, dict.fromkeys(map(_safe_line, getattr(lesson, name))))))
    lesson.extra = {_safe_line(name): _safe_value(name, value) for name, value in lesson.extra.items()}
    return lesson


def _safe(text: str) -> str:
    return redact(clean(text)).strip() if text else ""


def _safe_line(text: str) -> str:
    return " ".join(_safe(text).split()) if text else ""


def _safe_value(name: str, value: str) -> str:
    # Some values are secrets only by their name, as in "Password: hunter22".
    label = f"{_safe_line(name)}: "
    return _safe(_safe(label + value).removeprefix(label.rstrip()))


def insert(store: Store, lesson: Lesson) -> Lesson:
    """Store a draft as it is, filling in its ID, uid and dates. An ID or uid that is taken is replaced.

    It records no occurrence and looks for no duplicate; `lessons.log` does both.
    """
    sanitize(lesson)
    lesson.created_at = lesson.created_at or clock.now()
    lesson.updated_at = lesson.updated_at or lesson.created_at
    lesson.first_seen = lesson.first_seen or lesson.last_seen or clock.day(lesson.created_at)
    lesson.last_seen = lesson.last_seen or lesson.first_seen
    lesson.workspace = lesson.workspace or store.workspace.key
    if store.workspace.is_personal:
        lesson.scope = "global"
        lesson.id = lesson.id if lesson.is_personal else ""
    lesson.topic = _topic_of(lesson)
    # A savepoint for each row would make FTS5 write a segment for each, and an import slow.
    with store.together():
        if not lesson.uid or store.value("SELECT 1 FROM lessons WHERE uid = ?", (lesson.uid,)):
            lesson.uid = os.urandom(16).hex()
        lesson.id = _claim_id(store, lesson)
        lesson.num = store.execute(_INSERT, _to_row(lesson)).lastrowid or 0
        _tally(store, lesson.type, lesson.tier, 1)
        index.add(store, lesson)
        entities.link(store, lesson)
        seen_at = clock.now() if lesson.last_seen == clock.today() else clock.start_of(lesson.last_seen)
        entities.warm(store, lesson.num, seen_at, max(lesson.recurrence, 1))
        _queue_topic(store, lesson)
    return lesson


def _claim_id(store: Store, lesson: Lesson) -> str:
    wanted = lesson.id or (lesson.uid[:12] if lesson.type == DOCUMENT else "")
    while not wanted or store.value("SELECT 1 FROM lessons WHERE id = ?", (wanted,)):
        day = lesson.first_seen if lesson.id else clock.day(lesson.created_at)
        prefix = f"{lesson.type}-{day.replace('-', '')}"
        highest = store.value("SELECT highest FROM id_counters WHERE prefix = ?", (prefix,)) or 0
        wanted = f"{prefix}-{PERSONAL_MARK * store.workspace.is_personal}{highest + 1:03d}"
        reserve_id(store, wanted)
    reserve_id(store, wanted)
    return wanted


def reserve_id(store: Store, id: str) -> None:
    """Keep this ID, and the lower ones of its day, from being given to a new lesson."""
    prefix, _, number = id.rpartition("-")
    number = number.removeprefix(PERSONAL_MARK) if store.workspace.is_personal else number
    if prefix and number.isascii() and number.isdigit() and len(number) < 10:
        store.execute(
            "INSERT INTO id_counters VALUES (?, ?)"
            " ON CONFLICT (prefix) DO UPDATE SET highest = max(highest, excluded.highest)",
            (prefix, int(number)),
        )


def update(store: Store, lesson: Lesson) -> None:
    """Write every field of a stored lesson. Read it inside the same transaction, or a change may be lost."""
    with store.transaction():
        old = get(store, lesson.num)
        if old is None:
            raise LessonbookError(f"{lesson.id} was forgotten while this command ran")
        sanitize(lesson)
        lesson.topic = _topic_of(lesson)
        lesson.updated_at = clock.now()
        store.execute(_UPDATE, (*_to_row(lesson), lesson.num))
        _tally(store, old.type, old.tier, -1)
        _tally(store, lesson.type, lesson.tier, 1)
        if any(getattr(old, name) != getattr(lesson, name) for name in (*_PROSE, "pattern", "area", *_LISTS)):
            index.remove(store, lesson.num)
            index.add(store, lesson)
            entities.link(store, lesson)
        if old.topic != lesson.topic:
            _queue_topic(store, old)
        _queue_topic(store, lesson)


def delete(store: Store, lesson: Lesson) -> None:
    """Remove the row and what refers to it. `erasure` also removes its text from everywhere else."""
    with store.transaction():
        index.remove(store, lesson.num)
        entities.unlink(store, lesson.num)
        _tally(store, lesson.type, lesson.tier, -1)
        store.execute("DELETE FROM lessons WHERE num = ?", (lesson.num,))
        _queue_topic(store, lesson)


def _topic_of(lesson: Lesson) -> str:
    """A lesson's place in the topic trees: its area, then its key's namespace, joined by " > "."""
    namespace = lesson.pattern.replace(".", ":").partition(":")[0].lower()
    path = [f"area:{lesson.area.lower().replace(' > ', ' ')}"] if lesson.area else []
    if namespace:
        path.append(f"pattern-key:{namespace}")
    return " > ".join(path) or (f"source:{lesson.source}" if lesson.source else f"type:{lesson.type.lower()}")


def _queue_topic(store: Store, lesson: Lesson) -> None:
    jobs.enqueue(store, jobs.EXTRACT, {"chunk_id": lesson.uid, "topic": lesson.topic}, digest(lesson.topic))


def add_occurrence(store: Store, lesson: Lesson, key: str = "", at: float = 0.0, session: str = "") -> bool:
    """Record evidence without changing the count. Return False if this key was recorded before."""
    at = at or clock.now()
    row = (lesson.num, key or os.urandom(8).hex(), at, clock.day(at), _safe_line(session))
    return store.execute("INSERT OR IGNORE INTO occurrences VALUES (?, ?, ?, ?, ?)", row).rowcount == 1


def copy_occurrences(store: Store, lesson: Lesson, target: Lesson) -> int:
    """Give `target` the lesson's evidence. Return how many pieces it had already."""
    rows = "SELECT ?, key, at, day, session FROM occurrences WHERE lesson = ?"
    copied = store.execute(f"INSERT OR IGNORE INTO occurrences {rows}", (target.num, lesson.num)).rowcount
    return count_occurrences(store, lesson) - copied


def count_occurrences(store: Store, lesson: Lesson) -> int:
    """How many times the lesson was seen to come up on this machine."""
    return int(store.value("SELECT count(*) FROM occurrences WHERE lesson = ?", (lesson.num,)))


def recur(store: Store, lesson: Lesson, key: str = "", at: float = 0.0, session: str = "") -> bool:
    """The world raised the lesson again: count it, once for each `key`, and make it HOT again.

    A resolved lesson is reopened. `lesson` must be freshly read; it is updated in place.
    """
    at = at or clock.now()
    with store.transaction():
        if not add_occurrence(store, lesson, key, at, session):
            return False
        day = clock.day(at)
        if lesson.status == "resolved" and day >= lesson.last_seen:
            lesson.status = "pending"
        lesson.recurrence += 1
        lesson.first_seen, lesson.last_seen = min(lesson.first_seen, day), max(lesson.last_seen, day)
        if lesson.status in OPEN_STATUSES and day == lesson.last_seen:
            lesson.tier = HOT
        update(store, lesson)
        entities.warm(store, lesson.num, at)
    return True


def spread(store: Store, lesson: Lesson) -> int:
    """In how many sessions, or on how many days, the lesson came up: whichever is more.

    Occurrences that were counted but not recorded, because the count was imported or set by a person,
    are taken to be separate.
    """
    row = store.rows(
        "SELECT count(*), count(DISTINCT day), count(DISTINCT nullif(session, '')) FROM occurrences"
        " WHERE lesson = ?",
        (lesson.num,),
    )[0]
    return int(max(row[1], row[2]) + max(lesson.recurrence - row[0], 0))


def unseen_since(store: Store, tier: str, day: str) -> list[tuple[str, str]]:
    """The ID and last-seen date of each lesson of a tier that was last seen on `day` or earlier."""
    sql = "SELECT id, last_seen FROM lessons WHERE tier = ? AND last_seen <= ? ORDER BY last_seen, num"
    return store.tuples(sql, (tier, day))


def move_to_tier(store: Store, tier: str, new_tier: str, day: str) -> None:
    """Move the lessons that `unseen_since` lists."""
    where = "WHERE tier = ? AND last_seen <= ?"
    with store.transaction():
        moved = store.rows(f"SELECT type, count(*) FROM lessons {where} GROUP BY type", (tier, day))
        for type, count in moved:
            _tally(store, type, tier, -count)
            _tally(store, type, new_tier, count)
        store.execute(f"UPDATE lessons SET tier = ? {where}", (new_tier, tier, day))


def census(store: Store) -> list[tuple[str, str, int, int, int]]:
    """Groups of lessons as (area, tier, recurrence, 1 if it has a pattern key, how many)."""
    sql = "SELECT area, tier, recurrence, pattern <> '', count(*) FROM lessons GROUP BY 1, 2, 3, 4"
    return store.tuples(sql)


def created_between(store: Store, start: float, end: float, limit: int) -> list[Lesson]:
    """This workspace's lessons from a stretch of time. Only the newest are searched, as time has no index."""
    where = "WHERE num > ? AND workspace = ? AND created_at BETWEEN ? AND ? ORDER BY num LIMIT ?"
    return select(store, where, (newest(store) - 1000, store.workspace.key, start, end, limit))


def learned_between(store: Store, start: float, end: float, limit: int) -> tuple[list[Lesson], int]:
    """The first lessons that were learned here on one day, and how many more there are.

    An imported one was first seen on another day.
    """
    where = (
        "WHERE workspace = ? AND created_at >= ? AND created_at < ? AND type != ? AND origin = ''"
        " AND first_seen = ?"
    )
    arguments = (store.workspace.key, start, end, DOCUMENT, clock.day(start))
    first = select(store, f"{where} ORDER BY num LIMIT ?", (*arguments, limit))
    if len(first) < limit:
        return first, 0
    return first, store.value(f"SELECT count(*) FROM lessons {where}", arguments) - limit


def newest(store: Store) -> int:
    """The highest lesson number so far."""
    return int(store.value("SELECT max(num) FROM lessons") or 0)


def add_conflict(store: Store, first: int, second: int) -> None:
    store.execute("INSERT OR IGNORE INTO conflicts VALUES (max(?1, ?2), min(?1, ?2), 0)", (first, second))


def replace_conflicts(store: Store, num: int, others: list[int]) -> None:
    """Make these the open conflicts of a lesson that was reworded."""
    store.execute("DELETE FROM conflicts WHERE ? IN (newer, older) AND NOT dismissed", (num,))
    for other in others:
        add_conflict(store, num, other)


def dismiss_conflict(store: Store, first: int, second: int) -> None:
    """Both hold, so stop naming the pair."""
    store.execute("INSERT OR REPLACE INTO conflicts VALUES (max(?1, ?2), min(?1, ?2), 1)", (first, second))


def opposing(store: Store, lesson: Lesson) -> list[Lesson]:
    """The lessons in force that contradict this one."""
    rows = store.rows(f"{_OPEN_CONFLICTS} AND (newer = ?1 OR older = ?1)", (lesson.num,))
    return by_nums(store, [num for row in rows for num in row if num != lesson.num])


def open_conflicts(store: Store, limit: int) -> list[tuple[Lesson, Lesson]]:
    """The latest open pairs, as (newer, older)."""
    pairs = store.tuples(f"{_OPEN_CONFLICTS} ORDER BY newer DESC LIMIT ?", (limit,))
    return [(newer, older) for newer, older in (by_nums(store, pair) for pair in pairs)]
