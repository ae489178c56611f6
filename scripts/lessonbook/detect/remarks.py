"""Tell when two remarks make the same point, in the same words or not."""

from __future__ import annotations

from lessonbook.detect import cues, cues_english, speech, turns
from lessonbook.text.tokens import terms as tokens

MAX_TERMS = 40
AGAINST = "!"

_TURNS_AGAINST = cues.words("not never no stop quit avoid without than")
# The wording of a correction, as opposed to its subject.
_WORDING = cues.words(
    "a again all always an and any anymore as ask asked at be but by can do don't for forgot forget forward"
    " from future go going have here how i in instead is it keep let like make many me mean meant more my"
    " need next now of on only or our prefer rather remember repo right rule said say should so still sure"
    " tell thanks the there time times to told us use used uses using wait want we what why will with would"
    " wrong you your work works working fail fails failing broken undo revert back try look good same"
    " problem error fix directly straight every each add adding put putting"
)
_CHINESE_AGAINST = ("而不是", "不要", "不用", "不许", "不准", "禁止", "严禁", "不是", "别")
_CHINESE_WORDING = (
    "从现在开始", "跟你说过", "我说过", "说过了", "这个项目", "不对", "错了", "以后", "今后", "下次", "记住",
    "记得", "永远", "总是", "始终", "一律", "一定", "务必", "必须", "应该", "我们", "这个", "这里", "使用",
    "还是", "不行", "直接", "请", "都", "用", "要", "再", "的", "了", "你", "我", "吧", "是", "把",
)  # fmt: skip


def terms(point: str) -> set[str]:
    """Return the telling words of a remark. Those that it speaks against start with AGAINST.

    So "use pnpm, not npm" and "don't use npm; we use pnpm" agree, and "use npm, not pnpm" does not.
    """
    found: dict[str, None] = {}
    for sentence, _ in speech.sentences(point):
        for wanted, unwanted in _chinese(sentence) if turns.has_chinese(sentence) else _english(sentence):
            found.update(dict.fromkeys(tokens(wanted)))
            found.update(dict.fromkeys(AGAINST + term for term in tokens(unwanted)))
    return set(list(found)[:MAX_TERMS])


def same(one: set[str], other: set[str]) -> bool:
    """Whether one remark only adds detail to the other, or the two differ by a word in many.

    A wrong merge hides a lesson, perhaps behind a rejected one, while a missed merge costs a second look.
    """
    shared, either = len(one & other), len(one | other)
    only_one = {term.lstrip(AGAINST) for term in one - other}
    if any(term.lstrip(AGAINST) in only_one for term in other - one):
        return False
    if shared < 2:
        # One word is enough only between "use pnpm" and "use pnpm, not npm".
        return shared == 1 and either == 2 and sum(term.startswith(AGAINST) for term in one | other) == 1
    return shared / either >= (0.5 if one <= other or other <= one else 0.75)


def _english(sentence: str) -> list[tuple[str, str]]:
    parts = []
    for clause in cues_english.clauses(sentence.replace("`", "").replace("nstead of", "nstead than")):
        sides: tuple[list[str], list[str]] = ([], [])
        against = False
        for word in clause:
            if word in _TURNS_AGAINST:
                against = word != "no" or "use" not in clause
            elif word == "forget" or (word == "use" and sides[1]):
                against = False
            elif word not in _WORDING:
                sides[against].append(word)
        parts.append((" ".join(sides[0]), " ".join(sides[1])))
    return parts


def _chinese(sentence: str) -> list[tuple[str, str]]:
    from lessonbook.detect import cues_chinese  # Most prompts never need it.

    parts = []
    for clause in cues_chinese.clauses(sentence, keep_spaces=True):
        for word in _CHINESE_AGAINST:
            clause = clause.replace(word, "\n")
        for word in _CHINESE_WORDING:
            clause = clause.replace(word, " ")
        wanted, _, unwanted = clause.partition("\n")
        parts.append((wanted, unwanted))
    return parts
