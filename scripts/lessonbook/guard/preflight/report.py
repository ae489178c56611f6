"""Whether a request asks for incompatible things, and the note that gives preflight's result."""

from __future__ import annotations

from typing import NamedTuple

from lessonbook.events import MARKER
from lessonbook.guard.preflight import clauses, demands, tokens, values
from lessonbook.guard.preflight import senses as s
from lessonbook.guard.preflight.demands import Demand
from lessonbook.guard.settings import Settings
from lessonbook.text.excerpt import excerpt

# Each demand is compared with this many before it, which keeps a long request linear.
_WINDOW = 60
_LONGEST_HALF = 160
NEGATION, OPPOSITES, VALUES = "negation", "opposites", "values"

# Beyond this a prompt is mostly pasted material, and the request stands at its start or its end.
_READ_AT_EACH_END = 6_000
_MOST_VALUES = 8
_FENCE = "```"


class Contradiction(NamedTuple):
    """Two halves of a request, in its own words. `kind` is NEGATION, OPPOSITES or VALUES."""

    first: str
    second: str
    kind: str

    @property
    def question(self) -> str:
        """The one question to ask, in the language of the request."""
        if any(map(tokens.is_han, self.first)):
            return f"你既要求“{self.first}”，又要求“{self.second}”。应该按哪一个做？"
        if any(map(tokens.is_arabic, self.first)):
            return f"طلبت «{self.first}» وطلبت أيضًا «{self.second}». أيهما تريد؟"
        return f'You asked for both "{self.first}" and "{self.second}". Which one do you want?'


def _find(text: str, settings: Settings) -> Contradiction | None:
    """The first contradiction in a request, if it has one."""
    lexicon = tokens.Lexicon(text, settings.pairs)
    for group in clauses.find(tokens.read(text, lexicon, settings.normalisations)):
        found = demands.read(group, lexicon)
        for at, later in enumerate(found):
            for earlier in reversed(found[max(0, at - _WINDOW) : at]):
                between = group[earlier.place + 1 : later.place + 1]
                if kind := _conflict(earlier, later, between, lexicon.opposites):
                    return Contradiction(_words(text, earlier), _words(text, later), kind)
    return None


def _words(text: str, demand: Demand) -> str:
    start, end = demand.clause.content[0].start, demand.clause.tokens[-1].end
    return " ".join(excerpt(text[start:end], _LONGEST_HALF, 0).split())


def _conflict(
    earlier: Demand, later: Demand, between: list[clauses.Clause], opposites: set[tuple[str, str]]
) -> str:
    """The kind of contradiction between two demands; empty if they can both be met."""
    if not _same_object(earlier, later) or (earlier.negated and later.negated):
        return ""
    if earlier.negated or later.negated:
        return NEGATION if _is_forbidden(earlier, later, between) else ""
    if "now" in earlier.states and later.senses & {"withhold", "postpone"} and not earlier.timed:
        return OPPOSITES
    if earlier.timed or later.timed or later.indefinite:
        return ""
    for one in sorted(earlier.senses | earlier.states):
        for other in sorted(later.senses | later.states):
            if (one, other) in opposites and _are_opposed(earlier, later, one, other):
                return "" if _is_sequence(earlier, later, between, one, other) else OPPOSITES
    if earlier.value and later.value and earlier.value.excludes(later.value):
        same_case = later.rest | later.states <= earlier.rest | earlier.states
        return VALUES if same_case and not _is_sequence(earlier, later, between, "value", "value") else ""
    return ""


def _same_object(earlier: Demand, later: Demand) -> bool:
    """Whether the later object is the earlier one again, perhaps in fewer words."""
    if earlier.clause.scope != later.clause.scope and later.clause.scope:
        return False
    if not earlier.core or not later.core:
        return not earlier.core and not later.core and later.place - earlier.place == 1
    if earlier.clause.scope != later.clause.scope and earlier.core != later.core:
        return False
    named = {*earlier.core, *earlier.rest}
    if earlier.negated and earlier.indirect:
        return named <= {*later.core, *later.rest}  # "never push to main" covers whatever is pushed there
    return earlier.head == later.head and named.issuperset(later.core)


def _is_forbidden(earlier: Demand, later: Demand, between: list[clauses.Clause]) -> bool:
    """Whether a prohibition covers the order. A narrower one is an exception: "but not to Bob"."""
    ban, order = (earlier, later) if earlier.negated else (later, earlier)
    asked = order.senses | order.states
    covered = any(a == b or f"{a} {b}" in s.COVERS for a in ban.senses for b in asked)
    if not (covered if ban.senses else ban.states & asked):
        return False
    if ban.states and any(token.text == "too" for token in ban.clause.tokens):
        return False
    if ban.timed or order.timed:
        waits = any(token.text in ("until", "till", "before", "yet") for token in ban.clause.tokens)
        return (
            waits and "now" in order.states and not order.timed and not ban.rest - order.rest - _awaited(ban)
        )
    if ban is later and any(s.THEN in clause.joiners for clause in between):
        return False
    if ban is earlier and ("later" in order.states or not (ban.indirect or set(ban.core) == set(order.core))):
        return False
    if ban.value and (not order.value or ban.value.excludes(order.value)):
        return False
    return ban.rest <= {*order.rest, *order.core} and ban.states <= asked


def _awaited(demand: Demand) -> set[str]:
    """The words after "until"."""
    words = demand.clause.tokens
    start = next(at for at, token in enumerate(words) if token.role == s.TIMING)
    return {token.key for token in words[start:]}


def _are_opposed(earlier: Demand, later: Demand, one: str, other: str) -> bool:
    """Whether two opposite senses apply in the same case, so that neither is an exception to the other."""
    if "now" in (one, other):
        if earlier.verb != later.verb or earlier.verb not in s.ONCE_ONLY:
            return False
    elif one in s.SETTINGS_ONLY and not {earlier.verb, later.verb} <= {*s.SETTERS, "reply", "write"}:
        return False
    if earlier.value and later.value and earlier.value.is_another_case(later.value):
        return False
    if later.value and not earlier.value and earlier.rest:
        return False  # "lower it at night and raise it at seven"
    if later.states - {other, "now"} - earlier.states or "later" in earlier.states - {one}:
        return False
    # "Remove it from git but keep the file" leaves the file somewhere else.
    if s.SOURCE in earlier.prepositions and one in ("remove", "delete", "exclude") and not later.rest:
        return s.SOURCE in later.prepositions or not earlier.rest
    says_why = other == "keep" and later.prepositions == {s.FOR} and not earlier.rest
    return says_why or later.rest <= {*earlier.rest, *earlier.core}


def _is_sequence(earlier: Demand, later: Demand, between: list[clauses.Clause], one: str, other: str) -> bool:
    """Whether the two are steps, one after the other."""
    if any(s.THEN in clause.joiners for clause in between) and other != "keep":
        return True
    at_once = later.clause.has(s.ALSO) or s.ALSO in later.clause.joiners or s.BUT in later.clause.joiners
    if at_once or later.lasting or earlier.lasting or {one, other}.isdisjoint(s.REVERSIBLE):
        return False
    if one == "value" and earlier.clause.sentence != later.clause.sentence:
        # Setting a value twice makes sense only if something was tried with the first.
        return any(token.verb in s.TRIALS for clause in between[:-1] for token in clause.tokens)
    steps = [clause for clause in between[:-1] if not (clause.has(s.ALSO) or s.ALSO in clause.joiners)]
    return (
        f"{one} {other}" in s.ROUND_TRIPS
        or any(token.verb for clause in steps for token in clause.content[:1])
        or any(clause.sentence == later.clause.sentence for clause in steps)
    )


class Report:
    """What preflight found in one request."""

    def __init__(self, text: str, settings: Settings) -> None:
        head, tail = _ends(text) if len(text) > 2 * _READ_AT_EACH_END else (text, "")
        self.contradiction = _find(head + tail, settings)
        left_out = len(text) - len(head) - len(tail)
        self.resolved = [
            each._replace(span=[at + left_out for at in each.span]) if each.span[0] >= len(head) else each
            for each in values.resolve(head + tail, settings)
        ]

    def as_dict(self) -> dict[str, object]:
        found = self.contradiction
        return {
            "contradiction": found and {**found._asdict(), "question": found.question},
            "resolved": [each._asdict() for each in self.resolved],
        }

    def note(self, blocking: bool = False, can_ask: bool = True) -> str:
        """What the agent is told; empty when there is nothing worth its tokens."""
        lines = []
        if not all(each.is_slight for each in self.resolved):
            shown = [f'"{each.text[:60]}" = {each.value[:120]}' for each in self.resolved[:_MOST_VALUES]]
            lines.append(f"{MARKER} Likely values for this request: {'; '.join(shown)}.")
        if found := self.contradiction:
            halves = f'"{found.first}" and "{found.second}"'
            if blocking:
                step = f"Tools are refused until the user replies. Ask this one question: {found.question}"
            elif can_ask:
                step = f"Unless the context settles it, ask this one question before acting: {found.question}"
            else:
                step = "Prefer the reading that can be undone, and say which one you took."
            lines.append(f"{MARKER} This request seems to contradict itself: {halves}. {step}")
        return "\n".join(lines)


def _ends(text: str) -> tuple[str, str]:
    """The start and the end of a long text, cut at line ends where there are any, with their code blanked."""
    start = text.rfind("\n", 0, _READ_AT_EACH_END) + 1 or _READ_AT_EACH_END
    end = max(text.find("\n", len(text) - _READ_AT_EACH_END), len(text) - _READ_AT_EACH_END)
    if text.count(_FENCE, 0, end) % 2:
        closer = text.find(_FENCE, end)
        end = len(text) if closer < 0 else closer + len(_FENCE)
    return tokens.without_blocks(text[:start]) + "\n", text[end:]
