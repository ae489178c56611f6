import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lessonbook import clock
from lessonbook.files import hook_log
from lessonbook.hosts import registry
from lessonbook.store import backups, index, mirror

# What Codex 0.177.3 gives as the hash of our PreToolUse hook.
CODEX_HASH = "sha256:10e0b9333e2714d344e92ed01f8cb3c4d57985f574b7ce345d3ebbfaedda261c"


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def doctor(cli):
    """The exit code, and each finding that is not ok as one line."""

    def run(*flags):
        result = cli("doctor", *flags, "--format", "json")
        found = [each for each in result.json["checks"] if each["status"] != "ok"]
        return result.code, "\n".join(f"{each['message']} -> {each['fix']}" for each in found)

    return run


@pytest.fixture
def unfired(monkeypatch):
    """For tests about something else than the hooks' answers, which take a process each."""
    monkeypatch.setattr("lessonbook.install.hook_checks._fire", lambda *_: "")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_every_hook_of_every_host_answers_and_none_counts_as_fired(cli):
    cli("setup", *(f"--host={host}" for host in registry.NAMES), "--yes")
    report = cli("doctor", "--format", "json").json
    assert sum("hooks answer" in each["message"] for each in report["checks"]) == len(registry.NAMES)
    assert report["ok"] and report["fired"] == {}


def test_where_nothing_is_set_up_it_says_so_and_creates_nothing(doctor, root, home):
    code, said = doctor()
    assert code == 0 and "learnings setup" in said
    assert os.listdir(root) == os.listdir(home) == []


def test_a_moved_lessonbook_is_a_problem_that_setup_mends(cli, doctor, home):
    cli("setup", "--host", "hermes", "--yes")
    launcher = home / ".config/lessonbook/hook.sh"
    launcher.write_text(launcher.read_text().replace("hook_entry.py", "moved.py"))
    code, said = doctor()
    assert code == 1 and "was moved, deleted or broken -> Run `learnings setup`" in said
    cli("setup", "--yes")
    assert doctor()[0] == 0


def test_a_command_that_came_with_the_project_is_reported_and_never_run(cli, doctor, root):
    cli("setup", "--host", "claude-code", "--yes")
    path = root / ".claude/settings.local.json"
    path.write_text(path.read_text().replace("set --", "touch ran; set -e --"))
    code, said = doctor()
    assert code == 1 and "out of date: the hooks in Claude Code" in said and not (root / "ran").exists()


@pytest.mark.parametrize(
    ("host", "name", "text", "expected"),
    [
        ("claude-code", "home/.claude/settings.json", '{"disableAllHooks": true}', "switches all hooks off"),
        ("claude-code", "project/.claude/settings.local.json", "// mine\n{}", "not plain JSON"),
        ("codex", "project/.codex/hooks.json", '{"version": 1}', "because of its key 'version'"),
        ("codex", "project/.codex/hooks.json", "\ufeff{}", "not plain JSON"),
        ("codex", "home/.codex/config.toml", "[features]\nhooks = false\n", "switches hooks off"),
        ("gemini-cli", "home/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "all hooks off"),
        ("gemini-cli", "home/.gemini/trustedFolders.json", '{"/": "DO_NOT_TRUST"}', "have not trusted"),
        ("hermes", "home/.hermes/config.yaml", "plugins:\n  disabled: [lessonbook]\n", "plugin disabled"),
        (
            "openclaw",
            "home/.openclaw/openclaw.json",
            "{plugins: {deny: ['lessonbook']}}",
            "denies the plugin",
        ),
        (
            "openclaw",
            "home/.openclaw/openclaw.json",
            "{agents: {defaults: {workspace: '/w'}}}",
            "works in /w,",
        ),
    ],
)
def test_what_keeps_a_host_from_running_hooks_is_named(
    cli, doctor, unfired, tmp_path, host, name, text, expected
):
    write(tmp_path / name, text)
    assert expected in cli("setup", "--host", host, "--yes").out
    assert expected in doctor()[1]


def test_an_approval_counts_only_for_the_hook_that_it_was_given_to(cli, doctor, unfired, root, home):
    cli("setup", "--host", "codex", "--yes")
    state = f'[hooks.state."{root}/.codex/hooks.json:%s:0:0"]\ntrusted_hash = "{CODEX_HASH}"\n'
    trust = f'[projects."{root}"]\ntrust_level = "trusted"\n'
    write(home / ".codex/config.toml", trust + state % "pre_tool_use" + state % "stop")
    said = doctor()[1]
    assert "5 of the hooks are not approved" in said and "not trusted" not in said


def test_a_session_that_no_hook_saw_is_noticed_without_an_audit(
    cli, doctor, unfired, workspace, home, set_time
):
    def session(name, at):
        message = {"role": "user", "content": "Run the tests"}
        row = {"type": "user", "uuid": name, "sessionId": name, "cwd": workspace.root, "message": message}
        slug = "".join(each if each.isalnum() else "-" for each in workspace.root)
        path = home / ".claude/projects" / slug / f"{name}.jsonl"
        write(path, json.dumps({**row, "timestamp": clock.iso(at)}) + "\n")
        os.utime(path, (at, at))

    start = set_time("2026-03-01 09:00")
    session("before-setup", start - 60)
    cli("setup", "--host", "claude-code", "--yes", "--no-history")
    session("seen", start + 60)
    set_time("2026-03-01 09:30")
    hook_log.record_fired(workspace, "claude-code", "Stop")
    assert "no hook saw" not in doctor()[1]
    assert "last fired: 2026-03-01 09:30 Stop" in cli("doctor").out
    session("unseen", start + 3600)
    assert "sessions that no hook saw: 1" in doctor()[1]


def test_hooks_for_the_project_and_for_the_user_at_once_are_noticed(cli, doctor, unfired, tmp_path):
    (tmp_path / "other").mkdir()
    cli("setup", "--host", "codex", "--yes")
    assert (
        "would now fire beside"
        in cli("setup", "--host=codex", "--user", "--root", tmp_path / "other", "-y").out
    )
    assert "registered twice" in doctor()[1]
    cli("setup", "--host", "codex", "--yes")
    assert "registered twice" not in doctor()[1]


def test_a_hooks_fault_shows_until_it_is_cleared(cli, doctor):
    cli("init")
    for _ in range(2):
        cli("hook", "codex", stdin="not json")
    assert "(2 times)" in doctor()[1]
    assert "times" not in doctor("--clear-faults")[1]


def test_without_fts5_it_says_why_search_is_slower(cli, doctor, monkeypatch):
    monkeypatch.setattr(index, "fts_is_available", lambda store: False)
    cli("init")
    code, said = doctor()
    assert code == 0 and "has no FTS5" in said


def overwrite(path):
    with open(path, "r+b") as file:
        file.write(b"not a database" * 100)


def break_a_page(path):
    with closing(sqlite3.connect(path)) as database:
        page = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'lessons'").fetchone()[0]
        size = database.execute("PRAGMA page_size").fetchone()[0]
    with open(path, "r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


@pytest.mark.parametrize("harm", [overwrite, break_a_page, os.remove, lambda path: os.truncate(path, 0)])
def test_a_damaged_store_is_restored_from_its_newest_sound_backup(cli, doctor, workspace, harm):
    cli("log-learning", "--summary", "Keep money in integer cents")
    private = cli("log-learning", "--summary", "The safe is behind the piano", "--format", "json").json["id"]
    sound = backups.create(workspace, "a")
    shutil.copy(sound, sound + ".kept")
    cli("forget", private)
    os.replace(sound + ".kept", sound)
    Path(sound[:-4] + "z.db").write_text("a newer backup, which is broken")
    os.remove(mirror.path(workspace))
    harm(workspace.database)
    code, said = doctor()
    assert code == 1 and f"`learnings restore` puts back {sound}" in said
    assert cli("restore").code == 0 and doctor()[0] == 0
    assert "integer cents" in cli("search", "money").out and "piano" not in cli("search", "safe").out


def test_a_damaged_store_without_a_backup_is_left_as_it_is(cli, doctor, workspace):
    cli("init")
    os.remove(mirror.path(workspace))
    overwrite(workspace.database)
    before = Path(workspace.database).read_bytes()
    code, said = doctor()
    assert code == 1 and "no sound backup" in said and Path(workspace.database).read_bytes() == before


def test_a_damaged_ledger_is_one_finding_and_the_store_is_still_checked(cli, home):
    cli("init")
    write(home / ".config/lessonbook/installed.json", '{"files": [1]}')
    result = cli("doctor")
    assert (
        result.code == 1 and result.out.count("installed.json is damaged") == 1 and "is sound" in result.out
    )


def test_a_missing_shell_is_not_blamed_on_setup(cli, doctor, monkeypatch, tmp_path):
    cli("setup", "--host", "claude-code", "--yes")
    monkeypatch.setenv("PATH", str(tmp_path))
    code, found = doctor()
    assert code == 1 and "the hooks need sh, which is not found -> Put it on PATH" in found
