import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from folders import snapshot
from lessonbook import paths

WORD = "zanzibarquux"
LESSON = f"Never mail the {WORD} invoices before noon"
TAIL = f"run db seed --client {WORD}"

# Runs a command, and dies as if killed just before its Nth change to a file or a database.
KILLED = """
import os, sys
from lessonbook.cli.main import main
left = int(sys.argv[1])
def count(frame, event, function):
    global left
    if event == "c_call" and function.__name__ in ("execute", "executemany", "replace", "unlink", "fsync"):
        left -= not isinstance(getattr(function, "__self__", None), (str, bytes))
        if not left:
            os._exit(9)
sys.setprofile(count)
main(sys.argv[2:])
print(int(sys.argv[1]) - left)
"""


@pytest.fixture
def holders(tmp_path):
    def files(word=WORD):
        found = (path for path in tmp_path.rglob("*") if path.is_file())
        return [
            str(path.relative_to(tmp_path)) for path in found if word.encode() in path.read_bytes().lower()
        ]

    return files


@pytest.fixture
def hook(cli, root):
    assert cli("init").code == 0

    def send(event, session="one", **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(root), **fields}
        return subprocess.run(
            [sys.executable, os.path.join(paths.PACKAGE, "cli", "hook_entry.py"), "claude-code"],
            input=json.dumps(payload),
            text=True,
            capture_output=True,
        )

    return send


@pytest.fixture
def candidate(hook, cli):
    """A mined failure whose commands hold the word, which has reached backups and the daily note."""
    error = "Exit code 127\nbash: docker-compose: command not found"
    wrong, right = {"command": f"docker-compose {TAIL}"}, {"command": f"docker compose {TAIL}"}
    hook("PostToolUseFailure", tool_name="Bash", tool_use_id="a", tool_input=wrong, error=error)
    hook("PostToolUse", tool_name="Bash", tool_use_id="b", tool_input=right, tool_response={"stdout": "ok"})
    hook("Stop", last_assistant_message=f"I ran docker compose {TAIL}")
    for command in (("audit", "heavy"), ("digest",), ("dashboard",)):
        assert cli(*command).code == 0
    return cli("review", "list", "--format", "json").json[0]["id"]


def logged(cli, summary=LESSON):
    return cli("log-learning", "-s", summary, "--format", "json").json["id"]


def test_the_commands_behind_a_mined_lesson_go(candidate, cli, holders):
    assert cli("review", "accept", candidate, "--summary", "Use the compose plugin").code == 0
    assert len(holders()) >= 3
    assert cli("forget", cli("export", "--format", "json").json[0]["id"]).code == 0
    assert holders() == []


def test_a_candidate_goes_and_counts_as_rejected(candidate, cli, holders):
    assert cli("forget", candidate, "--dry-run").code == 0 and holders()
    assert cli("forget", candidate).out == f"[forget] Forgot {candidate}\n"
    assert holders() == []
    assert cli("review", "list", "--format", "json").json == []


def test_a_string_goes(candidate, cli, holders):
    assert cli("forget", "--text", "-", stdin=f"{WORD}\n").code == 0
    assert holders() == []


@pytest.mark.parametrize("said", [WORD.title(), "ZanzibarQuux"])
def test_a_string_goes_whatever_its_case(hook, cli, holders, said):
    hook("UserPromptSubmit", prompt=f"No, never name our client {said} in commits. Always use the code name.")
    assert cli("digest").code == cli("dashboard").code == 0 and len(holders()) >= 3
    assert cli("forget", "--text", WORD).code == 0
    assert holders() == []


@pytest.mark.parametrize("flags", [(), ("--scope", "global")])
def test_a_string_that_was_edited_out_of_a_lesson_goes_from_backups_too(cli, holders, flags):
    lesson = cli("log-learning", "-s", LESSON, *flags, "--format", "json").json["id"]
    assert cli("audit", "heavy", *["--personal"] * bool(flags)).code == 0
    assert flags or cli("promote", lesson, "--to", "AGENTS.md").code == 0
    assert cli("edit", lesson, "--summary", "Never mail invoices before noon").code == 0
    assert flags or cli("promote", lesson).code == 0
    assert cli("forget", "--text", WORD).code == 0
    assert holders() == [] and lesson in cli("search", "invoices").out


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (["--when", WORD], WORD),
        (["--never", f"ssh {WORD}"], WORD.upper()),
        (["--never", "ssh", "--unless", f"ssh {WORD}"], WORD),
        (["--never", "ssh", "--use", f"mosh {WORD}"], WORD),
        (["--never-edit", f"{WORD}/**"], WORD),
        (["--finish", "--requires", f"make {WORD}"], WORD),
        (["--never", f'echo "{WORD} ltd"'], f'"{WORD} ltd"'),
        (["--never", "ssh zürich-prod"], "ZÜRICH-PROD"),
        (["--scope", "global", "--never", f"ssh {WORD}"], WORD),
    ],
)
def test_a_string_in_a_lessons_trigger_or_check_is_refused(cli, flags, text):
    lesson = cli("log-learning", "-s", "Mail invoices late", *flags, "--format", "json").json["id"]
    refused = cli("forget", "--text", text)
    assert refused.code == 1 and lesson in refused.err


@pytest.mark.parametrize(
    "flags",
    [
        ["--command", f"ssh {WORD}"],
        ["--command", "ssh", "--unless", f"ssh {WORD}"],
        ["--command", "git push", "--requires", f"make {WORD}"],
        ["--finish", "--requires", "make test", "--edited", f"{WORD}/**"],
    ],
)
def test_a_string_in_a_guard_is_refused_until_that_is_removed(cli, holders, flags):
    assert cli("guard", "add", *flags, "--reason", "Ask first", "--approve").code == 0
    assert cli("audit", "heavy").code == 0
    refused = cli("forget", "--text", WORD)
    assert refused.code == 1 and "GRD-001" in refused.err
    assert cli("guard", "remove", "GRD-001").code == 0
    assert cli("forget", "--text", WORD).err == "" and holders() == []


def test_a_string_in_a_guards_reason_goes_and_the_guard_stays(cli, holders):
    cli("guard", "add", "--command", "ssh prod", "--reason", f"It is {WORD}'s", "--approve")
    assert cli("forget", "--text", WORD).err == "" and holders() == []
    assert "ssh prod" in cli("guard", "list").out


def test_a_lesson_that_quotes_the_forgotten_one_is_named(cli):
    lesson = logged(cli)
    other = cli("log-learning", "-s", "Read the billing page", "-d", f"It says: {LESSON}", "--format", "json")
    assert other.json["id"] in cli("forget", lesson).err


def follow_advice(cli, told, stdin=WORD):
    (command,) = re.findall(r"run `learnings (forget .*)`", told)
    return cli(*shlex.split(command), stdin=stdin)


def test_the_store_from_before_a_shared_root_is_named(cli, root, tmp_path, holders):
    lesson = logged(cli)
    cli("init", "--learning-root", tmp_path / "shared")
    database = root / "learning/memory_tree/chunks.db"
    assert str(database) in cli("forget", "--text", WORD).err
    cli("import", database)
    assert follow_advice(cli, cli("forget", lesson).err).err == "" and holders() == []


@pytest.mark.parametrize("is_foreign", [False, True])
def test_another_projects_store_is_named_and_left_alone(cli, root, tmp_path, holders, is_foreign):
    (other := tmp_path / "other one").mkdir()
    if is_foreign:
        (other / "learning").write_text("a script")
    cli("init", "--root", other)
    lesson = cli("log-learning", "-s", LESSON, "--root", other, "--format", "json").json["id"]
    cli("audit", "heavy", "--root", other)
    cli("edit", lesson, "--summary", "Never mail invoices before noon", "--root", other)
    assert cli("forget", "--text", "some other string").err == ""
    before = snapshot(tmp_path)
    told = cli("forget", "--text", WORD).err
    assert snapshot(tmp_path) == before
    assert follow_advice(cli, told).err == "" and holders() == []


@pytest.mark.parametrize(("gone", "advice"), [("", "delete the folder"), ("learning", "--root")])
def test_the_copies_of_a_store_that_is_gone_are_named(cli, tmp_path, gone, advice):
    (other := tmp_path / "other").mkdir()
    cli("log-learning", "-s", LESSON, "--root", other)
    shutil.rmtree(other / gone)
    (told,) = cli("forget", "--text", WORD).err.splitlines()
    assert paths.data(str(other)) in told and advice in told


def test_a_damaged_store_of_another_project_is_named_too(cli, tmp_path):
    (other := tmp_path / "other").mkdir()
    cli("init", "--root", other)
    (database := other / "learning/memory_tree/chunks.db").write_text(LESSON * 100)
    assert str(database) in cli("forget", "--text", WORD).err


@pytest.mark.parametrize("name", ["TOOLS.md", "memory/2026-03-01.md"])
def test_a_note_that_quotes_it_is_named_without_git(cli, root, name):
    (root / "memory").mkdir()
    (root / name).write_text(f"## Promoted\n\n{LESSON}\n")
    assert str(root / name) in cli("forget", logged(cli)).err and LESSON in (root / name).read_text()


def test_the_backups_of_a_shared_root_that_was_moved_are_named(cli, tmp_path, holders):
    old, new = tmp_path / "old", tmp_path / "new"
    lesson = cli("log-learning", "-s", LESSON, "--learning-root", old, "--format", "json").json["id"]
    old.rename(new)
    told = cli("forget", lesson, "--learning-root", new).err
    assert [str((tmp_path / name).parents[1]) in told for name in holders()] == [True]
    assert len(list(tmp_path.glob("home/**/new-*/backups/recent.db"))) == 1


@pytest.mark.parametrize("word", ["pending", "failure_fix", "claude-code"])
def test_a_string_that_is_also_one_of_our_words_breaks_nothing(candidate, cli, word):
    assert cli("forget", "--text", word).code == 0
    assert [row["id"] for row in cli("review", "list", "--format", "json").json] == [candidate]


def test_a_string_that_is_short_or_in_a_lesson_is_refused(cli):
    lesson = logged(cli)
    assert cli("forget", "--text", "noon").code == 2
    refused = cli("forget", "--text", WORD.upper())
    assert refused.code == 1 and lesson in refused.err


def test_a_command_that_another_lesson_quotes_stays_in_its_rule(candidate, cli, root):
    assert cli("review", "accept", candidate, "--summary", "Use the compose plugin").code == 0
    mined = cli("export", "--format", "json").json[0]["id"]
    assert f"forget {mined}" in cli("forget", candidate).err
    other = logged(cli, f"Seed with `docker compose {TAIL}` after a reset")
    assert cli("promote", other, "--to", "AGENTS.md").code == 0
    assert cli("forget", mined).code == 0
    assert WORD in (root / "AGENTS.md").read_text()
    assert cli("demote", other).code == 0
    assert not (root / "AGENTS.md").exists() or WORD not in (root / "AGENTS.md").read_text()


def kill_forget(lesson, after):
    command = [sys.executable, "-c", KILLED, str(after), "forget", lesson]
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(paths.PACKAGE)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("share", [step / 5 for step in range(1, 6)])
def test_any_next_command_finishes_a_killed_forget(cli, holders, share):
    trial, lesson = logged(cli, "Rehearse the release on Fridays"), logged(cli)
    for command in (
        *(("promote", each, "--to", "AGENTS.md") for each in (trial, lesson)),
        ("audit", "heavy"),
    ):
        assert cli(*command).code == 0
    assert cli("steward").code == 0
    changes = int(kill_forget(trial, 10**9).stdout.split()[-1])
    assert kill_forget(lesson, int(changes * share * 0.95)).returncode == 9
    assert "finished an interrupted `forget" in cli("status").err
    assert holders() == []


def test_a_forget_that_was_killed_just_after_it_wrote_a_daily_note_is_finished(candidate, cli, holders):
    script = (
        "import os, sys; from lessonbook.cli.main import main; from lessonbook.files import journal\n"
        "save = journal.save\n"
        "journal.save = lambda entry: save(entry) if entry.state == journal.PREPARED else os._exit(9)\n"
        "main(sys.argv[1:])"
    )
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(paths.PACKAGE)}
    assert (
        subprocess.run([sys.executable, "-c", script, "forget", candidate], env=environment).returncode == 9
    )
    assert cli("status").code == 0 and holders() == []


@pytest.mark.parametrize("share", [0.05, 0.25, 0.8])
def test_a_command_in_a_project_finishes_forgetting_a_personal_lesson(cli, holders, share):
    ids = [logged(cli, summary) for summary in ("Rehearse the release on Fridays", LESSON)]
    assert cli("audit", "heavy").code == 0
    trial, lesson = (re.search(r"LRN-\d+-P\d+", cli("edit", id, "--scope", "global").out)[0] for id in ids)
    changes = int(kill_forget(trial, 10**9).stdout.split()[-1])
    assert kill_forget(lesson, int(changes * share)).returncode == 9
    assert cli(*(["status"] if share < 0.5 else ["forget", lesson])).code == 0
    assert holders() == []


def test_the_backup_made_by_an_upgrade_is_erased_too(workspace, cli, holders):
    path = Path(workspace.database)
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.decompress((Path(__file__).parents[1] / "store/formats/1.db.gz").read_bytes()))
    summary = cli("show", "LRN-20260201-003", "--format", "json").json["summary"].lower()
    assert len(holders(summary)) >= 2
    assert "may still" not in cli("forget", "LRN-20260201-003").err
    assert holders(summary) == []


def test_another_worktree_is_named_and_left_alone(cli, root):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.test", *arguments], check=True
        )

    git("init", "-q")
    lesson = logged(cli)
    assert cli("promote", lesson, "--to", "AGENTS.md").code == 0
    git("add", "AGENTS.md")
    git("commit", "-qm", "Add a rule")
    git("worktree", "add", "-q", "../side")
    assert str(root.parent / "side" / "AGENTS.md") in cli("forget", lesson).err
    assert WORD in (root.parent / "side" / "AGENTS.md").read_text()


def test_a_users_own_note_under_the_learning_root_is_not_edited(cli, root):
    lesson = logged(cli)
    (root / "learning" / "mine.md").write_text(LESSON)
    assert cli("forget", lesson).code == 0
    assert (root / "learning" / "mine.md").read_text() == LESSON


def test_files_that_quote_a_session_are_private(candidate, holders, tmp_path):
    assert [name for name in holders() if (tmp_path / name).stat().st_mode & 0o077] == []


@pytest.mark.parametrize(
    "text", ["<img src=x.png>", "\\<b> and \\\\<i>", "![a](http://example.test/a)", "a < b"]
)
def test_the_export_shows_markup_as_text_and_imports_unchanged(cli, root, text):
    summary = f"Never paste {text} into a page"
    logged(cli, summary)
    assert cli("export", "--snapshot").code == 0
    page = root / "learning" / "memory-export.md"
    assert not re.search(r"(?<!\\)(\\\\)*(<[a-z]|!\[)", page.read_text())
    assert cli("import", page, "--learning-root", root / "other").code == 0
    assert cli("export", "--format", "json", "--learning-root", root / "other").json[0]["summary"] == summary
