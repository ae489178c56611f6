"""Where Lessonbook's files are: those that ship with it, and every file that it writes for itself.

Files that belong to a user or a host are not listed here. They are changed only by `files/writer.py`.
"""

import os
from typing import NamedTuple

from lessonbook.text.digest import digest

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def bundled(*parts: str) -> str:
    """A path under the skill's root, such as `bundled("learning-template")`."""
    in_wheel = os.path.join(PACKAGE, "bundled")
    root = in_wheel if os.path.isdir(in_wheel) else os.path.dirname(os.path.dirname(PACKAGE))
    return os.path.join(root, *parts)


# The user's own folders.

_BASES = {"config": ".config", "state": ".local/state", "data": ".local/share", "cache": ".cache"}
USER_FILES = {
    "config.json": "config",
    "config.lock": "config",
    "hook.sh": "config",
    "location.json": "config",
    "installed.json": "config",
    "policy.json": "config",
    "policies": "config",
    "scheduling": "config",
    "last-crash.log": "config",
    "projects": "data",
    "personal": "data",
    "plugins": "data",
    "program": "data",
}


def user_base(kind: str) -> str:
    """One of the user's XDG base folders: config, state, data or cache."""
    base = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
    return base if os.path.isabs(base) else os.path.join(os.path.expanduser("~"), *_BASES[kind].split("/"))


def user_folder(kind: str) -> str:
    """Our folder under one of the user's base folders."""
    return os.path.join(user_base(kind), "lessonbook")


def user_file(name: str, *below: str) -> str:
    """The path of an entry of USER_FILES."""
    return os.path.join(user_folder(USER_FILES[name]), name, *below)


def policy(project: str = "") -> str:
    """A project's tool policy, or the one for all. It is its own file, so it outlives a broken config."""
    return user_file("policies", f"{_label(project)}.json") if project else user_file("policy.json")


def state(project: str = "", *below: str) -> str:
    """What hooks keep about a project between calls, or without one what belongs to no project."""
    return os.path.join(user_folder("state"), digest(project) if project else "", *below)


def data(owner: str, *below: str) -> str:
    """What is kept outside the working tree for a project, or for a learning root that projects share."""
    return user_file("projects", _label(owner), *below)


def _label(folder: str) -> str:
    return f"{os.path.basename(folder)[:40]}-{digest(folder, length=12)}"


# A learning root. It may hold other people's files too.

LEARNING = "learning"
DATABASE = os.path.join("memory_tree", "chunks.db")


class View(NamedTuple):
    """A file at the top of a learning root. Ours has one of the `signs` near its start.

    A lesson can be the user's own words, so a view that shows any part of one `quotes_sessions`.
    """

    signs: tuple[str, ...]
    quotes_sessions: bool = True


VIEWS = {
    ".gitignore": View(("learnings share export",), quotes_sessions=False),
    "README.md": View(("Lessonbook keeps",), quotes_sessions=False),
    "index.md": View(("# Memory Index\n", "# Memory Index\r"), quotes_sessions=False),
    "dashboard.md": View(("# Lessonbook", "\n## Coverage")),
    "repeats.svg": View(("Repeated mistakes",), quotes_sessions=False),
    "status.json": View(('"learning_root"', '"workspace_root"')),
    "heartbeat-state.md": View(("last_heartbeat_started_at",), quotes_sessions=False),
    "promotion-queue.json": View(('"generated_at"',)),
    "memory-export.md": View(("# Memory (SQLite-backed export)",)),
    "steward.json": View(('"findings"',)),
    "learning-audit.json": View(('"checked_files"',)),
    "system-failure-audit.log": View(("",)),
}
# Each folder, and how the names of our files in it begin.
FOLDERS = {
    "memory_tree": ("",),
    "backups": ("changes/",),
    "guard": (".", "trail", "sessions/", "firings/"),
    "pipeline": (
        ".",
        "candidates.json",
        "promotion-queue.",
        "cursor.json",
        "status.json",
        "dashboard.md",
        "context/",
    ),
    "accepted": (".", "facts/", "evals/", "skills/"),
    "skill-optimizer": ("",),
}
_SIGNED_BYTES = 400


def ignore_rules(folder: str) -> str:
    """The ignore file for one of FOLDERS. It names our own files and no others."""
    return "".join(f"/{start}*\n" for start in FOLDERS[folder])


def is_ours(learning: str, path: str) -> bool:
    """Whether a file under a learning root is one that Lessonbook or self-improving-compound writes."""
    top, _, rest = os.path.relpath(path, learning).replace(os.sep, "/").partition("/")
    if os.path.islink(path):
        return False
    if rest:
        return rest.startswith(FOLDERS.get(top, ()))
    if top.endswith(".tmp"):  # a view that a killed process left unfinished
        return top[1:].rsplit(".", 2)[0] in VIEWS
    if top not in VIEWS or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            start = file.read(_SIGNED_BYTES)
    except OSError:
        return False
    return not start or any(sign.encode() in start for sign in VIEWS[top].signs)
