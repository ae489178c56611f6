"""What must not leave a machine, and what a folder must not be able to do to one."""

import json
import os
import random

import pytest

from lessonbook.errors import LessonbookError
from lessonbook.jobs.forget import forget
from lessonbook.share import folder as shared_folder
from lessonbook.share import lesson_file, versions
from lessonbook.share.versions import FIELDS, TEXTS, Version
from lessonbook.store import candidates
from lessonbook.store.candidates import Candidate, Evidence


@pytest.mark.parametrize(
    "quoted",
    [
        {"kind": "correction"},
        {
            "kind": "failure_fix",
            "command": "make okapi",
            "error": "okapi:\n\nno rule",
            "fix": "make -B okapi",
        },
        {"kind": "correction", "details": "The agent had said: okapi is fine\nokapi again"},
    ],
)
def test_transcript_text_stays_and_survives_a_teammates_edit(ann, bob, folder_text, quoted):
    with ann.store() as store:
        candidate = candidates.add(store, Candidate(summary="no, the okapi client hates that", **quoted))[0]
        candidates.add_evidence(
            store, candidate, Evidence("k", "s1", source="/t/okapi.jsonl", excerpt="okapi")
        )
        candidates.add(store, Candidate("preference", "an okapi that nobody has reviewed"))
    ann("review", "accept", candidate.id, "--summary", "Rebuild from scratch")
    ann.cli("ingest", "-k", "chat", "--root", ann.root, stdin="a chat about the okapi")
    assert ann.export()["lessons"] == 1
    bob.take()
    bob("edit", bob.only().id, "--details", "Caches go stale.")
    bob.export()
    ann.take()
    ann("edit", bob.only().uid, "--status", "resolved")
    ann.export()
    (details,) = (lesson.details for lesson in ann.lessons() if lesson.type != "DOC")
    assert "Caches go stale." in details
    assert "okapi" in details
    assert "okapi" not in folder_text()


def test_no_home_path_leaves_and_ours_keeps_its_own(ann, bob, home, folder_text):
    details = f"See {home}/.npmrc and {ann.root}/src/app.py"
    ann.log("Read /Users/okapi/notes first", "-d", details, "-g", f"{home}/x/*.py", "--force")
    for step in (ann.export, bob.take, bob.export, ann.take):
        step()
    assert (bob.only().summary, bob.only().details) == ("Read ~/notes first", "See ~/.npmrc and ./src/app.py")
    assert str(home.parent) not in folder_text()
    assert ann.only().details == details


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`/home/ann/x` PATH=/root/bin:/home/b", "`~/x` PATH=~/bin:~"),
        (r"C:\Users\Ann Lee\x, c:/users/ann/y, /mnt/c/Users/ann/z", r"~\x, ~/y, ~/z"),
        ("file:///Users/ann/a -I/home/ann/include 见/home/ann/x", "file://~/a -I~/include 见~/x"),
        ("https://example.test/home/page src/home/index.ts /rooted", None),
    ],
)
def test_homes_are_known_in_any_spelling(text, expected):
    assert versions.without_homes(text) == (expected or text)


def test_another_projects_lessons_stay_out_of_a_shared_roots_export(ann, bob, folder, folder_text, tmp_path):
    common = ("--learning-root", tmp_path / "common")
    bob.log("The okapi client pays late", *common)
    bob.log("Sign every tag", "--scope", "global", *common)
    assert ann("share", "export", folder, *common)["lessons"] == 1
    assert "okapi" not in folder_text()


def swap(old, new):
    return lambda path, good: path.write_text(good.replace(old, new, 1))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda path, good: path.symlink_to(path.parent.parent / "outside.md"), "link"),
        (lambda path, good: os.mkfifo(path), "pipe"),
        (lambda path, good: path.mkdir(), "folder"),
        (lambda path, good: path.write_text(good + "x" * shared_folder.MAX_LESSON_FILE), "too large"),
        (lambda path, good: path.write_bytes(random.Random(1).randbytes(900)), "UTF-8"),
        (lambda path, good: path.write_text(good + "<" * 7 + " HEAD\na\n" + "=" * 7 + "\nb\n"), "conflict"),
        (lambda path, good: path.write_text("# Notes\n"), "front matter"),
        (swap('uid: "', 'uid: "../../'), "uid"),
        (swap("lessonbook: 1", "lessonbook: 2"), "newer"),
        (swap('"LRN"', '"DOC"'), "type"),
        (swap('"pending"', '"promoted"'), "status"),
        (swap("by:", "tags: " + "[" * 50_000 + "\nby:"), "JSON"),
        (swap("by:", 'edits: {"summary": {"00000000": -1}}\nby:'), "edits"),
        (swap("Sign every tag", ""), "no text"),
        (swap("Sign every tag", "x " * 3000), "limit"),
    ],
)
def test_a_bad_file_is_reported_and_skipped(ann, bob, folder, spoil, reason):
    ann.log("Sign every tag")
    ann.export()
    good = next(folder.glob("*.md")).read_text()
    (folder.parent / "outside.md").write_text(good.replace("Sign", "Outside"))
    spoil(folder / "bad.md", good)
    result = bob.attempt("share", "import", folder)
    (skipped,) = result.json["skipped"]
    assert (result.code, skipped["file"], bob.only().summary) == (1, str(folder / "bad.md"), "Sign every tag")
    assert reason in skipped["reason"]


def test_a_file_cannot_name_a_rung_a_path_or_no_origin_and_its_secrets_go(ann, bob, folder):
    ann.log("Sign every tag")
    ann.export()
    path, token = next(folder.glob("*.md")), "ghp_" + "a1B2" * 9
    extra = 'by: ""\nrung: "block"\npromoted_to: "../x.md"'
    path.write_text(path.read_text().replace('by: "ann"', extra).replace('id: "LRN', 'id: "../') + token)
    bob.take()
    lesson = bob.only()
    assert (lesson.rung, lesson.promoted_to, lesson.origin, lesson.id[:4]) == (
        "recall",
        "",
        "unknown",
        "LRN-",
    )
    assert token.encode() not in (bob.root / "learning/memory_tree/chunks.db").read_bytes()


def test_a_uid_that_starts_another_is_a_lesson_of_its_own(ann, bob, folder):
    ann.log("Sign every tag")
    ann.export()
    text, uid = next(folder.glob("*.md")).read_text(), ann.only().uid
    (folder / "short.md").write_text(text.replace(uid, uid[:12]).replace("Sign", "Push"))
    assert (bob.take()["imported"], bob.export()["lessons"]) == (2, 2)


def test_a_bad_count_costs_only_its_line(ann, bob, folder):
    ann("edit", ann.log("Sign every tag"), "--recurrence", "3")
    ann.export()
    path = next(folder.glob("*.tally"))
    path.write_text(f"../x forgotten\n{path.read_text()}")
    assert [skipped["line"] for skipped in bob.attempt("share", "import", folder).json["skipped"]] == [1]
    assert bob.only().recurrence == 3


def test_an_export_writes_through_no_link(ann, folder, tmp_path):
    id = ann.log("Sign every tag")
    ann.export()
    outside = tmp_path / "outside"
    outside.write_text("mine")
    for path in list(folder.iterdir()):
        path.unlink()
        path.symlink_to(outside)
    ann("forget", id)
    assert ann.attempt("share", "export", folder).code == 1
    assert outside.read_text() == "mine"


def test_any_text_comes_back_from_its_file():
    rng = random.Random(2)
    pieces = [
        "## Details",
        "\\## Lesson",
        "\\",
        "---",
        "<" * 7 + " a",
        "=" * 7,
        "",
        "  x ",
        "先",
        '"',
        "uid: 1",
    ]
    for _ in range(300):
        free = (*TEXTS, "pattern", "tags")
        values = {name: versions.normalised(name, "\n".join(rng.choices(pieces, k=4))) for name in free}
        values = {**dict.fromkeys(FIELDS, ""), **values, "type": "ERR", "status": "pending"}
        values["summary"] = values["summary"] or "s"
        version = Version("ab" * 16, "ERR-20260301-001", "Ann", values, {"tags": {"0123abcd": 2}})
        assert lesson_file.parse(lesson_file.render(version)) == (version, False)


def test_only_folders_in_the_users_own_config_are_trusted(ann, bob, folder, home):
    ann.log("Sign every tag")
    ann.export()
    assert bob.attempt("share", "import", folder, "--trust").code == 1
    bob("init")
    with bob.store() as store:
        assert shared_folder.import_trusted(store, forget) == []
        bob("share", "import", folder, "--trust")
        ann.log("Vacuum the database weekly")
        ann.export()
        assert [report.summary() for report in shared_folder.import_trusted(store, forget)] == ["1 new"]
        folder.rename(home / "moved")
        assert "cannot read" in shared_folder.import_trusted(store, forget)[0].skipped[0].reason
        (home / ".config/lessonbook/config.json").write_text(json.dumps({"share": {"trusted": ["lessons"]}}))
        with pytest.raises(LessonbookError, match="absolute"):
            shared_folder.import_trusted(store, forget)
