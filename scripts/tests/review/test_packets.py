"""`review mine`: evidence packets into five classes and the one queue."""

import json

import pytest

from folders import holders

RULE = "Always run the linter before you commit."
STEPS = "To release: 1. bump the version 2. tag the commit"


@pytest.fixture
def mine(cli, tmp_path):
    def run(*packets, encoding="utf-8", newline="\n"):
        lines = (each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in packets)
        path = tmp_path / "packets.jsonl"
        path.write_bytes(newline.join(lines).encode(encoding))
        return cli("review", "mine", "--input-jsonl", path, "--format", "json")

    return run


def queue(cli, *options):
    return cli("review", "list", "--format", "json", *options).json


@pytest.mark.parametrize(
    ("packet", "kind"),
    [
        ({"text": RULE}, "memory"),
        ({"text": "以后回复都用中文"}, "memory"),
        ({"text": "The user prefers short answers"}, "memory"),
        ({"text": "The curator must not modify official skills"}, "memory"),
        ({"text": RULE, "tool_name": "web_fetch"}, "ignore"),
        ({"text": f"[lessonbook] {RULE}"}, "ignore"),
        ({"text": "", "skill_md_size": 95_000, "target_skill": "deploy"}, "skill_update"),
        ({"text": "SKILL.md is 99,500 bytes"}, "skill_update"),
        ({"text": "the skill is near cap"}, "skill_update"),
        ({"text": "fine", "skill_md_size": 4_000}, "ignore"),
        ({"text": "it stopped", "is_error": True}, "replay_benchmark"),
        ({"text": '{"exit_code": 2, "output": "usage: tool"}'}, "replay_benchmark"),
        ({"text": {"error": "no such table"}}, "replay_benchmark"),
        ({"text": "the build ended with exit code 3"}, "replay_benchmark"),
        ({"text": "部署失败"}, "replay_benchmark"),
        ({"text": '{"exit_code": 0, "output": "retried the failed jobs"}'}, "ignore"),
        ({"text": "12 passed, 0 failed, 0 errors, exit code 0"}, "ignore"),
        ({"text": STEPS}, "skill_new"),
        ({"text": STEPS, "target_skill": "release"}, "skill_update"),
        ({"text": "First run `make`, then if it failed read the log"}, "skill_new"),
        ({"text": "发布流程：先跑测试，再打标签，最后推送"}, "skill_new"),
        ({"text": "renamed `foo` to `bar`"}, "ignore"),
        ({"text": "1|import os\n2|raise OSError('failed')"}, "ignore"),
        ({"text": "PR #12 merged"}, "ignore"),
        ({"text": ""}, "ignore"),
    ],
)
def test_a_packet_gets_its_class_and_is_queued_unless_ignored(cli, mine, packet, kind):
    (found,) = mine({**packet, "evidence_ref": "s:1"}).json["candidates"]
    assert (found["candidate_type"], found["enqueued"]) == (kind, kind != "ignore")
    assert [(each["id"], each["kind"]) for each in queue(cli)] == [(found["id"], kind)] * found["enqueued"]


def test_the_text_decides_what_is_one_candidate_and_a_second_run_adds_nothing(cli, mine):
    packets = [{"text": text, "evidence_ref": ref} for text, ref in ((RULE, "a"), (STEPS, "a"), (RULE, "b"))]
    first, second = mine(*packets).json, mine(*packets).json
    assert [(run["inserted"], run["duplicates"]) for run in (first, second)] == [(2, 1), (0, 3)]
    (memory,) = queue(cli, "--candidate-type", "memory")
    assert [item["line"] for item in memory["evidence"]] == [1, 3]


def test_new_evidence_brings_back_the_expired_and_never_the_rejected(cli, mine, set_time):
    set_time("2026-03-01")
    old = [{"text": text, "evidence_ref": "a"} for text in (RULE, STEPS)]
    cli("review", "reject", mine(*old).json["candidates"][0]["id"])
    set_time("2026-05-01")
    mine(*old)
    assert queue(cli) == []
    mine(*({**packet, "evidence_ref": "b"} for packet in old))
    assert [each["summary"] for each in queue(cli)] == [STEPS]


def test_bad_lines_are_named_and_the_rest_are_kept(cli, mine):
    result = mine("{oops", "[1]", {"text": "x", "is_error": "perhaps"}, "[" * 100_000, {"text": RULE})
    assert result.code == 1 and "packets.jsonl:3" in result.err and "perhaps" in result.err
    assert [skipped["line"] for skipped in result.json["skipped"]] == [1, 2, 3, 4]
    assert len(queue(cli)) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(mine, encoding):
    result = mine({"text": "以后回复都用中文"}, "", {"text": STEPS}, encoding=encoding, newline="\r\n")
    assert [found["summary"] for found in result.json["candidates"]] == ["以后回复都用中文", STEPS]


def test_a_missing_file_is_refused_and_creates_nothing(cli, root):
    result = cli("review", "mine", "--input-jsonl", "absent.jsonl")
    assert result.code == 1 and "absent.jsonl" in result.err and not list(root.iterdir())


def test_a_secret_in_any_field_is_neither_stored_nor_printed(mine, root):
    secret = "ghp_" + "a1B2c3" * 6
    names = ("text", "evidence_ref", "tool_name", "target_skill", "session_id")
    result = mine({**dict.fromkeys(names, f"failed with {secret}"), "is_error": True})
    assert result.json["inserted"] == 1 and secret not in result.out
    assert holders(root, secret) == []
