"""Stored events. Each counts once, however often and by whichever way it arrives.

An event with a `line` comes from a transcript, and one without from a hook. The two may share no key, so
they are paired by likeness: the same session, kind, tool, text and path, first with first.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from lessonbook import clock
from lessonbook.events import BLOCKED, NOTE, SCRIPTED, TURN, Event
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt

# Characters kept from the start and from the end.
TURN_SIZE = (6000, 2000)
COMMAND_SIZE = (3000, 1000)
OUTPUT_SIZE = (1500, 2500)
CONTEXT_SIZE = (0, 500)

# How long after a transcript's row a hook may still be reporting the same event.
_HOOK_DELAY = 600
_KEYS_AT_ONCE = 64
_CLAIM_DAYS = 90

_COLUMNS = (
    "num, key, kind, session, host, at, text, tool, path, failed, exit_code, output, signal, context, cwd,"
    " source, line"
)
_INSERT = f"INSERT INTO events (workspace, {_COLUMNS}) VALUES ({', '.join('?' * 18)})"
_KNOWN = (
    "SELECT column1, source, line, retired.key FROM (VALUES {}) LEFT JOIN events ON events.key = column1"
    " LEFT JOIN retired_event_keys retired ON retired.key = column1"
    " WHERE num IS NOT NULL OR retired.key IS NOT NULL"
)

# Names, paths and commands repeat, and redaction is most of the cost of storing an event.
_cached_excerpt = lru_cache(maxsize=4096)(excerpt)
_LONGEST_CACHED = 500


def _short(text: str) -> str:
    return (_cached_excerpt if len(text) <= _LONGEST_CACHED else excerpt)(text, *COMMAND_SIZE)


def add(store: Store, events: Iterable[Event], *, reread: bool = False, safe: bool = False) -> list[Event]:
    """Store the events not seen before and return them, redacted, cut and numbered in place.

    A hook may leave `key` empty; a key that it gives must be unique across sessions. `reread` says that a
    transcript is being read from its top, so that events of a moved or rewritten file get their new place.
    `safe` says that the events have been through `make_safe`.
    """
    with store.together():
        fresh = _unseen(store, list(events), reread)
        if not fresh:
            return []
        if not safe:
            make_safe(fresh)
        awaiting = {session for session in {event.session for event in fresh} if _awaits(store, session)}
        num = int(store.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0)
        new = []
        for event in fresh:
            if event.kind == SCRIPTED:
                _withdraw(store, event)
                continue
            if not event.line:
                if _pair_with_transcript(store, event):
                    continue
                store.execute(
                    "INSERT INTO awaited_events VALUES (?, ?, ?)", (event.session, _likeness(event), num + 1)
                )
            elif event.session in awaiting and _pair_with_hook(store, event):
                continue
            num = event.num = num + 1
            event.key = event.key or f"#{num}"
            new.append(event)
        store.many(_INSERT, [(store.workspace.key, *to_row(event)) for event in new])
        return new


def select(store: Store, rest: str, parameters: Sequence[object]) -> list[Event]:
    """For other store modules: the events of `SELECT * FROM events <rest>`."""
    return [from_row(row) for row in store.stream(f"SELECT {_COLUMNS} FROM events {rest}", parameters)]


def before(store: Store, session: str, num: int, limit: int) -> list[Event]:
    """Return the session's last `limit` events before number `num`, oldest first, without our own notes."""
    where = "WHERE session = ? AND num < ? AND kind != ? ORDER BY num DESC LIMIT ?"
    return select(store, where, (session, num, NOTE, limit))[::-1]


def get(store: Store, num: int) -> Event | None:
    """Return one event, or None if it was pruned."""
    return next(iter(select(store, "WHERE num = ?", (num,))), None)


def prune(store: Store, older_than: float) -> int:
    """Delete this workspace's events from before a time, keep their keys, and return how many went."""
    old = "FROM events WHERE workspace = ? AND at < ?"
    arguments = (store.workspace.key, older_than)
    with store.transaction():
        store.execute(f"INSERT OR IGNORE INTO retired_event_keys SELECT key {old}", arguments)
        return store.execute(f"DELETE {old}", arguments).rowcount


def _unseen(store: Store, events: list[Event], reread: bool) -> list[Event]:
    """Drop the events whose key is stored, retired, or earlier in the list."""
    keys = [event.key for event in events if event.key]
    places: dict[str, tuple[str, int]] = {}
    seen: set[str] = set()
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        some = keys[start : start + _KEYS_AT_ONCE]
        # Few sizes mean few statements. One for each size would push the miner's out of the cache.
        some += [""] * (-len(some) % _KEYS_AT_ONCE if len(some) > 1 else 0)
        sql = _KNOWN.format(",".join(["(?)"] * len(some)))
        for key, source, line, retired in store.rows(sql, some):
            if retired:
                seen.add(key)
            else:
                places[key] = (source, line)
    fresh = []
    for event in events:
        if event.key in seen:
            continue
        if event.key:
            seen.add(event.key)
        if event.key not in places:
            fresh.append(event)
        elif event.line:
            _follow(store, event, *places[event.key], reread)
    return fresh


def _follow(store: Store, event: Event, source: str, line: int, reread: bool) -> None:
    """Give a known event the place where it is now, unless its old place still holds (as after a fork)."""
    if not line:
        make_safe([event])
        num = store.value("SELECT num FROM events WHERE key = ?", (event.key,))
        _complete(store, num, event)
    elif reread and (line != event.line if source == event.source else not os.path.exists(source)):
        sql = "UPDATE events SET source = ?, line = ? WHERE key = ?"
        store.execute(sql, (clean(event.source), event.line, event.key))


def make_safe(events: list[Event]) -> None:
    """Redact and cut every field that holds outside text."""
    names = {name: clean(name) for name in {*(e.session for e in events), *(e.source for e in events)}}
    for event in events:
        event.session, event.source = names[event.session], names[event.source]
        event.tool, event.path, event.cwd = _short(event.tool), _short(event.path), _short(event.cwd)
        event.text = excerpt(event.text, *TURN_SIZE) if event.kind in (TURN, SCRIPTED) else _short(event.text)
        event.output = excerpt(event.output, *OUTPUT_SIZE) if event.failed or event.signal == BLOCKED else ""
        event.at = event.at or clock.now()
        if event.context:
            event.context = excerpt(event.context, *CONTEXT_SIZE)


def _likeness(event: Event) -> str:
    return digest(event.kind, event.tool, " ".join(event.text.split()), event.path)


def _awaits(store: Store, session: str) -> bool:
    return store.row("SELECT 1 FROM awaited_events WHERE session = ? LIMIT 1", (session,)) is not None


def _withdraw(store: Store, scripted: Event) -> None:
    """Delete the turn that a hook took for a person's, and any waiting candidate that only it supports."""
    sql = "SELECT min(event) FROM awaited_events WHERE session = ? AND likeness = ?"
    num = store.value(sql, (scripted.session, _likeness(Event(TURN, text=scripted.text))))
    if num is None:
        return
    store.execute(
        "DELETE FROM candidates WHERE status = 'pending'"
        " AND num IN (SELECT candidate FROM candidate_evidence WHERE event = ?)"
        " AND num NOT IN (SELECT candidate FROM candidate_evidence WHERE event IS NOT ?)",
        (num, num),
    )
    store.execute("DELETE FROM candidate_evidence WHERE event = ?", (num,))
    store.execute("DELETE FROM awaited_events WHERE session = ? AND event = ?", (scripted.session, num))
    store.execute("DELETE FROM events WHERE num = ?", (num,))


def _pair_with_hook(store: Store, event: Event) -> bool:
    """Merge a transcript's event into the one that a hook stored, if there is one."""
    # A hook reports a call that ran. One that was stopped must not take the place of its retry.
    stopped = event.kind != TURN and bool(event.signal)
    row = store.row(
        "SELECT event, key FROM awaited_events LEFT JOIN events ON num = event"
        " WHERE awaited_events.session = ? AND likeness = ? AND (NOT ? OR signal != '' OR failed)"
        " AND (failed IS NULL OR failed <= ? OR ?) ORDER BY event LIMIT 1",
        (event.session, _likeness(event), stopped, event.failed, stopped),
    )
    if row is None:
        return False
    num, hook_key = row
    _complete(store, num, event)
    # The row takes the transcript's key, by which it is followed when the file moves.
    _retire(store, hook_key or event.key)
    if event.key:
        store.execute("UPDATE events SET key = ? WHERE num = ?", (event.key, num))
    return True


def _complete(store: Store, num: int, event: Event) -> None:
    """Add to a hook's event what only the transcript knows."""
    store.execute("DELETE FROM awaited_events WHERE session = ? AND event = ?", (event.session, num))
    store.execute("INSERT OR IGNORE INTO paired_events SELECT num FROM events WHERE num = ?", (num,))
    store.execute(
        "UPDATE events SET source = ?, line = ?, signal = max(signal, ?), exit_code = coalesce(exit_code, ?),"
        " context = coalesce(nullif(context, ''), ?), output = CASE WHEN failed THEN output ELSE ? END,"
        " failed = max(failed, ?) WHERE num = ?",
        (event.source, event.line, event.signal, event.exit_code, event.context, event.output,
         event.failed, num),
    )  # fmt: skip


def _pair_with_transcript(store: Store, event: Event) -> bool:
    """Tell whether a hook's event was just read from the transcript, as when the hook was spooled."""
    rows = store.rows(
        f"SELECT {_COLUMNS} FROM events WHERE session = ? AND line > 0 AND abs(at - ?) < ? AND failed = ?"
        " AND num NOT IN (SELECT event FROM paired_events) ORDER BY abs(at - ?), num",
        (event.session, event.at, _HOOK_DELAY, event.failed, event.at),
    )
    for known in map(from_row, rows):
        if (known.kind == TURN or known.signal == event.signal) and _likeness(known) == _likeness(event):
            store.execute("INSERT INTO paired_events VALUES (?)", (known.num,))
            _retire(store, event.key)
            return True
    return False


def _retire(store: Store, key: str) -> None:
    if key:
        store.execute("INSERT OR IGNORE INTO retired_event_keys VALUES (?)", (key,))


def to_row(e: Event) -> tuple[object, ...]:
    """Return an event's columns."""
    return (
        e.num, e.key, e.kind, e.session, e.host, e.at, e.text, e.tool, e.path, int(e.failed), e.exit_code,
        e.output, e.signal, e.context, e.cwd, e.source, e.line,
    )  # fmt: skip


def from_row(row: Sequence[Any]) -> Event:
    """Return the event that has these columns."""
    e = Event.__new__(Event)
    (
        e.num, e.key, e.kind, e.session, e.host, e.at, e.text, e.tool, e.path, failed, e.exit_code,
        e.output, e.signal, e.context, e.cwd, e.source, e.line,
    ) = row  # fmt: skip
    e.failed = bool(failed)
    return e


def by_session(store: Store) -> Iterator[Iterator[Event]]:
    """Each of this workspace's sessions, oldest first, as its events in order."""
    sql = "SELECT session FROM events WHERE workspace = ? GROUP BY session ORDER BY min(at)"
    for (session,) in store.rows(sql, (store.workspace.key,)):
        rows = store.stream(f"SELECT {_COLUMNS} FROM events WHERE session = ? ORDER BY at, num", (session,))
        yield map(from_row, rows)


def newest(store: Store) -> int:
    return int(store.value("SELECT max(num) FROM events") or 0)


def times_after(store: Store, num: int) -> list[float]:
    """When the events that were stored after number `num` happened, to the quarter of an hour."""
    sql = "SELECT DISTINCT CAST(at / 900 AS INTEGER) * 900 FROM events WHERE num > ? AND workspace = ?"
    return store.column(sql, (num, store.workspace.key))


def between(store: Store, start: float, end: float) -> list[Event]:
    where = "WHERE workspace = ? AND at >= ? AND at < ? AND kind != ? ORDER BY at, num"
    return select(store, where, (store.workspace.key, start, end, NOTE))


def unseen_sessions(store: Store, since: float) -> dict[str, int]:
    """For each host, the number of sessions begun since then of which no event came through a hook."""
    # Every change rewrites the dashboard, which asks this. So it hops along the index from one session to
    # the next, where grouping would sort all events.
    rows = store.tuples(
        "WITH RECURSIVE sessions (name) AS (SELECT min(session) FROM events UNION ALL"
        " SELECT (SELECT min(session) FROM events WHERE session > name) FROM sessions WHERE name IS NOT NULL)"
        " SELECT host, count(*) FROM sessions CROSS JOIN events"
        " ON num = (SELECT min(num) FROM events WHERE session = name)"
        " WHERE workspace = ? AND at >= ? AND NOT EXISTS (SELECT 1 FROM events AS other"
        " WHERE other.session = events.session"
        " AND (other.line = 0 OR other.num IN (SELECT event FROM paired_events)))"
        " GROUP BY host",
        (store.workspace.key, since),
    )
    return dict(rows)


def claim_spool_file(store: Store, name: str) -> bool:
    """Note that a spool file is being stored. Return False if it was before."""
    now = clock.now()
    store.execute("DELETE FROM drained_files WHERE at < ?", (now - _CLAIM_DAYS * clock.DAY,))
    return bool(store.execute("INSERT OR IGNORE INTO drained_files VALUES (?, ?)", (name, now)).rowcount)
