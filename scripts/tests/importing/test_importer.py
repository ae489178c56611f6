import json
import os
import pty
import random
import subprocess
import sys

import pytest

from conftest import SCRIPTS
from lessonbook.importing import exports, importer, outline, sources
from lessonbook.store import lessons


def jsonl(path, *entries):
    path.write_text("".join((e if isinstance(e, str) else json.dumps(e)) + "\n" for e in entries))
    return path


def snapshot(store):
    return [tuple(row) for row in store.rows("SELECT * FROM lessons")]


def test_a_second_import_changes_nothing(cli, root, store):
    twice = {"type": "err", "summary": "Pin the compiler", "pattern": "build:pin"}
    path = jsonl(root / "a.jsonl", twice, {"summary": "Sign tags", "count": 3}, twice)
    first = cli("import", path, "--format", "json").json
    before = snapshot(store)
    second = cli("import", path, "--format", "json").json
    assert (first["imported"], first["merged"], second["imported"], second["merged"]) == (2, 1, 0, 3)
    assert snapshot(store) == before
    assert [lesson.recurrence for lesson in lessons.each(store)] == [2, 3]


def test_an_edited_lesson_is_not_imported_again(cli, root, store):
    path = jsonl(root / "a.jsonl", {"summary": "Pin the compiler", "count": 3})
    cli("import", path)
    cli("edit", next(lessons.each(store)).id, "--summary", "Pin gcc", "--recurrence", "1")
    cli("import", path)
    assert [(lesson.summary, lesson.recurrence) for lesson in lessons.each(store)] == [("Pin gcc", 1)]


def test_a_logged_lesson_is_recognised(cli, root, store):
    cli("log-learning", "-s", "Pin the compiler")
    result = cli("import", jsonl(root / "a.jsonl", {"summary": "pin the  compiler"}), "--format", "json")
    assert (result.json["merged"], [lesson.recurrence for lesson in lessons.each(store)]) == (1, [1])


@pytest.mark.parametrize("edited", [False, True])
def test_a_forgotten_lesson_stays_forgotten(cli, root, store, edited):
    path = jsonl(root / "a.jsonl", {"summary": "The staging host is called heron"})
    cli("import", path)
    id = next(lessons.each(store)).id
    if edited:
        cli("edit", id, "--summary", "Staging is heron")
    cli("export", "-o", "backup.md")
    assert cli("forget", id).code == 0
    result = cli("import", path, "backup.md", "--format", "json")
    assert (result.code, result.json["forgotten"], lessons.count(store)) == (0, 2, 0)


def test_rows_that_differ_in_one_thing_stay_apart(cli, root):
    base = {"type": "COR", "summary": "Restart worker 1", "details": "d", "pattern": "a:b", "area": "x"}
    changes = [{name: "LRN" if name == "type" else base[name] + "2"} for name in base]
    path = jsonl(root / "a.jsonl", base, *({**base, **change} for change in changes))
    assert cli("import", path, "--format", "json").json["imported"] == 6


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"summary": "cut', "not valid JSON"),
        ("[1, 2]", "expected an object"),
        ('{"details": "only"}', "no summary"),
        ('{"summary": 7}', "must be text"),
        ('{"summary": "x", "type": "WISH"}', '"WISH"'),
        ('{"summary": "x", "tags": {"a": 1}}', "list of texts"),
        ('{"summary": "%s"}' % ("x " * 3000), "limit is 4,000"),
        ('{"a": ' * 40 + "1" + "}" * 40, "nested"),
        ("[" * 100_000, "nested"),
        ("x" * (exports.MAX_LINE * 5), "more than 2,000,000"),
    ],
    ids=range(10),
)
def test_a_bad_line_is_reported_and_the_rest_imported(cli, root, line, reason):
    path = jsonl(root / "a.jsonl", {"summary": "Before"}, line, {"summary": "After"})
    result = cli("import", path, "--format", "json")
    (skipped,) = result.json["skipped"]
    assert (result.code, result.json["imported"], skipped["file"], skipped["line"]) == (1, 2, str(path), 2)
    assert reason in skipped["reason"]
    assert f"{path}:2: " in result.err


def test_a_bad_file_is_reported_and_the_rest_imported(cli, root):
    (root / "picture.md").write_bytes(random.Random(1).randbytes(5000))
    (root / "cut.db").write_bytes(b"SQLite format 3\0" + b"x" * 200)
    os.mkfifo(root / "pipe.md")
    (root / "empty").mkdir()
    bad = ["empty", "missing.md", "picture.md", "cut.db", "pipe.md"]
    result = cli("import", *bad, jsonl(root / "a.jsonl", {"summary": "Kept"}), "--format", "json")
    assert (result.code, result.json["imported"]) == (1, 1)
    assert [skipped["file"] for skipped in result.json["skipped"]] == bad


def test_nothing_is_created_for_a_rehearsal_or_a_missing_file(cli, root):
    assert cli("import", "missing.md").code == 1
    assert "Would import 1" in cli("import", jsonl(root / "a.jsonl", {"summary": "Kept"}), "--dry-run").out
    assert not (root / "learning").exists()


@pytest.mark.parametrize(
    "layout",
    [
        lambda entries: json.dumps(entries),
        lambda entries: json.dumps(entries, indent=2),
        lambda entries: json.dumps({"lessons": entries}, indent=2),
        lambda entries: "\n".join(json.dumps(entry, indent=1) for entry in entries),
        lambda entries: "".join(map(json.dumps, entries)),
    ],
)
def test_json_in_any_layout(cli, root, layout):
    (root / "a.json").write_text(layout([{"summary": "One"}, {"Summary": "Two", "tags": ["x"]}]))
    result = cli("import", "a.json", "--format", "json")
    assert (result.code, result.json["imported"]) == (0, 2)


@pytest.mark.parametrize(
    "written",
    [
        "20260325",
        "2026/3/25 23:30 -0800",
        "25 Mar 2026",
        "March 25th, 2026",
        "25.3.2026",
        "3/25/2026",
        1774440000000,
    ],
)
def test_a_date_in_any_plain_spelling(cli, root, store, written):
    cli("import", jsonl(root / "a.jsonl", {"summary": "Pin gcc", "date": written}))
    assert [(lesson.first_seen, lesson.extra) for lesson in lessons.each(store)] == [("2026-03-25", {})]


def test_an_ambiguous_date_is_kept_as_text_with_a_note(cli, root, store):
    result = cli("import", jsonl(root / "a.jsonl", {"summary": "Pin gcc", "date": "01/02/2026"}))
    assert (result.code, next(lessons.each(store)).extra) == (0, {"Created": "01/02/2026"})
    assert 'a.jsonl:1: Created is "01/02/2026" and not a date' in result.err


def test_no_secret_is_stored_or_echoed(cli, root):
    token = "ghp_" + "a1B2" * 9
    names = ("id", "summary", "details", "pattern", "area", "tags", "status", "other", "superseded_by")
    entries = [dict.fromkeys(names, token), {"summary": "x", token: "y", "password": "hunter" + "22"}]
    path = jsonl(root / "a.jsonl", *entries, {"summary": "x", "type": token})
    result = cli("import", path, "--format", "json")
    written = b"".join(file.read_bytes() for file in (root / "learning").rglob("*") if file.is_file())
    assert result.json["imported"] == 2
    for secret in (token[4:].lower(), "hunter" + "22"):
        assert secret not in (written.decode("latin-1") + result.out + result.err).lower()


def test_an_interrupted_import_is_finished_by_running_it_again(root, store, monkeypatch):
    monkeypatch.setattr(importer, "_BATCH_ROWS", 4)
    path = str(jsonl(root / "a.jsonl", *({"summary": f"Lesson {n % 7}"} for n in range(14))))

    def interrupt(done, total):
        if done == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        importer.run([path], lambda: store, interrupt)
    importer.run([path], lambda: store, lambda *_: None)
    assert [lesson.recurrence for lesson in lessons.each(store)] == [2] * 7


def test_a_terminal_sees_progress(root):
    jsonl(root / "a.jsonl", {"summary": "One"})
    program = (
        "import itertools, time; time.monotonic = itertools.count().__next__\n"
        "from lessonbook.cli.main import main; main(['import', 'a.jsonl'])"
    )
    ours, theirs = pty.openpty()
    env = {**os.environ, "PYTHONPATH": str(SCRIPTS)}
    subprocess.run([sys.executable, "-c", program], stderr=theirs, stdout=theirs, env=env, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        assert b"Importing: 1 of 1" in screen.read(4096)


PIECES = [
    "# Lessons", "## [ERR-20260301-001] x", "## [LRN-20260301-002]", "### Summary", "### Metadata", "---",
    "### LRN-20260301-001 (2026-03-01)", "- **Type**: LRN", "- **Summary**: Pin it", "- **Uid**: 12", "", "",
    "- Recurrence-Count: 3", "**Logged**: 2026-02-30", "**Status**: done", "| Mistake | Fix |", "|---|---|",
    "| a | b | c |", "- Use the lock", "  - nested", "1. 先备份", "<!--", "-->", "===", "## Rule", "prose",
    '{"summary": "s", "count": 1e999}', '{"summary": "\\ud800", "created": 1e30}', "[", "]", "{", "\0", "|",
    '{"summary": "t", "tier": [], "uid": "0123456789ab", "extra": {"a": null}}', "- **Mistake**: m", "```",
    "- **Rule**:",
]  # fmt: skip


@pytest.mark.parametrize("suffix", ["md", "jsonl"])
def test_any_jumble_of_lines_imports_once(root, store, suffix, rolled_back):
    rng = random.Random(5)
    for number in range(150):
        path = root / f"{number}.{suffix}"
        path.write_text("\n".join(rng.choices(PIECES, k=rng.randint(0, 25))))
        with rolled_back(store):
            first = importer.run([str(path)], lambda: store, lambda *_: None)
            before = snapshot(store)
            second = importer.run([str(path)], lambda: store, lambda *_: None)
            assert (snapshot(store), second.skipped) == (before, first.skipped), path.read_text()
            assert first.as_dict()["imported"] == len(before)


def test_a_shared_folder_is_pointed_to_its_own_command(cli):
    cli("log-learning", "-s", "Warm the cache first")
    cli("share", "export", "team")
    assert "learnings share import team" in cli("import", "team").err


@pytest.mark.parametrize(("kept_bytes", "times"), [(2**20, 1), (0, 2)])
def test_a_file_is_parsed_once_unless_it_is_too_large_to_keep(
    store, tmp_path, monkeypatch, kept_bytes, times
):
    path, parsed, parse = tmp_path / "lessons.md", [], outline.parse
    path.write_text("- Run the linter before committing.\n- Never push to main on a Friday.\n")
    monkeypatch.setattr(sources, "_KEPT_BYTES", kept_bytes)
    monkeypatch.setattr(outline, "parse", lambda text: parsed.append(text) or parse(text))
    report = importer.run([str(path)], lambda: store, lambda *_: None)
    assert (report.outcomes[importer.IMPORTED], len(parsed)) == (2, times)


def test_an_older_export_keeps_the_fields_of_an_entry_that_was_promoted_twice():
    fields = exports.block_fields([
        "### LRN-20260301-001 (2026-03-05)",
        "- **Summary**: Take the lock first",
        "- **Details**: Two writers met.",
        "- **Recurrence-Count**: 3",
        "- **Status**: promoted",
        "- **Promoted-To**: TOOLS.md",
        "- **Promoted-To**: AGENTS.md",
        "- **Chunk-ID**: 0123456789ab",
    ])  # fmt: skip
    assert fields["details"] == "Two writers met."
    assert (fields["recurrence"], fields["status"], fields["promoted_to"]) == ("3", "promoted", "AGENTS.md")
