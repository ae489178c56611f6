"""`search --semantic` and `--rerank`, and the cache of vectors."""

import pytest

from lessonbook.lesson import Lesson
from lessonbook.llm import search
from lessonbook.store import lessons, vectors
from lessonbook.store.database import open_store
from lessonbook.workspace import Workspace

PNPM, POSTGRES, DEPLOY = SUMMARIES = (
    "Add each dependency with pnpm",
    "Take a postgres backup before any migration",
    "Never deploy on Friday before the backup",
)


@pytest.fixture
def known(store):
    return [lessons.insert(store, Lesson("LRN", summary)) for summary in SUMMARIES]


@pytest.fixture
def find(cli):
    def run(*arguments, warning=""):
        result = cli("search", *arguments, "--format", "json")
        assert result.code == 0
        assert warning in result.err if warning else not result.err
        return [hit["summary"] for hit in result.json]

    return run


def cached(store):
    return store.value("SELECT count(*) FROM lesson_vectors")


def test_a_lesson_in_other_words_is_found_and_unrelated_ones_are_not(known, server, find):
    assert find("library") == []
    assert find("library", "--semantic") == [PNPM]
    assert find("zebra", "--semantic") == []


def test_what_words_find_is_reordered_and_never_dropped(known, server, find):
    assert set(find("backup database", "--semantic")) == {POSTGRES, DEPLOY}
    assert find("backup database", "--semantic", "-l", "1") == [POSTGRES]
    assert find("backup ship", "--semantic", "-l", "0") == [DEPLOY, POSTGRES]


def test_an_exact_match_stays_above_a_blind_models_guesses(known, store, server, find):
    lessons.insert(store, Lesson("ERR", "E4711 means a full disk"))
    usual = server.vector
    server.vector = lambda text: usual("library release" if text == "E4711" else text)
    assert find("E4711", "--semantic") == ["E4711 means a full disk", PNPM, DEPLOY]


def test_the_reranker_reorders_beyond_the_limit_and_adds_nothing(known, server, find):
    first, second = find("backup")
    server.favourite = second
    assert find("backup", "--rerank") == [second, first]
    assert find("backup", "--rerank", "-l", "1") == [second]


@pytest.mark.parametrize(
    ("scores", "is_swayed"), [((0.1, 0.9), True), ((-11, -8), False), ((-1e9, 1e9), True)]
)
def test_a_reranker_counts_as_far_as_it_is_sure(known, server, find, scores, is_swayed):
    before = find("postgres backup")
    server.script = [lambda request: request.answer([{"score": score} for score in scores])]
    assert find("postgres backup", "--rerank") == (before[::-1] if is_swayed else before)


def test_a_superseded_lesson_stays_below_its_successor(store, server, cli, find):
    old, new = (
        lessons.insert(store, Lesson("LRN", f"Deploy from the {name} branch")) for name in ("master", "main")
    )
    cli("supersede", old.id, "--by", new.id)
    server.favourite = "master"
    assert find("deploy branch", "--semantic", "--rerank") == [new.summary, old.summary]


def test_an_exact_query_asks_no_model(known, server, find):
    assert find(known[1].id, "--semantic", "--rerank") == [POSTGRES]
    assert find("pk:none", "--semantic") == []
    assert not server.requests


def test_with_the_server_stopped_the_answer_is_that_of_plain_search(known, server, cli):
    cli("search", "backup", "--semantic")
    server.stop()
    result = cli("search", "backup", "--semantic", "--rerank")
    assert (result.code, result.out) == (0, cli("search", "backup").out)
    assert result.err.count("gave no answer") == 2


def test_with_no_model_set_the_warning_says_how(known, find):
    assert find("pnpm", "--semantic", warning="learnings model set embedding") == [PNPM]


def test_a_failing_reranker_leaves_the_semantic_results(known, server, find):
    server.always = lambda request: "rerank" in request.path and request.answer({}, 404)
    assert find("backup ship", "--semantic", "--rerank", warning="not reranked") == [DEPLOY, POSTGRES]


def test_searching_where_there_is_no_store_creates_none(server, find, root):
    assert find("library", "--semantic", "--rerank") == []
    assert not list(root.iterdir())


def test_a_lesson_is_embedded_once_until_its_text_changes(known, server, cli, find):
    find("library", "--semantic")
    cli("edit", known[0].id, "--status", "resolved")
    cli("edit", known[1].id, "--summary", "Write down each release")
    assert "Write down each release" in find("ship", "--semantic")
    assert find("database", "--semantic") == []
    assert (server.sent.count(PNPM), server.sent.count("Write down")) == (1, 1)


def test_another_model_under_the_same_name_gets_vectors_of_its_own(known, server, find, store):
    for server.seed in (0, 1, 0):
        assert find("library", "--semantic") == [PNPM]
    assert server.sent.count(PNPM) == 2
    for server.seed in range(2, 6):
        find("library", "--semantic")
    assert cached(store) == vectors.KEPT_MODELS * len(known)


def test_forgetting_takes_the_vector_out_of_the_file(known, server, cli, find, store, root, key):
    find("library", "--semantic")
    vector = store.value("SELECT vector FROM lesson_vectors WHERE lesson = ?", (known[0].num,))
    assert cli("forget", known[0].id).code == 0
    left = b"".join(path.read_bytes() for path in root.rglob("*") if path.is_file())
    assert vector not in left
    assert key.encode() not in left
    assert find("library", "--semantic") == []


def test_a_lesson_that_changes_while_the_model_works_is_not_cached(known, server, find, store, workspace):
    def meddle(request):
        with open_store(workspace, write=True) as other:
            lessons.delete(other, known[0])
            known[1].summary = "Something else"
            lessons.update(other, known[1])

    server.script = [None, meddle]
    assert find("library", "--semantic") == []
    assert cached(store) == 1


def test_a_busy_store_costs_only_the_cache(known, server, find, store, monkeypatch):
    monkeypatch.setattr(search, "_WAIT_FOR_LOCK", 0.01)
    with store.transaction():
        assert find("library", "--semantic", warning="were not cached") == [PNPM]


def test_another_projects_own_lesson_is_neither_sent_nor_found(server, find, tmp_path):
    shared = ("--learning-root", tmp_path / "shared")
    with open_store(Workspace("/other", str(tmp_path / "shared")), write=True) as other:
        lessons.insert(other, Lesson("LRN", PNPM, scope="project", workspace="/other"))
        lessons.insert(other, Lesson("LRN", "Pin each library", scope="global", workspace="/other"))
    assert find("library", "--semantic", *shared) == ["Pin each library"]
    assert PNPM not in server.sent
    assert PNPM in find("library", "--semantic", "--everywhere", *shared)
    assert find("library", "--semantic", *shared) == ["Pin each library"]


def test_a_large_store_is_covered_in_steps_and_sifted_by_sketches(
    known, store, server, cli, find, monkeypatch
):
    monkeypatch.setattr(search, "_CATCHING_UP", 0)
    monkeypatch.setattr(search, "SHORTLIST", 5)
    for number in range(100):
        lessons.insert(store, Lesson("LRN", f"Water plant{number} in bed{number} at noon"))
    assert find("ship Friday", "--semantic", warning="71 lesson(s) have no vector yet") == [DEPLOY]
    server.script = [None, None, lambda request: request.answer({}, 400)]
    assert cli("model", "index").code == 1
    assert cli("model", "index", "--format", "json").json == {"embedded": 39}
    assert find("each library", "--semantic") == [PNPM]
    assert cli("model", "index", "--clear", "--format", "json").json == {"cleared": 103}
    assert cached(store) == 0
