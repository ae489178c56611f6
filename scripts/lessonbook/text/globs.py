"""Matching paths against globs. `*` stays in one folder, `**` crosses any number, and `{a,b}` is either."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase


def matches(glob: str, path: str) -> bool:
    """Whether the glob fits the end of a path, in any case. `migrations/` is all that is in such a folder."""
    wanted = _names((f"{glob}**" if glob.endswith("/") else glob).lower().replace("\\", "/"))
    names = _names(path.lower().replace("\\", "/"))
    # Each literal piece must occur, which spares most globs the cost of compiling.
    if not wanted or not all(part in names for part in wanted if not set(part) & set("*?[{")):
        return False
    return len(names) in _reached(["**", *wanted], names)


def matches_anchored(glob: str, path: str, root: str, anywhere: bool = True) -> bool:
    """Whether an absolute path, or a folder that holds it, fits the glob.

    A relative glob starts at `root` and never fits a path outside it. With `anywhere`, one without a slash
    fits a name at any depth, as in .gitignore.
    """
    glob = os.path.expanduser(glob).replace(os.sep, "/")
    names, wanted = _names(path), _names(glob)
    if not os.path.isabs(glob):
        base = _names(root)
        while wanted[:1] == [".."]:
            base, wanted = base[:-1], wanted[1:]
        if names[: len(base)] != base:
            return False
        names = names[len(base) :]
        if anywhere and "/" not in glob.rstrip("/"):
            wanted.insert(0, "**")
    return bool(_reached(wanted, names))


def _reached(wanted: list[str], names: list[str]) -> set[int]:
    """Each number of the path's first names that the glob can account for."""
    reached = {0}
    for part in wanted:
        if part == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fits_name(part, names[at])}
    return reached


def fits_name(glob: str, name: str) -> bool:
    """Whether one name fits a glob."""
    before, brace, rest = glob.partition("{")
    choices, closed, after = rest.partition("}")
    if brace and closed:
        return any(fits_name(before + choice + after, name) for choice in choices.split(","))
    if "?" in glob or "[" in glob or glob.count("*") > 1:
        return fnmatchcase(name, glob)
    first, star, last = glob.partition("*")
    return name.startswith(first) and name[len(first) :].endswith(last) if star else name == glob


def spellings(path: str, cwd: str) -> list[str]:
    """A path as written and with its links resolved, both absolute. The last is the real one."""
    written = os.path.join(cwd, os.path.expanduser(path.replace("\0", "")))
    return list(dict.fromkeys((os.path.normpath(written), os.path.realpath(written))))


def _names(path: str) -> list[str]:
    return [name for name in path.replace(os.sep, "/").split("/") if name not in ("", ".")]
