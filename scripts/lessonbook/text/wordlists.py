"""The word lists in `data/`: one entry a line, with blank lines and `#` comment lines ignored."""

from __future__ import annotations

import json
import os
import re
from functools import cache

_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "data")


@cache
def load(name: str) -> tuple[str, ...]:
    """Return the entries of data/NAME.txt, in order."""
    with open(os.path.join(_FOLDER, f"{name}.txt"), encoding="utf-8") as file:
        return tuple(line for line in file.read().splitlines() if line and not line.startswith("#"))


@cache
def members(name: str) -> frozenset[str]:
    """Return the entries of data/NAME.txt as a set."""
    return frozenset(load(name))


@cache
def groups(name: str) -> dict[str, tuple[str, ...]]:
    """Return the entries under each `@group` line. One in double quotes is JSON, so it can end in a space."""
    found: dict[str, list[str]] = {}
    for line in load(name):
        if line.startswith("@"):
            entries = found[line[1:]] = []
        else:
            entries.append(json.loads(line) if line.startswith('"') else line)
    return {group: tuple(entries) for group, entries in found.items()}


@cache
def table(name: str, group: str) -> dict[str, str]:
    """Return a group whose entries are `key = value`."""
    return {key: value for key, _, value in (entry.partition(" = ") for entry in groups(name)[group])}


@cache
def pattern(name: str) -> re.Pattern[str]:
    """Return a case-blind pattern that finds any of the regular expressions in data/NAME.txt."""
    return re.compile("|".join(load(name)), re.IGNORECASE)
