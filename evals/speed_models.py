"""What `search --semantic` costs in a large store, apart from the model: python3 evals/speed_models.py.

The server gives random vectors as long as Qwen3-Embedding-0.6B's. Times are the medians of the CPU time of
whole processes, run in turn.
"""

from __future__ import annotations

import argparse
import json
import random
import resource
import statistics
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import other_subjects
from speed_store import fill, run

DIMENSIONS = 1_024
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


def measure(root: Path, port: int) -> str:
    database = root / "learning" / "memory_tree" / "chunks.db"
    size = database.stat().st_size
    run(root, "model", "set", "embedding", "--url", f"http://127.0.0.1:{port}")
    indexing = cpu_time(root, "model", "index")
    times = [
        [cpu_time(root, "search", row["summary"], *flags) for flags in ((), ("--semantic",))]
        for row in other_subjects.lessons(9, seed=2)
    ]
    plain, semantic = map(statistics.median, zip(*times))
    growth = (database.stat().st_size - size) / 2**20
    return f"{plain:.2f} s | {semantic:.2f} s | {semantic / plain:.1f} | {indexing:.0f} s | {growth:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", type=int, nargs="+", default=[1_000, 100_000])
    sizes = parser.parse_args().lessons
    server = HTTPServer(("127.0.0.1", 0), RandomVectors)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        roots = [fill(Path(folder, str(size)), size) for size in sizes]
        print("\n| Lessons | Plain | `--semantic` | Ratio | `model index` | Vectors |\n" + "|---" * 6 + "|")
        for size, root in zip(sizes, roots):
            print(f"| {size:,} | {measure(root, server.server_port)} |", flush=True)


if __name__ == "__main__":
    main()
