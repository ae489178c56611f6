"""The skill's code is replaced under a released installation, and nobody runs `setup` again."""

import ast
import json
import os
import re
import shutil

import pytest

from folders import git
from hook_calls import HOSTS, Session
from released import installation
from released.observe import User, mine

SETTINGS = {
    "claude-code": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini-cli": ".gemini/settings.json",
}
PLUGINS = {
    "hermes": ".hermes/plugins/lessonbook/__init__.py",
    "openclaw": ".openclaw/extensions/lessonbook/index.js",
}


@pytest.fixture
def user(tmp_path):
    with User(tmp_path) as user:
        installation.unpack(installation.ARCHIVES / "installed-1.0.0.tar.xz", user)
        yield user


def session(user, host, name="after-upgrade"):
    """A session whose hooks are the commands that the release registered."""

    def send(*_, stdin):
        if host in PLUGINS:
            command = ast.literal_eval(re.search(r"\[.*?\]", (user.home / PLUGINS[host]).read_text())[0])
        else:
            settings = json.loads(re.sub(r"(?m)^\s*//.*", "", (user.root / SETTINGS[host]).read_text()))
            (group,) = settings["hooks"][json.loads(stdin)["hook_event_name"]]
            command = ["sh", "-c", group["hooks"][0]["command"]]
        result = user.spawn(*command, stdin=stdin)
        result.json = result.json or {}
        return result

    return Session(send, host, user.root, name)


def spooled(user):
    return sorted(path.name.partition(".")[2] for path in user.home.glob(".local/state/lessonbook/*/spool/*"))


@pytest.mark.parametrize("host", HOSTS)
def test_the_installed_hooks_recall_and_refuse(host, user):
    agent = session(user, host)
    assert "Use a lease" in json.dumps(agent.ask_to_run("git push --force"))
    assert "libpq-dev" in agent.run("pip install psycopg2", "Error: pg_config executable not found", 1)


def test_the_policy_still_holds(user):
    agent = session(user, "claude-code")
    assert agent.ask_to_run("make test") == {}
    assert agent.ask_to_run("npm test")["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_the_policy_holds_with_no_guard_beside_it(user):
    user.json("guard remove GRD-001")
    reply = session(user, "claude-code").ask_to_run("npm test")
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_the_guard_holds_with_no_policy_beside_it(user):
    (policy,) = user.home.glob(".config/lessonbook/policies/*.json")
    policy.unlink()
    assert "Use a lease" in json.dumps(session(user, "claude-code").ask_to_run("git push --force"))


def test_what_waited_in_the_spool_is_stored_once(user):
    assert {"json", "deferred.json"} <= set(spooled(user))
    for name in ("first", "second"):
        agent = session(user, "claude-code", name)
        agent.note("SessionStart", source="startup")
        agent.end()
    assert spooled(user) == []
    turns = [text for (text,) in user.query("SELECT text FROM events")]
    assert turns.count(installation.DEFERRED_PROMPT) == turns.count(installation.WAITING_CORRECTION) == 1
    assert [each["occurrences"] for each in user.json("review list") if "pnpm" in each["summary"]] == [1]


def test_a_rejected_candidate_stays_rejected(user):
    mine(user, {"second": installation.REJECTED})
    rejected = user.json("review list --status rejected")
    assert [each["occurrences"] for each in rejected] == [2, 2]
    assert [each for each in user.json("review list") if "pnpm" not in each["summary"]] == []


def test_shared_files_are_read_and_ones_own_are_not_counted_twice(user):
    report = user.json("share import team")
    assert (report["imported"], report["skipped"], report["disputes"]) == (1, [], [])
    counts = {each["summary"]: each["recurrence"] for each in user.json("export")}
    assert counts[installation.SHARED] == counts[installation.RULE] == 1


def test_undo_and_uninstall_restore_the_users_files_byte_for_byte(user):
    assert installation.RULE.encode() in (user.root / "AGENTS.md").read_bytes()
    user.json("undo")
    assert (user.root / "AGENTS.md").read_bytes() == (user.folder / "before-rule.md").read_bytes()
    user.json("uninstall --yes")
    kept = ("project/learning", "project/team", "home/.config/lessonbook", "home/.local", "home/.cache")
    files = [path for top in (user.home, user.root) for path in top.rglob("*") if path.is_file()]
    left = {str(path.relative_to(user.folder)): path.read_bytes() for path in files}
    assert {name: data for name, data in left.items() if not name.startswith(kept)} == installation.OWN_FILES
    assert "home/.config/lessonbook/hook.sh" not in left


def test_setup_again_leaves_one_hook_for_each_event(user):
    user.json("setup --yes --no-history")
    settings = json.loads((user.root / SETTINGS["claude-code"]).read_text())
    assert {len(groups) for groups in settings["hooks"].values()} == {1}
    assert "Use a lease" in json.dumps(session(user, "claude-code").ask_to_run("git push --force"))


def test_the_released_folder_is_ours_and_no_longer_hides_the_users_files(user):
    git(user.root, "init")
    # The archive was made without the skill's dot-files. This is how the released template ends.
    ignore = "# To pass lessons to a team, use `learnings share export`.\n*\n"
    (user.root / "learning/.gitignore").write_text(ignore)
    (user.root / "learning/train.py").write_text("x = 1\n")
    assert user.json("status")["learning_root"] == str(user.root / "learning")
    user.json("dashboard")
    assert git(user.root, "status", "--short", "-uall", "learning") == "?? learning/train.py\n"


def test_a_store_that_was_in_use_is_trusted_although_git_tracks_it(user):
    git(user.root, "init")
    git(user.root, "add", "-f", "learning")
    git(user.root, "commit", "-m", "Track the store")
    shutil.rmtree(user.root / ".git/logs")  # as if a teammate had made that commit
    assert "Use a lease" in json.dumps(session(user, "claude-code").ask_to_run("git push --force"))


def test_the_first_hook_makes_the_copy_that_survives_a_clean(user):
    session(user, "hermes").say("hello")
    shutil.rmtree(user.root / "learning")
    user.json("restore")
    assert installation.RULE in [each["summary"] for each in user.json("export")]


def test_a_project_renamed_before_its_first_hook_keeps_its_guards_policy_undo_and_uninstall(user):
    user.root = user.root.rename(user.root.with_name("shop"))
    os.chdir(user.root)
    agent = session(user, "claude-code")
    assert "Use a lease" in json.dumps(agent.ask_to_run("git push --force"))
    assert "policy" in json.dumps(agent.ask_to_run("npm test"))
    user.json("undo")
    user.json("uninstall --yes")
    assert (user.root / "AGENTS.md").read_bytes() == installation.OWN_FILES["project/AGENTS.md"]
