"""Find what hooks missed: `light` mines new transcript rows, `heavy` does the slower upkeep."""

from lessonbook.cli.context import EVERYDAY

GROUP = EVERYDAY
