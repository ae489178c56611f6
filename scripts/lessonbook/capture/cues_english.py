"""How people correct an agent, or lay down a rule, in English.

A clause is first reduced to plain words (`clauses`): contractions are spelled out, "that" and "this" become
"it", "was" and "are" become "is", and softeners go. So "that's really not right" and "those weren't right"
both match `it is not right`. In the tables `^` and `$` are the two ends of a clause.
"""

from __future__ import annotations

from lessonbook.capture import cues

_SAME_AS = {
    "that": "it", "this": "it", "those": "it", "these": "it", "they": "it", "them": "it", "are": "is",
    "was": "is", "were": "is", "am": "is", "does": "do", "did": "do", "has": "have", "had": "have",
    "u": "you", "dont": "do not", "doesnt": "do not", "didnt": "do not", "isnt": "is not",
    "wasnt": "is not", "arent": "is not", "shouldnt": "should not", "cant": "can not", "can't": "can not",
    "cannot": "can not", "won't": "will not", "wont": "will not", "thats": "it is", "its": "it is",
    "youre": "you is", "let's": "let us", "lets": "let us", "nope": "no", "nah": "no", "must": "should",
    "incorrect": "wrong", "correct": "right", "could": "can", "repository": "repo", "codebase": "repo",
    "project": "repo", "monorepo": "repo", "seem": "look", "seems": "look", "looks": "look",
    "sound": "look", "feel": "look", "sounds": "look", "feels": "look", "whats": "what is", "im": "i is",
    "theres": "there is", "ive": "i have", "youve": "you have", "havent": "have not", "hasnt": "have not",
    "werent": "is not", "wouldnt": "would not", "couldnt": "can not", "dosent": "do not", "dosnt": "do not",
    "doesent": "do not", "ur": "your", "shoudl": "should",
}  # fmt: skip
_ENDINGS = {"s": "is", "re": "is", "m": "is", "ve": "have", "d": "would", "ll": "will"}
_SOFTENERS = cues.words(
    "really just even quite totally completely also please pls plz simply exactly literally"
    " clearly obviously definitely absolutely fully entirely very way fucking probably basically honestly"
)
_OPENING_NOISE = cues.words(
    "ok okay oh ah uh um erm eh ehh hm hmm hmmm well so and then now hey yeah yes sorry btw dude man"
)
_ASKING = cues.words("what why how where which who is can would will should shall have")
_SUBJECTS = cues.words("i you we it there")
_SUPPOSING = cues.words("if whether unless when whenever until suppose imagine assume assuming once say")
_CHECKING = cues.words("check verify ensure assert sure explain")
_OBJECTING = frozenset(("but", "wait", "actually", "whoa", "hold", "hang"))
_AGREEING = cues.words("yes yeah yep yup sure great perfect thanks cool nice awesome let's lets")
_SHOUTED = cues.words("NO NOT DON'T DONT NEVER STOP ONLY WRONG STILL WHY")
_EXASPERATED = ("🤦", "😡", "😠", "🙄", "😤", "!!", "??", "?!", "!?")
_NEGATED = ("n't", "n’t", "not", "snt", "cant")
_BUILDING = cues.words("add create write implement build generate design draft summarize summarise explain")
_LEADS_IN = cues.words("^ can would you we let us i want need to like")
_TAGS = (["right"], ["or"], ["no"])
_JOINERS = frozenset(("but", "because", "however"))
_BEFORE_A_RULE = (
    "^", "you", "we", "you should", "we should", "sure to", "sure you", "you to", "remember to", "have to",
    "need to", "and", "let us", "us to",
)  # fmt: skip
_NOT_ORDERS = cues.words("mind been seen heard thought knew got saw is have the a an $ it good happy")
_AUXILIARIES = cues.words("is do have should can will would may might or i maybe if why it but ^ still to")
_AFTER_NO = cues.words("$ no you we the a use revert undo keep put make not there")
_PAST = cues.words(
    "put ran wrote written left made took taken gave sent kept set did got went chose built hid cut"
)
# What people say of the agent when they quote or thank it.
_NO_COMPLAINT = cues.words(
    "mentioned suggested recommended proposed asked described listed explained noted nailed fixed solved"
    " finished completed need proceed saying suggesting amazing going got"
)
_ROUTINES = cues.words("commit push test lint rebase rebuild format ask")
_STILL_WANTED = cues.words("need want have work works pass passes good fine ok like think can should $")
_NOT_FORBIDDING = cues.words("know think see understand worry care mind remember get $ have look")
_NOT_A_HABIT = _NOT_FORBIDDING | cues.words("need want always currently actually finish do")

_PHRASES = cues.table({
    cues.HARMLESS:
        "no problem|no worries|no worry|no rush|no thanks|no thank|no need $|no idea|no matter|no biggie"
        "|no objection|no objections|no preference|no hurry|not bad|not sure|not a problem|not a big"
        "|not urgent|never mind|do not worry|not wrong|nothing wrong|nothing is wrong|what is wrong"
        "|something is wrong|something wrong|went wrong|go wrong|goes wrong|not only|why not|or not|not yet"
        "|no longer|can not wait|not important|not matter|not mind|no changes|no errors|no issues"
        "|no more errors|as always|still works|not your fault|not a blocker|not an issue|no further"
        "|no questions|no complaints|i is wrong|i is not right|not anymore|not hesitate"
        "|not if|not when|not see any|not decided",
    cues.CONTENT:
        "it is fine|it is ok|it is okay|it is good|it is all $|all good|look good|look fine|go ahead"
        "|you is right|i is wrong|my bad|my mistake|my fault|leave it|keep going|carry on|it is enough|lgtm"
        "|it is perfect|it is great|we is good|we is done|i mean it is fine|^ i forgot|^ i broke|it is it $"
        "|i missed|i messed|i is mistaken|can wait",
    cues.VERDICT:
        "it is wrong|is wrong|all wrong|^ wrong|still wrong|look wrong|it wrong|is not right|^ not right"
        "|not look right|not what i|not what we|not what is|is not true|no good|is not how|is not the point"
        "|not like it|^ not it|is not it $|it is backwards|other round|other around|makes no sense"
        "|not make sense|not make any sense|is a mistake|is not acceptable|unacceptable|is the wrong"
        "|in the wrong|used the wrong|you misunderstood|you misread|missing the point|missed the point"
        "|i disagree|is false|is not accurate|bad idea|is not the right|is not the one|is not where"
        "|is not ok|is not okay|^ not $|is inaccurate|is not a fix|is not a solution|not the case"
        "|^ it do not $|wrong place|wrong approach|wrong direction|misunderstanding"
        "|the wrong|not i want|not make much sense|not good enough|not enough $|is insufficient|not as i"
        "|not the same thing|not look good|not how i|not how we|defeats the|not help at all|is off $",
    cues.BLAME:
        "you forgot|you missed|you broke|you have broken|you ignored|you skipped|you do not|you have not"
        "|you should not|you should have|you keep|you is supposed|you is not|you messed|you screwed"
        "|you made up|you made it up|you hallucinated|you lied|you overwrote|you can not|you still"
        "|you left out|you omitted|you have missed|you have forgotten|you is still|you is missing"
        "|you is overcomplicating|you failed|i do not ask|i never asked|i never said|i do not say"
        "|i do not tell|i do not mean|nobody asked|^ i meant|what i meant|i asked for|i asked you"
        "|without asking|without my|you introduced|you only|i only wanted|i only asked|than i asked"
        "|i do not want it|i is asking|i is talking about|i is referring|you got it wrong|you lost"
        "|you never|you misinterpreted|you is confusing|you is mixing|you is making"
        "|you miss|you forget|you lose|instead of yours|i is expecting|i expected|not ask for|i gave you"
        "|we broke|you is overthinking|is you not|why do you not",
    cues.REMINDER:
        "i told you|i have told you|^ i said|like i said|as i said|i keep telling|how many times"
        "|do not i say|do not i tell|do not i ask|i have said|second time|third time|we agreed"
        "|for the last time|who told you|who asked you|i have asked"
        "|you keep",
    cues.REPROACH:
        "why do you|why is you|why would you|why have you|what is you doing|what have you done|the hell"
        "|the fuck|why on earth|is you sure|should not it|should not you|should not we|why is it still"
        "|why still|why do we remove|why do we delete|why do we change|why do we drop|do you even"
        "|do you remove|do you delete|do you forget|is not there a|is not there already|do not we already",
    cues.DEED:
        "you added|you removed|you deleted|you changed|you used|you put|you wrote|you edited|you ran"
        "|you created|you committed|you pushed|you renamed|you modified|you replaced|you dropped|you left"
        "|you said|you is using|you is editing|you is looking|you moved|you touched|you assumed"
        "|you have added|you have removed|you have changed|you have used|you have put|your change"
        "|your changes|your fix|last change|your last|your edit",
    cues.UNDO:
        "^ revert|^ undo|revert it|undo it|roll it back|^ roll back|it back $|it back to|^ start over|^ redo"
        "|^ go back to|^ restore the|^ bring back|^ put back|^ scratch it|restore it|^ rollback"
        "|better before|change it back",
    cues.FORBID:
        "^ stop|^ quit|you stop|^ avoid|^ no more|let us not|i do not want|we do not want|can you not"
        "|we do not use|rather you not|rather you do not|^ leave the|hands off|let us avoid"
        "|^ can we not|we should not|we should avoid|no need to|there is no need"
        "|you do not need to|you do not have to",
    cues.CONTRAST: "instead|rather than|as opposed to|supposed to|should have been|should have used",
    cues.SUGGESTS: "why do not you|why do not we|why can not you|can not we|can not you|would not it be",
    cues.OVERLOOKED:
        "there is already|we already have|already exists|already exist|it already|is already|on purpose"
        "|is intentional|^ intentional|is deliberate|for a reason|still needed|still need it|still used"
        "|still in use|exists $|reinvent|root cause|only hides|hides the|papering over|band-aid"
        "|we already|^ i tried it|not exist anymore|not used anymore|we replaced|we removed|we moved to"
        "|we switched|we dropped|we migrated",
    cues.OUGHT:
        "it should|should be|should not|should only|should go|should use|should stay|it needs to|it have to"
        "|needs to be|have to be|we do not need|i want it|i wanted|we should|^ should|i expect|i only need"
        "|i only want",
    cues.DENIAL:
        "it is not|it do not|it will not|there is no|we do not|it have no|it only|not exist|is missing"
        "|it can not|is deprecated|is outdated|nothing to do with|no need|wrong|not needed|not necessary",
    cues.BROKEN:
        "not work|not working|is broken|it broke|it breaks|now fails|now broken|not fix|not fixed|not help"
        "|nothing happens|nothing changed|no difference|no effect|is gone|not compile|^ nothing"
        "|have broken|broke the|stopped working|anymore|regression|not show|not showing|not load"
        "|not do anything|not doing anything|no change"
        "|not look to|i do not see",
    cues.PERSISTS:
        "still not|still no|still fails|still failing|still broken|still do not|still the same|still see"
        "|still get|still getting|still seeing|still there|still shows|still happens|still can not"
        "|still crashes|same error|same problem|same issue|it is still|it still|is worse|it worse"
        "|failed again|fails again|failing again|broken again|broke again|wrong again|happened again"
        "|same result|same results|same thing $|same as before",
    cues.DISLIKE:
        "i do not like|i hate|not a fan|i dislike|ugly|yuck|gross|hacky|a hack|overkill|overengineered"
        "|over-engineered|overcomplicated|too verbose|too complicated|too complex|too long|too much|too many"
        "|terrible|horrible|awful|nonsense|garbage|stupid|dumb|a mess|useless|pointless|unnecessary|look bad"
        "|is bad|i do not love|sucks|is too|is to much|look too|i do not need|not useful|not so useful"
        "|not helpful|is confusing|look weird|look off|is sloppy|is lazy"
        "|too big|too small|too slow|too fast|too wide|too narrow|too vague|too generic|is wasteful|is silly"
        "|is redundant|is not good|not great|not ideal|not happy",
    cues.ANNOYED:
        "ugh|argh|wtf|ffs|omg|damn|dammit|jesus|seriously|come on|fuck|shit|bullshit|sigh|^ again $",
    cues.DOUBT: "^ but|^ wait|^ however|^ i mean|though|i do not think|actually|to be clear|to clarify",
    cues.ADVICE: "you need to|you should|you have to|you will need to|you will have to",
    cues.DIRECT: "^ use|^ run|^ try|^ only|^ keep|^ put|^ read|you can use|^ reuse|^ stick|make sure",
    cues.RULE:
        "from now on|from here on|going forward|in future|^ in the future|^ next time|next time $"
        "|for future reference|as a rule|rule of thumb|henceforth|^ remember $|^ remember it|house rule"
        "|every time you|whenever you|each time you|any time you|anytime you|under no circumstances"
        "|at all times|^ new rule|^ rule $|in all future|for all future|standing rule|general rule"
        "|make it a habit|principle is|directive is|policy is|philosophy is|note for the future"
        "|^ for the future|to your memory|remember for|^ remember i|^ remember we|from it point"
        "|moving forward",
    cues.TASTE:
        "i prefer|we prefer|^ prefer|my preference|i would prefer|i would rather|i like my|i like to"
        "|i like it when|^ call me|i always|i never|i generally|i usually",
    cues.CUSTOM:
        "^ we use|it repo uses|the repo uses|it repo we|^ in it repo|in it repo $|in our repo|our convention"
        "|convention is|our policy|our standard|our style|our team|team uses|we only use|we do not use"
        "|^ here we|^ remember to|the rule is|our workflow|^ we keep|^ we write|^ we put|^ we name"
        "|^ only use|how we do|we is using|we standardized|we standardised",
    cues.CONDUCT:
        "ask me before|ask before|ask me first|check with me|confirm with me|wait for my|your answers"
        "|your replies|your responses|your messages|your summaries|your explanations|be concise|be brief"
        "|be more concise|be less verbose|reply in|respond in|answer in|talk to me|speak to me",
    cues.EVERYWHERE:
        "everywhere|every time $|each time $|wherever possible|whenever possible|where possible"
        "|wherever we can|whenever we can|wherever you can|when possible|in general|^ by default|for all new"
        "|for any new|any new|before every|after every|before each|after each|every commit|each commit"
        "|every pr|before you commit|before committing|before pushing|before you push|^ when writing"
        "|^ when you write|^ when you add|^ when you make|^ when you change|^ when adding|in the future $"
        "|done each|done every|every release|each release|every change|each change|every task|each task"
        "|to claude.md|to agents.md|in claude.md|in agents.md|as we go",
    cues.PASSING:
        "for now|it time|yet|right now|for the moment|it once|today|for it one|for it task|for it pr"
        "|at the moment|in it case|temporarily|later",
})  # fmt: skip
_LONGEST = 5
# A run of words is looked up only if it opens as some phrase does. A phrase of one word opens with itself.
_OPENINGS = frozenset(" ".join(phrase.split(" ", 2)[:2]) for phrase in _PHRASES)
_STARTS = frozenset(opening.partition(" ")[0] for opening in _OPENINGS)
_HEDGES = _SUPPOSING | _CHECKING
_PLACED = frozenset(("not", "always", "never", "still"))
# Every other word stands for itself, unless it has an apostrophe or is stretched.
_SPECIAL = _SOFTENERS | {*_SAME_AS, "ever", "already", ""}
_STRETCHED = ("noo", "ugh", "ugg", "arg", "arr")
_PIVOTS = _JOINERS | {"actually", "wait"}


def find(sentence: str) -> set[str]:
    """Return the kinds of cue in one sentence."""
    found: set[str] = set()
    parts = clauses(sentence)
    if not parts:
        return found
    question_mark = "?" in sentence[-4:]
    asking = False
    for index, clause in enumerate(parts):
        asking = (
            (asking and clause != ["but"]) or _asks(clause) or (question_mark and index == len(parts) - 1)
        )
        marked = ["^", *clause, "$"]
        kinds = _phrases(marked) | _shapes(marked, index)
        if index and cues.FORBID in kinds and found <= {cues.DOUBT, cues.DIRECT, cues.ASSENT, cues.TASK}:
            kinds = kinds - {cues.FORBID} | {cues.LIMIT}  # "Write it, but don't commit."
        if clause[0] == "stop" and len(clause) > 2 and clause[1] in ("the", "all", "my", "both"):
            kinds.discard(cues.FORBID)  # "Stop the server" is a job.
        if _verb(marked) in _BUILDING:
            kinds.add(cues.TASK)
        if cues.TASK in kinds:
            kinds &= cues.IN_A_TASK
        if asking:
            request = clause[0] in ("can", "would") and clause[1:2] in (["you"], ["we"])
            request = request or cues.SUGGESTS in kinds
            kinds &= cues.IN_A_REQUEST if request else cues.IN_A_QUESTION
        found |= kinds
    if parts[0][0] in ("when", "after", "before", "once") and _sets_a_routine(parts):
        found |= {cues.EVERYWHERE, cues.ADVICE}
    if parts[0][0] == "if":
        found.discard(cues.EVERYWHERE)
    if cues.OUGHT in found and cues.DOUBT in found and found.isdisjoint((cues.TASK, cues.DENIAL)):
        found.add(cues.CONTRAST)  # "It is on the left, but it should be on the right."
    if question_mark and parts[-1] in _TAGS:
        found -= {cues.CUSTOM, *cues.DESCRIPTIVE}
    elif not _SUPPOSING.isdisjoint(parts[0][:2]):
        found -= cues.DESCRIPTIVE
    return found | _manner(sentence)


def _sets_a_routine(parts: list[list[str]]) -> bool:
    """Whether "when ..." goes on to a step of the work: "when a task is done we should commit"."""
    words = [word for clause in parts for word in clause]
    return any(word in _ROUTINES and before in ("should", "always") for before, word in zip(words, words[1:]))


def _verb(marked: list[str]) -> str:
    """Return what a request asks for: "add" in "can you add a flag"."""
    at = 1
    while marked[at] in _LEADS_IN:
        at += 1
    return marked[at]


def _manner(sentence: str) -> set[str]:
    """Find the cues in how a sentence is typed, which reducing it to plain words loses."""
    words = sentence.replace(",", " ").replace(".", " ").replace("!", " ").split()
    shouted = not _SHOUTED.isdisjoint(words)
    found = {cues.ANNOYED} if shouted or any(map(sentence.__contains__, _EXASPERATED)) else set()
    if words and words[0].lower() in _AGREEING:
        found.add(cues.ASSENT)
    if "now " in sentence[:16].lower() and any(word.endswith(_NEGATED) for word in words[1:8]):
        found.add(cues.BROKEN)  # "Now I can't save": it worked until the agent's change.
    return found


def clauses(sentence: str) -> list[list[str]]:
    """Split a sentence into clauses of plain words."""
    sentence = sentence.lower().replace("’", "'").replace("()", "")
    for mark in (" - ", " -- ", "—", "–", "...", "…", ": ", "; ", " (", ") "):
        sentence = sentence.replace(mark, ",")
    found: list[list[str]] = []
    for part in sentence.split(","):
        clause: list[str] = []
        words = _words(part)
        if words and words[0] not in _OPENING_NOISE and _PIVOTS.isdisjoint(words):
            found.append(words)
            continue
        found.append(clause)
        for word in words:
            if word in _JOINERS:
                found.append(clause := [word] if word == "but" else [])
            elif len(clause) == 1 and clause[0] in ("but", "actually", "wait"):
                found.append(clause := [word])
            elif word != "actually" if clause else word not in _OPENING_NOISE:
                clause.append(word)
    return list(filter(None, found))


def _words(part: str) -> list[str]:
    plain: list[str] = []
    stretched = any(map(part.__contains__, _STRETCHED))
    for word in part.split():
        word = word.strip(".!?:;()*_'")
        if not (stretched or word in _SPECIAL or "'" in word):
            plain.append(word)
            continue
        stem, apostrophe, ending = word.partition("'")
        if word in _SAME_AS:
            plain += _SAME_AS[word].split()
        elif ending == "t":
            plain += (_SAME_AS.get(stem[:-1], stem[:-1]), "not")
        elif apostrophe and ending in _ENDINGS:
            plain += (_SAME_AS.get(stem, stem), _ENDINGS[ending])
        elif word == "ever":
            if plain[-2:] == ["do", "not"]:
                plain[-2:] = ["never"]
        elif word == "already" and plain[-1:] in (["i"], ["have"], ["you"]):
            continue
        elif word and word not in _SOFTENERS:
            plain.append(_unstretched(word))
    return plain


def _unstretched(word: str) -> str:
    """Read "nooo" as "no" and "arrggghh" as "argh"."""
    if word.startswith(_STRETCHED):
        short = "".join(dict.fromkeys(word))
        if short in ("no", "ugh", "argh") and word != "noon":
            return short
    return word


def _asks(clause: list[str]) -> bool:
    if clause[0] == "do":
        # "do we", "didn't I" ask; "do it" and "do not" order.
        return any(word in ("i", "you", "we") for word in clause[1:3])
    if clause[:3] in (["what", "i", "meant"], ["how", "many", "times"]):
        return False
    if clause[0] in ("should", "have", "is", "will"):
        return not _SUBJECTS.isdisjoint(clause[1:3])
    if clause[0] in ("which", "where", "who"):
        return not _ASKING.isdisjoint(clause[1:3])  # Otherwise it goes on from what came before.
    return clause[0] in _ASKING


def _phrases(marked: list[str]) -> set[str]:
    """Look up each run of words. Harmless phrases are blanked in `marked`, so that nothing matches inside."""
    hits = []
    for start, word in enumerate(marked[:-1]):
        if word in _STARTS:
            longest = _LONGEST if f"{word} {marked[start + 1]}" in _OPENINGS else int(word in _PHRASES)
            if longest:
                for end in range(start + 1, min(start + longest, len(marked)) + 1):
                    for kind in _PHRASES.get(" ".join(marked[start:end]), ()):
                        hits.append((start, end, kind))
    if not hits:
        return set()
    blank = {at for start, end, kind in hits if kind == cues.HARMLESS for at in range(start, end)}
    for at in blank:
        marked[at] = "_"
    supposed = _supposed_from(marked)
    return {
        kind
        for start, end, kind in hits
        if blank.isdisjoint(range(start, end)) and (start < supposed or kind in cues.IN_A_SUPPOSITION)
    }


def _supposed_from(marked: list[str]) -> int:
    """Return the place of "if" or "check that". What follows is supposed, not stated."""
    if _HEDGES.isdisjoint(marked):
        return len(marked)
    for at, word in enumerate(marked):
        if word in _SUPPOSING and marked[at + 1] != "possible":
            return at
        if word in _CHECKING and marked[at - 1] not in ("it", "the", "a"):
            return at
    return len(marked)


def _shapes(marked: list[str], index: int) -> set[str]:
    """Find the cues that are a matter of word order."""
    found = set()
    first, second = marked[1], marked[2]
    if first == "no" and index == 0:
        found.add(cues.NO if second in _AUXILIARIES or second in _AFTER_NO else cues.BAN)
    elif first == "no" and second != "$" and len(marked) < 7:
        found.add(cues.BAN)
    if second == "need":
        found.discard(cues.BAN)
    if index == 0 and (first in _OBJECTING or (first, second) == ("i", "mean")):
        found.add(cues.OBJECTS)
    if first == "not" and second != "$":
        found.add(cues.REPLACE)
    if marked[-2] == "again" and _verb(marked) in ("remove", "delete", "drop"):
        found.add(cues.UNDO)
    if first in ("use", "run", "call", "try") and not {"instead", "rather"}.isdisjoint(marked):
        found.add(cues.REPLACE)
    if first == "you" and _tells_a_deed(marked):
        found.add(cues.DEED)
    if _PLACED.isdisjoint(marked):
        return found
    for at, word in enumerate(marked):
        if word in _SUPPOSING and at > 1:
            break
        if word == "not" and 1 < at < _supposed_from(marked):
            found.add(_negation(marked, at))
        elif word == "still" and index < 2 and _persists(marked, at):
            found.add(cues.PERSISTS)
        elif word in ("always", "never") and _orders(marked, at):
            found.add(cues.RULE)
        elif word in ("always", "never") and (marked[at - 1] == "should" or marked[at + 1] == "go"):
            found.add(cues.CUSTOM)
    return found - {""}


def _tells_a_deed(marked: list[str]) -> bool:
    """Whether a clause that opens with "you" says what the agent did or is doing."""
    auxiliary = marked[2] in ("is", "have")
    verb = marked[2 + auxiliary]
    return verb not in _NO_COMPLAINT and (
        verb in _PAST or verb.endswith("ing" if marked[2] == "is" else "ed")
    )


def _persists(marked: list[str], at: int) -> bool:
    """Whether this "still" reports a fault that has not gone, unlike "we still need" or "it will still"."""
    foreseen = marked[at - 1] in ("will", "would", "should", "can", "might", "to")
    return not foreseen and marked[at + 1] not in _STILL_WANTED and at < _supposed_from(marked)


def _negation(marked: list[str], at: int) -> str:
    before, after = marked[at - 1], marked[at + 1]
    if before == "do" and marked[at - 2] in ("^", "and", "so"):
        if after == "forget":
            return cues.CUSTOM
        return "" if after in _NOT_FORBIDDING or after in _SUBJECTS - {"it"} else cues.FORBID
    if before == "do" and marked[at - 3 : at - 1] == ["^", "we"] and after not in _NOT_A_HABIT:
        return cues.CUSTOM  # "We don't edit tests to make them pass."
    describes = after in ("so", "too") or after.endswith("ly")  # "A key not currently used" replaces nothing.
    if describes or before in ("is", "do", "have", "will", "can"):
        return "" if marked[at - 2] in ("i", "^") else cues.NEGATION
    return "" if before in _AUXILIARIES or before in ("us", "you", "rather") or after == "$" else cues.REPLACE


def _orders(marked: list[str], at: int) -> bool:
    """Whether this "always" or "never" gives an order, unlike "it always fails" or "we never tested it"."""
    verb = marked[at + 1]
    described = verb.endswith(("ed", "s")) and not verb.endswith(("ss", "eed", "us", "embed"))
    if verb in _NOT_ORDERS or described or verb in ("get", "see", "look", "hit", "ran", "made", "forget"):
        return verb == "forget" and marked[at - 1] == "^"
    if marked[at - 1] == "and" and marked[1] in ("it", "the"):
        return False  # "It should stay below and never overlap" is about the product.
    return marked[at - 1] in _BEFORE_A_RULE or " ".join(marked[max(at - 2, 0) : at]) in _BEFORE_A_RULE
