"""The kinds of cue that a sentence can hold, in any language, and what each is worth."""

from __future__ import annotations

VERDICT = "calls it wrong"
BLAME = "says what the agent got wrong"
REMINDER = "has said it before"
REPROACH = "asks why the agent did it"
DEED = "names what the agent did"
UNDO = "wants it undone"
NO = "opens with no"
BAN = "rules something out"
FORBID = "forbids"
REPLACE = "says this, not that"
CONTRAST = "wants something else"
OUGHT = "says how it should be"
DENIAL = "denies"
NEGATION = "negates"
BROKEN = "says it does not work"
PERSISTS = "says it is still so"
REGRESSED = "says the change broke something"
DISLIKE = "dislikes it"
ANNOYED = "is annoyed"
DOUBT = "has doubts"
OBJECTS = "opens with an objection"
LIMIT = "limits a request"
ADVICE = "tells the agent what it has to do"
DIRECT = "says what to use"
OVERLOOKED = "names what the agent overlooked"
SUGGESTS = "suggests another way"
STOPPED = "stopped the agent to say it"

RULE = "states a rule"
TASTE = "states a liking"
CUSTOM = "states a convention"
NORM = "says how a kind of work is done"
CONDUCT = "says how to work with the person"
EVERYWHERE = "holds everywhere"

PASSING = "is for now only"
CONTENT = "is content"
ASSENT = "opens by agreeing"
TASK = "asks for new work"
HARMLESS = "only looks like a cue"

# The chance that a reply with this cue alone is a correction. Weak cues count only together.
WEIGHTS = {
    VERDICT: 0.8, BLAME: 0.7, REMINDER: 0.75, NO: 0.6, UNDO: 0.55, REPLACE: 0.5, FORBID: 0.55, DISLIKE: 0.5,
    PERSISTS: 0.5, BROKEN: 0.4, REPROACH: 0.5, BAN: 0.45, DENIAL: 0.35, CONTRAST: 0.38, ANNOYED: 0.3,
    DEED: 0.3, OUGHT: 0.25, DOUBT: 0.25, NEGATION: 0.22, CUSTOM: 0.25, TASTE: 0.2, RULE: 0.2, OBJECTS: 0.46,
    LIMIT: 0.2, DIRECT: 0.2, ADVICE: 0.42, OVERLOOKED: 0.45, SUGGESTS: 0.35, EVERYWHERE: 0.15,
    STOPPED: 0.35, REGRESSED: 0.46,
}  # fmt: skip

# Cues that only describe, and so mean nothing in a scenario or before "..., right?".
DESCRIPTIVE = frozenset((DENIAL, NEGATION, OUGHT, DOUBT, OBJECTS, BAN))
PREFERRING = frozenset((RULE, TASTE, CUSTOM, NORM, CONDUCT, EVERYWHERE))
IN_A_QUESTION = frozenset((REPROACH, REMINDER, ANNOYED, PASSING, SUGGESTS, TASK))
IN_A_REQUEST = IN_A_QUESTION | {RULE, FORBID, UNDO, CONTRAST, CONDUCT}
IN_A_SUPPOSITION = frozenset((RULE, CUSTOM, EVERYWHERE, PASSING, ANNOYED))
# "Add a flag so that it does not overwrite" describes the thing to build.
IN_A_TASK = PREFERRING | {TASK, PASSING, ANNOYED, REMINDER, BLAME, CONTRAST, LIMIT}


def table(phrases_by_kind: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """Turn lists of phrases, separated by `|`, into a map from each phrase to its kinds."""
    kinds: dict[str, tuple[str, ...]] = {}
    for kind, phrases in phrases_by_kind.items():
        more: dict[str, tuple[str, ...]] = dict.fromkeys(phrases.split("|"), (kind,))
        for phrase in more.keys() & kinds.keys():
            more[phrase] += kinds[phrase]
        kinds.update(more)
    return kinds


def words(text: str) -> frozenset[str]:
    """Return the set of words that spaces separate."""
    return frozenset(text.split())
