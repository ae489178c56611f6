"""Finding the failed commands that teach something, and the later call that fixed each.

A failure is a lesson when the way of calling was wrong, so that the fix is another way of calling. When
the fix is an edit to the code, it was ordinary work. Each decision rests only on the events from the
failure to its fix, so a caller may pass a whole session or a window that slides over it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lessonbook.detect import fixes, mistakes
from lessonbook.detect.changes import Change, bypasses, closest
from lessonbook.detect.mistakes import Mistake, read_mistake
from lessonbook.events import BLOCKED, EDIT, READ, SHELL, Event
from lessonbook.text.invocation import UTILITIES, Invocation, invocations
from lessonbook.text.signature import error_line, is_particular, names_cause, signature

_CONFIDENCE = {
    mistakes.PROGRAM: 0.9,
    mistakes.USAGE: 0.85,
    mistakes.VARIABLE: 0.85,
    mistakes.FOLDER: 0.8,
    mistakes.SETTING: 0.8,
    mistakes.SYNTAX: 0.75,
    mistakes.MODULE: 0.75,
    mistakes.MESSAGE: 0.75,
    mistakes.REFUSAL: 0.75,
    mistakes.TOOL: 0.65,
    mistakes.ROUTE: 0.65,
    mistakes.OTHER: 0.6,
    mistakes.DRIFT: 0.55,
    mistakes.PATH: 0.55,
}

# A fix comes at most this many events after its failure. A sliding window must keep as many.
LOOKAHEAD = 12


class Fix(NamedTuple):
    """A mistake and, if one was seen, the call that fixed it.

    key         The same whenever this mistake is made, in any session.
    summary     The lesson: "When X fails with Y, do Z".
    confidence  From 0 to 1, for ranking.
    lasts       Whether one occurrence is enough to expect another.
    """

    mistake: Mistake
    fixed_by: Event | None
    key: str
    summary: str
    confidence: float
    lasts: bool

    @property
    def signature(self) -> str:
        """The stable form of the error, as recall works it out from a whole output."""
        mistake, line = self.mistake, error_line(self.mistake.event.output)
        # A line that says only "it failed" would match any failure, and so would a host's stock reply.
        stable = signature(line if names_cause(line) else mistake.error)
        is_stock = mistake.kind == mistakes.REFUSAL or mistake.event.tool != SHELL
        return f"{stable} {mistake.culprit}".strip() if is_stock else stable


def without_fix(mistake: Mistake, lasts: bool = False) -> Fix:
    """What a failure teaches by itself. It also `lasts` if the error implies its own remedy."""
    kind, suspects = mistake.kind, mistake.suspects
    lasts = lasts or kind == mistakes.DRIFT or bool(fixes.implied_fix(mistake))
    key = mistake.key(suspects[0]) if suspects and kind != mistakes.OTHER else mistake.family
    return Fix(mistake, None, key, fixes.describe_unfixed(mistake), round(_CONFIDENCE[kind] - 0.2, 2), lasts)


def search_for_fix(mistake: Mistake, later: Sequence[Event]) -> Fix | None:
    """The mistake's fix among the events after it; or none, if it lasts and nothing explained it away."""
    state = _Search(mistake)
    may_be_the_code = mistake.finding or mistake.kind in (mistakes.OTHER, mistakes.PATH, mistakes.MODULE)
    for event in later:
        if event.tool == EDIT and not event.failed:
            state.edited = True
        elif event.tool == SHELL and not event.signal:
            fix = state.consider(event)
            if fix or state.over:
                return fix
        if state.edited and may_be_the_code:
            return None  # whatever passes from here on, the edit may be why
    unnamed = not mistake.culprit and (
        mistake.kind == mistakes.USAGE or not is_particular(signature(mistake.error))
    )
    if mistake.kind not in mistakes.LASTING or state.worked or unnamed or mistake.finding or mistake.is_work:
        return None
    return without_fix(mistake, lasts=True) if len(later) == LOOKAHEAD else None


def _retry_that_worked(mistake: Mistake, later: Sequence[Event]) -> Fix | None:
    """Another tool's arguments are not stored. If its next call works, its error said what to change."""
    tool = mistake.event.tool
    retry = next((event for event in later if event.tool == tool), None)
    if retry is None or retry.failed or retry.signal or mistake.is_work or tool in (READ, EDIT):
        return None
    return without_fix(mistake, lasts=names_cause(mistake.error))._replace(fixed_by=retry)


class _Search:
    """What has happened since the failure.

    step    The last command that prepared the environment.
    worked  Whether the same job has succeeded, for whatever reason.
    """

    def __init__(self, mistake: Mistake) -> None:
        self.mistake = mistake
        self.edited = False
        self.over = False
        self.worked = False
        self.step = ""
        self.step_lines: list[str] = []

    def consider(self, event: Event) -> Fix | None:
        """The fix, if this call is it. Sets `over` once the job has succeeded, with or without a lesson."""
        mistake, commands = self.mistake, invocations(event.text)
        change = self._closest(commands)
        if not event.failed:
            first = commands[: commands.index(change.after)] if change else commands
            asked = next((command for command in first if fixes.was_asked_for(mistake, command)), None)
            if asked:
                return self._conclude(event, Change(mistake.suspects[-1], asked), asked.brief())
            self._note_steps(event, first, only_prepares=not commands)
        self.worked = self.worked or bool(change and change.same_job and not event.failed)
        if change is None or (event.failed and not self._got_further(event)):
            return None
        if fixes.explains(mistake, change, event.text, self.edited):
            return self._conclude(event, change, "")
        if self.step and not (change.anything or self.edited):
            return self._conclude(event, change, self.step)
        # The same call passed, so the cause lay elsewhere. After a finding, any pass ends the matter.
        self.over = not event.failed and (mistake.finding or event.text == mistake.event.text)
        return None

    def _conclude(self, event: Event, change: Change, step: str) -> Fix | None:
        self.over = True
        bypassed = {way for line in (event.text, *self.step_lines) for way in bypasses(line)}
        if bypassed - bypasses(self.mistake.event.text):
            return None
        doubt = 0.15 * event.failed + 0.1 * (self.edited + self.mistake.finding + bool(step))
        mistake, summary = self.mistake, fixes.describe(self.mistake, change, step, event.text)
        confidence = round(max(0.3, _CONFIDENCE[mistake.kind] - doubt), 2)
        # After an error that names no cause, the change may be a coincidence.
        lasts = mistake.kind != mistakes.OTHER or names_cause(mistake.error)
        return (
            Fix(mistake, event, mistake.key(change.before), summary, confidence, lasts) if summary else None
        )

    def _closest(self, commands: list[Invocation]) -> Change | None:
        # A `cat` or `rm` beside a real tool is seldom what failed.
        suspects = [
            each for each in self.mistake.suspects if each.tool not in UTILITIES
        ] or self.mistake.suspects
        changes = closest(suspects, commands, self.mistake.culprit)
        if not changes:
            return self._stand_in(commands)
        partial = len(changes) < len(suspects) and self.mistake.kind == mistakes.OTHER
        # With no telling error, the command that failed may be one that was not tried again.
        return None if partial and not fixes.replaces_quoted_word(self.mistake, changes[0]) else changes[0]

    def _stand_in(self, commands: list[Invocation]) -> Change | None:
        """The command that took a missing program's place in a line that is otherwise the same."""
        mistake = self.mistake
        if mistake.kind != mistakes.PROGRAM or len(commands) < 2:
            return None
        failed = invocations(mistake.event.text)
        swaps = [pair for pair in zip(failed, commands) if pair[0].words != pair[1].words]
        alone = len(failed) == len(commands) and len(swaps) == 1
        return Change(*swaps[0]) if alone and swaps[0][0].tool == mistake.culprit else None

    def _note_steps(self, event: Event, commands: list[Invocation], only_prepares: bool) -> None:
        """Remember what a successful call did to the code or the environment."""
        step = event.text if only_prepares and fixes.prepares_shell(self.mistake, event.text) else ""
        for command in commands:
            in_place = command.tool in ("sed", "perl") and command.names("-i")
            if in_place or command.tool == "patch" or (command.tool == "cat" and "<<" in event.text):
                self.edited = True
            elif fixes.is_step(self.mistake, command):
                step = command.brief()
        if step:
            self.step = step
            self.step_lines.append(event.text)

    def _got_further(self, event: Event) -> bool:
        """Whether a try that failed too was at least accepted, and went on to do its work."""
        mistake = self.mistake
        fails_late = mistake.kind in (mistakes.OTHER, mistakes.PATH, mistakes.ROUTE, mistakes.MESSAGE)
        if mistake.finding or fails_late:
            return False
        again = read_mistake(event)
        if again is None:
            return event.text != mistake.event.text
        return again.kind not in (mistake.kind, mistakes.PROGRAM, mistakes.USAGE) and (
            again.finding or again.kind == mistakes.OTHER
        )


def is_failure(event: Event) -> bool:
    """Whether a shell command ran and failed, as opposed to being stopped by a person or a hook."""
    return event.failed and event.tool == SHELL and not event.signal


def read_failures(events: Sequence[Event]) -> list[Mistake]:
    """The mistake in each call that failed or was refused, where there is one."""
    return [
        mistake
        for event in events
        if (event.failed or event.signal == BLOCKED) and (mistake := read_mistake(event))
    ]


def find_fixes(events: Sequence[Event], read: Sequence[Mistake]) -> list[tuple[Event, Fix]]:
    """The fixes in one session, each with the event that settled it. `read` is what `read_failures` gives.

    Several tries that fail alike before one fix are one lesson, with the first as its failure.
    """
    places = {id(event): index for index, event in enumerate(events)}
    found: dict[tuple[int, str], Fix] = {}
    for mistake in read:
        if mistake.event.failed and not mistake.event.signal and mistake.kind != mistakes.REFUSAL:
            start = places[id(mistake.event)]
            search = search_for_fix if mistake.event.tool == SHELL else _retry_that_worked
            if fix := search(mistake, events[start + 1 : start + 1 + LOOKAHEAD]):
                settled = places[id(fix.fixed_by)] if fix.fixed_by else start + LOOKAHEAD
                found.setdefault((settled, fix.key), fix)
    return [(events[index], found[index, key]) for index, key in sorted(found)]
