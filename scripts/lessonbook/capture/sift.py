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
    doesnt didnt isnt wasnt arent shouldnt wont havent hasnt werent wouldnt couldnt dosent dosnt doesent
    you youre youve ur insufficient defeats expected expecting wasteful silly redundant migrated switched
    """.split()  # noqa: SIM905
)
_RUNS = (
    "last change", "asking", "all times", "keep telling", "same result", "same thing", "same as", "is off",
    "i tried", "as we go", "claude md", "agents md",
    "last time", "next time", "second time", "third time", "any time", "many times", "any new", "all new",
    "ask me", "ask before", "with me", "call me", "to me", "i like", "without my",
    "reply in", "respond in", "answer in", "from now", "from here", "point", "our style", "our workflow",
    "repo", "project", "codebase", "here we", "we keep", "we write", "we put", "we name", "how we",
    "when writing", "when adding", "by default", "better before", "a reason",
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
    # A polite request says nothing of what the agent did.
    words = plain.replace("can you ", "").replace("ould you ", " ").split()
    return not _WORDS.isdisjoint(words) or any(map(plain.__contains__, _RUNS))
