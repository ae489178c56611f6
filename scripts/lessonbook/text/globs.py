"""The file patterns of lessons, matched against paths as people and tools write them."""

from __future__ import annotations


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
