"""Find the failed commands that teach something, and the later call that fixed each.

A failure is a lesson when the way of calling was wrong, so that the fix is another way of calling. When
the fix is an edit to the code, it was ordinary work. Each decision rests only on the events from the
failure to its fix, so a caller may pass a whole session or a window that slides over it.
"""

from __future__ import annotations

from lessonbook.events import SHELL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from lessonbook.capture.fixes.search import Fix as Fix
    from lessonbook.events import Event

# A fix comes at most this many events after its failure. A sliding window must keep as many.
LOOKAHEAD = 12


def is_failure(event: Event) -> bool:
    """Whether a shell command ran and failed, as opposed to being stopped by a person or a hook."""
    return event.failed and event.tool == SHELL and not event.signal


def find_fixes(events: Sequence[Event]) -> list[Fix]:
    """The lessons in one session's events, in the order of their fixes.

    Several tries that fail alike before one fix are one lesson, with the first as its failure.
    """
    found: dict[tuple[int, str], Fix] = {}
    for index, event in enumerate(events):
        if not (event.failed and is_failure(event)):
            continue
        later = events[index + 1 : index + 1 + LOOKAHEAD]
        if any(each.tool == SHELL for each in later):
            from lessonbook.capture.fixes.search import search  # Most hooks see no open failure.

            fix = search(event, later)
            if fix:
                found.setdefault((index + later.index(fix.fixed_by), fix.key), fix)
    return [found[place] for place in sorted(found)]
