"""`setup`: which hosts there are, the plan for them, and what the user must still do."""

from __future__ import annotations

import os
import shutil

from lessonbook.hosts import instructions, registry
from lessonbook.store.connection import Store
from lessonbook.upkeep import initialise
from lessonbook.upkeep.setup import parts
from lessonbook.upkeep.setup.ledger import Install, Ledger
from lessonbook.upkeep.setup.plan import Plan
from lessonbook.workspace import Workspace


def detect(root: str) -> list[str]:
    """Return the hosts that this user has; if there is no sign of any, those whose files the project has."""
    used = {*instructions.installed(), registry.current_host(os.environ)}
    found = [host for host in registry.NAMES if host in used or shutil.which(parts.adapter(host).PROGRAM)]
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
    """The plan for a workspace. No `hosts` means all that are found; `user` None keeps each host's scope."""

    def __init__(self, workspace: Workspace, hosts: list[str], user: bool | None) -> None:
        self.plan = Plan(workspace)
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
        if not workspace.is_set_up() and workspace.project not in ledger.registered:
            ledger.registered.append(workspace.project)

    def apply(self, store: Store) -> None:
        workspace = self.plan.workspace
        initialise.initialise(store)
        hosts = ", ".join(each.host for each in self.installs) or "no host"
        self.plan.apply("setup", f"Set up {hosts}", workspace)
        initialise.register(workspace)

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
            host, title = parts.adapter(install.host), instructions.title(install.host)
            found += [f"{each.problem}. {each.fix}." for each in host.obstacles(install.place)]
            if self.plan.steps():
                afterwards.setdefault(host.AFTERWARDS, []).append(title)
        return found + [f"{', '.join(titles)}: {what}." for what, titles in afterwards.items()]


def _is_for_user(host: str, asked: bool | None, serving: list[Install], workspace: Workspace) -> bool:
    for_user = [each for each in serving if each.user and each.host == host]
    # Hooks that another project set up for the user fire here already, and a second set would fire too.
    if any(each.project != workspace.project for each in for_user):
        return True
    return bool(for_user) if asked is None else asked


def _settings(install: Install) -> str:
    return str(parts.adapter(install.host).settings_file(install.place))
