"""Taking over the queues and the cursor that an earlier memory-pipeline.py kept in files.

Lessonbook writes views under the same names. Each of its rows carries a mark, and marked rows are never
read back: a stale view cannot revive what was forgotten, and a row that a script appends is not lost.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.files import atomic
from lessonbook.files.reading import read_bytes
from lessonbook.hosts.rows import Row, epoch, mapping, parse_prefix, string
from lessonbook.pipeline import free_text
from lessonbook.store import backups, pipeline
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.text.digest import digest

CANDIDATES = "candidates.jsonl"
PROMOTIONS = "promotion-queue.json"
CURSOR = "cursor.json"
VIEW_MARK = "lessonbook_view"

_LIMIT = 256 * 2**20


def take_over(store: Store, base: str) -> list[str]:
    """Store each row in `base` that Lessonbook did not write, after an exact backup. Return what to tell."""
    notes = []
    for name, take in ((CANDIDATES, _take_candidate), (PROMOTIONS, _take_promotion), (CURSOR, _take_cursor)):
        path = os.path.join(base, name)
        # A link may have come with a cloned repository, and lead to any file of the user's.
        if not os.path.isfile(path) or os.path.islink(path):
            continue
        data = read_bytes(path, _LIMIT)
        rows = [row for row in _rows(decode(data)[0]) if row and VIEW_MARK not in mapping(row)]
        if rows:
            copy = _back_up(store, name, data)
            with store.transaction():
                odd = sum(not take(store, row) for row in rows)
            kept = f", {odd} of them unreadable and kept with the status corrupt" if odd else ""
            notes.append(f"took over {len(rows)} row(s) of {path}{kept}; the original is kept as {copy}")
    return notes


def _back_up(store: Store, name: str, data: bytes) -> str:
    copy = os.path.join(backups.folder(store.workspace), f"{digest(data.decode('latin-1'), length=8)}-{name}")
    atomic.write_bytes(copy, data, 0o600)
    return copy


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
        yield _damaged(text[done : opening.end()])
        yield row
        done = end
    yield _damaged(text[done:])


def _damaged(text: str) -> str:
    return text.strip("[], \t\n")


def _take_candidate(store: Store, row: object) -> bool:
    fields = mapping(row)
    if string(fields.get("summary")).strip() or fields.get("status") != free_text.CORRUPT:
        return _added(store, free_text.add_candidate, row, "summary")
    return _keep_corrupt(store, fields.get("raw") or row)


def _take_promotion(store: Store, row: object) -> bool:
    return _added(store, free_text.add_promotion, row, "source", "target")


def _added(store: Store, add: Callable[[Store, Row, bool], object], row: object, *needed: str) -> bool:
    fields = mapping(row)
    if not all(string(fields.get(name)).strip() for name in needed):
        return _keep_corrupt(store, row)
    try:
        free_text.confidence(fields)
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
    if path and all(cursor.session_file != path for cursor in pipeline.cursors(store)):
        key, name, context = (
            string(fields.get(n)) for n in ("session_key", "session_id", "last_context_json")
        )
        updated = epoch(fields.get("updated_at")) or clock.now()
        pipeline.save_cursor(store, pipeline.Cursor(path, key, name, line, "", context, updated))
    return True


def _keep_corrupt(store: Store, raw: object) -> bool:
    text = raw if isinstance(raw, str) and raw.strip().isprintable() else json.dumps(raw, ensure_ascii=False)
    free_text.add_candidate(store, {"summary": text, "status": free_text.CORRUPT})
    return False
