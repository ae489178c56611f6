"""Learned guards in a session: refusing a call, following required commands, and holding a turn."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lessonbook import state
from lessonbook.events import MARKER, SHELL, Event
from lessonbook.guard import trail
from lessonbook.guard.call import ALLOW, BLOCK, PAUSE, Decision, ToolCall
from lessonbook.lessons import judge
from lessonbook.lessons.judge import Judge
from lessonbook.lessons.patterns import LONGEST_LINE, MOST_COMMANDS, Pattern, unjudged
from lessonbook.state import SessionState
from lessonbook.store import guards
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard

FIRINGS = "firings"
# A pause is routinely overridden when that happened in this many sessions, and in this share of its sessions.
_OVERRIDES, _OVERRIDDEN_SHARE = 3, 0.6
_MOST_REASONS = 3
_TOO_LONG = "too long"
_WHY = {
    judge.MISSING: "`{}` has not been run in this session",
    judge.UNCONFIRMED: "`{}` has not been seen to succeed",
    judge.STALE: "files were edited since `{}` was last run",
}


def judge_of(store: Store, guard: Guard, marks: "SessionState | None" = None) -> Judge:
    """A judge for the guard, which with `marks` knows what that session has done so far."""
    roots = list(dict.fromkeys((store.workspace.root, store.workspace.project)))
    progress = marks.lines(f"{guard.id}.progress") if marks and guard.check.requires else ()
    return Judge(guard.check, roots, guard.reason, progress)


def decide(
    store: Store, candidates: Sequence[Guard], events: Sequence[Event], marks: SessionState, rehearsal: bool
) -> "Decision | None":
    """Refuse the call if a guard blocks it, or pauses it and has not yet done so in this session."""
    found, rest = {}, unjudged("".join(event.text for event in events))
    for guard in candidates:
        verdicts = map(judge_of(store, guard, marks).verdict, events)
        if why := next((each for each in verdicts if each in judge.BROKEN), _unread(guard, rest)):
            found[guard] = why
    if not found:
        return None
    if fired := [guard for guard in found if guard.mode == BLOCK]:
        decision = _refusal(BLOCK, fired, found)
    elif fired := [guard for guard in found if _is_first(marks, guard, rehearsal)]:
        decision = _refusal(PAUSE, fired, found)
    else:
        decision = Decision(ALLOW, "", "guard", [guard.id for guard in found])
    if rehearsal:
        return decision
    faults = _note_firings(marks, fired or list(found), guards.REFUSED if fired else guards.OVERRIDDEN)
    return decision._replace(faults=faults)


def _unread(guard: Guard, rest: str) -> str:
    """_TOO_LONG if the guard's program is named in the part of a line that is not judged."""
    if not rest or guard.check.target != SHELL:
        return ""
    names = "|".join(map(re.escape, Pattern(guard.check.pattern).programs))
    return _TOO_LONG if re.search(rf"\b(?:{names})\b", rest) else ""


def _is_first(marks: SessionState, guard: Guard, rehearsal: bool) -> bool:
    # If the mark cannot be written this raises and the call passes: a pause must never become a block.
    return not (marks.id and marks.read(guard.id) is not None) if rehearsal else marks.mark(guard.id)


def _refusal(mode: str, fired: list[Guard], found: dict[Guard, str]) -> Decision:
    verb = "Paused" if mode == PAUSE else "Blocked"
    lines = [_explain(f"{verb} `{each.check.pattern}`", each, found[each]) for each in fired[:_MOST_REASONS]]
    if required := [each.check.requires for each in fired if each.check.requires]:
        lines.append(f"Run `{' && '.join(dict.fromkeys(required))}` first, on its own or joined with &&.")
    if mode == PAUSE:
        lines.append("Nothing ran. If this does not apply here, repeat the call and it will pass.")
    else:
        until = " until that succeeds" * (len(required) == len(fired))
        lines.append(
            f"Nothing ran, and a retry is refused too{until}. If there is no other way, tell the user."
        )
    reason = "\n".join(f"{MARKER} {line}" for line in lines)
    return Decision(mode, reason, "guard", [guard.id for guard in fired])


def _explain(what: str, guard: Guard, why: str) -> str:
    source = ", ".join(filter(None, (guard.id, guard.lesson_id and f"lesson {guard.lesson_id}")))
    if why == _TOO_LONG:
        return (
            f"{what} ({source}): the line names that program, and has over {LONGEST_LINE:,} characters"
            f" or {MOST_COMMANDS:,} commands, which is too long to check."
            " Split it, or write long text with a file tool"
        )
    because = f", because {_WHY[why].format(guard.check.requires)}" if why in _WHY else ""
    return f"{what} ({source}){because}: {guard.reason}"


def follow(
    store: Store, requiring: Sequence[Guard], call: ToolCall, result: Event, marks: SessionState
) -> None:
    """Keep what a finished call changes for each guard that requires a command."""
    events = call.events()
    for event in events:
        # Of a tool that no adapter knows, a result may only mean that the command was started.
        event.failed = result.failed or (event.tool == SHELL and not call.command)
        event.signal = result.signal
    for guard in requiring:
        judging = judge_of(store, guard)
        if effects := [effect for event in events for effect in judging.effects(event)]:
            marks.append(f"{guard.id}.progress", *effects)
        if judge.PASSED in effects:
            marks.clear(guard.id)  # The pause was heeded, so the next lapse earns another.


def _unmet(store: Store, requiring: Sequence[Guard], marks: SessionState) -> dict[Guard, str]:
    """The guards that object to ending the turn, each with its verdict."""
    verdicts = {each: judge_of(store, each, marks).at_end() for each in requiring}
    return {guard: why for guard, why in verdicts.items() if why in judge.BROKEN}


def overdue(store: Store, marks: SessionState) -> str:
    """A note on the steps that the last turn should have been held for."""
    found = list(_unmet(store, guards.requiring(store), marks).items())[:_MOST_REASONS]
    return "\n".join(f"{MARKER} {_explain('The last turn ended too early', *each)}" for each in found)


def hold(store: Store, requiring: Sequence[Guard], marks: SessionState, mark: str) -> Decision:
    """Hold the end of a turn whose edits were not checked, unless `mark` says that it has been held."""
    found = _unmet(store, requiring, marks)
    if not (due := list(found)):
        return Decision()
    # The mark comes first: if it cannot be written this raises, and the turn ends.
    if not marks.mark(mark, " ".join(guard.id for guard in due)):
        overridden = [guard for guard in due if guard.id in (marks.read(mark) or "").split()]
        for guard in overridden:
            marks.append(f"{guard.id}.progress", judge.TURN_ENDED)
        return Decision(faults=_note_firings(marks, overridden, guards.OVERRIDDEN))
    lines = [_explain("Held the end of this turn", each, found[each]) for each in due[:_MOST_REASONS]]
    required = " && ".join(dict.fromkeys(guard.check.requires for guard in due))
    lines.append(f"Run `{required}` now, or tell the user why not. This turn will not be held again.")
    reason = "\n".join(f"{MARKER} {line}" for line in lines)
    faults = _note_firings(marks, due, guards.REFUSED)
    return Decision(PAUSE, reason, "guard", [each.id for each in due], faults)


def _note_firings(marks: SessionState, fired: list[Guard], kind: str) -> list[str]:
    """Leave an empty file for each firing, since a hook may not wait for the store. Return any fault."""
    try:
        for guard in fired:
            folder = trail.make_folder(marks.workspace, FIRINGS)
            state.write(os.path.join(folder, f"{guard.num}.{marks.key}.{kind}"), "", state.NO_FOLLOW)
    except OSError as error:
        return [f"cannot record that a guard fired: {error}"]
    return []


class Firings(NamedTuple):
    """The numbers of sessions in which a guard refused a call, and in which it was overridden."""

    guard: Guard
    refused: int
    overridden: int

    @property
    def is_routinely_overridden(self) -> bool:
        threshold = max(_OVERRIDES, _OVERRIDDEN_SHARE * self.refused)
        return self.guard.mode == PAUSE and self.overridden >= threshold


def tally(store: Store) -> list[Firings]:
    """Each guard's firings, uncollected ones included."""
    counts = Counter((num, kind) for num, _, kind in guards.firings(store) | set(_waiting(store).values()))
    return [
        Firings(guard, counts[guard.num, guards.REFUSED], counts[guard.num, guards.OVERRIDDEN])
        for guard in guards.everything(store)
    ]


def collect_firings(store: Store) -> None:
    """Move the firings that hooks left as files into the store."""
    waiting = _waiting(store)
    nested = store.connection.in_transaction
    with store.transaction():
        guards.add_firings(store, waiting.values())
    # Inside a caller's transaction the rows may yet be rolled back. Collecting a file twice does no harm.
    for path in () if nested else waiting:
        state.remove(path)


def _waiting(store: Store) -> dict[str, tuple[int, str, str]]:
    fields = {path: os.path.basename(path).split(".") for path in trail.listing(store.workspace, FIRINGS)}
    return {
        path: (int(parts[0]), parts[1], parts[2])
        for path, parts in fields.items()
        if len(parts) == 3 and parts[0].isdecimal() and len(parts[0]) < 10 and parts[2] in guards.FIRINGS
    }
