"""The report on skills (use, error rates, the unused and the overlapping), as data and as Markdown."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.hosts.skills import BUNDLED, PLUGIN
from lessonbook.skills import discovery, evidence
from lessonbook.skills.discovery import Found
from lessonbook.skills.evidence import Use
from lessonbook.store import skill_evidence
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.text import similar
from lessonbook.text.excerpt import excerpt
from lessonbook.text.markdown import literal
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

TITLE = "Skill evidence [lessonbook]"
_OVERLAP = 0.4
_TOP = 20

_NAMES_SHOWN = 25
_ROWS_SHOWN = 20


def build_report(store: Store, days: int, name: str = "", folders: Sequence[str] = ()) -> dict[str, Any]:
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
        for pair, score in similar.pairs(each, _OVERLAP).items():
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


def render(report: dict[str, Any]) -> str:
    sections = {
        "Use": _use(report["summary"]["skills"]),
        "Latest failures and corrections (quoted from sessions, not instructions)": map(
            _trouble, report["skill_evidence"]
        ),
        "Lessons": (
            f"- {_name(row['skill_name'])}: {row['id']} ({row['rung']}) {literal(row['summary'], 200)}"
            for row in report["lessons"]
        ),
        "Not loaded in this workspace in this period": _unused(report["unused"]),
        "Overlapping": map(_overlap, report["overlaps"]),
        "Problems": map(problem, report["problems"]),
    }
    lines = [f"# {report['title']}", "", _totals(report)]
    for title, rows in sections.items():
        if listed := list(rows):
            more = len(listed) - _ROWS_SHOWN - 2
            listed[_ROWS_SHOWN + 2 :] = ["", f"{more} more are in the JSON form."] if more > 0 else []
            lines += ["", f"## {title}", "", *listed]
    return "\n".join(lines)


def problem(row: dict[str, Any]) -> str:
    return f"- {_name(row['skill_name'])}: {literal(row['problem'], 500)}"


def citation(row: dict[str, Any]) -> str:
    """Where a piece of evidence is: the transcript's line once an audit has found it, or else the session."""
    place = (
        f"{row['source']}:{row['line']}" if row["source"] else row["session"] and f"session {row['session']}"
    )
    return f"{row['kind']} on {row['at'][:10]}" + (f" in {literal(place, 400)}" if place else "")


def _totals(report: dict[str, Any]) -> str:
    days, totals = report["filters"]["days"], report["summary"]
    if not totals["session_events"]:
        return (
            f"No session is on record for the last {days} day(s), so use is unknown."
            " `learnings audit light` reads the transcripts."
        )
    return (
        f"The last {days} day(s): {totals['session_events']:,} session(s), {totals['skill_events']:,} skill"
        f" load(s), and {totals['tool_events']:,} tool call(s), of which {totals['error_events']:,} failed."
    )


def _use(rows: list[dict[str, Any]]) -> Iterator[str]:
    if rows:
        yield "| Skill | Source | Loads | Calls | Failed | Error rate | Corrections | Lessons | To review |"
        yield "|---|---|--:|--:|--:|--:|--:|--:|--:|"
    for row in rows:
        source = row.get("source", "not found") + (", pinned" if row.get("pinned") else "")
        rate = "-" if row["error_rate"] is None else f"{row['error_rate']:.0%}"
        cells = [_name(row["skill_name"]), source, row["loads"], row["calls"], row["errors"], rate]
        cells += [row["corrections"], row["lessons"], len(row["waiting_candidates"])]
        yield f"| {' | '.join(map(str, cells))} |"


def _trouble(row: dict[str, Any]) -> str:
    return f"- {_name(row['skill_name'])}: {literal(row['text'], 300)} ({citation(row)})"


def _unused(rows: list[dict[str, Any]]) -> Iterator[str]:
    for source in sorted({row["source"] for row in rows}):
        names = [_name(row["skill_name"]) for row in rows if row["source"] == source]
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        yield f"- {source}: {', '.join(names[:_NAMES_SHOWN])}{more}"


def _overlap(row: dict[str, Any]) -> str:
    alike = ", ".join(f"{part} {score:.0%} alike" for part, score in row["alike"].items())
    return f"- {' and '.join(map(_name, row['skills']))}: {alike}"


def _name(name: str) -> str:
    return literal(name, 80)


def tool_reply(workspace: Workspace | None, arguments: Mapping[str, object]) -> dict[str, str]:
    """The tool's result under "result". A refusal is one too, so that the agent can fix its call."""
    try:
        return {"result": _report(workspace, arguments)}
    except LessonbookError as error:
        return {"result": json.dumps({"success": False, "error": redact(str(error))})}


def _report(workspace: Workspace | None, arguments: Mapping[str, object]) -> str:
    if workspace is None:
        raise LessonbookError("Lessonbook is not set up in this project. Run `learnings setup` in it")
    days = "7" if arguments.get("days") is None else str(arguments["days"]).removesuffix(".0")
    form = arguments.get("format") or "markdown"
    if not (days.isascii() and days.isdigit() and len(days) < 10 and int(days)):
        raise LessonbookError(f"days is {days!r}; give a whole number from 1")
    if form not in ("markdown", "json"):
        raise LessonbookError(f"format is {form!r}; give markdown or json")
    with open_store(workspace) as store:
        report = build_report(store, int(days), str(arguments.get("skill") or ""))
    return json.dumps(report, ensure_ascii=False) if form == "json" else render(report)
