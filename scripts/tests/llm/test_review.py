"""`review draft`: a model's wording or rejection, and overruling it."""

import json
import shlex

import pytest

from lessonbook.lesson import Lesson
from lessonbook.store import candidates, lessons, share
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.database import open_store

SAID = "no, pnpm here, npm breaks the lockfile"
WORDED = "Install with pnpm, since npm breaks the lockfile"
KEEP = {"verdict": "keep", "reason": "it will recur", "summary": WORDED, "when": ["install", "add a package"]}
REJECT = {"verdict": "reject", "reason": "a one-off"}


@pytest.fixture
def queue(store):
    def add(summary=SAID, **fields):
        candidate = candidates.add(store, Candidate("correction", summary, **fields))[0]
        seen = Evidence(
            summary, "session-7", source="/home/ann/t.jsonl", excerpt=summary, context="I ran npm"
        )
        candidates.add_evidence(store, candidate, seen)
        return candidate.id

    return add


def listed(cli, status="pending"):
    return cli("review", "list", "--status", status, "--format", "json").json


def test_a_worded_candidate_still_waits_and_is_accepted_as_worded(cli, server, queue, store):
    candidate, server.says = queue(), [KEEP]
    assert f"now   {WORDED}" in cli("review", "draft").out
    assert lessons.count(store) == 0
    assert listed(cli)[0]["note"] == "worded by a model, to be recalled by: install, add a package"
    lesson = lessons.by_id(store, cli("review", "accept", candidate, "--format", "json").json["lesson"])
    assert (lesson.summary, lesson.details, lesson.when) == (WORDED, f"First put as: {SAID}", KEEP["when"])
    assert "I ran npm" in server.sent
    assert "/home/ann" not in server.sent
    assert "session-7" not in server.sent


def test_a_rejected_candidate_can_be_accepted_all_the_same(cli, server, queue):
    candidate, server.says = queue(), [REJECT]
    cli("review", "draft")
    assert listed(cli, "rejected")[0]["note"] == "rejected by a model: a one-off"
    assert cli("review", "accept", candidate, "--format", "json").json["lesson"]
    assert cli("review", "draft", "--undo", candidate).code == 1


@pytest.mark.parametrize("answer", [KEEP, REJECT])
def test_undo_brings_all_back_and_the_model_is_not_asked_again(cli, server, queue, answer):
    candidate, server.says = queue(note="mine"), [KEEP, answer]
    before = listed(cli)
    cli("review", "draft")
    cli("review", "draft", candidate)
    assert listed(cli) != before
    assert cli("review", "draft", "--undo", "--format", "json").json == {"restored": [candidate]}
    assert cli("review", "draft", "--format", "json").json["drafts"] == []
    assert listed(cli) == before


def test_undo_leaves_a_persons_rejection(cli, server, queue):
    candidate, server.says = queue(), [KEEP]
    cli("review", "draft")
    cli("review", "reject", candidate)
    assert cli("review", "draft", "--undo", "--format", "json").json == {"restored": []}
    assert "only a waiting candidate" in cli("review", "draft", candidate).err


def test_a_standing_rule_is_only_doubted(cli, server, queue):
    queue(standing=True)
    server.says = [REJECT]
    cli("review", "draft")
    assert listed(cli)[0]["note"] == "a model would reject it: a one-off"


def test_a_dry_run_changes_nothing(cli, server, queue):
    queue()
    before, server.says = listed(cli), [REJECT]
    assert "1 rejected" in cli("review", "draft", "--dry-run").out
    assert listed(cli) == before


@pytest.mark.parametrize(
    "answer",
    [
        "", "Sure! I would keep it.", '{"verdict": "keep"', {"verdict": "accept"}, {"verdict": ["keep"]},
        {**KEEP, "summary": 5}, {**KEEP, "summary": "pnpm " * 200}, {**KEEP, "summary": "Bake the bread."},
    ],
    ids=lambda answer: str(answer)[-30:],
)  # fmt: skip
def test_an_unusable_answer_leaves_the_candidate_as_it_was(cli, server, queue, answer):
    queue()
    before, server.says = listed(cli), [answer]
    result = cli("review", "draft")
    assert (result.code, listed(cli)) == (0, before)
    assert "no usable draft" in result.err


def test_the_wording_of_a_fix_must_name_what_worked(cli, server, store):
    fix = Candidate("failure_fix", "Run it with uv", command="pytest tests", fix="uv run pytest tests")
    candidates.add(store, fix)
    server.says = [{**KEEP, "summary": text} for text in ("Mend pytest.", "Start pytest through `uv run`.")]
    assert "leaves out what worked" in cli("review", "draft").out
    assert "1 worded" in cli("review", "draft").out


def test_a_disagreement_between_people_is_not_shown_to_a_model(cli, server, queue, store):
    lesson = lessons.insert(store, Lesson("LRN", "Install with npm"))
    share.add_dispute(store, share.Dispute(candidates.get(store, queue()).num, lesson.num, None, {}))
    assert cli("review", "draft").code == 0
    assert not server.requests


def test_a_model_that_keeps_failing_is_left_alone(cli, server, queue):
    for number in range(6):
        queue(f"{SAID} {number}")
    assert "3 unusable answers in a row" in cli("review", "draft").err
    assert len(server.requests) == 3


def test_a_server_that_fails_midway_keeps_the_earlier_drafts(cli, server, queue):
    queue(), queue("use pnpm")
    server.says, server.script = [KEEP], [None, lambda request: request.answer({}, 404)]
    result = cli("review", "draft", "--format", "json")
    assert (result.code, result.json["left"]) == (0, 1)
    assert "wait as they were" in result.err
    assert [row["summary"] for row in listed(cli)].count(WORDED) == 1


def test_a_decision_made_meanwhile_stands(cli, server, queue, workspace):
    def decide(request):
        with open_store(workspace, write=True) as other:
            candidates.mark(other, candidates.listing(other)[0], "rejected")

    queue()
    server.says, server.script = [KEEP], [decide]
    cli("review", "draft")
    assert listed(cli, "rejected")[0]["summary"] == SAID


def test_a_command_with_chatter_and_a_secret_in_its_answer(cli, queue, secret):
    queue()
    answer = json.dumps({**KEEP, "summary": f"{WORDED} {secret}"}).replace("ghp_", "ghp\\u005f")
    printed = shlex.quote(f"Here you are:\n```json\n{answer}\n```\nsession_id: 7")
    cli("model", "set", "chat", "--command", f"cat; printf %s {printed}")
    assert cli("review", "draft").code == 0
    assert listed(cli)[0]["summary"] == f"{WORDED} [REDACTED]"


def test_without_a_model_it_says_how_to_set_one(cli):
    result = cli("review", "draft")
    assert result.code == 1
    assert "learnings model set chat" in result.err
