"""What `search --semantic` costs in a large store, apart from the model: python3 evals/speed_models.py.

The server gives random vectors as long as Qwen3-Embedding-0.6B's. Times are the medians of the CPU time of
whole processes, run in turn.
"""

from __future__ import annotations

import json
import os
import random
import resource
import sqlite3
import statistics
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import other_subjects
from speed_store import fill, run

DIMENSIONS = 1_024
SIZES = (1_000, 10_000, 100_000)
_NUMBERS = [f"{random.gauss(0, 1):.3f}" for _ in range(4_096)]


class RandomVectors(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        vectors = (",".join(random.Random(text).choices(_NUMBERS, k=DIMENSIONS)) for text in texts)
        self.send_response(200)
        self.end_headers()
        rows = ",".join(f'{{"embedding": [{vector}]}}' for vector in vectors)
        self.wfile.write(f'{{"data": [{rows}]}}'.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keep quiet."""


def cpu_time(root: Path, *arguments: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(root, *arguments)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def grow(database: Path, size: int) -> None:
    """Add copies of the first lesson, each with a random vector. They hold no word for plain search."""
    with closing(sqlite3.connect(database)) as store, store:
        names = [row[1] for row in store.execute("PRAGMA table_info(lessons)")]
        values = ", ".join(
            {"num": "?1", "id": "'LRN-0-' || ?1", "uid": "?1"}.get(name, name) for name in names
        )
        nums = range(store.execute("SELECT max(num) FROM lessons").fetchone()[0] + 1, size + 1)
        store.executemany(f"INSERT INTO lessons SELECT {values} FROM lessons WHERE num = 1", zip(nums))
        scale = store.execute("SELECT substr(vector, 1, 4) FROM lesson_vectors").fetchone()[0]
        rows = ((num, os.urandom(DIMENSIONS // 8), scale + os.urandom(DIMENSIONS)) for num in nums)
        store.executemany("INSERT INTO lesson_vectors VALUES (?, 1, ?, ?)", rows)


def measure(root: Path, size: int) -> str:
    database = root / "learning" / "memory_tree" / "chunks.db"
    grow(database, size)
    times = [
        [cpu_time(root, "search", row["summary"], *flags) for flags in ((), ("--semantic",))]
        for row in other_subjects.lessons(7, seed=2)
    ]
    plain, semantic = map(statistics.median, zip(*times))
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return f"| {size:,} | {plain:.2f} s | {semantic:.2f} s | {semantic / plain:.1f} | {memory:.0f} MB |"


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), RandomVectors)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        root = fill(Path(folder, "project"), SIZES[0])
        run(root, "model", "set", "embedding", "--url", f"http://127.0.0.1:{server.server_port}")
        print(f"`model index` took {cpu_time(root, 'model', 'index'):.1f} s of CPU time.")
        print("\n| Lessons | Plain | `--semantic` | Ratio | Peak memory so far |\n|---|---|---|---|---|")
        for size in SIZES:
            print(measure(root, size), flush=True)


if __name__ == "__main__":
    main()
