"""The failures that a caller handles differently from a bug."""

from __future__ import annotations


class LessonbookError(Exception):
    """A refusal or an expected failure. The message names the cause and what to do next."""

    exit_code = 1


class UsageError(LessonbookError):
    """The command was called in a way that it does not accept."""

    exit_code = 2


class StoreBusy(LessonbookError):
    """Another process held the store's write lock for longer than the caller would wait."""


class StoreReadOnly(LessonbookError):
    """This process may not write the store."""


class StoreFull(StoreReadOnly):
    """The disk is full or failing."""


class StoreLost(LessonbookError):
    """The store that was in use is missing or emptied, or another file has taken its place."""


class StoreDamaged(LessonbookError):
    """The database file is not readable as a store."""
