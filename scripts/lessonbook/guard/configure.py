"""Changing the guard's settings and policy, also from a khwarizmi plugin's config.yaml."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from lessonbook import atomic, config, paths
from lessonbook.errors import LessonbookError
from lessonbook.guard import policy, settings
from lessonbook.guard.settings import OFF
from lessonbook.text import yaml

_SETTINGS = {
    "referents": "referents",
    "defaults": "defaults",
    "timezone": "timezone",
    "contradiction_predicates": "pairs",
    "contradiction_pairs": "pairs",
    "contradictions": "pairs",
    "user_normalizations": "normalisations",
    "normalizations": "normalisations",
    "mcpscan.mode": "scan",
    "mcpscan.allow_rules": "allow_rules",
    "mcpscan.deny_rules": "deny_rules",
    "mcpscan.block_severities": "block_severities",
}
_ALLOWLIST = "tool_policy.allow_tools"


def check(values: dict[str, Any]) -> None:
    """Refuse a setting that is not valid."""
    for name, value in values.items():
        if fault := settings.problem(name, value):
            raise LessonbookError(fault)


def change(project: str, values: dict[str, Any]) -> None:
    """Set values for one project, or with no `project` for all. None puts a setting back to its default."""
    check({name: value for name, value in values.items() if value is not None or name not in settings.NAMES})

    def edit(section: dict[str, Any]) -> None:
        section.update(values)
        for name in [name for name, value in section.items() if value is None]:
            del section[name]

    config.change_section(project, "guard", edit)


def set_policy(project: str, given: object) -> str:
    """Put a policy in force for one project, or for all, and return its file."""
    policy.Policy(given)
    path = paths.policy(project)
    atomic.write_text(path, json.dumps(given, indent=2, ensure_ascii=False) + "\n", 0o600)
    return path


@dataclass
class Imported:
    """`skipped` names the keys that have no counterpart here."""

    settings: dict[str, Any] = field(default_factory=dict)
    policy: dict[str, Any] | None = None
    skipped: list[str] = field(default_factory=list)


def translate_khwarizmi(text: str, source: str) -> Imported:
    """What the file asks for; or a refusal, if any part of it cannot be carried over as written."""
    try:
        document, _ = yaml.load(text, literal=True)
        if not isinstance(document, dict):
            raise ValueError("it holds no `name: value` lines")
        return _translate(document)
    except (ValueError, RecursionError, LessonbookError) as error:
        raise LessonbookError(f"cannot import {source}: {error}. Nothing was changed") from None


def _translate(document: dict[str, Any]) -> Imported:
    # The plugin always stops tools after a contradiction.
    imported = Imported({"preflight": "block"})
    flat = {}
    for name, value in document.items():
        is_section = name in ("mcpscan", "tool_policy") and isinstance(value, dict)
        flat.update({f"{name}.{key}": value[key] for key in value} if is_section else {name: value})
    for name, value in flat.items():
        if value is None:
            continue
        if name == _ALLOWLIST:
            imported.policy = {"allow": value, "otherwise": "block"}
            policy.Policy(imported.policy)
        elif name.startswith("tool_policy"):
            raise ValueError(f"{name} is not understood, and leaving it out could allow more than you meant")
        elif name in _SETTINGS:
            imported.settings[_SETTINGS[name]] = OFF if (name, value) == ("mcpscan.mode", "false") else value
        else:
            imported.skipped.append(name)
    if len(imported.skipped) == len(flat):
        raise ValueError("it has none of khwarizmi's settings")
    check(imported.settings)
    return imported
