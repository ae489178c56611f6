"""The report on skills as Markdown, for a person or an agent."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lessonbook.reports.markdown import literal

_NAMES_SHOWN = 25
_ROWS_SHOWN = 20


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
