"""Histories for the audit's benchmark: seeded synthetic Claude Code sessions, and copies of real ones."""

from __future__ import annotations

import json
import random
import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]

_UUID_START = re.compile(rb"([0-9a-f]{8})(?=-[0-9a-f]{4}-[0-9a-f]{4}-)")
_NOUNS = (
    "invoice", "parser", "cache", "router", "ledger", "upload", "schema", "worker", "report", "session",
    "billing", "search", "profile", "export", "queue", "widget", "token", "config", "layout", "history",
)  # fmt: skip
_REQUESTS = (
    "Add paging to the {a} list and cover it with a test.",
    "Why does the {a} page call the {b} service twice?",
    "Commit this and open a pull request for the {a} work.",
    "Move the {a} helpers next to the {b} module, then run the checks again.",
    "Looks good. Carry on with the {a} part.",
    "The {a} view is slow with {n} rows. Find out where the time goes.",
)
_CORRECTIONS = (
    "No, don't edit the {a} file by hand. Regenerate it from the {b} schema.",
    "From now on always run the {a} checks before touching the {b} code.",
)
_COMMANDS = (
    "git status --short",
    "git diff --stat",
    "python3 -m pytest tests/test_{a}_{b}.py -q -x 2>&1 | tail -{n}",
    'git add src/{a}/{b}.py && git commit -m "Handle {n} {b} rows in the {a} step"',
    'cd packages/{a} && grep -rn "{b}_{n}" src --include="*.py" | head -20',
    "ls -la src/{a}/{b}",
)
# A failing call, its exit code and output, and the call that follows.
_FAILURES = (
    ("python tools/{a}_{n}.py", 127, "bash: python: command not found", "python3 tools/{a}_{n}.py"),
    ("npm run {a}", 1, 'npm error Missing script: "{a}"', "npm run {a}:{b}"),
    ("python3 -m pytest tests/test_{a}.py", 1, "E   assert {n} == 0\n1 failed in 0.{n}s", "git diff --stat"),
    ("cat docs/{a}-{n}.md", 1, "cat: docs/{a}-{n}.md: No such file or directory", "ls docs"),
)


def write(
    folder: Path,
    count: int,
    size: int,
    cwd: str,
    span: tuple[float, float] | None = None,
    terse: bool = False,
) -> None:
    """Write `count` transcripts of about `size` bytes each, an hour apart or spread over a `span` of time.

    `terse` leaves out the bulk of replies and tool output, which gives more events to the byte.
    """
    first, last = span or (1_790_000_000, 1_790_000_000 + count * 3600)
    folder.mkdir(parents=True)
    chance = random.Random(1)
    line = '    result = {}_{}(rows[{}], limit=None)  # keep the "{}" order\n'
    words = [chance.choices(_NOUNS, k=4) for _ in range(4000)]
    prose = "".join(line.format(*each) for each in words[: 1 if terse else None])
    for number in range(count):
        session = _Session(chance, prose, cwd, first + number * (last - first) / count)
        with open(folder / f"{session.id}.jsonl", "w", encoding="utf-8") as file:
            written = 0
            for row in session.rows():
                written += file.write(json.dumps(row, separators=(",", ":")) + "\n")
                if written >= size:
                    break


def replicate(original: Path, folder: Path, copies: int) -> None:
    """Copy the transcripts that many times with new UUIDs, so that each copy's events are new ones."""
    folder.mkdir(parents=True)
    for number, path in enumerate(sorted(original.rglob("*.jsonl"))):
        pieces = _UUID_START.split(path.read_bytes())
        starts = [int(piece, 16) for piece in pieces[1::2]]
        for copy in range(copies):
            pieces[1::2] = [b"%08x" % (start ^ copy) for start in starts]
            (folder / f"{copy}-{number}.jsonl").write_bytes(b"".join(pieces))


class _Session:
    """One turn in eight calls, a third of them commands; one command in thirteen fails."""

    def __init__(self, chance: random.Random, prose: str, cwd: str, at: float) -> None:
        self.chance, self.prose, self.cwd, self.at = chance, prose, cwd, at
        self.id = self.parent = self._uuid()

    def rows(self) -> Iterator[Row]:
        while True:
            wording = self.chance.choice(_CORRECTIONS if self.chance.random() < 0.12 else _REQUESTS)
            yield self._row("user", wording.format(**self._words()))
            for _ in range(self.chance.randint(2, 14)):
                yield self._row("assistant", [{"type": "thinking", "thinking": self._text(400)}])
                yield from self._step()
            yield self._row("assistant", [{"type": "text", "text": self._text(600)}])

    def _step(self) -> Iterator[Row]:
        words, draw = self._words(), self.chance.random()
        path = {"file_path": "{cwd}/src/{a}/{b}.py".format(cwd=self.cwd, **words)}
        if draw < 0.03:
            first, code, error, second = self.chance.choice(_FAILURES)
            output = f"Exit code {code}\n{error.format(**words)}"
            yield from self._call("Bash", {"command": first.format(**words)}, output, failed=True)
            yield from self._call("Bash", {"command": second.format(**words)}, self._text(600))
        elif draw < 0.36:
            command = self.chance.choice(_COMMANDS).format(**words)
            yield from self._call("Bash", {"command": command}, self._text(600))
        elif draw < 0.62:
            yield from self._call("Read", path, self._text(4000))
        elif draw < 0.87:
            change = {**path, "old_string": self._text(300), "new_string": self._text(500)}
            yield from self._call("Edit", change, self._text(300))
        else:
            yield from self._call("Grep", {"pattern": words["a"]}, self._text(600))

    def _call(self, name: str, arguments: Row, output: str, failed: bool = False) -> Iterator[Row]:
        call = f"toolu_{self.chance.getrandbits(96):024x}"
        yield self._row("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        yield {**self._row("user", [result]), "toolUseResult": {"stdout": output, "interrupted": False}}

    def _row(self, role: str, content: object) -> Row:
        parent, self.parent, self.at = self.parent, self._uuid(), self.at + 2
        message: Row = {"role": role, "content": content}
        if role == "assistant":
            usage = {"input_tokens": 12, "cache_read_input_tokens": 51_000, "output_tokens": 240}
            message.update(
                id=f"msg_{parent[:23]}", type="message", model="model", stop_reason=None, usage=usage
            )
        return {
            "parentUuid": parent, "isSidechain": False, "userType": "external", "cwd": self.cwd,
            "sessionId": self.id, "version": "2.1.358", "gitBranch": "main", "type": role, "message": message,
            "uuid": self.parent, "timestamp": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self.at)),
        }  # fmt: skip

    def _text(self, mean: int) -> str:
        start = self.chance.randrange(len(self.prose) // 2)
        return self.prose[start : start + int(self.chance.expovariate(1 / mean)) + 1]

    def _words(self) -> dict[str, object]:
        first, second = self.chance.sample(_NOUNS, 2)
        return {"a": first, "b": second, "n": self.chance.randint(2, 999)}

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self.chance.getrandbits(128)))
