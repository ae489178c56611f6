"""What a request can ask for, in no particular language, and which of those things exclude each other."""

from __future__ import annotations

# The parts that a word or phrase can play in a clause.
WORD = "word"
NUMBER = "number"
STOP, COMMA, COLON, QUESTION = "stop", "comma", "colon", "question"
AND, BUT, THEN, OR = "and", "but", "then", "or"
ALSO = "also"  # at the same time, as well
NOT, WITHOUT = "not", "without"
FILLER = "filler"  # politeness, and whatever else changes nothing
REQUEST = "request"  # makes a question an order: "could you"
ENSURE, MUST, BE = "ensure", "must", "be"
DEFINITE, INDEFINITE, PRONOUN = "definite", "indefinite", "pronoun"
FRONT = "front"  # puts the object before its verb
PLACE, SOURCE, GOAL, FOR = PREPOSITIONS = ("place", "source", "goal", "for")
AT_MOST, AT_LEAST = "at most", "at least"
CONDITION, TIMING, REASON = "condition", "timing", "reason"
QUOTING = "quoting"  # what follows are somebody else's words, or examples
RETRACTION, INTERJECTION = "retraction", "interjection"

# In each line, any two senses exclude each other. `a/b` are two senses that agree.
_EXCLUSIVE = """
delete/remove keep/restore
add/include/create/install/attach delete/remove/exclude/uninstall
exclude/uninstall/replace/overwrite/discard/sell keep
send/book/pay/buy/proceed/confirm/renew/keep/publish/run/approve cancel
send/publish/merge/sell/deploy/pay withhold
proceed/send/publish/deploy postpone
approve/merge/confirm reject
allow/approve deny/block/reject
enable disable
start/run stop
run/include skip
open close
lock unlock
show hide
increase decrease
upgrade downgrade
publish/public unpublish/private
subscribe/renew unsubscribe
connect disconnect
mute unmute
encrypt decrypt
compress decompress
expand/long collapse/short
buy sell
hire fire
join leave-group
save/commit discard
merge split
pin unpin
archive unarchive
yes no
true false
ascending descending
required optional
read-only writable
read unread
done undone
uppercase lowercase
formal casual
dark light
synchronous asynchronous
portrait landscape
horizontal vertical
left right centre
high low
free paid
anonymous signed
online in-person
mutable immutable
tabs spaces
now later/monday/tuesday/wednesday/thursday/friday/saturday/sunday
monday tuesday wednesday thursday friday saturday sunday
morning afternoon evening
red green blue yellow black white orange purple grey
english french german spanish chinese arabic japanese
"""

# Senses that a prohibition forbids along with its own.
_CHANGES = "delete remove rename replace overwrite upgrade downgrade increase decrease set move sort"
COVERS = {
    "change": frozenset(_CHANGES.split()),
    "delete": frozenset(("remove",)),
    "remove": frozenset(("delete", "uninstall")),
    "add": frozenset(("include", "attach", "install")),
    "include": frozenset(("add", "attach")),
    "run": frozenset(("start",)),
    "publish": frozenset(("public",)),
}

# States that are switched back and forth in the course of ordinary work.
REVERSIBLE = frozenset((
    "enable", "disable", "start", "stop", "run", "open", "close", "lock", "unlock", "connect", "disconnect",
    "add", "create", "install", "uninstall", "mute", "unmute", "show", "hide", "encrypt", "decrypt",
    "compress", "decompress", "expand", "collapse", "true", "false", "increase", "decrease", "restore",
    "value", "buy",
))  # fmt: skip
# Done in this order these are one job, a restart or a round trip, even with no "then" between them.
ROUND_TRIPS = frozenset((
    ("stop", "start"), ("stop", "run"), ("close", "open"), ("open", "close"), ("uninstall", "install"),
    ("remove", "install"), ("delete", "install"), ("delete", "create"), ("remove", "create"),
    ("delete", "add"), ("remove", "add"), ("delete", "restore"), ("remove", "restore"),
    ("disconnect", "connect"), ("cancel", "book"), ("cancel", "run"), ("encrypt", "decrypt"),
    ("compress", "decompress"),
))  # fmt: skip

TRIALS = frozenset(
    ("run", "test", "check", "verify", "reproduce", "restart", "build", "deploy", "try", "see")
)

# Verbs that give a thing its one value, so that a second value displaces the first.
SETTERS = frozenset((
    "set", "make", "keep", "leave", "change", "rename", "upgrade", "downgrade", "increase", "decrease",
    "book", "postpone", "move", "pin", "assign", "limit",
))  # fmt: skip
# Verbs that say little by themselves: the state after them is what is asked for.
LIGHT = frozenset(("set", "make", "keep", "leave", "turn", "mark", "reply", "use", "sort", "change"))
# A thing can be done on several days, or in several languages or colours, but it is set to only one.
SETTINGS_ONLY = frozenset((
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "morning", "afternoon",
    "evening", "english", "french", "german", "spanish", "chinese", "arabic", "japanese", "red", "green",
    "blue", "yellow", "black", "white", "orange", "purple", "grey",
))  # fmt: skip
# What cannot be done both now and later.
ONCE_ONLY = frozenset(
    ("send", "pay", "publish", "delete", "merge", "buy", "deploy", "cancel", "approve", "do")
)


def opposites() -> set[tuple[str, str]]:
    """Every ordered pair of senses that exclude each other."""
    pairs = set()
    for line in _EXCLUSIVE.splitlines():
        sides = [side.split("/") for side in line.split()]
        pairs |= {(a, b) for one in sides for other in sides if one is not other for a in one for b in other}
    return pairs
