"""Guards that require a command, through each host's hooks."""

import json

import pytest

from hook_calls import HOSTS

PUSH = ("--command", "git push", "--requires", "make test")
FINISH = ("--finish", "--requires", "make test", "--edited", "*.py")


@pytest.fixture
def add(cli, project):
    def guard(*flags):
        result = cli("guard", "add", *flags, "--approve")
        assert result.code == 0, result.err

    return guard


@pytest.mark.parametrize("mode", ["pause", "block"])
@pytest.mark.parametrize("host", HOSTS)
def test_a_command_needs_its_step_again_after_each_edit(session, add, faults, host, mode):
    add(*PUSH, "--mode", mode)
    agent = session(host)
    assert agent.ask_to_run("make test && git push") == {}
    agent.run("make test", "1 failed", 2)
    assert "has not been seen to succeed" in json.dumps(agent.ask_to_run("git push"))
    assert bool(agent.ask_to_run("git push")) == (mode == "block")
    agent.run("make test")
    assert agent.ask_to_run("git push") == {}
    assert "has not been run" in json.dumps(session(host, "other").ask_to_run("git push"))
    agent.edit("a.py")
    assert "files were edited since `make test`" in json.dumps(agent.ask_to_run("git push"))
    assert faults() == []


@pytest.mark.parametrize("host", HOSTS)
def test_a_turn_with_unchecked_edits_is_held_once(session, add, cli, faults, host):
    add(*FINISH, "--mode", "block")
    agent = session(host)
    agent.say("Fix the notes")
    agent.edit("notes.md")
    assert agent.finish() == {}
    agent.edit("a.py")
    reply = agent.finish()
    assert {"block", "deny", "continue", "revise"}.intersection(reply.values())
    agent.say(reply.get("reason") or reply["message"])  # as some hosts do
    agent.edit("a.py")
    assert agent.finish() == {}
    assert "too early" not in agent.say("What did you change?")
    assert agent.finish() == {}
    agent.say("Now the other one")
    agent.edit("b.py")
    assert "Run `make test` now" in json.dumps(agent.finish())
    agent.run("make test")
    agent.say("Thanks")
    assert agent.finish() == {}
    (listed,) = cli("guard", "list", "--format", "json").json
    assert (listed["mode"], listed["refused"], listed["overridden"], faults()) == ("pause", 1, 1, [])


def test_where_the_host_ignores_the_hold_the_next_prompt_brings_the_step(session, add):
    add(*FINISH)
    agent = session("openclaw")
    agent.edit("a.py")
    assert agent.finish() != {}
    assert "ended too early (GRD-001), because `make test`" in agent.say("Carry on")
    agent.run("make test")
    assert agent.finish() == {}
    assert "too early" not in agent.say("Thanks")


def test_a_turn_that_a_hook_has_prolonged_is_not_held(session, add):
    add(*FINISH)
    agent = session()
    agent.edit("a.py")
    assert agent.finish(stop_hook_active=True) == {}
    assert agent.finish() != {}


def test_an_unattended_run_is_held_once_and_then_ends(session, add):
    add(*FINISH)
    agent = session("openclaw", trigger="cron")
    agent.edit("a.py")
    assert [bool(agent.finish()) for _ in range(3)] == [True, False, False]


def test_steps_are_followed_while_capture_is_off(session, add, monkeypatch):
    add(*PUSH, "--mode", "block")
    monkeypatch.setenv("LESSONBOOK_OFF", "1")
    agent = session()
    assert agent.ask_to_run("git push") != {}
    agent.run("make test")
    assert agent.ask_to_run("git push") == {}


def test_a_command_that_was_only_started_does_not_count(session, add):
    add(*PUSH, "--mode", "block")
    agent = session()
    agent.fire("PostToolUse", tool_name="Monitor", tool_input={"command": "make test"})
    assert agent.fire("PreToolUse", tool_name="Monitor", tool_input={"command": "git push"}) != {}


def test_a_move_in_a_patch_is_an_edit_of_both_files(session, add):
    add("--path", "gen", "--reason", "Edit the schema", "--mode", "block")
    for move in ("gen/a -> b", "b -> gen/a"):
        patch = {"mode": "patch", "patch": f"*** Begin Patch\n*** Move File: {move}\n*** End Patch"}
        assert session("hermes").fire("pre_tool_call", tool_name="patch", args=patch)["action"] == "block"
