"""The skill as hosts get it: its instructions, its manual, and scripts that call the installed Lessonbook."""

from __future__ import annotations

import os

from lessonbook import bundle
from lessonbook.errors import LessonbookError
from lessonbook.files.change import inside
from lessonbook.files.reading import read_bytes
from lessonbook.hosts.installing import GENERATED, NAME
from lessonbook.upkeep.setup.launcher import LOCATION

_FORWARDER = f'''#!/usr/bin/env python3
"""Runs this user's installed Lessonbook. Try --help.

{GENERATED}
"""

import json
import os
import runpy
import sys

base = os.environ.get("XDG_CONFIG_HOME", "")
base = base if os.path.isabs(base) else os.path.expanduser("~/.config")
try:
    with open(os.path.join(base, "{NAME}", "{LOCATION}"), "rb") as file:
        location = json.load(file)
    script = os.path.join(location["scripts"], os.path.basename(__file__))
    os.stat(script)
except (OSError, ValueError, KeyError):
    sys.exit("error: Lessonbook is not installed for this user, or was moved. Run its `setup` command")

# Only the package is taken from there, since the folder may belong to another Python.
sys.path.insert(0, location["packages"])
__import__("lessonbook")
del sys.path[0]
runpy.run_path(script, run_name="__main__")
'''.encode()


def files(folder: str) -> dict[str, bytes]:
    """Return what a skill folder at this path holds."""
    if not os.path.isfile(bundle.path("SKILL.md")):
        raise LessonbookError(f"{bundle.path('SKILL.md')} is missing. Install Lessonbook again")
    copied = ["SKILL.md", *_names("references", ".md"), *_names("scripts", ".json")]
    found = {name: read_bytes(bundle.path(name)) for name in copied}
    found.update(dict.fromkeys(_names("scripts", ".py"), _FORWARDER))
    # A link that arrived in the folder through git must not aim a write at another file.
    paths = {os.path.join(folder, name): data for name, data in found.items()}
    real = os.path.realpath(folder)
    return {path: data for path, data in paths.items() if inside(path, real)}


def is_generated(folder: str) -> bool:
    script = os.path.join(folder, "scripts", "learnings.py")
    return os.path.isfile(script) and GENERATED.encode() in read_bytes(script)


def is_original_in(folder: str) -> bool:
    """Tell whether the running Lessonbook lies in a host's skills folder, or is linked there, by any name."""
    original = os.path.realpath(bundle.path())
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return inside(original, folder) or any(
        os.path.realpath(os.path.join(folder, n)) == original for n in names
    )


def _names(folder: str, suffix: str) -> list[str]:
    names = os.listdir(bundle.path(folder)) if os.path.isdir(bundle.path(folder)) else []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(suffix) and name[0] != "."]
