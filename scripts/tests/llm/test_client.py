"""Requests: their limits and retries, and servers and commands that misbehave."""

import os
from dataclasses import replace

import pytest

from lessonbook.llm import client as llm_client
from lessonbook.llm import endpoint
from lessonbook.llm.client import Client
from lessonbook.llm.endpoint import Endpoint, ModelError


def client(role="embedding", **changes):
    return Client(replace(endpoint.require("", role), **changes))


def reply(body, status=200, **headers):
    return lambda request: request.answer(body, status, **headers)


def test_texts_go_in_batches_and_vectors_come_back_in_order(server):
    texts = [f"word{number}" for number in range(70)]
    vectors = client().embed(texts)
    assert [len(request.asked["input"]) for request in server.requests] == [32, 32, 6]
    assert [each.index(max(each)) for each in vectors] == [server.vector(text).index(1) for text in texts]


def test_a_secret_is_redacted_before_the_text_is_cut(server, secret):
    text = "x " * 490 + secret
    client().embed([text, ""], [secret])
    client("reranker").rerank(secret, [text])
    client("chat").chat(text)
    assert secret[:12] not in server.sent
    assert all(server.requests[0].asked["input"])


def test_prefixes_and_the_name_of_the_model_are_sent(server):
    client(model="e5", query_prefix="query: ", document_prefix="passage: ").embed(["a"], ["b"])
    assert server.requests[0].asked == {"model": "e5", "input": ["passage: a", "query: b"]}


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503])
def test_a_passing_failure_is_tried_twice_more(server, status):
    server.script = [reply({"error": {"message": "Loading model"}}, status)] * 5
    with pytest.raises(ModelError, match=f"HTTP {status}: Loading model$"):
        client().embed(["a"])
    assert len(server.requests) == 3
    assert client().embed(["a"])


def test_a_dropped_connection_is_tried_again(server):
    server.script = [lambda request: True]
    assert client().embed(["a"])


@pytest.mark.parametrize(
    "behaviour",
    [
        reply({"error": "model not found"}, 404),
        reply({"error": {"message": "Start it with `--embeddings`"}}, 501),
        reply({"error": {"type": "insufficient_quota"}}, 429),
        reply({}, 429, Retry_After=3600),
        reply({}, 503, Retry_After="Fri, 01 Jan 2100 00:00:00 GMT"),
        reply(b"", 302, Location="/v1/elsewhere/embeddings"),
        reply(b"", 307, Location="/v1/elsewhere/embeddings"),
    ],
)
def test_what_waiting_cannot_mend_is_asked_once(server, behaviour):
    server.script = [behaviour]
    with pytest.raises(ModelError, match=r"HTTP \d"):
        client().embed(["a"])
    assert len(server.requests) == 1


@pytest.mark.parametrize(("status", "said"), [(413, ""), (500, "input (902 tokens) is too large to process")])
def test_what_is_too_large_is_split_and_then_cut(server, status, said):
    def fussy(request):
        size = len(
            "".join(request.asked.get("input") or [request.asked["query"], *request.asked["documents"]])
        )
        return size > 300 and request.answer({"error": {"message": said}}, status)

    server.always = fussy
    vectors = client().embed(["pnpm", "postgres " * 100, "deploy"])
    assert [each.index(max(each)) for each in vectors] == [0, 1, 2]
    assert client("reranker").rerank("why " * 150, ["soup " * 99, "package"]) == [-9.5, 4]


@pytest.mark.parametrize("opening", [None, b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_server_that_stalls_or_drips_bytes_is_given_up_on(server, opening):
    def drip(request):
        request.wfile.write(opening or b"")
        while not server.stopped.wait(0.01):
            request.wfile.write(b" " if opening else b"")
        return True

    server.always = drip
    with pytest.raises(ModelError, match=r"did not answer within 0\.1 s"):
        client(timeout=0.1).embed(["a"])


def test_an_endless_answer_is_not_read_to_its_end(server, monkeypatch):
    monkeypatch.setattr(llm_client, "MAX_REPLY", 1000)
    with pytest.raises(ModelError, match="runs on"):
        client().embed(["a"])


def rows(*vectors):
    return {"data": [{"embedding": vector} for vector in vectors]}


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Sign in</html>", b"", b"\xff\xfe\x00", b"[" * 100_000, None, 7, {"error": "busy"},
        {"data": [1, 2]},
        rows([1]), rows([1], [1], [1]), rows([1], [1, 2]), rows([1], []), rows([1], [0]), rows([1], ["1"]),
        rows([1], [[1]]), rows([1], None), rows([1], [float("nan")]), rows([1], [10**400]), rows([1], [True]),
        {"data": [{"index": 0, "embedding": [1]}] * 2}, {"data": [{"index": "0"}, {"index": 1}]},
        {"results": [{"relevance_score": float("inf")}] * 2}, {"choices": []}, {"choices": ["text"]},
        {"choices": [{"message": {"content": None}}]},
        {"choices": [{"message": {"content": "Half a"}, "finish_reason": "length"}]},
    ],
    ids=lambda body: str(body)[:40],
)  # fmt: skip
def test_a_malformed_answer_is_refused(server, body):
    server.always = reply(body)
    for ask in (
        lambda: client().embed(["a", "b"]),
        lambda: client("reranker").rerank("q", ["a", "b"]),
        lambda: client("chat").chat("hello"),
    ):
        with pytest.raises(ModelError):
            ask()


def test_a_server_that_speaks_no_http(server):
    server.always = lambda request: request.wfile.write(b"SSH-2.0\r\n")
    with pytest.raises(ModelError, match="gave no answer"):
        client().embed(["a"])


@pytest.mark.parametrize("status", [200, 400, 401])
def test_the_key_is_sent_and_never_repeated(server, key, status):
    server.always = reply({"error": {"message": f"Who is {key}?"}}, status)
    with pytest.raises(ModelError) as refusal:
        client().embed(["a"])
    assert server.requests[0].headers["Authorization"] == f"Bearer {key}"
    assert key not in str(refusal.value)


def test_a_key_that_would_break_the_header_is_not_quoted(server, key, monkeypatch):
    monkeypatch.setenv("LESSONBOOK_EMBEDDING_API_KEY", f"{key}\nmore")
    with pytest.raises(ModelError, match="characters that no key has") as refusal:
        client().embed(["a"])
    assert key not in str(refusal.value)


def test_a_proxy_is_not_used_for_this_machine(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    client().embed(["a"])
    assert server.requests[0].path == "/v1/embeddings"  # a proxy is sent the whole address


def test_a_server_without_structured_output_is_asked_plainly(server):
    server.always = lambda request: "response_format" in request.asked and request.answer({}, 400)
    server.says = ["<think>Let me see.</think>\nYes"]
    assert client("chat").chat("Well?", {"type": "object"}) == "Yes"


@pytest.mark.parametrize(
    "command", ["cat", "printf %s {prompt}", 'printf %s "{prompt}"', "printf %s '{prompt}'"]
)
def test_a_command_gets_the_prompt_as_text(command, tmp_path):
    prompt = f'it\'s  "so" $(touch {tmp_path}/ran) `id` * 好\nnext'
    assert Client(Endpoint("chat", 60, command=command)).chat(prompt) == prompt
    assert not (tmp_path / "ran").exists()


def test_a_command_runs_in_an_empty_folder_that_is_then_removed():
    (folder,) = Client(Endpoint("chat", 60, command="pwd; ls -A")).chat("hello").splitlines()
    assert not os.path.exists(folder)


@pytest.mark.parametrize(
    ("command", "seconds", "problem"),
    [
        ("echo 'Not logged in' >&2; exit 3", 60, "status 3: Not logged in"),
        ("sleep 60", 0.1, "did not finish"),
    ],
)
def test_a_command_that_fails_or_hangs(command, seconds, problem):
    with pytest.raises(ModelError, match=problem):
        Client(Endpoint("chat", seconds, command=command)).chat("hello")
