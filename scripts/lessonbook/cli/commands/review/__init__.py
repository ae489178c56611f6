"""Judge what was mined: list candidates, accept or reject them."""

from lessonbook.cli.context import EVERYDAY

GROUP = EVERYDAY
