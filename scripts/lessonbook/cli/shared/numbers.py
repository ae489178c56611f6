"""Argument types for numbers. They take ASCII digits alone, where `int` would take `١` and `1_0`."""

from __future__ import annotations

from argparse import ArgumentTypeError
from collections.abc import Callable


def between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= float(text) <= most):
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least:,} to {most:,}")
        return int(text)

    return number


# Any whole number that SQLite can hold and add to.
count = between(0, 10**9)


def seconds(most: int | None = None) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = float(text) if text.isascii() and text.replace(".", "", 1).isdigit() else 0.0
        if not value or (most and value > most):
            bound = f" and at most {most:,}" if most else ""
            raise ArgumentTypeError(f"{text!r} is not a number of seconds above 0{bound}")
        return value

    return number
