import json

import pytest

from lessonbook import clock
from lessonbook.events import SHELL, TOOL, TURN, Event
from lessonbook.files.block import BEGIN, END, Block
from lessonbook.outcomes import record
from lessonbook.rules import planning
from lessonbook.session import intake
from lessonbook.store import rules
from lessonbook.text.signature import signature
from simulated_year import simulate

ERROR = "error: externally-managed-environment"


@pytest.fixture
def mistake(learn, set_time):
    set_time("2026-03-01")
    fields = {
        "command": "pip install requests",
        "fix": "uv pip install requests",
        "signature": signature(ERROR),
    }
    lesson = learn("Install with uv, since pip is externally managed", type="ERR", **fields)
    set_time("2026-03-02")
    return lesson


@pytest.fixture
def attempt(store, mistake):
    """One session in which the agent meets the lesson's situation."""

    def run(session, shown=False, failed=True):
        common = {"session": session, "at": clock.now() + 5}
        intake.take(store, [Event(TURN, f"{session}:1", text="add an http client", **common)])
        if shown:
            record.record_shown(store, [mistake], session)
        command, output = (mistake.command, ERROR) if failed else (mistake.fix, "")
        call = Event(TOOL, f"{session}:2", tool=SHELL, text=command, failed=failed, output=output, **common)
        intake.take(store, [call])

    return run


@pytest.fixture
def small_budget(home):
    (home / ".config/lessonbook").mkdir(parents=True)
    path = home / ".config/lessonbook/config.json"
    path.write_text(json.dumps({"rule_budget": 3}))
    return path


def night(cli):
    return cli("maintain", "--apply", "--auto-promote", "--format", "json").json


def waiting(cli):
    assert cli("maintain", "--apply").code == 0
    return {row["kind"]: row for row in cli("queue", "list", "--format", "json").json}


def test_one_miss_asks_for_a_better_trigger(cli, mistake, attempt):
    attempt("a")
    items = waiting(cli)
    assert list(items) == ["trigger"] and "add an http client" in items["trigger"]["action"]
    assert cli("queue", "approve", mistake.id).code == 1
    assert cli("queue", "approve", mistake.id, "--when", "http client").code == 0
    assert mistake.id in cli("recall", "add an http client").out and waiting(cli) == {}


def test_two_misses_queue_a_rule_in_place_of_the_trigger(cli, attempt):
    attempt("a")
    waiting(cli)
    attempt("b")
    items = waiting(cli)
    assert list(items) == ["rule"] and items["rule"]["reason"] == "repeated twice without having been shown"


def test_a_repeat_although_shown_queues_a_pause_that_only_a_person_switches_on(
    cli, store, mistake, attempt, fresh
):
    attempt("a", shown=True)
    assert [step["action"] for step in night(cli)["ladder"]] == ["pause"]
    assert night(cli)["ladder"] == [] and fresh(mistake).rung == "recall"
    assert "although shown" in rules.moves_of(store, mistake)[-1].reason
    assert cli("queue", "approve", waiting(cli)["pause"]["id"]).code == 0
    assert (
        cli("guard", "check", "--command", "pip install flask", "--format", "json").json["decision"]
        == "pause"
    )
    cli("promote", mistake.id)
    rungs = [fresh(mistake).rung]
    for _ in range(2):
        cli("demote", mistake.id)
        rungs.append(fresh(mistake).rung)
    assert rungs == ["pause", "rule", "recall"] and waiting(cli) == {}


def test_one_slip_among_many_that_followed_earns_no_pause(cli, attempt):
    for session in "abcde":
        attempt(session, shown=True, failed=False)
    attempt("f", shown=True)
    assert "pause" not in waiting(cli)


@pytest.mark.parametrize("loaded", [True, False])
def test_a_rule_counts_as_shown_only_while_it_is_loaded(cli, mistake, attempt, agents, loaded):
    cli("promote", mistake.id)
    if not loaded:
        agents.write_text("Another branch.\n")
    attempt("a")
    assert ("pause" in waiting(cli)) == loaded


def test_an_unhelpful_rule_steps_down_until_a_person_raises_it_again(cli, store, learn, fresh, set_time):
    set_time("2026-03-01")
    lesson = learn(recurrence=5)
    night(cli)
    record.mark(store, lesson, helpful=False)
    night(cli)
    assert fresh(lesson).rung == "recall" and rules.moves_of(store, lesson)[-1].reason == "marked unhelpful"
    set_time("2026-03-02")
    cli("promote", lesson.id)
    assert night(cli)["ladder"] == [] and fresh(lesson).rung == "rule"


def test_a_superseded_rule_leaves_the_file(cli, store, learn, agents):
    old, new, original = learn(), learn("Use bun for installs"), agents.read_bytes()
    cli("promote", old.id)
    assert cli("supersede", old.id, "--by", new.id).code == 0
    assert agents.read_bytes() == original
    assert rules.moves_of(store, old)[-1].reason == f"superseded by {new.id}"


def test_silence_never_takes_a_rule_down(cli, learn, fresh, set_time):
    set_time("2026-03-01")
    lesson = learn(recurrence=3)
    night(cli)
    set_time("2036-03-01")
    assert night(cli)["ladder"] == [] and fresh(lesson).rung == "rule"


def test_the_least_useful_automatic_rule_makes_room(cli, store, learn, fresh, agents, small_budget):
    by_hand, weak, strong = (learn(f"Check part {n}", recurrence=n) for n in (1, 5, 8))
    cli("promote", by_hand.id)
    night(cli)
    full = agents.read_bytes()
    rival = learn("Check the rest", recurrence=6)
    assert "budget" in night(cli)["held"][0]["reason"] and agents.read_bytes() == full
    cli("edit", rival.id, "--recurrence", 7)
    assert night(cli)["auto_promoted"][0]["displaced"] == [weak.id]
    assert [fresh(each).rung for each in (by_hand, weak, strong, rival)] == ["rule", "recall", "rule", "rule"]
    assert f"made room for {rival.id}" in rules.moves_of(store, weak)[-1].reason
    cli("undo")
    assert agents.read_bytes() == full and (fresh(weak).rung, fresh(rival).rung) == ("rule", "recall")
    assert night(cli)["auto_promoted"] == []


def test_what_people_placed_or_reworded_never_makes_room(cli, learn, agents, small_budget):
    agents.write_text(f"{BEGIN}\n- Theirs. (LRN-20250101-001, 0badcafe)\n{END}\n")
    cli("promote", learn("Check by hand").id)
    learn("Check automatically", recurrence=3)
    night(cli)
    agents.write_text(agents.read_text().replace("automatically", "with care"))
    lines = Block(agents.read_bytes(), "").lines()
    newcomer = learn("Check most of all", recurrence=99)
    assert night(cli)["auto_promoted"] == []
    assert "budget" in cli("promote", newcomer.id).err
    assert Block(agents.read_bytes(), "").lines()[:3] == lines and len(lines) == 3


def test_a_bad_budget_is_named(cli, learn, small_budget):
    small_budget.write_text('{"rule_budget": "many"}')
    assert '"rule_budget"' in cli("promote", learn().id).err


def test_a_short_simulation_fills_the_block_without_flapping(root, small_budget, set_time, monkeypatch):
    set_time("2026-01-01")  # so that the simulation's clock is put back afterwards
    small_budget.write_text('{"rule_budget": 4}')
    year = simulate(str(root), 100, 40, 1)
    assert year.passed and year.most_rules == 4 and year.steps_down
    monkeypatch.setattr(planning.Budget, "holds", lambda *_: True)
    (root / "unbounded").mkdir()
    assert simulate(str(root / "unbounded"), 50, 20, 1).days_over_budget
