import errno
import json
import os
import stat
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

import lessonbook
from folders import snapshot
from lessonbook import atomic
from lessonbook.atomic import locked
from lessonbook.errors import LessonbookError
from lessonbook.files import block, disk, journal, undo, writer
from lessonbook.files.block import Block
from lessonbook.files.change import Change, Edit, read

RULE = block.rule_line("Use pnpm.", "LRN-20260301-001", "a" * 32)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def change(contents):
    return Change(
        "test", "A test", [Edit(str(path), read(str(path)), data) for path, data in contents.items()]
    )


def add_rule(workspace, path):
    block = Block(read(str(path)) or b"", path.name)
    block.add(RULE)
    return writer.apply(workspace, change({path: block.encode()}))


def undo_last(workspace):
    undo.undo(workspace, undo.find(workspace).id)


def users_files(root):
    return snapshot(root, without="learning")


def in_process(workspace, code):
    prelude = (
        "import os, sys\n"
        "from lessonbook.files import disk, journal, undo, writer\n"
        "from lessonbook.files.change import Change, Edit, read\n"
        "from lessonbook.workspace import locate\n"
        "workspace = locate(sys.argv[1], None)\n"
        "os.chdir(sys.argv[1])\n"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(lessonbook.__file__).parent.parent)}
    return subprocess.Popen([sys.executable, "-c", prelude + code, workspace.root], env=environment)


def test_a_change_of_several_files_is_undone_with_its_folders(workspace, root):
    (root / "a.md").write_bytes(b"one\r\n")
    (root / "gone.sh").write_bytes(b"exit\n")
    (root / "gone.sh").chmod(0o750)
    before, mode = users_files(root), (root / "gone.sh").stat().st_mode
    planned = change({root / "a.md": b"two\n", root / "gone.sh": None, root / "x/y/new.md": b"new"})
    assert "--- a.md\n+++ a.md\n@@ -1 +1 @@\n-one\n+two\n" in planned.diff(workspace.root)
    writer.apply(workspace, planned)
    assert (root / "x/y/new.md").read_bytes() == b"new" and not (root / "gone.sh").exists()
    undo_last(workspace)
    assert users_files(root) == before and (root / "gone.sh").stat().st_mode == mode


def test_undo_walks_back_one_change_at_a_time(workspace, root):
    for data in (b"1", b"2", b"3"):
        writer.apply(workspace, change({root / "a": data}))
    for expected in (b"2", b"1", None):
        undo_last(workspace)
        assert read(str(root / "a")) == expected
    assert [entry.state for entry in journal.history(workspace)] == ["undone"] * 3
    with pytest.raises(LessonbookError, match="Nothing to undo"):
        undo_last(workspace)


@posix_only
def test_link_mode_and_owner_survive_and_backups_are_private(workspace, root):
    real = root / "real.md"
    real.write_bytes(b"old")
    real.chmod(0o640)
    owner = (1234, 1234) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(real, *owner)
    (root / "link.md").symlink_to("real.md")
    entry = writer.apply(workspace, change({root / "link.md": b"new"}))
    assert (root / "link.md").is_symlink() and real.read_bytes() == b"new"
    assert (stat.S_IMODE(real.stat().st_mode), real.stat().st_uid, real.stat().st_gid) == (0o640, *owner)
    assert Path(entry.backup(0, "before")).read_bytes() == b"old"
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path(entry.folder).iterdir()} == {0o600}
    assert Path(entry.folder, "../.gitignore").read_text() == "*\n"


def test_an_edit_between_reading_and_writing_is_kept(workspace, root):
    planned = change({root / "b": b"ours", root / "a": b"ours"})
    (root / "a").write_bytes(b"theirs")
    with pytest.raises(writer.FileChanged):
        writer.apply(workspace, planned)
    assert read(str(root / "a")) == b"theirs" and not (root / "b").exists()


def test_an_edit_at_the_last_moment_is_kept(workspace, root, monkeypatch):
    stage = disk.stage
    monkeypatch.setattr(disk, "stage", lambda *args: (stage(*args), (root / "a").write_bytes(b"theirs")))
    before = users_files(root)
    with pytest.raises(writer.FileChanged):
        writer.apply(workspace, change({root / "b": b"ours", root / "a": b"ours"}))
    assert users_files(root) == {**before, "a": b"theirs"} and not journal.history(workspace)


def test_a_failed_check_restores_every_file(workspace, root):
    (root / "a").write_bytes(b"old")
    before = users_files(root)

    def verify(entry):
        assert (root / "sub/b").read_bytes() == b"new"
        (root / "a").write_bytes(b"reformatted")
        return "The front matter is broken"

    with pytest.raises(writer.VerificationFailed, match="front matter"):
        writer.apply(workspace, change({root / "a": b"new", root / "sub/b": b"new"}), verify=verify)
    assert users_files(root) == before and not journal.history(workspace)


@pytest.mark.parametrize("writes", range(7))
def test_a_disk_that_fills_at_any_write_changes_nothing(workspace, root, monkeypatch, writes):
    (root / "a").write_bytes(b"old")
    before, write_new, room = users_files(root), disk.write_new, iter([True] * writes + [False])

    def filling(path, data, mode, sync=True):
        fits = next(room, True)
        write_new(path, data if fits else data[:1], mode)
        if not fits:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(disk, "write_new", filling)
    monkeypatch.setattr(atomic, "write_new", filling)
    with pytest.raises(LessonbookError, match="No space left"):
        writer.apply(workspace, change({root / "a": b"new", root / "sub/b": b"new"}))
    assert users_files(root) == before and not journal.history(workspace)


def test_a_read_only_file_is_refused(workspace, root):
    (root / "a").write_bytes(b"old")
    (root / "a").chmod(0o444)
    with pytest.raises(LessonbookError, match="read-only"):
        writer.apply(workspace, change({root / "a": b"new"}))
    assert (root / "a").read_bytes() == b"old"


@pytest.mark.parametrize("renames", range(7))
def test_a_kill_before_any_rename_is_recovered(workspace, root, renames):
    (root / "a").write_bytes(b"old")
    before = users_files(root)
    code = (
        f"left, replace = iter(range({renames})), os.replace\n"
        "os.replace = lambda *names: os._exit(9) if next(left, None) is None else replace(*names)\n"
        "edits = [Edit('a', b'old', b'new'), Edit('sub/b', None, b'new')]\n"
        "writer.apply(workspace, Change('test', 'Killed', edits))"
    )
    assert in_process(workspace, code).wait() == 9
    assert (root / "a").read_bytes() in (b"old", b"new")
    writer.recover(workspace)
    assert users_files(root) == before and not journal.history(workspace)


def test_parallel_writers_lose_nothing(workspace, root):
    code = (
        "for _ in range(5):\n"
        "    while True:\n"
        "        old = read('a')\n"
        "        try:\n"
        "            writer.apply(workspace, Change('test', 'Add', [Edit('a', old, (old or b'') + b'x')]))\n"
        "            break\n"
        "        except writer.FileChanged:\n"
        "            pass\n"
    )
    workers = [in_process(workspace, code) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0] * 3
    assert (root / "a").read_bytes() == b"x" * 15


def test_a_held_lock_is_reported(root):
    path = str(root / "lock")
    with locked(path), pytest.raises(LessonbookError, match="Another Lessonbook"), locked(path, wait=0):
        pass


def test_backups_are_bounded(workspace, root, monkeypatch):
    monkeypatch.setattr(journal, "KEPT_CHANGES", 3)
    for number in range(5):
        writer.apply(workspace, change({root / "a": b"%d" % number}))
    assert len(journal.history(workspace)) == 3
    monkeypatch.setattr(journal, "KEPT_BYTES", 1)
    newest = writer.apply(workspace, change({root / "a": b"last"}))
    assert [entry.id for entry in journal.history(workspace)] == [newest.id]


def test_undo_after_an_edit_elsewhere_removes_only_our_line(workspace, root):
    path = root / "AGENTS.md"
    path.write_bytes(b"# Notes\n")
    add_rule(workspace, path)
    path.write_bytes(b"New first line\n" + path.read_bytes())
    undo_last(workspace)
    assert path.read_bytes() == b"New first line\n# Notes\n"


def test_undo_refuses_to_lose_an_edit(workspace, root):
    rule = add_rule(workspace, root / "AGENTS.md")
    writer.apply(workspace, change({root / "settings.json": b"{}"}))
    (root / "settings.json").write_bytes(b'{"mine": 1}')
    (root / "AGENTS.md").write_bytes((root / "AGENTS.md").read_bytes().replace(b"pnpm", b"pnpm 9"))
    before = users_files(root)
    with pytest.raises(LessonbookError, match=r"settings\.json was edited after"):
        undo_last(workspace)
    with pytest.raises(LessonbookError, match=r"AGENTS\.md, line 3"):
        undo.undo(workspace, rule.id)
    assert users_files(root) == before


def test_damage_in_the_journal_is_named_and_never_restored(workspace, root):
    writer.apply(workspace, change({root / "a": b"1"}))
    entry = writer.apply(workspace, change({root / "a": b"2"}))
    Path(entry.backup(0, "before")).write_bytes(b"rot")
    with pytest.raises(LessonbookError, match="missing or damaged"):
        undo_last(workspace)
    Path(entry.manifest).write_text("{")
    with pytest.raises(LessonbookError, match="last change is unknown"):
        undo_last(workspace)
    assert (root / "a").read_bytes() == b"2"


@posix_only
def test_a_manifest_from_a_clone_cannot_reach_outside_the_project(workspace, root, tmp_path_factory):
    outside = tmp_path_factory.mktemp("elsewhere") / "profile"
    manifest = Path(writer.apply(workspace, change({outside: b"mine"})).manifest)
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "state": "prepared"}))
    manifest.chmod(0o644)
    writer.apply(workspace, change({root / "a": b"1"}))
    assert outside.read_bytes() == b"mine"


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
@pytest.mark.parametrize("content", [b"o", b"old, and more"])
def test_a_hard_link_is_kept(workspace, root, names, content):
    (root / "a").write_bytes(b"old")
    os.link(root / "a", root / "b")
    entry = writer.apply(workspace, change({root / name: content for name in names}))
    assert (root / "b").read_bytes() == content and (root / "a").samefile(root / "b")
    # What a kill between the steps of writing in place leaves.
    (root / "a").write_bytes(b"old" + content[3:])
    entry.state = journal.PREPARED
    journal.save(entry)
    writer.recover(workspace)
    assert users_files(root) == {"a": b"old", "b": b"old"}


@pytest.mark.parametrize(
    ("before", "added", "is_refused"),
    [
        ("# 规则\n不要提交密钥\n".encode("gbk"), "备份数据库\n", True),
        ("# Café\n".encode("cp1252"), "Déjà vu\n", True),
        ("规则\nRules\n".encode("utf-16-le"), "Plain\n", True),
        ("# Café\n".encode("cp1252"), "Plain\n", False),
        ("# 规则\n".encode() + b"\xe9\n", "备份数据库\n", False),
    ],
)
def test_two_encodings_are_never_mixed(workspace, root, before, added, is_refused):
    (root / "a.md").write_bytes(before)
    with pytest.raises(LessonbookError, match="not in UTF-8") if is_refused else nullcontext():
        writer.apply(workspace, change({root / "a.md": before + added.encode()}))
    assert ((root / "a.md").read_bytes() == before) == is_refused
