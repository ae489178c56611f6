"""The chat session that memory-pipeline.py follows: found through `sessions.json`, read as plain messages."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from lessonbook.hosts import jsonl
from lessonbook.hosts.rows import Row, embedded, epoch, mapping, objects, string
from lessonbook.hosts.scope import children, host_folder
from lessonbook.hosts.source import TOO_LONG, Problem, Unreadable, load_document
from lessonbook.hosts.words import without_ours
from lessonbook.text.decode import decode
from lessonbook.text.digest import digest

_ATTACHMENTS = ("image", "file", "audio", "video")


def default_folder(environ: Mapping[str, str]) -> str:
    """Return the folder that holds `sessions.json`."""
    state = host_folder(environ, "OPENCLAW_STATE_DIR", ".openclaw")
    return environ.get("OPENCLAW_SESSIONS_DIR") or os.path.join(state, "agents", "main", "sessions")


def find(folder: str, key: str = "") -> tuple[str, str, str]:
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


def whereabouts(path: str) -> str:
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
        text = decode(data or b"")[0]
        row = embedded(text)
        if data is None or (text.strip() and not isinstance(row, dict)):
            self.problems.append(
                Problem(self.path, number, TOO_LONG if data is None else "not a JSON object")
            )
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
