"""The rules that stand in a user's instruction files and in the hosts' own memory, and their checks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from lessonbook import git
from lessonbook.errors import LessonbookError
from lessonbook.events import SHELL
from lessonbook.files import block, reading
from lessonbook.files.change import display, inside
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.layout import Project
from lessonbook.lesson import Check
from lessonbook.lessons import checks
from lessonbook.store import rules as stored
from lessonbook.store.connection import Store
from lessonbook.text import advice, commonness, markdown, stance, tokens, wordlists
from lessonbook.text.digest import digest
from lessonbook.text.markdown import Item
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

MAX_BYTES = 1_000_000

_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "fish", "powershell", "pwsh")
_ORDERS = (
    r"(?i)\b(?:always|never|must|should|shall|do not|don['’]t|avoid|prefer|required|forbidden)\b"
    r"|不要|不得|禁止|必须|务必|一律|应该"
)
_EXCEPTION = (
    r"(?i)(?<!no )(?<!not )(?<!never )(?<!n['’]t )\b(?:except(?:ions?)?|unless|optional(?:ly)?|alternatively"
    r"|(?:it['’]?s|is|are) (?:also |still )?(?:fine|ok|okay|allowed|acceptable|enough)|also works"
    r"|skip (?:it|this|for|if|when)|(?:can|may) (?:be )?skip\w*|only applies|applies only)\b"
    r"|\bnot (?:apply|needed for|required for)\b|[.;] (?:or|only (?:if|when|for|on|in))\b|除非|例外"
)
# How a statement opens that takes back part of what stands before it.
_AFTERTHOUGHT = r"(?i)\W*(?:(?:the |one |only )*exceptions?(?:\W*:| is\b| to\b)|except\b|unless\b|例外|除非)"
_CONDITIONAL = (
    r"(?i)\W*(?:when|while|if|in|on|for|during|only)\b(?! (?:this repo|general|ai\b|agents|claude))"
    r"|.* only\W*$"
)
_STRUCK = r"~~.{1,999}?~~|<(del|s|strike)>.{1,999}?</\1>"
_LIFTED = r"(?i)\bno longer (?:appl|in force|in effect|enforced|required)|不再适用"
# A title over what is not in force, or not yet.
_RETIRED = (
    r"(?im)\b(?:old|former|previous|legacy|obsolete|deprecated|outdated|retired|archived|proposed|draft"
    r"|examples?|sample)(?: of)?(?: an?)?(?: \w+)? (?:rules?|guidelines|instructions|conventions|workflow)\b"
    r"|(?:^|[(\[])\W{0,4}(?:obsolete|deprecated|outdated|retired|archived?|superseded)\W*$|^~~|已废弃"
)
# In a title, a place limits what stands under it. A topic limits only the steps before a commit or the like.
_PLACES = (
    r"(?i:\b(?:front.?end|back.?end|mobile|ios|android|windows|macos|linux|production|staging)\b)|前端|后端"
    r"|`\w[\w.-]*/[\w./*-]*`|\w/(?![\w/])|\b(?:packages|apps|crates|services|src)/"
)
_TOPICS = (
    r"(?i:\b(?:releas\w+|deploy\w*|publishing|hotfix\w*|migrations?|database|docs|documentation|infra\w*"
    r"|api|server|client|web|ui|adding|upgrading)\b)"
)
# A title or a comment over commands that show what not to do.
_WARNING = (
    r"(?i)\b(?:never|do not|don['’]?ts?|avoid|forbidden|banned|prohibited|disallowed|not allowed|bad|wrong"
    r"|incorrect|deprecated|obsolete|broken|anti.?patterns?|mistakes)\b(?! forget| skip)"
    r"|^\W*(?:not|no|old|before|instead of)(?: this)?\W*$|[❌🚫⛔✗✘]|不要|禁止|错误"
)
_WAY_OUT = (
    r"(?i)\b(?:instead|good|right|correct|better|new|alternative|replacement)\b|✅|^(?:use|do|prefer)\W*$"
)
_FOLDER = r"\bcd ([\w./-]+)|(?:\b(?:[Ii]n|[Ff]rom|[Ii]nside) |\()`([\w./-]+/)`"
_NEVER = r"(?i)\W*(?:you (?:must|should) )?(?:never(?: do)?|do not|don['’]?ts?|avoid)\W*"
_QUALIFIERS = r"(?i)\b(?:if|when|only|optional|or|alternatively|not|good|right|correct|instead)\b|n['’]t|✅"
# An item that is only commands, perhaps after a label and before a remark.
_LISTED = (
    r"(?i)(?P<label>(?:always )?run (?:[\w ]{1,30}(?:: |with |\())?|[\w /-]{1,30}: )?"
    r"(?P<commands>`[^`]+`(?:(?:,| /| and| or| then)+ `[^`]+`)*)(?:$|[.:)]| [-–—(#]| to | (?:must )?pass)"
)
_LIMITS_LISTED = r"(?i)\b(?:if|when|only|instead)\b|` [-–—(] ?(?:or|on|in|for|against|without|during)\b"
# What a table's column makes of its cells, by its title.
_COLUMNS = (
    (
        r"[❌🚫].*|(?:never|do not|don['’]?t|avoid|not|instead of|forbidden|banned|bad|wrong)(?: \w+)?",
        "never ",
    ),
    (r"✅.*|(?:always|do|use|run|prefer|instead|good|right|correct|commands?)(?: \w+)?", "use "),
    (r"when|if|situation|environment|where", "when "),
)


@dataclass
class Rule:
    """One statement of a file, from `line` to `last`. `text` is redacted.

    hosts     The hosts that load its file.
    globs     If it applies only with some files, their globs.
    folder    Where its commands are to be run, if it says so.
    commands  Patterns of the commands that it tells the agent to run, which may turn out not to exist.
    stated    Whether `checks` were given with `rules set`, and not read from the text.
    """

    path: str
    file: str
    line: int
    last: int
    text: str
    hosts: Sequence[str]
    globs: Sequence[str] = ()
    folder: str = ""
    checks: list[Check] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    stated: bool = False

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def is_projects(self) -> bool:
        return not (self.file.startswith("~/") or os.path.isabs(self.file))

    @property
    def key(self) -> str:
        """What stays the same when the rule moves or is wrapped anew."""
        return digest(*tokens.folded_words(self.text))


def read(store: Store, problems: list[str]) -> list[Rule]:
    """Every rule, file by file. A file that cannot be read is added to `problems`."""
    stated, found = stored.stated_checks(store), []
    for rule, item in _statements(store.workspace, problems):
        rule.stated = rule.key in stated
        rule.checks = checks.loads(stated[rule.key]) if rule.stated else _checks(item)
        lines = [check.requires or check.instead for check in rule.checks]
        if not any(check.pattern and not (check.requires or check.instead) for check in rule.checks):
            lines += _recommended(item)
        named = dict.fromkeys(each for line in lines for each in checks.patterns_of(line))
        rule.commands = [each for each in named if _is_pattern(each)]
        if where := re.search(_FOLDER, " ".join([item.text, item.lead, *item.headings])):
            rule.folder = where[1] or where[2]
        if not (rule.globs or rule.stated) and any(map(_is_general_step, rule.checks)):
            words = re.findall(r"\w+", " ".join(_labels(item)))
            rule.globs = [advice.GLOBS[word] for word in words if word in advice.GLOBS]
        if rule.checks or rule.commands or rule.stated or _gives_an_order(item._replace(text=rule.text)):
            found.append(rule)
    return found


def find(store: Store, place: str) -> Rule:
    """The rule at FILE:LINE, or a refusal."""
    name, _, number = place.rpartition(":")
    if not (name and number.isdecimal() and len(number) < 10):
        raise LessonbookError(f"name a rule as FILE:LINE, such as AGENTS.md:12, and not as {place!r}")
    given = os.path.expanduser(name)
    paths = {os.path.realpath(os.path.join(base, given)) for base in (store.workspace.root, "")}
    # A statement that reads as no order is not listed, but may still be given a check.
    for rule in (*read(store, []), *(rule for rule, _ in _statements(store.workspace, []))):
        if rule.path in paths and rule.line <= int(number) <= rule.last:
            return rule
    raise LessonbookError(f"there is no rule at {place}; `learnings rules check --all` lists them")


def _is_pattern(text: str) -> bool:
    forms = [Check(SHELL, text), Check(SHELL, checks.without_options(text))]
    return len(list(checks.valid(forms))) == len(forms)


class Statements:
    """All that the user's files say, read once, for asking whether they already say something."""

    def __init__(self, workspace: Workspace) -> None:
        self._all = [(rule, item, set(tokens.terms(item.text))) for rule, item in _statements(workspace, [])]

    def saying(self, text: str, lesson_id: str = "") -> list[Rule]:
        """Those that say the same. The lesson's own record, pasted by an older tool, is none of them."""
        terms = set(tokens.terms(text))
        asked = set(checks.read(text))
        is_one_sentence = not re.search(r"[.!] |。.", text)
        found = []
        for rule, item, theirs in self._all:
            shared = len(terms & theirs)
            if shared < 2 or (lesson_id and lesson_id in " ".join(item.headings)):
                continue
            sentences = [item.text, *re.split(r"(?<=[.!])\s+|[。！]|\*\*:? ", item.text)]
            # A rule that holds only on a condition does not say what a lesson says outright.
            if asked <= set(_checks(item) if asked else ()) and (
                (asked and is_one_sentence)
                or (
                    2 * shared >= len(terms)
                    and any(stance.restates(each.replace("**", ""), text) for each in sentences)
                )
            ):
                found.append(rule)
        return found


def written_at(rules: Sequence[Rule]) -> list[float]:
    """When each rule got its present wording, as far as git knows; otherwise 0."""
    times = {path: git.line_times(path) for path in {rule.path for rule in rules if rule.checks}}
    return [max(times.get(rule.path, [])[rule.line - 1 : rule.last], default=0.0) for rule in rules]


def _statements(workspace: Workspace, problems: list[str]) -> Iterator[tuple[Rule, Item]]:
    project = Project(workspace.root)
    files: dict[str, list[str]] = {}
    for host in registry.NAMES:
        for path in instructions.rule_files(host, project):
            files.setdefault(path, []).append(host)
    for path in sorted(files, key=lambda path: not inside(path, project.root)):
        name = display(path, project.root if inside(path, project.root) else os.path.expanduser("~"))
        name = name if inside(path, project.root) or os.path.isabs(name) else f"~/{name}"
        try:
            text = _without_our_block(reading.read_text(path, MAX_BYTES).replace("\xa0", " "))
        except LessonbookError as error:
            problems.append(str(error))
            continue
        globs, items = _globs(text), markdown.items(text)
        found = sorted([*_with_leads(text, items), *_fenced_commands(text, items), *_titles(text, items)])
        for item, meant in zip(found, _in_force(text, found)):
            yield Rule(path, name, item.line, item.last, redact(item.text), files[path], globs), meant


def _in_force(text: str, items: list[Item]) -> Iterator[Item]:
    """Each item without what is struck out or retired, and under a heading for an exception that follows."""
    titles = [line[2:].strip() for line in markdown.visible_lines(text) if line.startswith("# ")]
    for at, item in enumerate(items):
        headings = list(item.headings)
        if headings[:1] == titles:  # The file's title names the project, as "Shop backend" does.
            headings[:1] = [re.sub(rf"(?<=\w )(?:{_PLACES})|{_TOPICS}", "", each) for each in titles]
        headings[:0] = ["Exception"] * _has_exception(items, at)
        labels = "\n".join([*_labels(item), item.lead])
        is_retired = re.search(_RETIRED, labels) or re.search(_LIFTED, f"{labels} {item.text}")
        said = "" if is_retired else re.sub(_STRUCK, "", item.text).strip()
        yield item._replace(text=said, headings=tuple(headings))


def _has_exception(items: list[Item], at: int) -> bool:
    """Whether it is one of a choice, or is limited by an item under it, the next or a later paragraph."""
    item = items[at]
    near = [each.text for each in items[max(0, at - 1) : at + 2] if each.is_bullet and item.is_bullet]
    if any(re.search(r"(?i)^or\b|\bor$", each) for each in near):
        return True
    for each in takewhile(lambda each: each.headings == item.headings, items[at + 1 : at + 20]):
        if each.lead == item.text and re.search(_EXCEPTION, f". {each.text}"):
            return True
        if (each is items[at + 1] or not each.is_bullet) and re.match(_AFTERTHOUGHT, each.text):
            return True
    return False


def _labels(item: Item) -> list[str]:
    """The headings, short lead-in and opening label that say what an item is about."""
    label = re.findall(r"^\**([^:：`]{1,30}|`[^`]+`)\**[:：]", item.text)
    return [*item.headings, *[item.lead] * (len(item.lead) < 50 and item.lead[:1] != "|"), *label]


def _without_our_block(text: str) -> str:
    """Promoted lessons have a record of their own. The lines stay, empty, so that the numbers hold."""
    ours = rf"(?ms)^{re.escape(block.BEGIN)}.*?^{re.escape(block.END)}"
    return re.sub(ours, lambda found: "\n" * found[0].count("\n"), text) if block.END in text else text


def _globs(text: str) -> list[str]:
    front = markdown.split_front_matter(text)[0] or ""
    listing = re.search(r"(?m)^paths:(.*(?:\n[ \t-].*)*)", front)
    return re.findall(r"(?:\{[^}]*\}|[^\s,'\"\[\]]){2,}", listing[1]) if listing else []


def _with_leads(text: str, items: list[Item]) -> Iterator[Item]:
    """The items, with the first row as the lead of a table's rows, and a quotation's lead-in as its lead."""
    lines, header, lead = [*text.split("\n"), ""], "", ""
    for previous, item in zip(items[:1] + items, items):
        lead = lead if item.headings == previous.headings else ""
        if re.fullmatch(r"\s*\|[\s|:]*-[\s|:-]*", lines[item.last]):
            header = item.text
        if item.text.startswith("|"):
            yield item._replace(lead=header, headings=(*item.headings, *filter(None, [lead])))
        elif lines[item.line - 1].startswith(">"):
            yield item._replace(lead=lead)
        else:
            lead = item.text if _introduces(item) and not item.is_bullet else ""
            yield item


def _introduces(item: Item) -> bool:
    return item.text.rstrip("*_").endswith((":", "："))


def _titles(text: str, items: list[Item]) -> Iterator[Item]:
    """Each heading that is a rule by itself, under the headings of its section."""
    above = {item.headings[-1]: item.headings[:-1] for item in items if item.headings}
    for number, title in markdown.headings(text):
        if "`" in title and checks.read(title):
            yield Item(number, number, title, above.get(title, ()))


def _fenced_commands(text: str, items: list[Item]) -> list[Item]:
    """Each command in a shell block, as if it were an item under the line that introduces the block."""
    ends, found = {item.last: item for item in items}, list[Item]()
    above: dict[int, str] = {}
    lead, language, is_wrong = "", None, False
    for number, raw, kind in markdown.scan(text.split("\n")):
        line = raw.strip().removeprefix("$ ")
        if number in ends:
            lead = ends[number].text if _introduces(ends[number]) else ""
        elif kind == markdown.TEXT and (title := markdown.heading(raw)):
            above = {level: name for level, name in above.items() if level < title[0]}
            lead, above[title[0]] = "", title[1]
        elif kind == markdown.FENCE:
            language = line.rpartition(markdown.fence(line))[2].strip().lower() if language is None else None
            is_wrong = False
        elif kind == markdown.CODE and language in _SHELLS:
            command, _, remark = (part.strip(" \\") for part in f" {line}".partition(" #"))
            # A comment can turn a block round, as "# Wrong" and "# Right" do, or make a step optional.
            warns = bool(re.search(_WARNING, remark)) or (is_wrong and not re.search(_WAY_OUT, remark))
            is_qualified = warns or re.search(f"{_QUALIFIERS}|{_PLACES}", remark)
            is_wrong = is_wrong if command else warns
            if is_qualified and not command:
                lead, above[7] = "", ""  # An empty heading below the last level, as in `_unattached`.
            if found and not command and re.match(r"(?i)\W*(?:or|alternatively)\b", remark):
                found[-1] = _unattached(found[-1])
            if command and not warns and "`" not in command and (language or _names_a_program(command)):
                item = Item(number, number, f"`{command}`", (*above.values(),), lead)
                found.append(_unattached(item) if is_qualified else item)
    return found


def _unattached(item: Item) -> Item:
    """The item with no lead-in or heading of its own to take a meaning from."""
    return item._replace(lead="", headings=(*item.headings, ""))


def _names_a_program(line: str) -> bool:
    first = line.split()[0]
    return first.startswith("./") or commonness.is_program(first)


def _checks(item: Item) -> list[Check]:
    """What the statement asks outright, wherever in the project the work is."""
    if any(re.search(_EXCEPTION, each) or re.match(_CONDITIONAL, each) for each in item.headings[:-1]):
        return []
    found = _row_checks(item) if item.text.startswith("|") else _worded_checks(item)
    labels = " ".join(_labels(item))
    if re.search(_PLACES, labels):
        return [check for check in found if check.target != SHELL and check.pattern]
    return [check for check in found if not (_is_general_step(check) and re.search(_TOPICS, labels))]


def _is_general_step(check: Check) -> bool:
    """Whether it asks for a step at a moment that comes in any kind of work."""
    return bool(check.requires and re.match(r"$|git |gh ", check.pattern))


def _worded_checks(item: Item) -> list[Check]:
    """What the statement asks, alone or with the lead-in or heading above it."""
    heading = item.headings[-1] if item.headings else ""
    contexts = [each.rstrip("*_:： ") for each in (item.lead, heading) if each]
    if any(re.search(_EXCEPTION, each) for each in (item.text, *contexts)):
        return []
    # "When releasing:" and "In CI" limit everything under them.
    is_limited = any(re.match(_CONDITIONAL, each) for each in contexts)
    is_negated = bool(contexts and re.fullmatch(_NEVER, contexts[0]) and not re.search(_ORDERS, item.text))
    own = [] if is_limited else checks.read("Never " * is_negated + item.text)
    listed = re.match(_LISTED, item.text.replace("**", ""))
    if own or not listed or re.search(_LIMITS_LISTED, item.text):
        return own
    for context in contexts[: 1 if is_limited else 2]:
        if found := checks.read(f"{context}: {listed['commands']}"):
            # Under "Never", a labelled command is as likely the way out: "Safe: `git revert`".
            return [check for check in found if check.requires or not listed["label"]]
    return []


def _row_checks(row: Item) -> list[Check]:
    """What a table's row asks, read as a sentence to which each column's title gives its verb."""
    parts = []
    for title, cell in _cells(row):
        verb = next((verb for names, verb in _COLUMNS if re.fullmatch(names, title.lower())), "")
        parts.append(("" if re.match(r"(?i)before |after |when |never |always ", cell) else verb, cell))
    if re.fullmatch(r"(?i)\W*commands?\W*(?:why|reason)\W*", row.lead) and _shows_mistake(row):
        parts = [("", cell) for _, cell in parts]  # It is read as a list under its heading.
    sentence = " - ".join(verb + cell for verb, cell in parts).replace(" - use ", ": use ").lstrip("|")
    is_advised = any(re.search(_WAY_OUT, title) for title, _ in _cells(row)[:1])
    found = _checks((_unattached(row) if is_advised else row)._replace(text=sentence, lead=""))
    # A first cell such as "Reading files" limits a ban, unless another command takes its place.
    is_limited = any(verb == "never " for verb, _ in parts) and not parts[0][0]
    return [check for check in found if check.instead or not is_limited]


def _cells(row: Item) -> list[tuple[str, str]]:
    """Each cell that is not empty, after its column's title."""
    titles, cells = (
        [cell.strip("* ") for cell in re.split(r"(?<!\\)\|", each)[1:]] for each in (row.lead, row.text)
    )
    return [(title, cell) for title, cell in zip(titles, cells) if cell]


def _shows_mistake(item: Item, column: str = "") -> bool:
    """Whether its column, lead-in or heading says that a command listed here is one not to run."""
    for title in (column or item.lead, *reversed(item.headings[-2:])):
        if (is_warning := re.search(_WARNING, title)) or re.search(_WAY_OUT, title):
            return bool(is_warning)
    return False


def _recommended(item: Item) -> list[str]:
    """The commands that it advises, or lists as in "Tests: `make test`"."""
    if item.text.startswith("|"):
        cells = [cell for title, cell in _cells(item) if not _shows_mistake(item, title or "-")]
        item = Item(item.line, item.last, " | ".join(["", *cells]), ())
    said = advice.read(item.text)
    if _shows_mistake(item) or re.match(r"\W*(?:[❌🚫⛔✗✘]|(?i:bad|wrong|old|deprecated)\W*:)", item.text):
        return [each.command for each in said.advises if re.search(f"{_ORDERS}|instead", item.text)]
    is_list = re.match(r"[^`.]{0,60}[:：|]\W*`|`", item.text) and not re.search(_ORDERS, item.text)
    lines = said.commands if is_list else [each.command for each in said.advises]
    if not item.is_bullet and re.fullmatch(r"`[\w.][^`]*`", item.text):
        return [item.text[1:-1]]
    lines = [line for line in lines if f"`{line}" in item.text or not is_list]
    return [line for line in lines if line not in (each.command for each in said.forbids)]


def _gives_an_order(item: Item) -> bool:
    """Whether a statement with no check reads as a rule, and not as a description or a lead-in."""
    if item.text.startswith(("`", "| `")) and _shows_mistake(item):
        return True
    if _introduces(item) or item.text.startswith("|"):
        return False
    openers = re.findall(r"(?:^|[.:] |\*\* ?)\W*([A-Z][A-Za-z]+)\b(?!\*|:)", item.text)
    if re.search(_ORDERS, item.text) or wordlists.members("imperatives") & {word.lower() for word in openers}:
        return True
    # In any language, a sentence that stands by itself in a list is most often a rule.
    return item.is_bullet and not item.lead and bool(re.match(r"\w[^:：]{15,}$", item.text))
