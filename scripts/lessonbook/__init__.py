"""Lessonbook's Python API: `open` a workspace's book, then `log`, `search` and `recall`.

    import lessonbook

    with lessonbook.open("path/to/project") as book:
        book.log("Regenerate the client after editing the schema", pattern="api:client")
        book.search("schema")
        book.recall("add a field to the schema and update the client")

Every other module is internal. Nothing is imported until one of these names is used.
"""

# This file must parse on any Python 3, so that an old one gets as far as the message.
import sys
from typing import TYPE_CHECKING

if sys.version_info < (3, 9):  # noqa: UP036
    _found = ".".join(map(str, sys.version_info[:2]))
    sys.exit("error: Lessonbook needs Python 3.9 or newer, and " + sys.executable + " is " + _found)

__version__ = "1.1.0"
__all__ = ["Book", "LessonbookError", "open"]

if TYPE_CHECKING:
    from lessonbook.api import Book, open
    from lessonbook.errors import LessonbookError
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'lessonbook' has no attribute {name!r}")
        from lessonbook import api

        return getattr(api, name)
