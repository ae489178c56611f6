"""Finding the failed commands that teach something, and the later call that fixed each.

A failure is a lesson when the way of calling was wrong, so that the fix is another way of calling. When
the fix is an edit to the code, it was ordinary work. Each decision rests only on the events from the
failure to its fix, so a caller may pass a whole session or a window that slides over it.
"""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook.detect import fixes, mistakes
from lessonbook.detect.changes import Change, bypasses, closest
from lessonbook.detect.fixes import describe
from lessonbook.detect.mistakes import Mistake, read_mistake
from lessonbook.events import EDIT, SHELL, Event
from lessonbook.text.invocation import Invocation, invocations
from lessonbook.text.signature import error_line, names_cause, signature

_CONFIDENCE = {
    mistakes.PROGRAM: 0.9,
    mistakes.USAGE: 0.85,
    mistakes.VARIABLE: 0.85,
    mistakes.FOLDER: 0.8,
    mistakes.SETTING: 0.8,
    mistakes.SYNTAX: 0.75,
    mistakes.MODULE: 0.75,
    mistakes.MESSAGE: 0.75,
    mistakes.ROUTE: 0.65,
    mistakes.OTHER: 0.6,
    mistakes.DRIFT: 0.55,
    mistakes.PATH: 0.55,
}

# A fix comes at most this many events after its failure. A sliding window must keep as many.
LOOKAHEAD = 12


class Fix:
    """A failure and the call that fixed it.

    key         The same whenever this mistake is made, in any session.
    error       The line of output that says what was wrong, and `signature` its stable form.
    summary     The lesson: "When X fails with Y, do Z".
    confidence  From 0 to 1, for ranking.
    """

    __slots__ = ("confidence", "error", "failure", "fixed_by", "key", "signature", "summary")

    def __init__(self, mistake: Mistake, fixed_by: Event, change: Change, step: str, doubt: float) -> None:
        self.failure = mistake.event
        self.fixed_by = fixed_by
        self.error = mistake.error
        # Recall signs a whole output. Where that finds only "it failed", any failure would bring this up.
        line = error_line(mistake.event.output)
        self.signature = signature(line if names_cause(line) else mistake.error)
        self.key = mistake.key(change.before)
        self.summary = describe(mistake, change, step, fixed_by.text)
        self.confidence = round(max(0.3, _CONFIDENCE[mistake.kind] - doubt), 2)

    def __repr__(self) -> str:
        return f"Fix({self.summary!r})"


def search_for_fix(failure: Event, later: Sequence[Event]) -> Fix | None:
    """The fix for a failure among the events after it, if the failure is a lesson."""
    # Most failures are a finding that the agent answers with an edit, which spares parsing them.
    if next((event.tool for event in later if event.tool in (EDIT, SHELL)), "") == EDIT:
        lowered = failure.output.lower()
        if any(phrase in lowered for phrase in mistakes.FINDINGS):
            return None
    mistake = read_mistake(failure)
    if mistake is None:
        return None
    state = _Search(mistake)
    for event in later:
        if event.tool == EDIT and not event.failed:
            state.edited = True
        elif event.tool == SHELL and not event.signal:
            fix = state.consider(event)
            if fix or state.over:
                return fix
        if state.edited and (
            mistake.finding or mistake.kind in (mistakes.OTHER, mistakes.PATH, mistakes.MODULE)
        ):
            return None  # whatever passes from here on, the edit may be why
    return None


class _Search:
    """What has happened since the failure. `step` is the last command that prepared the environment."""

    __slots__ = ("edited", "mistake", "over", "step", "step_lines")

    def __init__(self, mistake: Mistake) -> None:
        self.mistake = mistake
        self.edited = False
        self.over = False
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
                return self._settle(event, Change(mistake.suspects[-1], asked), asked.brief())
            self._note_steps(event, first, only_prepares=not commands)
        if change is None or (event.failed and not self._got_further(event)):
            return None
        if fixes.explains(mistake, change, event.text, self.edited):
            return self._settle(event, change, "")
        if self.step and not (change.anything or self.edited):
            return self._settle(event, change, self.step)
        # The same call passed, so the cause lay elsewhere. After a finding, any pass ends the matter.
        self.over = not event.failed and (mistake.finding or event.text == mistake.event.text)
        return None

    def _settle(self, event: Event, change: Change, step: str) -> Fix | None:
        self.over = True
        ways_round = {way for line in (event.text, *self.step_lines) for way in bypasses(line)}
        if ways_round - bypasses(self.mistake.event.text):
            return None
        doubt = 0.15 * event.failed + 0.1 * (self.edited + self.mistake.finding + bool(step))
        return Fix(self.mistake, event, change, step, doubt)

    def _closest(self, commands: list[Invocation]) -> Change | None:
        changes = closest(self.mistake.suspects, commands, self.mistake.culprit)
        if not changes:
            return self._stand_in(commands)
        partial = len(changes) < len(self.mistake.suspects) and self.mistake.kind == mistakes.OTHER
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
        if mistake.finding or mistake.kind in (
            mistakes.OTHER,
            mistakes.PATH,
            mistakes.ROUTE,
            mistakes.MESSAGE,
        ):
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
            fix = search_for_fix(event, later)
            if fix:
                found.setdefault((index + later.index(fix.fixed_by), fix.key), fix)
    return [found[place] for place in sorted(found)]
