"""The word lists in `data/`: one entry a line, with blank lines and `#` comment lines ignored."""

from __future__ import annotations

import json
import os
import re
from functools import cache

_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "data")


def _read(name: str) -> str:
    with open(os.path.join(_FOLDER, f"{name}.txt"), encoding="utf-8") as file:
        return file.read()


@cache
def load(name: str) -> tuple[str, ...]:
    """Return the entries of data/NAME.txt, in order."""
    return tuple([line for line in _read(name).split("\n") if line and line[0] != "#"])


@cache
def members(name: str) -> frozenset[str]:
    """Return the entries of data/NAME.txt as a set."""
    return frozenset(load(name))


@cache
def groups(name: str) -> dict[str, tuple[str, ...]]:
    """Return the entries under each `@group` line. One in double quotes is JSON, so it can end in a space."""
    found = {}
    for section in f"\n{_read(name)}".split("\n@")[1:]:
        group, *lines = section.split("\n")
        entries = [json.loads(line) if line[0] == '"' else line for line in lines if line and line[0] != "#"]
        found[group] = tuple(entries)
    return found


def sets(name: str) -> dict[str, frozenset[str]]:
    """Return each group as a set."""
    return {group: frozenset(entries) for group, entries in groups(name).items()}


@cache
def table(name: str, group: str) -> dict[str, str]:
    """Return a group whose entries are `key = value`."""
    return {key: value for key, _, value in (entry.partition(" = ") for entry in groups(name)[group])}


@cache
def pattern(name: str) -> re.Pattern[str]:
    """Return a case-blind pattern that finds any of the regular expressions in data/NAME.txt."""
    return re.compile("|".join(load(name)), re.IGNORECASE)
