"""Find the clauses that may be orders: not questions, conditions, quotations or what was taken back."""

from __future__ import annotations

from collections.abc import Iterator

from lessonbook.guard.preflight import senses as s
from lessonbook.guard.preflight.tokens import Token

_JOINERS = (s.COMMA, s.COLON, s.AND, s.BUT, s.THEN)
_OPENERS = (s.NOT, s.ENSURE, s.REQUEST, s.FRONT, s.CONDITION, s.RETRACTION, s.TIMING, s.PRONOUN, s.MUST)
_SILENT = (s.FILLER, s.ALSO, s.REQUEST)


class Clause:
    """A run of tokens.

    joiners   The roles of what joins it to the clause before.
    scope     The words of a heading or an opening phrase that limit it, as in "On staging, ...".
    is_order  False for one that only counts as something said in between.
    """

    def __init__(self, sentence: int, joiners: set[str]) -> None:
        self.sentence, self.joiners = sentence, joiners
        self.tokens: list[Token] = []
        self.scope: frozenset[str] = frozenset()
        self.is_order = True

    def has(self, *roles: str) -> bool:
        return any(token.role in roles for token in self.tokens)

    @property
    def content(self) -> list[Token]:
        return [token for token in self.tokens if token.role not in _SILENT]


def find(tokens: list[Token]) -> Iterator[list[Clause]]:
    """The clauses in order, in groups. A change of mind starts a new group, since it overrides the last."""
    group: list[Clause] = []
    heading: frozenset[str] = frozenset()
    quoting = False
    for number, (sentence, end) in enumerate(_sentences(tokens)):
        clauses = _split(sentence, number)
        asks = end == s.QUESTION and not any(token.role == s.REQUEST for token in sentence)
        if sentence[-1].role == s.COLON:
            heading = _keys(sentence)
        _mark(clauses, heading, asks or quoting)
        quoting = quoting or _introduces_quotation(sentence)
        for clause in clauses:
            if _retracts(clause):
                yield group
                group = []
            group.append(clause)
    yield group


def _sentences(tokens: list[Token]) -> Iterator[tuple[list[Token], str]]:
    sentence: list[Token] = []
    for token in tokens:
        if token.role not in (s.STOP, s.QUESTION):
            sentence.append(token)
        elif sentence:
            yield sentence, token.role
            sentence = []
    if sentence:
        yield sentence, s.STOP


def _split(sentence: list[Token], number: int) -> list[Clause]:
    clauses = [Clause(number, set())]
    for at, token in enumerate(sentence):
        current = clauses[-1]
        # "既要……又要……" joins its halves with the word for "also".
        joins = token.role in _JOINERS or (token.role == s.ALSO and token.is_han and _has_verb(current))
        if joins and not current.content:
            current.joiners.add(token.role)
        elif joins and (
            token.role != s.AND or token.is_han or _opens_clause(sentence[at + 1 : at + 12], current)
        ):
            clauses.append(Clause(number, {token.role}))
        elif token.role == s.WITHOUT:
            clauses.append(Clause(number, {s.WITHOUT}))
            clauses[-1].tokens.append(token)
        else:
            current.tokens.append(token)
    if len(clauses) > 1 and not clauses[-1].tokens:
        clauses[-2].joiners |= clauses[-1].joiners & {s.THEN}  # "... and unmute it afterwards"
    return [clause for clause in clauses if clause.tokens]


def _has_verb(clause: Clause) -> bool:
    return any(token.verb or token.state for token in clause.tokens)


def _opens_clause(following: list[Token], current: Clause) -> bool:
    """Whether what follows an "and" is a clause, as opposed to one more object."""
    words = [token for token in following if token.role not in _SILENT]
    if not words:
        return False
    first, second = words[0], words[1].role if len(words) > 1 else s.STOP
    if first.verb or first.role in (*_OPENERS, *_JOINERS, *s.PREPOSITIONS, s.AT_LEAST, s.AT_MOST):
        return True
    if first.state and (second != s.WORD or first.state in ("now", "later")):
        return True
    is_statement = any(token.role == s.MUST for token in words[:5]) and current.has(s.MUST, s.ENSURE)
    return is_statement or (first.role == s.WORD and second in (s.DEFINITE, s.INDEFINITE, s.PRONOUN))


def _mark(clauses: list[Clause], scope: frozenset[str], no_order: bool) -> None:
    """Give the clauses of one sentence their scope, and mark those that are no outright order."""
    quoting = False
    for at, clause in enumerate(clauses):
        content = clause.content
        no_order = no_order or clause.has(s.CONDITION)
        quoting = (quoting and s.BUT not in clause.joiners) or _reports(clause)
        clause.is_order = not (no_order or quoting or clause.has(s.OR))
        if at and content and (content[0].role == s.OR or content[0].text in ("unless", "except", "if")):
            clauses[at - 1].is_order = False
        if at and s.WITHOUT in clause.joiners and clauses[at - 1].has(s.NOT):
            clause.is_order = clauses[at - 1].is_order = False  # "don't send it without X" is a condition
        if content and not content[0].verb and at + 1 < len(clauses):
            is_label = s.COLON in clauses[at + 1].joiners
            opens = content[0].role in (*s.PREPOSITIONS, s.TIMING) and (not at or s.AND in clause.joiners)
            if is_label or opens or all(token.state for token in content):
                scope = _keys(content)
        clause.scope = scope


def _reports(clause: Clause) -> bool:
    """Whether the clause passes on somebody's words. As an order's object, "the options" does not."""
    content = clause.content
    is_order = bool(content) and (bool(content[0].verb) or content[0].role in (s.NOT, s.FRONT))
    return clause.has(s.QUOTING) and not is_order


def _introduces_quotation(sentence: list[Token]) -> bool:
    colon = next((at for at, token in enumerate(sentence) if token.role == s.COLON), 0)
    return any(token.role == s.QUOTING for token in sentence[:colon])


def _retracts(clause: Clause) -> bool:
    alone = all(token.role in (s.INTERJECTION, s.NOT) for token in clause.content) and bool(clause.content)
    return alone or clause.has(s.RETRACTION)


def _keys(tokens: list[Token]) -> frozenset[str]:
    return frozenset(token.key for token in tokens if token.role in (s.WORD, s.NUMBER, s.TIMING))
