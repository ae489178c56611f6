"""`setup`, and `uninstall`, which is its inverse. The lessons and their promoted rules stay."""

from __future__ import annotations

import os
import shutil
import tempfile

from lessonbook import config, git, paths, projects, state
from lessonbook.errors import LessonbookError
from lessonbook.files import change, disk, hook_log
from lessonbook.guard import shortcut
from lessonbook.hosts import instructions, registry, schedule
from lessonbook.hosts.installing import NAME
from lessonbook.hosts.instructions import Project
from lessonbook.hosts.json_settings import BLANK_FILE
from lessonbook.hosts.layout import Place
from lessonbook.install import initialise, launcher, parts
from lessonbook.install.ledger import Install, Ledger, Record
from lessonbook.install.plan import Plan
from lessonbook.session import spooled
from lessonbook.store import backups
from lessonbook.store.database import open_store
from lessonbook.workspace import Workspace, locate


def detect(root: str) -> list[str]:
    """Return the hosts that this user has; if there is no sign of any, those whose files the project has."""
    used = {*instructions.installed(), registry.current_host(os.environ)}
    found = [host for host in registry.NAMES if host in used or shutil.which(registry.get(host).program)]
    return found or instructions.traced(root)


def doubled(ledger: Ledger) -> list[Install]:
    """Return the installs for one project whose hooks are in the user's own settings as well."""
    for_user = [each for each in ledger.installs() if each.user]
    return [
        each
        for each in ledger.installs()
        if not each.user and any(o.host == each.host and _settings(o) != _settings(each) for o in for_user)
    ]


class Setup:
    """The plan for a workspace. No `hosts` means all that are found; `user` None keeps each host's scope.

    For the user's personal workspace, the hooks work in every project.
    """

    def __init__(self, workspace: Workspace, hosts: list[str], user: bool | None) -> None:
        self.plan = Plan(workspace)
        self._seen_from = locate().root if workspace.is_personal else workspace.root
        ledger = self.plan.ledger
        serving = ledger.serving(workspace.project)
        known = [each.host for each in serving] + detect(workspace.root)
        found = [host for host in registry.NAMES if host in known]
        self.installs = [
            Install(workspace.project, workspace.root, host, _is_for_user(host, user, serving, workspace))
            for host in dict.fromkeys(hosts or found)
        ]
        chosen = [each.host for each in self.installs]
        rescoped = [each._replace(user=not each.user) for each in self.installs]
        wanted, self.plan.remarks = parts.needed(self.installs, ledger, list(dict.fromkeys(chosen + found)))
        self.plan.reconcile(rescoped, wanted)
        if not (workspace.is_set_up() or workspace.is_personal or workspace.project in ledger.registered):
            ledger.registered.append(workspace.project)

    def refuse_cloned_links(self) -> None:
        """A link that came through git could aim the hooks or the skill at any folder of the user's."""
        for install in self.installs:
            layout, place = registry.layout(install.host), install.place
            for path in (layout.settings_file(place), os.path.join(layout.skill_folders(place)[0], NAME)):
                while path.startswith(os.path.join(install.root, "")):
                    if os.path.islink(path) and not change.inside(path, install.root) and git.arrived(path):
                        raise LessonbookError(
                            f"{path} is a link that came through git and leads to {os.path.realpath(path)}."
                            " Remove it, or pass --adopt to write there. Nothing was changed"
                        )
                    path = os.path.dirname(path)

    def apply(self) -> None:
        workspace = self.plan.workspace
        hosts = ", ".join(each.host for each in self.installs) or "no host"
        launcher.keep_program()
        self.plan.apply("setup", f"Set up {hosts}", workspace)
        if workspace.is_personal:
            _list_hosts_everywhere(self.plan.ledger)
        else:
            initialise.register(workspace)
        shortcut.refresh()

    def left_to_do(self) -> list[str]:
        """Return what only the user can do. Call it after `apply`."""
        if not self.installs:
            return [f"No agent was found. Name one with --host: {', '.join(registry.NAMES)}."]
        found = [
            f"Run `learnings setup` in {root}, whose own hooks would now fire beside those for all projects."
            for root in dict.fromkeys(each.root for each in doubled(self.plan.ledger))
        ]
        afterwards: dict[str, list[str]] = {}
        for install in self.installs:
            host, title = registry.layout(install.host), instructions.title(install.host)
            obstacles = host.obstacles(install.seen_from(self._seen_from))
            found += [f"{each.problem}. {each.fix}." for each in obstacles]
            if self.plan.steps():
                afterwards.setdefault(host.afterwards, []).append(title)
        return found + [f"{', '.join(titles)}: {what}." for what, titles in afterwards.items()]


def _list_hosts_everywhere(ledger: Ledger) -> None:
    config.set_list("everywhere", [each.host for each in ledger.installs() if each.is_everywhere])


def exclude(workspace: Workspace, excluded: bool) -> None:
    """Keep hooks that work everywhere out of a folder and all below it, or let them in again."""
    project, listed = workspace.project, config.get("", "exclude")
    if excluded and workspace.is_set_up():
        raise LessonbookError(f"{project} is set up. Run `learnings uninstall` there first")
    covering = projects.exclusion(project)
    if excluded and not covering:
        projects.remember(project)  # so that the exclusion follows a move
        config.set_list("exclude", [*listed, project])
    elif covering and not excluded:
        if os.path.realpath(os.path.expanduser(covering)) != project:
            raise LessonbookError(
                f"all of {covering} is excluded. Give that as --root, or run `learnings setup` here"
            )
        config.set_list("exclude", [each for each in listed if each != covering])


def _is_for_user(host: str, asked: bool | None, serving: list[Install], workspace: Workspace) -> bool:
    for_user = [each for each in serving if each.user and each.host == host]
    # Hooks that another project set up for the user fire here already, and a second set would fire too.
    if any(each.project != workspace.project for each in for_user):
        return True
    return bool(for_user) if asked is None else asked


def _settings(install: Install) -> str:
    return registry.layout(install.host).settings_file(install.place)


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
        shortcut.remove_lists()
        if any(each.is_everywhere for each in self.installs):
            _list_hosts_everywhere(self.plan.ledger)
        for project in self.unlisted:
            unlisted = locate(project)
            _clear_hook_state(unlisted)
            initialise.unregister(project)
            _remove_unused_data(unlisted)
        if self.plan.ledger.encode() is None and (self.installs or self.unlisted):
            hook_log.clear_faults(workspace)
            shutil.rmtree(paths.user_folder("cache"), ignore_errors=True)
            initialise.remove_empty_config()
            ours = [state.path(None), paths.user_file("projects"), paths.user_folder("data")]
            bases = [paths.user_base("state"), paths.user_base("data"), os.path.expanduser("~/.local")]
            disk.remove_empty_folders([*unused, *ours, *bases])

    def remove_program(self) -> None:
        """Remove the lasting copy once nothing starts it. It may be the one that runs, so this comes last."""
        if self.installs and not (self.plan.ledger.installs() or schedule.everything()):
            shutil.rmtree(paths.user_file("program"), ignore_errors=True)

    def _strays(self, hosts: list[str]) -> dict[str, str]:
        """Map each file that holds a part of ours, and that no install accounts for, to the part's kind."""
        root, found = self.plan.workspace.root, {}
        for host in hosts:
            adapter = registry.layout(host)
            found.update(dict.fromkeys(adapter.plugin(launcher.path()), parts.PLUGIN))
            for path in instructions.loaded(host, Project(root)):
                if change.inside(path, root) or change.inside(path, registry.layout(host).folder()):
                    found[path] = parts.GATE
            for place in (Place(root, False), Place(root, True)):
                found[adapter.settings_file(place)] = host
                folders = (os.path.join(each, NAME) for each in adapter.skill_folders(place))
                for folder in filter(launcher.is_generated, folders):
                    found.update(dict.fromkeys(launcher.skill_files(folder), parts.SKILL))
        found.update(dict.fromkeys(launcher.files(), parts.LAUNCHER))
        real = {os.path.realpath(path): kind for path, kind in found.items()}
        unknown = (
            path for path in real if path not in self.plan.ledger.files and not self.plan.touches(path)
        )
        return {path: real[path] for path in unknown if _holds_a_part(path, real[path])}

    def _remark(self, strays: list[str]) -> None:
        plan, workspace = self.plan, self.plan.workspace
        holders = {each.project for each in plan.ledger.installs() if not each.is_everywhere}
        if any(each.is_everywhere for each in plan.ledger.installs()):
            plan.remarks.append(
                "Hooks still work in every project. `learnings setup --exclude` keeps them out of this one,"
                " and `learnings uninstall --everywhere` removes them."
            )
        for host in projects.plugins():
            plan.remarks.append(f"The plugin stays. {instructions.title(host)}'s own command removes it.")
        if others := sorted(holders - {workspace.project}):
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
        if workspace.has_store():
            with open_store(workspace, write=True) as store:
                spooled.drain(store)
    except LessonbookError:
        return
    shutil.rmtree(state.path(workspace), ignore_errors=True)


def _remove_unused_data(workspace: Workspace) -> None:
    """The copies outside the project stay, unless its store has never held a lesson or a guard."""
    is_used = projects.load(projects.StoreRecord, workspace.data).revision or backups.paths(workspace)[1:]
    if not (is_used or workspace.is_outside or workspace.key):
        shutil.rmtree(workspace.data, ignore_errors=True)


def _abandoned(installs: list[Install]) -> list[Install]:
    """A deleted project can never be uninstalled, and would hold on to the files that it shares."""
    return [each for each in installs if not each.user and not os.path.isdir(each.root)]


def _holds_a_part(path: str, kind: str) -> bool:
    try:
        return parts.is_in(kind, path, change.read(path))
    except LessonbookError:
        return False  # a file that cannot be read or parsed was never ours to begin with
