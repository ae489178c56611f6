"""Remember what a function made of a text. Hooks cannot afford to import `functools` for it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Result = TypeVar("Result")

# What keeping a text costs beyond its own characters.
_ENTRY = 50


def remembered(function: Callable[[str], Result], characters: int) -> Callable[[str], Result]:
    """Wrap a pure function, whose results must not be changed. It forgets all after so many `characters`."""
    known: dict[str, Result] = {}
    held = 0

    def recall(text: str) -> Result:
        nonlocal held
        try:
            return known[text]
        except KeyError:
            pass
        result = function(text)
        size = len(text) + _ENTRY
        if size <= characters:
            if held + size > characters:
                known.clear()
                held = 0
            known[text] = result
            held += size
        return result

    return recall
