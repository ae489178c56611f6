"""What a hook tells the agent, and the line that it shows the user.

Most tool calls bring up nothing, so recall is imported only where there is something to look for.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from lessonbook import config, paths
from lessonbook.events import EDIT, MARKER, READ, SHELL, Event
from lessonbook.hosts.payload import Action, Answer, Moment
from lessonbook.lesson import Lesson
from lessonbook.lessons.scope import is_loaded_as_rule
from lessonbook.session import everywhere
from lessonbook.session.context import HookContext
from lessonbook.session.intake import Mined
from lessonbook.store import entities, events, lessons, outcomes
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import counted, one_line

if TYPE_CHECKING:
    from lessonbook.detect.mistakes import Mistake

_AT_A_PAUSE = "At a pause in the work:"
_MOST_PATHS = 8
# What the lessons keep of a note's budget, however long the other lines are.
_LEAST_ROOM = 400
_QUOTED = 200
_QUOTED_TO_USER = 100
_LONGEST_PROGRAM = 200
# Lines of a candidate's ID and the number of the newest lesson when the agent was told of it.
_NUDGED = "nudged"
_MOST_HELD = 8


def note(context: HookContext, mined: Mined | None, warning: str) -> Answer:
    """The reply to a start, a prompt or a tool's result. `warning` is the guard's, and is passed on."""
    payload = context.payload
    if payload.moment == Moment.AFTER_TOOL:
        return _after_tools(context, _calls_to_answer(context))
    if not payload.speaks or (payload.moment == Moment.PROMPT and not (payload.request or payload.events)):
        return Answer("")
    text = ""
    if payload.moment == Moment.PROMPT:
        found = _for_prompt(context)
        durable = mined.durable if mined else []
        nudge = context.read(lambda store: _nudge(context, store, durable[0])) if durable else ""
        text = _fitted(context, found, [warning, nudge or ""])
    briefs = payload.briefs and not _is_public(context)
    briefed = context.read(lambda store: _brief(context, store, text)) if briefs else None
    return briefed or Answer(text)


def with_lapse(context: HookContext, answer: Answer, lapse: str) -> Answer:
    """Add why lessons or guards have stopped working, once a session, to a reply that can carry a note."""
    payload = context.payload
    takes_notes = payload.moment in (Moment.START, Moment.PROMPT, Moment.AFTER_TOOL)
    can_carry = payload.speaks and takes_notes and answer.action == Action.NOTE
    is_owners = not (payload.agent or payload.group)
    if not (lapse and can_carry and is_owners and context.once(context.marks, "told-lapse")):
        return answer
    said = runnable(lapse)
    text = "\n".join(filter(None, (f"{MARKER} Tell the user: {said}.", answer.text)))
    return Answer(text, for_user=f"{MARKER} {said}")


def reminder(context: HookContext) -> Answer:
    """At the end of a turn, if the user opted in: a correction is still not recorded."""
    payload = context.payload
    nudged = [] if payload.continued or payload.unattended else context.marks.lines(_NUDGED)
    is_due = nudged and context.marks.read("reminded") is None
    if not (is_due and config.get(context.workspace.project, "remind")):
        return Answer("")
    return Answer(context.read(lambda store: _unrecorded(context, store, nudged)) or "", Action.CONTINUE)


def _is_public(context: HookContext) -> bool:
    """Whether others would read what the user said of themselves: the briefing, and standing preferences."""
    return context.payload.group and not config.get(context.workspace.project, "brief_groups")


def _brief(context: HookContext, store: Store, note: str) -> Answer | None:
    """The briefing, once for each context, and then `note`. Both keep to the briefing's budget."""
    mark = f"briefed-{context.reader}"
    if context.in_context.read(mark) is not None:
        return None
    from lessonbook.recall import briefing

    has_user = not (context.payload.unattended or context.payload.agent)
    gate = everywhere.GATE if has_user and not context.workspace.is_set_up() else ""
    welcome = (
        runnable(context.attempt(lambda: everywhere.welcome(store, context.payload.session)) or "")
        if gate and not context.payload.group
        else ""
    )
    waiting = _decisions_waiting(store) if has_user and not welcome else ""
    after = [line for line in (note, waiting, welcome and f"{MARKER} Tell the user: {welcome}", gate) if line]
    budget = briefing.BUDGET - sum(len(line) + 1 for line in after)
    stores = [store, *filter(None, [context.personal_store])]
    briefed = briefing.compose(stores, context.host, skip=context.was_shown, budget=budget)
    context.attempt(lambda: context.in_context.mark(mark))
    context.record_shown(briefed.lessons, len(briefed.text))
    for_user = f"{MARKER} {welcome}" if welcome else waiting.replace(_AT_A_PAUSE, "Ask the agent, or run:")
    is_news = for_user and context.once(context.marks, "told-waiting")
    return Answer("\n".join(filter(None, (briefed.text, *after))), for_user=for_user if is_news else "")


def _decisions_waiting(store: Store) -> str:
    from lessonbook.store import candidates, promotions

    def wait(count: int, noun: str) -> str:
        return f"{counted(count, noun)} wait{'s' * (count == 1)}"

    said = {}
    if count := len(candidates.announced(store)):
        said["review list"] = f"{wait(count, 'candidate lesson')} for review"
    if count := len(promotions.waiting(store)):
        said["queue list"] = f"{wait(count, 'proposal')} for approval"
    if not said:
        return ""
    commands = "; ".join(f"{_program()} {command}" for command in said)
    return f"{MARKER} {', and '.join(said.values())}. {_AT_A_PAUSE} {commands}"


def _for_prompt(context: HookContext) -> list[Lesson]:
    from lessonbook.lessons.prompts import own_words
    from lessonbook.recall import notes

    def unwanted(lesson: Lesson) -> bool:
        return context.was_shown(lesson) or (lesson.standing and _is_public(context))

    request = context.read(lambda store: own_words(store, context.payload.request, pasted=True)) or ""
    return context.find(lambda store: notes.choose(store, request, host=context.host, skip=unwanted))


def _calls_to_answer(context: HookContext) -> list[Event]:
    """No note can ride on some results, such as that of a call inside a script. They wait for the next."""
    mark, calls = f"held-{context.reader}", [call for call in context.payload.events[:1] if not call.signal]
    if not context.payload.speaks:
        if nums := [str(call.num) for call in calls if call.num and (call.failed or call.path)]:
            context.attempt(lambda: context.marks.append(mark, *nums))
        return []
    if not (nums := context.marks.lines(mark)[-_MOST_HELD:]):
        return calls
    context.marks.clear(mark)
    held = context.read(lambda store: [events.get(store, int(num)) for num in nums]) or []
    return [*calls, *filter(None, held)]


def _after_tools(context: HookContext, calls: Sequence[Event]) -> Answer:
    found: list[Lesson] = []
    question = for_user = ""
    for call in calls:
        if call.failed:
            from lessonbook.detect.mistakes import read_mistake

            mistake = read_mistake(call)
            fixes = context.find(partial(_for_failure, context, call=call, mistake=mistake))
            found += fixes
            for_user = for_user or _fix_for_user(context, "The agent was given the known fix", fixes)
            if mistake and not (fixes or question):
                question = context.read(partial(_ask_to_judge, context, mistake=mistake)) or ""
        elif call.tool == SHELL and call.num:
            followed = context.read(partial(outcomes.followed_by, event=call)) or []
            for_user = for_user or _fix_for_user(context, "The agent followed", followed)
    named = list(dict.fromkeys([*context.payload.paths, *(call.path for call in calls if call.path)]))
    if calls and named:
        found += context.find(lambda store: _for_files(context, store, named))
    return Answer(_fitted(context, found, [question]), for_user=for_user)


def _for_failure(context: HookContext, store: Store, call: Event, mistake: Mistake | None) -> list[Lesson]:
    """A known error always brings its fix. A lesson that only shares words with errors comes once."""
    from lessonbook.lessons.repeats import is_its_error, mined_again
    from lessonbook.recall import lookup, notes

    mark = f"at-failure-{context.reader}"
    earlier = context.in_context.lines(mark)
    # A file tool's error quotes the file, whose words say nothing about the mistake.
    is_file_tool = call.tool in (READ, EDIT)

    def unwanted(lesson: Lesson) -> bool:
        return (is_file_tool or lesson.uid in earlier) and not is_its_error(store, lesson, call)

    # Recall sees only the output, and not which tool failed or with what exit code.
    found = lookup.resolve_conflicts(store, mined_again(store, call, mistake), None)
    found += notes.choose(
        store, call.output, error=True, command=call.text, host=context.host, skip=unwanted, cwd=call.cwd
    )
    if fresh := [lesson.uid for lesson in found if lesson.uid not in earlier]:
        context.attempt(lambda: context.in_context.append(mark, *fresh))
    return found


def _for_files(context: HookContext, store: Store, named: Sequence[str]) -> list[Lesson]:
    if not entities.of_kind(store, "glob", 1):
        return []
    from lessonbook.recall import lookup

    def unwanted(lesson: Lesson) -> bool:
        return context.was_shown(lesson) or is_loaded_as_rule(store, lesson, context.host)

    # The folders above the project are no part of a file's name.
    inside = context.workspace.root + os.sep
    files = [os.path.join(context.payload.cwd, path) for path in named[:_MOST_PATHS]]
    return [each for file in files for each in lookup.for_path(store, file.removeprefix(inside), unwanted)]


def _fitted(context: HookContext, found: Sequence[Lesson], lines: Sequence[str]) -> str:
    """One note within the budget: the lessons, and then the lines that fit, most pressing first."""
    if not (found or any(lines)):
        return ""
    from lessonbook.recall import lookup, notes

    shown = list({lesson.uid: lesson for lesson in found}.values())[: lookup.MAX_LESSONS]
    room = notes.BUDGET
    kept: list[str] = []
    for line in filter(None, lines):
        spare = room - 1 - (_LEAST_ROOM if shown else 0)
        if len(line) <= spare or not kept:
            kept.append(line if len(line) <= spare else line[: spare - 1] + "…")
            room -= len(kept[-1]) + 1
    if shown:
        kept.insert(0, notes.render(shown, room))
        context.record_shown(shown, len(kept[0]))
    return "\n".join(kept)


def _fix_for_user(context: HookContext, what: str, found: Sequence[Lesson]) -> str:
    """A line on the first of these lessons, unless the user has had one on it in this session."""
    if not found or context.payload.unattended or not context.once(context.marks, f"told-{found[0].uid}"):
        return ""
    return f"{MARKER} {what} {found[0].id}: {one_line(found[0].advice, _QUOTED_TO_USER)}"


def _nudge(context: HookContext, store: Store, num: int) -> str:
    from lessonbook.store import candidates

    id = candidates.by_num(store, num).id
    if any(line.startswith(f"{id} ") for line in context.marks.lines(_NUDGED)):
        return ""
    context.attempt(lambda: context.marks.append(_NUDGED, f"{id} {lessons.newest(store)}"))
    return f"{MARKER} The user's remark may hold beyond this task. If it does, keep it: {_accept(id)}"


def _ask_to_judge(context: HookContext, store: Store, mistake: Mistake) -> str:
    """Ask about a waiting candidate for this mistake, if another session made it."""
    from lessonbook.store import candidates, sightings

    for key in sightings.known(store, mistake.family, mistake.possible_keys()):
        candidate = candidates.by_key(store, key)
        if candidate is None or candidate.status != candidates.PENDING:
            continue
        elsewhere = any(
            item.session != mistake.event.session for item in candidates.evidence(store, candidate)
        )
        if elsewhere and context.once(context.marks, f"asked-{candidate.num}"):
            guess = (
                f"An unreviewed guess from it: {one_line(candidate.summary, _QUOTED)} | If that is the fix"
            )
            return (
                f"{MARKER} An earlier session met this failure too."
                f" {guess if candidate.fix else 'If you find the fix'}, keep it:"
                f" {_accept(candidate.id)} | If not: review reject {candidate.id}"
            )
    return ""


def _unrecorded(context: HookContext, store: Store, nudged: Sequence[str]) -> str:
    from lessonbook.store import candidates

    for id, _, newest_then in (line.partition(" ") for line in nudged):
        candidate = candidates.find(store, id)
        # An agent may log the lesson itself, and leave the candidate waiting.
        if candidate and candidate.status == candidates.PENDING and newest_then == str(lessons.newest(store)):
            context.marks.mark("reminded")
            return (
                f"{MARKER} A correction from this session is not recorded yet. If it will hold beyond"
                f" this task: {_accept(id)} | If not: review reject {id} | Then finish your reply."
            )
    return ""


def _accept(id: str) -> str:
    return f"{_program()} review accept {id} --summary 'one sentence: when, and what to do'"


def runnable(text: str) -> str:
    """The text with each of our commands as the agent can run it."""
    return text.replace("`learnings ", f"`{_program()} ")


def _program() -> str:
    """The command line as the agent can run it: a skill that was copied into place is not on PATH."""
    from lessonbook.text.shell import join

    script = paths.bundled("scripts", "learnings.py")
    is_usable = len(script) <= _LONGEST_PROGRAM and os.path.isfile(script)
    return join(["python3", script]) if is_usable else "learnings"
