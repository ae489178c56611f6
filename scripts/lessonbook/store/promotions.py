"""The approval queue: rules, triggers, pauses, guard removals, edits and free-text proposals."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.lesson import Lesson
from lessonbook.store.connection import Store, marks
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.redact import redact

RULE, TRIGGER, PAUSE, GUARD_REMOVAL, EDIT, PROPOSAL, RETIRE, PERSONAL = KINDS = (
    "rule", "trigger", "pause", "guard_removal", "edit", "proposal", "retire", "personal",
)  # fmt: skip

PENDING = "pending"
OPEN = (PENDING, "pending_review")  # the second is how memory-pipeline.py starts its own
APPLIED = "applied"
DISMISSED = "dismissed"  # a person said no
WITHDRAWN = "withdrawn"  # its reason went away before anybody decided

_TEXTS = ("status", "source", "target", "reason", "patch_summary", "note")
_PLAIN = ("id", "kind", "key", "lesson", *_TEXTS, "confidence", "evidence", "created_at", "updated_at")
_COLUMNS = (*_PLAIN, "payload")


class Item:
    """One matter to decide: a row of the queue, or a draft while `num` is 0.

    key       What makes it the same matter again: by default its lesson, or else source, target and reason.
    lesson    The num of the lesson that it is about, if any.
    evidence  The count that it rests on, such as the lesson's recurrence.
    payload   What approving it needs. It is stored as given, so the caller redacts it.
    """

    __slots__ = (*_COLUMNS, "num")

    def __init__(
        self,
        kind: str,
        source: str,
        target: str = "",
        reason: str = "",
        *,
        patch_summary: str = "",
        lesson: int | None = None,
        key: str = "",
        status: str = PENDING,
        note: str = "",
        confidence: float = 0.5,
        evidence: int = 0,
        payload: dict[str, Any] | None = None,
        created_at: float = 0.0,
        updated_at: float = 0.0,
        id: str = "",
        num: int = 0,
    ) -> None:
        self.num, self.id, self.kind, self.key, self.lesson = num, id, kind, key, lesson
        self.source, self.target, self.reason, self.patch_summary = source, target, reason, patch_summary
        self.status, self.note, self.confidence, self.evidence = status, note, confidence, evidence
        self.payload = payload or {}
        self.created_at, self.updated_at = created_at, updated_at

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    def as_dict(self) -> dict[str, object]:
        """The item as memory-pipeline.py's promotion-queue.json lists it, plus its kind."""
        return {
            "id": self.id,
            "created_at": clock.iso(self.created_at),
            "updated_at": clock.iso(self.updated_at),
            **{name: getattr(self, name) for name in _TEXTS if name != "note" or self.note},
            "confidence": self.confidence,
            "kind": self.kind,
        }


def add(store: Store, draft: Item) -> tuple[Item, bool]:
    """Queue a draft and return (it, True), or (the stored item, False) if its matter or ID is known.

    A closed item counts as known, so what a person dismissed does not come back by itself.
    """
    _sanitize(draft)
    draft.key = draft.key or str(draft.lesson or digest(draft.source, draft.target, draft.reason))
    draft.created_at = draft.created_at or clock.now()
    draft.updated_at = draft.updated_at or draft.created_at
    day = clock.iso(draft.created_at)[:10].replace("-", "")
    own = [PERSONAL] * store.workspace.is_personal  # Its items are listed among each project's.
    code = digest(draft.kind, draft.key, *own, length=10)
    draft.id = redact(clean(draft.id)).strip() or f"PROMO-{day}-{code}"
    with store.transaction():
        if known := by_key(store, draft.kind, draft.key) or by_id(store, draft.id):
            return known, False
        sql = f"INSERT INTO promotions ({', '.join(_COLUMNS)}, workspace) VALUES ({marks(_COLUMNS)}, ?)"
        draft.num = store.execute(sql, (*_to_row(draft), store.workspace.key)).lastrowid or 0
    return draft, True


def update(store: Store, item: Item) -> None:
    """Write every field of a stored item."""
    _sanitize(item)
    item.updated_at = clock.now()
    sql = f"UPDATE promotions SET ({', '.join(_COLUMNS)}) = ({marks(_COLUMNS)}) WHERE num = ?"
    store.execute(sql, (*_to_row(item), item.num))


def mark(store: Store, item: Item, status: str, note: str = "") -> None:
    """Give an item any status. An empty note keeps the one that it has."""
    item.status, item.note = status, note or item.note
    update(store, item)


def by_id(store: Store, id: str) -> Item | None:
    return next(iter(_select(store, "id = ?", (clean(id),))), None)


def by_key(store: Store, kind: str, key: str) -> Item | None:
    return next(iter(_select(store, "kind = ? AND key = ?", (kind, key))), None)


def of_lesson(store: Store, lesson: Lesson, kind: str) -> Item | None:
    """The lesson's item of this kind, open or closed."""
    return by_key(store, kind, str(lesson.num))


def find(store: Store, reference: str) -> Item:
    """The item that a person means by its ID, or by the ID of the lesson that it is about; or a refusal."""
    name = clean(reference).strip()
    if item := by_id(store, name):
        return item
    about = _select(store, "lesson = (SELECT num FROM lessons WHERE id IN (?, ?))", (name, name.upper()))
    found = [item for item in about if item.is_open] or about[-1:]
    if len(found) == 1:
        return found[0]
    if found:
        choices = ", ".join(f"{item.id} ({item.kind})" for item in found)
        raise LessonbookError(f"several items wait for {name}; name one: {choices}")
    raise LessonbookError(f"nothing in the queue is called {name!r}. `learnings queue list` shows the IDs")


def waiting(store: Store, kind: str = "") -> list[Item]:
    """The open items, of one kind or of all, oldest first."""
    return _select(store, f"status IN ({marks(OPEN)}) AND ? IN ('', kind)", (*OPEN, kind))


def everything(store: Store) -> list[Item]:
    """Open and closed items, oldest first."""
    return _select(store, "1", ())


def _select(store: Store, where: str, parameters: Sequence[object]) -> list[Item]:
    rows = store.rows(
        f"SELECT * FROM promotions WHERE workspace = ? AND {where} ORDER BY num",
        (store.workspace.key, *parameters),
    )
    return [
        Item(**{name: row[name] for name in _PLAIN}, payload=json.loads(row["payload"]), num=row["num"])
        for row in rows
    ]


def _to_row(item: Item) -> list[object]:
    return [*(getattr(item, name) for name in _PLAIN), json.dumps(item.payload)]


def _sanitize(item: Item) -> None:
    for name in _TEXTS:
        setattr(item, name, redact(clean(getattr(item, name))).strip())
