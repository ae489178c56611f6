"""Checks of Lessonbook inside the real agent hosts, against a scripted model."""
