"""Logging and editing lessons, their duplicates, and where and when each applies."""
