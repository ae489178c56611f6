"""The skills of Hermes: one tree for all projects, with its records in dot-files at the top."""

from __future__ import annotations

import os

from lessonbook.errors import LessonbookError
from lessonbook.hosts.hermes.instructions import folder as home
from lessonbook.hosts.skills import (
    AGENT,
    BUNDLED,
    EXTERNAL,
    HUB,
    PLUGIN,
    UNKNOWN,
    Record,
    Shelf,
    section,
    subfolders,
)
from lessonbook.text import yaml

_DEPTH = 8


def shelves(root: str) -> list[Shelf]:
    own = Shelf(os.path.join(home(), "skills"), depth=_DEPTH, nested=True)
    try:
        external = _external(own)
    except LessonbookError:
        external = []  # `record` reports it for each skill
    plugins = subfolders(os.path.join(home(), "plugins"))
    return [
        own,
        *(Shelf(path, EXTERNAL, _DEPTH, nested=True) for path in external),
        *(Shelf(path, PLUGIN, 3, prefix=f"{os.path.basename(path)}:") for path in plugins),
    ]


def record(shelf: Shelf, name: str, folder: str) -> Record:
    path = os.path.join(shelf.path, ".usage.json")
    usage = shelf.load(path)
    # `hermes curator pin` takes whichever of the two names the user types.
    own, by_folder = (section(usage.get(key), path) for key in (name, os.path.basename(folder)))
    by_agent = own.get("created_by") == "agent" or own.get("agent_created") is True
    source = _supplier(shelf, name, os.path.realpath(folder)) or (AGENT if by_agent else UNKNOWN)
    return Record(source, bool(own.get("pinned") or by_folder.get("pinned")))


def _supplier(shelf: Shelf, name: str, folder: str) -> str:
    names = {name, os.path.basename(folder)}
    bundled = shelf.load(os.path.join(shelf.path, ".bundled_manifest"), _manifest)
    lock = os.path.join(shelf.path, ".hub", "lock.json")
    installed = section(shelf.load(lock).get("installed"), lock)
    places = (section(entry, lock).get("install_path") for entry in installed.values())
    hub = [os.path.join(shelf.path, place) for place in places if place and isinstance(place, str)]
    if _within(folder, _external(shelf)):
        return EXTERNAL
    if names & bundled.keys():
        return BUNDLED
    return HUB if names & installed.keys() or _within(folder, hub) else ""


def _manifest(text: str) -> dict[str, str]:
    if "\ufffd" in text or not "".join(text.split()).isprintable():
        raise ValueError("it is not a list of names")
    return {line.partition(":")[0].strip(): "" for line in text.splitlines()}


def _external(shelf: Shelf) -> list[str]:
    base = os.path.dirname(shelf.path)
    if os.path.basename(shelf.path) != "skills":
        return []
    path = os.path.join(base, "config.yaml")
    named = section(shelf.load(path, lambda text: yaml.load(text)[0]).get("skills"), path).get(
        "external_dirs"
    )
    entries = (str(entry).strip() for entry in (named if isinstance(named, list) else [named]) if entry)
    paths = (os.path.join(base, os.path.expanduser(os.path.expandvars(entry))) for entry in entries)
    return [at for at in paths if "\0" not in at and os.path.realpath(at) != os.path.realpath(shelf.path)]


def _within(folder: str, tops: list[str]) -> bool:
    real = (os.path.realpath(top) for top in tops if "\0" not in top)
    return any(os.path.join(folder, "").startswith(os.path.join(top, "")) for top in real)
