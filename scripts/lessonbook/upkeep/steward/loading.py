"""Files that a host cuts short, drops or never loads."""

from __future__ import annotations

import os

from lessonbook.hosts import instructions, registry
from lessonbook.hosts.project import Project
from lessonbook.promotion.routing import Layout
from lessonbook.upkeep.steward.pages import Finding, Page
from lessonbook.workspace import Workspace

SIZE_CAP, NOT_LOADED = "size_cap", "not_loaded"

_NEAR = 0.85


class Readers:
    """The hosts that are used in a workspace, and what each loads."""

    def __init__(self, workspace: Workspace) -> None:
        self._project = Project(workspace.root)
        layout = Layout(workspace)
        self._used = layout.audience
        # A CLAUDE.md shows that one host is used, and not that the others which the user runs are not.
        self._heeded = layout.heeded if self._used else []
        self._loaded = {host: instructions.loaded(host, self._project) for host in registry.NAMES}

    def together(self, first: Page, second: Page) -> bool:
        """Whether some host gets both. Two hosts' own copies of one rule are no repetition."""
        pair = {first.path, second.path}
        return len(pair) == 1 or any(pair <= set(paths) for paths in self._loaded.values())

    def check(self, page: Page) -> list[Finding]:
        if not any(page.items):
            return []
        loading = [host for host in registry.NAMES if page.path in self._loaded[host]]
        if self._used and not set(loading) & set(self._heeded) and not self._is_pointed_to(page):
            titles = " or ".join(map(instructions.title, self._used))
            return [
                Finding(NOT_LOADED, page.name, 1, f"it is not loaded by {titles}, so its rules do nothing")
            ]
        hosts = [host for host in loading if host in self._heeded or not self._used]
        return [*self._dropped(page, [host for host in hosts if self._used]), *self._size(page, hosts)]

    def _is_pointed_to(self, page: Page) -> bool:
        """Whether a loaded file sends the agent to it, or is a copy of it."""
        texts = (self._project.text(path) for host in self._used for path in self._loaded[host])
        return any(
            os.path.basename(page.name) in text or text == self._project.text(page.path) for text in texts
        )

    def _dropped(self, page: Page, hosts: list[str]) -> list[Finding]:
        found = []
        for host in hosts:
            if phrases := instructions.scan(host, self._project.text(page.path)):
                lines = enumerate(page.text.split("\n"), 1)
                number = next((at for at, line in lines if instructions.scan(host, line)), 1)
                message = f"{instructions.title(host)} drops the whole file over {phrases[0]!r}"
                found.append(Finding(NOT_LOADED, page.name, number, message))
        return found

    def _size(self, page: Page, hosts: list[str]) -> list[Finding]:
        """One finding, which names each cap that is near or passed, at the first line that is lost."""
        text, said, lost = self._project.text(page.path), [], []
        for host in hosts:
            cap = instructions.cap(host, self._project, page.path)
            if cap is None or cap.measure(text) < _NEAR * cap.limit:
                continue
            size, title = cap.measure(text), instructions.title(host)
            verdict = "over" if size > cap.limit else "near"
            said.append(f"{size:,} {cap.unit} is {verdict} {title}'s cap of {cap.limit:,}")
            if size > cap.limit:
                pairs = enumerate(zip(text.split("\n"), cap.kept(text).split("\n")), 1)
                lost.append(next((at for at, (whole, kept) in pairs if whole != kept), 1))
        ending = ", so text from this line on is cut" if lost else ""
        return [Finding(SIZE_CAP, page.name, min(lost, default=1), "; ".join(said) + ending)] if said else []
