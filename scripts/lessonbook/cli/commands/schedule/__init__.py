"""Run the audits, the digest and the steward unattended."""

from lessonbook.cli.context import UPKEEP

GROUP = UPKEEP
