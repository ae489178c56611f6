"""The files in learning/pipeline/: the two queues, the cursor and their status, as views of the store."""

from __future__ import annotations

import json
import os
from collections import Counter

from lessonbook import atomic, clock
from lessonbook.compat import free_text, unread
from lessonbook.compat.free_text import CANDIDATES, CURSOR, PROMOTIONS, VIEW_MARK
from lessonbook.compat.unread import Selection
from lessonbook.errors import LessonbookError
from lessonbook.hosts.rows import Row
from lessonbook.store import candidates, connection, pipeline, promotions
from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.digest import digest
from lessonbook.text.markdown import literal
from lessonbook.text.redact import redact

DASHBOARD = "dashboard.md"
STATUS = "status.json"

_SHOWN = 20


def refresh(store: Store, base: str = "") -> None:
    """Bring the views up to date. It costs next to nothing when they are."""
    base = base or store.workspace.path("pipeline")
    coverage = _coverage(store, None)
    if connection.get_meta(store, _state_name(base)) != _state(store, base, coverage):
        rewrite(store, base)


def take_over(store: Store, base: str) -> list[str]:
    """Store what another program wrote under the views' names, and return what the user should hear."""
    written = json.loads(connection.get_meta(store, _state_name(base)) or "[null]")[0]
    return [] if written == _stamps(base) else free_text.take_over(store, base)


def rewrite(store: Store, base: str, selection: Selection | None = None) -> Row:
    """Write every view and return the status. `selection` names the session whose backlog is counted."""
    with atomic.locked(store.workspace.path("memory_tree", "pipeline.lock")):
        take_over(store, base)
        # Read before the rows: a change that comes between is then written by the next refresh.
        revision = pipeline.revision(store)
        coverage = _coverage(store, selection)
        queue = [_row(each) for each in sorted(candidates.listing(store, None), key=lambda each: each.num)]
        proposals = [{**item.as_dict(), VIEW_MARK: True} for item in promotions.everything(store)]
        paths = {"cursor": CURSOR, "candidates": CANDIDATES, "promotions": PROMOTIONS, "dashboard": DASHBOARD}
        status = {
            "generated_at": clock.iso(clock.now()),
            **coverage,
            "candidates": _tally(queue),
            "promotions": _tally(proposals),
            "paths": {name: os.path.join(base, file) for name, file in paths.items()},
        }
        lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in queue)
        atomic.write_text(os.path.join(base, CANDIDATES), lines)
        atomic.write_json(os.path.join(base, PROMOTIONS), proposals)
        atomic.write_json(os.path.join(base, STATUS), status)
        atomic.write_text(os.path.join(base, DASHBOARD), _dashboard(status, queue, proposals))
        if coverage["cursor"] or os.path.exists(os.path.join(base, CURSOR)):
            atomic.write_json(os.path.join(base, CURSOR), {**coverage["cursor"], VIEW_MARK: True})
        connection.set_meta(store, _state_name(base), _state(store, base, coverage, revision))
    return status


def _state_name(base: str) -> str:
    return f"pipeline views {digest(base)}"


def _state(store: Store, base: str, coverage: Row, revision: int | None = None) -> str:
    """Return all that the views depend on. Candidates expire by the day, without any change to a row."""
    current = pipeline.revision(store) if revision is None else revision
    present = [os.path.exists(os.path.join(base, name)) for name in (STATUS, DASHBOARD)]
    return json.dumps([_stamps(base), present, store.workspace.key, current, clock.today(), coverage])


def _stamps(base: str) -> list[list[int]]:
    paths = (os.path.join(base, name) for name in (CANDIDATES, PROMOTIONS, CURSOR))
    found = (os.stat(path) if os.path.exists(path) else None for path in paths)
    return [[status.st_size, status.st_mtime_ns, status.st_ino] if status else [] for status in found]


def _coverage(store: Store, selection: Selection | None) -> Row:
    """Count the unread messages. Where no session can be read the count is None, and never 0."""
    saved = pipeline.cursors(store)
    cursor = saved[-1].as_dict() if saved else {}
    coverage: Row = {"cursor": cursor, "current_last_line": None, "unprocessed_messages": None}
    try:
        sessions = unread.unread(store, selection)
        if sessions:
            coverage["unprocessed_messages"] = sum(1 for _, tail in sessions for _ in tail.messages())
            coverage["current_last_line"] = sessions[-1][1].line
    except (LessonbookError, OSError) as error:
        coverage["session_error"] = redact(clean(str(error)))
    return coverage


def _row(candidate: Candidate) -> Row:
    status = candidate.status_text or candidate.status
    if candidate.status == candidates.EXPIRED or status == candidates.PENDING == candidate.status:
        status = free_text.NEW if candidate.status == candidates.PENDING else candidate.status
    return {
        "id": candidate.id,
        "created_at": clock.iso(candidate.created_at),
        "updated_at": clock.iso(candidate.updated_at),
        "status": status,
        "kind": candidate.kind_text or candidate.kind,
        "summary": candidate.summary,
        "details": candidate.details,
        "evidence": candidate.evidence_text,
        "source": candidate.source,
        "confidence": candidate.confidence,
        "promotion_target": candidate.promotion_target,
        "search_terms": candidate.search_terms,
        "linked_entry": candidate.linked_entry,
        **({"note": candidate.note} if candidate.note else {}),
        **({"raw": candidate.summary} if status == free_text.CORRUPT else {}),
        VIEW_MARK: True,
    }


def _tally(rows: list[Row]) -> Row:
    return {"total": len(rows), "by_status": dict(Counter(row["status"] for row in rows))}


def _dashboard(status: Row, queue: list[Row], proposals: list[Row]) -> str:
    open_rows = [row for row in queue if row["status"] in free_text.OPEN]
    waiting = [f"{row['id']} ({row['kind']}): {row['summary']}" for row in open_rows]
    proposed = [
        f"{row['id']}: {row['source']} to {row['target'] or 'a rule'}. {row['reason']}"
        for row in proposals
        if row["status"] in promotions.OPEN
    ]
    lines = ["# Memory pipeline", "", f"Written {clock.minute(clock.now())}.", "", "## Coverage", ""]
    lines += _coverage_lines(status)
    for title, items in (("Candidates", waiting), ("Promotions", proposed)):
        shown = f"; the last {_SHOWN} are shown" if len(items) > _SHOWN else ""
        lines += ["", f"## {title}", "", f"{len(items):,} open of {status[title.lower()]['total']:,}{shown}."]
        lines += ["", *(f"- {literal(item, 240)}" for item in items[-_SHOWN:])] if items else []
    return "\n".join(lines) + "\n"


def _coverage_lines(status: Row) -> list[str]:
    cursor, backlog = status["cursor"], status["unprocessed_messages"]
    lines = ["- Cursor: none has been committed"]
    if cursor:
        session = literal(cursor["session_key"] or cursor["session_file"], 200)
        lines = [f"- Cursor: line {cursor['last_line']:,} of {session}"]
    if "session_error" in status:
        lines.append(f"- Unprocessed messages: unknown, {literal(status['session_error'], 300)}")
    elif backlog is not None:
        lines.append(f"- Unprocessed messages: {backlog:,}")
    return lines
