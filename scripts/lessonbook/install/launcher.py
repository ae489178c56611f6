"""The launcher, which says where Python and Lessonbook are, and the skill folder that calls it.

Hooks and skill folders go through them, so those hold no machine path and stay the same across upgrades.
"""

from __future__ import annotations

import json
import os
import shlex
import sys

from lessonbook import config, paths
from lessonbook.errors import LessonbookError
from lessonbook.files.change import inside, read
from lessonbook.files.reading import read_bytes
from lessonbook.hosts.installing import GENERATED, LAUNCHER, NAME, listed, setting

LOCATION = "location.json"

# A Python that cannot start fails with a message, and a host may take the two together for a refusal.
_SCRIPT = """# {generated}
# Usage: sh hook.sh HOST [- before-tool]
# It is silent when Lessonbook or Python is gone, so that the agent carries on.
python={python}
entry={entry}
{earlier}shortcut={shortcut}
[ "${{3-}}" = before-tool ] && [ -r "$shortcut" ] && . "$shortcut"
[ -x "$python" ] || python=$(command -v python3)
if [ -n "$python" ] && [ -r "$entry" ]; then
    exec "$python" -I -S "$entry" "$1" 2>/dev/null
fi
exit 0
"""
_EARLIER = '[ -r "$entry" ] || entry={}\n'
_MOST_EARLIER = 5


def path() -> str:
    return os.path.join(config.folder(), LAUNCHER)


def files(python: str = "") -> dict[str, bytes]:
    # The real path spares each hook a version manager's shim.
    python = python or os.path.realpath(sys.executable)
    packages = os.path.dirname(paths.PACKAGE)
    earlier = [each for each in _installed_copies() if each["packages"] != packages][:_MOST_EARLIER]
    files = {
        "python": python,
        "entry": _entry(packages),
        "shortcut": paths.bundled("hooks", "before-tool.sh"),
    }
    script = _SCRIPT.format(
        generated=GENERATED,
        earlier="".join(_EARLIER.format(shlex.quote(_entry(each["packages"]))) for each in earlier),
        **{name: shlex.quote(file) for name, file in files.items()},
    )
    location = {
        "python": python,
        "packages": packages,
        "scripts": paths.bundled("scripts"),
        "earlier": earlier,
    }
    return {path(): os.fsencode(script), _location(): json.dumps(location, indent=2).encode("ascii") + b"\n"}


def _entry(packages: str) -> str:
    return os.path.join(packages, "lessonbook", "cli", "hook_entry.py")


def _installed_copies() -> list[dict[str, str]]:
    """The copies that ran `setup`, newest first. Each stands in for a newer one that is removed."""
    last = setting(_location())
    if not isinstance(last, dict):
        return []
    earlier = [each for each in listed(last.get("earlier")) if isinstance(each, dict)]
    found = [last] * os.path.exists(_entry(str(last.get("packages")))) + earlier
    return [{name: str(each.get(name)) for name in ("packages", "scripts")} for each in found]


def is_current() -> bool:
    """Tell whether hooks run this copy of Lessonbook, with a Python that is still there."""
    python = str(setting(_location(), "python"))
    return os.access(python, os.X_OK) and all(read(name) == data for name, data in files(python).items())


def _location() -> str:
    return os.path.join(config.folder(), LOCATION)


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
        last = json.load(file)
    copies = [last, *last.get("earlier", [])]
    location = next((each for each in copies if os.path.isdir(each["scripts"])), last)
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


def skill_files(folder: str) -> dict[str, bytes]:
    """Return what a skill folder at this path holds."""
    if not os.path.isfile(paths.bundled("SKILL.md")):
        raise LessonbookError(f"{paths.bundled('SKILL.md')} is missing. Install Lessonbook again")
    copied = ["SKILL.md", *_names("references", ".md"), *_names("scripts", ".json")]
    found = {name: read_bytes(paths.bundled(name)) for name in copied}
    found.update(dict.fromkeys(_names("scripts", ".py"), _FORWARDER))
    # A link that arrived in the folder through git must not aim a write at another file.
    placed = {os.path.join(folder, name): data for name, data in found.items()}
    real = os.path.realpath(folder)
    return {path: data for path, data in placed.items() if inside(path, real)}


def is_generated(folder: str) -> bool:
    script = os.path.join(folder, "scripts", "learnings.py")
    return os.path.isfile(script) and GENERATED.encode() in read_bytes(script)


def is_original_in(folder: str) -> bool:
    """Tell whether the running Lessonbook lies in a host's skills folder, or is linked there, by any name."""
    original = os.path.realpath(paths.bundled())
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return inside(original, folder) or any(
        os.path.realpath(os.path.join(folder, n)) == original for n in names
    )


def _names(folder: str, suffix: str) -> list[str]:
    names = os.listdir(paths.bundled(folder)) if os.path.isdir(paths.bundled(folder)) else []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(suffix) and name[0] != "."]
