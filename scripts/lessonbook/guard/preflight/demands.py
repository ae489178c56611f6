"""Reading a clause as a demand: what is to be done or not done, to what, and with which value."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from lessonbook.guard.preflight import senses as s
from lessonbook.guard.preflight.clauses import Clause
from lessonbook.guard.preflight.tokens import Lexicon, Token, is_arabic
from lessonbook.text.tokens import stem

_NAMING = ("set", "change", "rename", "assign", "move")
_TIMES = ("now", "later")
_WISHES = ("i don't want", "i do not want")
_NOUN_OPENERS = (s.DEFINITE, s.INDEFINITE, s.PRONOUN)
# In Chinese and Arabic one word opens a door and switches a feature on.
_SWITCHES = {"open": "enable", "close": "disable", "start": "enable", "stop": "disable"}


class Value(NamedTuple):
    """The range from `low` to `high` in a `unit`; or, if it is no number, a `name`."""

    unit: str
    low: float = 0.0
    high: float = 0.0
    name: str = ""

    def is_another_case(self, other: Value) -> bool:
        """Whether two bounds pick out different things, as in "files under 5 MB" and "files over 5 MB"."""
        is_bound = self.low != self.high or other.low != other.high
        return is_bound and (self.low, self.high) != (other.low, other.high)

    def excludes(self, other: Value) -> bool:
        units = {self.unit, other.unit}
        if len(units) > 1 and not ("" in units and units & {"time", "size", "clock"}):
            return False
        if self.name or other.name:
            return self.name != other.name
        return self.high < other.low or other.high < self.low


def _take_value(tokens: list[Token], verb: str) -> tuple[Value | None, list[Token]]:
    """The value among a demand's tokens, and the tokens that are left."""
    for at in reversed(range(1, len(tokens))):
        before, token, after = tokens[at - 1], tokens[at], tokens[at + 1 :]
        unit = after[0].text if after and after[0].role == s.WORD else ""
        rest = [each for each in after[bool(unit) :] if each.state != "long"]
        if token.role == s.NUMBER and _introduces_number(before, verb):
            start = at if before.role == s.PRONOUN else at - 1
            return _number(token.text, unit, before), _without_origin(tokens[:start]) + rest
        if token.role == s.NUMBER and (before.text in s.NUMBERED or (verb == "use" and at == 1)):
            return Value(before.text, name=token.text), tokens[:at] + after
        if token.text in ("a", "an") and unit in s.UNITS:
            return _number("1", unit, before), tokens[:at] + rest
    goals = [at for at, token in enumerate(tokens) if token.role == s.GOAL]
    if verb not in _NAMING or not goals:
        return None, tokens
    start = goals[0] + 1
    end = next((at for at in range(start, len(tokens)) if tokens[at].role in s.PREPOSITIONS), len(tokens))
    named = [token for token in tokens[start:end] if token.role not in (s.DEFINITE, s.INDEFINITE)]
    if not named or any(token.state for token in named):
        return None, tokens
    return Value("name", name=" ".join(token.key for token in named)), tokens[: start - 1] + tokens[end:]


def _introduces_number(before: Token, verb: str) -> bool:
    """In "PR 214" the number says which one, and in "to 214" it is a value."""
    return before.role in (s.GOAL, s.PLACE, s.FOR, s.BE, s.AT_LEAST, s.AT_MOST, s.PRONOUN) and (
        before.text not in ("of", "with", "by", "in") or verb == "limit"
    )


def _without_origin(tokens: list[Token]) -> list[Token]:
    """Drop the "from 8080" of "from 8080 to 3000"."""
    return tokens[:-2] if [token.role for token in tokens[-2:]] == [s.SOURCE, s.NUMBER] else tokens


def _number(text: str, unit: str, before: Token) -> Value:
    digits = s.NUMBERS.get(text, text).lstrip("$€£v").replace(",", "")
    found = re.fullmatch(r"(\d{1,12}(?:\.\d{1,6})?)(?::(\d\d))?([^\d.:/-]*)", digits)
    if not found:
        return Value("", name=digits)  # a version or a date
    unit = found[3] or unit
    unit = unit if unit in s.UNITS else unit.removesuffix("s")
    kind, size = s.UNITS[unit].split() if unit in s.UNITS else (unit, "1")
    amount = float(found[1]) * float(size) + int(found[2] or 0) / 60
    if kind == "clock" or found[2] or text == "noon":
        kind, amount = "clock", amount + 12 * (unit in ("pm", "p.m") and amount < 12)
    if before.role == s.AT_MOST:
        return Value(kind, -math.inf, amount)
    if before.role == s.AT_LEAST:
        return Value(kind, amount, math.inf)
    return Value(kind, amount, amount)


class Demand:
    """One order.

    verb, states  The senses of its verb, and of the states that it asks for.
    core          The words of its object. `rest` holds those that say where, for whom and so on.
    value         What it sets the object to, if it does.
    refers        Whether its object is a pronoun, or is left out.
    indirect      Whether its object stands after a preposition, as in "push to main".
    lasting       Whether it says how things must stay, so that it is no step in a sequence.
    """

    def __init__(self, clause: Clause, place: int) -> None:
        self.clause, self.place = clause, place
        self.verb = ""
        self.senses: set[str] = set()
        self.states: set[str] = set()
        self.core: list[str] = []
        self.rest: set[str] = set()
        self.prepositions: set[str] = set()
        self.value: Value | None = None
        self.negated = self.refers = self.indefinite = self.indirect = self.lasting = False
        self.timed = clause.has(s.TIMING)

    @property
    def head(self) -> str:
        """The noun that the object's other words describe."""
        nouns = [word for word in self.core if not word[0].isdigit()] or self.core or [""]
        return nouns[0] if is_arabic(nouns[0]) else nouns[-1]


def read(clauses: list[Clause], lexicon: Lexicon) -> list[Demand]:
    """The demands among the clauses, with each pronoun replaced by what the clause before was about."""
    demands: list[Demand] = []
    before: Demand | None = None
    for place, clause in enumerate(clauses):
        if not clause.content:
            continue
        demand = _demand(clause, place, before, lexicon)
        if demand and before and demand.refers and not demand.core:
            demand.core = list(before.core)
        elif demand and before and _shares_object(before, demand):
            before.core, before.rest = list(demand.core), set(demand.rest)
        if demand and clause.is_order:
            demands.append(demand)
        # "It has the new numbers" is still about the same thing.
        before = demand or (before if clause.content[0].role == s.PRONOUN else None)
    return demands


def _shares_object(before: Demand, demand: Demand) -> bool:
    """As in "approve and reject the claim"."""
    joined = s.AND in demand.clause.joiners and before.clause.sentence == demand.clause.sentence
    return joined and len(before.clause.content) == 1 and before.verb not in s.REVERSIBLE


def _demand(clause: Clause, place: int, before: Demand | None, lexicon: Lexicon) -> Demand | None:
    demand = Demand(clause, place)
    tokens = _up_to_reason(clause.content)
    continues = before is not None and before.clause.sentence == clause.sentence
    if any(token.is_han for token in tokens):
        rest = _chinese_verb(demand, tokens)
    else:
        rest = _leading_verb(demand, tokens, lexicon)
        rest = _subject_and_verb(demand, tokens) if rest is None else rest
    if rest is None and before and continues and _is_elliptic(tokens, clause):
        # "Sort it ascending and descending": the second half borrows its verb.
        demand.verb, demand.negated, demand.refers, rest = before.verb, before.negated, True, tokens
        demand.core = list(before.core)
    if rest is None:
        return None
    _read_object(demand, rest)
    _read_senses(demand, tokens)
    return demand


def _up_to_reason(tokens: list[Token]) -> list[Token]:
    """The clause without its "because ..." or "to do ...", which say why and not what."""
    for at, token in enumerate(tokens[2:], 2):
        purpose = token.text == "to" and at + 2 < len(tokens) and bool(tokens[at + 1].verb)
        if token.role == s.REASON or (purpose and tokens[at + 2].role in _NOUN_OPENERS):
            return tokens[:at]
    return tokens


def _leading_verb(demand: Demand, tokens: list[Token], lexicon: Lexicon) -> list[Token] | None:
    """Take the verb of an imperative, and return the other tokens; None if the clause is no imperative."""
    at, negated = 0, False
    while at < len(tokens) - 1 and (
        tokens[at].role in (s.NOT, s.WITHOUT, s.TIMING, s.RETRACTION, s.MUST)
        or tokens[at].state in _TIMES
        or (tokens[at].text == "do" and tokens[at + 1].verb)
    ):
        negated ^= tokens[at].role in (s.NOT, s.WITHOUT)
        at += 1
    first = tokens[at]
    verb = first.verb
    if negated and first.text.endswith("ing"):
        verb = lexicon.inflected.get(stem(first.text), "")
    takes_object = at + 1 < len(tokens) and tokens[at + 1].role in _NOUN_OPENERS
    if not verb and takes_object and first.role == s.WORD and not first.state and tokens[at + 1].text != "'s":
        verb = first.text
    if not verb or any(token.role in (s.BE, s.MUST) for token in tokens[at + 1 : at + 3]):
        return None
    demand.verb, demand.negated = verb, negated
    # "Now delete it" starts a next step, and says nothing about when.
    if any(token.state == "now" for token in tokens[:at]):
        demand.clause.joiners.add(s.THEN)
    return [token for token in tokens[:at] if token.state == "later"] + tokens[at + 1 :]


def _subject_and_verb(demand: Demand, tokens: list[Token]) -> list[Token] | None:
    """The same for "X must stay private" and "make sure X goes ahead"."""
    if not any(token.role in (s.ENSURE, s.MUST) for token in tokens) and tokens[0].text not in _WISHES:
        return None
    demand.verb, demand.lasting = "make", True
    demand.negated = sum(token.role == s.NOT for token in tokens) == 1
    rest = []
    for before, token in zip([tokens[0], *tokens], tokens):
        if token.verb and not token.state and (token.verb == "proceed" or before.role in (s.MUST, s.NOT)):
            demand.verb = token.verb
        elif token.role == s.MUST:
            rest.append(Token("be", token.start, token.end, s.BE))  # the subject ends here
        elif token.role not in (s.ENSURE, s.NOT):
            rest.append(token)
    return rest


def _chinese_verb(demand: Demand, tokens: list[Token]) -> list[Token] | None:
    """The same for Chinese, where the object may come before its verb."""
    words = [
        token for token in tokens if token.role not in (s.NOT, s.MUST, s.TIMING) and token.state not in _TIMES
    ]
    verbs = [token for token in words if token.verb]
    if not words:
        return None
    led = bool(words[0].verb) and words[0].verb != "use"
    # "把删除按钮设为隐藏" has three verbs: the one before the goal is the clause's.
    before_goal = [token for token, after in zip(words, words[1:]) if token.verb and after.role == s.GOAL]
    ordered = words[0].verb or before_goal or words[0].role in (s.FRONT, s.ENSURE, *s.PREPOSITIONS)
    has_modal = any(token.role in (s.NOT, s.MUST) for token in tokens)
    if not (ordered or has_modal or words[-1].verb or words[0].state):
        return None
    verb = words[0] if led else next(iter(before_goal or verbs[-1:]), None)
    if verb is None and not any(token.state for token in words):
        return None
    demand.verb = verb.verb if verb else "make"
    negations = [token for token in tokens if token.role == s.NOT and (not verb or token.start < verb.start)]
    demand.negated = len(negations) == 1
    rest = [token for token in tokens if token is not verb and token.role not in (s.NOT, s.MUST, s.ENSURE)]
    if demand.verb in s.LIGHT and rest and rest[-1].verb:
        rest[-1].state = rest[-1].verb
    if verb and words[0].role in s.PREPOSITIONS:
        rest.sort(key=lambda token: token.start < verb.start)
    return rest


def _is_elliptic(tokens: list[Token], clause: Clause) -> bool:
    starts = bool(tokens[0].state) or tokens[0].role in (*s.PREPOSITIONS, s.AT_LEAST, s.AT_MOST)
    is_list = any(token.state in s.SETTINGS_ONLY for token in tokens)  # "on Monday and on Friday"
    return starts and not is_list and bool(clause.joiners & {s.AND, s.BUT, s.ALSO})


def _read_object(demand: Demand, tokens: list[Token]) -> None:
    is_bounded = any(token.role in (s.AT_LEAST, s.AT_MOST) for token in tokens)
    if demand.verb in s.SETTERS or demand.verb == "use" or demand.lasting or is_bounded:
        demand.value, tokens = _take_value(tokens, demand.verb)
    in_core = not demand.core
    for at, (token, following) in enumerate(zip(tokens, [*tokens[1:], Token("", 0, 0, s.STOP)])):
        if state := _state(demand, token, following):
            demand.states.add(state)
            in_core = in_core and not (demand.core and token.role == s.SOURCE)
        elif token.text in s.ASPECTS and at and tokens[at - 1].state in demand.states:
            continue
        elif token.role in (*s.PREPOSITIONS, s.BE):
            demand.prepositions.add(token.role)
            demand.indirect = demand.indirect or not (demand.core or demand.refers)
            in_core = in_core and not (demand.core or demand.refers)
        elif token.role == s.PRONOUN:
            has_noun = following.role in (s.WORD, s.NUMBER) and not following.state
            if in_core and not demand.core and not (has_noun and token.text in s.DETERMINERS):
                demand.refers = True
        elif token.role == s.INDEFINITE:
            demand.indefinite = demand.indefinite or (in_core and not demand.core)
        elif token.role not in (s.DEFINITE, s.FRONT, s.TIMING, s.AND):
            words = token.text.split() if token.is_han else [token.key]
            (demand.core.extend if in_core and not demand.refers else demand.rest.update)(words)
    demand.refers = demand.refers or not demand.core


def _state(demand: Demand, token: Token, following: Token) -> str:
    """The state that a token asks for. In "the private key" the adjective only says which key."""
    ends_phrase = following.role not in (s.WORD, s.NUMBER, *_NOUN_OPENERS) or following.state in _TIMES
    if token.text == "on" and (demand.verb == "turn" or (ends_phrase and demand.verb in s.LIGHT)):
        return "enable"
    if token.text == "out of" and demand.verb in ("leave", "keep"):
        return "exclude"
    if token.text in ("up", "down") and demand.verb == "turn":
        return "increase" if token.text == "up" else "decrease"
    if following.text in s.ASPECTS and demand.verb in ("use", "set", "write", "sort", "list"):
        return token.state
    if following.text == "'s" or (following.is_han and token.state == "later"):
        return ""
    is_predicate = ends_phrase or token.is_han or (demand.indefinite and not demand.core) or demand.refers
    return token.state if is_predicate else ""


def _read_senses(demand: Demand, tokens: list[Token]) -> None:
    demand.lasting = demand.lasting or demand.verb in ("keep", "leave")
    if "unchanged" in demand.states:
        demand.states.remove("unchanged")
        demand.verb, demand.negated = "change", not demand.negated
    asks_for_state = demand.verb in s.LIGHT and bool(demand.states - {*_TIMES})
    if not asks_for_state:
        demand.senses.add("keep" if demand.verb == "leave" else demand.verb)
    elif demand.lasting and not demand.negated and demand.states & {"open", "start", "enable"}:
        demand.senses.add("keep")
    if demand.verb in _SWITCHES and not tokens[-1].text.isascii():
        demand.senses.add(_SWITCHES[demand.verb])
