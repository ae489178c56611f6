"""Lessons and guards belong to a project, and not to the path that it happens to have."""

import json
import os
import re
import shlex
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from lessonbook import projects
from lessonbook.workspace import locate

LESSON, OTHER = "The marmot suite needs a warm cache", "Client zanzibar pays late"
PUSH = {"tool_name": "Bash", "tool_input": {"command": "git push"}}
# `new NAME` makes a repository that shares nothing with any other.
PRELUDE = """
git() { command git -c user.name=Sam -c user.email=sam@example.com -c maintenance.auto=false "$@"; }
new() { git init -q "$1"; echo "$1 $$" > "$1/README.md"; git -C "$1" add .; git -C "$1" commit -qm Start; }
"""
LOCAL = "new a"
CLONE = "new upstream; git clone -q upstream a"
PLAIN = "mkdir a; echo 1 > a/one.md; echo 2 > a/two.md"


class Desk:
    """A folder of projects, whose user has the plugin."""

    def __init__(self, cli, top):
        self.cli, self.top = cli, top

    def do(self, script):
        subprocess.run(["sh", "-ec", PRELUDE + script], cwd=self.top, check=True, capture_output=True)

    def run(self, name, *arguments, **options):
        os.chdir(self.top / name)
        return self.cli(*arguments, **options)

    def fire(self, name, event="SessionStart", session="", **fields):
        call = {"hook_event_name": event, "session_id": session or uuid.uuid4().hex, **fields}
        given = json.dumps({**call, "cwd": str(self.top / name)})
        return self.run(name, "hook", "claude-code", "--plugin", stdin=given).out

    def teach(self, name, lesson=LESSON):
        self.fire(name)
        self.run(name, "log-learning", "-s", lesson)
        if lesson == LESSON:
            guard = ("--command", "git push", "--reason", "Ask first", "--mode", "block", "--approve")
            assert self.run(name, "guard", "add", *guard).code == 0

    def has_all(self, name):
        briefed, guarded = LESSON in self.fire(name), "deny" in self.fire(name, "PreToolUse", **PUSH)
        assert briefed == guarded
        return briefed

    def advice(self, name):
        checks = self.run(name, "doctor", "--format", "json").json["checks"]
        fixes = " ".join(each["fix"] for each in checks if "not used here" in each["message"])
        return [shlex.split(each) for each in re.findall(r"`learnings (.*?)`", fixes)]


@pytest.fixture
def desk(cli, root):
    return Desk(cli, root)


def tells_folders_apart(folder):
    return " " in projects.folder_identity(str(folder))


@pytest.mark.parametrize(
    ("before", "change", "answers"),
    [
        (LOCAL, "mv a old; new a", {"a": False, "old": True}),
        (LOCAL, "mv a old; new a", {"old": True, "a": False}),
        (LOCAL, "mkdir far; mv a far/a; new a", {"a": False, "far/a": True}),
        (LOCAL, "mv a old; mkdir a", {"a": False, "old": True}),
        (LOCAL, "mv a old; new a; cp -p old/README.md a", {"a": False, "old": True}),
        (LOCAL, "rm -rf a; new a", {"a": False}),
        (LOCAL, "new other; rm -rf a/* a/.git; git clone -q other a", {"a": False}),
        (LOCAL, "rm -rf a/.git; git init -q a", {"a": True}),
        (LOCAL, "rm -rf a/.git", {"a": True}),
        (LOCAL, "git clone -q a hub; rm -rf a; git clone -q hub a", {"a": True}),
        (LOCAL, "cp -a a bak; rm -rf a; mv bak a", {"a": True}),
        (LOCAL, "tar cf t a; rm -rf a; tar xf t", {"a": True}),
        (LOCAL, "echo more >> a/README.md; tar cf t a; rm -rf a; tar xf t", {"a": True}),
        (LOCAL, "mkdir far; cp -r a far; rm -rf a; cp -r far/a a", {"a": True}),
        (LOCAL, 'git clone -q a hub; rm -rf a; git clone -q --depth 1 "file://$PWD/hub" a', {"a": True}),
        (PLAIN, "mkdir far; cp -r a far; rm -rf a; cp -r far/a a", {"a": True}),
        (PLAIN, "rm -rf a; mkdir a; echo 1 > a/three.md", {"a": False}),
        (LOCAL, "cp -a a b; rm -rf a", {"b": True}),
        (LOCAL, "cp -a a bak; mv a shop", {"bak": False, "shop": True}),
        (LOCAL, "git -C a worktree add -q ../w; mv a b", {"w": True, "b": True}),
        (LOCAL, "git -C a worktree add -q ../w; mv a b", {"b": True, "w": True}),
        (LOCAL, "git -C a worktree add -q ../w; mv a b; new a", {"w": True, "a": False, "b": True}),
        (LOCAL, "git -C a worktree add -q ../w; mkdir far; mv a far", {"w": True, "far/a": True}),
        (CLONE, "rm -rf a; git clone -q upstream a", {"a": True}),
        (CLONE, "rm -rf a/* a/.git; git clone -q upstream a", {"a": True}),
        (CLONE, 'rm -rf a; git clone -q "file://$PWD/upstream" a', {"a": True}),
        (CLONE, "rm -rf a; new other; git clone -q other a", {"a": False}),
        (CLONE, "mv a old; git clone -q upstream a", {"a": False, "old": True}),
        (CLONE, "git clone -q upstream b", {"b": False, "a": True}),
        (PLAIN, "git init -q a", {"a": True}),
        (PLAIN, "echo 3 >> a/one.md; echo 3 >> a/two.md", {"a": True}),
        (PLAIN, "mv a old; " + PLAIN, {"a": False, "old": True}),
        (PLAIN, "tar cf t a; rm -rf a; tar xf t", {"a": True}),
        (PLAIN, "rm -rf a; mkdir b; echo 1 > b/one.md", {"b": False}),
    ],
)
def test_lessons_and_guards_go_with_the_project(desk, before, change, answers):
    desk.do(before)
    desk.teach("a")
    desk.do(change)
    assert {name: desk.has_all(name) for name in answers} == answers


@pytest.mark.parametrize(
    ("change", "name", "expected"),
    [
        ("echo 3 >> a/one.md; echo 3 >> a/two.md; mv a b", "b", True),
        ("rm a/*; new a; mv a b", "b", True),
        ("rm -rf a; mkdir a", "a", False),
    ],
)
def test_a_folder_without_git_is_known_whatever_it_holds(desk, change, name, expected):
    if not tells_folders_apart(desk.top):
        pytest.skip("this file system gives only an inode number")
    desk.do(PLAIN)
    desk.teach("a")
    desk.do(change)
    assert desk.has_all(name) == expected


def test_an_inode_number_alone_is_not_believed(desk, monkeypatch):
    whole = projects.folder_identity
    monkeypatch.setattr(projects, "folder_identity", lambda path: whole(path).partition(" ")[0])
    desk.do(PLAIN)
    desk.teach("a")
    desk.do("mv a b")
    assert desk.has_all("b")
    desk.do("rm b/*; mv b c")
    assert not desk.has_all("c") and desk.advice("c")


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_two_projects_swap_places(desk, order):
    desk.do("new a; new b")
    desk.teach("a")
    desk.teach("b", OTHER)
    desk.do("mv a t; mv b a; mv t b")
    said = {name: desk.fire(name) for name in order}
    assert OTHER in said["a"] and OTHER not in said["b"] and desk.has_all("b") and not desk.has_all("a")


def test_a_project_that_comes_back_to_its_path_finds_its_lessons(desk):
    desk.do(CLONE)
    desk.teach("a")
    desk.do("rm -rf a; new a")
    desk.teach("a", OTHER)
    desk.do("rm -rf a; git clone -q upstream a")
    assert desk.has_all("a") and OTHER not in desk.fire("a")


@pytest.mark.parametrize(
    ("before", "change", "name"),
    [
        (LOCAL, "cp -a a b", "b"),
        (LOCAL, "cp -r a b; rm -rf a", "b"),
        (LOCAL, "rm -rf a; new a", "a"),
        (CLONE, "rm -rf a; git clone -q upstream b", "b"),
        (PLAIN, "cp -a a b; rm -rf a", "b"),
        (PLAIN, "cp -r a b; touch b/*; rm -rf a", "b"),
        (PLAIN, "mkdir a/x", "a/x"),
        (PLAIN, "new a/x", "a/x"),
    ],
)
def test_in_doubt_the_user_is_told_once_and_one_command_brings_all(desk, before, change, name):
    desk.do(before)
    desk.teach("a")
    desk.do(change)
    first = desk.fire(name)
    assert "not used here" in first and LESSON not in first and "not used here" not in desk.fire(name)
    (command,) = desk.advice(name)
    assert desk.run(name, *command).code == 0 and desk.has_all(name) and desk.advice(name) == []


def test_a_copy_with_lessons_of_its_own_is_told_again_when_the_original_goes(desk):
    desk.do(LOCAL)
    desk.teach("a")
    desk.do("cp -a a b")
    desk.teach("b", OTHER)
    assert desk.advice("b") == []
    desk.do("rm -rf a")
    assert "not used here" in desk.fire("b")
    desk.run("b", *desk.advice("b")[0])
    assert LESSON in desk.fire("b") and OTHER in desk.fire("b") and desk.advice("b") == []


def test_an_unrelated_project_hears_of_no_other(desk):
    desk.do("new a; mkdir notes")
    desk.teach("a")
    desk.do("rm -rf a; new b")
    assert "not used here" not in desk.fire("b") + desk.fire("notes")


@pytest.mark.parametrize("order", [("a", "old"), ("old", "a")])
@pytest.mark.parametrize("newcomer", ["new a", "git clone -q old a"])
def test_a_set_up_project_keeps_its_policy_when_its_path_is_used_again(desk, order, newcomer):
    desk.do(LOCAL)
    desk.run("a", "setup", "--host", "claude-code", "--yes", "--no-history")
    desk.run("a", "log-learning", "-s", LESSON)
    desk.run("a", "guard", "policy", "set", "-", stdin='{"allow": ["read"], "otherwise": "block"}')
    desk.do(f"mv a old; {newcomer}")
    found = {name: LESSON in desk.run(name, "search", "marmot").out for name in order}
    assert found == {"a": False, "old": True}
    assert "deny" in desk.fire("old", "PreToolUse", **PUSH)
    assert "deny" not in desk.fire("a", "PreToolUse", **PUSH)
    assert desk.run("old", "uninstall", "--yes").code == 0 and not (desk.top / "old/.claude").exists()


def test_a_stranger_at_a_set_up_path_is_told_that_hooks_are_off(desk):
    desk.do(LOCAL)
    desk.run("a", "init")
    desk.do("rm -rf a; new a")
    assert "not the folder that was set up" in locate(str(desk.top / "a")).notice


def test_replacing_a_parent_folder_leaves_the_projects_in_it_alone(desk):
    desk.do("mkdir code; new code/a")
    for name in ("code/a", "code"):
        desk.run(name, "init")
    desk.teach("code/a")
    desk.do("mv code old; mkdir code; mv old/a code; touch code/a")
    desk.fire("code")
    assert locate(str(desk.top / "code/a")).is_set_up() and desk.has_all("code/a")


@pytest.mark.parametrize("order", [("a", "old"), ("old", "a")])
def test_an_exclusion_holds_for_the_path_and_for_the_project_that_left_it(desk, order):
    desk.do(LOCAL)
    desk.run("a", "setup", "--exclude")
    desk.do("mv a old; new a")
    assert [desk.fire(name).strip() for name in order] == ["{}", "{}"]


def test_hooks_that_see_a_swap_at_once_agree(desk):
    desk.do("new a; new b")
    desk.teach("a")
    desk.teach("b", OTHER)
    desk.do("mv a t; mv b a; mv t b")
    with ThreadPoolExecutor() as pool:
        list(pool.map(locate, [str(desk.top / name) for name in "abab"]))
    assert desk.has_all("b") and OTHER in desk.fire("a")


def test_a_kill_while_a_project_is_set_aside_loses_nothing(desk, monkeypatch):
    desk.do(LOCAL)
    desk.teach("a")
    desk.do("mv a old; new a")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(projects, "remember", lambda *_, **__: 1 / 0)
        locate(str(desk.top / "a"))
    desk.teach("a", OTHER)
    assert desk.has_all("old") and OTHER not in desk.fire("old")


def test_a_home_that_was_copied_keeps_its_own_lessons(desk, home):
    desk.teach(home)
    shutil.copytree(home.rename(home.with_name("was")), home, copy_function=shutil.copy)
    assert desk.has_all(home)


def test_sessions_in_the_folders_under_a_parent_stay_apart(desk):
    desk.do("mkdir -p code/x code/y")
    desk.fire("code")
    desk.teach("code/x")
    assert not desk.has_all("code/y") and not desk.has_all("code")
    desk.do("git init -q code/x")
    assert desk.has_all("code/x")


@pytest.mark.parametrize("sign", ["touch a/pyproject.toml", "mkdir a/.hg", "git init -q a"])
def test_a_session_in_a_projects_subfolder_is_that_projects(desk, sign):
    desk.do(f"mkdir -p a/src; {sign}")
    desk.teach("a")
    assert desk.has_all("a/src")


def test_changing_folder_in_a_session_keeps_its_project(desk):
    desk.do("mkdir -p a/src")
    desk.fire("a", session="one")
    desk.teach("a")
    assert LESSON in desk.fire("a/src", session="one", source="compact")
    assert "deny" in desk.fire("a/src", "PreToolUse", **PUSH)
    assert LESSON in desk.run("a/src", "search", "marmot").out
