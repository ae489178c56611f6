"""The one reader of what a text advises, forbids and requires.

It reads a lesson or a line of an instruction file, one sentence at a time. Each command and path is first
replaced by a mark, so that only the prose around it decides its role.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lessonbook.text import commonness, language, tokens, wordlists
from lessonbook.text.signature import names_cause

_LONGEST_TEXT = 4000
_COMMAND, _PATH, _OTHER = "\x01", "\x02", "\x03"
_MARK = "[\x01-\x03]"
_FOR, _AGAINST, _FAILS, _LATER = "for", "against", "fails", "later"

# Chinese, and English phrases, are first put into the few words that the patterns below know.
_CHINESE = (
    (r"(?:在|每次)?(\x01|提交|推送|结束|完成)(?:代码)?\s*之?前", r" before \1, "),
    (r"不要|不能|不得|不准|不许|不用|禁止|严禁|避免|请?勿|而不是|而非|不是|别", " never "),
    (
        r"(?:手动|直接)?(?:修改|编辑|改动)(?:(\s*\x02)\s*(?:目录|文件夹)?(?:[下中里]的?)?(?:文件)?)?",
        r" edit \1 ",
    ),
    (r"[改使]?用|运行|执行|跑", " use "),
    (r"再|直接|请|应该|必须|一定要|务必|先|要|总是|一律", " "),
    (r"如果|时|目录", " if , "),
    (r"会?(?:失败|报错)", " fails "),
    ("提交", " commit "),
    ("推送", " push "),
    ("结束|完成", " finishing "),
    ("或者?", " or "),
    ("[，、]|和", " , "),
)
_PHRASES = (
    (r"\b(?:dont|not|never) (?:ever )?(?:forget|fail|neglect) to\b", "always"),
    (r"\b(?:dont|not|never) (?:ever )?(?:skip|omit)\b(?!.*hooks (?:with |\()\x01)", "always run"),
    (
        r"\b(?:instead of|rather than|in place of|in favou?r of|no longer)\b",
        "not",
    ),
    (r"\bunder no circumstances(?: should you)?\b", "not"),
    (r"\b(?:only use|use only)(?= \x01)|(?<=, )only(?= \x01$)", "use"),
    (r"\b(?:destructive|dangerous) (?:git )?(?:commands|operations),? (?:like|such as|\((?:e\.g\.,?)?)", ""),
    (r"\b(?:skip|bypass) (?:the )?(?:git |pre-commit )?hooks (?:with |\()(?=\x01)", "use "),
    (r"^(?:only (commit|push) (?:if|after|when)|(commit|push) only (?:if|after|when))", r"never \1\2 until"),
    (r"^first,? run \x01", "run \x01 first"),
    (r"\b(?:when(?:ever)?|if) \x02 (?:changes|(?:is|has) (?:changed|modified|edited))", "after editing \x02"),
    (r"\bmake (?:any )?changes to\b", "edit"),
    (r"(\b(?:prefer|favou?r|choose)\b[^;]*?) over\b", r"\1 not"),
    (r"\bprior to\b", "before"),
    (r"^no[,!] ", ""),
    (r"\bat the end of (?:every|each|the|an?|your) (?:task|turn|session)\b", "before finishing"),
    (r"\bwrite (?:in)?to(?= \x02)", "edit"),
    ("[❌🚫⛔✗✘]\ufe0f?", "; never "),
    ("[✅✓✔]\ufe0f?", "; use "),
    (
        r"\b(?:when|once) (?:youre |you are )?(?:done|finished)(?: with [\w ]{1,20}?changes)?",
        "before finishing,",
    ),
    (r"\bpre-(commit|push|pr) (?:checklist|checks?|verification|steps)\b(?: \(\w+\))?", r"before \1"),
    (r"\b(?:run|start) (?:the|all|an?) [a-z -]{1,30} \((\x01)\)", r"run \1"),
    (r"\brun [a-z -]{1,30} (before [a-z ]{1,30}) \(\x01\)", "run \x01 \\1"),
    (r"^[a-z -]{1,30}(?: \((\x01)\) must pass|must pass \((\x01)\))", r"\1\2 must pass"),
    (r"\b(?:commit|push) with (?=\x01)", "use "),
    (r"\b(?:is|are) read.only\b|(?<=\x02 )(?:is|are) off.limits", "must not be edited"),
    (r"\b(?:in|for|on|inside|within|across) (?:this|the|our) (?:repo\w*|project|codebase|monorepo)\b", ""),
    (r"\b(?:under|in|for) any (?:circumstances?|case|reason)\b|\bat all(?: times| costs)?\b", ""),
    (
        r"\b(?:for|to (?:add|install|manage)) (?:everything|(?:all )?(?:\w+ )?"
        r"(?:package\w*|dependenc\w+|installs?|scripts|commands)(?: management)?)\b",
        "",
    ),
)
GLOBS = {
    "Python": "*.py", "Rust": "*.rs", "Go": "*.go", "TypeScript": "*.{ts,tsx}", "Ruby": "*.rb",
    "Java": "*.java", "Swift": "*.swift", "PHP": "*.php",
}  # fmt: skip
# Prose that stands for a command or a glob.
_SPELLED_OUT: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (
        r"(?i)\b(never|not|don['’]t)(\**) (?:directly )?push (?:directly |straight )?to (?:the )?"
        r"`?(main|master)(?![\w/-])`?(?: branch)?",
        r"\1\2 `git push origin \3`",
    ),
    (r"`(\.\w{1,8})`(?= files?\b)", r"`*\1`"),
    (r"`([\w.-]+)`(?= (?:directory|folder)\b)", r"`\1/`"),
    (rf"\b(?:{'|'.join(GLOBS)})(?= files?\b)", lambda name: f"`{GLOBS[name[0]]}`"),
)
_NEGATION = rf"\b(?:{'|'.join(sorted(language.negations('advice')))})\b"
_FILLERS = (
    r"(?:[ ,:]+(?:ever|use|using|run|running|call|calling|invoke|execute|executing|do|try|pass|plain|bare|raw"
    r"|an?|the|directly|commands?|these|following|like|allowed|permitted|to))*[ :]*"
)
_VERB = r"\b(?:(?:re-?)?run|use|try|prefer|call|execute|always|with|via|using|fix|worked|solution)\b"
_CONDITION = (
    r"\b(?:if|when(?:ever)?|while|unless|except|until|only|once|during|after|before|without"
    r"|in|inside|outside|under|on|for|from|against|sparingly|optionally|consider(?= run| us)|may|can|could"
    r"|where(?:ver)?|usually|normally|generally|typically|ideally|sometimes|provided|besides|other than"
    r"|as (?:long as|needed|necessary|appropriate)|together|simultaneously|concurrently|same time)\b"
)
_FAILURE = r"(?:fail|error|crash|hang|break|broke|cannot|cant|does not|doesnt)"
_BANNED = r"(?:forbidden|banned|prohibited|disallowed|off.limits|(?:not|never) (?:allowed|permitted|be \w+))"
_BREAK = r"[;,()]| - |\b(?:but|because|since|so|and(?= never| dont| do not| always| not))\b"
_REASON = (
    r"(?: - |[;:(,] ?)(?:it|its|they|this|these|that|which|ci (?:will|fails))\b.*"
    r"|\b(?:because|since|otherwise)\b.*"
    rf"| - (?!{_CONDITION}|.*(?:\x01|\b(?:only|unless|except|if|when|fine|ok|allowed)\b)).*"
)
_HANDS_OFF = (
    r"(?: (?:ever|manually|directly|be|\w+ or))* (?:hand.)?(?:edit|modif|chang|touch|overwrit|alter)\w*"
    r"(?:\)(?=:))?"
)
_ANY_FILES = (
    r"(?:[ ,:(/]|\b(?:n?or(?: (?:edit|modify|change|touch|delete|commit))?|and|any|anything|the"
    r"|generated|vendored|(?:lock ?)?files?|code|in|inside|under|within"
    r"|by hand|directly|manually|yourself|folder|directory|it|them|these)\b|\x02)*"
)
_EDITS = (
    r"\b(?:after|when(?:ever)?|if) (?:you |making |any |every |each |all |a \w+ of )*(?:code |source )?"
    r"(?:edit|chang|modif|touch|updat)\w*(?: (?:to|of|in|under|any|an?|the|files?|code|anything))*"
    r"((?:[ ,]*(?:or |and )?\x02)*)(?: files?)?(?= ?(?:[,:;(]|$|(?:always )?run))"
)
# What a step may have to come before, in prose. The empty command is the end of the turn.
_OCCASIONS = (
    (r"(?:creat\w+ an? )?commit(?:s|ting)?", "git commit"),
    (r"push(?:es|ing)?", "git push"),
    (r"(?:(?:open|creat|submit|rais)\w* (?:an? |the |any |your )?)?(?:prs?|pull requests?)", "gh pr create"),
    (
        r"finish\w*|done|stop(?:ping)?|hand\w* (?:off|back|over)|end\w* (?:your|the|a) turn|complet\w+"
        r"|wrap\w* up"
        r"|(?:declar|claim|mark|consider|call|report|say)\w* (?:\w+ ){0,3}(?:done|complete|finished|success)",
        "",
    ),
)
# What may follow an occasion. Anything else narrows it: "committing to a design", "pushing a tag".
_AFTER_OCCASION = (
    r"(?: (?:an?|the|any\w*|your|all|new|code|changes?|work|it|files?|task|turn|session|branch|commits?|prs?"
    r"|following|to (?:the )?(?:remote|origin|git|github|gitlab|repo\w*)))*"
    r" ?(?:$|[,:;(/\x01]|- |(?:or|and|run|always|make|must|you|without|until|unless|before|ensure|use"
    r"|to (?:catch|ensure|make|avoid|verify|check|keep|prevent|confirm|validate|format|fix|be|see))\b)"
)
# What may follow a forbidden command. Anything else narrows it: "never use X to read files".
_AFTER_BAN = (
    r"(?:[ /]|\bn?or\b)*(?:$|[;:,.()]|- |(?:here|directly|again|ever|anywhere|instead|yourself|manually|alone"
    r"|commands?|flag|because|since|use|run|is|are|must|should|and (?:never|not|dont|do|always|use|avoid))\b)"
)
_NO_STEP = (
    r"\b(?:will|automatically) run \x01|\b(?:either|whichever|(?:one|any) of)\b[\w ]*:? ?\x01"
    r"|\bor (?:(?:else|just|run|use|at least) )+\x01|\(or\b|, or \x01"
)
_CONTRASTS = r"|n't|\b(?:instead|than|over|place|favou?r)\b"
_PUNCTUATION = ",.;:!?)"


class Mention(NamedTuple):
    """A command that a text speaks for or against.

    outright  Whether that holds always, with no "if", "on main" or "fails".
    instead   For a forbidden command, the one that is advised in its place.
    """

    command: str
    outright: bool
    instead: str = ""


class Step(NamedTuple):
    """`command` must come before `before`; or, if that is empty, before finishing with `edited` changed."""

    command: str
    before: str = ""
    edited: str = ""


class Advice(NamedTuple):
    """What a text says. `hands_off` are the paths not to edit, with "" for files that it does not name."""

    advises: list[Mention]
    forbids: list[Mention]
    steps: list[Step]
    hands_off: list[str]
    commands: list[str]


def read(text: str) -> Advice:
    """Read a text. A heading or lead-in goes in front, with a colon: "Before every commit: `make lint`"."""
    advice = Advice([], [], [], [], [])
    paths: list[str] = []
    for prose, spans in _sentences(text):
        sentence = _Sentence(prose, spans)
        advice.commands.extend(sentence.with_mark(_COMMAND))
        advice.advises.extend(sentence.advised())
        advice.forbids.extend(sentence.forbidden())
        advice.steps.extend(sentence.steps())
        advice.hands_off.extend(sentence.hands_off(paths))
        paths = sentence.subject()
    if others := [each.command for each in advice.advises if not advice.steps]:
        advice.forbids[:] = [each._replace(instead=each.instead or others[0]) for each in advice.forbids]
    return advice


def has_condition(text: str) -> bool:
    """Whether a text says when or where it holds."""
    return any(_is_conditional(re.sub(_REASON, "", prose)) for prose, _ in _sentences(text))


def _is_conditional(prose: str) -> bool:
    return bool(re.search(rf"{_CONDITION}|\b{_FAILURE}", prose))


def refused_tools(summary: str, correct: str = "") -> list[str]:
    """The terms of the tools that a lesson speaks against, be they commands or not: "Postgres, not MySQL"."""
    # Every lesson that is indexed comes here, and most refuse nothing.
    if not correct and summary.isascii() and not re.search(_NEGATION + _CONTRASTS, summary.lower()):
        return []
    text = _plain((correct or summary)[:_LONGEST_TEXT])
    refusal = _NEGATION + r"((?: [^ ,;]+){1,4})"
    against = " ".join([summary if correct else "", *re.findall(refusal, text)])
    tools = [term for term in tokens.terms(against) if commonness.is_tool(commonness.weight(term))]
    advised = tokens.terms(re.sub(refusal, " ", text)) if tools else []
    return [term for term in tools if term not in advised]


def _plain(prose: str) -> str:
    prose = re.sub(r"['’*]|\b__?|__?\b", "", prose.lower())
    prose = re.sub(r"[—–]| --? ", " - ", prose).replace("；", ";").replace("：", ":")
    for pattern, words in () if prose.isascii() else _CHINESE:
        prose = re.sub(pattern, words, prose)
    prose = " ".join(prose.split())
    for pattern, words in _PHRASES:
        prose = re.sub(pattern, words, prose)
    return " ".join(prose.split())


def _sentences(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each sentence's prose with marks in it, and what the marks stand for."""
    spans: list[str] = []
    marked, text = "", re.sub(_MARK, "", text[:_LONGEST_TEXT])
    for pattern, written in _SPELLED_OUT:
        text = re.sub(pattern, written, text)
    for at, part in enumerate(re.split(r"`+([^`\n]{1,300})`+", text)):
        if at % 2:
            spans.append(part.strip().removeprefix("$ "))
            marked += _mark_of(spans[-1], marked[-12:])
        else:
            marked += _mark_unquoted(part, spans)
    for sentence in re.split(r"(?<!e\.g)(?<!i\.e)[.!?]\**(?:\s|$)|[。！\n]", marked):
        count = len(re.findall(_MARK, sentence))
        yield _plain(sentence), spans[:count]
        del spans[:count]


def _mark_of(span: str, before: str) -> str:
    first, _, rest = span.partition(" ")
    is_run = bool(re.search(r"(?i)\b(?:run|running|execute)\W*$", before))
    if not span or names_cause(span) or " = " in span or re.match(r"[\w.]+\(", span):
        return _OTHER
    if not rest and re.search(r"[/*]|\.[A-Za-z]|^[A-Z][a-z]+file$", span) and not re.search(r"[():=]", span):
        is_script = span.endswith(".sh") or (span.startswith("./") and not re.search(r"\.\w+$|[/*]$", span))
        is_edited = re.search(r"(?i)edit|modif|chang|touch", before)
        return _COMMAND if is_run or (is_script and not is_edited) else _PATH
    if (
        commonness.is_program(first)
        or first == "--no-verify"
        or (rest and re.match(r"[A-Z_]+=|[\w./-]*/", first))
    ):
        return _COMMAND
    is_name = re.fullmatch(r"[a-z][a-z\d_-]*", first) and first not in wordlists.members("code_keywords")
    return _COMMAND if is_name and (rest or is_run) else _OTHER


def _mark_unquoted(prose: str, spans: list[str]) -> str:
    """Mark the commands and paths that are written without backticks."""
    prose = re.sub(r"(?i)\bforce[- ]push(?:es|ing)?\b(?! \w*ly)", "git push --force", prose)
    words, at = re.split(r"([^\S\n]+|\n|[^\x00-\x7f’]+)", prose), 0
    while at < len(words):
        word, end = words[at].lstrip("('\"").rstrip(_PUNCTUATION + "'\""), at + 1
        is_command = commonness.is_program(word, ("plain",)) or word.startswith(("./", "--no-verify"))
        if not is_command and commonness.is_program(word):
            before, after = "".join(words[max(0, at - 2) : at]).lower(), "".join(words[end : end + 2])
            is_command = before in ("run ", "use ", "running ", "using ") or after.startswith(" -")
        while is_command and words[end : end + 1] == [" "] and _continues(words[end - 1], words[end + 1]):
            end += 2
        if is_command or re.fullmatch(r"(?!/$)[\w.*/-]*(?:/|/\*+|[\w*]\.[a-z]{2,5})|\.env", word):
            written = "".join(words[at:end])
            span = re.sub(r"^[('\"]+|(?<=[^ ./])[,.;:!?)'\"]+$|(?<=[./])[,;:!?)]$|(?<=\w/)\.$", "", written)
            spans.append(f"git {span}" if span.startswith("--") else span)
            words[at:end] = [written.replace(span, _COMMAND if is_command else _PATH, 1)]
        at += 1
    return "".join(words)


def _continues(previous: str, word: str) -> bool:
    bare = word.lower().strip(_PUNCTUATION).replace("'", "")
    return bool(word) and not (
        previous.endswith((*_PUNCTUATION, "'", '"'))
        or bare in wordlists.members("command_ends")
        or re.match(rf"{_FAILURE}|{_CONDITION}$|\(", bare)
    )


def _is_under_warning(lead: str) -> bool:
    """Whether a label such as "Anti-patterns:" or "Mistake:" says that the wrong way follows."""
    labels = re.split(r"\b(?:fix|right|good|solution|instead)\b", lead)[-1].split(":")[:-1]
    warnings = language.negations("label") | {"mistake", "patterns", "common"}
    return any((words := re.findall(r"\w+", label)) and warnings.issuperset(words) for label in labels)


class _Sentence:
    """One sentence, with the role of each span in it."""

    def __init__(self, prose: str, spans: list[str]) -> None:
        self.prose, self.spans = prose, spans
        self.places = [found.start() for found in re.finditer(_MARK, prose)]
        self.roles: list[str] = []
        for previous, place in zip([-1, *self.places], self.places):
            self.roles.append(self._role(prose[previous + 1 : place], prose[place + 1 :]))
        # A reason is no condition: "Never run X; it hangs in CI".
        self.order = re.sub(_REASON, "", prose)

    def with_mark(self, mark: str, start: int = 0, end: int = 2 * _LONGEST_TEXT) -> list[str]:
        pairs = zip(self.spans, self.places)
        return [span for span, at in pairs if self.prose[at] == mark and start <= at < end]

    def _with_role(self, *roles: str) -> Iterator[tuple[str, int, str]]:
        for span, at, role in zip(self.spans, self.places, self.roles):
            if role in roles and self.prose[at] == _COMMAND:
                yield (f"git {span}" if span.startswith("--") else span), at, role

    def _role(self, lead: str, after: str) -> str:
        # In "X is not allowed, use Y" the ban is on X.
        lead = re.sub(rf"^ (?:is|are|must|should) (?:strictly )?{_BANNED}", ";", lead)
        clause = re.split(_BREAK, lead)[-1]
        if re.search(_NEGATION + _FILLERS + "$", lead) or re.fullmatch(rf"\W*{_BANNED}[\w ]*: ?", lead):
            return _AGAINST
        if re.match(rf"(?:[ ,]|and|or|\x01)*(?:(?:is|are|must|should) (?:strictly )?){_BANNED}", after):
            return _AGAINST
        if re.match(" " + _FAILURE, after) or _is_under_warning(lead):
            return _FAILS
        if self.roles and re.fullmatch(r"(?:[ ,/+&]|\b(?:and|n?or|then)\b)*", lead) and self.roles[-1]:
            # "Before X, Y must pass" is no list.
            return _FOR if re.match(" (?:must|should|has to) ", after) else self.roles[-1]
        if re.search(r"\bbefore(?: (?:you|any|every|each|an?|run|running|using|calling|doing))* $", lead):
            return _LATER
        if re.search(r"\b(?:without|until|unless)(?: (?:first|you|have|run|running))* $", lead):
            return _FOR if re.search(_NEGATION, self.prose[: -len(after) - 1]) else ""
        if re.search(_NEGATION, clause):
            return _FAILS if re.search(r"\b(?:with|via|using) $", clause) else ""
        if (
            re.search(r"\b(?:if|when\w*|while|after|once)(?: you)? \w+ $", clause)
            and "run " not in clause[-4:]
        ):
            return ""
        is_advised = (
            re.search(_VERB + r"(?: (?!if|when|after|you)\w+){0,2}[ :]*$", clause)
            and not re.search(rf"\b(?:if|when|after|once) (?:you|we) \w+ $|{_FAILURE}\w* with $", clause)
        ) or re.match(
            r"(?:[ ,]|and|\x01)*(?:(?:must|should|has to) (?:pass|succeed|be run)|is required|passe?s?\b)",
            after,
        )
        is_listed = re.search(r"\b(?:before|after)\b[^:]*: ?$|\b(?:needs|requires) $", lead)
        return _FOR if is_advised or is_listed else ""

    def advised(self) -> list[Mention]:
        # "Run X only after Y" says when, and does not offer X as the way out.
        return [
            Mention(span, not re.match(rf" (?:{_CONDITION}|with|yourself)", self.prose[at + 1 :]))
            for span, at, _ in self._with_role(_FOR)
        ]

    def forbidden(self) -> list[Mention]:
        if self._needs_step():
            return []
        instead = next((span for span, _, _ in self._with_role(_FOR)), "")
        always = not _is_conditional(self.order)
        # What follows a list of commands bears on all of them.
        ends = rf"(?=((?:(?:[ ,/]|\b(?:n?or|and)\b)*{_MARK})*))\1{_AFTER_BAN}"
        return [
            Mention(span, always and role == _AGAINST and bool(re.match(ends, self.prose[at + 1 :])), instead)
            for span, at, role in self._with_role(_AGAINST, _FAILS)
        ]

    def _needs_step(self) -> re.Match[str] | None:
        """The Y of "never Y without X"."""
        pattern = rf"{_NEGATION}{_FILLERS}([^,;]*?) (?:without|until|unless|before)\b[\w ]{{0,24}}\x01"
        return re.search(pattern, self.order)

    def steps(self) -> list[Step]:
        required = [(span, at) for span, at, _ in self._with_role(_FOR)]
        # A choice of steps is no one step, and "the hook will run X" is not the agent's.
        is_choice = any(re.match(r"[ ,(]*(?:/|or\b)", self.prose[at + 1 :]) for _, at in required)
        if is_choice or re.search(_NO_STEP, self.order):
            return []
        if found := self._needs_step():
            required = [(span, at) for span, at, _ in self._with_role(_FOR, _LATER) if at >= found.end() - 1]
            later = self._occasions(found.start(1))
        elif re.search(_NEGATION, re.split(r"\x01", self.order)[0]):
            return []
        elif found := re.search(r"\bbefore ", self.order):
            later = self._occasions(found.end())
        elif found := re.search(
            r"\x01 first,? (?:and )?then (?:run )?(\x01)|(\x01) (?:needs|requires) \x01", self.order
        ):
            place = max(found.start(1), found.start(2))
            later, required = (
                self.with_mark(_COMMAND, place, place + 1),
                [x for x in required if x[1] != place],
            )
        else:
            later = []
        edits = re.search(_EDITS, self.order)
        rest = self.order
        for part in filter(None, (found, edits)):
            rest = rest.replace(part[0], " ")
        globs = self.with_mark(_PATH, *edits.span(1)) if edits else []
        if re.search(f"{_CONDITION}|{_PATH}", rest) or (globs and any(later)) or (found and not later):
            return []
        return [
            Step(span, before, glob)
            for span, _ in required
            for before in later or ([""] if edits else [])
            for glob in globs or [""]
        ]

    def _occasions(self, at: int) -> list[str]:
        """The commands that the words from here on name: "committing or pushing"."""
        small = (
            r"(?:[ ,/]|\b(?:or|and|you|youre|are|your|any|every|each|an?|the|run|running|using|making)\b)*"
        )
        names = "|".join(f"({pattern})" for pattern, _ in _OCCASIONS)
        found: list[str] = []
        while word := re.compile(rf"{small}(?:(?:{names})\b(?={_AFTER_OCCASION})|(\x01))").match(
            self.prose, at
        ):
            kind = (word.lastindex or 0) - 1
            if kind < len(_OCCASIONS):
                found.append(_OCCASIONS[kind][1])
            elif not found or self.roles[self.places.index(word.end() - 1)] in (_LATER, _AGAINST):
                found += self.with_mark(_COMMAND, at, word.end())
            at = word.end()
        return found

    def hands_off(self, earlier: list[str]) -> list[str]:
        found = re.search(rf"{_NEGATION}{_HANDS_OFF}({_ANY_FILES})", self.prose)
        if not found:
            return []
        rest = self.prose[found.end() :]
        is_whole = re.match(r"$|[;).]|- |because|since|as ", rest) or re.search(r"[,:(] ?$", found[1])
        if not is_whole or re.search(r"\b(?:if|when|unless|except|without|until)\b", self.order):
            return [""]
        named = self.with_mark(_PATH, *found.span(1))
        if not named and re.search(r"\bfiles?\b|code", found[1]) and "these" not in found[1]:
            return [""]
        return named or self.subject(found.start()) or earlier or [""]

    def subject(self, end: int = 2 * _LONGEST_TEXT) -> list[str]:
        """The path that a later "it" stands for: the first, but for one that the agent is told to edit."""
        order = re.match(r"\W*(?:edit|change|modify|update) \x02", self.prose)
        return self.with_mark(_PATH, order.end() if order else 0, end)[:1]
