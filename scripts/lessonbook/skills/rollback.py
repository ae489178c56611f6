"""Putting a change to a skill back from its manifest, and the drill that proves that this would work."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError
from lessonbook.files import journal, undo, writer
from lessonbook.files.change import Change, Edit, read, sha256
from lessonbook.files.journal import Entry
from lessonbook.text.decode import decode
from lessonbook.workspace import Workspace, locate

KIND = "skill"  # of a change in the journal
PASS, FAIL = "pass", "fail"
_NO_APPLY, _PASSED = "no-prior-apply", "restore-drill-passed"

REPORT = "restore-drill-report.json"


class Refused(LessonbookError):
    """`reason` names the refusal in JSON."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def load(manifest: str) -> Entry:
    """The change in a manifest.json, or in the folder that holds one."""
    path = os.path.realpath(os.path.expanduser(manifest))
    path = os.path.join(path, "manifest.json") if os.path.isdir(path) else path
    if not os.path.isfile(path):
        raise Refused(
            "manifest-not-found", f"{path} does not exist. `learnings undo --list` shows the changes"
        )
    try:
        entry = journal.load(os.path.dirname(path))
        if entry.manifest != path or not entry.files or not isinstance(entry.notes, dict):
            raise ValueError("it is not a change's manifest.json")
    except journal.UNUSABLE as error:
        raise Refused(
            "manifest-not-readable", f"{path} is damaged, or is not a manifest of yours ({error})"
        ) from None
    return entry


def workspace_of(entry: Entry, learning_root: str | None = None) -> Workspace:
    """The workspace that made a change, wherever the command is run now."""
    changes = os.path.dirname(entry.folder)
    around = os.path.dirname(os.path.dirname(changes))
    is_journal = journal.directory(Workspace(entry.root, around)) == changes
    return locate(entry.root, around if is_journal else learning_root)


def backups(entry: Entry) -> list[Edit]:
    try:
        return journal.edits(entry)
    except LessonbookError as error:
        raise Refused("backup-not-found", str(error)) from None


def plan(entry: Entry, force: bool = False, banned: Callable[[str], bool] | None = None) -> Change:
    """The opposite of a change. Block lines that `banned` picks are never brought back."""
    edits = []
    for edit in backups(entry):
        current = read(edit.path)
        if current not in (edit.after, edit.before) and not force:
            raise Refused(
                "target-changed",
                f"{edit.path} was edited after change {entry.id}. --force restores it all the same;"
                f" `learnings undo {entry.id}` takes out added lessons and keeps later edits",
            )
        restored = undo.without(edit.before, banned) if edit.before and banned else edit.before
        edits.append(Edit(edit.path, current, restored, edit.mode))
    return Change("rollback", f"Rolled back: {entry.summary}", edits)


def roll_back(
    workspace: Workspace, entry: Entry, force: bool = False, banned: Callable[[str], bool] | None = None
) -> tuple[Change, Entry | None]:
    """Restore the files. Return what was done, and the backup of any later edit that `force` overwrote."""
    with writer.exclusive(workspace):
        change = plan(entry, force, banned)
        overwrites = any(
            now.before not in (then.before, then.after, None)
            for now, then in zip(change.edits, backups(entry))
        )
        written = writer.write(workspace, change, keep=overwrites, undoes=entry.id)
    return change, written if overwrites else None


@dataclass(frozen=True)
class Gate:
    reason: str
    manifest: str = ""

    @property
    def is_open(self) -> bool:
        return self.reason in (_NO_APPLY, _PASSED)

    @property
    def remedy(self) -> str:
        return f"{self.reason}: first pass `learnings skill restore-drill --manifest {self.manifest}`"


def drill_state(workspace: Workspace, state_file: str = "") -> Gate:
    """Changes are told apart by ID, so it does not matter by which path a drill was given the manifest."""
    changes = (entry for entry in journal.history(workspace) if entry.kind == KIND)
    last = next((entry for entry in changes if entry.state == journal.APPLIED), None)
    if last is None:
        return Gate(_NO_APPLY)
    drills = _drills(_path(workspace, state_file))
    if drills is None:
        return Gate("restore-drill-state-unreadable", last.manifest)
    if last.id not in drills:
        return Gate("restore-drill-stale" if drills else "restore-drill-missing", last.manifest)
    return Gate(_PASSED if drills[last.id] == PASS else "restore-drill-failed", last.manifest)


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

    @property
    def status(self) -> str:
        return FAIL if self.errors else PASS

    def check(self, name: str, faults: list[str], detail: str) -> None:
        self.checks.append(
            {"name": name, "status": FAIL if faults else PASS, "detail": "; ".join(faults) or detail}
        )
        self.errors += faults

    def as_dict(self) -> dict[str, object]:
        return {"status": self.status, **asdict(self)}


def run_drill(entry: Entry, folder: str = "") -> Drill:
    """Drill a change in `folder`, which keeps the restored files and a report, or in a temporary one."""
    drill = Drill(entry.manifest, clock.iso(clock.now()))
    if not folder:
        with tempfile.TemporaryDirectory(prefix="lessonbook-drill-") as scratch:
            _exercise(entry, os.path.realpath(scratch), drill)
        return drill
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise Refused("drill-target-not-empty", f"{folder} is not an empty folder. Name a new one")
    os.makedirs(folder, mode=0o700, exist_ok=True)
    drill.drill_target = os.path.realpath(folder)
    drill.restored_target = _exercise(entry, drill.drill_target, drill)
    atomic.write_text(os.path.join(folder, REPORT), json.dumps(drill.as_dict(), indent=2) + "\n")
    return drill


def _exercise(entry: Entry, folder: str, drill: Drill) -> str:
    """Roll a copy of the change back, note what came of it, and return the path of its first file."""
    workspace = Workspace(folder, os.path.join(folder, ".journal"))
    twin = _rebuild(entry, workspace)
    try:
        roll_back(workspace, load(twin.manifest))
        drill.check("rollback", [], "the rollback ran")
    except LessonbookError as error:
        drill.check("rollback", [str(error).replace(twin.folder, entry.folder)], "")
    wrong = [sha256(read(twin.resolve(record.path))) != record.before_sha256 for record in twin.files]
    faults = [[f"{record.path} did not come back as it was"] * bad for record, bad in zip(twin.files, wrong)]
    drill.check("target-recovery", faults[0], f"{twin.files[0].path} is as it was before the change")
    others = f"{len(faults) - 1} other file(s) restored or removed"
    drill.check("support-files-recovery", [fault for each in faults[1:] for fault in each], others)
    if not drill.errors:
        try:
            plan(entry)
        except LessonbookError as error:
            drill.warnings.append(f"a real rollback would be refused: {error}")
    shutil.rmtree(workspace.learning)
    drill.drill_finished_at = clock.iso(clock.now())
    return twin.resolve(twin.files[0].path)


def _rebuild(entry: Entry, workspace: Workspace) -> Entry:
    """Copy the entry as it is on disk, damage included, and lay its files out as the change left them."""
    paths = [entry.resolve(record.path) for record in entry.files]
    top = os.path.commonpath([os.path.dirname(path) for path in paths])
    files = [replace(record, path=os.path.relpath(path, top)) for record, path in zip(entry.files, paths)]
    made = [entry.resolve(name) for name in entry.created_folders]
    folders = [os.path.relpath(path, top) for path in made if path.startswith(os.path.join(top, ""))]
    home = os.path.join(journal.create_directory(workspace), entry.id)
    twin = replace(entry, folder=home, root=workspace.root, files=files, created_folders=folders)
    twin.state = journal.APPLIED
    os.mkdir(home, 0o700)
    for index, record in enumerate(files):
        for side in ("before", "after"):
            if (data := read(entry.backup(index, side))) is not None:
                atomic.write_private(twin.backup(index, side), data)
                if side == "after":
                    atomic.write_bytes(twin.resolve(record.path), data, 0o600)
    journal.save(twin)
    return twin
