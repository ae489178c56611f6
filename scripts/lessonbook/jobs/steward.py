"""One round of the steward: export, fix our own lines, inspect the rest, and queue the plain edits."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, field

from lessonbook import atomic
from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged
from lessonbook.files import block, journal, writer
from lessonbook.files.block import Block, BrokenBlock
from lessonbook.files.change import Change, Document, Edit, ending
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.instructions import Project
from lessonbook.jobs import steward_links, steward_pages
from lessonbook.jobs.steward_pages import INSTRUCTIONS, RECORD, SKILL, Finding, Page
from lessonbook.reports import export
from lessonbook.rules import decisions, placement
from lessonbook.rules.routing import Layout
from lessonbook.store import lessons, promotions, rules, tombstones
from lessonbook.store.connection import Store
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

REPORT = "steward.json"

# A line that forbids, asks for consent or guards data is a person's to change, even where it is repeated.
_SAFETY = re.compile(
    r"\b(?:never|not|no|must|only|ask|confirm\w*|approv\w+|permission|consent|safe\w*|secur\w+|secrets?"
    r"|priva\w+|credentials?|passwords?|destructive|delet\w+|danger\w*|prod(?:uction)?|forbid\w*|red lines?"
    r"|boundaries)\b|n['’]t\b|禁止|不要|不得|严禁|必须|确认|安全|密钥|删除",
    re.IGNORECASE,
)

ORPHAN, BROKEN_BLOCK = "orphaned_rule", "broken_block"

_FORGOTTEN = "its lesson was forgotten"

SIZE_CAP, NOT_LOADED = "size_cap", "not_loaded"

_NEAR = 0.85


@dataclass
class Report:
    files: int = 0
    findings: list[Finding] = field(default_factory=list)
    mended: list[Finding] = field(default_factory=list)
    diffs: list[str] = field(default_factory=list)
    exported: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, object]:
        return {
            "files": self.files,
            "findings": [each.as_dict() for each in self.findings],
            "mended": [each.as_dict() for each in self.mended],
            "exported": self.exported,
            "problems": self.problems,
        }

    def summary(self) -> str:
        found = f"{len(self.findings):,} finding(s) in {self.files:,} file(s)"
        return found + (f"; {len(self.mended):,} stale line(s) of our own" if self.mended else "")


def run(store: Store, dry_run: bool) -> Report:
    report = Report(exported=[] if dry_run else export.write_snapshot(store))
    _mend(store, report, dry_run)
    found, unreadable = steward_pages.gather(store.workspace)
    report.files, report.problems = len(found), report.problems + unreadable
    report.findings += _inspect(store, found)
    order = {page.name: at for at, page in enumerate(found)}
    report.findings.sort(key=lambda each: (order.get(each.file, 0), each.line))
    for finding in report.findings:
        finding.message = redact(finding.message)
    if not dry_run:
        _queue(store, found, report.findings)
        text = json.dumps(report.as_dict(), ensure_ascii=False, indent=2)
        atomic.write_text(store.workspace.path(REPORT), text + "\n")
    return report


def _mend(store: Store, report: Report, dry_run: bool) -> None:
    keeper = Keeper(store)
    for page in steward_pages.gather(store.workspace)[0]:
        if page.role == RECORD:
            continue
        mending = keeper.check(page)
        if mending.change and dry_run:
            report.diffs.append(redact(mending.change.diff(store.workspace.root)))
        elif mending.change:
            try:
                mending.apply(store)
            except (StoreBusy, StoreDamaged):
                raise
            except LessonbookError as error:
                report.problems.append(str(error))
                continue
            # What is left has moved up.
            after = Page(page.path, page.name, page.role, mending.change.edits[0].after or b"")
            mending.findings = keeper.check(after).findings
        report.mended += mending.mended
        report.findings += mending.findings


def _inspect(store: Store, found: list[Page]) -> list[Finding]:
    readers, tree = Readers(store.workspace), steward_links.Tree(os.path.realpath(store.workspace.root))
    findings = steward_pages.check_statements(
        [page for page in found if page.role == INSTRUCTIONS], readers.together
    )
    for page in found:
        findings += steward_pages.secrets(page) + steward_links.check(page, tree)
        if page.role == INSTRUCTIONS:
            findings += steward_pages.daily_facts(page) + readers.check(page)
        elif page.role == SKILL:
            findings += steward_pages.check_statements([page], readers.together)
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
    document = Document(page.data)
    for number in sorted(changes, reverse=True):
        new, old = changes[number], document.lines[number - 1]
        document.lines[number - 1 : number] = [] if new is None else [new + ending(old)]
    reason = "; ".join(f"line {each.line}: {each.message}" for each in taken)
    if item := decisions.propose_edit(store, page.path, page.data, document.encode(), reason[:1000]):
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


@dataclass
class Mending:
    """`mended` is what `change` does, and `findings` is left for a person."""

    findings: list[Finding] = field(default_factory=list)
    mended: list[Finding] = field(default_factory=list)
    change: Change | None = None

    def apply(self, store: Store) -> None:
        if self.change:
            # A backup would hold the text of the forgotten lesson.
            keep = not any(_FORGOTTEN in each.message for each in self.mended)
            writer.apply(store.workspace, self.change, keep=keep)


class Keeper:
    """Such lines come back through git: a merge, a revert, or a branch from before they were removed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._forgotten = {block.short_uid(uid) for uid in tombstones.uids(store)}
        shifts = (shift for entry in journal.history(store.workspace) for shift in placement.shifts_of(entry))
        self._written = {block.short_uid(shift.uid) for shift in shifts}

    def check(self, page: Page) -> Mending:
        try:
            numbered = Block(page.data, page.name).numbered()
        except BrokenBlock as error:
            place, _, problem = str(error).removeprefix(f"{page.name}, line ").partition(": ")
            return Mending([Finding(BROKEN_BLOCK, page.name, int(place), problem)])
        mending, seen, unknown = Mending(), set(), []
        for number, line in numbered:
            short = block.line_owner(line)
            if short and (reason := self._why_it_goes(short, line in seen)):
                (mending.findings if page.is_persona else mending.mended).append(
                    Finding(ORPHAN, page.name, number, reason)
                )
            elif short and not lessons.by_uid_prefix(self._store, short):
                unknown.append(number)
            seen.add(line)
        if unknown:
            message = (
                f"{len(unknown)} rule(s) in the block have no lesson in this store. They are kept, since they"
                " may be a teammate's; delete any that no longer holds"
            )
            mending.findings.append(Finding(ORPHAN, page.name, unknown[0], message))
        if mending.mended:
            edit = Edit(page.path, page.data, _without(page, {each.line for each in mending.mended}))
            mending.change = Change("steward", f"Removed stale rules from {page.name}", [edit])
        return mending

    def _why_it_goes(self, short: str, is_repeat: bool) -> str:
        found = lessons.by_uid_prefix(self._store, short)
        if not found:
            return _FORGOTTEN if short in self._forgotten else ""
        lesson = found[0]
        if short not in self._written and not rules.of_lesson(self._store, lesson):
            return ""
        if lesson.superseded_by:
            return f"{lesson.id} was superseded by {lesson.superseded_by}"
        return f"the rule of {lesson.id} was in the block twice" if is_repeat else ""


def _without(page: Page, numbers: set[int]) -> bytes:
    """Even an emptied block stays, since dropping it would take a blank line from outside it."""
    document = Document(page.data)
    document.lines = [line for number, line in enumerate(document.lines, 1) if number not in numbers]
    return document.encode()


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
