"""The English phrases of each kind of cue, in the plain words of `cues_english.clauses`.

`^` and `$` are the two ends of a clause. A phrase has at most five words, counting those.
"""

from __future__ import annotations

from lessonbook.detect import cues

PHRASES = cues.table({
    cues.HARMLESS:
        "no problem|no worries|no worry|no rush|no thanks|no thank|no need $|no idea|no matter|no biggie"
        "|no objection|no objections|no preference|no hurry|not bad|not sure|not a problem|not a big"
        "|not urgent|never mind|do not worry|not wrong|nothing wrong|nothing is wrong|what is wrong"
        "|something is wrong|something wrong|went wrong|go wrong|goes wrong|not only|why not|or not|not yet"
        "|no longer|can not wait|not important|not matter|not mind|no changes|no errors|no issues"
        "|no more errors|as always|still works|not your fault|not a blocker|not an issue|no further"
        "|no questions|no complaints|i is wrong|i is not right|not anymore|not hesitate"
        "|not if|not when|not see any|not decided|what is not|should be able to|not my",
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
        "|not the same thing|not look good|not how i|not how we|defeats the|not help at all|is off $"
        "|is misleading|is a workaround|fix it properly|do it properly|is the old|^ the other one $",
    cues.BLAME:
        "you forgot|you missed|you broke|you have broken|you ignored|you skipped|you do not|you have not"
        "|you should not|you should have|you keep|you is supposed|you is not|you messed|you screwed"
        "|you made up|you made it up|you hallucinated|you lied|you overwrote|you can not|you still"
        "|you left out|you omitted|you have missed|you have forgotten|you is still|you is missing"
        "|you is overcomplicating|you failed|i do not ask|i never asked|i never said|i do not say"
        "|i do not tell|i do not mean|nobody asked|^ i meant|what i meant|i asked for|i asked you"
        "|without asking|without my|you introduced|you only|i only wanted|i only asked|than i asked"
        "|i do not want it $|i is asking|i is talking about|i is referring|you got it wrong|you lost"
        "|you never|you misinterpreted|you is confusing|you is mixing|you is making"
        "|you miss|you forget|you lose|instead of yours|i is expecting|i expected|not ask for|i gave you"
        "|we broke|you is overthinking|is you not|why do you not|you have got it"
        "|answer the question|answer my question"
        "|i is not talking about|i is not asking|think harder|never happens again|not happen again",
    cues.REMINDER:
        "i told you|i have told you|^ i said|like i said|as i said|i keep telling|how many times"
        "|do not i say|do not i tell|do not i ask|i have said|second time|third time|we agreed"
        "|for the last time|who told you|who asked you|i have asked|do i ask you"
        "|you keep|do i tell you|who said anything",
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
        "|you do not need to|you do not have to|^ no need for",
    cues.CONTRAST: "instead|rather than|as opposed to|supposed to|should have been|should have used",
    cues.SUGGESTS: "why do not you|why do not we|why can not you|can not we|can not you|would not it be",
    cues.OVERLOOKED:
        "there is already|we already have|already exists|already exist|it already|is already|on purpose"
        "|is intentional|^ intentional|is deliberate|for a reason|still needed|still need it|still used"
        "|still in use|exists $|reinvent|root cause|only hides|hides the|papering over|band-aid"
        "|we already|^ i tried it|not exist anymore|not used anymore|we replaced|we removed|we moved to"
        "|we switched|we dropped|we migrated|is generated|is auto-generated|is autogenerated"
        "|is removed in|is renamed|is protected|we have a helper",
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
        "|same result|same results|same thing $|same as before|look the same",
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
        "|^ only use|how we do|we is using|we standardized|we standardised"
        "|we do not care",
    cues.CONDUCT:
        "ask me before|ask before|ask me first|check with me|confirm with me|wait for my|your answers"
        "|your replies|your responses|your messages|your summaries|your explanations|be concise|be brief"
        "|be more concise|be less verbose|reply in|respond in|answer in|talk to me|speak to me"
        "|less verbose|shorter answers|shorter replies|commits myself|will handle the commits|let me commit",
    cues.EVERYWHERE:
        "everywhere|every time $|each time $|wherever possible|whenever possible|where possible"
        "|wherever we can|whenever we can|wherever you can|when possible|in general|^ by default|for all new"
        "|for any new|any new|before every|after every|before each|after each|every commit|each commit"
        "|every pr|before you commit|before committing|before pushing|before you push|^ when writing"
        "|^ when you write|^ when you add|^ when you make|^ when you change|^ when adding|in the future $"
        "|done each|done every|every release|each release|every change|each change|every task|each task"
        "|to claude.md|to agents.md|in claude.md|in agents.md|as we go|after any|before any|with every"
        "|is done with a",
    cues.PASSING:
        "for now|it time|yet|right now|for the moment|it once|today|for it one|for it task|for it pr"
        "|at the moment|in it case|temporarily|later",
})  # fmt: skip
