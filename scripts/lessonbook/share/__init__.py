"""Lessons that travel between machines as files in git."""
