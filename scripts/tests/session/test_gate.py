"""The guard's decisions in each host's own words."""

import json

import pytest

from hook_calls import HOSTS
from lessonbook.hosts import registry
from lessonbook.hosts.payload import Action, Answer, Moment, Payload
from lessonbook.hosts.reader import Reader


def refusal(host, reason, decision="deny"):
    fields = {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }
    return {
        "gemini-cli": {"decision": "deny", "reason": reason},
        "hermes": {"action": "block", "message": reason},
        "openclaw": {"block": True, "blockReason": reason},
    }.get(host, {"hookSpecificOutput": fields})


def add_guard(cli, pattern, mode):
    added = cli("guard", "add", "--command", pattern, "--reason", "Ask first.", "--mode", mode, "--approve")
    assert added.code == 0
    return cli("guard", "check", "--command", pattern, "--format", "json").json["reason"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_pause_refuses_once_a_session_and_a_block_always(host, session, cli, faults):
    agent = session(host)
    assert agent.ask_to_run("git push --force") == {}
    paused, blocked = (
        add_guard(cli, "git push --force", "pause"),
        add_guard(cli, "terraform destroy", "block"),
    )
    assert agent.ask_to_run("git status") == {}
    assert agent.ask_to_run("git push --force") == refusal(host, paused)
    assert agent.ask_to_run("git push --force") == {}
    assert [agent.ask_to_run("terraform destroy") for _ in range(2)] == [refusal(host, blocked)] * 2
    agent.end()
    assert agent.ask_to_run("git push --force") == refusal(host, paused)
    assert faults() == []


@pytest.mark.parametrize("host", HOSTS)
def test_a_question_is_a_refusal_where_the_host_would_not_ask_it(host):
    reply = registry.get(host).reply(
        Payload("PreToolUse", Moment.BEFORE_TOOL, "", "", Reader), Answer("why", Action.ASK)
    )
    if host == "openclaw":
        assert reply["requireApproval"]["description"] == "why"
    else:
        assert reply == refusal(host, "why", "ask" if host == "claude-code" else "deny")


def test_a_broken_configuration_stops_calls_only_where_a_policy_is_set(session, home, faults):
    folder = home / ".config/lessonbook"
    (folder / "config.json").write_text("{")
    assert session().ask_to_run("ls") == {}
    assert "config.json" in faults()[0]
    (folder / "policy.json").write_text("{}")
    assert "config.json" in json.dumps(session().ask_to_run("ls")["hookSpecificOutput"])


def test_a_lesson_given_as_the_reason_counts_as_shown(session, learn, cli):
    id = learn("Ask before rewriting a shared branch", when=["rebase"])
    assert (
        cli("guard", "add", "--command", "git push -f", "--lesson", id, "--mode", "block", "--approve").code
        == 0
    )
    agent = session()
    assert agent.ask_to_run("git push -f") and agent.ask_to_run("git push -f")
    assert cli("show", id, "--format", "json").json["shown"] == 1
    assert agent.say("Rebase the shared branch") == ""


def test_a_contradiction_stops_tools_until_the_user_speaks(session, cli):
    assert cli("guard", "config", "preflight", "block").code == 0
    agent = session()
    assert "[lessonbook]" in agent.say("Delete the config file and keep the config file.")
    assert agent.ask_to_run("ls")
    agent.say("<task-notification>done</task-notification>")
    assert agent.ask_to_run("ls")
    agent.say("Keep it.")
    assert agent.ask_to_run("ls") == {}


def test_a_contradiction_is_answered_without_a_model_where_the_host_allows(session, cli):
    assert cli("guard", "config", "preflight", "answer").code == 0
    request = "Delete the config file and keep the config file."
    assert session().fire("UserPromptSubmit", prompt=request)["decision"] == "block"
    assert session("gemini-cli", "two").fire("BeforeAgent", prompt=request)["decision"] == "deny"
    assert "[lessonbook]" in session("hermes", "three").say(request)
