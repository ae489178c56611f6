"""Prompts that have only `expected`, graded by a command, the chat model or the agent in session."""

import json
import shlex
from pathlib import Path

import pytest

from optimizer_samples import STEPS, WEAK, write_skill

PROMPTS = [{"id": 1, "prompt": "Which colour space?", "expected": "It names the standard one"}]
RUNNER = (
    "--runner",
    'grep -o sRGB "${LESSONBOOK_SKILL:-/dev/null}" || echo "see $LESSONBOOK_SKILL"',
    "--runs",
    3,
)
JUDGE = """grep -q sRGB && echo 'So: {"verdict": "pass"}' || echo FAIL."""
BETTER = WEAK + "<!-- sRGB -->\n"


@pytest.fixture
def folder(root):
    (root / "edit.md").write_text(BETTER)
    return write_skill(root, prompts=PROMPTS)


@pytest.fixture
def run(cli, folder):
    return lambda name, *options: cli("skill", name, folder, *RUNNER, *options, "--format", "json")


def grade(root, waiting):
    """Grade the sheet as an agent would, and return its answers."""
    assert (waiting.code, waiting.json["status"]) == (0, "awaiting_grades")
    answers = json.loads(Path(waiting.json["answers"]).read_text())["answers"]
    grades = {name: "pass" if "sRGB" in case["answer"] else "fail" for name, case in answers.items()}
    (root / "grades.json").write_text(json.dumps(grades), encoding="utf-16")
    return answers


def test_a_command_grades_without_seeing_the_skill_and_the_ratchet_keeps_the_gain(run, root):
    log = shlex.quote(str(root / "seen"))
    judge = ("--judge", f"{{ ls; echo $LESSONBOOK_SKILL; cat; }} | tee -a {log} | {JUDGE}")
    done = run("optimize", *judge, "--submit", "edit.md").json
    assert (done["rounds"][0]["status"], done["total"] - done["baseline"]) == ("keep", pytest.approx(22.5))
    seen = (root / "seen").read_text()
    assert seen.count("It names the standard one") == 9 and "thumbs" not in seen and "magick" not in seen
    assert "never compared" in run("optimize", "--judge", "echo pass", "--editor", "true").err


def test_the_chat_model_is_the_judge_once_it_is_set(run, cli, folder):
    (folder / "SKILL.md").write_text(BETTER)
    assert "no chat model" in run("score", "--judge-with", "model").err
    cli("model", "set", "chat", "--command", JUDGE)
    assert run("score").json["dimensions"][7]["score"] == 10
    assert run("score", "--judge-with", "session").json["status"] == "awaiting_grades"


def test_a_file_with_checks_runs_its_other_prompts_only_for_a_named_judge(run, root):
    write_skill(root, prompts=[*PROMPTS, {"prompt": "a", "contains": "see"}])
    assert run("score").json["dimensions"][7]["score"] == 10
    assert run("score", "--judge", "echo partial").json["dimensions"][7]["score"] == 7.8


@pytest.mark.parametrize(
    ("judge", "cause"), [("cat", "must be pass"), ("echo good", "'good'"), ("exit 3", "status 3")]
)
def test_a_judge_without_a_verdict_gives_no_score(run, judge, cause):
    result = run("score", "--judge", judge)
    assert (result.code, result.out) == (1, "") and cause in result.err


def test_the_agent_in_session_scores_from_a_sheet_that_lasts_until_it_is_graded(run, folder, root):
    (folder / "SKILL.md").write_text(BETTER)
    answers = grade(root, run("score"))
    (root / "few.json").write_text(json.dumps(dict.fromkeys(list(answers)[1:], "pass")))
    assert f"{next(iter(answers))} is missing" in run("score", "--grades", "few.json").err
    assert grade(root, run("score")) == answers and list(answers) == sorted(answers)
    reason = run("score", "--grades", "grades.json").json["dimensions"][7]["reasons"][0]
    assert reason.startswith("100% of what is expected is met with the skill and 0% without")
    assert not list(root.rglob("answers.json"))


def test_a_rounds_sheet_mixes_the_edit_with_the_best_version(run, cli, folder, root):
    grade(root, run("optimize"))
    assert run("optimize", "--grades", "grades.json").json["status"] == "awaiting_edit"
    answers = grade(root, run("optimize", "--submit", "edit.md"))
    assert sorted(case["answer"] for case in answers.values()) == ["sRGB"] * 3 + ["see ./SKILL.md"] * 3
    assert run("optimize", "--grades", "grades.json").json["rounds"][0]["status"] == "keep"
    assert cli("skill", "optimize", folder, "--approve").code == 0
    assert (folder / "SKILL.md").read_text() == BETTER


def test_a_secret_in_an_answer_reaches_no_sheet(run, root):
    secret = "ghp_" + "a1B2" * 9
    assert secret not in str(grade(root, run("score", "--runner", f"echo {secret}")))


def test_a_run_from_an_earlier_rubric_can_be_approved_but_takes_no_round(cli, folder, root):
    (root / "edit.md").write_text(WEAK + STEPS)
    cli("skill", "optimize", folder, "--submit", "edit.md")
    (saved,) = root.glob("learning/skill-optimizer/*/state.json")
    state = json.loads(saved.read_text())
    del state["with_judge"]
    saved.write_text(json.dumps({**state, "rubric": 1}))
    assert "rubric has changed" in cli("skill", "optimize", folder, "--editor", "true").err
    assert cli("skill", "optimize", folder, "--approve").code == 0
    assert (folder / "SKILL.md").read_text() == WEAK + STEPS


@pytest.mark.parametrize("name", ["score", "optimize"])
def test_all_takes_a_skill_with_trouble_in_use_before_a_weaker_one(cli, deploy, shelf, name):
    shelf.add("bare", "Bare.", "")
    rows = cli("skill", name, "--all", "--format", "json").json
    assert [(row["skill"], row["evidence_count"]) for row in rows] == [("deploy", 2), ("bare", 0)]
    assert rows[0]["total"] > rows[1]["total"]
