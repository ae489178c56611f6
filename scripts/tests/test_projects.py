"""A project is more than its path: renames, links, copies, submodules, and the policy for all."""

import json
import os
import shutil

import pytest

from folders import git, holders
from hook_calls import Session

LESSON = "The marmot suite needs a warm cache"
POLICY = json.dumps({"allow": [{"tool": "shell", "commands": ["git"]}], "otherwise": "block"})


def refuses(cli, folder, command):
    return "deny" in json.dumps(Session(cli, "claude-code", folder).ask_to_run(command))


def set_up(cli, *flags):
    assert cli("setup", "--host", "claude-code", "--yes", "--no-history", *flags).code == 0
    cli("guard", "add", "--command", "git push", "--reason", "Ask first", "--mode", "block", "--approve")
    cli("guard", "policy", "set", "-", stdin=POLICY)
    return cli("log-learning", "-s", LESSON, "--format", "json").json["id"]


def rename(old, new):
    old.rename(new)


def rename_and_leave_a_link(old, new):
    old.rename(new)
    old.symlink_to(new)


def copy_and_delete(old, new):
    shutil.copytree(old, new, copy_function=shutil.copy)
    shutil.rmtree(old)


@pytest.mark.parametrize(
    ("move", "kind"),
    [
        (rename, "own"),
        (rename, "no repository"),
        (rename, "foreign"),
        (rename, "shared"),
        (rename_and_leave_a_link, "own"),
        (copy_and_delete, "own"),
    ],
)
def test_everything_carries_on_after_a_move(cli, root, home, move, kind):
    (root / "AGENTS.md").write_text("# Rules\n")
    if kind != "no repository":
        git(root, "init")
    if kind == "foreign":
        (root / "learning").mkdir()
        (root / "learning/train.py").write_text("x = 1\n")
    id = set_up(cli, *(["--learning-root", home / "all"] if kind == "shared" else []))
    cli("promote", id, "--to", "AGENTS.md")
    move(root, new := root.with_name("shop"))
    os.chdir(new)
    assert refuses(cli, new, "git push") and refuses(cli, new, "make") and not refuses(cli, new, "git log")
    assert cli("undo").code == 0 and (new / "AGENTS.md").read_text() == "# Rules\n"
    assert LESSON in cli("recall", "run the marmot suite").out
    assert cli("forget", id).code == 0 and holders(root.parent, "marmot") == []
    assert cli("uninstall", "--yes").code == 0 and not (new / ".claude").exists()


def test_a_project_inside_one_that_moved_carries_on_too(cli, root):
    set_up(cli)
    (root / "api").mkdir()
    git(root / "api", "init")
    os.chdir(root / "api")
    set_up(cli)
    os.chdir(new := root.rename(root.with_name("shop")))
    assert refuses(cli, new, "make") and refuses(cli, new / "api", "make")


def test_a_move_and_a_clean_together_lose_nothing(cli, root):
    git(root, "init")
    set_up(cli)
    git(root, "clean", "-fdx")
    os.chdir(root.rename(root.with_name("shop")))
    assert cli("restore").code == 0 and LESSON in cli("search", "marmot").out


def test_a_new_project_does_not_inherit_from_a_deleted_one(cli, root):
    git(root, "init")
    set_up(cli)
    shutil.rmtree(root)
    (new := root.with_name("other")).mkdir()
    git(new, "init")
    os.chdir(new)
    assert not refuses(cli, new, "git push") and "marmot" not in cli("export").out


def test_a_session_in_a_copy_is_told_once_that_hooks_are_off(cli, root):
    set_up(cli)
    os.chdir(copy := shutil.copytree(root, root.with_name("copy")))
    agent = Session(cli, "hermes", copy)
    assert "setup" in agent.say("hello") and agent.say("hello") == ""
    assert (
        cli("doctor").code == 1
        and "nothing enforces it" in cli("guard", "check", "--command", "git push").err
    )
    assert refuses(cli, root, "git push")


def test_a_submodule_uses_its_superprojects_store(cli, root, tmp_path):
    git(tmp_path, "init", "library")
    git(tmp_path / "library", "commit", "--allow-empty", "-m", "Start")
    git(root, "init")
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "vendor/api")
    set_up(cli)
    os.chdir(inside := root / "vendor/api")
    assert cli("log-learning", "-s", LESSON, "--format", "json").json["merged"]
    assert refuses(cli, inside, "git push") and not (inside / "learning").exists()


def test_the_policy_for_all_holds_where_nothing_was_set_up(cli, root):
    cli("guard", "policy", "set", "-", "--global", stdin=POLICY)
    assert refuses(cli, root, "make") and not refuses(cli, root, "git log")
    assert os.listdir(root) == []


def test_moving_to_a_shared_root_says_how_to_bring_the_lessons_along(cli, root, home):
    cli("log-learning", "-s", LESSON)
    store = str(root / "learning/memory_tree/chunks.db")
    assert f"learnings import {store}" in cli("init", "--learning-root", home / "all").err
    assert "stayed behind" in cli("doctor").out
    cli("import", store)
    assert LESSON in cli("recall", "the marmot suite").out and "stayed behind" not in cli("doctor").out
