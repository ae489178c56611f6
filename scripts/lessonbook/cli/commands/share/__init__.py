"""Exchange lessons with other people and machines through a folder in git."""

from lessonbook.cli.context import SHARING

GROUP = SHARING
