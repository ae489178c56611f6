"""The cheap checks of a skill's structure, which every edit passes before any file changes."""

from __future__ import annotations

import os

from lessonbook.files.block import Block, BrokenBlock
from lessonbook.skills import document
from lessonbook.skills.document import FILE, Skill

# Hermes refuses to edit a longer skill, so the agent could no longer mend its own.
HARD_CAP = 100_000


def faults(before: bytes | None, after: bytes, path: str) -> list[str]:
    """What is wrong with a file's new content. A field that it lacked before is not held against it."""
    old, new = document.parse(before or b"", path), document.parse(after, path)
    found = []
    if not new.text.strip():
        found.append("the content is empty")
    if os.path.basename(path) == FILE:
        known = _gaps(old) if before is not None else []
        found += [gap for gap in _gaps(new) if gap not in known]
        if new.problem and new.text.lstrip().startswith("---"):
            found = [f"line {new.problem_line}: {new.problem}"]
        if len(new.text) > max(HARD_CAP, len(old.text)):
            found.append(f"it would have {len(new.text):,} characters, and the cap is {HARD_CAP:,}")
    try:
        Block(after, os.path.basename(path))
    except BrokenBlock as error:
        found.append(str(error).removesuffix(", then try again."))
    return found


def _gaps(skill: Skill) -> list[str]:
    return [
        f"the front matter has no {key}" for key in ("name", "description") if not skill.line_of_text(key)
    ]
