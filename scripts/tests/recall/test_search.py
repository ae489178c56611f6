import random

import pytest

from lessonbook.lesson import Lesson
from lessonbook.recall import search
from lessonbook.store import index, lessons
from lessonbook.store.database import open_store

HOLDERS = {
    "node.js": "Pin node.js in the toolchain",
    "--force": "Leave out --force when pushing",
    "a:b": "The ratio a:b is fixed",
    "C++": "The addon is C++ and slow",
    "don't": "Really don't",
    '"': 'Escape each " in cells',
    "%": "Escape % in crontabs",
    "AND": "Write AND in capitals",
    "NEAR(": "Avoid NEAR( here",
    "库": "先备份数据库再迁移",
    "迁移": "先备份数据库再迁移",
    "备份数据": "先备份数据库再迁移",
    "請求": "日本の請求書は紙で送る",
    "배포": "금요일에는배포하지않는다",
    "migrations": "Migrate on Tuesdays",
    "getUserName": "Call get_user_name once",
    "cafe": "The café closes early",
    "db": "Vacuum the database weekly",
}


@pytest.fixture(params=["with FTS5", "without FTS5"])
def filled(request, workspace, monkeypatch):
    if request.param == "without FTS5":
        monkeypatch.setattr(index, "fts_is_available", lambda store: False)
    with open_store(workspace, write=True) as store:
        with store.transaction():
            for summary in dict.fromkeys(HOLDERS.values()):
                lessons.insert(store, Lesson("LRN", summary))
        assert store.has_fts == (request.param == "with FTS5")
        yield store


def found(store, query):
    return [hit.lesson.summary for hit in search.search(store, query)]


def test_a_query_is_plain_text_and_finds_the_lesson_that_holds_it(filled):
    assert {query: found(filled, query)[:1] for query in HOLDERS} == {q: [s] for q, s in HOLDERS.items()}


def test_no_query_raises(filled):
    rng = random.Random(7)
    pieces = [
        *"\"'()*^:{}+-_%\\ \0\n.",
        "AND",
        "OR",
        "NOT",
        "NEAR",
        "pk:",
        "entity:",
        "topic:",
        "库",
        "\ud83d",
        "é",
        "x",
    ]
    for _ in range(400):
        hits = search.search(filled, "q" + "".join(rng.choices(pieces, k=rng.randint(1, 9))))
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_what_was_written_without_fts5_is_found_with_it(workspace, monkeypatch):
    open_store(workspace, write=True).close()
    with monkeypatch.context() as patch:
        patch.setattr(index, "fts_is_available", lambda store: False)
        with open_store(workspace, write=True) as store:
            lessons.insert(store, Lesson("LRN", "Warm the cache"))
    for write in (False, True):
        with open_store(workspace, write) as store:
            assert (found(store, "cache"), store.has_fts) == (["Warm the cache"], write)


def test_a_sentence_finds_the_best_lesson_first(cli):
    for summary in (
        "Regenerate the client after editing the schema",
        "The client needs a token",
        "Lunch is at noon",
    ):
        cli("log-learning", "-s", summary)
    hits = cli("search", "why is my client stale after I edited the schema?", "--format", "json").json
    assert hits[0]["summary"].startswith("Regenerate")
    assert "Lunch is at noon" not in [hit["summary"] for hit in hits]
    assert {"id", "chunk_id", "summary", "type", "date", "score", "content"} <= hits[0].keys()
    assert cli("search", "status").out == "[search] No results for 'status'\n"


@pytest.mark.parametrize(
    "query", ["pk:API:Client", "entity:area:project:shop", "entity:path:openapi.yaml", "entity:error:enoent"]
)
def test_keys_and_entities_are_looked_up_exactly(cli, query):
    cli("log-error", "-s", "ENOENT on openapi.yaml", "-p", "api:client", "-a", "project:shop")
    cli("log-error", "-s", "Another api client", "-p", "api:clients")
    assert [hit["pattern"] for hit in cli("search", query, "--format", "json").json] == ["api:client"]


def test_touch_counts_the_best_hit_once_a_day(cli, set_time):
    cli("log-learning", "-s", "Warm the cache")
    cli("log-learning", "-s", "The cache lives in Redis")
    for day in ("2027-03-01", "2027-03-01", "2027-03-02"):
        set_time(day)
        hits = cli("search", "warm the cache", "--touch", "--format", "json").json
    assert [hit["recurrence"] for hit in hits] == [3, 1]


def test_a_cold_lesson_ranks_lower_until_it_comes_up_again(cli, set_time):
    def first():
        return cli("search", "cache", "--format", "json").json[0]

    set_time("2026-06-01")
    cli("log-learning", "-s", "Flush the cache nightly")
    set_time("2026-01-01")
    cli("log-learning", "-s", "Encrypt the cache volume")
    set_time("2026-06-02")
    assert first()["summary"].startswith("Encrypt")
    cli("maintain", "--apply")
    assert first()["summary"].startswith("Flush")
    cli("log-learning", "-s", "Encrypt the cache volume")
    assert (first()["summary"][:7], first()["tier"]) == ("Encrypt", "hot")


def test_hotness_halves_in_thirty_days(cli, set_time):
    scores = []
    set_time("2026-01-01")
    cli("log-learning", "-s", "Warm it", "-p", "ops:cache")
    for day in ("2026-01-01", "2026-01-31"):
        set_time(day)
        scores.append(cli("status", "--format", "json").json["hot_entities"][0]["score"])
    assert scores == [1.0, 0.5]


def test_a_topic_is_summarised_by_a_job_and_found_by_search(cli):
    for summary in ("Vacuum the ledger weekly", "Lock the ledger at night"):
        cli("log-learning", "-s", summary, "-a", "domain:books")
    assert "failed=0" in cli("process-jobs").out
    assert "Lock the ledger" in cli("search", "vacuum", "--format", "json").json[0]["topic_summary"]
    assert len(cli("search", "topic:area:domain:books", "--format", "json").json) == 2
