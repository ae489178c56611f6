"""The restore drill: a change is rebuilt in an empty folder, and the real rollback is run on it there."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from dataclasses import asdict, dataclass, field, replace

from lessonbook import clock
from lessonbook.errors import LessonbookError
from lessonbook.files import atomic, disk, journal
from lessonbook.files.change import read, sha256
from lessonbook.files.journal import Entry
from lessonbook.skills import rollback
from lessonbook.skills.drill_gate import FAIL, PASS
from lessonbook.workspace import Workspace

REPORT = "restore-drill-report.json"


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


def run(entry: Entry, folder: str = "") -> Drill:
    """Drill a change in `folder`, which keeps the restored files and a report, or in a temporary one."""
    drill = Drill(entry.manifest, clock.iso(clock.now()))
    if not folder:
        with tempfile.TemporaryDirectory(prefix="lessonbook-drill-") as scratch:
            _exercise(entry, os.path.realpath(scratch), drill)
        return drill
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise rollback.Refused("drill-target-not-empty", f"{folder} is not an empty folder. Name a new one")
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
        rollback.roll_back(workspace, rollback.load(twin.manifest))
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
            rollback.plan(entry)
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
                disk.write_private(twin.backup(index, side), data)
                if side == "after":
                    atomic.write_bytes(twin.resolve(record.path), data, 0o600)
    journal.save(twin)
    return twin
