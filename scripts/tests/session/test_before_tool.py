"""Python does not start before a tool call that nothing guards, and always starts before one that may be."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from lessonbook import config, paths
from lessonbook.guard import shortcut
from lessonbook.hosts import registry
from lessonbook.install import launcher
from lessonbook.store.database import open_store

GUARD = ("guard", "add", "--command", "git push", "--reason", "Ask first.", "--mode", "block", "--approve")
SHELLS = [shell for shell in ("sh", "bash") if shutil.which(shell)]
SKIPPED, ALLOWED, REFUSED = "skipped", "allowed", "refused"


def command_of(settings):
    return json.loads(settings.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]


@pytest.fixture
def before_tool(cli, root, tmp_path):
    """Set the project up, and return a function that says what becomes of `git push`."""
    assert cli("setup", "--host", "claude-code", "--yes", "--no-history").code == 0
    started, python = tmp_path / "started", tmp_path / "python"
    python.write_text(f'#!/bin/sh\n: > "{started}"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o700)
    Path(launcher.path()).write_bytes(launcher.files(str(python))[launcher.path()])
    line = command_of(root / ".claude/settings.local.json")

    def fire(cwd=root, shell="sh", padding="", where=tmp_path, **arguments):
        started.unlink(missing_ok=True)
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": "git push", "description": padding, **arguments},
        }
        payload = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(cwd), **call}
        payload = {name: value for name, value in payload.items() if value != "None"}
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([shell, "-c", line], cwd=where, **options) as hook:
            hook.stdin.write(json.dumps(payload).encode())  # This raises if the hook leaves it unread.
            hook.stdin.close()
            reply = json.loads(hook.stdout.read())
        assert hook.returncode == 0
        return REFUSED if reply else ALLOWED if started.exists() else SKIPPED

    return fire


@pytest.mark.parametrize("shell", SHELLS)
def test_a_guard_added_in_mid_session_holds_at_once(shell, before_tool, cli, root):
    (root / "src").mkdir()
    assert before_tool(shell=shell) == before_tool(shell=shell, padding="x" * 2**20) == SKIPPED
    cli(*GUARD)
    assert before_tool(shell=shell) == before_tool(root / "src", shell) == REFUSED
    cli("guard", "remove", "GRD-001")
    assert before_tool(shell=shell) == SKIPPED


def test_a_guard_that_is_only_in_the_write_ahead_log_holds(before_tool, cli, workspace):
    with open_store(workspace):  # An open reader keeps the log from being merged into the file.
        cli(*GUARD)
        assert os.path.getsize(f"{workspace.database}-wal") and before_tool() == REFUSED


def test_the_guard_of_a_store_that_was_put_back_holds(before_tool, cli, workspace, tmp_path):
    cli(*GUARD)
    shutil.copy2(workspace.database, tmp_path / "guarded.db")
    cli("guard", "remove", "GRD-001")
    assert before_tool() == SKIPPED
    shutil.copy2(tmp_path / "guarded.db", workspace.database)
    assert before_tool() != SKIPPED


@pytest.mark.parametrize("content", [None, b"", b"rubbish\n" * 100])
def test_a_missing_or_damaged_store_starts_python(content, before_tool, workspace):
    os.remove(workspace.database)
    if content is not None:
        Path(workspace.database).write_bytes(content)
    assert before_tool() == ALLOWED


def test_a_store_of_the_first_release_starts_python_until_it_is_written(before_tool, workspace):
    with closing(sqlite3.connect(workspace.database)) as connection:
        connection.execute("PRAGMA application_id = 0")
    assert before_tool() == ALLOWED
    open_store(workspace, write=True).close()
    assert before_tool() == SKIPPED


@pytest.mark.parametrize("shared", [False, True])
def test_a_guard_in_a_project_that_was_set_up_later_holds(shared, before_tool, cli, tmp_path):
    other = tmp_path.resolve() / ("other" if shared else "other\nproject")
    other.mkdir()
    cli("init", "--root", other, *(("--learning-root", tmp_path / "shared") if shared else ()))
    cli(*GUARD, "--root", other)
    assert [before_tool(other) for _ in range(2)] == [REFUSED] * 2


@pytest.fixture
def guarded(cli, root):
    """A second project, with a guard. It lies inside the first."""
    (root / "inner" / ".git").mkdir(parents=True)
    cli("init", "--root", root / "inner")
    cli(*GUARD, "--root", root / "inner")
    return root / "inner"


@pytest.mark.parametrize("shell", SHELLS)
def test_another_projects_guard_starts_python_only_for_calls_that_may_be_there(
    shell, before_tool, guarded, root
):
    assert [before_tool(shell=shell, where=root) for _ in range(2)] == [ALLOWED, SKIPPED]
    assert [before_tool(guarded, shell, where=guarded) for _ in range(2)] == [REFUSED] * 2
    for padding in ("", "$(exit) `x` %s \\n é", "x" * 2**20):
        assert before_tool(guarded, shell, padding, where=root) == REFUSED
    assert before_tool(guarded, shell, f'"cwd":"{root}"', where=root) == REFUSED
    assert before_tool(None, shell, where=root, options={"cwd": str(root)}) == ALLOWED


@pytest.mark.parametrize("variable", ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "OPENCLAW_WORKSPACE"])
def test_a_session_that_belongs_to_another_project_starts_python(
    variable, before_tool, guarded, root, monkeypatch
):
    before_tool(where=root)
    monkeypatch.setenv(variable, str(guarded))
    assert before_tool(where=root) != SKIPPED


def test_the_script_knows_each_way_in_which_a_host_names_a_project():
    added = [path.read_text().count("payload.folders") for path in Path(paths.PACKAGE, "hosts").rglob("*.py")]
    assert sum(added) == 2, "tell hooks/before-tool.sh of the new one"
    script = Path(paths.bundled("hooks", "before-tool.sh")).read_text()
    variables = {getattr(host, "project_variable", "") for host in registry.hosts()} - {""}
    assert variables and all(f"${{{name}:-" in script for name in variables)


@pytest.mark.parametrize("change", ["guard", "policy", "policy for all", "setting", "swapped store"])
def test_a_deleted_project_starts_no_python_elsewhere_until_something_guards(
    change, before_tool, guarded, cli, root, workspace, tmp_path
):
    shutil.rmtree(guarded)
    assert [before_tool(where=root) for _ in range(2)] == [ALLOWED, SKIPPED]
    shutil.copy2(workspace.database, tmp_path / "unguarded.db")
    if change == "setting":
        config.change_section(str(root), "guard", lambda section: section.update(scan="warn"))
    elif change.startswith("policy"):
        policy = Path(paths.policy(str(root) if change == "policy" else ""))
        policy.parent.mkdir(exist_ok=True)
        policy.write_text("not even JSON")
    else:
        cli(*GUARD)
    if change == "swapped store":
        shutil.copy2(tmp_path / "unguarded.db", workspace.database)
    expected = ALLOWED if change == "setting" else REFUSED
    assert [before_tool(where=root) for _ in range(2)] == [expected] * 2


def test_a_guarded_project_is_not_taken_for_another_of_its_name(before_tool, cli, root, tmp_path):
    namesake = tmp_path.resolve() / "elsewhere" / root.name
    namesake.mkdir(parents=True)
    cli("init", "--root", namesake)
    cli(*GUARD, "--root", namesake)
    assert [before_tool(each, where=each) for each in (root, root, namesake)] == [ALLOWED, SKIPPED, REFUSED]


def test_a_store_named_by_a_variable_starts_python(before_tool, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SELF_IMPROVING_LEARNING_ROOT", str(tmp_path / "shared"))
    cli(*GUARD)
    assert before_tool() == REFUSED


def test_a_renamed_project_starts_python(before_tool, root):
    assert before_tool(root.rename(root.with_name("renamed"))) == ALLOWED


@pytest.mark.parametrize("variable", ["LESSONBOOK_BLOCK_TOOLS", "KHWARIZMI_BLOCK_TOOLS"])
def test_a_tool_that_a_variable_forbids_is_refused(variable, before_tool, monkeypatch):
    monkeypatch.setenv(variable, "Bash")
    assert before_tool() == REFUSED


@pytest.mark.parametrize("for_all", [False, True])
def test_a_policy_written_by_hand_holds(for_all, before_tool, root):
    policy = Path(paths.policy("" if for_all else str(root)))
    policy.parent.mkdir(exist_ok=True)
    policy.write_text("not even JSON")
    assert before_tool() == REFUSED


@pytest.mark.parametrize("for_all", [False, True])
@pytest.mark.parametrize("setting", [{"preflight": "block"}, {"scan": "warn"}])
def test_a_setting_made_by_hand_starts_python_whatever_the_files_time(setting, for_all, before_tool, root):
    path, settings = Path(config.path()), config.load()
    status = path.stat()
    (settings if for_all else settings["workspaces"][str(root)])["guard"] = setting
    path.write_text(json.dumps(settings), "utf-16")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert [before_tool() for _ in range(2)] == [ALLOWED] * 2


def test_python_starts_once_to_replace_a_lost_or_stale_list(before_tool):
    os.remove(shortcut.path())
    assert (before_tool(), before_tool()) == (ALLOWED, SKIPPED)
    config.change(lambda settings: settings.update(remind=True))
    assert (before_tool(), before_tool()) == (ALLOWED, SKIPPED)


@pytest.mark.parametrize(
    ("host", "file", "is_replaced"),
    [("claude-code", ".claude/settings.local.json", True), ("codex", ".codex/hooks.json", False)],
)
def test_the_first_releases_line_is_no_problem_and_stays_where_it_was_approved(
    host, file, is_replaced, cli, root
):
    cli("setup", "--host", host, "--yes", "--no-history")
    settings = json.loads((root / file).read_text().replace(" before-tool", ""))
    del settings["hooks"]["SubagentStart"]
    (root / file).write_text(json.dumps(settings))
    assert cli("doctor").code == 0
    cli("setup", "--host", host, "--yes", "--no-history")
    assert ("before-tool" in command_of(root / file)) == is_replaced


def test_every_insertion_of_a_guard_labels_the_file():
    writers = [path for path in Path(paths.PACKAGE).rglob("*.py") if "INTO guards " in path.read_text()]
    assert writers and all("label_file(" in path.read_text() for path in writers)
