"""See how skills fare in use, add accepted lessons to them, and measure them."""

from lessonbook.cli.context import SKILLS

GROUP = SKILLS
