"""The guard's settings: the "guard" object of the user's configuration, and two variables."""

from __future__ import annotations

import os
from typing import Any

from lessonbook import config, paths
from lessonbook.errors import LessonbookError

OFF, ANSWER = "off", "answer"
HOLDING_MODES = ("block", ANSWER)  # in these, a contradiction holds back the turn's tool calls
PREFLIGHT_MODES = (OFF, "advise", *HOLDING_MODES)
SCAN_MODES = (OFF, "audit", "warn", "block")
SEVERITIES = ("high", "medium")

CHOICES = {"preflight": PREFLIGHT_MODES, "scan": SCAN_MODES, "trail": ("on", OFF)}
MAPPINGS = ("referents", "defaults", "quantities", "normalisations")
LISTS = ("allow_rules", "deny_rules", "block_severities")
NAMES = (*CHOICES, "timezone", "pairs", *MAPPINGS, *LISTS)


class Settings:
    """The values in force. One that is not valid is left at its default and named in `faults`."""

    def __init__(self, values: dict[str, Any] | None = None) -> None:
        self.preflight = self.scan = OFF
        self.trail = "on"
        self.timezone = ""
        self.pairs: list[list[str]] = []
        self.referents: dict[str, str] = {}
        self.defaults: dict[str, str] = {}
        self.quantities: dict[str, str] = {}
        self.normalisations: dict[str, str] = {}
        self.allow_rules: list[str] = []
        self.deny_rules: list[str] = []
        self.block_severities = ["high"]
        self.faults: list[str] = []
        for name, value in (values or {}).items():
            if fault := _problem(name, value):
                self.faults.append(f"{config.path()}: {fault}")
            else:
                setattr(self, name, value)

    @property
    def keeps_trail(self) -> bool:
        switch = os.environ.get("KHWARIZMI_AUDIT_OFF", "").strip().lower()
        return self.trail != OFF and switch in ("", "0", "false", "no")


def load(project: str, timezone: bool = True) -> Settings:
    """The user's settings, each overridden by the one that this project has.

    Checking the `timezone` costs milliseconds, and only preflight needs it.
    """
    everything = config.load()
    layers = [everything.get("guard", {}), config.workspaces(everything).get(project, {}).get("guard", {})]
    values = {name: layer[name] for layer in layers if isinstance(layer, dict) for name in layer}
    settings = Settings({name: value for name, value in values.items() if timezone or name != "timezone"})
    if not all(isinstance(layer, dict) for layer in layers):
        settings.faults.append(f'{config.path()}: "guard" must be an object')
    return settings


def check(values: dict[str, Any]) -> None:
    """Refuse a setting that is not valid. None is valid, and stands for the default."""
    for name, value in values.items():
        if value is not None and (fault := _problem(name, value)):
            raise LessonbookError(fault)


def change(project: str, values: dict[str, Any]) -> None:
    """Set checked values for one project, or with no `project` for all."""

    def edit(section: dict[str, Any]) -> None:
        section.update(values)
        for name in [name for name, value in section.items() if value is None]:
            del section[name]

    config.change_section(project, "guard", edit)


def blocked_tools() -> list[str]:
    """The tool names and globs that the environment forbids."""
    names = (os.environ.get(name, "") for name in ("LESSONBOOK_BLOCK_TOOLS", "KHWARIZMI_BLOCK_TOOLS"))
    return " ".join(names).replace(",", " ").split()


def _problem(name: str, value: object) -> str:
    """What is wrong with a setting; empty if nothing is."""
    if name in CHOICES:
        valid, form = value in CHOICES[name], "one of " + ", ".join(CHOICES[name])
    elif name in MAPPINGS:
        valid = isinstance(value, dict) and is_words([*value, *value.values()])
        form = "an object that maps text to text"
    elif name == "block_severities":
        valid = isinstance(value, list) and all(item in SEVERITIES for item in value)
        form = "a list of " + ", ".join(SEVERITIES)
    elif name in LISTS:
        valid, form = is_words(value), "a list of rule IDs"
    elif name == "pairs":
        valid = isinstance(value, list) and all(is_words(p) and len(set(p)) == len(p) == 2 for p in value)
        form = 'a list of pairs such as ["ship", "hold"]'
    elif name == "timezone":
        valid, form = isinstance(value, str) and _is_zone(value), "a time zone such as Asia/Riyadh"
    else:
        return f"the guard has no setting {name!r}; it has {', '.join(NAMES)}"
    return "" if valid else f"the guard's {name} must be {form}, not {repr(value)[:80]}"


def _is_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def is_words(value: object) -> bool:
    """Whether the value is a list of strings, none of them blank."""
    return isinstance(value, list) and all(isinstance(item, str) and item.strip() for item in value)


def policy_in_force(project: str) -> str:
    """The path of the project's own policy, or else of the one for all; empty when neither is set."""
    return next(filter(os.path.lexists, (paths.policy(project), paths.policy())), "")
