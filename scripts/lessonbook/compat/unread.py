"""memory-pipeline.py's cursor: the chat session that it follows, and the messages not yet read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError
from lessonbook.hosts import jsonl
from lessonbook.hosts.rows import Row, embedded, epoch, mapping, objects, string
from lessonbook.hosts.scope import children, host_folder
from lessonbook.hosts.source import TOO_LONG, Problem, Unreadable, load_document
from lessonbook.hosts.words import without_ours
from lessonbook.store import cursors
from lessonbook.store.connection import Store
from lessonbook.store.cursors import PipelineCursor
from lessonbook.text.decode import clean, decode
from lessonbook.text.digest import digest
from lessonbook.text.redact import redact

_ATTACHMENTS = ("image", "file", "audio", "video")

CONTEXT_NAME = "incremental-context"


def default_folder(environ: Mapping[str, str]) -> str:
    """Return the folder that holds `sessions.json`."""
    state = host_folder(environ, "OPENCLAW_STATE_DIR", ".openclaw")
    return environ.get("OPENCLAW_SESSIONS_DIR") or os.path.join(state, "agents", "main", "sessions")


def _find(folder: str, key: str = "") -> tuple[str, str, str]:
    """Return a session's key, ID and file. With no key: the newest direct chat, else the newest of all."""
    index = os.path.join(os.path.abspath(os.path.expanduser(folder)), "sessions.json")
    listed = load_document(index)[0] if os.path.isfile(index) else {}
    sessions = {name: entry for name, entry in listed.items() if isinstance(entry, dict)}
    if not sessions:
        raise Unreadable(f"sessions_index_missing_or_empty: {index}")
    if not key:
        key = max(sessions, key=lambda name: (":direct:" in name, _last_active(sessions[name])))
    if key not in sessions:
        raise Unreadable(f"session_key_not_found: {key}")
    name = string(sessions[key].get("sessionId"))
    given = os.path.expanduser(string(sessions[key].get("sessionFile")) or f"{name}.jsonl")
    path = os.path.join(os.path.dirname(index), given)
    if not os.path.isfile(path):
        raise Unreadable(f"session_file_missing: {path}")
    return key, name, path


def _last_active(entry: Row) -> float:
    return epoch(entry.get("updatedAtMs") or entry.get("lastActivityAtMs") or entry.get("updatedAt"))


def _current_path(path: str) -> str:
    """Return where a session's file is now, since a reset renames it; or "" if it is gone."""
    if os.path.isfile(path):
        return path
    renamed = [name for name in children(os.path.dirname(path)) if name.startswith(f"{path}.reset.")]
    return renamed[-1] if renamed and not renamed[-1].endswith(".zst") else ""


class Tail:
    """The messages after a line of a session's file. If that line has changed, the file starts over.

    `line` and `check` name the last line that was passed, and move on as messages are taken.
    """

    def __init__(self, path: str, line: int, check: str) -> None:
        self.path, self.line, self.check = path, line, check
        self.start = line
        self.problems: list[Problem] = []

    def messages(self, limit: int = 0) -> Iterator[Row]:
        """Yield the oldest unread messages, at most `limit` unless that is 0. Their text is not redacted."""
        lines = jsonl.numbered(self.path)
        if self.line and not self._pass_what_was_read(lines):
            lines, self.start, self.line, self.check = jsonl.numbered(self.path), 0, 0, ""
        taken = 0
        for number, data in lines:
            message = self._message(number, data)
            if message and taken == limit > 0:
                return
            self.line, self.check = number, _check(data)
            if message:
                taken += 1
                yield message

    def _pass_what_was_read(self, lines: Iterator[tuple[int, bytes | None]]) -> bool:
        last = next((_check(data) for number, data in lines if number == self.line), None)
        return last is not None and self.check in ("", last)

    def _message(self, number: int, data: bytes | None) -> Row | None:
        text = decode(data or b"")
        row = embedded(text)
        if data is None or (text.strip() and not isinstance(row, dict)):
            reason = TOO_LONG if data is None else "not a JSON object"
            self.problems.append(Problem(self.path, number, reason))
        if not isinstance(row, dict) or row.get("type") != "message":
            return None
        message = mapping(row.get("message"))
        role = message.get("role")
        words = _visible(message.get("content"), role == "user") if role in ("user", "assistant") else ""
        stamp = row.get("timestamp") or message.get("timestamp")
        found = {"role": role, "text": words, "timestamp": stamp, "line": number, "id": row.get("id")}
        return found if words else None


def _check(data: bytes | None) -> str:
    return digest((data or b"").strip()[:4096].decode("latin-1"))


def _visible(content: object, from_user: bool) -> str:
    parts = [string(content)]
    for part in objects(content):
        kind = part.get("type")
        if kind == "text":
            parts.append(string(part.get("text")))
        elif from_user and kind in _ATTACHMENTS:
            parts.append(f"[{kind} attachment]")
    return "\n".join(filter(None, (without_ours(part).strip() for part in parts)))


class Selection(NamedTuple):
    """Which session to follow. With no `key`, whichever is newest."""

    folder: str
    key: str = ""


def unread(store: Store, selection: Selection | None) -> list[tuple[PipelineCursor, Tail]]:
    """Return each session that may have unread messages, the current one last, or refuse.

    With no selection, the current one is the session that was committed last.
    """
    known = cursors.of_pipeline(store)
    if selection:
        key, name, path = _find(selection.folder, selection.key)
        current = next((c for c in known if c.session_file == path), PipelineCursor(path))
        earlier = [c for c in known if c is not current and selection.key in ("", c.session_key)]
        known = [*earlier, current._replace(session_key=key, session_id=name)]
    if known and not _current_path(known[-1].session_file):
        raise LessonbookError(f"session_file_missing: {known[-1].session_file}")
    places = ((cursor, _current_path(cursor.session_file)) for cursor in known)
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
            atomic.write_json(out_json, {"status": "blocked", "error": redact(str(error))})
            atomic.write_text(out_md, "# Incremental context\n\nBlocked: no session could be read.\n")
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
    atomic.write_json(out_json, context)
    atomic.write_text(out_md, _markdown(context, most_characters))
    return summary


def commit(store: Store, context: Row) -> PipelineCursor:
    """Move each cursor past exactly the lines that a context delivered. A stale context moves none back."""
    # A context that the earlier program wrote has one position, in its own fields.
    only = {**context, "last_line": context.get("current_last_line")}
    positions = objects(context.get("positions")) or [only]
    if context.get("status") != "ok" or not all(map(_is_position, positions)):
        raise LessonbookError("context_not_ok")
    with store.transaction():
        known = {cursor.session_file: cursor for cursor in cursors.of_pipeline(store)}
        for position in positions:
            path, key, name = (string(position.get(n)) for n in ("session_file", "session_key", "session_id"))
            check, origin = string(position.get("line_check")), string(context.get("out_json"))
            cursor = PipelineCursor(path, key, name, position["last_line"], check, origin, clock.now())
            old = known.get(path, cursor)
            if old.last_line > cursor.last_line and old.last_line != position.get("from_line"):
                cursor = old
            cursors.save_for_pipeline(store, cursor)
        for path in known.keys() - {cursor.session_file}:
            if not _current_path(path):
                cursors.drop_for_pipeline(store, path)
    return cursor


def _is_position(position: Row) -> bool:
    line = position.get("last_line")
    return bool(string(position.get("session_file"))) and isinstance(line, int) and 0 <= line < 2**31


def _oldest(sessions: list[tuple[PipelineCursor, Tail]], limit: int) -> list[Row]:
    messages: list[Row] = []
    for cursor, tail in sessions:
        if limit and len(messages) == limit:
            break
        # Only a message of an earlier session says where it is from.
        is_current = tail is sessions[-1][1]
        origin = {} if is_current else {"session_id": cursor.session_id, "session_file": tail.path}
        for message in tail.messages(limit and limit - len(messages)):
            messages.append({**message, "text": redact(clean(message["text"])), **origin})
    return messages


def _names(cursor: PipelineCursor) -> Row:
    return {name: getattr(cursor, name) for name in ("session_key", "session_id", "session_file")}


def _markdown(context: Row, most_characters: int) -> str:
    lines = ["# Incremental context", "", f"- Session: {context['session_key']}"]
    lines.append(f"- New messages: {context['new_messages']}")
    for message in context["messages"]:
        text = message["text"]
        if 0 < most_characters < len(text):
            text = f"{text[:most_characters]}\n[cut: {len(text) - most_characters:,} more characters]"
        earlier = " of an earlier session" if "session_id" in message else ""
        heading = f"## {message['role']} (line {message['line']}{earlier}) {message['timestamp'] or ''}"
        lines += ["", " ".join(heading.split()), "", *(f"> {line}" for line in text.split("\n"))]
    return clean("\n".join(lines)) + "\n"
