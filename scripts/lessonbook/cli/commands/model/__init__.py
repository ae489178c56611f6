"""Set up and test the optional models for semantic search, reranking and drafting."""

from lessonbook.cli.context import UPKEEP

GROUP = UPKEEP
