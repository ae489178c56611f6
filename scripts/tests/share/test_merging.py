"""Two people and one folder: what travels, what adds up, and what goes to review."""

import itertools
import shutil

import pytest

from lessonbook.store import lessons

PIN = "Pin the compiler in every image"


@pytest.fixture
def uid(ann, sync):
    """A lesson that both have."""
    ann.log(PIN, "-p", "build:pin", "-d", "Builds drifted.")
    sync()
    return ann.only().uid


def test_a_lesson_is_one_stable_file_and_arrives_with_its_origin(ann, bob, folder, uid):
    assert len(list(folder.glob("*.md"))) == 1
    assert (ann.export()["written"], bob.export()["written"], bob.take()["merged"]) == ([], [], 0)
    assert (ann.only().origin, bob.only().origin, bob.only().id) == ("", "ann", ann.only().id)
    assert "shared by ann" in bob.cli("recall", "pin the compiler in the image", "--root", bob.root).out


def test_counts_add_up_however_often_they_are_exchanged(ann, bob, sync, uid):
    for who in (ann, bob, bob):
        who.log(PIN)
    sync()
    sync()
    assert ann.only().recurrence == 4
    bob("edit", uid, "--recurrence", "1")
    ann.log(PIN)
    sync()
    assert ann.only().recurrence == 2


def test_a_copied_store_counts_once(ann, bob, sync):
    ann("edit", ann.log(PIN), "--recurrence", "5")
    shutil.copytree(ann.root / "learning", bob.root / "learning")
    sync()
    bob.log(PIN)
    sync()
    assert ann.only().recurrence == 6


def test_a_restored_store_carries_on_from_its_published_counts(ann, sync, uid, tmp_path):
    shutil.copytree(ann.root / "learning", tmp_path / "backup")
    for _ in range(2):
        ann.log(PIN)
        sync()
    shutil.rmtree(ann.root / "learning")
    shutil.copytree(tmp_path / "backup", ann.root / "learning")
    ann.log(PIN)
    sync()
    assert ann.only().recurrence == 4


def test_the_same_words_logged_twice_become_one_lesson_until_forgotten(ann, bob, sync, folder_text):
    for who in (ann, bob, bob):
        who.log(PIN)
    sync()
    sync()
    (kept,) = (lesson for lesson in bob.lessons() if not lesson.superseded_by)
    assert kept.recurrence == 3
    bob("forget", kept.uid)
    sync()
    assert ann.lessons() == []
    assert PIN not in folder_text()


def test_one_file_imported_by_both_counts_once(ann, bob, sync, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"summary": "Sign every tag", "count": 4}')
    for who in (ann, bob):
        who("import", tmp_path / "a.jsonl")
    sync()
    assert [lesson.recurrence for lesson in ann.lessons() if not lesson.superseded_by] == [4]


def test_edits_to_different_fields_and_additions_all_hold(ann, bob, sync, uid, folder_text):
    ann.log(PIN, "-d", "Seen on arm.", "-w", "toolchain")
    bob.log(PIN, "-d", "Seen on mips.", "-w", "docker")
    ann("edit", uid, "--status", "resolved")
    bob("edit", uid, "--summary", "Pin gcc in every image")
    sync()
    lesson = ann.only()
    assert (lesson.summary, lesson.status, lesson.origin) == ("Pin gcc in every image", "resolved", "bob")
    assert sorted(lesson.details.split("\n\n")) == ["Builds drifted.", "Seen on arm.", "Seen on mips."]
    assert sorted(lesson.when) == ["docker", "toolchain"]
    assert ann("review", "list") == []


@pytest.fixture
def dispute(ann, bob, sync, uid):
    ann("edit", uid, "--summary", "Pin gcc 12")
    bob("edit", uid, "--summary", "Pin gcc 13")
    sync()
    (candidate,) = ann("review", "list")
    assert {candidate["summary"], ann.only().summary} == {"Pin gcc 12", "Pin gcc 13"}
    return candidate


@pytest.mark.parametrize(
    ("verdict", "outcome"),
    [
        (["accept"], "Pin gcc 12"),
        (["reject"], "Pin gcc 13"),
        (["accept", "--summary", "Pin both"], "Pin both"),
    ],
)
def test_one_persons_verdict_settles_a_disagreement_for_all(ann, bob, sync, dispute, verdict, outcome):
    ann("review", verdict[0], dispute["id"], *verdict[1:])
    sync()
    assert (bob.only().summary, bob("review", "list"), ann("review", "list")) == (outcome, [], [])


def test_a_disagreement_outlasts_other_edits_and_goes_with_its_lesson(ann, bob, sync, uid, dispute):
    bob("edit", uid, "--status", "in_progress")
    sync()
    assert [candidate["id"] for candidate in ann("review", "list")] == [dispute["id"]]
    bob("forget", uid)
    sync()
    assert ann("review", "list", "--status", "all") == []
    assert b"Pin gcc" not in (ann.root / "learning/memory_tree/chunks.db").read_bytes()


def test_a_shared_lesson_that_contradicts_ours_goes_to_review(ann, bob, sync):
    ours = ann.log("Always use tabs to indent the makefiles")
    bob.log("Never use tabs to indent the makefiles")
    sync()
    (candidate,) = ann("review", "list")
    theirs = ann("review", "accept", candidate["id"])["lesson"]
    sync()
    assert {lesson.id: lesson.superseded_by for lesson in ann.lessons()} == {ours: theirs, theirs: ""}
    assert bob("review", "list") == []


def test_superseding_each_other_leaves_one_in_force(ann, bob, sync, uid):
    ann.log("Vacuum the database weekly")
    sync()
    first, second = (lesson.uid for lesson in ann.lessons())
    ann("supersede", first, "--by", second)
    bob("supersede", second, "--by", first)
    sync()
    assert [bool(lesson.superseded_by) for lesson in ann.lessons()] == [False, True]


def test_forgetting_travels_and_takes_the_rule_with_it(ann, bob, sync, uid, folder_text):
    ann("promote", uid, "--to", "AGENTS.md")
    ann("edit", uid, "--details", "An edit made meanwhile.")
    bob("forget", uid)
    sync()
    assert ann.lessons() == []
    assert PIN not in folder_text() + "".join(path.read_text() for path in ann.root.glob("*.md"))


def test_a_guard_is_not_removed_from_afar(ann, bob, uid):
    with ann.store() as store:
        lesson = lessons.by_uid(store, uid)
        lesson.rung = "block"
        lessons.update(store, lesson)
    bob("forget", uid)
    bob.export()
    assert "has a guard" in ann.take()["warnings"][0]
    assert ann.only().rung == "block"


def test_a_rule_there_is_only_a_lesson_here(ann, bob, uid):
    ann("edit", uid, "--recurrence", "9")
    ann("promote", uid, "--to", "AGENTS.md")
    ann.export()
    bob.take()
    (bob.root / "AGENTS.md").write_text("# Rules\n")
    bob.attempt("maintain", "--apply", "--auto-promote")
    assert (bob.only().rung, bob.only().status, bob.only().recurrence) == ("recall", "pending", 9)
    assert (bob.root / "AGENTS.md").read_text() == "# Rules\n"


def test_the_order_of_imports_does_not_matter(ann, bob, person, uid, tmp_path):
    gone = ann.log("The staging host is called heron")
    ann.export(tmp_path / "1")
    ann("forget", gone)
    ann("edit", uid, "--summary", "Pin gcc 12", "--recurrence", "3")
    ann.export(tmp_path / "2")
    bob("edit", uid, "--summary", "Pin gcc 13", "--recurrence", "2")
    bob.export(tmp_path / "3")
    views = []
    for order in itertools.permutations("123"):
        reader = person("".join(order))
        for name in order:
            reader.take(tmp_path / name)
        views.append(reader.view())
        assert (reader.only().recurrence, len(reader("review", "list"))) == (4, 1)
    assert views == views[:1] * 6


def test_a_wording_changed_in_a_pull_request_is_an_edit(ann, bob, sync, folder, uid):
    for old, new in (("the compiler", "the linker"), ("the linker", "both tools")):
        (path,) = (path for path in folder.glob("*.md") if old in path.read_text())
        path.write_bytes(path.read_text().replace(old, new).replace("\n", "\r\n").encode("utf-8-sig"))
        sync()
        sync()
        assert (ann.only().summary, bob("review", "list")) == (f"Pin {new} in every image", [])


def test_a_rehearsal_changes_nothing(ann, bob, folder):
    ann.log(PIN)
    assert len(ann("share", "export", folder, "--dry-run")["written"]) == 3
    assert not folder.exists()
    ann.export()
    assert bob("share", "import", folder, "--dry-run")["imported"] == 1
    assert list(bob.root.iterdir()) == []
