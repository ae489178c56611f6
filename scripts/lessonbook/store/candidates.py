"""The review queue: proposed lessons, and the evidence for each."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Optional

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.store.connection import Store, marks
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt

CORRECTION = "correction"
PREFERENCE = "preference"
FAILURE_FIX = "failure_fix"
MEMORY = "memory"
SKILL_UPDATE = "skill_update"
SKILL_NEW = "skill_new"
REPLAY_BENCHMARK = "replay_benchmark"
KINDS = (CORRECTION, PREFERENCE, FAILURE_FIX, MEMORY, SKILL_UPDATE, SKILL_NEW, REPLAY_BENCHMARK)

PENDING = "pending"
ACCEPTED = "accepted"
REJECTED = "rejected"
EXPIRED = "expired"
STATUSES = (PENDING, ACCEPTED, REJECTED, EXPIRED)

HIGH = "high"
LOW = "low"
# The least `lasting` at which something that happened in one session has high priority.
DURABLE = 0.6

EXPIRY_DAYS = 30
MAX_EXCERPT = 1_000
MAX_FIELD = 20_000

_ID_IS_TAKEN = "SELECT 1 FROM candidates WHERE id = ?"
_TEXT_FIELDS = (
    "summary", "details", "target_skill", "signature", "command", "error", "fix", "status_text", "kind_text",
    "evidence_text", "note", "source", "promotion_target", "linked_entry",
)  # fmt: skip
_COLUMNS = (
    "num", "id", "key", "kind", "status", "confidence", "lasting", "standing", "search_terms", "lesson",
    "created_at", "queued_at", "updated_at", *_TEXT_FIELDS,
)  # fmt: skip

# Expiry is worked out on reading, so it needs no scheduled job and holds in a read-only store.
_STATE = "CASE WHEN status = 'pending' AND queued_at < ? THEN 'expired' ELSE status END"
_COUNTS = (
    ", (SELECT count(*) FROM candidate_evidence WHERE candidate = num) AS occurrences,"
    " (SELECT count(DISTINCT session) FROM candidate_evidence WHERE candidate = num) AS sessions"
)
# These stop at the first row that tells. To count all evidence at each new piece would take quadratic time.
_EVIDENCE = "SELECT session FROM candidate_evidence WHERE candidate = num"
IN_SEVERAL_SESSIONS = f"EXISTS ({_EVIDENCE} AND session <> ({_EVIDENCE} LIMIT 1))"
_UNCOUNTED = f", 0, EXISTS ({_EVIDENCE}) + {IN_SEVERAL_SESSIONS}"
# Low: mined from the events of one session, and not plainly lasting. What a caller queued is high.
_PRIORITY = (
    f"CASE WHEN lasting < {DURABLE} AND NOT {IN_SEVERAL_SESSIONS}"
    f" AND EXISTS ({_EVIDENCE} AND event IS NOT NULL) THEN '{LOW}' ELSE '{HIGH}' END"
)
_ORDER = (
    f"ORDER BY priority = '{LOW}', CASE WHEN sessions > 1 THEN sessions ELSE 0 END DESC,"
    " lasting DESC, confidence DESC, occurrences DESC, num DESC"
)

_INSERT = (
    "INSERT INTO candidates (num, id, workspace, key, kind, summary, details, confidence, lasting,"
    " target_skill, evidence_text, note, source, created_at, queued_at, updated_at)"
    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
)
_INSERT_EVIDENCE = "INSERT INTO candidate_evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
_REQUEUE = (
    "UPDATE candidates SET status = 'pending', queued_at = ?, updated_at = ?"
    " WHERE num = ? AND status IN ('pending', 'expired')"
    " AND NOT EXISTS (SELECT 1 FROM candidate_evidence WHERE candidate = num AND event_key = ?)"
)

_KEPT = "summary, details, note, search_terms"


class Candidate:
    """Something that may be worth keeping, waiting for a judgement.

    key         The point it makes. Left empty, it is made from the kind, target skill and summary.
    confidence  How sure its finder is that it is what `kind` says.
    lasting     How likely it is to matter beyond its task. Left out, it is half the confidence.
    standing    The person stated it as a rule: "always", "never", "from now on".
    lesson      The row number of the lesson that it became.
    *_text      A caller's own words for the status, kind and evidence, kept for memory-pipeline.py.

    `occurrences`, `sessions` and `priority` are worked out from its evidence when it is read.
    """

    __slots__ = (*_COLUMNS, "occurrences", "priority", "sessions")

    def __init__(
        self,
        kind: str,
        summary: str,
        *,
        key: str = "",
        id: str = "",
        status: str = PENDING,
        confidence: float = 0.5,
        lasting: "float | None" = None,
        standing: bool = False,
        details: str = "",
        target_skill: str = "",
        signature: str = "",
        command: str = "",
        error: str = "",
        fix: str = "",
        status_text: str = "",
        kind_text: str = "",
        evidence_text: str = "",
        note: str = "",
        source: str = "",
        promotion_target: str = "",
        search_terms: Sequence[str] = (),
        linked_entry: str = "",
        created_at: float = 0.0,
    ) -> None:
        self.kind, self.summary, self.details = kind, summary, details
        self.key, self.id, self.status = key, id, status
        self.confidence, self.standing = confidence, standing
        self.lasting = confidence / 2 if lasting is None else lasting
        self.target_skill = target_skill
        self.signature, self.command, self.error, self.fix = signature, command, error, fix
        self.status_text, self.kind_text, self.evidence_text = status_text, kind_text, evidence_text
        self.note, self.source, self.promotion_target = note, source, promotion_target
        self.search_terms, self.linked_entry = list(search_terms), linked_entry
        self.created_at = self.queued_at = self.updated_at = created_at
        self.lesson: Optional[int] = None
        self.num = self.occurrences = self.sessions = 0
        self.priority = HIGH


class Evidence(NamedTuple):
    """One event behind a candidate: `excerpt` is what was said or run, `context` what came just before.

    `event` is the event's number if it is stored. Evidence from elsewhere needs only a key of its own.
    """

    event_key: str
    session: str = ""
    at: float = 0.0
    source: str = ""
    line: int = 0
    excerpt: str = ""
    context: str = ""
    event: int = 0


def add(store: Store, draft: Candidate, terms: Iterable[str] = ()) -> tuple[Candidate, bool]:
    """Queue a draft unless its point is known. Return the stored candidate, and whether it is new.

    `terms` are the words by which `sharing_terms` finds it.
    """
    values = _checked(draft)
    words = " ".join(values["summary"].lower().split())
    key = draft.key or digest(draft.kind, values["target_skill"], words)
    with store.together():
        if known := by_key(store, key) or (find(store, values["id"]) if draft.id else None):
            return known, False
        now, workspace = clock.now(), store.workspace.key
        created_at = draft.created_at or now
        values.update(workspace=workspace, key=key, created_at=created_at, queued_at=now, updated_at=now)
        values["id"] = values["id"] or _new_id(
            key, clock.day(created_at), workspace, lambda name: store.value(_ID_IS_TAKEN, (name,))
        )
        sql = f"INSERT INTO candidates ({', '.join(values)}) VALUES ({marks(values)})"
        num = store.execute(sql, [*values.values()]).lastrowid
        store.many("INSERT INTO candidate_terms VALUES (?, ?)", [(term, num) for term in set(terms)])
        return _select(store, "num = ?", (num,), counted=False)[0], True


def _new_id(key: str, day: str, workspace: str, is_taken: Callable[[str], object]) -> str:
    """Return the ID for a point first met on that day."""
    prefix = f"CAND-{day.replace('-', '')}-"
    plain = prefix + digest(key, length=10)
    # It is taken when another workspace under this learning root met the same point that day.
    return prefix + digest(key, workspace, length=10) if is_taken(plain) else plain


def add_evidence(store: Store, candidate: Candidate, item: Evidence) -> bool:
    """Attach an event, once; return whether it was new. New evidence puts an expired candidate back."""
    with store.together():
        added = store.execute(_INSERT_EVIDENCE, _evidence_row(candidate.num, item, clock.now())).rowcount
        if added and candidate.status == EXPIRED:
            mark(store, candidate, PENDING)
    return bool(added)


def _evidence_row(num: int, item: Evidence, now: float) -> tuple[object, ...]:
    quoted = _safe(item.excerpt, MAX_EXCERPT), _safe(item.context, MAX_EXCERPT)
    place = item.session, item.at or now, item.source, item.line
    return num, item.event_key, *place, *quoted, item.event or None


def strengthen(store: Store, candidate: Candidate, draft: Candidate) -> None:
    """Take on what a second statement of a point adds: certainty, the force of a rule, and time to review."""
    now = clock.now()
    store.execute(
        "UPDATE candidates SET confidence = max(confidence, ?), lasting = max(lasting, ?),"
        " standing = max(standing, ?), queued_at = ?, updated_at = ? WHERE num = ?",
        (draft.confidence, draft.lasting, draft.standing, now, now, candidate.num),
    )


def _set(store: Store, candidate: Candidate, **values: object) -> None:
    """Change these fields in the store and on `candidate`."""
    sql = f"UPDATE candidates SET ({', '.join(values)}) = ({marks(values)}) WHERE num = ?"
    store.execute(sql, (*values.values(), candidate.num))
    for name, value in values.items():
        setattr(candidate, name, value)


def reword(store: Store, candidate: Candidate, summary: "str | None", details: "str | None") -> None:
    """Replace the summary or details, in the store and on `candidate`. Its point stays the same."""
    details = candidate.details if details is None else _safe(details)
    _set(store, candidate, summary=_safe(summary or "") or candidate.summary, details=details)


def mark(
    store: Store,
    candidate: Candidate,
    status: str,
    *,
    status_text: str = "",
    note: "str | None" = None,
    linked_entry: "str | None" = None,
    lesson: "int | None" = None,
) -> None:
    """Set the status, in the store and on `candidate`. Fields left at None keep their value."""
    _require("status", status, STATUSES)
    now = clock.now()
    _set(
        store,
        candidate,
        status=status,
        status_text=_safe(status_text),
        note=candidate.note if note is None else _safe(note),
        linked_entry=candidate.linked_entry if linked_entry is None else _safe(linked_entry),
        lesson=candidate.lesson if lesson is None else lesson,
        queued_at=now if status == PENDING and candidate.status != PENDING else candidate.queued_at,
        updated_at=now,
    )


def unlink(store: Store, candidate: Candidate) -> None:
    """Part a candidate from its lesson, and let it wait again."""
    candidate.lesson = None
    mark(store, candidate, PENDING, note="", linked_entry="")


def find(store: Store, candidate_id: str) -> "Candidate | None":
    """Return this workspace's candidate with that ID, if any."""
    usual_case = candidate_id[:4].upper() + candidate_id[4:].lower()
    return next(iter(_select(store, "id IN (?, ?)", (candidate_id, usual_case))), None)


def get(store: Store, candidate_id: str) -> Candidate:
    """Return the candidate with that ID, or refuse."""
    found = find(store, clean(candidate_id).strip())
    if found is None:
        raise LessonbookError(
            f"no candidate {candidate_id!r} in this workspace; `review list --status all` shows the IDs"
        )
    return found


def by_num(store: Store, num: int, counted: bool = True) -> Candidate:
    """Return the candidate in a row that is known to exist. Unless `counted`, `sessions` stops at 2."""
    return _select(store, "num = ?", (num,), counted)[0]


def has_key(store: Store, key: str) -> bool:
    """Tell whether a candidate makes this point."""
    sql = "SELECT 1 FROM candidates WHERE workspace = ? AND key = ?"
    return store.row(sql, (store.workspace.key, key)) is not None


def by_key(store: Store, key: str, counted: bool = True) -> "Candidate | None":
    """Return the candidate that makes this point, whatever its status, and its evidence `counted` or not."""
    found = _select(store, "key = ?", (key,), counted) if has_key(store, key) else []
    return found[0] if found else None


def sharing_terms(store: Store, terms: Sequence[str], least: int) -> list[tuple[str, set[str]]]:
    """Return the key and terms of each candidate that has at least `least` of these, closest first."""
    rows = store.rows(
        "SELECT c.key, (SELECT group_concat(term, char(10)) FROM candidate_terms WHERE candidate = c.num)"
        " FROM candidate_terms CROSS JOIN candidates c ON c.num = candidate"
        f" WHERE term IN ({marks(terms)}) AND workspace = ?"
        " GROUP BY candidate HAVING count(*) >= ? ORDER BY count(*) DESC, candidate LIMIT 20",
        (*terms, store.workspace.key, least),
    )
    return [(row[0], set(row[1].split("\n"))) for row in rows]


def listing(
    store: Store, status: "str | None" = PENDING, limit: int = 0, kind: "str | None" = None
) -> list[Candidate]:
    """Return candidates in review order. A status or kind of None is any, and a limit of 0 is none."""
    where = f"coalesce(?, state) = state AND coalesce(?, kind) = kind {_ORDER} LIMIT ?"
    return _select(store, where, (status, kind, limit or -1))


def announced(store: Store) -> list[Candidate]:
    """Return the waiting candidates that are worth telling anyone about, in review order."""
    return _select(store, f"status = ? AND state = status AND priority = ? {_ORDER}", (PENDING, HIGH))


def counts(store: Store, kind: "str | None" = None) -> dict[str, int]:
    """Return how many candidates have each of the four statuses."""
    rows = store.tuples(
        f"SELECT {_STATE} AS state, count(*) FROM candidates WHERE workspace = ?"
        " AND coalesce(?, kind) = kind GROUP BY state",
        (_oldest_waiting(), store.workspace.key, kind),
    )
    return dict.fromkeys(STATUSES, 0) | dict(rows)


def evidence(store: Store, candidate: Candidate) -> list[Evidence]:
    """Return a candidate's evidence, oldest first.

    The event says where it is now: a hook knows no line until the transcript is read, and transcripts move.
    """
    rows = store.rows(
        "SELECT v.event_key, v.session, v.at, coalesce(e.source, v.source), coalesce(e.line, v.line),"
        " v.excerpt, v.context, coalesce(v.event, 0) FROM candidate_evidence v"
        " LEFT JOIN events e ON e.num = v.event AND e.line > 0"
        " WHERE v.candidate = ? ORDER BY v.at, v.rowid",
        (candidate.num,),
    )
    return [Evidence(*row) for row in rows]


def _oldest_waiting() -> float:
    return clock.now() - EXPIRY_DAYS * clock.DAY


def _select(store: Store, where: str, values: Sequence[object], counted: bool = True) -> list[Candidate]:
    rows = store.rows(
        f"SELECT {', '.join(_COLUMNS)}, {_STATE} AS state{_COUNTS if counted else _UNCOUNTED},"
        f" {_PRIORITY} AS priority FROM candidates WHERE workspace = ? AND {where}",
        (_oldest_waiting(), store.workspace.key, *values),
    )
    return [_from_row(row) for row in rows]


def _from_row(row: sqlite3.Row) -> Candidate:
    candidate = Candidate.__new__(Candidate)
    for name, value in zip((*_COLUMNS, "status", "occurrences", "sessions", "priority"), row):
        setattr(candidate, name, value)
    candidate.search_terms = json.loads(row["search_terms"])
    candidate.standing = bool(candidate.standing)
    return candidate


def _checked(draft: Candidate) -> dict[str, Any]:
    """Return the draft's columns, redacted, or refuse it."""
    _require("kind", draft.kind, KINDS)
    _require("status", draft.status, STATUSES)
    if not 0 <= draft.confidence <= 1:
        raise LessonbookError(f"a candidate's confidence is between 0 and 1, not {draft.confidence!r}")
    values: dict[str, Any] = {name: _safe(getattr(draft, name)) for name in ("id", *_TEXT_FIELDS)}
    if not values["summary"]:
        raise LessonbookError("a candidate needs a summary; say in a sentence what is worth keeping")
    values.update((name, getattr(draft, name)) for name in ("kind", "status", "confidence", "lasting"))
    values["standing"] = draft.standing
    values["search_terms"] = json.dumps([_safe(term) for term in draft.search_terms], ensure_ascii=False)
    return values


def _require(what: str, value: str, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise LessonbookError(f"unknown candidate {what} {value!r}; use one of {', '.join(allowed)}")


def _safe(text: str, limit: int = MAX_FIELD) -> str:
    return excerpt(text, limit, 0).strip() if text else ""


def add_redacted(store: Store, entries: Sequence[tuple[Candidate, list[Evidence]]]) -> list[tuple[str, bool]]:
    """Queue drafts that have keys and are redacted already. Return each one's ID and whether it is new."""
    now, workspace = clock.now(), store.workspace.key
    day = clock.day(now)
    rows: list[tuple[object, ...]] = []
    answers, evidence, requeued = [], [], []
    with store.transaction():
        stored = store.rows("SELECT num, id, key, workspace FROM candidates")
        known = {row[2]: (row[0], row[1]) for row in stored if row[3] == workspace}
        taken = {row[1] for row in stored}
        last = max((row[0] for row in stored), default=0)
        for draft, items in entries:
            if new := draft.key not in known:
                name = _new_id(draft.key, day, workspace, taken.__contains__)
                taken.add(name)
                known[draft.key] = (last + len(rows) + 1, name)
                rows.append((
                    *known[draft.key], workspace, draft.key, draft.kind, draft.summary, draft.details,
                    draft.confidence, draft.lasting, draft.target_skill, draft.evidence_text, draft.note,
                    draft.source, now, now, now,
                ))  # fmt: skip
            num, name = known[draft.key]
            answers.append((name, new))
            evidence += [_evidence_row(num, item, now) for item in items]
            if num <= last:
                requeued += [(now, now, num, item.event_key) for item in items]
        store.many(_INSERT, rows)
        store.many(_REQUEUE, requeued)
        store.many(_INSERT_EVIDENCE, evidence)
    return answers


def drafted(store: Store) -> set[int]:
    """The numbers of the candidates that a model has judged."""
    return set(store.column("SELECT candidate FROM candidate_drafts"))


def remember_draft(store: Store, candidate: Candidate) -> None:
    """Keep the candidate as it is now, unless an earlier state is kept already."""
    sql = f"INSERT OR IGNORE INTO candidate_drafts SELECT num, {_KEPT} FROM candidates WHERE num = ?"
    store.execute(sql, (candidate.num,))


def restore_draft(store: Store, candidate: Candidate) -> bool:
    """Put back what was kept, and return whether anything was. The candidate still counts as judged."""
    kept = f"SELECT {_KEPT} FROM candidate_drafts WHERE candidate = num"
    sql = f"UPDATE candidates SET ({_KEPT}) = ({kept}) WHERE num = ? AND EXISTS ({kept})"
    return bool(store.execute(sql, (candidate.num,)).rowcount)


def set_search_terms(store: Store, candidate: Candidate, terms: Sequence[str]) -> None:
    _set(store, candidate, search_terms=json.dumps(terms, ensure_ascii=False))
    candidate.search_terms = list(terms)


def revision(store: Store) -> int:
    """Return a number that changes whenever a candidate or a promotion does."""
    return int(store.value("SELECT revision FROM queue_revision"))


def is_another_workspaces(store: Store, candidate_id: str) -> bool:
    """Tell whether a workspace that shares this store already uses a candidate ID."""
    sql = "SELECT 1 FROM candidates WHERE id = ? AND workspace != ?"
    return bool(store.value(sql, (candidate_id, store.workspace.key)))


def backdate(store: Store, candidate: Candidate, updated_at: float) -> None:
    """Keep the time at which a candidate from an older file was last changed."""
    store.execute("UPDATE candidates SET updated_at = ? WHERE num = ?", (updated_at, candidate.num))
