"""Show each skill's use and error rate, the unused ones and those that overlap.

The failures and corrections that follow a skill's load count against it. This only reads.

Example: learnings skill report --days 30
"""

from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import skill_options
from lessonbook.skills import usage, usage_page

FORMATS = skill_options.MARKDOWN_FIRST


def configure(parser: ArgumentParser) -> None:
    skill_options.add_days(parser, 7)
    skill_options.add_folders(parser)


def run(context: Context) -> int:
    report = usage.report(context.store(), context.args.days, folders=context.args.skills_dir)
    context.emit(report, usage_page.render(report))
    return 0
