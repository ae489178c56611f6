"""Naming models, trying them, and keeping them away from whatever did not ask."""

import json
from pathlib import Path

import pytest

from lessonbook import config
from lessonbook.llm import endpoint
from lessonbook.llm.endpoint import Endpoint

URL = "http://127.0.0.1:8080/v1"


def write_config(settings):
    path = Path(config.path())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


def test_all_is_off_at_first(cli, root):
    assert [row["status"] for row in cli("model", "check", "--format", "json").json] == ["off"] * 3
    assert not list(root.iterdir())


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("http://localhost:11434", "http://localhost:11434/v1/embeddings"),
        ("https://example.com/api/v2/", "https://example.com/api/v2/embeddings"),
        ("http://[::1]:80/v1/embeddings", "http://[::1]:80/v1/embeddings"),
        ("https://example.com/d?api-version=1", "https://example.com/d/embeddings?api-version=1"),
    ],
)
def test_an_address_may_be_given_in_part_or_whole(url, address):
    assert endpoint.parse("embedding", {"url": url}, "").address == address


def test_a_workspace_overrules_one_role_and_keeps_the_others(cli, root):
    cli("model", "set", "chat", "--command", "cat")
    cli("model", "set", "embedding", "--url", URL)
    assert "is not set up" in cli("model", "off", "chat", "--here").err
    cli("init")
    cli("model", "off", "chat", "--here")
    assert endpoint.find(str(root), "chat") is None
    assert endpoint.find(str(root), "embedding").url == URL
    assert endpoint.find("/elsewhere", "chat") == Endpoint("chat", 180, command="cat")
    cli("model", "off", "embedding")
    assert endpoint.find(str(root), "embedding") is None


def test_an_address_from_the_environment_does_not_get_the_configured_key(cli, server, monkeypatch):
    monkeypatch.setenv("HOSTED_KEY", "for-another-service")
    assert "comes first" in cli("model", "set", "embedding", "--url", URL, "--api-key-env", "HOSTED_KEY").err
    assert cli("model", "check", "embedding").code == 0
    assert "Authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    "options",
    [
        ["--url", "localhost:8080"], ["--url", "file:///notes"], ["--url", "http://me:hunter2@localhost"],
        ["--url", "http://localhost:port"], ["--url", ""], ["--command", "cat"],
        ["--url", URL, "--api-key-env", "sk-hunter2"], ["--url", URL, "--batch-size", "0"],
    ],
)  # fmt: skip
def test_a_bad_setting_is_refused_without_being_quoted(cli, options):
    result = cli("model", "set", "embedding", *options)
    assert (result.code, config.load()) == (1, {})
    assert "not usable" in result.err
    assert "hunter2" not in result.err


@pytest.mark.parametrize(
    "models",
    [
        "on",
        {"embedding": [1]},
        {"embedding": {"url": 8080}},
        {"embedding": {"url": URL, "api_key": "hunter2"}},
    ],
)
def test_a_mistake_in_the_config_costs_only_the_model(cli, models):
    write_config({"models": models})
    result = cli("search", "anything", "--semantic")
    assert result.code == 0
    assert config.path() in result.err
    assert "hunter2" not in result.err


def test_check_and_doctor_try_each_model(cli, server, key):
    result = cli("model", "check", "--format", "json")
    assert [row["status"] for row in result.json] == ["ok"] * 3
    assert key not in result.out
    assert "vectors of 256 numbers" in cli("doctor").out
    server.favourite = "soup"
    assert "does not prefer a related text" in cli("model", "check", "reranker").out
    server.stop()
    assert cli("model", "check").code == 1
    assert "learnings model off embedding" in cli("doctor").out


def test_doctor_looks_for_a_command_without_running_it(cli, tmp_path):
    cli("model", "set", "chat", "--command", f"touch {tmp_path}/ran")
    assert "is a command" in cli("doctor").out
    assert not (tmp_path / "ran").exists()
    cli("model", "set", "chat", "--command", "no-such-agent -p")
    assert "not a program on the PATH" in cli("doctor").out


@pytest.mark.parametrize("arguments", [("search", "pnpm"), ("hook", "claude-code")])
def test_hooks_and_plain_search_load_no_model_code(cli, process, server, root, arguments):
    cli("init")
    cli("log-learning", "-s", "Add a dependency with pnpm, never with npm")
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(root)}
    payload = json.dumps({**prompt, "prompt": "add a dependency with npm"})
    result = process(*arguments, stdin=payload, env={"PYTHONVERBOSE": "1"})
    assert "Add a dependency with pnpm" in result.out
    assert "lessonbook.store" in result.err
    assert "lessonbook.models" not in result.err
    assert not server.requests
