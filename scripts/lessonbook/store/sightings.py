"""In which sessions each mistake was made and each remark typed, and which candidates stand for them."""

from __future__ import annotations

from binascii import crc32
from collections import Counter
from collections.abc import Collection, Sequence

from lessonbook.events import Event
from lessonbook.store import candidates, events
from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store, marks
from lessonbook.text.digest import digest

_TURNS_A_PAIR = 8
_LONG_TURN = "kind = 'turn' AND length(text) > 200"


def add(store: Store, family: str, event: Event) -> bool:
    """Note a mistake, and return whether it is the first of its family in the session."""
    row = (family, store.workspace.key, event.session, event.num)
    return store.execute("INSERT OR IGNORE INTO sightings VALUES (?, ?, ?, ?)", row).rowcount == 1


def of_family(store: Store, family: str) -> list[Event]:
    """Return the first occurrence in each session, oldest first."""
    where = "WHERE num IN (SELECT event FROM sightings WHERE family = ? AND workspace = ?) ORDER BY at, num"
    return events.select(store, where, (family, store.workspace.key))


def has_recurred(store: Store, family: str) -> bool:
    sql = "SELECT 1 FROM sightings JOIN events ON num = event WHERE family = ? AND sightings.workspace = ?"
    return store.row(f"{sql} LIMIT 1 OFFSET 1", (family, store.workspace.key)) is not None


def candidate_key(mistake_key: str) -> str:
    return digest("fix", mistake_key)


def known(store: Store, family: str, mistake_keys: Sequence[str]) -> dict[str, int | None]:
    """Return the key and the lesson of each candidate that has this family or one of these keys."""
    keys = [candidate_key(key) for key in mistake_keys]
    rows = store.rows(
        f"SELECT key, lesson, num FROM candidates WHERE workspace = ? AND key IN ({marks(keys)}) UNION"
        " SELECT key, lesson, num FROM candidate_families CROSS JOIN candidates ON num = candidate"
        " WHERE workspace = ? AND family = ? ORDER BY num",
        (store.workspace.key, *keys, store.workspace.key, family),
    )
    return {row[0]: row[1] for row in rows}


def link(store: Store, family: str, candidate: Candidate) -> None:
    store.execute("INSERT OR IGNORE INTO candidate_families VALUES (?, ?)", (family, candidate.num))


def add_fix(store: Store, candidate: Candidate, draft: Candidate, key: str) -> bool:
    """Give a waiting candidate its first fix, and the key that goes with it. The draft is redacted."""
    sql = (
        "UPDATE candidates SET key = ?, summary = ?, command = ?, error = ?, fix = ?,"
        " confidence = max(confidence, ?), lasting = max(lasting, ?)"
        " WHERE num = ? AND fix = '' AND status = 'pending'"
    )
    values = (draft.summary, draft.command, draft.error, draft.fix, draft.confidence, draft.lasting)
    return store.execute(sql, (key, *values, candidate.num)).rowcount == 1


def prompts_with_same_ends(store: Store, text: str, limit: int) -> set[str]:
    """Return the latest long prompts that start or end as this one does, `limit` of each at most."""
    sql = f"SELECT text FROM events WHERE {_LONG_TURN} AND {{}} = ? ORDER BY num DESC LIMIT ?"
    starting = store.column(sql.format("substr(text, 1, 32)"), (text[:32], limit))
    ending = store.column(sql.format("substr(text, -32)"), (text[-32:], limit))
    return {*starting, *ending}


def index_turn(store: Store, turn: Event, pairs: Collection[str]) -> None:
    """Let `sharing_pairs` find this turn."""
    store.many("INSERT INTO turn_pairs VALUES (?, ?)", [(pair, turn.num) for pair in _checksums(pairs)])


def sharing_pairs(store: Store, turn: Event, pairs: Collection[str], limit: int) -> list[int]:
    """Return the numbers of other sessions' turns that hold these pairs: those with most, then the latest."""
    found: Counter[int] = Counter()
    for pair in _checksums(pairs):
        nums = store.column(
            "SELECT event FROM turn_pairs CROSS JOIN events ON num = event"
            " WHERE pair = ? AND session <> ? AND workspace = ? ORDER BY event DESC LIMIT ?",
            (pair, turn.session, store.workspace.key, _TURNS_A_PAIR),
        )
        found.update(nums)
    return sorted(found, key=lambda num: (found[num], num), reverse=True)[:limit]


def candidates_of(store: Store, turns: Collection[int]) -> list[Candidate]:
    """Return the candidates that cite any of these turns, lessons first."""
    if not turns:
        return []
    rows = store.rows(
        "SELECT DISTINCT candidate FROM events JOIN candidate_evidence ON event_key = key"
        f" WHERE num IN ({marks(turns)}) ORDER BY candidate",
        [*turns],
    )
    found = (candidates.by_num(store, row[0], counted=False) for row in rows)
    return sorted(found, key=lambda each: each.lesson is None)


def unkept_repeats(store: Store, since: float) -> int:
    """Count the remarks since then that came up in several sessions, and were rejected or still wait."""
    return int(
        store.value(
            "SELECT count(*) FROM candidates WHERE workspace = ? AND status <> 'accepted' AND updated_at >= ?"
            f" AND kind IN ('correction', 'preference') AND {candidates.IN_SEVERAL_SESSIONS}",
            (store.workspace.key, since),
        )
    )


def turns_and_failures(store: Store, after: int, limit: int) -> list[Event]:
    """Return the last `limit` turns and failed calls that were stored after a number, oldest first."""
    where = "WHERE num > ? AND workspace = ? AND (kind = 'turn' OR failed) ORDER BY at DESC, num DESC LIMIT ?"
    return events.select(store, where, (after, store.workspace.key, limit))[::-1]


def _checksums(pairs: Collection[str]) -> set[int]:
    return {crc32(pair.encode("utf-8", "replace")) for pair in pairs}
