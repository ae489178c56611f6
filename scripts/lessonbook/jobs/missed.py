"""Lessons that recent daily notes mention and the store lacks."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field

from lessonbook import atomic, clock
from lessonbook.errors import LessonbookError
from lessonbook.events import MARKER
from lessonbook.files.change import display
from lessonbook.files.reading import read_text
from lessonbook.jobs import daily_notes
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.recall import search
from lessonbook.review import proposing
from lessonbook.rules import queue
from lessonbook.store import candidates, lessons
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.connection import Store
from lessonbook.text import markdown, similar
from lessonbook.text.digest import digest
from lessonbook.text.excerpt import excerpt

ERROR, CORRECTION, WORKAROUND = "error", "correction", "workaround"

# What is denied, wished for or merely named has not happened. It is taken out before the cues are sought.
_NOT_AN_EVENT = re.compile(
    r"""\b(?:no|zero|0|without|never|not|nothing|none)\s+(?:\w+\s+){0,2}?
        (?:errors?|fail\w*|crash\w*|bugs?|timeouts?|exceptions?|wrong|broke\w*|workarounds?|mistakes?)
        (?:,?\s+or\s+(?!no\b)\w+)?\b
    | n't\s+(?:fail|crash|break)\b
    | \b(?:errors?|failures?|failed)\s*[:=]\s*(?:0|none)\b
    | \b(?:error|failure|exception|crash|bug)[ -]
        (?:handl\w+|messages?|pages?|boundar\w+|codes?|track\w+|report\w*|logs?|logging|rates?|types?|states?|free)\b
    | \b(?:if|unless|in\ case|whether)\b[^,.;]*
    | \btrial\ and\ error\b | \bbroken?\ (?:down|into|up)\b
    | (?:没有|沒有|没|沒|无|無|未|零|不再|(?<!\d)0\s*[个個]?)(?:发现|發現|出现|出現|任何|再)*
        (?:报错|報錯|错误|錯誤|失败|失敗|异常|異常|出错|出錯|崩溃|崩潰|超时|超時)
    | (?:错误|錯誤|异常|異常|失败|失敗)(?:处理|處理|提示|页|頁|码|碼|率|日志)
    | (?:如果|若|万一)[^，。；]*""",
    re.VERBOSE,
)
_CUES = {
    CORRECTION: r"""
        \bcorrect(?:ed|ion)\b | \b(?:was|were|is|got\ (?:it|this|that))\ wrong\b | \b(?:my|by)\ mistake\b
        | \b(?:wrongly|incorrectly|mistakenly|misunderstood|misread)\b | \bshould(?:n't|\ not)?\ have\b
        | \b(?:pointed\ out|reminded\ me|told\ me\ (?:not\ )?to|turn(?:s|ed)\ out)\b
        | \blessons?(?:\ learn\w+)?\s*: | \bactually\b.*\bnot\b | \bthe\ wrong\ \w
        | 纠正|糾正|更正|[搞弄写寫用记記][错錯]|理解[错錯]|误以为|誤以為|误解|誤解|教训|教訓
        | 不对|不對|(?:用户|用戶)指出|(?:应该|應該).*(?:而不是|而非)""",
    WORKAROUND: r"""
        \bwork(?:ed|s|ing)?[ -]?arounds?\b | \bf[ae]ll\ back\ to\b | \b(?:gotcha|pitfall)\b
        | \b(?:fixed|solved|resolved)\ (?:it\ |this\ )?(?:by|with)\b
        | \bthe\ (?:fix|trick|solution)\ (?:was|is)\b | \btemporary\ fix\b | \broot\ cause\b
        | \bhad\ to\b.*\b(?:because|since|instead|before|first)\b | \bonly\ works\ (?:with|when|after)\b
        | [绕繞][过過开開]|变通|變通|(?:临时|臨時)(?:方案|解决|解決)|(?:解决|解決)(?:办法|辦法|方法)
        | 踩坑|踩了.{0,3}坑|改用|改为.*(?:才|后)""",
    ERROR: r"""
        \b(?:fail(?:ed|s|ing|ures?)|errors?|errored|crash(?:ed|es)?|broken?|timed\ out|traceback|exception)\b
        | \b(?:permission|access)\ denied\b | \b(?:connection\ refused|command\ not\ found|segfault\w*)\b
        | \b(?:did|does)(?:n't|\ not)\ work\b | (?<=[a-z]{3})(?:error|exception):
        | 报错|報錯|错误|錯誤|失败|失敗|异常|異常|出错|出錯|崩溃|崩潰|超时|超時|故障|挂了|掛了""",
}
_CODE = re.compile(r"`[^`]*`|https?://\S+|[\w-]*[./_]\w[\w./-]*", re.ASCII)

DAYS = 2
REPORT = "learning-audit.json"

_SHORTEST = 8
# The share of a line's telling words, or of a lesson's, that the other must hold to be about the same thing.
_COVERED = 0.6
_LESSON_ID = re.compile(r"(?:COR|LRN|ERR|FTR)-\d{8}-\d{3,}")
_KINDS = {CORRECTION: candidates.CORRECTION}
_CONFIDENCE = {CORRECTION: 0.6, WORKAROUND: 0.6, ERROR: 0.4}
# In ASCII mode a word ends where Chinese begins, as in 部署failed了.
_PATTERNS = {kind: re.compile(cues, re.VERBOSE | re.ASCII) for kind, cues in _CUES.items()}


def kind_of(line: str) -> str:
    """The most telling kind that the line has, or ""."""
    words = _NOT_AN_EVENT.sub(" ", _CODE.sub(" ", line.lower().replace("’", "'")))
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(words)), "")


@dataclass
class Mention:
    file: str
    line: int
    kind: str
    text: str


@dataclass
class Missed:
    checked: list[str] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, object]:
        return {
            "checked_files": self.checked,
            "missed_candidates": list(map(asdict, self.mentions)),
            "count": len(self.mentions),
            "unreadable": self.unreadable,
        }


def find(store: Store, days: int) -> Missed:
    """Read the notes of the last `days` days, today included."""
    found = Missed()
    for path in daily_notes.since(store.workspace, clock.day(max(clock.now() - (days - 1) * clock.DAY, 0))):
        try:
            text = read_text(path)
        except LessonbookError as error:
            found.unreadable.append(str(error))
            continue
        found.checked.append(path)
        generated = daily_notes.generated_lines(text)
        for item in markdown.items(text):
            if item.line in generated or item.is_task or MARKER in item.text or len(item.text) < _SHORTEST:
                continue
            words = excerpt(item.text, 500, 0)
            if (kind := kind_of(words)) and not _is_known(store, words):
                found.mentions.append(Mention(path, item.line, kind, " ".join(words.split())))
    return found


def write_report(store: Store, missed: Missed) -> None:
    text = json.dumps(missed.as_dict(), ensure_ascii=False, indent=2)
    atomic.write_text(store.workspace.path(REPORT), text + "\n")


def propose(store: Store, missed: Missed) -> int:
    """Queue each mention for review, once for each note that holds it. Return how many are new."""
    created = 0
    with store.transaction():
        for each in missed.mentions:
            kind, key = _KINDS.get(each.kind, candidates.FAILURE_FIX), _key(each.text)
            draft = Candidate(
                kind, each.text[: proposing.MAX_SUMMARY], key=key, confidence=_CONFIDENCE[each.kind]
            )
            draft.source, name = "daily note", display(each.file, store.workspace.root)
            evidence = Evidence(digest(key, name), name, clock.now(), each.file, each.line, each.text)
            created += proposing.propose(store, draft, evidence).created
    return created


def log_gap(store: Store) -> Lesson:
    """Record, as one entry, that lessons are going unlogged."""
    draft = Lesson(
        "ERR",
        "Daily notes mention lessons that were never logged",
        f"`learnings audit heavy` queues them for review, and {REPORT} lists them.",
        pattern="learning:audit-missed-capture",
        area="domain:openclaw",
    )
    return queue.log_and_consider(
        store, draft, evidence=[(f"missed:{clock.today()}", clock.now(), "")]
    ).lesson


def _key(text: str) -> str:
    return digest("note", *text.casefold().split())


def _is_known(store: Store, text: str) -> bool:
    if any(lessons.by_id(store, id) for id in _LESSON_ID.findall(text)):
        return True
    judged = candidates.by_key(store, _key(text))
    if judged and judged.status in (candidates.ACCEPTED, candidates.REJECTED):
        return True
    near = (hit.lesson for hit in search.search(store, text, 5) if hit.lesson.type != DOCUMENT)
    return any(
        similar.overlap(text, wording) >= _COVERED
        for lesson in near
        for wording in (lesson.advice, f"{lesson.advice} {lesson.details[:500]}", *lesson.wordings)
    )
