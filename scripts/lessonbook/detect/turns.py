"""Judge whether a person's turn corrects the agent or states a preference, and whether that will last."""

from typing import NamedTuple

from lessonbook.detect import cues, cues_english, speech
from lessonbook.events import REJECTED, TOOL, Event
from lessonbook.store.candidates import CORRECTION, DURABLE, PREFERENCE
from lessonbook.text import language, tokens, wordlists

THRESHOLD = 0.5
MAX_SENTENCES = 40
# A longer remark, in characters, is talk about the design unless it is worded as a rule for how to work.
_LONGEST_RULE = 160

_WORK = wordlists.groups("work_words")
_PRACTICE = frozenset(_WORK["english"])
_AROUND = wordlists.groups("conversation")


class Judgement(NamedTuple):
    """What a turn is.

    kind      CORRECTION or PREFERENCE.
    point     The sentences that carry it, as typed.
    lasting   From 0 to 1, how likely it is to matter beyond the task; `durable` when that is high.
    standing  It is worded as a rule for all time.
    """

    kind: str
    confidence: float
    lasting: float
    point: str
    standing: bool

    @property
    def durable(self) -> bool:
        """Whether it is worth interrupting the agent to have it recorded."""
        return self.lasting >= DURABLE


class _Sentence(NamedTuple):
    """One of the person's sentences: as typed, with quotations and code blanked, and its kinds of cue."""

    typed: str
    masked: str
    kinds: set[str]


def judge(turn: Event, previous: "Event | None" = None) -> "Judgement | None":
    """Return what the turn is, or None for an ordinary request, answer or question.

    `previous` is the session's event before it. Without that, `turn.context` or `turn.signal`, the agent has
    done nothing yet that could be corrected.
    """
    sentences = speech.sentences(turn.text)
    if len(sentences) > MAX_SENTENCES:
        sentences = sentences[: MAX_SENTENCES // 2] + sentences[-MAX_SENTENCES // 2 :]
    said = _with_cues(sentences)
    if (turn.context or turn.signal or previous) and len(said) <= 4:
        for each in said:
            each.kinds.update([cues.REMINDER] if _cites_a_rule(each.typed) else [])
    if turn.signal == REJECTED and 0 < len(said) <= 3 and _tells(said[0]):
        said[0].kinds.add(cues.STOPPED)
    if not _kinds(said):
        return None
    preference, at = _preference(said)
    correction = _correction(said, turn, previous)
    if max(preference, correction) < THRESHOLD:
        return None
    chosen = _carriers(said, at if preference >= THRESHOLD else _strongest(said))
    point, reasons = " ".join(each.typed for each in chosen), _kinds(chosen)
    is_preference = preference >= THRESHOLD and (
        correction < 0.75 or (cues.RULE in said[at].kinds and cues.NO not in reasons)
    )
    confidence = max(preference, correction)
    is_brief = len(said[at].typed) <= _LONGEST_RULE or _about_practice(said[at].typed)
    lasting = max(_lasting(point, reasons), preference if preference >= THRESHOLD and is_brief else 0)
    kind = PREFERENCE if is_preference else CORRECTION
    standing = cues.RULE in reasons and lasting >= DURABLE
    return Judgement(kind, round(min(confidence, 0.95), 2), lasting, point, standing)


def is_standing(text: str) -> bool:
    """Whether the text is worded as a rule for all time: "always", "never", "from now on", 以后."""
    said = _with_cues(speech.sentences(text))
    return any(cues.RULE in each.kinds and cues.PASSING not in each.kinds for each in said)


def _with_cues(sentences: list[tuple[str, str]]) -> list[_Sentence]:
    """A language that has no cues gets none."""
    is_foreign = language.is_foreign(" ".join(masked for _, masked in sentences))
    return [_Sentence(typed, masked, set() if is_foreign else _find(masked)) for typed, masked in sentences]


def _find(sentence: str) -> set[str]:
    if not language.has_chinese(sentence):
        return cues_english.find(sentence)
    from lessonbook.detect import cues_chinese  # Most prompts never need it.

    return cues_english.find(sentence) | cues_chinese.find(sentence)


def _kinds(said: list[_Sentence]) -> set[str]:
    return {kind for each in said for kind in each.kinds}


def _cites_a_rule(sentence: str) -> bool:
    """Whether it points the agent, in any language, to a file of rules that it does not ask to change."""
    words = [word.rpartition("/")[2].lstrip("@") for word in _ascii_words(sentence)]
    if not any(word in _WORK["rule_files"] for word in words):
        return False
    return not any(verb in (words if verb.isascii() else sentence) for verb in _WORK["editing"])


def _tells(sentence: _Sentence) -> bool:
    """Whether a sentence tells the agent something, and does not ask, agree or set a new task."""
    asks = sentence.masked.endswith(("?", "？"))
    return not asks and sentence.kinds.isdisjoint((cues.CONTENT, cues.ASSENT, cues.TASK))


def _preference(said: list[_Sentence]) -> tuple[float, int]:
    """Return the chance that a sentence says how the person wants things done in general, and which."""
    best, best_at = 0.0, 0
    for at, (_, _, kinds) in enumerate(said):
        if cues.PASSING in kinds or kinds.isdisjoint(cues.PREFERRING):
            continue
        # "That is how we do it here" takes its subject from the sentence before.
        start = at - 1 if at and len(said) < 4 else at
        practice = any(_about_practice(each.typed) for each in said[start : at + 1])
        score = _as_preference(kinds, practice, len(said))
        if score > best:
            best, best_at = score, at
    return best, best_at


def _as_preference(kinds: set[str], practice: bool, sentences: int) -> float:
    directs = not kinds.isdisjoint((cues.FORBID, cues.REPLACE, cues.CONTRAST, cues.NO, cues.BAN))
    if cues.RULE in kinds:
        score = 0.8 + 0.1 * practice
    elif cues.CONDUCT in kinds or (cues.NORM in kinds and sentences < 4):
        score = 0.65
    elif kinds & cues.PREFERRING == {cues.EVERYWHERE}:
        # Alone it may describe the product: "the list reloads every time".
        ordered = directs or not kinds.isdisjoint((cues.DIRECT, cues.OUGHT, cues.ADVICE))
        score = 0.3 + 0.2 * ordered + (0.15 if ordered or cues.TASK in kinds else 0.3) * practice
        score -= 0.2 * (sentences > 3 or not kinds.isdisjoint((cues.BROKEN, cues.PERSISTS)))
    else:
        # "I prefer the second one" picks an option; "I prefer small commits" is a habit.
        score = 0.35 + 0.3 * practice + 0.25 * directs
    if cues.ASSENT in kinds and cues.RULE not in kinds:
        score -= 0.16  # What follows "yes" is mostly about the offer at hand.
    if sentences > 8 and not practice:
        score -= 0.35  # In a long brief, "always" and "never" describe the thing to build.
    return round(score, 2)


def _correction(said: list[_Sentence], turn: Event, previous: "Event | None") -> float:
    """Return the chance that the turn objects to what the agent said or did."""
    strengths = _strengths(said)
    if not (turn.context or turn.signal or previous):
        # A hook may not see the agent's last words, so outright objections count even then.
        outright = (cues.NO, cues.BLAME, cues.REMINDER)
        short_verdict = cues.VERDICT in said[0].kinds and len(said[0].typed) < 80
        if not short_verdict and strengths.keys().isdisjoint(outright):
            return 0.0
    _discount(strengths, said, turn.context)
    doubt = 1.0
    for weight in (*strengths.values(), *_support(strengths, said, turn, previous)):
        doubt *= 1 - weight
    words = sum(each.masked.count(" ") + 1 for each in said)
    length = 1 if words <= 60 else 0.85 if words <= 150 else 0.65
    return (1 - doubt) * length * (0.5 if words > 30 and _is_impersonal(said) else 1)


def _strengths(said: list[_Sentence]) -> dict[str, float]:
    """Return what each kind of cue is worth where it stands."""
    strengths: dict[str, float] = {}
    for at, (_, masked, kinds) in enumerate(said):
        for kind in kinds & cues.WEIGHTS.keys():
            weight = cues.WEIGHTS[kind]
            if kind == cues.FORBID and at and (said[0].kinds - {cues.DIRECT}).isdisjoint(cues.WEIGHTS):
                weight = cues.WEIGHTS[cues.LIMIT]  # "Add a route. Don't touch the rest."
            elif kind == cues.DEED and not at and masked.lower().startswith(_AROUND["of_the_agent"]):
                weight = cues.WEIGHTS[cues.OBJECTS]  # Nobody opens with what the agent did to praise it.
            elif kind == cues.OBJECTS and at:
                weight = 0.0
            elif weight <= 0.5 and masked.count(" ") > 24:
                weight *= 0.6  # Any long sentence has a "but" or a "not".
            # People object first and explain after, so a weak cue far down is mostly explanation.
            weight *= 1 if at < 2 or (weight >= 0.7 and at < 8) else 0.75 if at < 4 else 0.4
            strengths[kind] = max(strengths.get(kind, 0.0), weight)
    return strengths


def _is_impersonal(said: list[_Sentence]) -> bool:
    """Whether it reads like a pasted report: written prose in which nobody is "I", "you" or "we"."""
    text = " ".join(each.masked for each in said)
    if "?" in text or language.has_chinese(text) or text.lower().startswith(_AROUND["reply_openings"]):
        return False
    first = text.partition(" ")[0].rstrip(",")
    if not text[0].isupper() and (len(said) < 3 or (first.isalpha() and first.islower())):
        return False
    return set(_AROUND["people"]).isdisjoint(text.lower().replace("’", "'").replace(",", " ").split())


def _discount(strengths: dict[str, float], said: list[_Sentence], context: str) -> None:
    """Weaken the cues that the situation explains."""
    ending = context[-200:].rstrip("*_ \n").lower()
    everything = _kinds(said)
    weaker: list[str] = []
    if ending.endswith(("?", "？")) and not _asks_for_a_verdict(_last_sentence(ending)):
        weaker += (cues.NO, cues.FORBID, cues.BAN, cues.REPLACE)  # Declining an offer corrects nothing.
    if cues.CONTENT in everything:
        weaker += (cues.NO, cues.NO, cues.UNDO, cues.FORBID, cues.DOUBT, cues.BAN)
    if cues.PASSING in everything:
        weaker += (cues.FORBID, cues.BAN, cues.REPLACE)
    if cues.ASSENT in said[0].kinds or cues.TASK in said[0].kinds:
        weaker += (*cues.DESCRIPTIVE, cues.BROKEN, cues.OVERLOOKED)
    if cues.ASSENT in said[0].kinds:
        weaker += (cues.UNDO, cues.DISLIKE)  # "Yes, revert it" takes up what the agent proposed.
    if cues.OBJECTS in strengths:
        strengths.pop(cues.DOUBT, None)
    for kind in weaker:
        if kind in strengths:
            strengths[kind] *= 0.5
    if cues.DENIAL in strengths or cues.BROKEN in strengths:
        strengths.pop(cues.NEGATION, None)  # The same "not", counted twice.


def _last_sentence(text: str) -> str:
    for mark in (". ", "! ", "? ", "\n", "。"):
        text = text.rpartition(mark)[2] or text
    return text.strip("*_-# ")


def _asks_for_a_verdict(question: str) -> bool:
    """Whether "no" would be an objection: to "does it look right?", or to an open question."""
    return question.startswith(_AROUND["open_questions"]) or any(
        word in question for word in _AROUND["verdicts"]
    )


def _support(
    strengths: dict[str, float], said: list[_Sentence], turn: Event, previous: "Event | None"
) -> list[float]:
    """Return the weight of what surrounds the words. It strengthens cues, and is none itself."""
    if not strengths:
        return []
    opening = " ".join(each.typed for each in said[:2])
    before = turn.context[-400:].lower().rstrip()
    # An agent whose last words announce its next step was cut short, even where the host does not say so.
    cut_short = (
        turn.signal
        or before.endswith((":", "："))
        or _last_sentence(before).startswith(_AROUND["announcements"])
    )
    support = [0.25] if cut_short and not before.endswith("?") and "let me know" not in before else []
    did = f"{previous.text[:200]} {previous.path}".lower() if previous and previous.kind == TOOL else ""
    if any(word in before or word in did for word in _telling_words(opening)):
        support.append(0.12)
    reports = not strengths.keys().isdisjoint((cues.BROKEN, cues.PERSISTS, cues.DENIAL, cues.NEGATION))
    if reports and any(claim in before for claim in _AROUND["claims"]):
        support.append(0.18)
    if "?" not in opening and len(said) <= 2:
        support.append(0.1)
        if opening.lower().startswith(("use ", "用")) and len(opening) < 40 and _about_practice(opening):
            support.append(0.35)  # A bare "use pnpm" answers something that the agent did.
    return support


def _strongest(said: list[_Sentence]) -> int:
    weights = [sum(cues.WEIGHTS.get(kind, 0.0) for kind in each.kinds) for each in said]
    return weights.index(max(weights))


def _carriers(said: list[_Sentence], at: int) -> list[_Sentence]:
    """Return the sentences that make the point: "That's wrong." needs the next one to say what is right."""
    start = at - 1 if at and not said[at - 1].kinds.isdisjoint(cues.WEIGHTS) else at
    chosen = said[start : at + 1]
    for following in said[at + 1 : at + 3]:
        length = sum(len(each.typed.encode("utf-8", "replace")) for each in chosen)
        adds = _instructs(following.typed) or not following.kinds.isdisjoint(cues.WEIGHTS)
        if length > (160 if adds else 30):
            break
        chosen.append(following)
    return chosen


def _instructs(sentence: str) -> bool:
    return sentence.lower().startswith(("use ", "it's ", "it is ", "we ", "用", "要"))


def _lasting(point: str, reasons: set[str]) -> float:
    """Return how likely a correction is to hold for other tasks."""
    if cues.PASSING in reasons:
        return 0.1
    if cues.REMINDER in reasons and (len(_telling_words(point)) > 2 or language.has_chinese(point)):
        return 0.7
    if not reasons.isdisjoint((cues.BROKEN, cues.PERSISTS, cues.REGRESSED, cues.UNDO)):
        return 0.2  # It reports on the work at hand.
    instructs = not reasons.isdisjoint(cues.INSTRUCTING) and not point.endswith(("?", "？"))
    return DURABLE if instructs and _about_practice(point) and len(point) <= _LONGEST_RULE else 0.3


def _ascii_words(text: str) -> list[str]:
    """Chinese sets no space around a name in Latin letters, so any other character ends a word."""
    if not text.isascii():
        text = "".join(character if character.isascii() else " " for character in text)
    return tokens.bare_words(text.lower())


def _about_practice(text: str) -> bool:
    if language.has_chinese(text) and any(word in text for word in _WORK["chinese"]):
        return True
    return not _PRACTICE.isdisjoint(_ascii_words(text))


def _telling_words(text: str) -> list[str]:
    words = _ascii_words(text[:400])
    return [word for word in words if len(word) > 2 and word not in tokens.STOP_WORDS and "'" not in word]
