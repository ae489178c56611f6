"""Edits to a user's own text, which wait in the queue until a person approves the diff.

Only the new lines and two hashes are stored. The rest of the file, which may hold secrets, is read again
on approval and must still be what the edit was made for.
"""

from __future__ import annotations

import os
from difflib import SequenceMatcher

from lessonbook.errors import LessonbookError
from lessonbook.files.change import Change, Edit, display, inside, read, sha256
from lessonbook.files.document import Document
from lessonbook.store import promotions
from lessonbook.store.connection import Store
from lessonbook.store.promotions import Item
from lessonbook.text.digest import digest
from lessonbook.text.redact import redact


class Stale(LessonbookError):
    """The file is no longer the one that the edit was made for."""


def propose(store: Store, path: str, before: bytes, after: bytes, reason: str) -> Item | None:
    """Queue an edit and return its item. None if a person declined it, or it cannot be stored safely.

    Proposing the same lines again, even for a file that has changed elsewhere, renews the one item.
    """
    root = store.workspace.root
    name = display(os.path.realpath(os.path.join(root, path)), root)
    old, new = Document(before).lines, Document(after).lines
    steps = SequenceMatcher(None, old, new).get_opcodes()
    hunks = [(start, stop, new[first:last]) for kind, start, stop, first, last in steps if kind != "equal"]
    removed = [line for start, stop, _ in hunks for line in old[start:stop]]
    added = [line for _, _, lines in hunks for line in lines]
    if not hunks or redact("".join(added)) != "".join(added) or _patched(before, hunks) != after:
        return None
    draft = Item(promotions.EDIT, "steward", name, reason, key=digest(name, *removed, "", *added))
    draft.patch_summary = f"line {hunks[0][0] + 1}: removes {len(removed)} and adds {len(added)} line(s)"
    draft.payload = {"before_sha256": sha256(before), "after_sha256": sha256(after), "hunks": hunks}
    with store.transaction():
        item, is_new = promotions.add(store, draft)
        if not item.is_open and item.status not in (promotions.APPLIED, promotions.WITHDRAWN):
            return None
        if not is_new:
            item.status, item.reason, item.note = promotions.PENDING, reason, ""
            item.payload, item.patch_summary = draft.payload, draft.patch_summary
            promotions.update(store, item)
    return item


def change(store: Store, item: Item) -> Change:
    """The change that an item stands for, or `Stale`."""
    path = os.path.join(store.workspace.root, item.target)
    if not inside(path, store.workspace.root):
        raise Stale(f"{item.id} edits {item.target}, which is not a file of this workspace")
    before = read(path)
    if before is not None and sha256(before) == item.payload.get("before_sha256"):
        after = _patched(before, item.payload["hunks"])
        if sha256(after) == item.payload["after_sha256"]:
            summary = f"Applied {item.id} to {item.target}"
            return Change("edit", summary, [Edit(path, before, after)], {"item": item.id})
    raise Stale(
        f"{item.target} has changed since {item.id} was proposed, so the edit was not applied."
        " `learnings steward` proposes it afresh if it is still needed"
    )


def stale(store: Store) -> list[Item]:
    """The waiting edits that can no longer be applied."""
    found = []
    for item in promotions.waiting(store, promotions.EDIT):
        try:
            change(store, item)
        except LessonbookError:
            found.append(item)
    return found


def _patched(data: bytes, hunks: list[tuple[int, int, list[str]]]) -> bytes:
    document = Document(data)
    for start, stop, lines in reversed(hunks):
        document.lines[start:stop] = lines
    return document.encode()
