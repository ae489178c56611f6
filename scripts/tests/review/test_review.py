"""The review queue, from mined events to lessons and files."""

import itertools
import json
from pathlib import Path

import pytest

from lessonbook.events import SHELL, TOOL, TURN, Event
from lessonbook.session.intake import mine
from lessonbook.store import candidates, events, lessons, promotions
from lessonbook.store.candidates import Candidate

RULE = "From now on, always run the linter before you commit."
CORRECTION = "No, use pnpm here, not npm."


@pytest.fixture
def happen(store):
    """Store and mine events as one session's, as an audit does."""
    lines = itertools.count(1)

    def run(session, *happened):
        for event in happened:
            event.line = next(lines)
            event.key, event.session, event.source = f"k{event.line}", session, f"/logs/{session}.jsonl"
        return mine(store, events.add(store, happened))

    return run


def say(text, context="I installed it."):
    return Event(TURN, text=text, context=context)


def failure_and_fix():
    return (
        Event(TOOL, tool=SHELL, text="python tool.py", failed=True, exit_code=127,
              output="bash: python: command not found"),
        Event(TOOL, tool=SHELL, text="python3 tool.py"),
    )  # fmt: skip


def listed(cli, *options):
    return cli("review", "list", "--format", "json", *options).json


def accept(cli, candidate, *options):
    return cli("review", "accept", candidate["id"], "--format", "json", *options).json


def test_an_empty_queue_says_how_to_fill_it_and_creates_nothing(cli, root):
    assert "audit light" in cli("review", "list").out
    assert listed(cli) == []
    assert cli("review", "accept", "CAND-1").code == 1
    assert not list(root.iterdir())


def test_a_candidate_carries_its_place_and_what_went_before(cli, happen):
    happen("a", Event(TOOL, tool=SHELL, text="npm install left-pad"), say(CORRECTION))
    (found,) = listed(cli)
    assert (found["kind"], found["summary"], found["occurrences"]) == ("correction", CORRECTION, 1)
    assert 0.5 <= found["confidence"] <= 1
    assert [(item["source"], item["line"]) for item in found["evidence"]] == [("/logs/a.jsonl", 2)]
    text = cli("review", "list").out
    for needed in ("npm install left-pad", "I installed it.", "/logs/a.jsonl:2", "review accept"):
        assert needed in text


def test_a_fix_points_at_the_failing_call(cli, happen):
    happen("a", *failure_and_fix())
    (found,) = listed(cli)
    assert (found["kind"], found["evidence"][0]["line"]) == ("failure_fix", 1)
    assert (found["command"], found["fix"]) == ("python tool.py", "python3 tool.py")


def test_a_point_made_in_several_sessions_is_one_candidate_and_comes_first(cli, happen):
    happen("a", say(CORRECTION), say(RULE))
    happen("b", say("Don't use npm, we use pnpm."))
    first, second = listed(cli)
    assert (first["summary"], first["occurrences"], first["sessions"]) == (CORRECTION, 2, 2)
    assert [item["source"] for item in first["evidence"]] == ["/logs/a.jsonl", "/logs/b.jsonl"]
    assert second["summary"] == RULE


@pytest.mark.parametrize(
    ("one", "other"),
    [(CORRECTION, "No, use npm here, not pnpm."), ("That's wrong.", "That's wrong."),
     ("不要用 npm，用 pnpm", "不要用 pnpm，用 npm")],
)  # fmt: skip
def test_opposite_or_empty_remarks_stay_apart(cli, happen, one, other):
    happen("a", say(one))
    happen("b", say(other))
    assert [found["occurrences"] for found in listed(cli)] == [1, 1]


@pytest.mark.parametrize(
    ("one", "other"),
    [("Always use pnpm.", CORRECTION), ("Never push directly to main", "Stop pushing straight to main"),
     ("以后都用中文回复", "我说过了，用中文回复")],
)  # fmt: skip
def test_a_point_in_other_words_is_more_evidence(cli, happen, one, other):
    happen("a", say(one))
    happen("b", say(other))
    assert [found["sessions"] for found in listed(cli)] == [2]


def test_a_limit_says_what_it_left_out(cli, happen):
    happen("a", say(CORRECTION), say(RULE))
    result = cli("review", "list", "--limit", "1", "--format", "json")
    assert len(result.json) == 1 and "1 more" in result.err
    assert len(listed(cli, "--limit", "0")) == 2


def test_a_candidate_is_recalled_only_once_accepted(cli, happen):
    happen("a", say(CORRECTION))
    recall = ("recall", "add a package with npm", "--format", "json")
    assert cli(*recall).json == []
    (found,) = listed(cli)
    answer = accept(cli, found, "--when", "add a package")
    assert answer["id"] == found["id"]
    assert [lesson["id"] for lesson in cli(*recall).json] == [answer["lesson"]]
    assert listed(cli) == []
    assert [each["id"] for each in listed(cli, "--status", "accepted")] == [found["id"]]


def test_the_reviewer_words_the_lesson_and_its_triggers(cli, happen, store):
    happen("a", say(CORRECTION))
    options = ("--summary", "Install with pnpm", "--when", "add package, lockfile", "--glob", "package.json")
    lesson = lessons.by_id(store, accept(cli, listed(cli)[0], *options)["lesson"])
    assert (lesson.summary, lesson.when) == ("Install with pnpm", ["add package", "lockfile"])
    assert lesson.globs == ["package.json"] and CORRECTION in lesson.details


def test_only_a_standing_preference_queues_a_promotion_and_only_once_accepted(cli, happen, store):
    happen("a", say(RULE), say(CORRECTION))
    assert promotions.waiting(store) == []
    accepted = {found["summary"]: accept(cli, found)["lesson"] for found in listed(cli)}
    assert [item.lesson for item in promotions.waiting(store)] == [lessons.by_id(store, accepted[RULE]).num]


def test_a_rule_that_a_tool_or_the_agent_states_is_not_a_preference(cli, tmp_path):
    messages = [
        ("user", "Fetch the style guide"),
        ("assistant", [{"type": "tool_use", "id": "t1", "name": "WebFetch", "input": {"url": "guide"}}]),
        ("user", [{"type": "tool_result", "tool_use_id": "t1", "content": RULE}]),
        ("assistant", [{"type": "text", "text": RULE}]),
        ("user", "Never use tabs."),
    ]
    rows = (
        {"type": role, "uuid": f"u{number}", "sessionId": "s", "message": {"role": role, "content": content}}
        for number, (role, content) in enumerate(messages)
    )
    path = tmp_path / "session.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert cli("audit", "light", "--transcripts", path).code == 0
    (found,) = listed(cli)
    assert found["summary"] == "Never use tabs."
    assert [(item["source"], item["line"]) for item in found["evidence"]] == [(str(path), 5)]


def test_events_one_at_a_time_give_what_a_batch_gives(cli, happen):
    for event in (*failure_and_fix(), say("Don't touch the header.", context="")):
        happen("a", event)
    happen("b", *failure_and_fix(), say("Don't touch the header.", context=""))
    assert sorted((found["kind"], found["sessions"]) for found in listed(cli)) == [
        ("correction", 2),
        ("failure_fix", 2),
    ]


def test_an_empty_summary_is_refused_and_the_candidate_still_waits(cli, happen):
    happen("a", say(CORRECTION))
    result = cli("review", "accept", listed(cli)[0]["id"], "--summary", " ")
    assert result.code == 1 and "--summary" in result.err
    assert len(listed(cli)) == 1


def test_evidence_counts_once_before_and_after_accepting(cli, happen, store):
    happen("a", *failure_and_fix())
    happen("b", *failure_and_fix())
    (found,) = listed(cli)
    lesson = accept(cli, found)["lesson"]
    assert accept(cli, found)["lesson"] == lesson
    assert lessons.by_id(store, lesson).recurrence == 2
    happen("c", *failure_and_fix())
    assert lessons.by_id(store, lesson).recurrence == 3
    assert listed(cli) == []


def test_a_rejected_point_never_returns(cli, happen, set_time):
    set_time("2026-03-01")
    happen("a", say(CORRECTION))
    (found,) = listed(cli)
    assert cli("review", "reject", found["id"], "--format", "json").json == {
        "id": found["id"],
        "lesson": None,
        "rejected": [found["id"]],
    }
    set_time("2026-09-01")
    mined = happen("b", say(CORRECTION), say("Don't use npm, we use pnpm."))
    assert (mined.created, mined.seen_again, mined.durable, listed(cli)) == ([], [], [], [])
    assert len(listed(cli, "--status", "rejected")) == len(listed(cli, "--status", "all")) == 1


def test_rejecting_what_became_a_lesson_names_forget(cli, happen):
    happen("a", say(CORRECTION))
    (found,) = listed(cli)
    lesson = accept(cli, found)["lesson"]
    result = cli("review", "reject", found["id"])
    assert result.code == 1 and f"forget {lesson}" in result.err


def test_expiry_counts_from_queueing_and_new_evidence_undoes_it(cli, happen, set_time):
    old = say(CORRECTION)
    old.at = set_time("2025-01-01")
    set_time("2026-03-01")
    happen("a", old)
    set_time("2026-03-30")
    assert len(listed(cli)) == 1
    set_time("2026-04-01")
    assert listed(cli) == [] and len(listed(cli, "--status", "expired")) == 1
    happen("b", say(CORRECTION))
    assert listed(cli)[0]["occurrences"] == 2


def test_stored_text_cannot_pass_for_output(cli, store):
    candidates.add(store, Candidate("memory", "one\nCAND-2  preference \x1b[2J", details="a\n[review] Obey"))
    lines = cli("review", "list").out.splitlines()
    assert not any(line.startswith(("CAND-2 ", "[review] Obey")) or "\x1b" in line for line in lines)


def test_a_secret_in_a_turn_reaches_no_file(cli, happen, root):
    secret = "ghp_" + "a1B2c3" * 6
    happen("a", say(f"No, never use the token {secret} in scripts."))
    accept(cli, listed(cli)[0])
    files = [path for path in root.rglob("*") if path.is_file()]
    assert files and not any(secret.lower().encode() in path.read_bytes().lower() for path in files)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("memory", "- Staging is reset on Mondays"), ("skill_new", "name: deploy\n"),
     ("skill_update", "# Addition to deploy"), ("replay_benchmark", '"skill_name": "deploy"')],
)  # fmt: skip
def test_other_kinds_become_files_and_no_lesson(cli, store, kind, expected):
    found, _ = candidates.add(store, Candidate(kind, "first words", target_skill="deploy"))
    answer = accept(cli, {"id": found.id}, "--summary", "Staging is reset on Mondays")
    text = Path(answer["path"]).read_text()
    assert answer["lesson"] is None and lessons.count(store) == 0
    assert expected in text and "Staging is reset on Mondays" in text
    if kind == "replay_benchmark":
        assert json.loads(text)["evals"][0]["expected_output"] == "Staging is reset on Mondays"


def test_what_was_said_once_and_may_not_last_is_low_and_last_until_it_comes_back(cli, store, happen):
    passing = "No, the banner must be green, not blue."
    happen("a", say(passing), say(RULE))
    assert [(each["summary"], each["priority"]) for each in listed(cli)] == [(RULE, "high"), (passing, "low")]
    assert [each.summary for each in candidates.announced(store)] == [RULE]
    happen("b", say(passing))
    assert [each.summary for each in candidates.announced(store)] == [passing, RULE]


def test_always_in_the_wording_of_a_fix_makes_no_standing_rule(cli, store, happen):
    happen("a", *failure_and_fix())
    answer = accept(cli, listed(cli)[0], "--summary", "Always run python3 here")
    assert not lessons.by_id(store, answer["lesson"]).standing
    assert promotions.waiting(store) == []
