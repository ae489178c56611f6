"""Read evidence packets from a JSONL file, and queue those that are worth a review."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from lessonbook.capture.packet_classes import IGNORE, Packet, Verdict, classify
from lessonbook.files.reading import read_text
from lessonbook.store import candidate_batches
from lessonbook.store.candidates import MEMORY, Candidate, Evidence
from lessonbook.store.database import Store
from lessonbook.text.brief import one_line
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt

MAX_SUMMARY = 200
MAX_REFS = 1_000
_TEXT_SIZE = (6_000, 2_000)
_WRAPPERS = ("summary", "text", "output", "content", "error", "exception", "stderr", "results")
_MAX_WRAPPING = 5


@dataclass
class Finding:
    """A packet and its class. `id` is the candidate that holds it, and `enqueued` whether that is new."""

    packet: Packet
    verdict: Verdict
    summary: str
    id: str | None = None
    enqueued: bool = False


@dataclass
class Reading:
    """What a file held. `skipped` gives the number of each bad line and what is wrong with it."""

    path: str
    warning: str
    findings: list[Finding] = field(default_factory=list)
    skipped: list[tuple[int, str]] = field(default_factory=list)

    @property
    def worth_review(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict.kind != IGNORE]


def read(path: str) -> Reading:
    """Classify each line of the file. A bad line never stops the rest."""
    text, warning = read_text(path)
    reading = Reading(path, warning)
    # Not splitlines(): a JSON string may hold U+2028.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not line.strip():
            continue
        try:
            packet = _packet(number, json.loads(line.lstrip("\ufeff")))
        except json.JSONDecodeError as error:
            reading.skipped.append((number, f"not JSON ({error.msg}); write one object on each line"))
        except RecursionError:
            reading.skipped.append((number, "the JSON is nested too deeply"))
        except ValueError as error:
            reading.skipped.append((number, str(error)))
        else:
            reading.findings.append(Finding(packet, classify(packet), _summary(packet)))
    return reading


def enqueue(store: Store, reading: Reading) -> None:
    """Queue the findings. The same text under other references is more evidence for one candidate."""
    findings, source = reading.worth_review, _label(reading.path, 4_000)
    entries = [(_draft(finding), _evidence(finding.packet, source)) for finding in findings]
    for finding, (candidate_id, new) in zip(findings, candidate_batches.add_redacted(store, entries)):
        finding.id, finding.enqueued = candidate_id, new


def _draft(finding: Finding) -> Candidate:
    packet, verdict = finding.packet, finding.verdict
    words = " ".join((packet.text or finding.summary).lower().split())
    near_cap = verdict.metadata.get("direct_append_allowed") is False
    return Candidate(
        verdict.kind,
        finding.summary,
        key=digest("packet", verdict.kind, packet.target_skill, packet.tool, words),
        confidence=verdict.confidence,
        lasting=0.7 if verdict.kind == MEMORY else None,
        details="" if packet.text == finding.summary else packet.text,
        target_skill=packet.target_skill,
        evidence_text=", ".join(packet.refs[:20]),
        note="The skill is near its size cap: put additions in references/." if near_cap else "",
        source=packet.tool,
    )


def _evidence(packet: Packet, source: str) -> list[Evidence]:
    keys = [f"ref:{ref}" for ref in packet.refs] or [f"session:{packet.session}"]
    return [Evidence(key, packet.session, source=source, line=packet.line) for key in keys]


def _summary(packet: Packet) -> str:
    text = one_line(packet.text, MAX_SUMMARY)
    if not text and packet.skill_size:
        return f"The SKILL.md of {packet.target_skill or 'a skill'} has {packet.skill_size:,} bytes"
    if not text and packet.failed:
        return f"{packet.tool or 'A call'} failed"
    return text


def _packet(line: int, row: Any) -> Packet:
    if not isinstance(row, dict) or "text" not in row:
        raise ValueError('a packet is an object with a "text"')
    text, failed = _unwrap(row["text"], _MAX_WRAPPING)
    refs = row.get("evidence_refs") or []
    refs = [*(refs if isinstance(refs, list) else [refs]), row.get("evidence_ref")]
    if len(refs) > MAX_REFS + 1:
        raise ValueError(f"evidence_refs has more than {MAX_REFS:,} items; split the packet")
    return Packet(
        line,
        excerpt(text, *_TEXT_SIZE).strip(),
        [*dict.fromkeys(_label(ref) for ref in refs if ref not in (None, ""))],
        _label(row.get("tool_name")),
        _flag(row.get("is_error")) or failed,
        _label(row.get("target_skill")),
        _size(row.get("skill_md_size")),
        _label(row.get("session_id")),
    )


def _unwrap(value: Any, depth: int) -> tuple[str, bool | None]:
    """Return the words inside a tool's JSON result, and whether it failed if the result says."""
    if isinstance(value, str):
        if not (depth and value.lstrip().startswith("{")):
            return value, None
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return value, None
    if isinstance(value, list) and depth:
        return "\n".join(_unwrap(item, depth - 1)[0] for item in value), None
    if not (isinstance(value, dict) and depth):
        return "" if value is None else str(value), None
    parts = [_unwrap(value[key], depth - 1) for key in _WRAPPERS if value.get(key)]
    text = "\n".join(dict.fromkeys(part for part, _ in parts)) or json.dumps(value, ensure_ascii=False)
    code = value.get("exit_code")
    if value.get("error") or value.get("exception") or value.get("success") is False:
        return text, True
    if code is not None:
        return text, code not in (0, "0")
    return text, next((failed for _, failed in parts if failed is not None), None)


def _label(value: Any, limit: int = 300) -> str:
    return "" if value is None else " ".join(excerpt(str(value), limit, 0).split())


def _flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "yes", "false", "0", "no", "none", ""):
        raise ValueError(f"is_error is {_label(value, 40)!r}; use true or false")
    return word in ("true", "1", "yes")


def _size(value: Any) -> int:
    try:
        return int(float(str(value or 0).replace(",", "")))
    except (ValueError, OverflowError):
        raise ValueError(f"skill_md_size is {_label(value, 40)!r}; give a number of bytes") from None
