"""Storing chats, email and documents so that search finds them. They are never recalled or promoted."""

from __future__ import annotations

from collections.abc import Callable

from lessonbook.errors import LessonbookError
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.store import lessons
from lessonbook.store.connection import Store
from lessonbook.text import chunks
from lessonbook.text.redact import redact


def ingest(
    store: Store,
    text: str,
    kind: str,
    source: str,
    *,
    title: str = "",
    tags: list[str] | None = None,
    again: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> list[Lesson]:
    """Store the pieces that this source has not given before, or with `again` all of them."""
    # Redacting first keeps a cut from splitting a secret into two harmless-looking halves.
    pieces = chunks.split(redact(text), kind)
    if not pieces:
        raise LessonbookError(f"{source} is empty; there is nothing to ingest")
    written = []
    with store.transaction():
        for done, piece in enumerate(pieces):
            opening = " ".join(piece[:400].lstrip("# ").split())[:200] or piece[:200]
            summary = f"{title}: {opening}" if title else opening
            draft = lessons.sanitize(Lesson(DOCUMENT, summary, piece, tags=tags, source=f"{kind}:{source}"))
            if again or not lessons.by_fingerprint(store, draft.fingerprint):
                written.append(lessons.insert(store, draft))
            if progress:
                progress(done, len(pieces))
    return written
