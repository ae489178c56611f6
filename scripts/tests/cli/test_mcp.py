"""The MCP server, as a client drives it."""

import json
import os

import pytest

LESSON = "Regenerate the client after editing the schema"


def request(method, id=1, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})


def call(name, **arguments):
    return request("tools/call", name=name, arguments=arguments)


def serve(run, *lines):
    done = run("mcp", stdin="\r\n".join(lines))
    assert done.code == 0
    return [json.loads(line) for line in done.out.splitlines()]


def texts(replies):
    return [each["result"]["content"][0]["text"] for each in replies]


def test_a_client_shakes_hands_logs_and_recalls_and_the_project_stays_empty(process, cli, root):
    unknown, opening, listed, *answers = serve(
        process,
        request("server/discover"),
        request("initialize", "a", protocolVersion="2025-06-18"),
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        request("tools/list"),
        call("recall"),
        call("log", summary=LESSON, when=["endpoint"], details=None),
        call("recall"),
        call("recall", text="add an endpoint"),
        call("search", query='schema "AND'),
    )
    assert unknown["error"]["code"] == -32601
    assert (opening["id"], opening["result"]["protocolVersion"]) == ("a", "2025-06-18")
    assert [tool["name"] for tool in listed["result"]["tools"]] == ["recall", "search", "log"]
    assert [LESSON in text for text in texts(answers)] == [False, False, True, True, True]
    assert LESSON in cli("show", json.loads(texts(answers)[1])["id"]).out
    assert os.listdir(root) == []


def test_a_personal_lesson_reaches_another_project_without_its_secret(cli, tmp_path):
    serve(cli, call("log", summary="Answer in German, 请用德语; password=hunter22x", scope="global"))
    told = cli("recall", "answer in German", "--root", tmp_path).out
    assert "请用德语" in told and "hunter22x" not in told


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (call("log"), "give summary"),
        (call("log", summary=" "), "summary is empty"),
        (call("log", summary="x" * 5000), "limit"),
        (call("log", summary="a", when=[1]), "of strings"),
        (call("log", summary="a", scope="team"), "project or global"),
        (call("search", query="a", limit=True), "integer"),
        (call("recall", words="a"), "no argument"),
    ],
    ids=range(7),
)
def test_a_bad_call_is_an_error_that_the_model_can_read(cli, line, cause):
    (reply,) = serve(cli, line)
    assert reply["result"]["isError"] and cause in texts([reply])[0]


def test_a_bad_message_gets_its_error_and_the_server_goes_on(cli):
    huge = call("recall", text="x" * 9 * 2**20)
    *refused, batch = serve(
        cli, "{", "[" * 10**5, "", "3", "[]", huge, call("forget"), f"[{request('ping')}]"
    )
    assert [each["error"]["code"] for each in refused] == [-32700, -32700, -32600, -32600, -32600, -32602]
    assert batch == [{"jsonrpc": "2.0", "id": 1, "result": {}}]
