"""Find the failed commands that teach something, and the later call that fixed each.

A failure is a lesson when the way of calling was wrong, so that the fix is another way of calling. When
the fix is an edit to the code, it was ordinary work. Each decision rests only on the events from the
failure to its fix, so a caller may pass a whole session or a window that slides over it.
"""

from __future__ import annotations

from lessonbook.capture import error_cues as cues
from lessonbook.capture.bypass import bypasses
from lessonbook.capture.changes import Change, likeness
from lessonbook.capture.fix_wording import describe
from lessonbook.capture.mistakes import Mistake, is_failure, read_mistake, route
from lessonbook.events import EDIT, SHELL, Event
from lessonbook.text.invocation import UTILITIES, Invocation, invocations
from lessonbook.text.signature import signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# A fix comes at most this many events after its failure. A sliding window must keep as many.
LOOKAHEAD = 12

_CONFIDENCE = {
    cues.PROGRAM: 0.9, cues.USAGE: 0.85, cues.SYNTAX: 0.75, cues.FOLDER: 0.8, cues.MODULE: 0.75,
    cues.VARIABLE: 0.85, cues.MESSAGE: 0.75, cues.SETTING: 0.8, cues.ROUTE: 0.65, cues.DRIFT: 0.55, cues.PATH: 0.55, cues.OTHER: 0.55,
}  # fmt: skip
# Kinds of failure that a step before the same command can cure, and words that mark such a step.
_CURED_BY_A_STEP = (cues.PROGRAM, cues.MODULE, cues.VARIABLE, cues.SETTING, cues.FOLDER)
_STEPS = frozenset((
    "install", "i", "ci", "sync", "build", "generate", "codegen", "migrate", "up", "start", "init", "tidy",
    "vendor", "download", "restore", "enable", "login", "switch", "refresh", "config", "set-default", "chmod",
    "rebuild", "trust", "push", "setup", "bootstrap", "submodule",
))  # fmt: skip
# Flags that repair the code or narrow the run, so that success says nothing about the call.
_ORDINARY_FLAGS = frozenset((
    "--fix", "--write", "-w", "-u", "--update", "--updateSnapshot", "--unsafe", "-run", "-k", "-t", "--grep",
    "--lf", "--amend", "--continue", "--abort", "--allow-empty", "--watch",
))  # fmt: skip

_PLACES = frozenset(
    ("-C", "--prefix", "--cwd", "--dir", "--filter", "--manifest-path", "--config", "--project")
)


class Fix:
    """A failure and the call that fixed it.

    key         The same whenever this mistake is made, in any session.
    error       The line of output that says what was wrong, and `signature` its stable form.
    summary     The lesson: "When X fails with Y, do Z".
    confidence  From 0 to 1, for ranking.
    change      What was done differently, and `step` the command that had to come first, if any.
    """

    __slots__ = (
        "change",
        "confidence",
        "error",
        "failure",
        "fixed_by",
        "key",
        "signature",
        "step",
        "summary",
    )

    def __init__(self, mistake: Mistake, fixed_by: Event, change: Change, step: str, doubt: float) -> None:
        self.failure = mistake.event
        self.fixed_by = fixed_by
        self.change = change
        self.step = step
        self.error = mistake.error
        self.signature = signature(mistake.error)
        self.key = mistake.key(change.before)
        self.summary = describe(mistake, change, step)
        self.confidence = round(max(0.3, _CONFIDENCE[mistake.kind] - doubt), 2)

    def __repr__(self) -> str:
        return f"Fix({self.summary!r})"


def find_fixes(events: Sequence[Event]) -> list[Fix]:
    """The lessons in one session's events, in the order of their fixes.

    Several tries that fail alike before one fix are one lesson, with the first as its failure.
    """
    found: dict[tuple[int, str], Fix] = {}
    for index, event in enumerate(events):
        if event.failed and is_failure(event):
            later = events[index + 1 : index + 1 + LOOKAHEAD]
            fix = _fix_for(event, later)
            if fix:
                found.setdefault((index + later.index(fix.fixed_by), fix.key), fix)
    return [found[place] for place in sorted(found)]


def _fix_for(failure: Event, later: Sequence[Event]) -> Fix | None:
    if not any(event.tool == SHELL for event in later):
        return None
    mistake = read_mistake(failure)
    if mistake is None or _tests_own_program(mistake):
        return None
    search = _Search(mistake)
    for event in later:
        if event.tool == EDIT and not event.failed:
            search.edited = True
        elif event.tool == SHELL and not event.signal:
            fix = search.consider(event)
            if fix or search.over:
                return fix
        if search.edited and (mistake.finding or mistake.kind in (cues.OTHER, cues.PATH, cues.MODULE)):
            return None  # whatever passes from here on, the edit may be why
    return None


def _tests_own_program(mistake: Mistake) -> bool:
    """Whether the agent fed bad input on purpose to a program that it had just built."""
    commands = mistake.suspects
    return mistake.kind == cues.USAGE and any(each.words[0].startswith("/tmp/") for each in commands)


class _Search:
    """The calls after one failure, taken in order until one settles it."""

    __slots__ = ("between", "edited", "mistake", "over", "step")

    def __init__(self, mistake: Mistake) -> None:
        self.mistake = mistake
        self.between: list[str] = []
        self.edited = False
        self.over = False
        self.step = ""

    def consider(self, event: Event) -> Fix | None:
        """The fix, if this call is it. Sets `over` once the job has succeeded, with or without a lesson."""
        mistake, commands = self.mistake, invocations(event.text)
        change = self._closest(commands)
        if not event.failed:
            self._note_steps(event, commands[: commands.index(change.after)] if change else commands)
        if change is None or (event.failed and not self._got_further(event, change)):
            return None
        step = "" if change.anything or self.edited else self.step
        if not (step or self._explains(change, event)):
            self.over = not event.failed and (not change.anything or mistake.kind == cues.OTHER)
            return None
        self.over = True
        lines = [event.text, *self.between]
        if {way for line in lines for way in bypasses(line)} - bypasses(mistake.event.text):
            return None
        doubt = 0.15 * event.failed + 0.1 * self.edited + 0.1 * mistake.finding + 0.2 * bool(step)
        return Fix(mistake, event, change, step, doubt)

    def _closest(self, commands: list[Invocation]) -> Change | None:
        """Pair a suspect with its next try, preferring one that was changed over one that was not."""
        changes = []
        for before in self.mistake.suspects:
            scores = [likeness(before, after, self.mistake.culprit) for after in commands]
            if any(scores):
                changes.append(Change(before, commands[scores.index(max(scores))]))
        if self.mistake.kind == cues.OTHER and len(changes) < len(self.mistake.suspects):
            return None  # the command that failed may be one that was not tried again
        return next((change for change in changes if change.anything), changes[0] if changes else None)

    def _note_steps(self, event: Event, commands: list[Invocation]) -> None:
        """Remember what a successful call did to the code or the environment."""
        mistake = self.mistake
        if not commands and event.text.startswith(("cd ", "export ", "unset ", "source ", ". ", "nvm ")):
            prepares = mistake.kind in _CURED_BY_A_STEP and "\n" not in event.text and "&&" not in event.text
            if prepares and (mistake.kind == cues.FOLDER) == event.text.startswith("cd "):
                self.step = event.text
                self.between.append(event.text)
        for command in commands:
            if (
                command.tool in ("patch", "tee")
                or (command.tool in ("sed", "perl") and command.names("-i"))
                or (command.tool == "cat" and "<<" in event.text)
            ):
                self.edited = True
            elif mistake.kind in _CURED_BY_A_STEP and _is_step(command, mistake):
                self.step = command.brief()
                self.between.append(event.text)

    def _got_further(self, event: Event, change: Change) -> bool:
        """Whether a try that failed too was at least accepted, and went on to do its work."""
        if self.mistake.finding or self.mistake.kind in (cues.OTHER, cues.PATH, cues.ROUTE):
            return False
        again = read_mistake(event)
        if again is None:
            return change.anything
        if again.kind == self.mistake.kind or again.kind in (cues.PROGRAM, cues.USAGE):
            return False
        return again.finding or (again.kind == cues.OTHER and change.anything)

    def _explains(self, change: Change, event: Event) -> bool:
        """Whether this change is the kind that cures this kind of failure."""
        mistake = self.mistake
        kind, culprit = mistake.kind, mistake.culprit
        if kind == cues.DRIFT:
            return change.anything or not event.text.startswith(mistake.event.text[:12])
        if kind == cues.ROUTE:
            # Without its flags, the call is a look at the API and not another try.
            rerouted = route(change.before) != route(change.after) and not change.dropped
            return rerouted or bool(change.added and change.same_target)
        if kind == cues.MESSAGE:
            return event.text != mistake.event.text
        if kind == cues.PATH:
            relocated = change.setting or any(flag in _PLACES for flag in change.added)
            return relocated and change.same_target and _needs_a_place(mistake, change)
        if kind == cues.OTHER or mistake.finding:
            return self._only_the_call_differs(change)
        if kind in (cues.PROGRAM, cues.USAGE) and culprit and change.before.names(culprit):
            gone = not change.after.names(culprit)
            return gone or (change.anything if kind == cues.USAGE else change.beyond_operands)
        if kind in (cues.MODULE, cues.VARIABLE, cues.PROGRAM):
            return change.beyond_operands
        # Quoting, and what is piped in, are not in the words of a command.
        retyped = kind in (cues.SYNTAX, cues.USAGE) and _retyped(mistake.event.text, event.text)
        return change.anything or (retyped and not self.edited)

    def _only_the_call_differs(self, change: Change) -> bool:
        """With no telling error, a lesson needs the same job on the same code to pass by one addition."""
        if change.before.tool in UTILITIES or not change.same_target or change.dropped:
            return False
        if change.before.head != change.after.head or _ORDINARY_FLAGS.intersection(change.added):
            return False
        if self.mistake.kind != cues.OTHER:
            return change.setting or bool(change.added)
        if self.mistake.finding:
            return change.setting and not change.operands
        return change.setting or bool(change.added)


def _needs_a_place(mistake: Mistake, change: Change) -> bool:
    """Whether a tool missed a file of its own, as opposed to a path that the agent guessed."""
    if change.before.launcher != change.after.launcher:
        return True
    typed = [word for word in (*change.before.operands, change.before.folder) if word]
    return change.before.tool not in UTILITIES and not any(word in mistake.error for word in typed)


def _is_step(command: Invocation, mistake: Mistake) -> bool:
    if any(command.words == suspect.words for suspect in mistake.suspects):
        return False
    if command.tool == "git" and command.head[1:] != ("config",) and "push" not in mistake.error:
        return command.head[1:] == ("submodule",)
    parts = {piece for part in command.head for piece in part.split(":")}
    return bool(parts & _STEPS) or ("add" in parts and mistake.kind == cues.MODULE)


def _retyped(before: str, after: str) -> bool:
    """Whether the line changed in more than what is done with its output."""
    return not after.startswith(before.removesuffix(" 2>&1"))
