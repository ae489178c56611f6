"""`uninstall`: the inverse of `setup`. The lessons and their promoted rules stay."""

from __future__ import annotations

import os
import shutil
import tempfile

from lessonbook import bundle
from lessonbook.errors import LessonbookError
from lessonbook.files import change, disk
from lessonbook.hooks import drain, health, state
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.installing import NAME, Place
from lessonbook.hosts.project import Project
from lessonbook.hosts.settings.tree import BLANK_FILE
from lessonbook.store.database import open_store
from lessonbook.upkeep import initialise
from lessonbook.upkeep.setup import launcher, parts, skill
from lessonbook.upkeep.setup.ledger import Install, Record
from lessonbook.upkeep.setup.plan import Plan
from lessonbook.workspace import Workspace, locate


class Uninstall:
    """The plan for a workspace, or with `everywhere` for all. No `hosts` means all that were set up.

    With `sweep` it also removes what is recognisably Lessonbook's although the ledger does not know it.
    """

    def __init__(self, workspace: Workspace, hosts: list[str], everywhere: bool, sweep: bool) -> None:
        self.plan = Plan(workspace)
        ledger = self.plan.ledger
        ours = [each for each in ledger.installs() if everywhere or each.project == workspace.project]
        self.installs = [each for each in ours if not hosts or each.host in hosts]
        self.plan.reconcile(self.installs + _abandoned(ledger.installs()), [])
        staying = {each.project for each in ledger.installs()}
        asked = ledger.registered if everywhere else [workspace.project]
        self.unlisted = [each for each in asked if each in ledger.registered and each not in staying]
        ledger.registered = [each for each in ledger.registered if each not in self.unlisted]
        strays = self._strays(hosts or list(registry.NAMES))
        for path, kind in strays.items() if sweep else ():
            self.plan.take(path, Record(kind, created=True, notes={BLANK_FILE: ""}))
        self._remark([] if sweep else list(strays))

    def apply(self) -> None:
        workspace = self.plan.workspace
        with tempfile.TemporaryDirectory() as scratch:
            # Uninstalling must not leave a learning folder where there was none.
            journal = workspace if os.path.isdir(workspace.learning) else Workspace(workspace.root, scratch)
            unused = self.plan.apply(
                "uninstall", "Removed the hooks, the skill and the capture gate", journal
            )
        for project in self.unlisted:
            _clear_hook_state(locate(project))
            initialise.unregister(project)
        if self.plan.ledger.encode() is None and (self.installs or self.unlisted):
            health.clear_faults(workspace)
            shutil.rmtree(bundle.user_folder("cache"), ignore_errors=True)  # Version 1.0 kept bytecode there.
            initialise.remove_empty_config()
            disk.remove_empty_folders([*unused, state.path(None)])

    def _strays(self, hosts: list[str]) -> dict[str, str]:
        """Map each file that holds a part of ours, and that no install accounts for, to the part's kind."""
        root, found = self.plan.workspace.root, {}
        for host in hosts:
            adapter = parts.adapter(host)
            found.update(dict.fromkeys(adapter.plugin(launcher.path()), parts.PLUGIN))
            for path in instructions.loaded(host, Project(root)):
                if change.inside(path, root) or change.inside(
                    path, registry.part(host, "instructions").folder()
                ):
                    found[path] = parts.GATE
            for place in (Place(root, False), Place(root, True)):
                found[adapter.settings_file(place)] = host
                folders = (os.path.join(each, NAME) for each in adapter.skill_folders(place))
                for folder in filter(skill.is_generated, folders):
                    found.update(dict.fromkeys(skill.files(folder), parts.SKILL))
        found.update(dict.fromkeys(launcher.files(), parts.LAUNCHER))
        real = {os.path.realpath(path): kind for path, kind in found.items()}
        unknown = (
            path for path in real if path not in self.plan.ledger.files and not self.plan.touches(path)
        )
        return {path: real[path] for path in unknown if _holds_a_part(path, real[path])}

    def _remark(self, strays: list[str]) -> None:
        plan, workspace = self.plan, self.plan.workspace
        if others := sorted({each.project for each in plan.ledger.installs()} - {workspace.project}):
            plan.remarks.append(
                f"Files in use by {', '.join(map(plan.name, others))} stay."
                " `learnings uninstall --everywhere` removes them too."
            )
        if strays:
            more = f" and {len(strays) - 1} more" if strays[1:] else ""
            plan.remarks.append(
                f"Lessonbook's part of {plan.name(strays[0])}{more} stays, because this user's setup did not"
                " write it. `learnings uninstall --sweep` removes it."
            )


def _clear_hook_state(workspace: Workspace) -> None:
    """What hooks spooled goes into the store first. If the store cannot take it, the state stays."""
    try:
        if os.path.exists(workspace.database):
            with open_store(workspace, write=True) as store:
                drain.drain(store)
    except LessonbookError:
        return
    shutil.rmtree(state.path(workspace), ignore_errors=True)


def _abandoned(installs: list[Install]) -> list[Install]:
    """A deleted project can never be uninstalled, and would hold on to the files that it shares."""
    return [each for each in installs if not each.user and not os.path.isdir(each.root)]


def _holds_a_part(path: str, kind: str) -> bool:
    try:
        return parts.is_in(kind, path, change.read(path))
    except LessonbookError:
        return False  # a file that cannot be read or parsed was never ours to begin with
