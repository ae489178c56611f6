"""The report on skills as a tool that an agent calls."""

from __future__ import annotations

import json
from collections.abc import Mapping

from lessonbook.errors import LessonbookError
from lessonbook.skills import usage, usage_page
from lessonbook.store.database import open_store
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace


def reply(workspace: Workspace | None, arguments: Mapping[str, object]) -> dict[str, str]:
    """The tool's result under "result". A refusal is one too, so that the agent can mend its call."""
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
        report = usage.report(store, int(days), str(arguments.get("skill") or ""))
    return json.dumps(report, ensure_ascii=False) if form == "json" else usage_page.render(report)
