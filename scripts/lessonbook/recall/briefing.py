"""The briefing: every lesson that fits, one line each, before the agent has done anything."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from lessonbook import clock
from lessonbook.events import MARKER
from lessonbook.lesson import Lesson
from lessonbook.lessons import personal, scope
from lessonbook.recall import lookup, notes
from lessonbook.store import outcomes
from lessonbook.store.connection import Store

BUDGET = 4_000

# More than the budget holds of even the shortest lines, with room for rules that the host loads.
_CONSIDERED = 150
_LONGEST_LINE = 1_000
_LONGEST_WHEN_FULL = 300


class Briefing(NamedTuple):
    """`lessons` are those whose advice is in `text` whole. One that was cut short may yet be recalled."""

    text: str
    lessons: list[Lesson]


def compose(
    stores: Sequence[Store], host: str, *, skip: "lookup.Skip | None" = None, budget: int = BUDGET
) -> Briefing:
    """Brief the lessons of all the stores, less the rules that the host loads and those to `skip`.

    The first store is the project's, whose lessons win.
    When they do not all fit, details go first, then the ends of long lines, then the lightest lessons.
    """

    def unwanted(lesson: Lesson) -> bool:
        return bool(skip and skip(lesson)) or personal.is_overruled(stores[0], lesson)

    offers = [_offer(stores[0], host, skip), *(_offer(store, host, unwanted) for store in stores[1:])]
    by_advice: dict[str, Lesson] = {}
    for _, lesson in sorted((each for found, _ in offers for each in found), key=lambda each: -each[0]):
        by_advice.setdefault(lesson.advice, lesson)
    ranked = list(by_advice.values())
    unread = sum(count for _, count in offers)
    for details in () if unread else (True, False):
        lines = {
            each: notes.line(each, _LONGEST_LINE, details=details and _is_logged(each)) for each in ranked
        }
        if len(notes.arrange(lines)) <= budget:
            return _briefing(lines, 0)
    lines = {}
    room = budget - len(_left_out(len(ranked) + unread)) - 1
    for lesson in ranked:
        lines[lesson] = notes.line(lesson, _LONGEST_WHEN_FULL, details=False)
        if len(notes.arrange(lines)) > room:
            del lines[lesson]
    return _briefing(lines, len(ranked) + unread - len(lines))


def _offer(store: Store, host: str, skip: "lookup.Skip | None") -> tuple[list[tuple[float, Lesson]], int]:
    """A store's weightiest lessons with their weights, and how many more it has."""

    def unwanted(lesson: Lesson) -> bool:
        return bool(skip and skip(lesson)) or scope.is_loaded_as_rule(store, lesson, host)

    belongs = cache(partial(scope.is_recalled, store.workspace))
    weights, unread = outcomes.weightiest(store, belongs, clock.now(), _CONSIDERED)
    wanted = lookup.resolve_conflicts(store, weights, unwanted, limit=_CONSIDERED)
    return [(weights[lesson], lesson) for lesson in wanted], unread


def _is_logged(lesson: Lesson) -> bool:
    """Whether its details may hold the remedy. Those of a mined fix or a remark only give its history."""
    return not (lesson.command or lesson.is_users)


def _briefing(lines: dict[Lesson, str], left_out: int) -> Briefing:
    text = "\n".join(filter(None, (notes.arrange(lines), _left_out(left_out) if left_out else "")))
    return Briefing(text, [lesson for lesson, line in lines.items() if lesson.advice in line])


def _left_out(count: int) -> str:
    return (
        f"{MARKER} {count:,} more did not fit. Each is shown when a prompt, a file or an error matches it,"
        " and `learnings search WORDS` finds them."
    )
