"""What a lesson says as a rule, and which kind of knowledge that is."""

from __future__ import annotations

import re

from lessonbook.lesson import Lesson
from lessonbook.text import remedy

CONDUCT, TOOL, PREFERENCE, FACT, PROCEDURE = "conduct", "tool fact", "preference", "fact", "procedure"

MAX_RULE = 300
MAX_SKILL_RULE = 1_500  # a skill is read only when it is needed, so it has room for the steps
_FEWEST_STEPS = 3

_STEP = r"(?:^|(?<=[\s:：;；。]))(?:step\s*)?\(?(\d{1,2})(?:[.):]\s|[、）])"
_PREFERS = (
    r"\b(?:(?:user|owner|i|he|she|they) (?:\w+ )?(?:prefers?|(?:dis)?likes?|wants?|hates?)|prefers|call me"
    r"|address (?:me|the user)|(?:reply|respond|answer|speak|talk|write) (?:to (?:me|the user) )?"
    r"in (?:english|chinese|german|french|spanish|japanese|korean|russian|portuguese|italian)"
    r"|(?:replies|answers|responses) (?:short|brief|concise)|tone|emojis?)\b"
    r"|喜欢|偏好|称呼|叫我|用.文(?:回复|回答)|语气"
)
_ORDERS = (
    r"(?:^|[.;:,] )(?:use|run|ask|check|keep|make|prefer|avoid|add|set|pass|write|read|call|put|confirm"
    r"|verify)\b|\b(?:always|never|must|should|do not|don't|before|instead)\b"
    r"|不要|必须|务必|禁止|总是|应该|先|请"
)
_TOOLING = (
    r"`|(?<!\w)--?[a-z]|\b(?:cli|command|flag|tool|api|sdk|mcp|timeout|rate limit|exit code)s?\b"
    r"|命令|工具|参数|接口"
)
_STATES = r"\b(?:is|are|lives?|runs|uses|has|have|belongs|owns|listens|expires|happens)\b|是|位于|存放"


def rule_text(lesson: Lesson, in_skill: bool = False) -> str:
    """The lesson as one instruction. A long one is cut where a sentence ends, if it has several."""
    limit = MAX_SKILL_RULE if in_skill else MAX_RULE
    text = lesson.advice
    if in_skill and _has_steps(lesson.details) and not _has_steps(text):
        text = f"{text.rstrip('.:。')}: {' '.join(lesson.details.split())}"
    elif len(text) > limit and lesson.correct:
        text = " ".join(lesson.correct.split())
    fix = " ".join(lesson.fix.split())
    if fix and not _names_the_fix(text, lesson) and len(text) + len(fix) + 16 <= limit:
        text = f"{text.rstrip('.。')}. What worked: `{fix}`"
    elif not (fix or lesson.correct):
        text = _with_remedy(text, lesson, limit)
    return text if len(text) <= limit else _shorten(text, limit)


def is_cut(text: str) -> bool:
    return text.endswith("…")


def layer(lesson: Lesson) -> str:
    """The kind of knowledge, which decides the file. In doubt it is conduct, which every session loads."""
    text = (lesson.correct or lesson.summary).lower()
    namespace = re.split(r"[:.]", lesson.pattern.lower())[0]
    if _has_steps(lesson.advice) or (_has_steps(lesson.details) and lesson.type == "LRN"):
        return PROCEDURE
    if namespace in ("user", "pref", "preference") or re.search(_PREFERS, text):
        return PREFERENCE
    if lesson.type in ("ERR", "FTR") or lesson.command or namespace in ("tool", "tools", "cli"):
        return TOOL
    if lesson.standing or re.search(_ORDERS, text):
        return CONDUCT
    if re.search(_TOOLING, text):
        return TOOL
    return FACT if namespace == "fact" or re.search(_STATES, text) else CONDUCT


def _with_remedy(text: str, lesson: Lesson, limit: int) -> str:
    """A summary that only tells what went wrong is no rule, so the remedy in the details joins it."""
    if re.search(_ORDERS, text.lower()) or not (lesson.type == "ERR" or remedy.labelled(lesson.details)):
        return text
    step = " ".join(remedy.instruction(lesson.details).split())
    joined = f"{text.rstrip('.。')}. Fix: {step}"
    return joined if step and step not in text and len(joined) <= limit else text


def _names_the_fix(text: str, lesson: Lesson) -> bool:
    """Whether the text has at least half of the words that the fix added to the command, or else dropped."""
    said, failed, worked = (
        set(re.findall(r"\w+", each.lower())) for each in (text, lesson.command, lesson.fix)
    )
    telling = worked - failed or failed - worked
    return " ".join(lesson.fix.split()) in text or 0 < len(telling) <= 2 * len(telling & said)


def _has_steps(text: str) -> bool:
    numbers = [int(number) for number in re.findall(_STEP, text[:10_000], re.IGNORECASE)]
    return numbers[:_FEWEST_STEPS] == list(range(1, _FEWEST_STEPS + 1))


def _shorten(text: str, limit: int) -> str:
    head = text[: limit - 2]
    for end in (max(head.rfind(mark) for mark in (". ", "。", "; ", "；")) + 1, head.rfind(" ")):
        if end > limit // 3:
            return f"{head[:end]} …"
    return f"{head} …"
