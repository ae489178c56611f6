"""Pause or block a command or a file edit. Without --approve it only shows how the guard would have done.

A pause refuses once a session and lets a retry pass; a block always refuses. Approving is a person's
decision: an agent shows its user the trial and asks.

Example: learnings guard add --command 'git push --force|-f' --reason 'Use --force-with-lease' --approve
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import guard_options
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.guard import manage, trial
from lessonbook.store import guards

parse = guard_options.parse


def configure(parser: ArgumentParser) -> None:
    guard_options.add(parser)
    parser.add_argument(
        "--reason", type=output.argument, default="", help="what to do instead (default: the lesson's advice)"
    )
    parser.add_argument("--mode", choices=guards.MODES, default=guards.PAUSE, help="default: pause")
    parser.add_argument("--approve", action="store_true", help="switch it on")


def run(context: Context) -> int:
    args = context.args
    guard, lesson = guard_options.draft(context.store(), args, args.reason)
    if not guard.reason:
        raise UsageError("give --reason, which tells the agent what to do instead, or --lesson ID")
    guard.mode = args.mode
    tried = trial.run(context.store(), guard)
    lines = [f"  {line}" for line in (f"Reason: {guard.reason}", *tried.lines())]
    if lesson and lesson.origin:
        lines.append(f"  The lesson was shared by {lesson.origin}, not learned here")
    heading, created = "Draft", False
    if args.approve:
        guard, created = manage.add(context.store(write=True), guard, lesson)
        context.changed(dashboard=True)
        heading = f"{'Added' if created else 'Updated'} {guard.id}"
    context.emit(
        {**guard_options.as_dict(guard), "created": created, "trial": tried.as_dict()},
        "\n".join([f"[guard] {heading}: {guard_options.title(guard)}", *lines]),
    )
    if not args.approve:
        raise LessonbookError(
            "the guard was not added. Once a person has approved it, repeat this with --approve"
        )
    guard_options.warn_unless_set_up(context)
    return 0
