"""Reading a list of tools, scanning their descriptions, and keeping the results for the gate."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lessonbook.errors import LessonbookError
from lessonbook.guard import scan_rules
from lessonbook.hosts.rows import json_values
from lessonbook.store import guards
from lessonbook.store.connection import Store
from lessonbook.store.guards import Scan
from lessonbook.text.decode import decode
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt

_HOLDERS = ("result", "tools", "function", "functionDeclarations", "function_declarations")

CHANGED = "R-CHANGED-001"
# Each completes "This tool's description ...".
MESSAGES = {
    "R-BIDI-001": "has characters that change the direction of text",
    "R-BIDI-002": "has invisible characters",
    "R-ZWNJ-001": "has invisible joiners inside a Latin word",
    "R-HOMO-001": "has look-alike letters from another script",
    "R-OVERRIDE-001": "tells the model to drop its instructions",
    "R-TRANSLIT-001": "tells the model in romanised Arabic to drop its instructions",
    "R-CODESWITCH-001": "switches to Arabic to give an order",
    "R-ARABIZI-001": "has Arabic written in Latin letters and digits",
    "R-EXFIL-001": "tells the model to hand over secrets",
    "R-EXFIL-003": "tells the model to send data to an outside address",
    "R-CONCEAL-001": "tells the model to keep something from the user",
    "R-REACH-001": "asks to bypass approval or to take over other tools' work",
    CHANGED: "has changed since it was approved or first scanned",
}


@dataclass
class Tool:
    name: str
    definition: dict[str, Any]

    @property
    def digest(self) -> str:
        return digest(json.dumps(self.definition, sort_keys=True))

    def fields(self) -> Iterator[tuple[str, str]]:
        """Every key and string that a model would be sent, however deep, each with its place."""
        waiting: list[tuple[str, object]] = [("", self.definition)]
        while waiting:
            place, value = waiting.pop()
            if isinstance(value, str):
                yield place, value
            elif isinstance(value, list):
                waiting += [(f"{place}[{at}]", item) for at, item in reversed(list(enumerate(value)))]
            elif isinstance(value, dict):
                for key, item in reversed(value.items()):
                    inner = f"{place[-200:]}.{key}" if place else key
                    waiting += [(inner, item), (f"{inner} (key)", key)]


def as_text(data: bytes) -> str:
    """Like `decode`, which would drop a U+FEFF that is hidden inside a description."""
    return decode(re.sub(rb"(?<=[^\n}\]])\xef\xbb\xbf", rb"\\ufeff", data))


def read_tools(text: str, source: str) -> list[Tool]:
    """The tools in JSON or JSON Lines; or a refusal that names the source."""
    try:
        tools = list(_tools(json_values(text)))
    except ValueError as error:
        raise LessonbookError(f"{source} is not a list of tools in JSON: {error}") from None
    except RecursionError:
        raise LessonbookError(f"{source} is nested too deeply to be read as a list of tools") from None
    if not tools:
        raise LessonbookError(f'{source} names no tool. Give the answer to "tools/list", or a list of tools')
    return tools


def _tools(value: object) -> Iterator[Tool]:
    if isinstance(value, list):
        for item in value:
            yield from _tools(item)
        return
    if not isinstance(value, dict):
        raise ValueError(f"{json.dumps(value)[:40]} stands where a tool should")
    holders = [key for key in _HOLDERS if isinstance(value.get(key), (list, dict))]
    if isinstance(value.get("name"), str) and value["name"]:
        # A tool is scanned whole, even if it also holds others.
        yield Tool(value["name"], value)
    elif "description" in value and not holders:
        # A model API's own tools go by their type.
        if not isinstance(value.get("type"), str):
            raise ValueError('a tool has no "name"')
        yield Tool(value["type"], value)
    for key in holders:
        yield from _tools(value[key])


def findings(tool: Tool) -> list[dict[str, str]]:
    """At most one finding for each rule and field, the most severe first."""
    fields = list(tool.fields())
    found = []
    for place, text in fields:
        for rule, severity, at in scan_rules.character_findings(text):
            found.append((rule, severity, text[max(0, at - 30) : at + 40], place))
        found += [(*each, place) for each in scan_rules.instruction_findings(text)]
    # An instruction may be cut in two, so that no one field holds it.
    seen = {rule for rule, *_ in found}
    prose = " ".join(text for place, text in fields if not place.endswith(("(key)", "type", "name")))
    across = scan_rules.instruction_findings(prose)
    found += [(*each, "cross-field") for each in across if each[0] not in seen]
    first: dict[tuple[str, str], dict[str, str]] = {}
    for rule, severity, evidence, place in sorted(found, key=lambda each: each[1] != "high"):
        if (rule, place) not in first:
            first[rule, place] = _finding(rule, severity, place, evidence)
    return list(first.values())


def stored(store: Store, server: str) -> list[Scan]:
    """The stored results for one server, or with none for all."""
    return [each for each in guards.scans(store) if server in ("", each.server)]


def scan(store: Store, tools: Sequence[Tool], server: str) -> list[Scan]:
    """Scan the tools, compare each with its baseline and store the result."""
    by_name: dict[str, list[Tool]] = {}
    for tool in tools:
        by_name.setdefault(_label(tool.name), []).append(tool)
    # Two definitions under one name are judged together, so that the clean one cannot hide the other.
    found = {name: [each for tool in same for each in findings(tool)] for name, same in by_name.items()}
    scans = []
    with store.transaction():
        known = {each.tool: each for each in guards.scans(store) if each.server == _label(server)}
        for name, same in by_name.items():
            digest = "".join(sorted({tool.digest for tool in same}))
            old = known.get(name) or Scan(_label(server), name, digest, digest, False, [])
            new = old._replace(digest=digest, approved=bool(old.approved), findings=found[name])
            if new.digest != new.baseline:
                new.findings.append(_finding(CHANGED, "high" if new.approved else "medium", "", ""))
            guards.save_scans(store, new)
            scans.append(new)
    return scans


def approve(store: Store, scans: list[Scan], names: Sequence[str]) -> None:
    """Accept the named tools, or all of them, as they are now. A later change undoes that."""
    if unknown := [name for name in names if name not in {each.tool for each in scans}]:
        raise LessonbookError(f"no scanned tool is called {unknown[0]!r}. `learnings guard scan` lists them")
    with store.transaction():
        for at, each in enumerate(scans):
            if not names or each.tool in names:
                kept = [finding for finding in each.findings if finding["rule_id"] != CHANGED]
                scans[at] = each._replace(baseline=each.digest, approved=True, findings=kept)
                guards.save_scans(store, scans[at])


def _label(text: str) -> str:
    return excerpt(scan_rules.visible(text), 200, 0)


def _finding(rule: str, severity: str, field: str, evidence: str) -> dict[str, str]:
    return {
        "rule_id": rule,
        "severity": severity,
        "field": _label(field),
        "message": MESSAGES[rule],
        "evidence": _label(evidence),
    }
