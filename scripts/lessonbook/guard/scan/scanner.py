"""Scanning tools, and keeping the results for the gate."""

from __future__ import annotations

from collections.abc import Sequence

from lessonbook.errors import LessonbookError
from lessonbook.guard.scan import characters, instructions
from lessonbook.guard.scan.tools import Tool
from lessonbook.store import guard_scans
from lessonbook.store.connection import Store
from lessonbook.store.guard_scans import Scan
from lessonbook.text.excerpt import excerpt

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


def findings(tool: Tool) -> list[dict[str, str]]:
    """At most one finding for each rule and field, the gravest first."""
    fields = list(tool.fields())
    found: list[tuple[str, str, str, str]] = []
    for place, text in fields:
        found += [
            (rule, severity, place, text[max(0, at - 30) : at + 40])
            for rule, severity, at in characters.findings(text)
        ]
        found += [
            (rule, severity, place, evidence) for rule, severity, evidence in instructions.findings(text)
        ]
    # An instruction may be cut in two, so that no one field holds it.
    seen = {rule for rule, *_ in found}
    prose = " ".join(text for place, text in fields if place.endswith(("description", "title", "default")))
    found += [
        (rule, grade, "cross-field", proof)
        for rule, grade, proof in instructions.findings(prose)
        if rule not in seen
    ]
    first: dict[tuple[str, str], tuple[str, str, str, str]] = {}
    for each in sorted(found, key=lambda each: each[1] != "high"):
        first.setdefault((each[0], each[2]), each)
    return [_finding(*each) for each in first.values()]


def scan(store: Store, tools: Sequence[Tool], server: str) -> list[Scan]:
    """Scan the tools, compare each with its baseline and store the result."""
    by_name: dict[str, list[Tool]] = {}
    for tool in tools:
        by_name.setdefault(_label(tool.name), []).append(tool)
    # Two definitions under one name are judged together, so that the clean one cannot hide the other.
    found = {name: [each for tool in same for each in findings(tool)] for name, same in by_name.items()}
    scans = []
    with store.transaction():
        known = {each.tool: each for each in guard_scans.everything(store) if each.server == _label(server)}
        for name, same in by_name.items():
            digest = "".join(sorted({tool.digest for tool in same}))
            old = known.get(name)
            new = Scan(
                _label(server),
                name,
                digest,
                old.baseline if old else digest,
                bool(old and old.approved),
                found[name],
            )
            if new.digest != new.baseline:
                new.findings.append(_finding(CHANGED, "high" if new.approved else "medium", "", ""))
            guard_scans.save(store, new)
            scans.append(new)
    return scans


def approve(store: Store, scans: Sequence[Scan], names: Sequence[str]) -> None:
    """Accept the named tools, or all of them, as they are now. A later change undoes that."""
    if unknown := [name for name in names if name not in {each.tool for each in scans}]:
        raise LessonbookError(f"no scanned tool is called {unknown[0]!r}. `learnings guard scan` lists them")
    with store.transaction():
        for each in scans:
            if not names or each.tool in names:
                each.baseline, each.approved = each.digest, True
                each.findings = [finding for finding in each.findings if finding["rule_id"] != CHANGED]
                guard_scans.save(store, each)


def _label(text: str) -> str:
    return excerpt(characters.visible(text), 200, 0)


def _finding(rule: str, severity: str, field: str, evidence: str) -> dict[str, str]:
    return {
        "rule_id": rule,
        "severity": severity,
        "field": _label(field),
        "message": MESSAGES[rule],
        "evidence": _label(evidence),
    }
