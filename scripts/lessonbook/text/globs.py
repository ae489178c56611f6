"""Matching paths against globs."""

from __future__ import annotations

import os


def matches(glob: str, path: str) -> bool:
    """Whether the pattern fits the end of the path. `*` stays in one folder and `**` crosses any number.

    `migrations/` means everything under a folder of that name.
    """
    wanted = _parts(f"{glob}**" if glob.endswith("/") else glob)
    parts = _parts(path)
    # Each literal piece must occur, which spares most patterns the cost of compiling.
    if not wanted or not all(part in parts for part in wanted if not set(part) & set("*?[")):
        return False
    if "[" not in wanted[-1] and wanted[-1] != "**" and parts:
        ending = wanted[-1].replace("?", "*").rpartition("*")[2]
        if not parts[-1].endswith(ending):
            return False
    from fnmatch import fnmatchcase

    places = set(range(len(parts)))
    for part in wanted:
        if part == "**":
            places = set(range(min(places, default=len(parts) + 1), len(parts) + 1))
        else:
            places = {at + 1 for at in places if at < len(parts) and fnmatchcase(parts[at], part)}
    return len(parts) in places


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").lower().split("/") if part not in ("", ".")]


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
    reached = {0}  # how many of the path's names the glob so far can account for
    for part in wanted:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fits_anchored(part, names[at])}
        if not reached:
            return False
    return True


def fits_anchored(glob: str, name: str) -> bool:
    """Whether one name fits a glob of `*`, `?`, `[a-z]` and `{a,b}`."""
    before, brace, rest = glob.partition("{")
    choices, closed, after = rest.partition("}")
    if brace and closed:
        return any(fits_anchored(before + choice + after, name) for choice in choices.split(","))
    if "?" in glob or "[" in glob:
        from fnmatch import fnmatchcase

        return fnmatchcase(name, glob)
    first, *middle = glob.split("*")
    if not middle:
        return name == glob
    last, at = middle.pop(), len(first)
    for piece in middle:
        found = name.find(piece, at)
        if found < 0:
            return False
        at = found + len(piece)
    return name.startswith(first) and name.endswith(last) and at <= len(name) - len(last)


def _names(path: str) -> list[str]:
    return [name for name in path.replace(os.sep, "/").split("/") if name not in ("", ".")]


def spellings(path: str, cwd: str) -> list[str]:
    """A path as written and with its links resolved, both absolute. The last is the real one."""
    written = os.path.join(cwd, os.path.expanduser(path.replace("\0", "")))
    return list(dict.fromkeys((os.path.normpath(written), os.path.realpath(written))))
