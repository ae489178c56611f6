"""The value that a demand gives its object: a number, a bound or a name."""

from __future__ import annotations

import re

from lessonbook.guard.preflight import english
from lessonbook.guard.preflight import senses as s

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.guard.preflight.tokens import Token

_INFINITY = float("inf")
_NAMING = ("set", "change", "rename", "assign", "move")
# After these nouns a number is a value, and does not say which of several things is meant.
_NUMBERED = frozenset(
    [
        "port",
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ]
)
# Each unit as a kind of measure and a multiple of that kind's smallest unit.
_UNITS: dict[str, tuple[str, float]] = {
    name: (kind, size)
    for kind, size, names in (
        ("time", 0.001, "ms"),
        ("time", 1, "s sec second 秒 ثانية ثوان"),
        ("time", 60, "min minute 分 دقيقة دقائق"),
        ("time", 3_600, "h hour ساعة"),
        ("time", 86_400, "day 天"),
        ("time", 604_800, "week"),
        ("size", 1, "kb"),
        ("size", 2**10, "mb"),
        ("size", 2**20, "gb"),
        ("clock", 1, "am a.m pm p.m o'clock 点"),
    )
    for name in names.split()
}


class Value:
    """The range from `low` to `high` in a `unit`; or, if it is no number, a `name`."""

    __slots__ = ("high", "low", "name", "unit")

    def __init__(self, unit: str, low: float = 0.0, high: float = 0.0, name: str = "") -> None:
        self.unit, self.low, self.high, self.name = unit, low, high, name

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


def take(tokens: list[Token], verb: str) -> tuple[Value | None, list[Token]]:
    """The value among a demand's tokens, and the tokens that are left."""
    for at in reversed(range(len(tokens))):
        before = tokens[at - 1] if at else None
        if tokens[at].role == s.NUMBER and before and _introduces_number(before, verb):
            after = tokens[at + 1] if at + 1 < len(tokens) else None
            unit = after if after and after.role == s.WORD else None
            start = at if before.role in (s.PRONOUN, s.WORD) else at - 1
            rest = [token for token in tokens[at + 1 + bool(unit) :] if token.state != "long"]
            return _number(tokens[at].text, unit.text if unit else "", before), _without_origin(
                tokens[:start]
            ) + rest
        if (
            tokens[at].role == s.NUMBER
            and before
            and (before.text in _NUMBERED or (verb == "use" and at == 1))
        ):
            return Value(before.text, name=tokens[at].text), tokens[:at] + tokens[at + 1 :]
        if (
            tokens[at].text in ("a", "an")
            and at + 1 < len(tokens)
            and tokens[at + 1].text in _UNITS
            and before
        ):
            rest = [token for token in tokens[at + 2 :] if token.state != "long"]
            return _number("1", tokens[at + 1].text, before), tokens[:at] + rest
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
    digits = str(english.NUMBERS.get(text, text)).lstrip("$€£v").replace(",", "")
    found = re.fullmatch(r"(\d{1,12}(?:\.\d{1,6})?)(?::(\d\d))?([^\d.:/-]*)", digits)
    if not found:
        return Value("", name=digits)  # a version or a date
    unit = found[3] or unit
    unit = unit if unit in _UNITS else unit.removesuffix("s")
    kind, size = _UNITS.get(unit, (unit, 1))
    amount = float(found[1]) * size + int(found[2] or 0) / 60
    if kind == "clock" or found[2] or text == "noon":
        kind, amount = "clock", amount + 12 * (unit in ("pm", "p.m") and amount < 12)
    if before.role == s.AT_MOST:
        return Value(kind, -_INFINITY, amount)
    if before.role == s.AT_LEAST:
        return Value(kind, amount, _INFINITY)
    return Value(kind, amount, amount)
