"""memory-pipeline.py's cursor: collect the unread messages for an agent, and commit once it is done."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, replace

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.files import atomic
from lessonbook.hosts import main_session
from lessonbook.hosts.main_session import Tail
from lessonbook.hosts.rows import Row, objects, string
from lessonbook.store import pipeline
from lessonbook.store.connection import Store
from lessonbook.store.pipeline import Cursor
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

CONTEXT_NAME = "incremental-context"


@dataclass
class Selection:
    """Which session to follow. With no `key`, whichever is newest."""

    folder: str
    key: str = ""


def unread(store: Store, selection: Selection | None) -> list[tuple[Cursor, Tail]]:
    """Return each session that may have unread messages, the current one last, or refuse.

    With no selection, the current one is the session that was committed last.
    """
    known = pipeline.cursors(store)
    if selection:
        key, name, path = main_session.find(selection.folder, selection.key)
        current = next((c for c in known if c.session_file == path), Cursor(path))
        earlier = [c for c in known if c is not current and selection.key in ("", c.session_key)]
        known = [*earlier, replace(current, session_key=key, session_id=name)]
    if known and not main_session.whereabouts(known[-1].session_file):
        raise LessonbookError(f"session_file_missing: {known[-1].session_file}")
    places = ((cursor, main_session.whereabouts(cursor.session_file)) for cursor in known)
    return [(cursor, Tail(path, cursor.last_line, cursor.line_check)) for cursor, path in places if path]


def collect(
    store: Store, selection: Selection, folder: str, base: str, limit: int, most_characters: int
) -> Row:
    """Write the oldest unread messages to two files in `folder`, and return the summary. No cursor moves."""
    out_json, out_md = (os.path.join(folder, CONTEXT_NAME + suffix) for suffix in (".json", ".md"))
    try:
        sessions = unread(store, selection)
    except LessonbookError as error:
        # What an earlier run left here must not be committed, or read, as if it were this run's.
        if os.path.exists(out_json):
            _write(out_json, json.dumps({"status": "blocked", "error": redact(str(error))}) + "\n")
            _write(out_md, "# Incremental context\n\nBlocked: no session could be read.\n")
        raise
    messages = _oldest(sessions, limit)
    cursor, tail = sessions[-1]
    summary = {
        "status": "ok",
        "new_messages": len(messages),
        "previous_last_line": tail.start,
        "current_last_line": tail.line,
        "out_json": out_json,
        "out_md": out_md,
        "cursor_path": os.path.join(base, "cursor.json"),
        "unreadable": [clean(str(problem)) for _, each in sessions for problem in each.problems],
    }
    context = {
        **summary,
        "generated_at": clock.iso(clock.now()),
        **_names(cursor),
        "messages": messages,
        "positions": [
            {**_names(c), "from_line": c.last_line, "last_line": t.line, "line_check": t.check}
            for c, t in sessions
        ],
    }
    _write(out_json, json.dumps(context, ensure_ascii=False, indent=2) + "\n")
    _write(out_md, _markdown(context, most_characters))
    return summary


def commit(store: Store, context: Row) -> Cursor:
    """Move each cursor past exactly the lines that a context delivered. A stale context moves none back."""
    # A context that the earlier program wrote has one position, in its own fields.
    positions = objects(context.get("positions")) or [
        {**context, "last_line": context.get("current_last_line")}
    ]
    if context.get("status") != "ok" or not all(map(_is_position, positions)):
        raise LessonbookError("context_not_ok")
    with store.transaction():
        known = {cursor.session_file: cursor for cursor in pipeline.cursors(store)}
        for position in positions:
            path, key, name = (string(position.get(n)) for n in ("session_file", "session_key", "session_id"))
            check, origin = string(position.get("line_check")), string(context.get("out_json"))
            cursor = Cursor(path, key, name, position["last_line"], check, origin, clock.now())
            old = known.get(path, cursor)
            if old.last_line > cursor.last_line and old.last_line != position.get("from_line"):
                cursor = old
            pipeline.save_cursor(store, cursor)
        for path in known.keys() - {cursor.session_file}:
            if not main_session.whereabouts(path):
                pipeline.drop_cursor(store, path)
    return cursor


def _is_position(position: Row) -> bool:
    line = position.get("last_line")
    return bool(string(position.get("session_file"))) and isinstance(line, int) and 0 <= line < 2**31


def _oldest(sessions: list[tuple[Cursor, Tail]], limit: int) -> list[Row]:
    messages: list[Row] = []
    for cursor, tail in sessions:
        if limit and len(messages) == limit:
            break
        # Only a message of an earlier session says where it is from.
        origin = (
            {} if tail is sessions[-1][1] else {"session_id": cursor.session_id, "session_file": tail.path}
        )
        for message in tail.messages(limit and limit - len(messages)):
            messages.append({**message, "text": redact(clean(message["text"])), **origin})
    return messages


def _names(cursor: Cursor) -> Row:
    return {name: getattr(cursor, name) for name in ("session_key", "session_id", "session_file")}


def _markdown(context: Row, most_characters: int) -> str:
    lines = [
        "# Incremental context",
        "",
        f"- Session: {context['session_key']}",
        f"- New messages: {context['new_messages']}",
    ]
    for message in context["messages"]:
        text = message["text"]
        if 0 < most_characters < len(text):
            text = f"{text[:most_characters]}\n[cut: {len(text) - most_characters:,} more characters]"
        earlier = " of an earlier session" if "session_id" in message else ""
        heading = f"## {message['role']} (line {message['line']}{earlier}) {message['timestamp'] or ''}"
        lines += ["", " ".join(heading.split()), "", *(f"> {line}" for line in text.split("\n"))]
    return clean("\n".join(lines)) + "\n"


def _write(path: str, text: str) -> None:
    atomic.write_text(path, text, 0o600)
