"""One round of the steward: export, fix our own lines, inspect the rest, and queue the plain edits."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from lessonbook import atomic
from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged
from lessonbook.files import block, journal, writer
from lessonbook.files.block import Block, BrokenBlock
from lessonbook.files.change import Change, Document, Edit, ending
from lessonbook.hosts import instructions, registry
from lessonbook.jobs import steward_links, steward_pages
from lessonbook.jobs.steward_pages import INSTRUCTIONS, RECORD, SKILL, Finding, Page
from lessonbook.reports import export
from lessonbook.rules import decisions, placement
from lessonbook.rules.routing import Layout
from lessonbook.store import lessons, promotions, rules, tombstones
from lessonbook.store.connection import Store
from lessonbook.text import wordlists
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

REPORT = "steward.json"

# No edit is proposed for a line that forbids, asks for consent or protects data, even if it is repeated.
_SAFETY = wordlists.pattern("steward_safety")

ORPHAN, BROKEN_BLOCK, SIZE_CAP, NOT_LOADED = "orphaned_rule", "broken_block", "size_cap", "not_loaded"

_FORGOTTEN = "its lesson was forgotten"
_NEAR_CAP = 0.85


@dataclass
class Inspection:
    files: int = 0
    findings: list[Finding] = field(default_factory=list)
    removed: list[Finding] = field(default_factory=list)
    diffs: list[str] = field(default_factory=list)
    exported: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, object]:
        return {
            "files": self.files,
            "findings": [each.as_dict() for each in self.findings],
            "mended": [each.as_dict() for each in self.removed],
            "exported": self.exported,
            "problems": self.problems,
        }

    def summary(self) -> str:
        found = f"{len(self.findings):,} finding(s) in {self.files:,} file(s)"
        return found + (f"; {len(self.removed):,} stale line(s) of our own" if self.removed else "")


def run(store: Store, dry_run: bool) -> Inspection:
    report = Inspection(exported=[] if dry_run else export.write_snapshot(store))
    _remove_stale(store, report, dry_run)
    found, unreadable = steward_pages.gather(store.workspace)
    report.files, report.problems = len(found), report.problems + unreadable
    report.findings += _inspect(store, found)
    order = {page.name: at for at, page in enumerate(found)}
    report.findings.sort(key=lambda each: (order.get(each.file, 0), each.line))
    for finding in report.findings:
        finding.message = redact(finding.message)
    if not dry_run:
        _queue(store, found, report.findings)
        atomic.write_json(store.workspace.path(REPORT), report.as_dict())
    return report


def _remove_stale(store: Store, report: Inspection, dry_run: bool) -> None:
    checker = _StaleRules(store)
    for page in (page for page in steward_pages.gather(store.workspace)[0] if page.role != RECORD):
        stale, findings = checker.check(page)
        if stale:
            edit = Edit(page.path, page.data, _edited(page, dict.fromkeys(each.line for each in stale)))
            change = Change("steward", f"Removed stale rules from {page.name}", [edit])
            try:
                if dry_run:
                    report.diffs.append(redact(change.diff(store.workspace.root)))
                else:
                    # A backup would hold the text of a forgotten lesson.
                    keep = all(each.message != _FORGOTTEN for each in stale)
                    writer.apply(store.workspace, change, keep=keep)
                    # The remaining lines have new numbers.
                    findings = checker.check(Page(page.path, page.name, page.role, edit.after or b""))[1]
            except (StoreBusy, StoreDamaged):
                raise
            except LessonbookError as error:
                report.problems.append(str(error))
                continue
        report.removed += stale
        report.findings += findings


def _inspect(store: Store, found: list[Page]) -> list[Finding]:
    hosts, tree = _Hosts(store.workspace), steward_links.FileIndex(os.path.realpath(store.workspace.root))
    loaded = [page for page in found if page.role == INSTRUCTIONS]
    findings = steward_pages.check_statements(loaded, hosts.together)
    for page in found:
        findings += steward_pages.secrets(page) + steward_links.check(page, tree)
        if page.role == INSTRUCTIONS:
            findings += steward_pages.daily_facts(page) + hosts.check(page)
        elif page.role == SKILL:
            findings += steward_pages.check_statements([page], hosts.together)
    return findings


def _queue(store: Store, found: list[Page], findings: list[Finding]) -> None:
    """One item for each file, since approving one edit would make a second stale."""
    for page in found:
        _propose(store, page, [each for each in findings if each.file == page.name and each.edit])
    current = {each.queued for each in findings}
    with store.transaction():
        for item in promotions.waiting(store, promotions.EDIT):
            if item.source == "steward" and item.id not in current:
                promotions.mark(store, item, promotions.WITHDRAWN, "it is no longer needed as it stands")


def _propose(store: Store, page: Page, findings: list[Finding]) -> None:
    changes: dict[int, str | None] = {}
    taken = []
    for finding in findings:
        # Of two edits to one line, the second waits for the next round.
        if finding.edit and not changes.keys() & finding.edit and _is_safe(page, finding):
            changes.update(finding.edit)
            taken.append(finding)
    if not taken:
        return
    reason = "; ".join(f"line {each.line}: {each.message}" for each in taken)
    if item := decisions.propose_edit(store, page.path, page.data, _edited(page, changes), reason[:1000]):
        for finding in taken:
            finding.queued = item.id


def _is_safe(page: Page, finding: Finding) -> bool:
    item = next((item for item in page.items if item.line <= finding.line <= item.last), None)
    if page.is_persona or item is None or block.line_owner(item.text):
        return False
    # Text that did not decode cleanly would not be written back as it was.
    exact = [line.rstrip("\r\n") for line in Document(page.data).lines[item.line - 1 : item.last]]
    is_faithful = exact == page.text.split("\n")[item.line - 1 : item.last]
    return is_faithful and not _SAFETY.search(" ".join((item.text, item.lead, *item.headings)))


class _StaleRules:
    """Finds our own outdated lines, which come back through git: a merge, a revert, or an old branch."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._forgotten = {block.short_uid(uid) for uid in tombstones.uids(store)}
        shifts = (shift for entry in journal.history(store.workspace) for shift in placement.shifts_of(entry))
        self._written = {block.short_uid(shift.uid) for shift in shifts}

    def check(self, page: Page) -> tuple[list[Finding], list[Finding]]:
        """The lines to remove, and what is left for a person."""
        try:
            numbered = Block(page.data, page.name).numbered()
        except BrokenBlock as error:
            place, _, problem = str(error).removeprefix(f"{page.name}, line ").partition(": ")
            return [], [Finding(BROKEN_BLOCK, page.name, int(place), problem)]
        stale, findings, seen, unknown = list[Finding](), list[Finding](), set(), []
        for number, line in numbered:
            short = block.line_owner(line)
            if short and (reason := self._why_stale(short, line in seen)):
                (findings if page.is_persona else stale).append(Finding(ORPHAN, page.name, number, reason))
            elif short and not lessons.by_uid_prefix(self._store, short):
                unknown.append(number)
            seen.add(line)
        if unknown:
            message = (
                f"{len(unknown)} rule(s) in the block have no lesson in this store. They are kept, since they"
                " may be a teammate's; delete any that no longer holds"
            )
            findings.append(Finding(ORPHAN, page.name, unknown[0], message))
        return stale, findings

    def _why_stale(self, short: str, is_repeat: bool) -> str:
        found = lessons.by_uid_prefix(self._store, short)
        if not found:
            return _FORGOTTEN if short in self._forgotten else ""
        lesson = found[0]
        if short not in self._written and not rules.of_lesson(self._store, lesson):
            return ""
        if lesson.superseded_by:
            return f"{lesson.id} was superseded by {lesson.superseded_by}"
        return f"the rule of {lesson.id} was in the block twice" if is_repeat else ""


def _edited(page: Page, changes: Mapping[int, str | None]) -> bytes:
    """An emptied block stays, since dropping it would take a blank line from outside it."""
    document = Document(page.data)
    for number in sorted(changes, reverse=True):
        new, old = changes[number], document.lines[number - 1]
        document.lines[number - 1 : number] = [] if new is None else [new + ending(old)]
    return document.encode()


class _Hosts:
    """The hosts that are used in a workspace, and what each loads."""

    def __init__(self, workspace: Workspace) -> None:
        layout = Layout(workspace)
        self._project, self._loaded, self._used = layout.project, layout.loaded, layout.audience
        # One host's file in the workspace does not rule out the other hosts that the user runs.
        self._relevant = layout.heeded if self._used else []

    def together(self, first: Page, second: Page) -> bool:
        """Whether some host gets both. Two hosts' own copies of one rule are no repetition."""
        pair = {first.path, second.path}
        # A host may also load another's main file. That counts only if the user runs it.
        main_files = set(map(instructions.default_file, registry.NAMES))
        hosts = self._relevant if {first.name, second.name} <= main_files else registry.NAMES
        return len(pair) == 1 or any(pair <= set(self._loaded[host]) for host in hosts)

    def check(self, page: Page) -> list[Finding]:
        if not any(page.items):
            return []
        loading = [host for host in registry.NAMES if page.path in self._loaded[host]]
        if self._used and not set(loading) & set(self._relevant) and not self._is_pointed_to(page):
            titles = " or ".join(map(instructions.title, self._used))
            message = f"it is not loaded by {titles}, so its rules do nothing"
            return [Finding(NOT_LOADED, page.name, 1, message)]
        hosts = [host for host in loading if host in self._relevant or not self._used]
        return [*self._dropped(page, hosts if self._used else []), *self._size(page, hosts)]

    def _is_pointed_to(self, page: Page) -> bool:
        """Whether a loaded file sends the agent to it, or is a copy of it."""
        texts = (self._project.text(path) for host in self._used for path in self._loaded[host])
        name, own = os.path.basename(page.name), self._project.text(page.path)
        return any(name in text or text == own for text in texts)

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
            if cap is None or cap.measure(text) < _NEAR_CAP * cap.limit:
                continue
            size, title = cap.measure(text), instructions.title(host)
            verdict = "over" if size > cap.limit else "near"
            said.append(f"{size:,} {cap.unit} is {verdict} {title}'s cap of {cap.limit:,}")
            if size > cap.limit:
                pairs = enumerate(zip(text.split("\n"), cap.kept(text).split("\n")), 1)
                lost.append(next((at for at, (whole, kept) in pairs if whole != kept), 1))
        cut = ", so text from this line on is cut" if lost else ""
        return [Finding(SIZE_CAP, page.name, min(lost, default=1), "; ".join(said) + cut)] if said else []
