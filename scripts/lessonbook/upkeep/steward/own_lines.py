"""The managed block: lines of ours that should have gone, and lines whose lesson is not here."""

from __future__ import annotations

from dataclasses import dataclass, field

from lessonbook.files import journal, rule_line, writer
from lessonbook.files.block import Block, BrokenBlock
from lessonbook.files.change import Change, Edit
from lessonbook.files.document import Document
from lessonbook.promotion import placement
from lessonbook.store import rules, tombstones, upkeep
from lessonbook.store.connection import Store
from lessonbook.upkeep.steward.pages import Finding, Page

ORPHAN, BROKEN_BLOCK = "orphaned_rule", "broken_block"

_FORGOTTEN = "its lesson was forgotten"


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
        self._forgotten = {rule_line.short(uid) for uid in tombstones.uids(store)}
        shifts = (shift for entry in journal.history(store.workspace) for shift in placement.shifts_of(entry))
        self._written = {rule_line.short(shift.uid) for shift in shifts}

    def check(self, page: Page) -> Mending:
        try:
            numbered = Block(page.data, page.name).numbered()
        except BrokenBlock as error:
            place, _, problem = str(error).removeprefix(f"{page.name}, line ").partition(": ")
            return Mending([Finding(BROKEN_BLOCK, page.name, int(place), problem)])
        mending, seen, unknown = Mending(), set(), []
        for number, line in numbered:
            short = rule_line.owner(line)
            if short and (reason := self._why_it_goes(short, line in seen)):
                (mending.findings if page.is_persona else mending.mended).append(
                    Finding(ORPHAN, page.name, number, reason)
                )
            elif short and not upkeep.lessons_starting(self._store, short):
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
        found = upkeep.lessons_starting(self._store, short)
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
