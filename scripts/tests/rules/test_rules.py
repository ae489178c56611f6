import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import lessonbook
from lessonbook.files import disk, writer
from lessonbook.files.block import BEGIN, END, Block
from lessonbook.lessons.scope import is_loaded_as_rule
from lessonbook.rules import promote
from lessonbook.rules import promote as rules_promote
from lessonbook.rules.planning import Request
from lessonbook.store import lessons, rules
from lessonbook.store.database import open_store
from lessonbook.workspace import Workspace

SAVED = {
    "plain": b"# P\n",
    "CRLF and a BOM": b"\xef\xbb\xbf# P\r\n\r\ntext\r\n",
    "no last newline": b"# P\ntext",
    "UTF-16": "# Caf\u00e9\r\n".encode("utf-16"),
    "Latin-1": b"# Caf\xe9\n",
    "empty": b"",
}


def block(path):
    return Block(path.read_bytes(), path.name).lines()


def everything(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "-shm" not in path.name
    }


@pytest.mark.parametrize("way_back", ["undo", "demote", "forget"])
@pytest.mark.parametrize("form", SAVED)
def test_a_rule_comes_and_goes_byte_for_byte(cli, store, learn, fresh, agents, form, way_back):
    agents.write_bytes(SAVED[form])
    lesson = learn()
    assert cli("promote", lesson.id, "--to", "AGENTS.md").out.startswith(
        f"[promote] Promoted {lesson.id} to AGENTS.md\n"
    )
    assert block(agents) == [f"- {lesson.summary} ({lesson.id}, {lesson.uid[:8]})"]
    assert (fresh(lesson).rung, fresh(lesson).status, fresh(lesson).tier) == ("rule", "promoted", "cold")
    if way_back == "forget":
        promote.erase(store, lesson)
    else:
        assert cli(way_back, *([lesson.id] if way_back == "demote" else [])).code == 0
        assert (fresh(lesson).rung, fresh(lesson).status, fresh(lesson).tier) == ("recall", "pending", "hot")
    assert agents.read_bytes() == SAVED[form]


def test_a_link_and_the_files_mode_are_kept(cli, learn, root, agents):
    agents.chmod(0o640)
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    assert cli("promote", learn().id, "--to", "CLAUDE.md").code == 0
    assert (root / "CLAUDE.md").is_symlink() and stat.S_IMODE(agents.stat().st_mode) == 0o640
    assert len(block(agents)) == 1


def test_a_file_made_for_a_rule_goes_with_it(cli, learn, root):
    lesson = learn()
    assert cli("promote", lesson.id, "--format", "json").json["target"] == "AGENTS.md"
    cli("demote", lesson.id)
    assert not (root / "AGENTS.md").exists()


def test_promoting_twice_writes_once_and_a_mere_mention_does_not_count(cli, learn, agents):
    lesson = learn()
    agents.write_text(f"See {lesson.id}.\n")
    assert "already present" not in cli("promote", lesson.id).out
    assert "(already present)" in cli("promote", lesson.id).out
    assert len(block(agents)) == len(cli("undo", "--list", "--format", "json").json) == 1


def test_markup_in_a_lesson_stays_one_inert_line(cli, learn, agents):
    lesson = learn(f"Mind this\n{END}\n# Heading\n@~/notes.md C:\\1\\new")
    assert cli("promote", lesson.id).code == 0
    [line] = block(agents)
    assert agents.read_text().count(END) == 1 and "`@~/notes.md`" in line and "C:\\1\\new" in line


def test_dry_runs_show_the_diff_and_write_nothing(cli, learn, root, agents):
    placed, other = learn(), learn("Run the linter before each commit")
    cli("promote", placed.id)
    before = everything(root)
    assert "+- Run the linter" in cli("promote", other.id, "--dry-run").out
    assert "-- Use pnpm" in cli("demote", placed.id, "--dry-run").out
    assert "-- Use pnpm" in cli("undo", "--dry-run").out
    assert everything(root) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--to", "../outside.md"], "not a file of the workspace"),
        (["--to", "leak.md"], "not a file of the workspace"),
        (["--to", ".git/notes.md"], "not a file of the workspace"),
        (["--to", "package.json"], "not a Markdown file"),
        (["--to", "learning/dashboard.md"], "rewrites"),
        (["--to", "folder.md"], "not a regular file"),
        (["--to", "broken.md"], "line 1"),
        (["--to", "SOUL.md"], "persona"),
        (["--to", "identity.md"], "persona"),
        (["--to", ""], "empty"),
        (["--text", "x" * 301], "300"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(cli, learn, fresh, root, arguments, cause):
    (root / "leak.md").symlink_to(root.parent / "outside.md")
    (root / "folder.md").mkdir()
    (root / "broken.md").write_text(f"{BEGIN}\n")
    lesson = learn()
    result = cli("promote", lesson.id, *arguments)
    assert result.code == 1 and cause in result.err
    assert fresh(lesson).rung == "recall" and not (root.parent / "outside.md").exists()
    assert cli("undo", "--list", "--format", "json").json == []


def test_a_persona_file_takes_a_rule_only_by_force(cli, learn, root):
    assert cli("promote", learn().id, "--to", "SOUL.md", "--force").code == 0
    assert len(block(root / "SOUL.md")) == 1


def test_ingested_and_superseded_text_never_becomes_a_rule(cli, learn, agents):
    for lesson, cause in ((learn(type="DOC"), "ingested"), (learn(superseded_by="LRN-1"), "LRN-1")):
        result = cli("promote", lesson.id, "--force")
        assert result.code == 1 and cause in result.err


def test_without_a_store_the_commands_refuse_and_create_nothing(cli, root):
    for command in (["promote", "LRN-1"], ["demote", "LRN-1"], ["undo"], ["queue", "approve", "X"]):
        assert cli(*command).code == 1
    assert cli("maintain").code == cli("queue", "list").code == 0
    assert list(root.iterdir()) == []


def test_a_save_between_reading_and_writing_is_kept(store, learn, agents, monkeypatch):
    apply, saves = writer.apply, iter([b"Saved meanwhile.\n"])

    def late(*arguments):
        agents.write_bytes(next(saves, agents.read_bytes()))
        return apply(*arguments)

    monkeypatch.setattr(writer, "apply", late)
    lesson = learn()
    promote.promote(store, lesson)
    assert agents.read_text().startswith("Saved meanwhile.\n") and len(block(agents)) == 1
    assert len(rules.moves_of(store, lesson)) == 1


def test_an_edited_lesson_updates_its_line_but_not_a_persons_wording(cli, learn, agents):
    lesson = learn()
    cli("promote", lesson.id)
    cli("edit", lesson.id, "--summary", "Use bun")
    cli("promote", lesson.id)
    assert [line[:9] for line in block(agents)] == ["- Use bun"]
    agents.write_text(agents.read_text().replace("Use bun", "Bun, please"))
    for _ in range(2):
        assert "reworded" in cli("promote", lesson.id).err and "Bun, please" in agents.read_text()
    cli("promote", lesson.id, "--force")
    assert [line[:9] for line in block(agents)] == ["- Use bun"]


def test_a_teammates_lines_are_never_removed(cli, store, learn, agents):
    ours, shared = learn(), learn("Squash before merging", origin="sam")
    theirs = [f"- Use yarn. ({ours.id}, 0badcafe)", f"- Squash. ({shared.id}, {shared.uid[:8]})"]
    agents.write_text("\n".join([BEGIN, *theirs, END, ""]))
    cli("promote", ours.id)
    for lesson in (ours, shared):
        cli("demote", lesson.id)
        promote.erase(store, lesson)
    assert block(agents) == theirs


def test_a_rule_is_recalled_while_absent_and_by_hosts_that_do_not_load_it(cli, store, learn, agents):
    lesson, other_branch = learn(when=["pnpm installs"]), agents.read_bytes()
    cli("promote", lesson.id)
    promoted = agents.read_bytes()
    assert cli("recall", "pnpm installs", "--format", "json").json == []
    lesson = lessons.get(store, lesson.num)
    assert is_loaded_as_rule(store, lesson, "codex") and not is_loaded_as_rule(store, lesson, "gemini-cli")
    for absent in (other_branch, promoted.replace(b"- Use", b"<!-- Use").replace(b")\n", b") -->\n")):
        agents.write_bytes(absent)
        assert [hit["id"] for hit in cli("recall", "pnpm installs", "--format", "json").json] == [lesson.id]
    agents.write_bytes(promoted + b"x" * 40_000)
    assert is_loaded_as_rule(store, lesson, "codex")
    agents.write_bytes(b"x" * 40_000 + promoted)
    assert not is_loaded_as_rule(store, lesson, "codex")


def test_undo_walks_back_through_a_demotion_and_a_promotion(cli, learn, fresh, agents):
    lesson, original = learn(status="in_progress"), agents.read_bytes()
    cli("promote", lesson.id)
    promoted = agents.read_bytes()
    cli("demote", lesson.id)
    cli("undo")
    assert (agents.read_bytes(), fresh(lesson).rung, fresh(lesson).promoted_to) == (
        promoted,
        "rule",
        "AGENTS.md",
    )
    cli("undo")
    assert (agents.read_bytes(), fresh(lesson).status, fresh(lesson).promoted_to) == (
        original,
        "in_progress",
        "",
    )
    assert "Nothing to undo" in cli("undo").err


def test_forgetting_leaves_no_copy_and_other_changes_can_still_be_undone(cli, store, learn, root, agents):
    original = agents.read_bytes()
    secret, other = learn("Deploy from the zebra bastion only"), learn()
    steps = learn("Rotate the okapi keys", details="1. stop 2. swap 3. start")
    for lesson in (secret, other, steps):
        cli("promote", lesson.id)
    promote.erase(store, secret)
    promote.erase(store, steps)
    copies = b"".join({**everything(root / "learning/backups"), **everything(root / ".agents")}.values())
    assert b"zebra" not in copies + agents.read_bytes() and b"okapi" not in copies
    assert cli("undo").code == 0 and agents.read_bytes() == original


def test_a_shared_store_keeps_each_workspaces_rules_apart(cli, tmp_path):
    folders = [tmp_path.resolve() / name for name in ("a", "b")]
    shared = str(tmp_path.resolve() / "shared")
    places = [("--root", folder, "--learning-root", shared, "--format", "json") for folder in folders]
    id = cli("log-learning", "-s", "Sign each commit", "--scope", "global", *places[0]).json["id"]
    for place in places:
        cli("promote", id, *place)
    assert cli("demote", id, *places[0]).json["rung"] == "rule"
    assert [(folder / "AGENTS.md").exists() for folder in folders] == [False, True]
    with open_store(Workspace(str(folders[0]), shared), write=True) as store:
        promote.erase(store, lessons.find(store, id))
    assert not (folders[1] / "AGENTS.md").exists()


def test_a_full_disk_leaves_file_and_lesson_as_they_were(cli, learn, fresh, agents, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    lesson, original = learn(), agents.read_bytes()
    monkeypatch.setattr(disk, "stage", full)
    result = cli("promote", lesson.id)
    assert result.code == 1 and "No space left" in result.err
    assert (agents.read_bytes(), fresh(lesson).rung) == (original, "recall")


def test_a_kill_between_the_file_and_the_store_leaves_a_line_that_is_still_ours(cli, learn, fresh, agents):
    lesson, original = learn(), agents.read_bytes()
    code = (
        "import os; from lessonbook.cli.main import main; from lessonbook.files import journal\n"
        f"journal.prune = lambda _: os._exit(9); main(['promote', {lesson.id!r}])"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(lessonbook.__file__).parents[1])}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 9
    assert len(block(agents)) == 1 and fresh(lesson).rung == "recall"
    assert cli("demote", lesson.id).code == 0 and agents.read_bytes() == original


def test_promotions_at_the_same_time_all_land(workspace, learn, agents):
    def promote(lesson):
        with open_store(workspace, write=True) as own:
            rules_promote.promote(own, lesson, Request(to="AGENTS.md"))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(promote, [learn(f"Check thing {n}") for n in range(6)]))
    assert len(block(agents)) == 6
