"""The two files in the user's configuration that say where Python and Lessonbook are on this machine.

Hooks and skill folders go through them, so those hold no machine path and stay the same across upgrades.
"""

from __future__ import annotations

import json
import os
import shlex
import sys

from lessonbook import bundle, config
from lessonbook.files.change import read
from lessonbook.hosts.installing import GENERATED, LAUNCHER, setting

LOCATION = "location.json"

# A Python that cannot start fails with a message, and a host may take the two together for a refusal.
_SCRIPT = """# {generated}
# Usage: sh hook.sh HOST. It is silent when Lessonbook or Python is gone, so that the agent carries on.
python={python}
entry={entry}
[ -x "$python" ] || python=$(command -v python3)
if [ -n "$python" ] && [ -r "$entry" ]; then
    exec "$python" -I -S "$entry" "$1" 2>/dev/null
fi
exit 0
"""


def path() -> str:
    return os.path.join(config.folder(), LAUNCHER)


def files(python: str = "") -> dict[str, bytes]:
    # The real path spares each hook a version manager's shim.
    python = python or os.path.realpath(sys.executable)
    entry = os.path.join(bundle.PACKAGE, "cli", "hook_entry.py")
    script = _SCRIPT.format(generated=GENERATED, python=shlex.quote(python), entry=shlex.quote(entry))
    location = {
        "python": python,
        "packages": os.path.dirname(bundle.PACKAGE),
        "scripts": bundle.path("scripts"),
    }
    return {path(): os.fsencode(script), _location(): json.dumps(location, indent=2).encode("ascii") + b"\n"}


def is_current() -> bool:
    """Tell whether hooks run this copy of Lessonbook, with a Python that is still there."""
    python = str(setting(_location(), "python"))
    return os.access(python, os.X_OK) and all(read(name) == data for name, data in files(python).items())


def _location() -> str:
    return os.path.join(config.folder(), LOCATION)
