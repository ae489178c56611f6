"""The databases of the plugin hermes-curator-evolver: its evidence as sessions, and its review queue."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from lessonbook.hosts.hermes import HermesReader, stored_sessions, top_folder
from lessonbook.hosts.rows import Row, embedded, epoch, mapping
from lessonbook.hosts.source import Batch, Reading, Source, Unreadable, columns, query

EVIDENCE, QUEUE = "tool_events", "review_candidates"

_CALLS = "SELECT id, created_at, tool_name, is_error, skill_name, args_json, result_preview FROM tool_events"
_TURNS = "SELECT id, created_at, platform, user_preview, assistant_preview FROM turn_events"
_SESSIONS = (
    "SELECT session_id, min(created_at), count(*) FROM (SELECT session_id, created_at FROM tool_events"
    " UNION ALL SELECT session_id, created_at FROM turn_events) GROUP BY 1"
)
_OF_SESSION = " WHERE session_id = ? ORDER BY id"
# The plugin flags any text that holds "error" or "failed", such as a report that there were none.
_NO_FAILURE = r"\b(?:0|no) (?:errors?|failed)\b"


def database(path: str, table: str) -> str:
    """The plugin's database with this table, in a file or in the plugin's folder; "" if there is none."""
    file = os.path.join(path, "data", "evidence.sqlite") if os.path.isdir(path) else path
    with suppress(Unreadable, OSError):
        return file if os.path.isfile(file) and columns(file, table) else ""
    return ""


def queue(path: str) -> list[Row]:
    names = "id, candidate_type, title, rationale, confidence, evidence_refs_json, target_skill, status"
    rows = query(path, f"SELECT {names} FROM {QUEUE} ORDER BY created_at, id")
    return [dict(zip(names.split(", "), row)) for row in rows]


def sessions(path: str) -> list[Source] | None:
    """The sessions in an evidence database, or None if it is not one.

    One that Hermes still has is read from there: that copy is whole, and reading both would count it twice.
    """
    if not columns(path, EVIDENCE):
        return None
    state = os.path.join(top_folder(os.environ), "state.db")
    whole = {each.session: each for each in (os.path.isfile(state) and stored_sessions(state)) or ()}
    found = []
    for name, started, count in query(path, _SESSIONS):
        source = _Evidence(path, HermesReader, name or "curator", "", epoch(started))
        source.part, source.stamp = name, str(count)
        found.append(whole.get(name, source))
    return found


class _Evidence(Source):
    """One session's previews of turns and calls, as the messages that Hermes would have stored."""

    def read(self, reading: Reading, place: Row | None) -> Iterator[Batch]:
        calls = query(self.path, _CALLS + _OF_SESSION, (self.part,))[::-1]
        for line, ended, platform, asked, said in query(self.path, _TURNS + _OF_SESSION, (self.part,)):
            # A turn is recorded when it ends, after its calls.
            began = min(epoch(ended), epoch(calls[-1][1])) if calls else ended
            reading.reader.header({"platform": platform})
            reading.row({"role": "user", "content": asked, "timestamp": began}, line)
            while calls and epoch(calls[-1][1]) <= epoch(ended):
                _add_call(reading, *calls.pop())
            reading.row({"role": "assistant", "content": said, "timestamp": ended}, line)
        while calls:
            _add_call(reading, *calls.pop())
        yield reading.batch({}, last=True)


def _add_call(
    reading: Reading, line: int, at: str, tool: str, is_error: int, skill: str, given: str, shown: str
) -> None:
    arguments = {"command": "", **mapping(embedded(given)), **({"name": skill} if skill else {})}
    result = mapping(embedded(shown))
    # JSON that was cut short, or plain text.
    if not result and is_error and not re.search(_NO_FAILURE, shown):
        result = {"output": shown.replace("\\n", "\n"), "exit_code": 1}
    call = {"id": line, "function": {"name": tool, "arguments": arguments}}
    reading.row({"role": "assistant", "tool_calls": [call], "timestamp": at}, line)
    reading.row({"role": "tool", "tool_call_id": line, "content": json.dumps(result), "timestamp": at}, line)
