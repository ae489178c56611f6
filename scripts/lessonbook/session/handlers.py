"""What Lessonbook does and says at each event of a session. The guard's gate decides on tool calls."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence

from lessonbook import config, paths, state
from lessonbook.events import EDIT, MARKER, READ, SHELL, TURN, Event
from lessonbook.files import spool
from lessonbook.guard import session as guard
from lessonbook.hosts.payload import AFTER_TOOL, COMPACTED, CONTINUE, END, PROMPT, REFUSE, START, STOP, Answer
from lessonbook.lesson import Lesson
from lessonbook.session.context import HookContext
from lessonbook.session.intake import Mined
from lessonbook.session.memory import ASKED, BRIEFED, DURABLE, REMINDED, SUMMARY
from lessonbook.store.candidates import Candidate
from lessonbook.store.connection import Store
from lessonbook.text.shell import join

# Hosts give a session's last hook between one and three seconds.
_CATCH_UP_SECONDS = 0.6
_MOST_PATHS = 8
# What the lessons keep of the budget, however long the other lines are.
_LEAST_ROOM = 400

_QUOTED = 200
_LONGEST_PROGRAM = 200


def start(visit: HookContext) -> Answer:
    visit.open()
    if visit.payload.fresh or visit.payload.moment == COMPACTED:
        visit.empty_context()
    return _note(visit, *_briefing(visit))


def prompt(visit: HookContext) -> Answer:
    payload = visit.payload
    if not (payload.request or payload.events):
        return Answer("")
    visit.open()
    if payload.summary and not visit.memory.has(SUMMARY, payload.summary):
        visit.remember(SUMMARY, payload.summary)
        visit.empty_context()
    mined = _take_turn(visit) if payload.events else None
    preflight = visit.attempt(lambda: _preflight(visit)) or Answer("")
    if preflight.action == REFUSE:
        return preflight
    if not payload.speaks:
        return Answer("")
    from lessonbook.recall import notes

    lessons = visit.read(
        lambda store: notes.choose(store, payload.request, host=visit.host, skip=visit.was_shown)
    )
    nudge = (
        visit.read(lambda store: _nudge(visit, store, mined.durable[0])) if mined and mined.durable else ""
    )
    briefed, waiting = _briefing(visit)
    return _note(visit, [*(lessons or ()), *briefed], [preflight.text, nudge or "", *waiting])


def after_tool(visit: HookContext) -> Answer:
    payload = visit.payload
    visit.open()
    visit.take_events()
    call = payload.events[0] if payload.events else None
    if call is None or call.signal:
        return Answer("")
    if payload.tool in guard.ASK_TOOLS and not call.failed:
        visit.attempt(lambda: guard.release(visit.workspace, payload.session))
    if not payload.speaks:
        return Answer("")
    if call.failed and payload.kind not in (READ, EDIT):
        lessons = visit.read(lambda store: _known_fixes(visit, store, call))
        question = visit.read(lambda store: _ask_to_judge(visit, store, call)) if call.tool == SHELL else ""
        return _note(visit, lessons or [], [question or ""])
    if payload.paths:
        return _note(visit, visit.read(lambda store: _for_files(visit, store)) or [], [])
    return Answer("")


def stop(visit: HookContext) -> Answer:
    payload = visit.payload
    if payload.said:
        visit.attempt(lambda: visit.memory.keep_last_words(payload.said))
    due = visit.memory.values(DURABLE) and not visit.memory.has(REMINDED)
    due = due and not (payload.continued or payload.unattended) and _wants_reminder(visit)
    if due or spool.waiting(visit.workspace):
        visit.open()
    reminder = visit.read(lambda store: _reminder(visit, store)) if due else ""
    return Answer(reminder or "", CONTINUE)


def refused(visit: HookContext, guard_ids: Sequence[str], reason: str) -> None:
    """Count the lessons behind the guards that refused a call as shown, since they are its reason."""
    from lessonbook.store import guards, lessons

    def behind(store: Store) -> list[Lesson]:
        nums = {each.lesson for each in guards.everything(store) if each.id in guard_ids and each.lesson}
        return [lesson for lesson in lessons.by_nums(store, sorted(nums)) if not visit.was_shown(lesson)]

    visit.open()
    if shown := visit.read(behind):
        visit.record_shown(shown, len(reason))


def end(visit: HookContext) -> Answer:
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    visit.attempt(lambda: guard.end(visit.workspace, visit.payload.session))
    visit.attempt(visit.memory.take_last_words)
    visit.open()
    if visit.payload.fresh:
        visit.empty_context()
    if visit.drain(_CATCH_UP_SECONDS / 2):
        visit.read(lambda store: _catch_up(visit, store, deadline))
    visit.attempt(lambda: state.prune_sessions(visit.workspace))
    return Answer("")


HANDLERS: dict[str, Callable[[HookContext], Answer]] = {
    START: start, COMPACTED: start, PROMPT: prompt, AFTER_TOOL: after_tool, STOP: stop, END: end,
}  # fmt: skip


def _note(visit: HookContext, lessons: Sequence[Lesson], lines: Sequence[str]) -> Answer:
    """One note within the budget: the lessons, and then the lines that fit, most pressing first."""
    if not (lessons or any(lines)):
        return Answer("")
    from lessonbook.recall import lookup, notes

    shown = list({lesson.uid: lesson for lesson in lessons}.values())[: lookup.MAX_LESSONS]
    room = notes.BUDGET
    kept: list[str] = []
    for line in filter(None, lines):
        spare = room - 1 - (_LEAST_ROOM if shown else 0)
        if len(line) <= spare or not kept:
            kept.append(line if len(line) <= spare else line[: spare - 1] + "…")
            room -= len(kept[-1]) + 1
    if shown:
        kept.insert(0, notes.render(shown, budget=room))
        visit.record_shown(shown, len(kept[0]))
    return Answer("\n".join(kept))


def _briefing(visit: HookContext) -> tuple[list[Lesson], list[str]]:
    """The briefing's lessons and its line on candidates, unless this context has had them."""
    payload = visit.payload
    if not payload.briefs or payload.agent or visit.memory.has(BRIEFED):
        return [], []
    from lessonbook.recall import notes
    from lessonbook.store import candidates

    lessons = visit.read(
        lambda store: [each for each in notes.briefing(store, visit.host) if not visit.was_shown(each)]
    )
    if lessons is None:
        return [], []
    visit.remember(BRIEFED)
    count = 0 if payload.unattended else visit.read(lambda store: len(candidates.announced(store)))
    if not count:
        return lessons, []

    return lessons, [_waiting_line(count)]


def _take_turn(visit: HookContext) -> Mined | None:
    """Store and mine a turn, together with the end of the agent's reply that it answers."""
    said = visit.attempt(visit.memory.take_last_words)
    for event in visit.payload.events:
        event.context = (visit.payload.said or said or "") if event.kind == TURN else ""
    return visit.take_events()


def _preflight(visit: HookContext) -> Answer:
    payload = visit.payload
    if payload.agent or not payload.request:
        return Answer("")  # Only the user's next message may lift what the guard holds against a turn.
    turn = (visit.workspace, payload.session, payload.request, payload.unattended)
    if payload.answers and (question := guard.answer(*turn)):
        return Answer(question, REFUSE)
    return Answer(guard.on_prompt(*turn))


def _nudge(visit: HookContext, store: Store, num: int) -> str:
    from lessonbook.store import candidates, lessons

    candidate = candidates.by_num(store, num)
    if any(fact[0] == candidate.id for fact in visit.memory.values(DURABLE)):
        return ""
    visit.remember(DURABLE, candidate.id, str(lessons.newest(store)))
    return _nudge_line(candidate)


def _known_fixes(visit: HookContext, store: Store, call: Event) -> list[Lesson]:
    from lessonbook.recall import notes

    return notes.choose(store, call.output, True, call.text, visit.host, visit.was_shown, call.cwd)


def _ask_to_judge(visit: HookContext, store: Store, call: Event) -> str:
    """Ask about a waiting fix for this failure, if another session found it."""
    from lessonbook.store import candidates
    from lessonbook.text.signature import signature

    for candidate in candidates.by_signature(store, signature(call.output)):
        elsewhere = any(item.session != call.session for item in candidates.evidence(store, candidate))
        if elsewhere and not visit.memory.has(ASKED, candidate.id):
            visit.remember(ASKED, candidate.id)
            return _judge_line(candidate)
    return ""


def _for_files(visit: HookContext, store: Store) -> list[Lesson]:
    from lessonbook.recall import lookup, notes

    def unwanted(lesson: Lesson) -> bool:
        return visit.was_shown(lesson) or notes.is_loaded(store, lesson, visit.host)

    # The folders above the project are no part of a file's name.
    inside = visit.workspace.root + os.sep
    paths = [os.path.join(visit.payload.cwd, path) for path in visit.payload.paths[:_MOST_PATHS]]
    return [each for path in paths for each in lookup.for_path(store, path.removeprefix(inside), unwanted)]


def _wants_reminder(visit: HookContext) -> bool:
    return bool(config.get(visit.workspace.project, "remind"))


def _reminder(visit: HookContext, store: Store) -> str:
    from lessonbook.store import candidates, lessons

    newest = str(lessons.newest(store))
    for candidate_id, newest_then in visit.memory.values(DURABLE):
        candidate = candidates.find(store, candidate_id)
        # An agent may log the lesson itself, and leave the candidate waiting.
        if candidate and candidate.status == candidates.PENDING and newest == newest_then:
            visit.memory.add(REMINDED)
            return _reminder_line(candidate)
    return ""


def _catch_up(visit: HookContext, store: Store, deadline: float) -> None:
    from lessonbook.hosts import registry
    from lessonbook.hosts.scope import Scope
    from lessonbook.session import audit

    # A host that names no transcript keeps all its sessions in a database.
    adapter = registry.get(visit.host)
    named = visit.payload.transcript
    for path in [named] if named else adapter.locations(os.environ, Scope(visit.workspace)):
        if (seconds := deadline - time.monotonic()) > 0:
            audit.catch_up(store, path, seconds)


def _waiting_line(count: int) -> str:
    subject = "1 candidate lesson waits" if count == 1 else f"{count} candidate lessons wait"
    return f"{MARKER} {subject} for review. At a pause in the work: {_program()} review list"


def _nudge_line(candidate: Candidate) -> str:
    return f"{MARKER} The user's remark may hold beyond this task. If it does, keep it: {_accept(candidate)}"


def _judge_line(candidate: Candidate) -> str:
    from lessonbook.text.excerpt import one_line

    guess = one_line(candidate.summary, _QUOTED)
    return (
        f"{MARKER} An earlier session met this failure too. An unreviewed guess from it: {guess}"
        f" | If that is the fix, keep it: {_accept(candidate)} | If not: review reject {candidate.id}"
    )


def _reminder_line(candidate: Candidate) -> str:
    return (
        f"{MARKER} A correction from this session is not recorded yet. If it will hold beyond this task:"
        f" {_accept(candidate)} | If not: review reject {candidate.id} | Then finish your reply."
    )


def _accept(candidate: Candidate) -> str:
    return f"{_program()} review accept {candidate.id} --summary 'one sentence: when, and what to do'"


def _program() -> str:
    """The command line as the agent can run it: a skill that was copied into place is not on PATH."""
    script = paths.bundled("scripts", "learnings.py")
    return (
        join(["python3", script])
        if len(script) <= _LONGEST_PROGRAM and os.path.isfile(script)
        else "learnings"
    )
