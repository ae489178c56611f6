"""Setting up from each form in which Lessonbook is delivered, and running what that registers."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from folders import git, holders, snapshot
from lessonbook import paths

LESSON = "Regenerate the client after editing the schema"


def copy(source, target):
    left_out = shutil.ignore_patterns(".*", "tests", "__pycache__")
    shutil.copytree(source, target, ignore=left_out, copy_function=shutil.copyfile)


def as_folder(target):
    """As a registry delivers a skill: without exec bits."""
    for name in ("scripts", "hooks", "references", "learning-template"):
        copy(paths.bundled(name), target / name)
    shutil.copyfile(paths.bundled("SKILL.md"), target / "SKILL.md")
    return [sys.executable, str(target / "scripts/learnings.py")]


def as_wheel(target):
    """The package lies in site-packages, with the rest of the skill inside it."""
    as_folder(target / "bundled")
    (target / "bundled/scripts/lessonbook").rename(target / "lessonbook")
    (target / "bundled").rename(target / "lessonbook/bundled")
    copy(target / "lessonbook/data", target / "lessonbook/bundled/scripts/lessonbook/data")
    (target / "learnings").write_text("import sys\nfrom lessonbook.cli.main import main\nsys.exit(main())\n")
    return [sys.executable, str(target / "learnings")]


def run(*argv, stdin="", **options):
    return subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=60, **options)


def fire(root, session="s1", **options):
    settings = json.loads((root / ".claude/settings.local.json").read_text())
    command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(root)}
    payload["prompt"] = "edit the schema and regenerate the client"
    return run("/bin/sh", "-c", command, stdin=json.dumps(payload), **options)


@pytest.mark.parametrize("deliver", [as_folder, as_wheel])
def test_hooks_and_the_skill_work_until_the_folder_goes_and_then_do_no_harm(root, tmp_path, deliver):
    folder = tmp_path / "my 'skills' $x"
    done = run(*deliver(folder), "setup", "--host", "claude-code", "--yes")
    assert done.returncode == 0, done.stderr
    log = [
        sys.executable,
        "-S",
        ".claude/skills/lessonbook/scripts/learnings.py",
        "log-learning",
        "-s",
        LESSON,
    ]
    assert run(*log).returncode == 0
    assert LESSON in fire(root).stdout
    named_by_hooks = next(folder.rglob("scripts/learnings.py"))
    assert LESSON in run(sys.executable, "-S", str(named_by_hooks), "search", "schema").stdout
    shutil.rmtree(folder)
    after = fire(root, "s2")
    assert (after.returncode, after.stdout, after.stderr) == (0, "", "")
    assert "was moved" in run(*log).stderr


@pytest.mark.parametrize(
    ("deliver", "place"), [(as_wheel, "tool/archive-v0/x1"), (as_folder, "plugins/cache/lessonbook")]
)
def test_hooks_outlast_the_cache_from_which_setup_ran(root, home, tmp_path, deliver, place):
    program = deliver(tmp_path / place)
    (tmp_path / "tool").mkdir(exist_ok=True)
    (tmp_path / "tool/CACHEDIR.TAG").touch()
    assert "outlasts" in run(*program, "setup", "--host", "claude-code", "--yes").stdout
    assert "outlasts" not in run(*program, "setup", "--host", "claude-code").stdout
    assert not holders(home / ".config", place)
    shutil.rmtree(tmp_path / place)
    forwarder = [sys.executable, "-S", ".claude/skills/lessonbook/scripts/learnings.py"]
    run(*forwarder, "log-learning", "-s", LESSON)
    assert LESSON in fire(root).stdout
    assert "All is well" in run(*forwarder, "doctor").stdout
    assert run(*forwarder, "uninstall", "--yes").returncode == 0
    assert not (home / ".local/share/lessonbook/program").exists()


def test_a_missing_python_or_launcher_never_blocks_the_agent(cli, root, home, tmp_path):
    cli("setup", "--host", "claude-code", "--yes")
    cli("log-learning", "--summary", LESSON)
    launcher = home / ".config/lessonbook/hook.sh"
    launcher.write_text(launcher.read_text().replace(os.path.realpath(sys.executable), "/gone/python"))
    bare = {**os.environ, "PATH": str(tmp_path)}
    assert (fire(root, env=bare).returncode, fire(root, env=bare).stdout) == (0, "")
    (tmp_path / "python3").symlink_to(os.path.realpath(sys.executable))
    assert LESSON in fire(root, env=bare).stdout
    launcher.write_text("if (")
    assert fire(root).returncode == 0
    launcher.unlink()
    assert fire(root).returncode == 0


def test_hooks_for_the_user_create_nothing_in_a_project_that_was_not_set_up(cli, root, home, tmp_path):
    cli("setup", "--host", "claude-code", "--user", "--yes")
    other, before = tmp_path / "other", snapshot(home)
    (other / ".claude").mkdir(parents=True)
    shutil.copyfile(home / ".claude/settings.json", other / ".claude/settings.local.json")
    assert fire(other, cwd=other).stdout.strip() == "{}"
    assert os.listdir(other) == [".claude"] and snapshot(home) == before


def test_uninstall_stores_what_hooks_had_spooled_and_clears_their_state(cli, root, home, store):
    cli("setup", "--host", "claude-code", "--yes")
    with store.transaction():
        fire(root)
    cli("uninstall", "--yes")
    assert store.value("SELECT count(*) FROM events") == 1
    assert [path for path in home.rglob("*") if path.is_file()] == []


def test_a_copy_that_the_host_finds_already_gets_no_twin(cli, root, home):
    (home / ".claude/skills").mkdir(parents=True)
    (home / ".claude/skills/any-name").symlink_to(paths.bundled())
    cli("setup", "--host", "claude-code", "--yes")
    assert sorted(os.listdir(root / ".claude")) == ["rules", "settings.local.json"]


def test_removing_a_second_install_spares_the_first(cli, root, tmp_path):
    cli("setup", "--host", "claude-code", "--yes")
    cli("log-learning", "-s", LESSON)
    second, other = tmp_path / "second", tmp_path / "other"
    shutil.copytree(paths.bundled(), second, ignore=shutil.ignore_patterns(".*", "tests", "evals"))
    other.mkdir()
    setup = [sys.executable, second / "scripts/learnings.py", "setup", "--host", "codex", "--yes"]
    subprocess.run(setup, cwd=other, check=True, capture_output=True)
    shutil.rmtree(second)
    assert LESSON in fire(root).stdout
    forwarder = [sys.executable, other / ".agents/skills/lessonbook/scripts/learnings.py", "status"]
    assert subprocess.run(forwarder, capture_output=True).returncode == 0


def test_personal_settings_stay_out_of_git_until_uninstalled(cli, root):
    git(root, "init")
    (root / ".git/info/exclude").write_bytes(b"*.swp")
    cli("setup", "--host", "claude-code", "--yes")
    assert "settings.local.json" not in git(root, "status", "--short", "-uall")
    cli("uninstall", "--yes")
    assert (root / ".git/info/exclude").read_bytes() == b"*.swp"
