"""memory-pipeline.py's two queues, its cursor and their status, as views of the store in learning/pipeline/.

The earlier program kept its data in files of the same names, and those are taken over. Each row of a view
has a mark, and marked rows are never read back: a stale view cannot revive what was forgotten, and a row
that a script appends is not lost.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from hashlib import sha256

from lessonbook import atomic, clock
from lessonbook.compat import unread
from lessonbook.compat.unread import Selection
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_bytes
from lessonbook.hosts.rows import Row, epoch, mapping, parse_prefix, string
from lessonbook.store import backups, candidates, connection, cursors, lessons, promotions
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.connection import Store
from lessonbook.text import wordlists
from lessonbook.text.decode import clean, decode
from lessonbook.text.digest import digest
from lessonbook.text.markdown import literal
from lessonbook.text.redact import redact

CANDIDATES = "candidates.jsonl"
PROMOTIONS = "promotion-queue.json"
CURSOR = "cursor.json"
DASHBOARD = "dashboard.md"
STATUS = "status.json"

_SHOWN = 20

NEW = "new"
OPEN = (NEW, "duplicate_pending", "learning_pending", candidates.PENDING)
CORRUPT = "corrupt"

_REFUSALS = wordlists.load("pipeline_refusals")
_KINDS = {"correction": candidates.CORRECTION, "error": candidates.FAILURE_FIX, "fact": candidates.MEMORY}

VIEW_MARK = "lessonbook_view"

_BETWEEN_ROWS = "[], \t\n"
_LIMIT = 256 * 2**20


def refresh(store: Store, base: str = "") -> None:
    """Bring the views up to date. It costs next to nothing when they are."""
    base = base or store.workspace.path("pipeline")
    state = _state(store, base, _coverage(store, None), candidates.revision(store))
    if connection.get_meta(store, _state_name(base)) != state:
        rewrite(store, base)


def rewrite(store: Store, base: str, selection: Selection | None = None) -> Row:
    """Write every view and return the status. `selection` names the session whose backlog is counted."""
    with atomic.locked(store.workspace.path("memory_tree", "pipeline.lock")):
        take_over(store, base)
        # Read before the rows: a change that comes between is then written by the next refresh.
        revision = candidates.revision(store)
        coverage = _coverage(store, selection)
        in_order = sorted(candidates.listing(store, None), key=lambda each: each.num)
        queue = [_view_row(each) for each in in_order]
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


def _state(store: Store, base: str, coverage: Row, revision: int) -> str:
    """Return all that the views depend on. Candidates expire by the day, without any change to a row."""
    present = [os.path.exists(os.path.join(base, name)) for name in (STATUS, DASHBOARD)]
    return json.dumps([_stamps(base), present, store.workspace.key, revision, clock.today(), coverage])


def _stamps(base: str) -> list[list[int]]:
    paths = (os.path.join(base, name) for name in (CANDIDATES, PROMOTIONS, CURSOR))
    found = (os.stat(path) if os.path.exists(path) else None for path in paths)
    return [[status.st_size, status.st_mtime_ns, status.st_ino] if status else [] for status in found]


def _coverage(store: Store, selection: Selection | None) -> Row:
    """Count the unread messages. Where no session can be read the count is None, and never 0."""
    saved = cursors.of_pipeline(store)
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


def _view_row(candidate: Candidate) -> Row:
    status = candidate.status_text or candidate.status
    if candidate.status == candidates.EXPIRED or status == candidates.PENDING == candidate.status:
        status = NEW if candidate.status == candidates.PENDING else candidate.status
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
        **({"raw": candidate.summary} if status == CORRUPT else {}),
        VIEW_MARK: True,
    }


def _tally(rows: list[Row]) -> Row:
    return {"total": len(rows), "by_status": dict(Counter(row["status"] for row in rows))}


def _dashboard(status: Row, queue: list[Row], proposals: list[Row]) -> str:
    open_rows = [row for row in queue if row["status"] in OPEN]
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


def add_candidate(store: Store, row: Row, keep_duplicate: bool = False) -> tuple[Candidate, bool]:
    """Queue a row unless its ID, or its summary and evidence, are known. Return it, and whether it is new.

    `keep_duplicate` keeps a row that has an ID of its own even so, since older files hold one for each day.
    """
    draft = _candidate(row)
    with store.transaction():
        if keep_duplicate and candidates.by_key(store, draft.key):
            draft.key = digest(draft.key, draft.id)
        if candidates.is_another_workspaces(store, draft.id):
            draft.id = ""
        candidate, new = candidates.add(store, draft)
        if new:
            evidence = Evidence(draft.key, "", draft.created_at, candidate.source, 0, candidate.evidence_text)
            candidates.add_evidence(store, candidate, evidence)
            if candidate.linked_entry:
                mark_candidate(store, candidate, candidate.status_text)
            if updated := epoch(row.get("updated_at")):
                candidates.backdate(store, candidate, updated)
    return candidate, new


def mark_candidate(
    store: Store, candidate: Candidate, status: str, linked_entry: str | None = None, note: str | None = None
) -> None:
    """Give a candidate any status. A link to a lesson lets later evidence count as its recurrence."""
    meaning = _meaning(status)
    linked = meaning == candidates.ACCEPTED and lessons.by_id(store, linked_entry or candidate.linked_entry)
    lesson = linked.num if linked else None
    candidates.mark(
        store, candidate, meaning, status_text=status, note=note, linked_entry=linked_entry, lesson=lesson
    )


def add_promotion(store: Store, row: Row, keep_duplicate: bool = False) -> tuple[promotions.Item, bool]:
    """Queue a proposal unless its ID, or its source, target and reason, are known."""
    source, target, reason = (_text(row, name) for name in ("source", "target", "reason"))
    if not (source and target):
        raise LessonbookError("missing_source_or_target")
    created = epoch(row.get("created_at")) or clock.now()
    draft = promotions.Item(
        promotions.PROPOSAL,
        source,
        target,
        reason,
        patch_summary=_text(row, "patch_summary"),
        key=digest(source, target, reason),
        status=_text(row, "status") or "pending_review",
        note=_text(row, "note"),
        confidence=_confidence(row),
        created_at=created,
        updated_at=epoch(row.get("updated_at")),
        id=_text(row, "id") or _id("PROMO", source, target, reason),
    )
    with store.transaction():
        if keep_duplicate and promotions.by_key(store, draft.kind, draft.key):
            draft.key = digest(draft.key, draft.id)
        return promotions.add(store, draft)


def _candidate(row: Row) -> Candidate:
    summary, evidence = _text(row, "summary"), _text(row, "evidence")
    if not summary:
        raise LessonbookError("missing_summary")
    kind, status = _text(row, "kind") or "learning", _text(row, "status") or NEW
    terms = row.get("search_terms") or []
    return Candidate(
        # A kind that has no counterpart is a plain learning once accepted, as a preference is.
        kind if kind in candidates.KINDS else _KINDS.get(kind.lower(), candidates.PREFERENCE),
        summary,
        key=digest("pipeline", summary, evidence),
        id=_text(row, "id") or _id("CAND", summary, evidence),
        status=_meaning(status),
        confidence=_confidence(row),
        details=_text(row, "details"),
        status_text=status,
        kind_text=kind,
        evidence_text=evidence,
        note=_text(row, "note"),
        source=_text(row, "source") or "unknown",
        promotion_target=_text(row, "promotion_target"),
        search_terms=[str(term) for term in (terms if isinstance(terms, list) else [terms])],
        linked_entry=_text(row, "linked_entry"),
        created_at=epoch(row.get("created_at")),
    )


def _meaning(status: str) -> str:
    word = status.strip().lower()
    if word in OPEN:
        return candidates.PENDING
    if word == candidates.EXPIRED:
        return candidates.EXPIRED
    return candidates.REJECTED if any(sign in word for sign in _REFUSALS) else candidates.ACCEPTED


def _text(row: Row, name: str) -> str:
    """Return a field as redacted text. A list or an object keeps all that it says, as JSON."""
    value = row.get(name)
    if value is None:
        return ""
    return redact(clean(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))).strip()


def _confidence(row: Row) -> float:
    """Return a row's confidence, 0.5 if it gives none, or refuse it."""
    given = row.get("confidence")
    try:
        value = 0.5 if given is None or given == "" else float(given)
    except (TypeError, ValueError, OverflowError):
        value = -1.0
    if not 0 <= value <= 1:
        raise LessonbookError(f"invalid_confidence: {_text(row, 'confidence')[:40]} is not from 0 to 1")
    return value


def _id(prefix: str, *parts: str) -> str:
    day = clock.iso(clock.now())[:10].replace("-", "")
    return f"{prefix}-{day}-" + sha256("\n".join(parts).encode()).hexdigest()[:10]


def take_over(store: Store, base: str) -> list[str]:
    """Store each row in `base` that Lessonbook did not write, after an exact backup. Return what to tell."""
    if json.loads(connection.get_meta(store, _state_name(base)) or "[null]")[0] == _stamps(base):
        return []
    notes = []
    for name, take in ((CANDIDATES, _take_candidate), (PROMOTIONS, _take_promotion), (CURSOR, _take_cursor)):
        path = os.path.join(base, name)
        # A link may have come with a cloned repository, and lead to any file of the user's.
        if not os.path.isfile(path) or os.path.islink(path):
            continue
        data = read_bytes(path, _LIMIT)
        rows = [row for row in _rows(decode(data)) if row and VIEW_MARK not in mapping(row)]
        if rows:
            prefix = digest(data.decode("latin-1"), length=8)
            copy = os.path.join(backups.folder(store.workspace), f"{prefix}-{name}")
            atomic.write_bytes(copy, data)
            with store.transaction():
                odd = sum(not take(store, row) for row in rows)
            kept = f", {odd} of them unreadable and kept with the status corrupt" if odd else ""
            notes.append(f"took over {len(rows)} row(s) of {path}{kept}; the original is kept as {copy}")
    return notes


def _rows(text: str) -> Iterator[object]:
    """Yield the objects in JSON or JSONL, and as text whatever damaged stretch lies between them."""
    done = 0
    # Only an object that opens a line or follows another is a row. Any other is part of one.
    for opening in re.finditer(r"(?m)(?:^[ \t]*|(?:^\[|(?<=\}),?)[ \t]*)(?=\{)", text):
        if opening.end() < done:
            continue
        try:
            row, end = parse_prefix(text, opening.end())
        except (ValueError, RecursionError):
            continue
        yield text[done : opening.end()].strip(_BETWEEN_ROWS)
        yield row
        done = end
    yield text[done:].strip(_BETWEEN_ROWS)


def _take_candidate(store: Store, row: object) -> bool:
    fields = mapping(row)
    if string(fields.get("summary")).strip() or fields.get("status") != CORRUPT:
        return _added(store, add_candidate, row, "summary")
    return _keep_corrupt(store, fields.get("raw") or row)


def _take_promotion(store: Store, row: object) -> bool:
    return _added(store, add_promotion, row, "source", "target")


def _added(store: Store, add: Callable[[Store, Row, bool], object], row: object, *needed: str) -> bool:
    fields = mapping(row)
    if not all(string(fields.get(name)).strip() for name in needed):
        return _keep_corrupt(store, row)
    try:
        _confidence(fields)
    except LessonbookError:
        # The earlier program took any value here. The row matters more than its figure.
        note = f"{string(fields.get('note'))} (confidence was {fields['confidence']})".strip()
        fields = {**fields, "confidence": None, "note": note}
    add(store, fields, bool(fields.get("id")))
    return True


def _take_cursor(store: Store, row: object) -> bool:
    fields = mapping(row)
    path, line = string(fields.get("session_file")), fields.get("last_line")
    if not (isinstance(line, int) and 0 <= line < 2**31):
        return _keep_corrupt(store, row)
    if path and all(cursor.session_file != path for cursor in cursors.of_pipeline(store)):
        key, name = string(fields.get("session_key")), string(fields.get("session_id"))
        context = string(fields.get("last_context_json"))
        updated = epoch(fields.get("updated_at")) or clock.now()
        cursors.save_for_pipeline(store, cursors.PipelineCursor(path, key, name, line, "", context, updated))
    return True


def _keep_corrupt(store: Store, raw: object) -> bool:
    text = raw if isinstance(raw, str) and raw.strip().isprintable() else json.dumps(raw, ensure_ascii=False)
    add_candidate(store, {"summary": text, "status": CORRUPT})
    return False
