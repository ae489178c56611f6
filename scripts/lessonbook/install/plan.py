"""One change that takes the user's files from the installs that there are to those that there should be."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass

from lessonbook import clock
from lessonbook.files import change, disk, writer
from lessonbook.files.change import Change, Edit
from lessonbook.hosts.installing import NAME
from lessonbook.install import ledger, parts
from lessonbook.install.ledger import Install, Record
from lessonbook.install.parts import Part
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace


@dataclass(frozen=True)
class Step:
    """A line of the plan: "create", "edit" or "delete" a file, or the folder of a skill or a plugin."""

    action: str
    path: str
    purpose: str


class Plan:
    """Reads the ledger and the files, and writes nothing until `apply`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._recorded = change.read(ledger.path())
        self.ledger = ledger.decode(self._recorded)
        self.remarks: list[str] = []
        self._edits: list[tuple[Edit, str]] = []

    def reconcile(self, leaving: list[Install], wanted: list[Part]) -> None:
        """End the `leaving` installs, and give the holders of the `wanted` parts these and no others."""
        changing = {*leaving, *(part.holder for part in wanted)}
        for record in self.ledger.files.values():
            record.holders = [holder for holder in record.holders if holder not in changing]
        for part in {part.path: part for part in wanted}.values():
            self._put(part)
        for part in wanted:
            record = self.ledger.files[part.path]
            record.holders = sorted({*record.holders, part.holder})
        for path, record in list(self.ledger.files.items()):
            if not record.holders:
                del self.ledger.files[path]
                self.take(path, record)

    def take(self, path: str, record: Record) -> None:
        """Plan to remove our part from a file."""
        before = change.read(path)
        if before is None or record.found:
            return
        after = parts.take(record.kind, path, before, record.notes)
        if after and record.kind in parts.WHOLE_FILES:
            self.remarks.append(f"{self.name(path)} stays, because you edited it.")
        self._add(Edit(path, before, None if record.created and not after else after), record.kind)

    def touches(self, path: str) -> bool:
        return any(edit.path == path for edit, _ in self._edits)

    def steps(self) -> list[Step]:
        actions: dict[tuple[str, str], set[str]] = {}
        for edit, kind in self._edits:
            path = _own_folder(edit.path) if kind in (parts.SKILL, parts.PLUGIN) else edit.path
            action = "create" if edit.before is None else "delete" if edit.after is None else "edit"
            actions.setdefault((self.name(path), parts.purpose(kind)), set()).add(action)
        steps = [Step(each.pop() if len(each) == 1 else "edit", *key) for key, each in actions.items()]
        return sorted(steps, key=lambda step: (step.path.startswith(("~", os.sep)), step.path))

    def diff(self) -> str:
        """Return what changes in the files that the user shares with us. Settings can hold keys."""
        shared = [edit for edit, kind in self._edits if kind not in parts.WHOLE_FILES]
        return redact(Change("", "", shared).diff(self.workspace.root))

    def name(self, path: str) -> str:
        name = change.display(path, self.workspace.root)
        in_home = change.display(name, os.path.expanduser("~"))
        return name if in_home == name else f"~/{in_home}"

    def apply(self, kind: str, summary: str, journal: Workspace) -> list[str]:
        """Write the files and the ledger together, keeping the backups in the workspace `journal`.

        Returns the folders that setup once made and no longer needs. Those that are empty are removed.
        """
        edits = [edit for edit, _ in self._edits]
        made = disk.missing_folders([ledger.path(), *(e.path for e in edits if e.after is not None)])
        folders = sorted({*self.ledger.folders, *made})
        in_use = [*self.ledger.files, ledger.path()] if self.ledger.encode() else []
        self.ledger.folders = [f for f in folders if any(path.startswith(f + os.sep) for path in in_use)]
        # The ledger is checked like any file, which also stops two runs from overwriting each other.
        edits.append(Edit(ledger.path(), self._recorded, self.ledger.encode(), 0o600))
        writer.apply(journal, Change(kind, summary, edits))
        unused = [folder for folder in folders if folder not in self.ledger.folders]
        disk.remove_empty_folders(unused + self._emptied())
        return unused

    def _put(self, part: Part) -> None:
        before = change.read(part.path)
        record = self.ledger.files.get(part.path)
        whole = part.kind in parts.WHOLE_FILES
        # Once the user has removed our part or replaced the file, the old record no longer describes it.
        if record is None or not (whole or parts.is_in(part.kind, part.path, before)):
            holders = record.holders if record else []
            record = Record(part.kind, holders, created=whole or before is None, since=clock.now())
        after = parts.put(part, before, record.notes)
        if part.path not in self.ledger.files:
            record.found = after == before and not whole
        if whole and after != part.content:
            self.remarks.append(f"{self.name(part.path)} is not updated, because you edited it.")
        self.ledger.files[part.path] = record
        # A host will keep its keys in a settings file of the user's that we create.
        private = part.kind == part.holder.host and not change.inside(part.path, part.holder.root)
        self._add(Edit(part.path, before, after, 0o600 if private else None), part.kind)

    def _add(self, edit: Edit, kind: str) -> None:
        if edit.before != edit.after:
            self._edits.append((edit, kind))

    def _emptied(self) -> list[str]:
        """Return the skills' and plugins' folders that lost a file, after clearing Python's caches there."""
        ours = (parts.SKILL, parts.PLUGIN)
        folders = {os.path.dirname(e.path) for e, kind in self._edits if e.after is None and kind in ours}
        for folder in folders:
            shutil.rmtree(os.path.join(folder, "__pycache__"), ignore_errors=True)
        return list(folders)


def _own_folder(path: str) -> str:
    """The skill's or plugin's folder that holds a file. A skill has a second folder of our name inside."""
    ours = os.path.join(os.sep, NAME, "")
    above, found, _ = path.rpartition(ours)
    return _own_folder(above) if os.path.basename(above) == "scripts" else above + found or path
