"""A real HTTP server on loopback that plays all three models, and can be told to misbehave."""

import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lessonbook.llm import client

# Words of one line mean the same to this model. Any other word is only itself.
MEANINGS = [
    {"dependency", "library", "pnpm"},
    {"postgres", "database", "migration"},
    {"deploy", "ship", "release"},
]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        self.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(self)
        behaviour = server.script.pop(0) if server.script else server.always
        try:
            if not (behaviour and behaviour(self)):
                self.answer(server.usual(self.path, self.asked))
        except OSError:
            pass  # the client has given up

    def answer(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)
        return True

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`script` holds behaviours for the next requests, and `always` one for the rest.

    A behaviour takes the request, and returns True if it has dealt with it.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.script, self.always = [], [], None
        self.seed, self.favourite, self.says = 0, "package", ["ready"]
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    @property
    def sent(self):
        return json.dumps([request.asked for request in self.requests], ensure_ascii=False)

    def usual(self, path, asked):
        if "embeddings" in path:
            rows = [{"index": at, "embedding": self.vector(text)} for at, text in enumerate(asked["input"])]
            return {"data": rows[::-1]}
        if "rerank" in path:
            scores = [4 if self.favourite in text else -9.5 for text in asked["documents"]]
            return {"results": [{"index": at, "relevance_score": s} for at, s in enumerate(scores)][::-1]}
        said = self.says.pop(0) if len(self.says) > 1 else self.says[0]
        content = said if isinstance(said, str) else json.dumps(said)
        return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}

    def vector(self, text):
        values = [0.0] * 255 + [0.01]
        for word in re.findall(r"\w+", text.lower()):
            meaning = next((at for at, words in enumerate(MEANINGS) if word in words), None)
            if meaning is None:
                values[3 + zlib.crc32(word.encode(), self.seed) % 252] += 1
            else:
                values[meaning] += 5
        return values


@pytest.fixture
def server(monkeypatch):
    """The server, named for all three roles in the environment."""
    monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)
    running = Server()
    for role in ("EMBEDDING", "RERANKER", "CHAT"):
        monkeypatch.setenv(f"LESSONBOOK_{role}_URL", running.url)
    yield running
    running.stop()


@pytest.fixture
def key(monkeypatch):
    """A key that the redactor would not know by its shape."""
    value = "plum" + "orchard" * 3
    for role in ("EMBEDDING", "RERANKER", "CHAT"):
        monkeypatch.setenv(f"LESSONBOOK_{role}_API_KEY", value)
    return value


@pytest.fixture
def secret():
    return "ghp_" + "a1B2c3" * 6
