"""How people correct an agent, or lay down a rule, in Chinese.

There are no spaces to find words by, so cues are substrings, and the longer words that merely contain one
(特别 holds 别, 不对称 holds 不对) are blanked first. `^` and `$` are the two ends of a clause.
"""

from __future__ import annotations

from lessonbook.detect import cues
from lessonbook.text import wordlists

_PHRASES = cues.table("cues_chinese")
_HARMLESS = wordlists.groups("cues_chinese")[cues.HARMLESS]
_CLASS = wordlists.groups("grammar_chinese")
_SIMPLIFIED = {ord(pair[0]): pair[1] for pair in _CLASS["simplified"]}


def find(sentence: str) -> set[str]:
    """Return the kinds of cue in one sentence."""
    found: set[str] = set()
    # A question mark with no space after it ends no sentence, so it becomes the word that asks.
    parts = clauses(sentence.replace("？", "吗,").replace("?", "吗,"))
    supposing = False
    for index, clause in enumerate(parts):
        marked = f"^{clause}$"
        for noun in _CLASS["nouns_in_yao"]:
            marked = marked.replace(noun, "_")
        asking = any(map(marked.__contains__, _CLASS["asking"]))
        supposing = supposing or marked.startswith(_CLASS["conditions"])
        for word in filter(marked.__contains__, _HARMLESS):
            marked = marked.replace(word, "_")
        kinds = {kind for phrase in filter(marked.__contains__, _PHRASES) for kind in _PHRASES[phrase]}
        kinds |= _shapes(marked, parts[index + 1 : index + 2])
        if cues.CONTENT in kinds:
            kinds.discard(cues.VERDICT)
        if cues.REPLACE in kinds:
            kinds.discard(cues.DENIAL)  # The same 不, counted twice.
        if asking:
            kinds &= cues.IN_A_QUESTION
        elif marked.startswith(_CLASS["conditions"] + _CLASS["supposing"]) or "时$" in marked:
            kinds &= cues.IN_A_SUPPOSITION
        elif supposing:
            kinds -= {cues.REPLACE, *cues.DESCRIPTIVE}
        if cues.TASK in kinds or cues.TASK in found:
            kinds &= cues.IN_A_TASK
        found |= kinds
    return found


def _shapes(marked: str, following: list[str]) -> set[str]:
    """Find the cues whose two halves stand apart."""
    found = set()
    if "太" in marked and marked.endswith(("了$", "啦$")) and "不太" not in marked:
        found.add(cues.DISLIKE)  # 太…了: too much of anything.
    if "不是" in marked and "是不是" not in marked:
        if marked.endswith(("吗$", "么$")):
            found.add(cues.REPROACH)  # 不是…吗: "isn't it so that", which expects a yes.
        elif following and following[0].startswith(("是", "而是", "应该是")):
            found.add(cues.REPLACE)
    return found


def clauses(sentence: str, keep_spaces: bool = False) -> list[str]:
    """Split a sentence into clauses, in simplified characters."""
    sentence = sentence.translate(_SIMPLIFIED).lower()
    for mark in (*"，；：。！？;!?（）…", "..", "是.", "对.", "行.", "了."):
        sentence = sentence.replace(mark, mark[:-1].strip(".") + ",")
    found = []
    for part in sentence.split(","):
        clause = (" " if keep_spaces else "").join(part.split())
        for noise in _CLASS["opening_noise"]:
            clause = clause.removeprefix(noise)
        if clause:
            found.append(clause)
    return found
