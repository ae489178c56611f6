"""Keep a candidate as a lesson, in your own words. Repeating it changes nothing.

Four kinds become text to use elsewhere and no lesson: `memory` a line for the daily note, `skill_new` and
`skill_update` a skill draft, `replay_benchmark` an eval case.

Example: learnings review accept CAND-20260301-1a2b3c4d5e -s 'Use pnpm, not npm' --when 'install, package'
"""

from __future__ import annotations

import argparse

from lessonbook import clock
from lessonbook.capture import review
from lessonbook.capture.log import Logged
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import log_options
from lessonbook.share import disputes
from lessonbook.store import candidates

_FILES = {
    candidates.MEMORY: "a fact; add it to memory/{day}.md or MEMORY.md",
    candidates.SKILL_NEW: "the draft of a skill",
    candidates.SKILL_UPDATE: "a draft to add to the skill",
    candidates.REPLAY_BENCHMARK: "an eval case",
}


def configure(parser: argparse.ArgumentParser) -> None:
    text = output.argument
    parser.add_argument("id", metavar="ID", type=text, help="as `review list` shows it")
    parser.add_argument("-s", "--summary", type=text, help="what to do, in a sentence that stands alone")
    parser.add_argument("-d", "--details", type=text, help="why, and any limits (default: from the evidence)")
    parser.add_argument("-p", "--pattern", type=text, default="", help="a stable key, such as npm:lockfile")
    parser.add_argument("-a", "--area", type=text, default="", help="such as project:shop or domain:git")
    log_options.add_triggers(parser)


def run(context: Context) -> int:
    args = context.args
    when = [phrase for phrase in log_options.phrases(args.when) if phrase.strip()]
    wording = review.Wording(args.summary, args.details, args.pattern, args.area, when, args.glob)
    accepted = disputes.accept(context.existing_store(), args.id, wording)
    context.changed(dashboard=True)
    kept = accepted.lesson or accepted.candidate
    if accepted.again and args.summary and args.summary.strip() != kept.summary:
        output.warn(f"{accepted.candidate.id} was accepted before, and keeps its wording: {kept.summary}")
    answer = {
        "id": accepted.candidate.id,
        "lesson": accepted.lesson.id if accepted.lesson else None,
        "path": accepted.path or None,
        "merged": accepted.merged,
        "similar": [lesson.id for lesson in accepted.similar],
        "conflicts": [lesson.id for lesson in accepted.conflicts],
    }
    context.emit(answer, _as_text(accepted))
    return 0


def _as_text(accepted: review.Accepted) -> str:
    candidate, lesson = accepted.candidate, accepted.lesson
    opening = f"[review] {'Already accepted' if accepted.again else 'Accepted'} {candidate.id}"
    if lesson is None:
        return f"{opening}. {accepted.path} holds {_FILES[candidate.kind].format(day=clock.today())}"
    lines = [f"{opening} {'into' if accepted.merged else 'as'} {lesson.id}: {lesson.advice}"]
    if lesson.standing and not accepted.again and not lesson.promoted_to:
        lines.append(f"  It is a standing preference; `learnings promote {lesson.id}` makes it a rule.")
    # The lines after the first name the related lessons, and the commands that settle them.
    related = log_options.describe(Logged(lesson, False, accepted.similar, accepted.conflicts), "", "")
    return "\n".join(lines + related.splitlines()[1:])
