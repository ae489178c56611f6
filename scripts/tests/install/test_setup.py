import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from folders import snapshot
from lessonbook import config, paths
from lessonbook.hosts import instructions, registry
from lessonbook.install import parts

EVERY_HOST = [word for host in registry.NAMES for word in ("--host", host)]
OWN_RULES = ".claude/rules/lessonbook.md"
THEIR_HOOK = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh"}]}'
THEIR_FILES = {
    "project/.claude/settings.local.json": f'\ufeff{{\r\n\t"hooks": {{"Stop": [{THEIR_HOOK}]}}\r\n}}',
    "project/.codex/hooks.json": f'{{"hooks":{{"PreToolUse":[{THEIR_HOOK}],"Stop":[]}}}}',
    "project/.gemini/settings.json": '// ours\n{\n    "theme": "dark" // easier\n    /* end */\n}\n',
    "project/AGENTS.md": "# Rules\r\n\r\nBe brief.",
    "home/.hermes/config.yaml": "model: x # why\nplugins:\n  enabled:\n  - theirs\n",
    "home/.openclaw/openclaw.json": "{\n  plugins: {allow: ['theirs'],}, // why\n}\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def users_files(folder):
    return snapshot(folder, without="learning")


def commands(path, event):
    groups = json.loads(path.read_bytes())["hooks"][event]
    return [handler["command"] for group in groups for handler in group["hooks"]]


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.mark.parametrize("flags", [(), ("--yes", "--dry-run"), ("--format", "json")])
def test_without_approval_only_the_plan_is_shown(cli, root, tmp_path, flags):
    before = users_files(tmp_path)
    result = cli("setup", "--host", "codex", *flags, stdin="y\n")
    assert result.code == 0 and ".codex/hooks.json" in result.out
    assert users_files(tmp_path) == before and not (root / "learning").exists()


@pytest.mark.parametrize(("typed", "applied"), [(b"d\ny\n", True), (b"\n", False)])
def test_on_a_terminal_it_asks(root, typed, applied):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    argv = [sys.executable, paths.bundled("scripts", "learnings.py"), "setup", "--host", "codex"]
    child = subprocess.Popen(argv, stdin=theirs, stdout=theirs)
    os.close(theirs)
    shown = b""
    with pytest.raises((OSError, EOFError)), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
        raise EOFError  # how macOS ends a terminal
    assert child.wait() == 0 and b"Go ahead?" in shown
    assert (b"+++ AGENTS.md" in shown, (root / ".codex").exists()) == (applied, applied)


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("theirs", [{}, THEIR_FILES], ids=["bare", "other hooks and comments"])
def test_setup_is_repeatable_and_uninstall_is_its_inverse(cli, root, tmp_path, theirs, scope):
    write(tmp_path, theirs)
    before = users_files(tmp_path)
    assert cli("setup", *EVERY_HOST, "--scope", scope, "--yes").code == 0
    cli("log-learning", "--summary", "Regenerate the client after editing the schema")
    installed = users_files(tmp_path)
    assert cli("setup", "--yes", "--format", "json").json["plan"] == []
    assert cli("uninstall").code == 0
    assert users_files(tmp_path) == installed != before
    assert cli("uninstall", "--yes").code == 0
    assert (tmp_path / "home/.local/share/lessonbook").exists()  # the copy of the lessons stays with them
    shutil.rmtree(tmp_path / "home/.local")
    assert users_files(tmp_path) == before
    assert "Regenerate" in cli("search", "schema").out


def test_no_file_in_the_project_names_a_path_of_this_machine(cli, root, tmp_path):
    cli("setup", *EVERY_HOST, "--yes")
    files = [data for data in users_files(root).values() if data]
    assert len(files) > 8
    for path in (str(tmp_path), paths.PACKAGE, os.path.realpath(sys.executable)):
        assert not any(path.encode() in data for data in files)


def test_each_host_gets_its_own_events_and_unit_of_time(cli, root, home):
    cli("setup", *EVERY_HOST, "--yes")
    gemini = json.loads((root / ".gemini/settings.json").read_text())["hooks"]
    codex = json.loads((root / ".codex/hooks.json").read_text())["hooks"]
    assert gemini["BeforeAgent"][0]["hooks"][0]["timeout"] == 10_000
    assert [codex[event][0]["hooks"][0]["timeout"] for event in ("PreToolUse", "SessionEnd")] == [10, 3]
    assert commands(root / ".claude/settings.local.json", "PostToolUseFailure")
    assert (home / ".openclaw/openclaw.json").stat().st_mode & 0o777 == 0o600
    plugins = json.loads((home / ".openclaw/openclaw.json").read_text())["plugins"]
    assert plugins == {
        "entries": {"lessonbook": {"enabled": True, "hooks": {"allowConversationAccess": True}}}
    }


def test_what_the_user_edits_in_between_is_kept(cli, root, tmp_path):
    def edit(files):
        for name in ("project/.gemini/settings.json", "project/AGENTS.md", "home/.hermes/config.yaml"):
            text = (files / name).read_bytes().replace(b"dark", b"light").replace(b"brief", b"kind")
            (files / name).write_bytes(text.replace(b"  - theirs\n", b"  - theirs\n  - newer\n"))

    write(tmp_path, THEIR_FILES)
    edit(tmp_path)
    expected = users_files(tmp_path)
    write(tmp_path, THEIR_FILES)
    cli("setup", *EVERY_HOST, "--yes")
    edit(tmp_path)
    cli("uninstall", "--yes")
    assert users_files(tmp_path) == expected


def test_a_handler_that_the_user_put_in_our_group_stays(cli, root):
    cli("setup", "--host", "codex", "--yes")
    path = root / ".codex/hooks.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"][0]["hooks"].append({"command": "./mine.sh"})
    path.write_text(json.dumps(settings))
    cli("uninstall", "--yes")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [{"command": "./mine.sh"}]}]}}


def test_an_older_command_is_replaced_and_a_tuned_timeout_is_not(cli, root):
    cli("setup", "--host", "claude-code", "--yes")
    path = root / ".claude/settings.local.json"
    current = commands(path, "SessionStart")
    path.write_text(path.read_text().replace("; exit 0", "", 1).replace('"timeout": 3', '"timeout": 2'))
    cli("setup", "--yes")
    assert commands(path, "SessionStart") == current and '"timeout": 2' in path.read_text()


@pytest.mark.parametrize("first_to_leave", ["project", "other"])
def test_a_file_that_two_projects_share_stays_until_both_have_left(cli, root, home, tmp_path, first_to_leave):
    write(tmp_path, {**THEIR_FILES, "other/README.md": "", "home/.claude/settings.json": "{ }"})
    before = users_files(tmp_path)
    folders = sorted([root, tmp_path / "other"], key=lambda folder: folder.name != first_to_leave)
    for folder in (root, tmp_path / "other"):
        cli("setup", "--host", "hermes", "--root", folder, "--yes")
        cli("setup", "--host", "claude-code", "--user", "--root", folder, "--yes")
    cli("uninstall", "--root", folders[0], "--yes")
    assert list(config.load()["workspaces"]) == [str(folders[1])]
    assert len(commands(home / ".claude/settings.json", "Stop")) == 1
    assert cli("setup", "--root", folders[1], "--host", "hermes", "--format", "json").json["plan"] == []
    cli("uninstall", "--root", folders[1], "--yes")
    assert users_files(tmp_path) == before


def test_a_deleted_project_does_not_hold_on_to_shared_files(cli, home, tmp_path):
    (tmp_path / "other").mkdir()
    cli("setup", "--host", "hermes", "--root", tmp_path / "other", "--yes")
    cli("setup", "--host", "hermes", "--yes")
    shutil.rmtree(tmp_path / "other")
    cli("uninstall", "--yes")
    assert not (home / ".hermes").exists()


def test_everywhere_works_from_a_folder_that_was_never_set_up(cli, root, tmp_path):
    (tmp_path / "other").mkdir()
    before = users_files(tmp_path)
    cli("setup", "--host", "codex", "--user", "--root", tmp_path / "other", "--yes")
    cli("uninstall", "--everywhere", "--yes")
    assert users_files(tmp_path) == before and not (root / "learning").exists()


def test_one_host_can_leave_while_another_keeps_what_they_share(cli, root):
    cli("setup", "--host", "codex", "--host", "gemini-cli", "--yes")
    cli("uninstall", "--host", "gemini-cli", "--yes")
    assert sorted(os.listdir(root)) == [".agents", ".codex", "AGENTS.md", "learning"]


def test_changing_the_scope_moves_the_hooks(cli, root, home):
    cli("setup", "--host", "codex", "--yes")
    cli("setup", "--user", "--host", "codex", "--yes")
    assert os.listdir(root) == ["learning"] and commands(home / ".codex/hooks.json", "Stop")
    cli("setup", "--scope", "project", "--host", "codex", "--yes")
    assert not (home / ".codex").exists() and (root / ".agents/skills/lessonbook/SKILL.md").exists()


def test_what_a_teammate_committed_stays_unless_it_is_swept(cli, root, home):
    write(root, {"AGENTS.md": "Be brief.\n"})
    cli("setup", "--host", "codex", "--yes")
    shutil.rmtree(home / ".config")
    committed = users_files(root)
    cli("setup", "--host", "codex", "--yes")
    assert "--sweep" in cli("uninstall", "--yes").out
    assert users_files(root) == committed
    cli("uninstall", "--sweep", "--yes")
    assert {name: data for name, data in users_files(root).items() if data} == {"AGENTS.md": b"Be brief.\n"}


def test_a_promoted_rule_and_an_edited_skill_outlive_uninstall(cli, root):
    cli("setup", "--host", "codex", "--yes")
    lesson = cli("log-learning", "--summary", "Keep money in integer cents", "--format", "json").json["id"]
    cli("promote", lesson, "--to", "AGENTS.md")
    skill = root / ".agents/skills/lessonbook/SKILL.md"
    skill.write_text("My own words.\n")
    assert "you edited it" in cli("setup", "--yes").out
    assert "you edited it" in cli("uninstall", "--yes").out
    rules = (root / "AGENTS.md").read_text()
    assert "integer cents" in rules and "- Lessonbook:" not in rules
    assert skill.read_text() == "My own words.\n"


def test_a_project_that_init_listed_stays_listed(cli, workspace):
    cli("init")
    cli("setup", "--host", "codex", "--yes")
    cli("uninstall", "--yes")
    assert workspace.is_set_up()


def test_a_linked_settings_file_keeps_its_link_and_mode(cli, home, tmp_path):
    write(tmp_path, {"dotfiles/claude.json": '{"model": "x"}'})
    real, link = tmp_path / "dotfiles/claude.json", home / ".claude/settings.json"
    real.chmod(0o600)
    link.parent.mkdir()
    link.symlink_to(real)
    cli("setup", "--user", "--host", "claude-code", "--yes")
    assert link.is_symlink() and commands(real, "Stop") and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("project/.gemini/settings.json", '{\n"a": 1,\n}', "line 2: a comma after the last entry"),
        ("project/.codex/hooks.json", '{"hooks": []}', "hooks must be an object"),
        ("home/.hermes/config.yaml", "plugins: *shared\n", "not written as plain YAML"),
        ("project/AGENTS.md", "<!-- learnings:begin -->\n", "is never closed"),
    ],
)
def test_a_broken_file_is_refused_by_name_and_nothing_changes(cli, root, tmp_path, name, text, reason):
    write(tmp_path, {name: text})
    before = users_files(tmp_path)
    result = cli("setup", *EVERY_HOST, "--yes")
    assert result.code == 1 and Path(name).name in result.err and reason in result.err
    assert users_files(tmp_path) == before and not (root / "learning").exists()


def test_links_that_came_with_a_project_aim_no_write_at_another_file(cli, root, home):
    write(home, {".bashrc": "mine\n"})
    (root / ".agents/skills/lessonbook/scripts").mkdir(parents=True)
    (root / ".agents/skills/lessonbook/scripts/learnings.py").symlink_to(home / ".bashrc")
    (root / "AGENTS.md").symlink_to(home / ".bashrc")
    said = cli("setup", "--host", "codex", "--yes").out
    assert "already has the skill" in said and "no capture gate" in said
    (root / ".gemini").mkdir()
    (root / ".gemini/settings.json").symlink_to(home / ".profile")
    assert "is a link to a file that does not exist" in cli("setup", "--host", "gemini-cli", "--yes").err
    assert (home / ".bashrc").read_text() == "mine\n" and not (home / ".profile").exists()


def test_a_linked_worktree_gets_hooks_where_codex_reads_them(cli, root, tmp_path):
    linked = tmp_path / "linked"
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for command in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", str(linked)]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    cli("setup", "--host", "codex", "--yes")
    assert "no hooks in this linked worktree" in cli("doctor", "--root", linked).out
    cli("uninstall", "--yes")
    cli("setup", "--host", "codex", "--root", linked, "--yes")
    assert commands(root / ".codex/hooks.json", "Stop") == commands(linked / ".codex/hooks.json", "Stop")
    cli("uninstall", "--yes")
    assert (sorted(os.listdir(root)), os.listdir(linked)) == ([".git", "learning"], [".git"])


def test_hermes_is_set_up_in_its_active_profile(cli, home):
    write(home, {".hermes/active_profile": "work\n", ".hermes/profiles/work/config.yaml": ""})
    cli("setup", "--host", "hermes", "--yes")
    assert sorted(os.listdir(home / ".hermes/profiles/work")) == ["config.yaml", "plugins", "skills"]


def test_a_shared_learning_root_is_remembered(cli, root, tmp_path):
    cli("setup", "--host", "codex", "--learning-root", tmp_path / "shared", "--yes")
    cli("log-learning", "--summary", "Keep money in integer cents")
    assert str(tmp_path / "shared") in cli("uninstall", "--yes").out and os.listdir(root) == []
    assert "integer cents" in cli("search", "money", "--learning-root", tmp_path / "shared").out


def test_the_diff_shows_no_key_from_a_neighbouring_line(cli, home):
    key = "sk-" + "ant-" + "a1B2" * 10
    write(home, {".hermes/config.yaml": f"model:\n  api_key: {key}\n"})
    shown = cli("setup", "--host", "hermes", "--dry-run").out
    assert "api_key" in shown and key not in shown


@pytest.mark.parametrize(
    ("hosts", "present", "gated"),
    [
        (["claude-code"], [], [OWN_RULES]),
        (["claude-code"], ["AGENTS.md"], [OWN_RULES]),
        (["claude-code"], [".claude/AGENTS.md", "../AGENTS.md"], [OWN_RULES]),
        (["claude-code", "codex"], ["AGENTS.md", "../CLAUDE.md"], [OWN_RULES, "AGENTS.md"]),
        (["claude-code", "codex", "hermes", "openclaw"], [], ["AGENTS.md"]),
        (["claude-code", "codex"], ["CLAUDE.md"], [OWN_RULES, "AGENTS.md"]),
        (["codex", "hermes"], ["CLAUDE.md"], ["CLAUDE.md"]),
        (["codex"], ["AGENTS.md", "AGENTS.override.md"], ["AGENTS.override.md"]),
        (["hermes"], ["AGENTS.md", ".hermes.md"], [".hermes.md"]),
        (["openclaw"], ["SOUL.md"], ["AGENTS.md"]),
    ],
)
def test_the_gate_goes_where_the_host_reads_and_hides_no_file(cli, root, hosts, present, gated):
    write(root, dict.fromkeys(present, "Be brief.\n"))
    diff = cli("setup", *(f"--host={host}" for host in hosts), "--format", "json").json["diff"]
    files = [line[4:] for line in diff.splitlines() if line.startswith("+++ ") and line.endswith(".md")]
    assert sorted(files) == gated


@pytest.mark.parametrize("hidden", [False, True])
def test_a_claude_md_that_holds_only_the_gate_stays_unless_it_hides_a_file(cli, root, monkeypatch, hidden):
    with monkeypatch.context() as released:
        released.setattr(instructions, "new_file", lambda host, root, user: os.path.join(root, "CLAUDE.md"))
        cli("setup", "--host", "claude-code", "--yes")
    write(root, {".claude/AGENTS.md": "Use tabs.\n"} if hidden else {})
    cli("setup", "--yes")
    assert ((root / "CLAUDE.md").exists(), (root / OWN_RULES).exists()) == (not hidden, hidden)


@pytest.mark.parametrize(
    ("variable", "value", "host", "made"),
    [
        ("OPENCLAW_HOME", "svc", "openclaw", "svc/.openclaw/extensions/lessonbook"),
        ("LOCALAPPDATA", "Local", "hermes", "Local/hermes/plugins/lessonbook"),
    ],
)
def test_a_plugin_goes_where_the_hosts_variable_says(
    cli, root, home, monkeypatch, variable, value, host, made
):
    monkeypatch.setenv(variable, str(home / value))
    cli("setup", "--host", host, "--yes")
    assert (home / made).is_dir() and not (home / f".{host}").exists()


def test_an_included_section_of_openclaws_is_edited_in_its_own_file(cli, root, home):
    files = {"openclaw.json": '{plugins: {$include: "./p.json5"}}', "p.json5": "{allow: ['chat']}"}
    write(home / ".openclaw", files)
    before = users_files(home / ".openclaw")
    cli("setup", "--host", "openclaw", "--yes")
    assert (home / ".openclaw/openclaw.json").read_text() == files["openclaw.json"]
    assert (home / ".openclaw/p.json5").read_text().count("lessonbook") == 2
    cli("uninstall", "--yes")
    assert users_files(home / ".openclaw") == before


def test_an_include_that_cannot_be_edited_is_refused_until_the_user_has_done_it(cli, root, home):
    write(home / ".openclaw", {"openclaw.json": '{plugins: {$include: ["a", "b"]}}', "a": "{allow: ['x']}"})
    assert "in the file that it includes" in cli("setup", "--host", "openclaw", "--yes").err
    entry = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    write(home / ".openclaw", {"b": json.dumps({"entries": {"lessonbook": entry}})})
    assert "Add lessonbook to plugins.allow" in cli("setup", "--host", "openclaw", "--yes").out


def test_the_gate_is_left_out_of_a_file_that_it_would_push_past_the_cap(cli, root):
    write(root, {"AGENTS.md": "word " * 6540})
    result = cli("setup", "--host", "codex", "--format", "json").json
    assert "AGENTS.md" not in result["diff"] and "size cap" in result["notes"][0]


def test_no_hosts_scanner_minds_the_gate():
    assert not any(
        instructions.scan(host, parts.add_capture_lines(b"", "").decode()) for host in registry.NAMES
    )


def test_hosts_are_found_by_their_folder_or_program(cli, root, home, tmp_path, monkeypatch):
    def found():
        return cli("setup", "--format", "json").json["hosts"]

    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert found() == []
    write(root, {"GEMINI.md": "Be brief.\n"})
    assert found() == ["gemini-cli"]
    write(tmp_path, {"bin/hermes": "", "home/.codex/config.toml": ""})
    (tmp_path / "bin/hermes").chmod(0o755)
    assert found() == ["codex", "hermes"]


def test_it_ends_with_what_history_held_and_what_is_left_to_do(cli, root, home):
    said = {"role": "user", "content": "No, that's wrong. Always use pnpm in this repo, never npm."}
    row = {"type": "user", "uuid": "u1", "sessionId": "s1", "cwd": str(root), "message": said}
    slug = "".join(each if each.isalnum() else "-" for each in str(root))
    write(home, {f".claude/projects/{slug}/s1.jsonl": json.dumps(row) + "\n"})
    ending = cli("setup", "--host", "codex", "--yes").out.partition("Done.")[2]
    assert "1 new candidate" in ending and "pnpm" in ending and "not approved" in ending
