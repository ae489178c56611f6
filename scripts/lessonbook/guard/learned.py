"""Learned guards: which match a call, how one would have fared on history, and how each has fared."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import asdict, dataclass, field

from lessonbook import clock
from lessonbook.events import MARKER, READ, SHELL
from lessonbook.guard import state
from lessonbook.guard.call import ALLOW, BLOCK, PAUSE, Call, Decision
from lessonbook.lessons.patterns import Matcher, Pattern
from lessonbook.store import events, guards
from lessonbook.store.connection import Store
from lessonbook.store.guards import Guard
from lessonbook.text.argv import program
from lessonbook.text.excerpt import counted, one_line
from lessonbook.workspace import Workspace

_MOST_REASONS = 3

_EXAMPLES_OF_EACH = 3


def matches(guard: Guard, call: Call, workspace: Workspace) -> bool:
    if guard.target == SHELL:
        return bool(call.command) and Matcher(guard.pattern, guard.unless, guard.reason).matches(
            call.commands
        )
    if guard.target != guards.ANY and (guard.target == READ) != (call.kind == READ):
        return False
    from lessonbook.text import globs

    roots = {workspace.root, workspace.project}
    return any(
        globs.matches_anchored(guard.pattern, spelling, root)
        and not any(globs.matches_anchored(glob, spelling, root) for glob in guard.unless)
        for path in call.paths
        for spelling in call.spellings(path, workspace.root)
        for root in roots
    )


def matching(store: Store, call: Call) -> list[Guard]:
    """The stored guards that match a call."""
    candidates = guards.for_files(store) if call.paths else []
    if call.command and guards.any_exist(store):
        words = {program(word) for each in call.commands for word in (*each.argv, *each.wrappers)}
        candidates += guards.for_programs(store, words)
    return [guard for guard in candidates if matches(guard, call, store.workspace)]


def decide(store: Store, call: Call, session: state.Session, rehearsal: bool) -> Decision | None:
    """Refuse the call if a guard blocks it, or pauses it and has not yet done so in this session."""
    found = matching(store, call)
    if not found:
        return None
    if blocking := [guard for guard in found if guard.mode == BLOCK]:
        decision = _refusal(BLOCK, blocking)
    elif fresh := [guard for guard in found if _is_first(session, guard, rehearsal)]:
        decision = _refusal(PAUSE, fresh)
    else:
        decision = Decision(ALLOW, "", "guard", [guard.id for guard in found])
    if not rehearsal:
        try:
            _note_firings(session, [guard for guard in found if guard.id in decision.guards], decision)
        except OSError as error:
            decision.faults.append(f"cannot record that a guard fired: {error}")
    return decision


def _is_first(session: state.Session, guard: Guard, rehearsal: bool) -> bool:
    # If the mark cannot be written this raises and the call passes: a pause must never become a block.
    return not (session.id and session.read(guard.id) is not None) if rehearsal else session.mark(guard.id)


def _note_firings(session: state.Session, fired: list[Guard], decision: Decision) -> None:
    """Leave an empty file for each firing, which `record.collect` later moves into the store."""
    kind = guards.OVERRIDDEN if decision.decision == ALLOW else guards.REFUSED
    folder = state.make_folder(session.workspace, state.FIRINGS)
    for guard in fired:
        state.create(os.path.join(folder, f"{guard.num}.{session.key}.{kind}"))


def _refusal(mode: str, fired: list[Guard]) -> Decision:
    lines = []
    for guard in fired[:_MOST_REASONS]:
        source = ", ".join(filter(None, (guard.id, guard.lesson_id and f"lesson {guard.lesson_id}")))
        verb = "Paused" if mode == PAUSE else "Blocked"
        lines.append(f"{MARKER} {verb} `{guard.pattern}` ({source}): {guard.reason}")
    if mode == PAUSE:
        lines.append(f"{MARKER} Nothing ran. If this does not apply here, repeat the call and it will pass.")
    else:
        lines.append(
            f"{MARKER} Nothing ran, and a retry is refused too. If there is no other way, tell the user."
        )
    return Decision(mode, "\n".join(lines), "guard", [guard.id for guard in fired])


@dataclass
class Trial:
    """How a guard would have done on the `calls` of its kind that are on record."""

    calls: int
    fired: int = 0
    failed: int = 0
    succeeded: int = 0
    sessions: int = 0
    examples: list[dict[str, object]] = field(default_factory=list)

    @property
    def summary(self) -> str:
        if not self.calls:
            return "there is no recorded history to try it on; `learnings audit light` reads past sessions"
        if not self.fired:
            return f"would never have fired in {counted(self.calls, 'recorded call')}"
        times = "once" if self.fired == 1 else f"{self.fired:,} times"
        return f"would have fired {times}: {self.failed:,} failed, {self.succeeded:,} succeeded"

    def as_dict(self) -> dict[str, object]:
        return {**asdict(self), "summary": self.summary}

    def lines(self) -> list[str]:
        """The summary, and the latest calls behind it."""
        lines = [self.summary[0].upper() + self.summary[1:]]
        for each in self.examples:
            lines.append(f"  {each['day']}  {'failed' if each['failed'] else 'succeeded':9}  {each['call']}")
        if self.succeeded > max(self.failed, _EXAMPLES_OF_EACH):
            lines.append("Most of these succeeded. If they were not mistakes, narrow the guard")
        return lines


def try_on_history(store: Store, guard: Guard) -> Trial:
    shell = guard.target == SHELL
    trial, sessions = Trial(events.count_calls(store, shell)), set()
    rows = (
        events.past_commands(store, sorted(Pattern(guard.pattern).programs))
        if shell
        else events.past_file_calls(store)
    )
    for row in rows:
        call = (
            Call(command=row["text"])
            if shell
            else Call(paths=[row["path"]], kind=row["tool"], cwd=row["cwd"])
        )
        if not matches(guard, call, store.workspace):
            continue
        failed = bool(row["failed"])
        trial.fired += 1
        trial.failed += failed
        trial.succeeded += not failed
        sessions.add(row["session"])
        if (trial.failed if failed else trial.succeeded) <= _EXAMPLES_OF_EACH:
            brief = one_line(call.command or row["path"], 100)
            trial.examples.append({"day": clock.day(row["at"]), "failed": failed, "call": brief})
    trial.sessions = len(sessions)
    return trial


def tally(store: Store) -> Counter[tuple[int, str]]:
    """Sessions by (guard's num, `guards.REFUSED` or `guards.OVERRIDDEN`), uncollected ones included."""
    firings = guards.firings(store) | set(_waiting(store).values())
    return Counter((guard, kind) for guard, _, kind in firings)


def collect_firings(store: Store) -> None:
    """Move the firings that hooks left as files into the store."""
    waiting = _waiting(store)
    nested = store.connection.in_transaction
    with store.transaction():
        guards.add_firings(store, waiting.values())
    # Inside a caller's transaction the rows may yet be rolled back. Collecting a file twice does no harm.
    for name in () if nested else waiting:
        state.remove(state.folder(store.workspace, state.FIRINGS, name))


def _waiting(store: Store) -> dict[str, tuple[int, str, str]]:
    fields = {name: name.split(".") for name in state.names(store.workspace, state.FIRINGS)}
    return {
        name: (int(parts[0]), parts[1], parts[2])
        for name, parts in fields.items()
        if len(parts) == 3 and parts[0].isdecimal() and len(parts[0]) < 10 and parts[2] in guards.FIRINGS
    }
