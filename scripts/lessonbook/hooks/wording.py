"""The one-line requests that hooks make of the agent. Each carries the marker, so none is ever mined."""

from __future__ import annotations

import os

from lessonbook import bundle
from lessonbook.events import MARKER
from lessonbook.text.shell import join

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.store.candidates import Candidate

_QUOTED = 200
_LONGEST_PROGRAM = 200


def waiting(count: int) -> str:
    subject = "1 candidate lesson waits" if count == 1 else f"{count} candidate lessons wait"
    return f"{MARKER} {subject} for review. At a pause in the work: {_program()} review list"


def nudge(candidate: Candidate) -> str:
    return f"{MARKER} The user's remark may hold beyond this task. If it does, keep it: {_accept(candidate)}"


def judge(candidate: Candidate) -> str:
    from lessonbook.text.brief import one_line

    guess = one_line(candidate.summary, _QUOTED)
    return (
        f"{MARKER} An earlier session met this failure too. An unreviewed guess from it: {guess}"
        f" | If that is the fix, keep it: {_accept(candidate)} | If not: review reject {candidate.id}"
    )


def reminder(candidate: Candidate) -> str:
    return (
        f"{MARKER} A correction from this session is not recorded yet. If it will hold beyond this task:"
        f" {_accept(candidate)} | If not: review reject {candidate.id} | Then finish your reply."
    )


def _accept(candidate: Candidate) -> str:
    return f"{_program()} review accept {candidate.id} --summary 'one sentence: when, and what to do'"


def _program() -> str:
    """The command line as the agent can run it: a skill that was copied into place is not on PATH."""
    script = bundle.path("scripts", "learnings.py")
    return (
        join(["python3", script])
        if len(script) <= _LONGEST_PROGRAM and os.path.isfile(script)
        else "learnings"
    )
