"""How people correct an agent, or lay down a rule, in English.

A clause is first reduced to plain words (`clauses`): contractions are spelled out, "that" and "this" become
"it", "was" and "are" become "is", and softeners go. So "that's really not right" and "those weren't right"
both match `it is not right`. `^` and `$` mark the two ends of a clause.
"""

from __future__ import annotations

from lessonbook.detect import cues
from lessonbook.text import wordlists

_PHRASES = cues.table("cues_english")
_LONGEST = 5
# A run of words is looked up only if it opens as some phrase does.
_STARTS = {phrase.partition(" ")[0] for phrase in _PHRASES}

_CLASS = wordlists.sets("grammar_english")
_SAME_AS = dict(entry.split(" ", 1) for entry in _CLASS["same_as"])
_ENDINGS = {"s": "is", "re": "is", "m": "is", "ve": "have", "d": "would", "ll": "will"}
_SUBJECTS = frozenset(("i", "you", "we", "it", "there"))
_OBJECTING = ("but", "wait", "actually", "whoa", "hold", "hang")
_SHOUTED = frozenset(("NO", "NOT", "DON'T", "DONT", "NEVER", "STOP", "ONLY", "WRONG", "STILL", "WHY"))
_EXASPERATED = ("🤦", "😡", "😠", "🙄", "😤", "!!", "??", "?!", "!?")
_GONE_WRONG = ("n't", "n’t", "not", "snt", "cant", "crashes", "gone", "missing", "broken", "disappeared")
_NOW = ("now ", "but now ", "and now ", "hmm, now ", "ok now ", "ok, now ", "no, now ")
_TAGS = (["right"], ["or"], ["no"])


def find(sentence: str) -> set[str]:
    """Return the kinds of cue in one sentence."""
    found: set[str] = set()
    parts = clauses(sentence)
    if not parts:
        return found
    question_mark = "?" in sentence[-4:]
    asking = False
    for index, clause in enumerate(parts):
        asking = (
            (asking and clause != ["but"]) or _asks(clause) or (question_mark and index == len(parts) - 1)
        )
        marked = ["^", *clause, "$"]
        kinds = _phrases(marked) | _shapes(marked, index)
        if index and cues.FORBID in kinds and found <= {cues.DOUBT, cues.DIRECT, cues.ASSENT, cues.TASK}:
            kinds = kinds - {cues.FORBID} | {cues.LIMIT}  # "Write it, but don't commit."
        if clause[0] == "stop" and len(clause) > 2 and clause[1] in ("the", "all", "my", "both"):
            kinds.discard(cues.FORBID)  # "Stop the server" is a job.
        if _verb(marked) in _CLASS["building"]:
            kinds.add(cues.TASK)
        if cues.TASK in kinds:
            kinds &= cues.IN_A_TASK
        if asking:
            request = clause[0] in ("can", "would") and clause[1:2] in (["you"], ["we"])
            request = request or cues.SUGGESTS in kinds
            kinds &= cues.IN_A_REQUEST if request else cues.IN_A_QUESTION
        found |= kinds
    if cues.BLAME in found and parts[-1][-1] == "again":
        found.add(cues.REMINDER)
    if question_mark and parts[-1] in _TAGS:
        found -= {cues.CUSTOM, *cues.DESCRIPTIVE}
    elif not _CLASS["supposing"].isdisjoint(parts[0][:2]):
        found -= cues.DESCRIPTIVE
    return found | _manner(sentence)


def _verb(marked: list[str]) -> str:
    """Return what a request asks for: "add" in "can you add a flag"."""
    at = 1
    while marked[at] in _CLASS["leads_in"]:
        at += 1
    return marked[at]


def _manner(sentence: str) -> set[str]:
    """Find the cues in how a sentence is typed, which reducing it to plain words loses."""
    words = sentence.replace(",", " ").replace(".", " ").replace("!", " ").split()
    shouted = not _SHOUTED.isdisjoint(words)
    found = {cues.ANNOYED} if shouted or any(map(sentence.__contains__, _EXASPERATED)) else set()
    if words and words[0].lower() in _CLASS["agreeing"]:
        found.add(cues.ASSENT)
    if sentence.lower().startswith(_NOW) and any(word.endswith(_GONE_WRONG) for word in words[1:8]):
        found.add(cues.REGRESSED)  # "Now I can't save": it worked until the agent's change.
    return found


def clauses(sentence: str) -> list[list[str]]:
    """Split a sentence into clauses of plain words."""
    sentence = sentence.lower().replace("’", "'").replace("()", "")
    for mark in (" - ", " -- ", "—", "–", "...", "…", ": ", "; ", " (", ") "):
        sentence = sentence.replace(mark, ",")
    found: list[list[str]] = []
    for part in sentence.split(","):
        clause: list[str] = []
        found.append(clause)
        for word in _words(part):
            if word in ("but", "because", "however"):
                found.append(clause := [word] if word == "but" else [])
            elif clause in (["but"], ["actually"], ["wait"]):
                found.append(clause := [word])
            elif word != "actually" if clause else word not in _CLASS["opening_noise"]:
                clause.append(word)
    return list(filter(None, found))


def _words(part: str) -> list[str]:
    plain: list[str] = []
    for word in part.split():
        word = word.strip(".!?:;()*_'")
        stem, _, ending = word.partition("'")
        if word in _SAME_AS:
            plain += _SAME_AS[word].split()
        elif ending == "t":
            plain += (_SAME_AS.get(stem[:-1], stem[:-1]), "not")
        elif ending in _ENDINGS:
            plain += (_SAME_AS.get(stem, stem), _ENDINGS[ending])
        elif word == "ever":
            if plain[-2:] == ["do", "not"]:
                plain[-2:] = ["never"]
        elif word == "already" and plain[-1:] in (["i"], ["have"], ["you"]):
            continue
        elif word and word not in _CLASS["softeners"]:
            plain.append("no" if word.rstrip("o") == "n" and word != "n" else word)
    return plain


def _asks(clause: list[str]) -> bool:
    if clause[0] == "do":
        # "do we", "didn't I" ask; "do it" and "do not" order.
        return any(word in ("i", "you", "we") for word in clause[1:3])
    if clause[0] in ("should", "have", "is", "will"):
        return not _SUBJECTS.isdisjoint(clause[1:3])
    if clause[0] in ("which", "where", "who"):
        return not _CLASS["asking"].isdisjoint(clause[1:3])  # Otherwise it goes on from what came before.
    return clause[0] in _CLASS["asking"]


def _phrases(marked: list[str]) -> set[str]:
    """Look up each run of words. Harmless phrases are blanked in `marked`, so that nothing matches inside."""
    hits = [
        (start, end, kind)
        for start, word in enumerate(marked[:-1])
        if word in _STARTS
        for end in range(start + 1, min(start + _LONGEST, len(marked)) + 1)
        for kind in _PHRASES.get(" ".join(marked[start:end]), ())
    ]
    blank = {at for start, end, kind in hits if kind == cues.HARMLESS for at in range(start, end)}
    for at in blank:
        marked[at] = "_"
    supposed = _supposed_from(marked)
    return {
        kind
        for start, end, kind in hits
        if blank.isdisjoint(range(start, end)) and (start < supposed or kind in cues.IN_A_SUPPOSITION)
    }


def _supposed_from(marked: list[str]) -> int:
    """Return the place of "if" or "check that". What follows is supposed, not stated."""
    for at, word in enumerate(marked):
        if word in _CLASS["supposing"] and marked[at + 1] != "possible":
            return at
        if word in _CLASS["checking"] and marked[at - 1] not in ("it", "the", "a"):
            return at
    return len(marked)


def _shapes(marked: list[str], index: int) -> set[str]:
    """Find the cues that are a matter of word order."""
    found = set()
    first, second = marked[1], marked[2]
    if first == "no" and index == 0:
        found.add(cues.NO if second in _CLASS["auxiliaries"] or second in _CLASS["after_no"] else cues.BAN)
    elif first == "no" and second != "$" and len(marked) < 7:
        found.add(cues.BAN)
    if index == 0 and (first in _OBJECTING or (first, second) == ("i", "mean")):
        found.add(cues.OBJECTS)
    if first == "not" and second != "$":
        found.add(cues.REPLACE)
    if "you" in marked[:4] and _tells_a_deed(marked):
        found.add(cues.DEED)
    if first in _CLASS["kinds_of_work"] and _sets_a_norm(marked):
        found.add(cues.NORM)
    for at, word in enumerate(marked):
        if word in _CLASS["supposing"] and at > 1:
            break
        if word == "not" and 1 < at < _supposed_from(marked):
            found.add(_negation(marked, at))
        elif word == "still" and index < 2 and _persists(marked, at):
            found.add(cues.PERSISTS)
        elif word in ("always", "never") and _orders(marked, at):
            found.add(cues.RULE)
        elif word in ("always", "never") and (marked[at - 1] == "should" or marked[at + 1] == "go"):
            found.add(cues.CUSTOM)
    return found - {""}


def _tells_a_deed(marked: list[str]) -> bool:
    """Whether a clause says what the agent did or is doing: "you moved it", "seems you are guessing"."""
    at = marked.index("you")
    if marked[at - 1] not in ("^", "look", "like", "see", "noticed"):
        return False
    verb = marked[at + 1 + (marked[at + 1] in ("is", "have"))]
    return verb not in _CLASS["no_complaint"] and (
        verb in _CLASS["past"] or verb.endswith("ing" if marked[at + 1] == "is" else "ed")
    )


def _sets_a_norm(marked: list[str]) -> bool:
    """Whether it says how a kind of work is done: "imports go at the top", "PR titles should be short"."""
    at = 3 if marked[2] in _CLASS["parts_of_work"] else 2
    if not marked[at - 1].endswith("s") or marked[at] not in _CLASS["norms"]:
        return False  # "Commit should fail" and "tests failed" are about the case at hand.
    return _CLASS["outcomes"].isdisjoint(marked[at + 1 :])


def _persists(marked: list[str], at: int) -> bool:
    """Whether this "still" reports a fault that has not gone, unlike "we still need" or "it will still"."""
    if marked[at + 1] == "have":
        return marked[at - 1] not in ("i", "we", "he", "she") and at < _supposed_from(marked)
    foreseen = marked[at - 1] in ("will", "would", "should", "can", "might", "to")
    return not foreseen and marked[at + 1] not in _CLASS["still_wanted"] and at < _supposed_from(marked)


def _negation(marked: list[str], at: int) -> str:
    before, after = marked[at - 1], marked[at + 1]
    if before == "do" and marked[at - 2] in ("^", "and", "so"):
        if after == "forget":
            return cues.CUSTOM
        return "" if after in _CLASS["not_forbidding"] or after in _SUBJECTS - {"it"} else cues.FORBID
    describes = after in ("so", "too") or after.endswith("ly")  # "A key not currently used" replaces nothing.
    if describes or before in ("is", "do", "have", "will", "can"):
        return "" if marked[at - 2] in ("i", "^") else cues.NEGATION
    return (
        ""
        if before in _CLASS["auxiliaries"] or before in ("us", "you", "rather") or after == "$"
        else cues.REPLACE
    )


def _orders(marked: list[str], at: int) -> bool:
    """Whether this "always" or "never" gives an order, unlike "it always fails" or "we never tested it"."""
    verb = marked[at + 1]
    described = verb.endswith(("ed", "s")) and not verb.endswith(("ss", "eed", "us", "embed"))
    if verb in _CLASS["not_orders"] or described:
        return verb == "forget" and marked[at - 1] == "^"
    return (
        marked[at - 1] in _CLASS["before_a_rule"]
        or " ".join(marked[max(at - 2, 0) : at]) in _CLASS["before_a_rule"]
    )
