"""A first look at a turn, which spares the prompt hook loading the detector for an ordinary request.

Every English cue that can carry a judgement holds one of these words or runs of words; a test keeps it so.
"""

from __future__ import annotations

# "t" is what remains of "n't".
_WORDS = frozenset(
    """
    actually again agreed already always anymore anytime argh asked assumed avoid awful back backwards bad
    band breaks brief broke broken bullshit but clarify committed committing concise confusing convention
    created dammit damn deleted deliberate deprecated directive disagree dislike dropped dumb each edited
    editing every everywhere exists ffs forgot forgotten forward fuck future garbage general generally gone
    gross habit hack hacky hallucinated hands hate hell henceforth hides horrible however ignored inaccurate
    incorrect instead intentional introduced jesus lazy leave left lied lost mean meant memory mess messed
    misinterpreted misread missed missing mistake misunderstanding misunderstood mixing modified moved nah
    never no nobody nonsense nope not nothing omg omitted only opposed outdated engineered overcomplicated
    overcomplicating overengineered overkill overwrote papering philosophy pointless policy possible prefer
    preference principle purpose pushed pushing quit rather redo referring regression reinvent remember
    removed renamed replaced restore revert rollback rule said screwed seriously shit should must sigh
    skipped sloppy standard standardised standardized still stop stopped stupid sucks supposed talking team
    terrible though told too touched ugh ugly unacceptable undo unnecessary use used useless uses using
    usually verbose wait weird whenever wherever whoa why worse wrong wrote wtf your yuck t cannot cant dont
    doesnt didnt isnt wasnt arent shouldnt wont
    """.split()  # noqa: SIM905
)
_RUNS = (
    "you added", "you have", "you ve", "you changed", "you put", "you ran", "you keep", "you need",
    "you made", "you will", "you ll", "you failed", "you doing", "are you sure", "you are", "you re",
    "last change", "asking", "all times", "keep telling", "you done",
    "last time", "next time", "second time", "third time", "any time", "many times", "any new", "all new",
    "ask me", "ask before", "with me", "call me", "to me", "i like", "without my",
    "reply in", "respond in", "answer in", "from now", "from here", "point", "our style", "our workflow",
    "repo", "project", "codebase", "here we", "we keep", "we write", "we put", "we name", "how we",
    "when you", "when writing", "when adding", "before you", "by default", "better before", "a reason",
    "root cause", "same error", "same problem", "same issue", "now fails", "start over", "scratch", "come on",
    "other way", "is false", "to much", "look off", "looks off", "seems off", "to be clear", "hold on",
    "hang on", "nooo", "arrg", "uggh",
)  # fmt: skip
_SPACES = str.maketrans(dict.fromkeys("!\"'()*,-.:;?_`\n\t", " "))


def may_matter(text: str) -> bool:
    """Whether the turn could be a correction or a preference. Other scripts and emoji always could."""
    if not text.isascii() or "!" in text:
        return True
    plain = text.lower().translate(_SPACES)
    return not _WORDS.isdisjoint(plain.split()) or any(map(plain.__contains__, _RUNS))
