"""The three questions that a model is asked. All text is redacted here, and no answer is taken on trust."""

from __future__ import annotations

import math
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from lessonbook import process
from lessonbook.models import transport
from lessonbook.models.endpoint import Endpoint
from lessonbook.models.transport import TooLarge
from lessonbook.text.decode import decode
from lessonbook.text.excerpt import excerpt

Vector = list[float]
_Answer = TypeVar("_Answer")

# A query and a text of these lengths in English fit the 512 tokens of small models and of llama.cpp's batch.
MAX_TEXT = 1_000
MAX_QUERY = 600
MAX_PROMPT = 24_000
MAX_ANSWER = 20_000
_SHORTEST_CUT = 64
_PLACEHOLDER = re.compile(r"""(["']?)\{prompt\}\1""")


class Client:
    """Asks one model. All its requests together have the endpoint's timeout, from when it is made."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._deadline = time.monotonic() + endpoint.timeout

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def embed(self, texts: Sequence[str], queries: Sequence[str] = ()) -> list[Vector]:
        """Vectors of length 1: those of the texts, then those of the queries."""
        inputs = [self.endpoint.document_prefix + _outgoing(text, MAX_TEXT) for text in texts]
        inputs += [self.endpoint.query_prefix + _outgoing(query, MAX_QUERY) for query in queries]
        vectors = self._in_batches(self._embed, inputs)
        if len(set(map(len, vectors))) > 1:
            raise self.endpoint.error("gave vectors of different sizes")
        return vectors

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        """A score for each text, on the model's own scale. Higher is more relevant."""
        documents, query = [_outgoing(text, MAX_TEXT) for text in texts], _outgoing(query, MAX_QUERY)
        while True:
            try:
                return self._in_batches(partial(self._rerank, query), documents)
            except TooLarge:
                if len(query) <= _SHORTEST_CUT:
                    raise
                query = query[: len(query) // 2]

    def chat(self, prompt: str, schema: dict[str, object] | None = None) -> str:
        """The model's answer, redacted. A server that can is held to the JSON `schema`."""
        prompt = _outgoing(prompt, MAX_PROMPT)
        text = self._run(prompt) if self.endpoint.command else self._complete(prompt, schema)
        # Reasoning models put their deliberation first.
        return excerpt(text.rpartition("</think>")[2].strip(), MAX_ANSWER, 0)

    def _in_batches(self, ask: Callable[[list[str]], list[_Answer]], texts: list[str]) -> list[_Answer]:
        size = self.endpoint.batch_size
        return [each for at in range(0, len(texts), size) for each in _fitted(ask, texts[at : at + size])]

    def _embed(self, inputs: list[str]) -> list[Vector]:
        reply = self._post({"input": inputs})
        vectors = []
        for row in self._in_order(reply, ("data",), len(inputs)):
            values = row.get("embedding")
            is_numbers = isinstance(values, list) and all(map(_is_number, values))
            length = math.hypot(*row["embedding"]) if is_numbers else 0.0
            if not length:
                raise self.endpoint.error("gave a vector that is empty, zero or not made of numbers")
            vectors.append([value / length for value in row["embedding"]])
        return vectors

    def _rerank(self, query: str, documents: list[str]) -> list[float]:
        reply = self._post({"query": query, "documents": documents})
        rows = self._in_order(reply, ("results", "data"), len(documents))
        scores: list[Any] = [row.get("relevance_score", row.get("score")) for row in rows]
        if not all(map(_is_number, scores)):
            raise self.endpoint.error("gave a score that is not a number")
        return scores

    def _in_order(self, reply: Any, keys: Sequence[str], count: int) -> list[dict[str, Any]]:
        """One row of the answer for each input. Servers may send them in any order."""
        rows = next((reply[key] for key in keys if key in reply), None) if isinstance(reply, dict) else reply
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise self.endpoint.error(f'gave no list in "{keys[0]}": {self._quoted(reply)}')
        places = [row.get("index", at) for at, row in enumerate(rows)]
        if not all(type(place) is int for place in places) or sorted(places) != list(range(count)):
            raise self.endpoint.error(f"did not give one result for each of {count} text(s)")
        return [rows[at] for at in sorted(range(count), key=places.__getitem__)]

    def _complete(self, prompt: str, schema: dict[str, object] | None) -> str:
        # No temperature or token limit: hosted reasoning models refuse the usual names for them.
        payload: dict[str, object] = {"messages": [{"role": "user", "content": prompt}], "stream": False}
        form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        try:
            reply = self._post({**payload, "response_format": form} if schema else payload)
        except transport.Refused:
            if not schema:
                raise
            reply = self._post(payload)
        try:
            choice = reply["choices"][0]
            text, is_cut = choice["message"]["content"], choice.get("finish_reason") == "length"
        except (TypeError, LookupError):
            text, is_cut = None, False
        if not isinstance(text, str):
            raise self.endpoint.error(f"gave no message: {self._quoted(reply)}")
        if is_cut:
            raise self.endpoint.error("reached its token limit before the end of its answer")
        return transport.without_key(self.endpoint, text)

    def _run(self, prompt: str) -> str:
        # The shell expands a variable without reading its value as code.
        command, is_argument = _PLACEHOLDER.subn('"$LESSONBOOK_PROMPT"', self.endpoint.command)
        variables, given = ({"LESSONBOOK_PROMPT": prompt}, "") if is_argument else ({}, prompt)
        # In an empty folder an agent finds no project to read or change, and starts none of its hooks.
        with tempfile.TemporaryDirectory(prefix="lessonbook-") as folder:
            done = process.run(command, folder, self.endpoint.timeout, variables, given.encode())
        if done.failure:
            raise self.endpoint.error(done.failure)
        return decode(done.out)[0]

    def _post(self, payload: dict[str, object]) -> Any:
        return transport.post(self.endpoint, payload, self._deadline)

    def _quoted(self, reply: object) -> str:
        return transport.quoted(self.endpoint, str(reply))


def _fitted(ask: Callable[[list[str]], list[_Answer]], texts: list[str]) -> list[_Answer]:
    """Ask about the texts, halving a batch and then a single text for as long as it is too large."""
    try:
        return ask(texts)
    except TooLarge:
        if half := len(texts) // 2:
            return _fitted(ask, texts[:half]) + _fitted(ask, texts[half:])
        if len(texts[0]) <= _SHORTEST_CUT:
            raise
        return _fitted(ask, [texts[0][: len(texts[0]) // 2]])


def _outgoing(text: str, limit: int) -> str:
    # OpenAI refuses a whole batch for one empty input.
    return excerpt(text, limit, 0).strip() or "-"


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30
