"""Personal lessons: in every project, below the project's own, and nowhere that others read."""

import json
import os

import pytest

import lessonbook
from folders import holders
from hook_calls import HOSTS, Session
from lessonbook.errors import StoreReadOnly
from lessonbook.recall import briefing

LESSON = "Write commit subjects in the imperative"


@pytest.fixture
def other(cli, tmp_path):
    """A second project. Both are set up."""
    (folder := tmp_path / "other").mkdir()
    cli("init")
    cli("init", "--root", folder)
    return folder


def log(cli, summary=LESSON, *flags):
    return cli("log-learning", "-s", summary, *flags, "--format", "json").json["id"]


def personal(cli, summary=LESSON, *flags):
    return log(cli, summary, "--scope", "global", *flags)


def ids(result):
    return [each["id"] for each in result.json]


@pytest.mark.parametrize("host", HOSTS)
def test_it_is_briefed_once_in_another_project_and_nothing_else_crosses(cli, other, host):
    id = personal(cli)
    log(cli, "Deploy the shop with make ship")
    session = Session(cli, host, other)
    told = session.start()
    assert told.count(LESSON) == 1 and "make ship" not in told
    assert session.say("write the commit subjects") == ""
    assert cli("show", id, "--format", "json").json["shown"] == 1


def test_one_logged_during_a_session_comes_by_prompt_error_or_file(cli, other):
    session = Session(cli, "claude-code", other)
    session.start()
    personal(cli, LESSON)
    personal(cli, "Free the port with fuser when EADDRINUSE is raised")
    personal(cli, "Keep shell scripts POSIX", "--glob", "*.sh")
    assert LESSON in session.say("write the commit subjects")
    assert "fuser" in session.run("npm start", "Error: listen EADDRINUSE: address already in use", 1)
    assert "POSIX" in session.edit("build.sh")


def test_recall_search_and_the_api_find_it_without_creating_a_store(cli, root):
    id = personal(cli)
    assert ids(cli("recall", "write the commit subjects", "--format", "json")) == [id]
    assert ids(cli("search", "imperative", "--touch", "--format", "json")) == [id]
    with lessonbook.open(root) as book:
        assert book.recall("write the commit subjects")[0]["id"] == id
        assert book.search("imperative")[0]["recurrence"] == 2
    assert os.listdir(root) == []


@pytest.mark.parametrize(
    ("mine", "theirs", "flags"),
    [
        ("Never squash commits before merging", "Always squash commits before merging", ()),
        ("Squash commits before merging", "Squash commits before merging.", ()),
        ("Squash commits before merging", "History here stays whole", ("-p", "git:merge")),
    ],
)
def test_a_projects_lesson_wins_there_and_only_there(cli, root, other, mine, theirs, flags):
    own = log(cli, theirs, *flags)
    id = personal(cli, mine, *flags)
    told = Session(cli, "claude-code", root).start()
    assert own in told and id not in told
    assert id not in cli("recall", "squash commits before merging").out
    assert id in Session(cli, "claude-code", other).start()


def test_both_stores_share_one_budget(cli, other):
    for number in range(25):
        log(cli, f"Project fact {number} " + "about the shop " * 8, "--separate", "--root", other)
        personal(cli, f"Personal wish {number} " + "regarding tone " * 8, "--separate")
    told = Session(cli, "claude-code", other).start()
    assert len(told) <= briefing.BUDGET and "did not fit" in told


def test_ids_differ_from_the_projects_and_commands_follow_them(cli, other, home):
    own, id = log(cli, "Deploy with make ship"), personal(cli)
    assert own != id
    assert cli("edit", id, "-s", "Sign every commit", "--root", other).code == 0
    assert "Sign every commit" in cli("show", id.lower()).out and "make ship" in cli("show", own).out
    assert cli("edit", id, "--scope", "project").code == 1
    assert cli("forget", id, "--root", other).code == 0
    assert not holders(home, "Sign every commit") and cli("show", own).code == 0


def test_forgetting_it_erases_the_command_that_logged_it_in_a_project(cli, root, other, tmp_path):
    id = personal(cli)
    Session(cli, "claude-code", root).run(f"learnings log-learning -s '{LESSON}' --scope global")
    assert holders(root, LESSON)
    assert id in cli("forget", "--text", "commit subjects").err
    cli("forget", id, "--root", other)
    assert not holders(tmp_path, LESSON)


def test_it_becomes_a_rule_only_in_the_users_own_file_and_with_approval(cli, root, other, home):
    (home / ".claude").mkdir()
    (file := home / ".claude/CLAUDE.md").write_text("Be brief.\n")
    log(cli, "Deploy with make ship", "--standing")
    id = personal(cli, LESSON, "--standing")
    cli("maintain", "--apply", "--auto-promote")
    log(cli, "Tag each release", "--standing", "--root", other)
    waiting = cli("queue", "list", "--root", other, "--format", "json").json
    (item,) = (each for each in waiting if each["lesson"] == id)
    assert len({each["id"] for each in waiting}) == 2 and file.read_text() == "Be brief.\n"
    assert "file of your own" in cli("promote", id, "--to", root / "AGENTS.md").err
    assert cli("queue", "approve", item["id"], "--root", other).code == 0
    assert LESSON in file.read_text()
    assert LESSON not in Session(cli, "claude-code", other).start()
    assert LESSON in Session(cli, "codex", other, "two").start()
    for taking_back in (["undo"], ["demote", id], ["forget", id]):
        assert cli(*taking_back).code == 0 and file.read_text() == "Be brief.\n"
        cli("promote", id)


def test_the_same_lesson_in_two_projects_is_offered_once_and_crosses_only_if_approved(cli, other, tmp_path):
    (third := tmp_path / "third").mkdir()
    log(cli, LESSON, "-d", "the shop's secret reason")
    assert "personal" not in cli("log-learning", "-s", "Tag each release", "--root", other).out
    offered = cli("log-learning", "-s", LESSON, "--root", other, "--format", "json").json[
        "offered_as_personal"
    ]
    assert cli("recall", LESSON, "--root", third).out == ""
    assert "personal lessons" in cli("queue", "list", "--root", other).out
    assert cli("queue", "approve", offered, "--root", other).code == 0
    told = cli("recall", LESSON, "--root", third).out
    assert LESSON in told and "secret" not in told
    assert "personal" not in cli("log-learning", "-s", LESSON, "--root", third).out


def test_it_is_never_shared_or_shown_in_a_group(cli, root, home, other):
    personal(cli)
    log(cli, "Deploy with make ship")
    cli("share", "export", root / "team")
    assert holders(root / "team", "make ship") and not holders(root, LESSON)
    assert cli("share", "export", root / "team", "--personal").code == 1
    settings = home / ".config/lessonbook/config.json"
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "brief_groups": True}))
    group = Session(cli, "openclaw", root, sessionKey="agent:main:discord:group:42")
    told = group.start() + group.say("write the commit subjects")
    assert "make ship" in told and LESSON not in told


def test_a_global_lesson_of_the_first_release_stays_in_force_and_can_be_carried_over(cli, store, other):
    id = log(cli)
    store.execute("UPDATE lessons SET scope = 'global'")
    assert ids(cli("recall", LESSON, "--format", "json")) == [id]
    copies = {cli("edit", id, "--scope", "global", "--format", "json").json["personal"] for _ in range(2)}
    assert {
        hit["id"]: hit["recurrence"]
        for hit in cli("search", LESSON, "--root", other, "--format", "json").json
    } == dict.fromkeys(copies, 1)
    assert copies.pop() in cli("forget", id).err


def test_an_accepted_correction_can_be_made_personal_and_then_is_not_the_projects(cli, root, other, tmp_path):
    Session(cli, "claude-code", root).say("No, never use emojis. Always write plain text.")
    (candidate,) = ids(cli("review", "list", "--format", "json"))
    flags = ("-s", "Keep replies free of emojis", "--scope", "global", "--format", "json")
    id = cli("review", "accept", candidate, *flags).json["personal"]
    cli("edit", id, "-s", "Keep replies free of emojis and icons")
    for folder in (root, other):
        told = Session(cli, "codex", folder, "two").start()
        assert told.count("free of emojis") == 1 and "and icons" in told
    assert cli("share", "export", root / "team").code == 0 and not holders(root / "team", "emojis")
    cli("forget", id, "--root", other)
    assert not holders(tmp_path, "free of emojis")


def test_a_batch_keeps_personal_and_project_lessons_apart(cli, root, other):
    rows = '{"summary": "Keep replies free of emojis", "scope": "global"}\n{"summary": "Seed the shop first"}'
    assert "personal lesson" in cli("review", "batch", stdin=rows).out
    here, there = (Session(cli, "codex", folder, "two").start() for folder in (root, other))
    assert here.count("free of emojis") == there.count("free of emojis") == 1
    assert "Seed the shop" in here and "Seed the shop" not in there
    refused = cli("review", "batch", stdin='{"summary": "Sign each tag", "scope": "team"}')
    assert refused.code == 1 and "line 1: the scope is 'team'" in refused.err


def test_one_logged_in_a_sandbox_reaches_the_users_store_by_the_next_hook(cli, root, other, monkeypatch):
    def closed(*_):
        raise StoreReadOnly("read-only")

    with monkeypatch.context() as sandbox:
        sandbox.setattr("lessonbook.cli.context.open_store", closed)
        assert "Spooled" in cli("log-learning", "-s", LESSON, "--scope", "global").out
    Session(cli, "codex", root).start()
    assert LESSON in Session(cli, "codex", other, "two").start()


def test_doctor_in_a_project_names_a_lost_personal_store(cli, other, home):
    personal(cli)
    assert cli("doctor").code == 0 and "setup" not in cli("doctor", "--personal").out
    (home / ".local/share/lessonbook/personal/learning/memory_tree/chunks.db").unlink()
    found = cli("doctor")
    assert found.code == 1 and "--personal" in found.out
    assert cli("restore", "--personal").code == cli("doctor").code == 0


@pytest.mark.parametrize("command", ["restore --personal", "init --adopt --personal"])
def test_the_advice_for_a_lost_personal_store_works(cli, other, home, command):
    personal(cli)
    (home / ".local/share/lessonbook/personal/learning/memory_tree/chunks.db").unlink()
    agent = Session(cli, "codex", other)
    assert command in agent.start() and command not in agent.say("hello")
    assert command in cli("search", "anything").err
    assert command in cli("log-learning", "-s", "Use metric units", "--scope", "global").err
    assert cli(*command.split()).code == 0
    assert cli("log-learning", "-s", "Use metric units", "--scope", "global").code == cli("doctor").code == 0


def test_a_personal_guard_is_refused_since_no_hook_would_apply_it(cli):
    refused = cli("guard", "add", "--personal", "--command", "git push", "--reason", "Ask", "--approve")
    assert refused.code == 2 and "guard policy" in refused.err


def test_a_damaged_personal_store_is_reported_and_the_projects_lessons_still_come(cli, root, other, home):
    personal(cli)
    log(cli, "Deploy with make ship")
    for path in (home / ".local/share/lessonbook").glob("**/personal*/**/*.db"):
        path.write_bytes(b"not a database" * 100)
    told = Session(cli, "claude-code", root).start()
    assert "make ship" in told and "personal lessons are left out" in told
    recalled = cli("recall", "deploy with make ship")
    assert "make ship" in recalled.out and "--personal" in recalled.err
