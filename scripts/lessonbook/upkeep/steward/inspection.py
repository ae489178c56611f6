"""One round of the steward: export, mend our own lines, inspect the rest, and queue the plain edits."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, field

from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged
from lessonbook.files import atomic, rule_line
from lessonbook.files.document import Document, ending
from lessonbook.promotion import edits
from lessonbook.reports import export
from lessonbook.store import promotions
from lessonbook.store.connection import Store
from lessonbook.text.redact import redact
from lessonbook.upkeep.steward import contents, loading, own_lines, pages, references, statements
from lessonbook.upkeep.steward.pages import INSTRUCTIONS, RECORD, SKILL, Finding, Page

REPORT = "steward.json"

# A line that forbids, asks for consent or guards data is a person's to change, even where it is repeated.
_SAFETY = re.compile(
    r"\b(?:never|not|no|must|only|ask|confirm\w*|approv\w+|permission|consent|safe\w*|secur\w+|secrets?"
    r"|priva\w+|credentials?|passwords?|destructive|delet\w+|danger\w*|prod(?:uction)?|forbid\w*|red lines?"
    r"|boundaries)\b|n['’]t\b|禁止|不要|不得|严禁|必须|确认|安全|密钥|删除",
    re.IGNORECASE,
)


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
    found, unreadable = pages.gather(store.workspace)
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
    keeper = own_lines.Keeper(store)
    for page in pages.gather(store.workspace)[0]:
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
    readers, tree = loading.Readers(store.workspace), references.Tree(os.path.realpath(store.workspace.root))
    findings = statements.check([page for page in found if page.role == INSTRUCTIONS], readers.together)
    for page in found:
        findings += contents.secrets(page) + references.check(page, tree)
        if page.role == INSTRUCTIONS:
            findings += contents.daily_facts(page) + readers.check(page)
        elif page.role == SKILL:
            findings += statements.check([page], readers.together)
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
    if item := edits.propose(store, page.path, page.data, document.encode(), reason[:1000]):
        for finding in taken:
            finding.queued = item.id


def _is_safe(page: Page, finding: Finding) -> bool:
    item = next((item for item in page.items if item.line <= finding.line <= item.last), None)
    if page.is_persona or item is None or rule_line.owner(item.text):
        return False
    # Text that did not decode cleanly would not be written back as it was.
    exact = [line.rstrip("\r\n") for line in Document(page.data).lines[item.line - 1 : item.last]]
    is_faithful = exact == page.text.split("\n")[item.line - 1 : item.last]
    return is_faithful and not _SAFETY.search(" ".join((item.text, item.lead, *item.headings)))
