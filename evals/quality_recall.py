"""Score recall, and the naming of duplicates and conflicts. `quality.py` prints the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import other_subjects
from harness import EVALS, Case, load_cases
from lessonbook.events import TURN, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import log
from lessonbook.recall import notes
from lessonbook.store import events, index, lessons
from lessonbook.store.connection import Store
from lessonbook.store.database import scratch_store
from lessonbook.workspace import Workspace

DATA = EVALS / "data" / "recall"
OTHERS = 10_000


def store_of(cases: Iterable[Case]) -> Store:
    """A store in memory that holds these lessons."""
    store = scratch_store(Workspace("/nowhere"))
    with store.transaction():
        for case in cases:
            draft = Lesson(case["type"], case["summary"], case["details"], pattern=case["pattern"])
            lessons.insert(store, draft)
    return store


def halves(cases: list[Case]) -> list[tuple[str, list[Case]]]:
    """The cases, and their odd and even lines, so that one half can be kept aside while tuning."""
    return [("all", cases), ("odd lines", cases[0::2]), ("even lines", cases[1::2])]


def share(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.0%} ({part}/{whole})"


def recall_score(store: Store, queries: list[Case]) -> str:
    right: Counter[bool] = Counter()
    asked: Counter[bool] = Counter()
    for query in queries:
        shown = {lesson.pattern for lesson in notes.choose(store, query["text"], query["kind"] == "error")}
        wanted = bool(query["relevant"])
        asked[wanted] += 1
        right[wanted] += bool(shown & set(query["relevant"])) if wanted else not shown
    mean = sum(right[wanted] / asked[wanted] for wanted in asked) / len(asked)
    hits, silence = (share(right[wanted], asked[wanted]) for wanted in (True, False))
    return f"mean {mean:.0%}: hits {hits}, silence {silence}"


def pair_score(pairs: list[Case]) -> str:
    """Log each pair's old lesson and then its new one, in a store of their own."""
    labels = Counter(pair["label"] for pair in pairs)
    merged: Counter[str] = Counter()
    named: Counter[str] = Counter()
    opposed: Counter[str] = Counter()
    for pair in pairs:
        with store_of(()) as store:
            log.log(store, Lesson("LRN", pair["old"]))
            logged = log.log(store, Lesson("LRN", pair["new"]))
        merged[pair["label"]] += logged.merged
        named[pair["label"]] += logged.merged or bool(logged.similar)
        opposed[pair["label"]] += bool(logged.conflicts)
    return (
        f"wrong merges {merged['conflict'] + merged['distinct']}/{labels['conflict'] + labels['distinct']}; "
        f"duplicates merged or named {share(named['duplicate'], labels['duplicate'])}; "
        f"conflicts named {share(opposed['conflict'], labels['conflict'])}, "
        f"and of distinct pairs {share(opposed['distinct'], labels['distinct'])}"
    )


def rows(data_folder: str | Path | None) -> Iterator[tuple[str, str]]:
    known, queries = load_cases(DATA / "lessons.jsonl"), load_cases(DATA / "queries.jsonl")
    with store_of(known) as store:
        for name, part in halves(queries):
            yield f"Recall, {name}", recall_score(store, part)
        turns = load_cases(Path(data_folder) / "third-party" / "turns.jsonl") if data_folder else []
        for name, part in halves(turns) if turns else ():
            noisy = sum(bool(notes.choose(store, turn["text"])) for turn in part)
            yield f"Noise on real prompts, {name}", f"something shown on {share(noisy, len(part))}"
        if turns:
            # The user's own prompts show their filler: learn it from one half, and ask the other.
            said = [Event(TURN, str(at), text=turn["text"], at=1.0) for at, turn in enumerate(turns[0::2])]
            events.add(store, said)
            index.count_prompts(store)
            noisy = sum(bool(notes.choose(store, turn["text"])) for turn in turns[1::2])
            yield (
                "Noise on even lines, after the odd ones",
                f"something shown on {share(noisy, len(turns) // 2)}",
            )
            yield "Recall, all, after those prompts", recall_score(store, queries)
    with store_of([*known, *other_subjects.lessons(OTHERS)]) as store:
        yield f"Recall among {OTHERS:,} synthetic lessons on other subjects", recall_score(store, queries)
    with store_of(load_cases(DATA / "backend-lessons.jsonl")) as store:
        yield "Recall, second set (tuned on)", recall_score(store, load_cases(DATA / "backend-queries.jsonl"))
    with store_of(load_cases(DATA / "mobile-lessons.jsonl")) as store:
        yield (
            "Recall, third set (written blind)",
            recall_score(store, load_cases(DATA / "mobile-queries.jsonl")),
        )
    for name, part in halves(load_cases(DATA / "pairs.jsonl")):
        yield f"Pairs, {name}", pair_score(part)
    yield "Pairs, second set (tuned on)", pair_score(load_cases(DATA / "backend-pairs.jsonl"))
    yield "Pairs, reworded duplicates", pair_score(load_cases(DATA / "reworded-pairs.jsonl"))
