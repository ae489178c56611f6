"""Decide on what waits for you: rules, triggers, pauses, guard removals and edits."""

from lessonbook.cli.context import RULES

GROUP = RULES
