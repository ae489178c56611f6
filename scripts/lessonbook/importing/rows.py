"""What every reader yields, and the names by which people call a lesson's fields."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Union
from unicodedata import normalize

from lessonbook.text.redact import redact

MAX_LINE = 2_000_000
LINE_TOO_LONG = f"the line has more than {MAX_LINE:,} characters; put each lesson on a line of its own"


@dataclass
class Row:
    """One entry as it was written. `fields` has canonical names and values that are not yet checked."""

    line: int
    fields: dict[str, object]


@dataclass
class Problem:
    """Something that should have been an entry and could not be read."""

    line: int
    reason: str


@dataclass
class Note:
    """Something left out on purpose. The user is told, and it is no error."""

    line: int
    text: str


Item = Union[Row, Problem, Note]

_ALIASES = {
    "id": "entry_id lesson_id 编号",
    "type": "kind entry_type 类型",
    "summary": "title lesson learning rule takeaway requested_capability 摘要 总结 概要 要約 教训 经验 规则",
    "details": "detail description body context notes 详情 详细信息",
    "wrong": "what_i_got_wrong mistake what_went_wrong 错误",
    "correct": "correct_answer correction solution 正确做法 正确答案 纠正",
    "pattern": "pattern_key patternkey key",
    "uid": "chunk_id",
    "globs": "glob",
    "area": "领域 領域",
    "status": "状态 狀態 ステータス",
    "priority": "优先级 優先級 優先度",
    "tags": "标签 標籤 タグ",
    "created": "logged date timestamp 日期 时间 记录时间 記錄時間 記録日時",
    "recurrence": "recurrence_count count occurrences",
    "promoted_to": "promoted skill_path",
}
_CANONICAL = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}

# `**Name**: value`, `**Name:** value` or `Name: value`, with or without a bullet.
_FIELD = re.compile(
    r"(?:[-*+] +)?(\*\*|__)?([^\W\d][\w /&→-]{0,39}?) ?(?(1)(?:\1 ?[:：]|[:：] ?\1)|[:：])(.*)"
)


@lru_cache(maxsize=1024)
def plain_name(label: str) -> str:
    """`Pattern-Key`, `patternKey` and `📌 pattern key:` all give `pattern_key`."""
    # A secret in a label would no longer be recognised once its case and punctuation are gone.
    return "_".join(
        re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", redact(normalize("NFKC", label))).lower())
    )


@lru_cache(maxsize=1024)
def field_name(label: str) -> str:
    """The canonical name of the field that `label` stands for; an unknown label gives its plain name."""
    name = plain_name(label)
    return _CANONICAL.get(name, name)


def split_field(line: str) -> tuple[str, str] | None:
    """The label and value of a line such as `- **Status**: pending`."""
    match = _FIELD.match(line)
    return (match.group(2), match.group(3).strip()) if match else None
