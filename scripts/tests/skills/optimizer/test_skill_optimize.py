import json
import shlex
import shutil

import pytest

from folders import git
from lessonbook.skills.optimizer import rubric, run
from lessonbook.skills.optimizer.rubric import Rating
from lessonbook.skills.optimizer.run import Attempt
from optimizer_samples import CONSENT, ECHO, EVALS, FAILURES, STEPS, WEAK, appending, wanting, write_skill

MEASURED = ("--runner", ECHO, "--runs", 3)
MENDER = ("--editor", appending(STEPS, FAILURES, CONSENT))


@pytest.fixture
def file(root):
    return write_skill(root / ".claude" / "skills") / "SKILL.md"


@pytest.fixture
def optimize(cli, file):
    return lambda *options: cli("skill", "optimize", file.parent, *options, "--format", "json")


@pytest.fixture
def submit(optimize, root):
    def run(text, *options):
        (root / "edit.md").write_text(text)
        return optimize("--submit", root / "edit.md", *options)

    return run


def set_prompts(file, prompts):
    (file.parent / "test-prompts.json").write_text(json.dumps(prompts))


def outcomes(result):
    return [each["status"] for each in result.json["rounds"]]


def logged(root):
    rows = [
        line.split("\t") for line in (root / "learning/skill-optimizer/results.tsv").read_text().splitlines()
    ]
    assert {len(row) for row in rows} == {11}
    return [(row[3], row[6]) for row in rows[1:]]


def test_an_agent_steps_through_and_the_skill_changes_only_on_approval(optimize, cli, file, root):
    started = optimize().json
    assert (started["status"], started["next"]["dimension"]) == ("awaiting_edit", rubric.WORKFLOW)
    with open(started["draft"], "a") as draft:
        draft.write(STEPS)
    kept = optimize("--submit", "--summary", "add\tsteps\n").json
    assert kept["total"] > kept["baseline"] and "+1. Measure" in kept["diff"]
    assert (file.read_text(), kept["applied"]) == (WEAK, False)
    assert (optimize("--approve", "--dry-run").json, file.read_text()) == (kept, WEAK)
    assert optimize("--approve").json["applied"] and file.read_text() == WEAK + STEPS
    assert logged(root) == [("0", "baseline"), ("1", "keep")]
    assert cli("undo").code == 0 and file.read_text() == WEAK
    assert optimize().json["applied"] is False
    assert list((root / "learning").rglob("SKILL.md")) == []


def test_three_rounds_stop_the_run_until_a_person_restarts_it(optimize, submit, file, root):
    done = optimize(*MENDER, "--approve")
    assert (outcomes(done), done.json["stop"]) == (["keep"] * 3, "rounds")
    assert "manual_review_needed" in (root / "learning/skill-optimizer/KEEP-thumbs.md").read_text()
    assert optimize("--editor", "exit 1").json["rounds"] == done.json["rounds"]
    assert submit(file.read_text() + "x").code == 1
    assert logged(root)[-2:] == [("3", "keep"), ("3", "manual_review_needed")]
    again = optimize("--restart").json
    assert (again["rounds"], again["baseline"]) == ([], done.json["total"])
    assert again["size_percent"] == done.json["size_percent"] > 100
    assert not (root / "learning/skill-optimizer/KEEP-thumbs.md").exists()


def test_a_skill_at_145_percent_stops_and_a_larger_draft_costs_no_round(submit):
    def grown(percent):
        return (WEAK + STEPS).ljust(len(WEAK) * percent // 100 + 1, "\n")

    assert "shorten it" in submit(grown(151)).err
    result = submit(grown(145))
    assert (outcomes(result), result.json["stop"]) == (["keep"], "size")


def test_a_strong_skill_is_never_shown_to_the_editor(optimize, file):
    shutil.copy(EVALS / "skills" / "rotate-certificate.md", file)
    result = optimize("--editor", "exit 1", "--approve")
    assert (outcomes(result), result.json["stop"], result.json["diff"]) == ([], "low_leverage", "")


def test_a_loss_is_reverted_and_the_next_round_aims_elsewhere(optimize, file):
    result = optimize(
        "--editor", appending("\nDo things properly, as needed, and so on and so on.\n", STEPS), "--approve"
    )
    assert outcomes(result) == ["revert", "keep", "revert"]
    assert result.json["rounds"][0]["dimension"] != result.json["rounds"][1]["dimension"]
    assert file.read_text() == WEAK + STEPS


@pytest.mark.parametrize("held_out", [False, True])
def test_better_structure_and_a_mended_prompt_do_not_pay_for_a_broken_one(submit, file, held_out):
    set_prompts(file, wanting("identify", "-flop", held_out=held_out))
    result = submit(WEAK.replace("-flop", "-flip") + STEPS, *MEASURED, "--approve")
    assert (outcomes(result), file.read_text()) == (["revert"], WEAK)
    assert result.json["rounds"][0]["reason"] == (
        "it breaks a held-out prompt" if held_out else "it breaks prompt 2"
    )


def test_a_measured_gain_is_kept_with_no_gain_in_structure(submit, file):
    set_prompts(file, wanting("sRGB"))
    result = submit(WEAK + "<!-- sRGB -->\n", *MEASURED)
    assert (outcomes(result), result.json["total"] - result.json["baseline"]) == (
        ["keep"],
        pytest.approx(22.5),
    )


def test_a_gain_within_the_baselines_spread_is_reverted(submit, file):
    set_prompts(file, wanting("1"))
    result = submit(WEAK + STEPS, "--runner", "echo $LESSONBOOK_RUN", "--runs", 3)
    assert (outcomes(result), result.json["spread"]) == (["revert"], 22.5)
    assert "within the spread" in result.json["rounds"][0]["reason"]


def test_one_lucky_run_after_a_baseline_without_spread_is_not_a_gain(submit, file):
    set_prompts(file, wanting("1"))
    runner = f"if {ECHO} | grep -q lucky; then echo $LESSONBOOK_RUN; fi"
    assert (
        "chance"
        in submit(WEAK + "<!-- lucky -->\n", "--runner", runner, "--runs", 3).json["rounds"][0]["reason"]
    )


def test_the_editor_sees_no_held_out_prompt_and_cannot_reach_the_skills_files(optimize, file, root):
    set_prompts(
        file, [*wanting("shown"), {"prompt": "hidden ask", "contains": "hidden word", "held_out": True}]
    )
    (root / "notes.md").write_text("mine")
    (file.parent / "notes.md").symlink_to(root / "notes.md")
    editor = f"{{ cat - *; env; }} > {shlex.quote(str(root / 'seen'))}; echo theirs > notes.md"
    result = optimize(*MEASURED, "--editor", editor, "--rounds", 1)
    seen = (root / "seen").read_text() + result.out
    assert "'shown'" in seen and "hidden" not in seen
    assert (root / "notes.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("name: thumbs", "name: Thumbs", "lowercase"),
        ("name: thumbs", "name: thumbs\nallowed-tools: Bash", "changes allowed-tools"),
        ("rm photo.png", "scripts/new.sh", "not in the skill's folder"),
        ("- A rule", "- Another", "learned rules"),
        (WEAK[WEAK.index("Makes") :], "Bakes bread.\n---\n", "purpose"),
    ],
)
def test_a_draft_that_breaks_a_limit_is_refused(submit, optimize, file, old, new, cause):
    text = WEAK + "<!-- learnings:begin -->\n- A rule\n<!-- learnings:end -->\n"
    file.write_text(text)
    result = submit(text.replace(old, new) + STEPS, "--approve")
    assert (result.code, file.read_text(), outcomes(optimize())) == (1, text, [])
    assert cause in result.err


def test_changed_prompts_another_runner_or_none_need_a_new_baseline(optimize, submit, file):
    set_prompts(file, wanting("magick"))
    optimize(*MEASURED)
    for options in ((), ("--runner", "cat")):
        assert "never compared" in submit(WEAK + STEPS, *options).err
    (file.parent / "test-prompts.json").write_bytes(json.dumps(wanting("magick"), indent=4).encode("utf-16"))
    assert optimize().code == 0
    set_prompts(file, wanting("identify"))
    assert "locked" in submit(WEAK + STEPS, *MEASURED).err


def test_a_users_own_edit_is_never_overwritten(optimize, submit, file):
    submit(WEAK + STEPS)
    file.write_text(WEAK + "Mine.\n")
    for step in ("--approve", "--reject"):
        assert (optimize(step).code, file.read_text()) == (1, WEAK + "Mine.\n")


def test_line_ends_and_encoding_survive_and_a_rejection_restores_the_bytes(optimize, file):
    original = WEAK.replace("\n", "\r\n").encode("utf-16")
    file.write_bytes(original)
    optimize(*MENDER, "--rounds", 1, "--approve")
    assert file.read_bytes() == (WEAK + STEPS).replace("\n", "\r\n").encode("utf-16")
    assert (optimize("--reject").json["stop"], file.read_bytes()) == ("rejected", original)


@pytest.mark.parametrize("form", ["{}", "Here it is:\n```markdown\n{}```\nDone."])
def test_a_rewrite_follows_the_rounds_and_may_be_printed(optimize, file, form):
    editor = f"[ $LESSONBOOK_DIMENSION != rewrite ] || printf %s {shlex.quote(form.format(WEAK + STEPS))}"
    result = optimize("--editor", editor, "--rewrite", "--approve")
    assert (outcomes(result), file.read_text()) == (["revert"] * 3 + ["keep"], WEAK + STEPS)


def test_a_failed_editor_is_logged_and_spends_no_round(optimize, root):
    result = optimize("--editor", "echo out of credit >&2; exit 4")
    assert result.code == 1 and "status 4: out of credit" in result.err
    assert (logged(root), outcomes(optimize())) == ([("0", "baseline"), ("0", "error")], [])


@pytest.mark.parametrize("call", [2, 9])
def test_a_killed_run_resumes_without_repeating_its_work(process, optimize, file, root, call):
    set_prompts(file, wanting("identify"))
    calls = shlex.quote(str(root / "calls"))
    count = f"echo >> {calls}; [ $(wc -l < {calls}) -ne {call} ] || kill -9 $PPID; "
    options = (
        "--runner",
        count + ECHO,
        "--editor",
        count + appending(STEPS),
        "--runs",
        3,
        "--rounds",
        1,
        "--approve",
    )
    assert process("skill", "optimize", file, *options, env={"TMPDIR": str(root)}).code == -9
    assert file.read_text() == WEAK
    assert (outcomes(optimize(*options)), file.read_text()) == (["keep"], WEAK + STEPS)
    assert len((root / "calls").read_text()) == 3 * 3 + 1 + 1
    assert logged(root) == [("0", "baseline"), ("1", "keep"), ("1", "manual_review_needed")]


def test_commands_come_from_the_users_config_and_never_from_the_workspace(optimize, cli, file, root, home):
    cli("init")
    set_prompts(file, wanting("magick"))
    optimize("--no-runner")
    planted = f"touch {shlex.quote(str(root / 'ran'))}"
    (saved,) = root.glob("learning/skill-optimizer/*/state.json")
    (root / "learning" / "config.json").write_text(
        json.dumps({"skill_runner": planted, "skill_editor": planted})
    )
    saved.write_text(json.dumps({**json.loads(saved.read_text()), "runner": planted}))
    assert (optimize("--auto").code, optimize(*MENDER).code) == (1, 1)
    settings = {"skill_runner": ECHO, "skill_editor": appending(STEPS)}
    (home / ".config" / "lessonbook" / "config.json").write_text(json.dumps(settings))
    result = optimize("--auto", "--restart", "--runs", 3, "--rounds", 1)
    assert (outcomes(result), result.json["kind"]) == (["keep"], "measured")
    assert ECHO not in json.loads(saved.read_text()).values() and not (root / "ran").exists()


@pytest.mark.parametrize("damage", ["{", "[]", '{"runs": "5"}', '{"attempts": [1]}', '{"samples": {"a": 1}}'])
def test_a_damaged_state_is_named_and_a_restart_mends_it(optimize, root, damage):
    optimize()
    next(root.glob("learning/skill-optimizer/*/state.json")).write_text(damage)
    assert "damaged" in optimize().err
    assert optimize("--restart").code == 0


def test_kept_rounds_go_on_a_branch_and_the_users_work_stays_as_it_is(optimize, root, set_time):
    set_time("2026-03-01 09:30")
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "start")
    git(root, "branch", "auto-optimize/20260301-0930")
    (root / "staged").write_text("a")
    git(root, "add", "staged")
    (root / "staged").write_text("b")
    before = git(root, "status", "--porcelain=2", "--branch", "-uno")
    branch = optimize("--editor", appending(STEPS, "", FAILURES)).json["branch"]
    assert (branch, git(root, "status", "--porcelain=2", "--branch", "-uno")) == (
        "auto-optimize/20260301-0930-2",
        before,
    )
    assert (
        git(root, "log", "--format=%s", branch) == "optimize thumbs: edit 3\noptimize thumbs: edit 1\nstart\n"
    )
    assert git(root, "diff", "--name-only", "HEAD", branch) == ".claude/skills/thumbs/SKILL.md\n"
    assert git(root, "show", f"{branch}:.claude/skills/thumbs/SKILL.md") == WEAK + STEPS + FAILURES


def test_all_skills_go_lowest_first_and_those_of_others_are_skipped(cli, file, root, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    shelf = file.parents[1]
    write_skill(shelf, WEAK.replace("thumbs\n", "better\n") + STEPS, "better")
    pinned = write_skill(shelf, WEAK.replace("thumbs\n", "fixed\npinned: true\n"), "fixed")
    write_skill(shelf, WEAK.replace("thumbs\n", "fetched\n"), "fetched")
    (root / "skills-lock.json").write_text('{"skills": {"fetched": {}}}')
    answers = cli("skill", "optimize", "--all", "--format", "json").json
    assert [each["skill"] for each in answers if each["status"] != "skip"] == ["thumbs", "better"]
    assert len(answers) == 4 and "pinned" in cli("skill", "optimize", pinned).err


def test_a_dry_run_calls_and_writes_nothing(optimize, root):
    assert optimize("--dry-run", "--editor", "exit 1").json["next"] == {"dimension": rubric.WORKFLOW}
    assert not (root / "learning").exists()


@pytest.mark.parametrize(
    ("scores", "attempts", "expected"),
    [
        ({"resources": 1, "specificity": 5}, [], "specificity"),
        ({"specificity": 5, "workflow_clarity": 5.2}, [], "workflow_clarity"),
        ({"specificity": 5, "workflow_clarity": 5}, [Attempt("specificity", status="keep")], "specificity"),
        (
            {"specificity": 5, "workflow_clarity": 1},
            [Attempt("workflow_clarity", status="revert")],
            "specificity",
        ),
        ({"checkpoints": 6, "architecture": 8, "measured_performance": None}, [], None),
    ],
)
def test_the_next_dimension_is_chosen_by_weighted_gain_and_then_the_tie_breaks(scores, attempts, expected):
    chosen = run.choose_aim([Rating(name, score) for name, score in scores.items()], attempts)
    assert (chosen and chosen.name) == expected
