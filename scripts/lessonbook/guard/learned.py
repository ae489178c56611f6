"""Applying learned guards to a call: which ones match, and whether this session was already paused."""

from __future__ import annotations

import os

from lessonbook.events import MARKER, READ, SHELL
from lessonbook.guard import state
from lessonbook.guard.call import ALLOW, BLOCK, PAUSE, Call, Decision
from lessonbook.store import guards
from lessonbook.store.guards import Guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.store.connection import Store
    from lessonbook.workspace import Workspace

_MOST_REASONS = 3


def matches(guard: Guard, call: Call, workspace: Workspace) -> bool:
    if guard.target == SHELL:
        from lessonbook.guard.patterns import Rule

        return bool(call.command) and Rule(guard.pattern, guard.unless).matches(call.commands)
    if guard.target != guards.ANY and (guard.target == READ) != (call.kind == READ):
        return False
    from lessonbook.guard import paths

    roots = {workspace.root, workspace.project}
    return any(
        paths.matches(guard.pattern, spelling, root)
        and not any(paths.matches(glob, spelling, root) for glob in guard.unless)
        for path in call.paths
        for spelling in call.spellings(path, workspace.root)
        for root in roots
    )


def matching(store: Store, call: Call) -> list[Guard]:
    """The stored guards that match a call."""
    candidates = guards.for_files(store) if call.paths else []
    if call.command and guards.any_exist(store):
        from lessonbook.guard.patterns import programs_in

        candidates += guards.for_programs(store, programs_in(call.commands))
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
