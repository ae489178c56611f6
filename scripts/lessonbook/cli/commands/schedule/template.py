"""Print the jobs as prompts for an agent's own cron tool: the content of scripts/setup-cron.json.

Example: learnings schedule template
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.upkeep.schedule import template

FORMATS = ("json",)


def configure(parser: ArgumentParser) -> None:
    """It has no option of its own."""


def run(context: Context) -> int:
    output.write(template.render())
    return 0
