"""Compare plain, semantic and reranked search with real models, then stop their server and search again.

Options that it does not know go to model_server.py.
Run it with a Python that has what model_server.py needs. It exits 1 unless semantic search has more
paraphrases in its first five than plain search, and gives the plain results once the server is gone.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import other_subjects
from harness import EVALS, LEARNINGS, Case, bare_environment, load_cases
from quality_recall import DATA

TOP = (1, 3, 5, 20)
MODES = {
    "plain": (),
    "`--semantic`": ("--semantic",),
    "`--rerank`": ("--rerank",),
    "`--semantic --rerank`": ("--semantic", "--rerank"),
}


class Project:
    """A throw-away home and workspace that hold the labelled lessons and `others` unrelated ones."""

    def __init__(self, folder: str, others: int) -> None:
        self.folder = folder
        self.variables = bare_environment(folder)
        rows = [*load_cases(DATA / "lessons.jsonl"), *other_subjects.lessons(others)]
        Path(folder, "lessons.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        self.run("import", os.path.join(folder, "lessons.jsonl"))

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, LEARNINGS, "--root", os.path.join(self.folder, "project"), *arguments]
        return subprocess.run(command, env=self.variables, check=True, capture_output=True, text=True)

    def search(self, text: str, *flags: str) -> tuple[list[str], str]:
        """The keys of the hits, and the warnings."""
        done = self.run("search", "--format", "json", *flags, "--", text)
        return [hit["pattern"] for hit in json.loads(done.stdout)], done.stderr


def found(project: Project, queries: list[Case], flags: tuple[str, ...]) -> dict[int, int]:
    """For each k, how many queries have a relevant lesson among their first k hits."""
    counts = dict.fromkeys(TOP, 0)
    for query in queries:
        keys, warnings = project.search(query["text"], *flags)
        if warnings:
            raise SystemExit(f"a model was not used: {warnings}")
        for k in TOP:
            counts[k] += not set(keys[:k]).isdisjoint(query["relevant"])
    return counts


def table(project: Project, name: str, queries: list[Case]) -> dict[str, dict[int, int]]:
    print(f"\n| {len(queries)} {name} | {' | '.join(f'Top {k}' for k in TOP)} |\n|---{'|---' * len(TOP)}|")
    rows = {}
    for mode, flags in MODES.items():
        rows[mode] = found(project, queries, flags)
        print(f"| {mode} | {' | '.join(map(str, rows[mode].values()))} |", flush=True)
    return rows


def answers_alone(project: Project, query: Case) -> bool:
    keys, warnings = project.search(query["text"], "--semantic", "--rerank")
    # With fewer than two hits there is nothing to ask the reranker.
    return keys == project.search(query["text"])[0] and warnings.count("warning: ") == 1 + (len(keys) > 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--embedding-url", help="take the embeddings from this server, such as llama.cpp")
    parser.add_argument("--others", type=int, default=0, help="unrelated synthetic lessons to add")
    parser.add_argument("--all-queries", action="store_true", help="also score those that are no paraphrase")
    args, rest = parser.parse_known_args()
    queries = [query for query in load_cases(DATA / "queries.jsonl") if query["relevant"]]
    paraphrases = [query for query in queries if query["style"] == "paraphrase"]
    command = [sys.executable, str(EVALS / "model_server.py"), *rest]
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, args.others)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = server.stdout.readline().strip() if server.stdout else ""
                if not url:
                    raise SystemExit("model_server.py did not start")
                project.run("model", "set", "embedding", "--url", args.embedding_url or url)
                project.run("model", "set", "reranker", "--url", url, "--timeout", "120")
                print(project.run("model", "index").stdout.strip())
                rows = table(project, "paraphrases", paraphrases)
                if args.all_queries:
                    table(project, "other queries", [query for query in queries if query not in paraphrases])
            finally:
                server.terminate()
        project.run("model", "set", "embedding", "--url", url)
        alone = sum(answers_alone(project, query) for query in paraphrases)
    print(f"\nServer stopped: {alone} of {len(paraphrases)} searches gave the plain results and a warning.")
    return 0 if rows["`--semantic`"][5] > rows["plain"][5] and alone == len(paraphrases) else 1


if __name__ == "__main__":
    sys.exit(main())
