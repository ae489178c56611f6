"""Enforce lessons, check requests for contradictions, and gate tool calls."""

from lessonbook.cli.context import RULES

GROUP = RULES
