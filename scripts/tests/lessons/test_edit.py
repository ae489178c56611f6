import json
import shutil

import pytest

from folders import holders
from lessonbook.store import backups


@pytest.fixture
def run(cli):
    return lambda *arguments: cli(*arguments, "--format", "json").json


@pytest.fixture
def log(run):
    return lambda summary, *more: run("log-learning", "-s", summary, *more)["id"]


def recalled(run, text):
    return [hit["id"] for hit in run("recall", text)]


def test_edit_takes_a_recurrence_of_zero_and_keeps_the_index_current(cli, run, log, root):
    id = log("Warm the cache first")
    assert cli("edit", id, "--recurrence", "0").out == f"[edit] Updated {id}\n"
    assert cli("edit", id, "--status", "resolved", "--last-seen", "20260105").code == 0
    shown = run("show", id)
    assert (shown["recurrence"], shown["tier"], shown["last_seen"]) == (0, "cold", "2026-01-05")
    assert "- COLD: 1" in (root / "learning/index.md").read_text()


def test_a_bad_date_changes_nothing(cli, run, log):
    id = log("Warm the cache first")
    assert cli("edit", id, "--status", "resolved", "--last-seen", "2026-02-30").code == 1
    assert run("show", id)["status"] == "pending"


def test_a_reworded_lesson_is_found_by_its_new_words_only(cli, run, log):
    id = log("Warm the cache first")
    cli("edit", id, "-s", "Drain the queue first")
    assert (len(run("search", "queue")), len(run("search", "cache"))) == (1, 0)


def test_merging_adds_the_counts_once_and_keeps_both_wordings(cli, run, log):
    old, new = log("Back up the database before migrating"), log("Take a snapshot ahead of any migration")
    assert [run("merge", new, "--into", old)["recurrence"] for _ in range(2)] == [2, 2]
    assert recalled(run, "take a snapshot, then run the migration") == [old]


def test_contradicting_lessons_are_named_and_never_shown_as_equals(run, log):
    old = log("Squash commits before merging")
    new = run("log-learning", "-s", "Never squash commits before merging")
    assert new["conflicts"] == [old]
    assert run("log-learning", "-s", "Never squash commits before merging")["conflicts"] == [old]
    assert run("show", old)["conflicts"] == [new["id"]]
    assert recalled(run, "squash these commits") == [new["id"]]
    run("supersede", old, "--by", new["id"], "--keep-both")
    assert set(recalled(run, "squash these commits")) == {old, new["id"]}


def test_a_superseded_lesson_is_kept_loses_its_rule_and_is_never_recalled(cli, run, log, root):
    old, new = log("Format the code with yapf"), log("Leave the layout to ruff")
    cli("promote", old, "--to", "AGENTS.md")
    run("supersede", old, "--by", new)
    assert recalled(run, "format the code with yapf") == []
    assert run("search", "yapf")[0]["superseded_by"] == new
    assert not any("yapf" in path.read_text() for path in root.glob("*.md"))
    assert "itself superseded" in cli("supersede", new, "--by", old).err


def test_a_forgotten_lesson_is_in_no_file(cli, run, log, root, workspace):
    (root / "AGENTS.md").write_text("# Ours\n")
    id = log("Bribe the zanzibar gatekeeper first", "-d", "Quokkas were involved", "-p", "ops:zanzibar")
    kept = log("Warm the cache first", "-p", "ops:cache")
    for command in (["process-jobs"], ["promote", id, "--to", "AGENTS.md"], ["dashboard"]):
        assert cli(*command).code == 0
    cli("export", "-o", root / "learning/memory-export.md")
    backups.create(workspace, "test")
    assert len(holders(root, "zanzibar")) > 4
    assert cli("forget", id, "--dry-run").code == 0 and cli("show", id).code == 0
    assert cli("forget", id).code == 0
    assert holders(root, "zanzibar") == holders(root, "quokka") == []
    assert (root / "AGENTS.md").read_text() == "# Ours\n"
    assert run("search", "cache")[0]["id"] == kept


def test_forget_reaches_the_copies_that_the_optimiser_keeps(run, log, root):
    text = "Bribe the zanzibar gatekeeper's clerk first"
    id = log(text)
    folder = root / "learning/skill-optimizer"
    (folder / "ops-1234/versions").mkdir(parents=True)
    for name in ("ops-1234/versions/ab.md", "ops-1234/draft.md", "results.tsv"):
        (folder / name).write_text(f"- {text}\n")
    (folder / "card.svg").write_text(text.replace("'", "&#x27;"))
    [warning] = run("forget", id)["warnings"]
    assert "ab.md" in warning and "--restart" in warning
    assert holders(root, "zanzibar") == []


def test_putting_an_old_database_back_does_not_revive_a_forgotten_lesson(cli, run, log, workspace, tmp_path):
    id = log("Bribe the zanzibar gatekeeper first")
    shutil.copy(workspace.database, tmp_path / "old.db")
    cli("forget", id)
    shutil.copy(tmp_path / "old.db", workspace.database)
    assert run("search", "zanzibar") == []
    assert holders(tmp_path / "project", "zanzibar") == []


def test_a_forgotten_id_is_not_given_out_again(cli, log):
    id = log("Warm the cache first")
    cli("forget", id)
    assert log("Drain the queue first") != id


def test_forgetting_a_lesson_takes_those_merged_into_it_along(cli, run, log, root):
    id = log("Bribe the zanzibar gatekeeper first")
    copies = [log("Pay off whoever guards zanzibar"), log("Bribe the zanzibar gatekeeper first", "--force")]
    for copy in copies:
        run("merge", copy, "--into", id)
    cli("edit", id, "-s", "Tip the zanzibar porter")
    assert run("forget", id)["merged"] == copies
    assert recalled(run, "bribe the zanzibar gatekeeper") == holders(root, "zanzibar") == []


def test_forgetting_a_merged_lesson_takes_its_words_out_of_the_other(cli, run, log, root):
    kept = log("Warm the cache first", "-d", "Cold reads time out")
    id = log("Preload zanzibar tiles", "-d", "Quokkas were involved")
    run("merge", id, "--into", kept)
    cli("process-jobs")
    run("forget", id)
    assert holders(root, "zanzibar") == holders(root, "quokka") == []
    assert run("show", kept)["details"] == "Cold reads time out"


def test_forget_names_what_stays_or_returns(run, log):
    old, new = log("Format the code with yapf"), log("Leave the layout to ruff")
    twin = log("Leave the layout to ruff", "--force")
    run("supersede", old, "--by", new)
    assert [warning[: len(old)] for warning in run("forget", new)["warnings"]] == [old, twin]


def test_forget_leaves_other_guards_and_lessons_whole(cli, run, log, root):
    id = log("git push --force")
    log("Ask before any git push --force to main")
    cli("guard", "add", "--command", "git push --force", "--reason", "No", "--mode", "block", "--approve")
    cli("export", "--snapshot")
    run("forget", id)
    assert run("guard", "check", "--command", "git push --force")["decision"] == "block"
    assert "any git push --force to main" in (root / "learning/memory-export.md").read_text()


def test_forgetting_a_reworded_lesson_erases_the_turn_that_it_came_from(cli, run, root, tmp_path):
    said = {"role": "user", "content": "No, never use npm in the zanzibar repo, always use pnpm."}
    row = {"type": "user", "uuid": "u1", "sessionId": "s", "message": said}
    (tmp_path / "s.jsonl").write_text(json.dumps(row) + "\n")
    run("audit", "light", "--transcripts", tmp_path / "s.jsonl")
    (candidate,) = run("review", "list")
    run("forget", run("review", "accept", candidate["id"], "-s", "Install with pnpm")["lesson"])
    assert holders(root, "zanzibar") == []


def test_a_guard_outlives_a_merge_and_a_supersession_says_that_it_ends(cli, run, log):
    first, second = log("Avoid make clean here"), log("Never wipe the build folder")
    guard = run("guard", "add", "--command", "make clean", "--lesson", first, "--mode", "block", "--approve")
    run("merge", first, "--into", second)
    assert (
        run("guard", "check", "--command", "make clean")["decision"] == run("show", second)["rung"] == "block"
    )
    assert guard["id"] in cli("supersede", second, "--by", log("Cleaning is cheap now")).out
    assert run("guard", "list") == []


@pytest.mark.parametrize(("command", "flag"), [("merge", "--into"), ("supersede", "--by")])
def test_retiring_a_rule_has_a_dry_run_and_names_the_file(cli, run, log, root, command, flag):
    old, new = log("Format the code with yapf"), log("Leave the layout to ruff")
    cli("promote", old, "--to", "AGENTS.md")
    assert "-- Format the code with yapf" in cli(command, old, flag, new, "--dry-run").out
    assert "yapf" in (root / "AGENTS.md").read_text() and not run("show", old)["superseded_by"]
    assert "Its rule leaves AGENTS.md" in cli(command, old, flag, new).out
    assert "--keep-both" in cli("undo").err


def test_closing_a_promoted_lesson_says_that_its_rule_stays(cli, log):
    id = log("Format the code with yapf")
    cli("promote", id, "--to", ".cursorrules")
    assert f"learnings demote {id}" in cli("edit", id, "--status", "wont_fix").out
