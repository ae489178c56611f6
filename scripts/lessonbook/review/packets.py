"""Reading evidence packets from a JSONL file, classifying them, and queueing those worth a review."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lessonbook.detect import turns
from lessonbook.events import MARKER, TURN, Event
from lessonbook.files.reading import read_bytes
from lessonbook.hosts import curator
from lessonbook.store import candidates
from lessonbook.store.candidates import MEMORY, REPLAY_BENCHMARK, SKILL_NEW, SKILL_UPDATE, Candidate, Evidence
from lessonbook.store.connection import Store
from lessonbook.text import wordlists
from lessonbook.text.decode import decode, problem
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt, one_line

IGNORE = "ignore"
CLASSES = (MEMORY, SKILL_UPDATE, SKILL_NEW, REPLAY_BENCHMARK, IGNORE)
NEAR_CAP = 90_000

_WORDS = wordlists.groups("packet_words")
_NUMBERED_SOURCE = re.compile(r"(?:^|\s)\d+\|")
_SIZE = re.compile(r"(\d{1,3}(?:,\d{3})+|\d{5,9}) ?(?:bytes|char|字)")
_CAP = re.compile(r"\b(?:near|over) (?:the )?(?:size |hard )?(?:cap\b|100k)")
_NO_FAILURE = re.compile(
    r"\b(?:0|no|none|nothing|zero|never) (?:\w+ )?failed|failed[:=] ?0\b|stderr(?: is| was|:)? (?:empty|none)"
    r"|(?:没有|沒有|无|0 ?[个個]?)(?:失败|失敗|报错|報錯)|exit(?!(?:ed with)?[ _](?:code|status)\W{0,3}[1-9])"
)
_STEP = re.compile(r"(?:^|[\s；。：])(?:step )?(\d)(?:[.):] |、)")
_SEQUENCE = re.compile(r"\b(?:first|then|next|finally|afterwards|after|before|lastly)\b")
_EPHEMERAL = re.compile(
    r"^(?:#\d+|[0-9a-f]{7,40})?$|(?:#|\bpr ?)\d+.*\b(?:merged|squashed|rebased|todo|wip)\b"
    r"|\b(?:merged|squashed|rebased|todo|wip)\b.{0,40}(?:#|\bpr ?)\d"
)

MAX_SUMMARY = 200
MAX_REFS = 1_000
_TEXT_SIZE = (6_000, 2_000)
_WRAPPERS = ("summary", "text", "output", "content", "error", "exception", "stderr", "results")
_MAX_WRAPPING = 5


class Packet(NamedTuple):
    """One piece of evidence, redacted. `failed` is None where the packet does not say."""

    line: int
    text: str
    refs: list[str]
    tool: str = ""
    failed: bool | None = None
    target_skill: str = ""
    skill_size: int = 0
    session: str = ""


class Verdict(NamedTuple):
    kind: str
    confidence: float
    metadata: dict[str, object]


def classify(packet: Packet) -> Verdict:
    low = packet.text[:4_000].lower()
    if low.startswith(MARKER):
        return Verdict(IGNORE, 0.2, {"category": "own_note"})
    flagged = packet.failed or packet.skill_size
    if "|" in low and not flagged and len(_NUMBERED_SOURCE.findall(low)) >= 2:
        return Verdict(IGNORE, 0.2, {"category": "source_dump"})
    size = packet.skill_size or _stated_size(low)
    if size >= NEAR_CAP or ((" cap" in low or "100k" in low) and _CAP.search(low)):
        facts = {"direct_append_allowed": False, "reason": "skill_md_near_cap"}
        return Verdict(SKILL_UPDATE, 0.7, {**facts, "observed_size_bytes": size or None})
    # What a tool printed is nobody's preference, however it is worded.
    if not (packet.tool or packet.failed) and (category := _preference(packet.text, low)):
        return Verdict(MEMORY, 0.9, {"category": category})
    # Steps that say what to do "if it failed" are a procedure, not a failure.
    procedure = not packet.failed and _is_procedure(low)
    if packet.failed or (packet.failed is None and not procedure and _reads_as_failure(low, packet.tool)):
        return Verdict(REPLAY_BENCHMARK, 0.75, {"tool_name": packet.tool or None, "is_error": True})
    if procedure:
        return Verdict(SKILL_UPDATE if packet.target_skill else SKILL_NEW, 0.65, {"category": "workflow"})
    if len(low) < 300 and _EPHEMERAL.search(low):
        return Verdict(IGNORE, 0.2, {"category": "ephemeral"})
    return Verdict(IGNORE, 0.1, {"category": "low_confidence"})


def _holds(text: str, group: str) -> bool:
    return any(map(text.__contains__, _WORDS[group]))


def _stated_size(low: str) -> int:
    if "skill" not in low:
        return 0
    return max((int(size.replace(",", "")) for size in _SIZE.findall(low)), default=0)


def _preference(text: str, low: str) -> str:
    limits_edits = (
        "auto-apply" in low or "auto apply" in low or ("curator" in low and _holds(low, "protected"))
    )
    if "durable memory" in low or (limits_edits and _holds(low, "limits")):
        return "user_safety_preference"
    if _holds(low, "third_person"):
        return "user_preference"
    if low.isascii() and not _holds(low, "preference_hints"):
        return ""
    found = turns.judge(Event(TURN, text=text))
    return "user_preference" if found and (found.kind == candidates.PREFERENCE or found.standing) else ""


def _reads_as_failure(low: str, tool: str) -> bool:
    if tool == "skill_manage" and " cap" in low:
        return True
    return _holds(low, "failure_words") and _holds(_NO_FAILURE.sub("", low), "failure_words")


def _is_procedure(low: str) -> bool:
    if "1" in low and "2" in low and {"1", "2"} <= set(_STEP.findall(low)):
        return True
    if "`" in low:
        spans = low.replace("```", "`").split("`")[1:-1:2]
        # Two names in backticks are a remark; two commands are a procedure.
        commands = sum(" " in span.strip() for span in spans)
        if commands >= 2 or (spans and len(_SEQUENCE.findall(low)) >= 2):
            return True
    if low.isascii() or not (_holds(low, "chinese_procedure") or "`" in low):
        return False
    return sum(word in low for word in _WORDS["chinese_sequence"]) >= 2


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
    data = read_bytes(path)
    cause = problem(data)
    reading = Reading(path, f"{path}: {cause}." if cause else "")
    # Not splitlines(): a JSON string may hold U+2028.
    for number, line in enumerate(decode(data).split("\n"), 1):
        if not line.strip():
            continue
        try:
            packet = _packet(number, json.loads(line))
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
    for finding, (candidate_id, new) in zip(findings, candidates.add_redacted(store, entries)):
        finding.id, finding.enqueued = candidate_id, new


def import_queue(store: Store, path: str) -> int:
    """Add the candidates in hermes-curator-evolver's queue with their status, and return how many are new."""
    added = 0
    with store.transaction():
        for row in curator.queue(path):
            if row["candidate_type"] != IGNORE:
                draft = Candidate(
                    row["candidate_type"],
                    row["rationale"] or row["title"],  # The title only names the rule that matched.
                    key=digest("curator", row["id"]),
                    status=row["status"],
                    confidence=row["confidence"],
                    target_skill=row["target_skill"] or "",
                    evidence_text=", ".join(re.findall(r'"(.*?)"', row["evidence_refs_json"] or "")),
                )
                added += candidates.add(store, draft)[1]
    return added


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
