import json
import random
import shutil
import subprocess

import pytest

from conftest import SCRIPTS
from lessonbook.lesson import RUNGS, STATUSES, TYPES, Lesson
from lessonbook.store import lessons
from lessonbook.store.database import open_store
from lessonbook.workspace import Workspace

AWKWARD = [
    "words", "- **Status**: resolved", "### LRN-20260101-001 (2026-01-01)", "- **Uid**: 1", "```", "---",
    "  indented", "", "a, b", "]", "<!-- x", '"q" \\', "先备份", "🙂", "trailing  ", "YYYY-MM-DD", "\ttab",
]  # fmt: skip


def random_lesson(rng):
    def text():
        return "\n".join(rng.choices(AWKWARD, k=rng.randint(0, 4)))

    texts = ("details", "correct", "pattern", "area", "signature", "command", "fix", "promoted_to", "origin")
    return Lesson(
        rng.choice((*TYPES, "DOC")), f"s{text()}", **{name: text() for name in (*texts, "source")},
        **{name: [text(), text()] for name in ("tags", "when", "globs", "wordings")},
        extra={"Priority": text()}, standing=rng.random() < 0.5, status=rng.choice(STATUSES),
        rung=rng.choice(RUNGS), tier=rng.choice(("hot", "warm", "cold")), recurrence=rng.randint(0, 9),
        scope=rng.choice(("", "global")), first_seen="2026-01-02", last_seen=f"2026-02-1{rng.randint(0, 9)}",
        created_at=1.7e9 + rng.random() * 1e7, updated_at=1.8e9 + rng.random(),
    )  # fmt: skip


def contents(store):
    names = [name for name in Lesson.__slots__ if name != "num"]
    return {lesson.uid: {name: getattr(lesson, name) for name in names} for lesson in lessons.each(store)}


@pytest.mark.parametrize("form", ["text", "json", "database"])
def test_every_field_survives_a_round_trip(cli, store, tmp_path, form):
    rng = random.Random(3)
    with store.transaction():
        stored = [lessons.insert(store, random_lesson(rng)) for _ in range(60)]
        stored[0].superseded_by = stored[1].id
        lessons.update(store, stored[0])
        lessons.insert(store, lessons.get(store, stored[2].num))  # as --force leaves it
    path = store.workspace.database if form == "database" else tmp_path / "export"
    if form != "database":
        assert f"Wrote 61 entries to {path}" in cli("export", "--format", form, "-o", path).out
    before = contents(store)
    for root in (tmp_path / "other", store.workspace.root):
        assert cli("import", path, "--root", root).code == 0
        with open_store(Workspace(str(root))) as copy:
            assert contents(copy) == before


def test_a_successor_is_followed_when_its_id_is_taken(cli, store, tmp_path):
    old, new = (
        cli("log-learning", "-s", text, "--format", "json").json["id"] for text in ("Use yarn", "Pin gcc")
    )
    cli("supersede", old, "--by", new)
    cli("export", "-o", "all.md")
    for text in ("Sign tags", "Vacuum weekly"):
        cli("log-learning", "-s", text, "--root", tmp_path)
    cli("import", "all.md", "--root", tmp_path)
    found = {entry["summary"]: entry for entry in cli("export", "--format", "json", "--root", tmp_path).json}
    assert found["Use yarn"]["superseded_by"] == found["Pin gcc"]["id"] != new


def test_a_later_export_brings_its_edits_and_an_earlier_one_undoes_none(cli, tmp_path, set_time):
    for day, change in (("01", ("log-learning",)), ("03", ("edit", "LRN-20260301-001"))):
        set_time(f"2026-03-{day}")
        cli(*change, "-s", f"Wording {day}")
        cli("export", "-o", f"{day}.md")
    set_time("2026-03-09")
    for name in ("01.md", "03.md", "01.md"):
        cli("import", name, "--root", tmp_path)
    assert [e["summary"] for e in cli("export", "--format", "json", "--root", tmp_path).json] == [
        "Wording 03"
    ]


def test_the_export_has_topics_then_entries_newest_first(cli, set_time):
    for day, text in (("01", "Pin the compiler"), ("02", "Cache the modules")):
        set_time(f"2026-03-{day}")
        cli("log-learning", "-s", text, "-p", f"build:{day}")
    cli("ingest", "-k", "document", stdin="Outage notes\n\nThe relay dropped packets.")
    cli("process-jobs")
    head, entries = cli("export").out.split("## Entries (3)")
    assert head.startswith("# Memory (SQLite-backed export)\n")
    assert "- **pattern-key:build** (2)\n  - Cache the modules\n" in head
    assert entries.index("relay dropped") < entries.index("Cache the") < entries.index("Pin the")
    assert {"id", "chunk_id", "type", "status", "content"} <= cli("export", "--format", "json").json[0].keys()


def test_an_empty_workspace_exports_nothing_and_stays_empty(cli, root):
    assert (cli("export", "--format", "json").json, list(root.iterdir())) == ([], [])


def test_an_export_that_was_cut_off_says_so(cli, root, tmp_path):
    cli("log-learning", "-s", "Pin the compiler")
    (root / "cut.md").write_text(cli("export").out[:-90])
    result = cli("import", "cut.md", "--root", tmp_path)
    assert result.code == 1
    assert "cut off" in result.err


def test_neither_a_folder_nor_the_database_is_overwritten(cli, store):
    for target in (".", store.workspace.database):
        assert cli("export", "-o", target).code == 1
    assert lessons.count(store) == 0


def test_the_script_works_without_exec_bits_from_a_path_with_spaces(cli, root, tmp_path):
    cli("log-learning", "-s", "Pin the compiler")
    folder = tmp_path / "my skills"
    folder.mkdir()
    for name in ("learning-export.sh", "learnings.py"):
        shutil.copyfile(SCRIPTS / name, folder / name)
    (folder / "lessonbook").symlink_to(SCRIPTS / "lessonbook")
    done = subprocess.run(["sh", folder / "learning-export.sh"], capture_output=True, text=True)
    assert f"[learning-export] wrote {root}/learning/memory-export.md\n" in done.stdout, done.stderr
    assert "Pin the compiler" in (root / "learning/memory-export.md").read_text()
    assert json.loads((root / "learning/status.json").read_text())["total_chunks"] == 1
