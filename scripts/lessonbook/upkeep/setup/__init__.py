"""Putting Lessonbook into the agent hosts, and taking it out again."""
