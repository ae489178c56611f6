"""The launcher, which says where Python and Lessonbook are, and the skill folder that calls it.

Hooks and skill folders go through them, so those hold no machine path and stay the same across upgrades.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from lessonbook import __version__, config, paths
from lessonbook.errors import LessonbookError
from lessonbook.files.change import inside, read
from lessonbook.files.reading import read_bytes
from lessonbook.hosts.installing import GENERATED, LAUNCHER, LOCATION, NAME, setting
from lessonbook.hosts.rows import listed

# A Python that cannot start fails with a message, and a host may take the two together for a refusal.
_SCRIPT = """# {generated}
# Usage: sh hook.sh HOST [- before-tool]
# It is silent when Lessonbook or Python is gone, so that the agent carries on.
python={python}
entry={entry}
{earlier}shortcut={shortcut}
export XDG_CONFIG_HOME={config} # A host that runs as a service lacks the shell's variables.
host=$1
start_python() {{
    [ -x "$python" ] || python=$(command -v python3)
    [ -n "$python" ] && [ -r "$entry" ] && exec "$python" -I -S "$entry" "$host" 2>/dev/null
}}
[ "${{3-}}" = before-tool ] && [ -r "$shortcut" ] && . "$shortcut"
start_python
exit 0
"""
_EARLIER = '[ -r "$entry" ] || entry={}\n'
_MOST_EARLIER = 5
_BUNDLE = ("SKILL.md", "scripts/*", "hooks/**/*", "references/*", "learning-template/*", "evals/RESULTS.md",
           "evals/sample/**/*")  # fmt: skip
_CACHES = ("cache", ".cache", "caches", "installed-plugins")


def path() -> str:
    return os.path.join(config.folder(), LAUNCHER)


def is_transient(file: str) -> bool:
    """Whether a file lies in a cache, or in a folder that is named for this version."""
    above = Path(file).parents
    # A virtual environment has the tag too, to keep it out of backups.
    tagged = ((each / "CACHEDIR.TAG").exists() and not (each / "pyvenv.cfg").exists() for each in above)
    named = (each.name.lower() in _CACHES or __version__ in each.name for each in above)
    return any(named) or any(tagged) or inside(file, os.path.realpath(paths.user_base("cache")))


def lasting(*parts: str) -> str:
    """As `paths.bundled`, but in the copy that `keep_program` makes if this one will vanish."""
    return paths.user_file("program", *parts) if is_transient(paths.PACKAGE) else paths.bundled(*parts)


def lasting_python() -> str:
    return os.path.realpath(sys.executable) if is_transient(sys.executable) else sys.executable


def program_is_stale() -> bool:
    """Whether a lasting copy is needed, and is missing or differs from the running one."""
    sources = _program_files() if is_transient(paths.PACKAGE) else {}
    return any(read(lasting(name)) != read(source) for name, source in sources.items())


def keep_program() -> None:
    """Make or renew the lasting copy. It is swapped in whole, since hooks may be running from it."""
    if not program_is_stale():
        return
    target = lasting()
    new, old = f"{target}.new", f"{target}.old"
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    for name, source in _program_files().items():
        Path(new, name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, Path(new, name))
    if os.path.exists(target):
        os.rename(target, old)
    os.rename(new, target)
    shutil.rmtree(old, ignore_errors=True)


def _program_files() -> dict[str, str]:
    """Map each name in the lasting copy, which is laid out as the repository is, to its source."""
    package, root = Path(paths.PACKAGE), Path(paths.bundled())
    found = {path.relative_to(root): path for pattern in _BUNDLE for path in root.glob(pattern)}
    for path in package.rglob("*"):
        if (name := path.relative_to(package)).parts[0] != "bundled":
            found["scripts" / (NAME / name)] = path
    return {str(name): str(path) for name, path in found.items() if path.is_file() and path.suffix != ".pyc"}


def files(python: str = "") -> dict[str, bytes]:
    # The real path spares each hook a version manager's shim.
    python = python or os.path.realpath(sys.executable)
    packages = lasting("scripts") if is_transient(paths.PACKAGE) else os.path.dirname(paths.PACKAGE)
    earlier = [each for each in _installed_copies() if each["packages"] != packages][:_MOST_EARLIER]
    files = {
        "python": python,
        "entry": _entry(packages),
        "config": paths.user_base("config"),
        "shortcut": lasting("hooks", "before-tool.sh"),
    }
    script = _SCRIPT.format(
        generated=GENERATED,
        earlier="".join(_EARLIER.format(shlex.quote(_entry(each["packages"]))) for each in earlier),
        **{name: shlex.quote(file) for name, file in files.items()},
    )
    location = {
        "python": python,
        "packages": packages,
        "scripts": lasting("scripts"),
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
    is_same = all(read(name) == data for name, data in files(python).items())
    return is_same and os.access(python, os.X_OK) and not program_is_stale()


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
    for link in re.findall(rb"\]\(([\w/.-]+)[)#]", b"".join(found.values())):
        name = os.path.normpath(os.path.join("references", link.decode()))
        if name not in found and os.path.isfile(paths.bundled(name)):
            found[name] = read_bytes(paths.bundled(name))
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
