"""Show one skill's failures, corrections and lessons, each with its place in a transcript.

Example: learnings skill analyze --skill deploy
"""

from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import skill_options
from lessonbook.errors import UsageError
from lessonbook.skills import usage, usage_page

FORMATS = skill_options.MARKDOWN_FIRST


def configure(parser: ArgumentParser) -> None:
    skill_options.add_skill(parser, "the skill's name, or its folder's", required=True)
    skill_options.add_days(parser, 30)
    skill_options.add_folders(parser)


def run(context: Context) -> int:
    args = context.args
    if not args.skill:
        raise UsageError("--skill is empty; give a skill's name")
    report = usage.report(context.store(), args.days, args.skill, args.skills_dir)
    context.emit(report, usage_page.render(report))
    return 0
