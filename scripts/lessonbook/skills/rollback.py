"""Reading a change's manifest, ours or hermes-curator-evolver's, and the drill of its rollback."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from lessonbook import atomic, clock, git
from lessonbook.errors import LessonbookError
from lessonbook.files import journal, undo, writer
from lessonbook.files.change import inside, read, sha256
from lessonbook.files.journal import Entry, FileRecord
from lessonbook.files.skill_file import FILE
from lessonbook.files.undo import Refused
from lessonbook.text.decode import decode
from lessonbook.workspace import Workspace, locate

KIND = "skill"  # of a change in the journal
PASS, FAIL = "pass", "fail"
_NO_APPLY, _PASSED = "no-prior-apply", "restore-drill-passed"

REPORT = "restore-drill-report.json"


def load(manifest: str) -> Entry:
    """The change in a manifest.json, or in the folder that holds one."""
    path = os.path.realpath(os.path.expanduser(manifest))
    path = os.path.join(path, "manifest.json") if os.path.isdir(path) else path
    if not os.path.isfile(path):
        raise Refused(
            "manifest-not-found", f"{path} does not exist. `learnings undo --list` shows the changes"
        )
    try:
        fields = json.loads(read(path) or b"")
        entry = (
            _from_curator(path, fields) if "target_path" in fields else journal.load(os.path.dirname(path))
        )
        if entry.manifest != path or not entry.files or not isinstance(entry.notes, dict):
            raise ValueError("it is not a change's manifest.json")
    except journal.UNUSABLE as error:
        raise Refused(
            "manifest-not-readable", f"{path} is damaged, or is not a manifest of yours ({error})"
        ) from None
    return entry


class _CuratorEntry(Entry):
    """That plugin keeps the old file beside its manifest, and of the new files only their hashes."""

    def backup(self, index: int, side: str) -> str:
        file = self.files[index]
        if side == "before" and file.before_sha256:
            return os.path.join(self.folder, os.path.basename(file.path))
        return file.path if side == "after" and file.after_sha256 else super().backup(index, side)


def _from_curator(manifest: str, fields: dict[str, Any]) -> Entry:
    # A relative path is from where the plugin ran, which its own backup's path tells if that is relative too.
    folder, copy = os.path.dirname(manifest), os.path.normpath(os.path.dirname(fields["backup_path"]))
    ran_in = folder.removesuffix(copy) if folder.endswith(os.sep + copy) else ""
    target = os.path.abspath(os.path.join(ran_in, fields["target_path"]))
    skill = os.path.dirname(target)
    files = [FileRecord(target, str(fields["original_sha256"]), fields["new_sha256"], None)]
    for each in fields.get("support_files") or ():
        files.append(FileRecord(os.path.join(skill, each["path"]), None, each["sha256"], None))
    is_skill = os.path.basename(target) == FILE and all(inside(file.path, skill) for file in files[1:])
    if not is_skill or git.arrived(manifest):
        raise ValueError("it names files outside a skill, or came with a clone")
    for file in files:
        file.after_sha256 = file.after_sha256 if sha256(read(file.path)) == file.after_sha256 else None
    summary = f"hermes-curator-evolver's edit of the skill {os.path.basename(skill)}"
    return _CuratorEntry(folder, skill, 0.0, undo.FOREIGN, summary, files, [])


def workspace_of(entry: Entry, learning_root: str | None = None) -> Workspace:
    """The workspace that made a change, wherever the command is run now."""
    changes = os.path.dirname(entry.folder)
    around = os.path.dirname(os.path.dirname(changes))
    is_journal = journal.directory(Workspace(entry.root, around)) == changes
    return locate(entry.root, around if is_journal else learning_root)


@dataclass(frozen=True)
class DrillState:
    """Whether the last change to a skill has passed a drill."""

    reason: str
    manifest: str = ""

    @property
    def allows_write(self) -> bool:
        return self.reason in (_NO_APPLY, _PASSED)

    @property
    def remedy(self) -> str:
        return f"{self.reason}: first pass `learnings skill restore-drill --manifest {self.manifest}`"


def drill_state(workspace: Workspace, state_file: str = "") -> DrillState:
    """Changes are told apart by ID, so it does not matter by which path a drill was given the manifest."""
    changes = (entry for entry in journal.history(workspace) if entry.kind == KIND)
    last = next((entry for entry in changes if entry.state == journal.APPLIED), None)
    if last is None:
        return DrillState(_NO_APPLY)
    drills = _drills(_path(workspace, state_file))
    if drills is None:
        return DrillState("restore-drill-state-unreadable", last.manifest)
    if last.id not in drills:
        return DrillState("restore-drill-stale" if drills else "restore-drill-missing", last.manifest)
    return DrillState(_PASSED if drills[last.id] == PASS else "restore-drill-failed", last.manifest)


def record_drill(workspace: Workspace, state_file: str, change: str, status: str) -> str:
    """Note a drill's result, and return the file that holds it."""
    path = _path(workspace, state_file)
    known = _drills(path)
    if known is None and state_file:
        raise LessonbookError(
            f"{path} holds something other than drill results. Name another file, or delete it"
        )
    drills = [*(known or {}).items(), (change, status)][-journal.KEPT_CHANGES :]
    atomic.write_text(path, json.dumps({"drills": dict(drills)}, indent=2) + "\n")
    return path


def _path(workspace: Workspace, state_file: str) -> str:
    return state_file or os.path.join(journal.directory(workspace), "restore-drill-state.json")


def _drills(path: str) -> dict[str, object] | None:
    try:
        drills = json.loads(decode(read(path) or b'{"drills": {}}'))["drills"]
    except (LessonbookError, ValueError, KeyError, TypeError, RecursionError):
        return None
    return drills if isinstance(drills, dict) else None


@dataclass
class Drill:
    """`drill_target` and `restored_target` are None when the folder was a temporary one."""

    manifest_path: str
    drill_started_at: str
    drill_finished_at: str = ""
    drill_target: str | None = None
    restored_target: str | None = None
    checks: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    status: str = PASS

    def check(self, name: str, faults: list[str], detail: str) -> None:
        self.checks.append(
            {"name": name, "status": FAIL if faults else PASS, "detail": "; ".join(faults) or detail}
        )
        self.errors += faults
        self.status = FAIL if self.errors else PASS


def run_drill(entry: Entry, folder: str = "") -> Drill:
    """Drill a change in `folder`, which keeps the restored files and a report, or in a temporary one."""
    drill = Drill(entry.manifest, clock.iso(clock.now()))
    if not folder:
        with tempfile.TemporaryDirectory(prefix="lessonbook-drill-") as scratch:
            _roll_back_copy(entry, os.path.realpath(scratch), drill)
        return drill
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise Refused("drill-target-not-empty", f"{folder} is not an empty folder. Name a new one")
    os.makedirs(folder, mode=0o700, exist_ok=True)
    drill.drill_target = os.path.realpath(folder)
    drill.restored_target = _roll_back_copy(entry, drill.drill_target, drill)
    atomic.write_text(os.path.join(folder, REPORT), json.dumps(asdict(drill), indent=2) + "\n")
    return drill


def _roll_back_copy(entry: Entry, folder: str, drill: Drill) -> str:
    """Roll a copy of the change back, note what came of it, and return the path of its first file."""
    workspace = Workspace(folder, os.path.join(folder, ".journal"))
    copy = _rebuild(entry, workspace)
    try:
        with writer.exclusive(workspace):
            undo.restore(workspace, load(copy.manifest), if_edited=undo.REFUSE)
        drill.check("rollback", [], "the rollback ran")
    except LessonbookError as error:
        drill.check("rollback", [str(error).replace(copy.folder, entry.folder)], "")
    wrong = [sha256(read(copy.resolve(record.path))) != record.before_sha256 for record in copy.files]
    faults = [[f"{record.path} did not come back as it was"] * bad for record, bad in zip(copy.files, wrong)]
    drill.check("target-recovery", faults[0], f"{copy.files[0].path} is as it was before the change")
    others = f"{len(faults) - 1} other file(s) restored or removed"
    drill.check("support-files-recovery", [fault for each in faults[1:] for fault in each], others)
    if not drill.errors:
        try:
            undo.plan(entry, if_edited=undo.REFUSE)
        except LessonbookError as error:
            drill.warnings.append(f"a real rollback would be refused: {error}")
    shutil.rmtree(workspace.learning)
    drill.drill_finished_at = clock.iso(clock.now())
    return copy.resolve(copy.files[0].path)


def _rebuild(entry: Entry, workspace: Workspace) -> Entry:
    """Copy the entry as it is on disk, damage included, and lay its files out as the change left them."""
    paths = [entry.resolve(record.path) for record in entry.files]
    top = os.path.commonpath([os.path.dirname(path) for path in paths])
    files = [replace(record, path=os.path.relpath(path, top)) for record, path in zip(entry.files, paths)]
    made = [entry.resolve(name) for name in entry.created_folders]
    folders = [os.path.relpath(path, top) for path in made if path.startswith(os.path.join(top, ""))]
    home = os.path.join(journal.create_directory(workspace), entry.id)
    copy = Entry(home, workspace.root, entry.at, KIND, entry.summary, files, folders, state=journal.APPLIED)
    os.mkdir(home, 0o700)
    for index, record in enumerate(files):
        for side in ("before", "after"):
            if (data := read(entry.backup(index, side))) is not None:
                atomic.write_private(copy.backup(index, side), data)
                if side == "after":
                    atomic.write_bytes(copy.resolve(record.path), data, 0o600)
    journal.save(copy)
    return copy
