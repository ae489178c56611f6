"""The report on skills: use, error rates, the unused and the overlapping. It only reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.hosts.skills import BUNDLED, PLUGIN
from lessonbook.skills import discovery, evidence, likeness
from lessonbook.skills.discovery import Found
from lessonbook.skills.evidence import Use
from lessonbook.store import skill_evidence
from lessonbook.store.connection import Store
from lessonbook.text.excerpt import excerpt

TITLE = "Skill evidence [lessonbook]"
_OVERLAP = 0.4
_TOP = 20


def report(store: Store, days: int, name: str = "", folders: Sequence[str] = ()) -> dict[str, Any]:
    """The report on every skill, or on those called `name`, as its JSON."""
    skills = discovery.discover(store.workspace.root, folders)
    uses, since = evidence.gather(store, skills, days), evidence.start_of_window(days)
    if name:
        paths = {found.path for found in discovery.named(skills, name)}
        uses = [use for use in uses if (use.found.path in paths if use.found else use.name == name)]
        if not uses:
            raise LessonbookError(f"No skill is named {name!r}, and none of that name was loaded")
    shown = [use.found for use in uses if use.found]
    used = [use for use in uses if use.loads or use.evidence]
    tools = skill_evidence.tools(store, since, _TOP)
    return {
        "title": TITLE,
        "read_only": True,
        "db_path": store.workspace.database,
        "filters": {"days": days, "skill": name or None},
        "summary": {
            **skill_evidence.totals(store, since),
            "skills": [use.as_dict() for use in used],
            "tools": [{"tool_name": tool, "event_count": calls, "errors": bad} for tool, calls, bad in tools],
        },
        "skill_evidence": _latest(used),
        "lessons": [
            {"skill_name": use.name, "id": lesson.id, "summary": lesson.advice, "rung": lesson.rung}
            for use in used
            for lesson in evidence.lessons_of(store, use)
        ],
        "unused": [use.found.as_dict() for use in uses if use.found and use.found.skill and use not in used],
        "overlaps": overlaps(skills, {found.path for found in shown}),
        "problems": discovery.problems(shown),
    }


def overlaps(skills: Sequence[Found], among: set[str]) -> list[dict[str, Any]]:
    """The pairs that one host loads and that say much the same, with at least one path `among` these.

    Alike descriptions make the agent pick either; alike bodies mean two copies to keep up to date.
    """
    readable = [found for found in skills if found.skill]
    texts = {
        "description": [f"{found.name} {found.readable().description}" for found in readable],
        "body": [found.readable().body for found in readable],
    }
    alike: dict[tuple[int, int], dict[str, float]] = {}
    for part, each in texts.items():
        for pair, score in likeness.pairs(each, _OVERLAP).items():
            alike.setdefault(pair, {})[part] = round(score, 2)
    rows = []
    for pair, scores in sorted(alike.items(), key=lambda item: (-max(item[1].values()), item[0])):
        both = [readable[at] for at in pair]
        is_the_users = any(found.source not in (BUNDLED, PLUGIN) for found in both)
        if is_the_users and both[0].shares_a_host(both[1]) and among & {found.path for found in both}:
            named = {"skills": [found.name for found in both], "paths": [found.path for found in both]}
            rows.append({**named, "score": max(scores.values()), "alike": scores})
    return rows


def _latest(uses: Sequence[Use]) -> list[dict[str, object]]:
    troubles = [(use.name, trouble) for use in uses for trouble in use.troubles]
    return [
        {"skill_name": name, **trouble.citation(), "text": " ".join(excerpt(trouble.text, 160, 140).split())}
        for name, trouble in sorted(troubles, key=lambda each: -each[1].at)[:_TOP]
    ]
