"""The kinds of cue that a sentence can hold, in any language, and what each is worth."""

from __future__ import annotations

from lessonbook.text import wordlists

VERDICT = "verdict"  # calls it wrong
BLAME = "blame"  # says what the agent got wrong
REMINDER = "reminder"  # has said it before
REPROACH = "reproach"  # asks why the agent did it
DEED = "deed"  # names what the agent did
UNDO = "undo"  # wants it undone
NO = "no"  # opens with no
BAN = "ban"  # rules something out
FORBID = "forbid"  # forbids
REPLACE = "replace"  # says this, not that
CONTRAST = "contrast"  # wants something else
OUGHT = "ought"  # says how it should be
DENIAL = "denial"  # denies
NEGATION = "negation"  # negates
BROKEN = "broken"  # says it does not work
PERSISTS = "persists"  # says it is still so
REGRESSED = "regressed"  # says the change broke something
DISLIKE = "dislike"  # dislikes it
ANNOYED = "annoyed"  # is annoyed
DOUBT = "doubt"  # has doubts
OBJECTS = "objects"  # opens with an objection
LIMIT = "limit"  # limits a request
ADVICE = "advice"  # tells the agent what it has to do
DIRECT = "direct"  # says what to use
OVERLOOKED = "overlooked"  # names what the agent overlooked
SUGGESTS = "suggests"  # suggests another way
STOPPED = "stopped"  # stopped the agent to say it

RULE = "rule"  # states a rule
TASTE = "taste"  # states a liking
CUSTOM = "custom"  # states a convention
NORM = "norm"  # says how a kind of work is done
CONDUCT = "conduct"  # says how to work with the person
EVERYWHERE = "everywhere"  # holds everywhere

PASSING = "passing"  # is for now only
CONTENT = "content"  # is content
ASSENT = "assent"  # opens by agreeing
TASK = "task"  # asks for new work
HARMLESS = "harmless"  # only looks like a cue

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
INSTRUCTING = PREFERRING | {FORBID, REPLACE, BAN, CONTRAST, DIRECT, ADVICE, BLAME, STOPPED}
IN_A_QUESTION = frozenset((REPROACH, REMINDER, ANNOYED, PASSING, SUGGESTS, TASK))
IN_A_REQUEST = IN_A_QUESTION | {RULE, FORBID, UNDO, CONTRAST, CONDUCT}
IN_A_SUPPOSITION = frozenset((RULE, CUSTOM, EVERYWHERE, PASSING, ANNOYED))
# "Add a flag so that it does not overwrite" describes the thing to build.
IN_A_TASK = PREFERRING | {TASK, PASSING, ANNOYED, REMINDER, BLAME, CONTRAST, LIMIT}


def table(name: str) -> dict[str, tuple[str, ...]]:
    """Return each phrase of a data file of cues with its kinds."""
    kinds: dict[str, tuple[str, ...]] = {}
    for kind, phrases in wordlists.groups(name).items():
        shared = {phrase: (*kinds[phrase], kind) for phrase in kinds.keys() & phrases}
        kinds.update(dict.fromkeys(phrases, (kind,)), **shared)
    return kinds
