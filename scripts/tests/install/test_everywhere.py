"""The plugin and `setup --everywhere`: hooks in projects that nobody set up."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import lessonbook
import transcript_builders as build
from folders import git, snapshot
from lessonbook import paths
from lessonbook.hosts import registry

ROOT = Path(paths.bundled())
LESSON = "Regenerate the client after editing the schema"
MANIFEST = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
HOOKS = json.loads((ROOT / MANIFEST["hooks"]).read_text())["hooks"]


def payload(folder, event="SessionStart", session="s1", **fields):
    return json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(folder), **fields})


def run_plugin(folder, event="SessionStart", env=None, **fields):
    """Run the manifest's own command line, as a host does."""
    command = HOOKS[event][0]["hooks"][0]["command"]
    variables = {**os.environ, "CLAUDE_PLUGIN_ROOT": str(ROOT), **(env or {})}
    given = payload(folder, event, **fields)
    done = subprocess.run(["sh", "-c", command], input=given, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@pytest.fixture(params=["plugin", "everywhere"])
def fire(request, cli):
    flags = ["--plugin"] if request.param == "plugin" else []
    if not flags:
        assert cli("setup", "--everywhere", "--host", "claude-code", "--yes").code == 0

    def call(folder, event="SessionStart", session="s1", **fields):
        return cli("hook", "claude-code", *flags, stdin=payload(folder, event, session, **fields)).out.strip()

    return call


def past_session(home, folder, text="No, never use pip here. Always use uv add."):
    rows = build.claude_code([build.shell("pip install x"), build.turn(text)], "old", str(folder))
    build.write(build.claude_folder(home, str(folder)) / "old.jsonl", rows)


def test_the_manifest_has_this_version_and_each_hosts_events():
    assert MANIFEST["version"] == lessonbook.__version__
    hosts = [host for host in registry.hosts() if host.name in ("claude-code", "codex", "copilot-cli")]
    assert {event for host in hosts for event in host.events} <= set(HOOKS)


def test_a_lesson_of_one_session_is_briefed_in_the_next_and_the_project_stays_empty(cli, fire, root):
    assert "record it with the `lessonbook` skill" in fire(root)
    cli("log-learning", "-s", LESSON)
    assert LESSON in fire(root, session="s2")
    assert os.listdir(root) == []
    assert [each for each in cli("doctor", "--format", "json").json["checks"] if each["status"] != "ok"] == []


def test_a_command_in_a_project_that_no_hook_has_seen_creates_nothing_there(cli, fire, root, tmp_path):
    fire(root)
    (other := tmp_path / "other").mkdir()
    cli("log-learning", "-s", LESSON, "--root", other)
    assert os.listdir(other) == []
    assert LESSON in fire(other) and LESSON not in fire(root, session="s2")


def test_only_the_first_session_says_what_past_ones_hold(cli, fire, root, home):
    past_session(home, root)
    build.write(build.claude_folder(home, str(root)) / "s1.jsonl", build.claude_code(cwd=str(root)))
    first = json.loads(fire(root))
    for said in (first["systemMessage"], first["hookSpecificOutput"]["additionalContext"]):
        assert "1 past session and found 1 candidate lesson" in said and "review list" in said
    assert "uv add" in cli("review", "list").out
    assert "past session" not in fire(root, session="s2")


def test_a_session_in_a_parent_folder_takes_neither_the_history_nor_the_place_of_a_project(cli, fire, home):
    for name in ("work/shop", "notes"):
        (home / name).mkdir(parents=True)
        past_session(home, home / name)
    git(home / "work/shop", "init", "-q")
    for parent in (home, home / "work"):
        assert "no past sessions" in fire(parent)
        cli("log-learning", "-s", LESSON, "--root", parent)
    assert LESSON not in fire(home / "work/shop") + fire(home / "notes")


def test_an_excluded_folder_is_left_alone_until_that_is_taken_back(cli, fire, root, home):
    (root / "inner").mkdir()
    assert cli("setup", "--exclude").code == 0
    before = snapshot(home)
    assert fire(root) == fire(root / "inner", "UserPromptSubmit", prompt="No, always use uv") == "{}"
    assert snapshot(home) == before
    assert "is excluded" in cli("setup", "--no-exclude", "--root", root / "inner").err
    cli("setup", "--no-exclude")
    assert "Lessonbook is now on" in fire(root)


def test_leaving_an_excluded_project_during_a_session_records_nothing(cli, fire, root, tmp_path, monkeypatch):
    cli("setup", "--exclude")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(root))
    assert fire(tmp_path) == "{}"


def test_a_project_that_is_set_up_cannot_be_excluded_by_mistake(cli):
    cli("init")
    refused = cli("setup", "--exclude")
    assert refused.code == 1 and "uninstall" in refused.err


def test_a_store_that_came_in_an_archive_is_not_read_until_it_is_adopted(
    cli, root, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "stranger"))
    cli("log-learning", "-s", LESSON)
    monkeypatch.setenv("HOME", str(home))
    said = run_plugin(root)
    assert LESSON not in said and "If you trust it" in said
    cli("init")
    assert LESSON in run_plugin(root, session="s2")


def test_a_guard_holds_through_the_plugin_and_until_then_python_does_not_start(cli, root, tmp_path):
    call = {"tool_name": "Bash", "tool_input": {"command": "make wipe"}}
    run_plugin(root)
    (tools := tmp_path / "bin").mkdir()
    for name in ("sh", "cmp", "cat"):
        (tools / name).symlink_to(shutil.which(name))
    assert run_plugin(root, "PreToolUse", {"PATH": str(tools)}, **call) == "{}"
    added = cli(
        "guard", "add", "--approve", "--mode", "block", "--command", "make wipe", "--reason", "Ask first"
    )
    assert "nothing enforces it" not in added.err
    assert "Ask first" in run_plugin(root, "PreToolUse", **call)


@pytest.mark.parametrize(("name", "now"), [(".dotfiles", ".dotfiles"), ("guarded", "free")])
def test_the_shortcut_misses_no_guard_of_a_hidden_or_swapped_folder(cli, root, monkeypatch, name, now):
    for folder in (root / name, root / "free"):
        git(root, "init", "-q", folder)
        monkeypatch.chdir(folder)
        run_plugin(folder)
    guard = ("--approve", "--mode", "block", "--command", "make wipe", "--reason", "Ask first")
    cli("guard", "add", *guard, "--root", root / name)
    (root / "free").rename(root / "away")
    monkeypatch.chdir(folder := (root / name).rename(root / now))
    call = {"tool_name": "Bash", "tool_input": {"command": "make wipe"}}
    assert "Ask first" in run_plugin(folder, "PreToolUse", **call)


def test_the_plugin_tells_its_hosts_apart(cli, root):
    run_plugin(root)
    run_plugin(root, env={"PLUGIN_ROOT": str(ROOT), "COPILOT_CLI": "1"}, session="s3")
    run_plugin(root, env={"PLUGIN_ROOT": str(ROOT)}, session="s2")
    assert sorted(cli("doctor", "--format", "json").json["fired"]) == ["claude-code", "codex", "copilot-cli"]


def test_with_the_plugin_and_setup_each_event_is_taken_once_whichever_comes_first(cli, root, store):
    cli("setup", "--host", "claude-code", "--yes")
    call = payload(root, "PostToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_response={})
    for count, order in enumerate((["--plugin", "-"], ["-", "--plugin"], ["-"], ["-"]), 1):
        for flag in order:
            cli("hook", "claude-code", flag, stdin=call)
        assert store.value("SELECT count(*) FROM events") == count


def test_with_both_at_once_a_session_is_briefed_once(cli, process, root):
    cli("setup", "--host", "claude-code", "--yes")
    cli("log-learning", "-s", LESSON)
    with ThreadPoolExecutor() as pool:
        plugin = pool.submit(run_plugin, root)
        assert (process("hook", "claude-code", stdin=payload(root)).out + plugin.result()).count(LESSON) == 1


def test_everywhere_is_only_for_the_hosts_that_were_named_and_can_be_taken_back(cli, root, home):
    cli("setup", "--everywhere", "--host", "claude-code", "--yes")
    assert cli("hook", "codex", stdin=payload(root)).json == {}
    assert cli("setup", "--everywhere", "--host", "claude-code", "--format", "json").json["plan"] == []
    assert "--exclude" in cli("uninstall", "--yes").out
    cli("uninstall", "--everywhere", "--yes")
    assert cli("hook", "claude-code", stdin=payload(root)).json == {}
    assert not (home / ".claude").exists() and not (home / ".config/lessonbook").exists()
    assert os.listdir(root) == []


def test_init_still_gives_a_new_project_its_own_folder(cli, root):
    cli("setup", "--everywhere", "--host", "claude-code", "--yes")
    assert cli("init", "--format", "json").json["learning_root"] == str(root / "learning")


@pytest.mark.parametrize(
    ("host", "left"),
    [("claude-code", [".claude/rules/lessonbook.md"]), ("codex", [".codex/hooks.json", "AGENTS.md"])],
)
def test_setup_leaves_only_what_a_team_would_commit_in_git_status(cli, root, host, left):
    git(root, "init", "-q")
    before = (root / ".git/info/exclude").read_bytes()
    cli("setup", "--host", host, "--yes")
    assert [line[3:] for line in git(root, "status", "--short", "-uall").splitlines()] == left
    cli("uninstall", "--yes")
    assert (root / ".git/info/exclude").read_bytes() == before


def test_lessons_and_an_exclusion_follow_a_renamed_project_and_its_worktrees(
    cli, fire, root, tmp_path, monkeypatch
):
    git(root, "init", "-q")
    git(root, "commit", "-q", "--allow-empty", "-m", "Start")
    fire(root)
    cli("log-learning", "-s", LESSON)
    monkeypatch.chdir(tmp_path)
    moved = root.rename(tmp_path / "moved")
    git(moved, "worktree", "add", "-q", tmp_path / "branch")
    assert LESSON in fire(moved, session="s2") and LESSON in fire(tmp_path / "branch", session="s3")
    cli("setup", "--exclude", "--root", moved)
    assert fire(tmp_path / "branch", session="s4") == fire(moved.rename(tmp_path / "again")) == "{}"


def test_a_host_without_an_adapter_may_run_the_plugin(cli, root):
    cli("hook", "claude-code", "--plugin", stdin=payload(root, cursor_version="2.0"))
    assert cli("doctor").code == 0 and cli("uninstall").code == 0
