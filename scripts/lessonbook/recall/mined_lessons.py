"""When to recall a lesson that was mined from a failure.

Its text is mostly the project's paths and names, which nearly every prompt and log there shares. What it
is about is known exactly, so shared words alone are no reason to show it.
"""

from __future__ import annotations

from lessonbook.events import SHELL, TOOL, Event
from lessonbook.store import watches
from lessonbook.text import tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.lesson import Lesson
    from lessonbook.store.connection import Store


def answers(store: Store, output: str, command: str, cwd: str = "") -> list[Lesson]:
    """The lessons whose very mistake this failure is, whatever its words."""
    if not (command and watches.any_mined(store)):
        return []
    from lessonbook.capture.mistakes import read_mistake
    from lessonbook.recall.outcomes_repeats import mined_again

    call = Event(TOOL, tool=SHELL, text=command, failed=True, output=output, cwd=cwd)
    return mined_again(store, call, read_mistake(call))


def is_apt(lesson: Lesson, text: str, error: bool) -> bool:
    """Whether a lesson that shares words with a prompt or an output shares the ones that matter."""
    if not lesson.command or (lesson.when and not error):
        return True
    if error:
        from lessonbook.text.signature import signature

        ours, theirs = set(lesson.signature.split()), set(signature(text).split())
        return 3 * len(ours & theirs) >= 2 * len(ours | theirs)
    if not lesson.summary.startswith("When "):
        return True  # the reviewer's own words
    from lessonbook.text.invocation import invocations

    heads = [
        each.head for line in (lesson.command, lesson.fix) for each in invocations(line) if not each.piped
    ]
    said = {word[0] for word in tokens.words(text)}
    named = ([word[0] for word in tokens.words(" ".join(head))] for head in heads)
    return any(words and 3 * len(said.intersection(words)) >= 2 * len(words) for words in named)
