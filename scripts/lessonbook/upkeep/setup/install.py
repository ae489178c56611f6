"""`setup`: which hosts there are, the plan for them, and what the user must still do."""

from __future__ import annotations

import os
import shutil

from lessonbook.hosts import instructions, registry
from lessonbook.store.connection import Store
from lessonbook.upkeep import initialise
from lessonbook.upkeep.setup import parts
from lessonbook.upkeep.setup.ledger import Install
from lessonbook.upkeep.setup.plan import Plan
from lessonbook.workspace import Workspace


def detect(root: str) -> list[str]:
    """Return the hosts that this user has; if there is no sign of any, those whose files the project has."""
    used = {*instructions.installed(), registry.current_host(os.environ)}
    found = [host for host in registry.NAMES if host in used or shutil.which(parts.adapter(host).PROGRAM)]
    return found or instructions.traced(root)


class Setup:
    """The plan for a workspace. No `hosts` means all that are found; `user` None keeps each host's scope."""

    def __init__(self, workspace: Workspace, hosts: list[str], user: bool | None) -> None:
        self.plan = Plan(workspace)
        ledger = self.plan.ledger
        serving = ledger.serving(workspace.project)
        known = [each.host for each in serving]
        found = [host for host in registry.NAMES if host in known + detect(workspace.root)]
        for_user = {each.host for each in serving if each.user}
        # Hooks for the user fire here already, and a second set for the project would fire beside them.
        elsewhere = {each.host for each in serving if each.project != workspace.project}
        self.installs = [
            Install(workspace.project, workspace.root, host, _is_for_user(host, user, for_user, elsewhere))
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
        found = []
        afterwards: dict[str, list[str]] = {}
        for install in self.installs:
            host, title = parts.adapter(install.host), instructions.title(install.host)
            found += [f"{each.problem}. {each.fix}." for each in host.obstacles(install.place)]
            if self.plan.steps():
                afterwards.setdefault(host.AFTERWARDS, []).append(title)
        return found + [f"{', '.join(titles)}: {what}." for what, titles in afterwards.items()]


def _is_for_user(host: str, asked: bool | None, for_user: set[str], elsewhere: set[str]) -> bool:
    return host in elsewhere or (host in for_user if asked is None else asked)
