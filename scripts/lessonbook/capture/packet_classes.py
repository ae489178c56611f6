"""Sort an evidence packet into one of five classes. The first rule that holds wins."""

from __future__ import annotations

import re
from typing import NamedTuple

from lessonbook.capture.corrections import turns
from lessonbook.events import MARKER, TURN, Event
from lessonbook.store.candidates import MEMORY, REPLAY_BENCHMARK, SKILL_NEW, SKILL_UPDATE

IGNORE = "ignore"
CLASSES = (MEMORY, SKILL_UPDATE, SKILL_NEW, REPLAY_BENCHMARK, IGNORE)
NEAR_CAP = 90_000

_NUMBERED_SOURCE = re.compile(r"(?:^|\s)\d+\|")
_SIZE = re.compile(r"(\d{1,3}(?:,\d{3})+|\d{5,9}) ?(?:bytes|char|字)")
_CAP = re.compile(r"\b(?:near|over) (?:the )?(?:size |hard )?(?:cap\b|100k)")
_FAILURE_WORDS = (
    "traceback", "not found", "nonzero", "non-zero", "failed", "exceeded", "stderr", "error:", "exception:",
    "fatal:", "permission denied", "no such file", "timed out", "exit", "失败", "失敗", "报错", "報錯",
    "找不到",
)  # fmt: skip
_NO_FAILURE = re.compile(
    r"\b(?:0|no|none|nothing|zero|never) (?:\w+ )?failed|failed[:=] ?0\b|stderr(?: is| was|:)? (?:empty|none)"
    r"|(?:没有|沒有|无|0 ?[个個]?)(?:失败|失敗|报错|報錯)|exit(?!(?:ed with)?[ _](?:code|status)\W{0,3}[1-9])"
)
_STEP = re.compile(r"(?:^|[\s；。：])(?:step )?(\d)(?:[.):] |、)")
_SEQUENCE = re.compile(r"\b(?:first|then|next|finally|afterwards|after|before|lastly)\b")
_CHINESE_PROCEDURE = ("流程", "步驟", "步骤", "sop")
_CHINESE_SEQUENCE = ("先", "再", "然后", "然後", "最後", "最后")
_EPHEMERAL = re.compile(
    r"^(?:#\d+|[0-9a-f]{7,40})?$|(?:#|\bpr ?)\d+.*\b(?:merged|squashed|rebased|todo|wip)\b"
    r"|\b(?:merged|squashed|rebased|todo|wip)\b.{0,40}(?:#|\bpr ?)\d"
)
# Only text with one of these is worth the detector's time.
_PREFERENCE_HINTS = (
    "always", "never", "prefer", "from now", "going forward", "future", "remember", "next time", "we use",
    "ask me", "every", "don't", "do not", "convention",
)  # fmt: skip
_THIRD_PERSON = ("user prefers", "user wants", "user likes", "user preference", "用户偏好", "使用者偏好")
_PROTECTED = ("core", "official", "external", "bundled", "核心", "官方", "外部")
_LIMITS = ("not ", "n't", "never", "only", "不", "只", "禁止")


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


def _holds(text: str, words: tuple[str, ...]) -> bool:
    return any(map(text.__contains__, words))


def _stated_size(low: str) -> int:
    if "skill" not in low:
        return 0
    return max((int(size.replace(",", "")) for size in _SIZE.findall(low)), default=0)


def _preference(text: str, low: str) -> str:
    limits_edits = (
        "auto-apply" in low or "auto apply" in low or ("curator" in low and _holds(low, _PROTECTED))
    )
    if "durable memory" in low or (limits_edits and _holds(low, _LIMITS)):
        return "user_safety_preference"
    if _holds(low, _THIRD_PERSON):
        return "user_preference"
    if low.isascii() and not _holds(low, _PREFERENCE_HINTS):
        return ""
    found = turns.judge(Event(TURN, text=text))
    return "user_preference" if found and (found.kind == turns.PREFERENCE or found.standing) else ""


def _reads_as_failure(low: str, tool: str) -> bool:
    if tool == "skill_manage" and " cap" in low:
        return True
    return _holds(low, _FAILURE_WORDS) and _holds(_NO_FAILURE.sub("", low), _FAILURE_WORDS)


def _is_procedure(low: str) -> bool:
    if "1" in low and "2" in low and {"1", "2"} <= set(_STEP.findall(low)):
        return True
    if "`" in low:
        spans = low.replace("```", "`").split("`")[1:-1:2]
        # Two names in backticks are a remark; two commands are a procedure.
        commands = sum(" " in span.strip() for span in spans)
        if commands >= 2 or (spans and len(_SEQUENCE.findall(low)) >= 2):
            return True
    if low.isascii() or not (_holds(low, _CHINESE_PROCEDURE) or "`" in low):
        return False
    return sum(word in low for word in _CHINESE_SEQUENCE) >= 2
