"""The user's own configuration: the only file that may name commands to run or addresses to call.

It lives in the user's home and never in a workspace, since a workspace arrives with a clone.
"""

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from lessonbook import atomic, paths
from lessonbook.errors import LessonbookError


class Kind(NamedTuple):
    """What a setting's value must be, in words and as a test."""

    words: str
    accepts: Callable[[Any], bool]


_COUNT = Kind("a whole number from 1 to 1,000,000", lambda value: type(value) is int and 1 <= value <= 10**6)
_SWITCH = Kind("true or false", lambda value: isinstance(value, bool))
_COMMAND = Kind("a command line in quotes", lambda value: isinstance(value, str))
_FOLDER = Kind("a folder's name", lambda value: isinstance(value, str) and bool(value.strip()))
_LIST = Kind("a list", lambda value: isinstance(value, list))
_OBJECT = Kind("an object", lambda value: isinstance(value, dict))


class Setting(NamedTuple):
    """`variable` names the environment variable that overrides it."""

    kind: Kind
    default: Any = None
    variable: str = ""


# Every key that a user may set, at the top or under a workspace. The keys inside an object are checked by
# the package that owns it.
SETTINGS = {
    "everywhere": Setting(_LIST, []),
    "exclude": Setting(_LIST, []),
    "domains": Setting(_LIST),
    "remind": Setting(_SWITCH, False, "LESSONBOOK_REMIND"),
    "brief_groups": Setting(_SWITCH, False),
    "rule_budget": Setting(_COUNT, 25),
    "rule_budget_characters": Setting(_COUNT, 4000),
    "event_days": Setting(_COUNT, 30),
    "backups": Setting(_COUNT, 5),
    "notes_folder": Setting(_FOLDER),
    "light_collector": Setting(_COMMAND, "", "SELF_IMPROVING_LIGHT_CONTEXT_COLLECTOR"),
    "daily_collector": Setting(_COMMAND, "", "SELF_IMPROVING_DAILY_COLLECTOR"),
    "skill_runner": Setting(_COMMAND, ""),
    "skill_editor": Setting(_COMMAND, ""),
    "guard": Setting(_OBJECT, {}),
    "models": Setting(_OBJECT, {}),
    "share": Setting(_OBJECT, {}),
}


def folder() -> str:
    return paths.user_folder("config")


def path() -> str:
    return os.path.join(folder(), "config.json")


def load() -> dict[str, Any]:
    """The whole configuration; empty when there is none."""
    try:
        with open(path(), "rb") as file:
            data = file.read()
        settings = json.loads(data) if data.strip() else {}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise LessonbookError(f"cannot read {path()}: {error}. Fix the file or move it away") from error
    if not isinstance(settings, dict):
        raise LessonbookError(f"{path()} must hold a JSON object. Fix the file or move it away")
    return settings


def workspaces(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The workspaces that were set up, by real path, each with its own settings."""
    listed = settings.get("workspaces", {})
    if not isinstance(listed, dict) or not all(isinstance(entry, dict) for entry in listed.values()):
        raise LessonbookError(f'"workspaces" in {path()} must map each folder to an object')
    return listed


def get(project: str, name: str) -> Any:
    """A setting's value: its variable's, this project's, the one for all projects, or its default."""
    kind, default, variable = SETTINGS[name]
    if given := os.environ.get(variable):
        return given.lower() not in ("0", "false", "no", "off") if kind is _SWITCH else given
    settings = load()
    value = workspaces(settings).get(project, {}).get(name, settings.get(name))
    if value is not None and not kind.accepts(value):
        raise LessonbookError(f'"{name}" in {path()} is {repr(value)[:80]}; it must be {kind.words}')
    return default if value is None else value


def lock_path() -> str:
    return os.path.join(folder(), "config.lock")


def change(edit: Callable[[dict[str, Any]], object]) -> None:
    """Apply `edit` to the user's configuration under a lock, keeping a link to it and all other keys."""
    os.makedirs(folder(), exist_ok=True)
    with atomic.locked(lock_path()):
        settings = load()
        before = json.dumps(settings)
        edit(settings)
        if json.dumps(settings) != before:
            atomic.write_text(os.path.realpath(path()), json.dumps(settings, indent=2) + "\n", 0o600)


def set_list(name: str, values: list[Any]) -> None:
    """Set a list for all projects. An empty one goes."""
    change(lambda settings: settings.update({name: values}) if values else settings.pop(name, None))


def change_section(project: str, name: str, edit: Callable[[dict[str, Any]], object]) -> None:
    """Edit one object, such as "guard", for a project, or with no `project` for all. An empty one goes."""

    def edit_all(settings: dict[str, Any]) -> None:
        # An entry under "workspaces" switches the hooks on, which only `init` and `setup` may do.
        if project and project not in workspaces(settings):
            raise LessonbookError(
                f"{project} is not set up. Run `learnings init` there, or set this for all projects"
            )
        holder = settings["workspaces"][project] if project else settings
        old = holder.pop(name, {})
        section = old if isinstance(old, dict) else {}
        edit(section)
        if section:
            holder[name] = section

    change(edit_all)
