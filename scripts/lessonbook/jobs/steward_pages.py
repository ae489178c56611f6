"""The files that the steward reads, and its findings on their text: secrets, diaries and repeats."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from lessonbook.errors import LessonbookError
from lessonbook.events import MARKER
from lessonbook.files import block
from lessonbook.files.change import display, inside, read
from lessonbook.hosts import instructions, registry
from lessonbook.jobs import daily_notes
from lessonbook.rules.routing import PERSONA
from lessonbook.text import markdown, similar, stance, tokens, wordlists
from lessonbook.text.decode import decode
from lessonbook.text.markdown import Item
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

ROOT_FILES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md", "TOOLS.md", "HEARTBEAT.md")
# Instructions are loaded in every session, and a skill on demand. A record is a note of past events.
INSTRUCTIONS, SKILL, RECORD = "instructions", "skill", "record"

_NEVER_ENTERED = ("node_modules", "__pycache__", "venv", "memory_tree", "backups", "pipeline")
_OUR_VIEWS = ("index.md", "dashboard.md", "memory-export.md", "heartbeat-state.md")

SECRET, DAILY_FACTS, REPEATED, CONFLICT = "secret", "daily_facts", "repeated_rule", "conflicting_rules"

_EXAMPLE_VALUE = re.compile(
    rf"(?:{'|'.join(wordlists.load('steward_example_values'))}|[_.-])+", re.IGNORECASE
)

_DATE = r"(?:20\d\d[-/.]\d\d?[-/.]\d\d?|20\d\d年\d\d?月\d\d?日)"
_DATED_LINE = re.compile(rf"[\W_]*(?:on )?(?:{_DATE}|(?:today|yesterday)\b(?!'s)|今天|昨天)", re.IGNORECASE)
# A dated decision or rule is meant to last.
_LASTING = re.compile(
    r"\b(?:always|never|must|prefers?|decided|decision|from now on)\b|必须|禁止|决定|以后", re.I
)
_FEWEST_DATED = 3

_RULE = wordlists.pattern("steward_orders")
_TAG = re.compile(r"\s*\([^\s(),]+, [0-9A-Za-z]{8}\)$")
_LABEL = re.compile(r"^(?:important|critical|note|rule)\W+", re.IGNORECASE)
_PART = wordlists.pattern("steward_scopes")
_NEUTRAL = re.compile(r"\b(?:rules|conventions|guidelines|notes|reminders)\b|规则|规范|约定", re.IGNORECASE)
_REJECTED = re.compile(r"(?:\b(?:not|never|avoid|instead of|rather than|over)|n't) +(\S+)", re.IGNORECASE)
_REWORDED, _SAME_SUBSTANCE = 0.7, 0.9
_LONGEST = 240
_FEWEST_WORDS = 2
# A term that more rules than this hold says nothing about which of them to compare.
_COMMON = 40


@dataclass
class Finding:
    """`line` is 0 for a whole file. `edit` maps line numbers to their new text, or to None to drop them."""

    kind: str
    file: str
    line: int
    message: str
    edit: dict[int, str | None] | None = None
    queued: str = ""

    def as_dict(self) -> dict[str, object]:
        place = {"kind": self.kind, "file": self.file, "line": self.line}
        return {**place, "message": self.message, "queued": self.queued or None}


@dataclass
class Page:
    """`path` is the real one, and `name` the one in the workspace."""

    path: str
    name: str
    role: str
    data: bytes

    @cached_property
    def text(self) -> str:
        return decode(self.data)

    @cached_property
    def items(self) -> list[markdown.Item]:
        return markdown.items(self.text)

    @property
    def is_persona(self) -> bool:
        return os.path.basename(self.name).lower() in PERSONA


def gather(workspace: Workspace) -> tuple[list[Page], list[str]]:
    """The pages, each real file once, and why any could not be read."""
    root, pages, problems = workspace.root, {}, []
    for path, role in _places(workspace):
        real = os.path.realpath(path)
        owners = (root, workspace.learning, daily_notes.folder(workspace))
        # A link may lead to any file of the user's, which is not ours to read out.
        if real in pages or not any(inside(real, os.path.abspath(owner)) for owner in owners):
            continue
        try:
            if (data := read(real)) is not None:
                name = display(path if os.path.basename(path).lower() in PERSONA else real, root)
                pages[real] = Page(real, name, role, data)
        except LessonbookError as error:
            problems.append(str(error))
    return list(pages.values()), problems


def _places(workspace: Workspace) -> Iterator[tuple[str, str]]:
    root = workspace.root
    # Persona comes first, so that it is known as such even if another name links to it.
    for name in sorted(ROOT_FILES, key=lambda name: name.lower() not in PERSONA):
        yield os.path.join(root, name), INSTRUCTIONS
    for host in registry.NAMES:
        yield from ((path, INSTRUCTIONS) for path in instructions.loaded(host, instructions.Project(root)))
        yield os.path.join(root, instructions.default_file(host)), INSTRUCTIONS
    for name in sorted({name for host in registry.NAMES for name in instructions.skill_folders(host)}):
        yield from ((path, SKILL) for path in _markdown(os.path.join(root, name), ()))
    yield from ((path, RECORD) for path in _markdown(daily_notes.folder(workspace), ()))
    yield from ((path, RECORD) for path in _markdown(workspace.learning, _OUR_VIEWS))


def _markdown(top: str, left_out: tuple[str, ...]) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        if os.path.isdir(os.path.join(folder, "scripts", "lessonbook")):
            folders.clear()  # Lessonbook's own files, whatever their folder is called.
            continue
        unwanted = (*_NEVER_ENTERED, *(left_out if folder == top else ()))
        folders[:] = sorted(name for name in folders if name not in unwanted and not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(".md") and name not in unwanted:
                yield os.path.join(folder, name)


def secrets(page: Page) -> list[Finding]:
    """The message never holds the line, since what looks harmless beside a secret may be part of it."""
    safe = redact(page.text)
    if safe == page.text:
        return []
    lines, kept = page.text.split("\n"), safe.split("\n")
    if len(lines) == len(kept):
        numbers = [at for at, pair in enumerate(zip(lines, kept), 1) if _hides_a_secret(*pair)]
    else:  # a key of several lines became one
        steps = SequenceMatcher(None, lines, kept).get_opcodes()
        numbers = [start + 1 for step, start, *_ in steps if step != "equal"]
    message = "this line seems to hold a secret; move it out of the file, and replace it if it was shared"
    return [Finding(SECRET, page.name, number, message) for number in numbers]


def _hides_a_secret(line: str, redacted: str) -> bool:
    """The redactor errs toward hiding. A report should not, so an example's "mypassword" is passed over."""
    hidden = Counter(re.findall(r"[\w.-]+", line)) - Counter(re.findall(r"[\w.-]+", redacted))
    return not all(
        "xxxxxx" in word.lower() or (len(word) < 40 and _EXAMPLE_VALUE.fullmatch(word)) for word in hidden
    )


def daily_facts(page: Page) -> list[Finding]:
    dated = [
        item
        for item in page.items
        if not _LASTING.search(item.text)
        and (_DATED_LINE.match(item.text) or any(map(_DATED_LINE.match, item.headings)))
    ]
    if len(dated) < _FEWEST_DATED:
        return []
    headings = [number for number, title in markdown.headings(page.text) if _DATED_LINE.match(title)]
    share = sum(len(item.text) for item in dated) / len(page.text)
    message = (
        f"{len(dated)} dated entries, down to line {dated[-1].last}, are {share:.0%} of a file that is"
        " loaded in every session; they belong in memory/YYYY-MM-DD.md"
    )
    return [Finding(DAILY_FACTS, page.name, min([dated[0].line, *headings]), message)]


@dataclass
class _Rule:
    page: Page
    item: Item
    text: str
    terms: frozenset[str]

    @property
    def is_order(self) -> bool:
        return bool(_RULE.search(self.text))

    @property
    def context(self) -> set[str]:
        return {*self.item.headings, self.item.lead} - {""}

    @property
    def place(self) -> str:
        return f"{self.page.name}:{self.item.line}"

    def finding(self, kind: str, message: str) -> Finding:
        return Finding(kind, self.page.name, self.item.line, f"“{self.text}” {message}")


def check_statements(pages: list[Page], are_read_together: Callable[[Page, Page], bool]) -> list[Finding]:
    """Each later rule is reported at most once, against the first that it repeats or contradicts."""
    found: dict[str, Finding] = {}
    for first, second in _pairs([rule for page in pages for rule in _rules(page)]):
        if second.place in found:
            continue
        verdict = stance.compare(first.text, second.text)
        if verdict == stance.SAME:
            if are_read_together(first.page, second.page) and _same_scope(first, second):
                found[second.place] = _repeated(first, second)
        elif _is_reworded(first, second):
            if are_read_together(first.page, second.page):
                found[second.place] = second.finding(REPEATED, f"says in other words what {first.place} does")
        elif verdict == stance.CONFLICT and _are_comparable(first, second):
            message = f"seems to contradict “{first.text}” at {first.place}"
            found[second.place] = second.finding(CONFLICT, message)
    return list(found.values())


def _rules(page: Page) -> Iterator[_Rule]:
    for item in page.items:
        text = _LABEL.sub("", _TAG.sub("", item.text).replace("**", "").replace("__", "")).strip()
        is_statement = not text.endswith((":", "：")) and not text.startswith(("|", "["))
        words = (
            len(tokens.words(text)) if is_statement and len(text) <= _LONGEST and MARKER not in text else 0
        )
        if words >= _FEWEST_WORDS and (_RULE.search(text) or (item.is_bullet and words >= 2 * _FEWEST_WORDS)):
            yield _Rule(page, item, text, frozenset(tokens.terms(text)))


def _pairs(rules: list[_Rule]) -> Iterator[tuple[_Rule, _Rule]]:
    """The pairs that share enough words to be worth comparing, without trying them all."""
    holders: dict[str, list[int]] = {}
    first_with: dict[frozenset[str], int] = {}
    for at, rule in enumerate(rules):
        shared = Counter(other for term in rule.terms for other in holders.get(term, ())[:_COMMON])
        shared[first_with.setdefault(rule.terms, at)] = len(rule.terms)
        for other in sorted(shared):
            if other != at and 2 * shared[other] >= min(len(rule.terms), len(rules[other].terms)):
                yield rules[other], rule
        for term in rule.terms:
            holders.setdefault(term, []).append(at)


def _same_scope(first: _Rule, second: _Rule) -> bool:
    """Whether both hold in the same situations. Under "Frontend" and under "Backend", they do not."""
    ours, theirs = first.context - second.context, second.context - first.context
    if first.page is second.page and not (first.is_order and second.is_order):
        return not ours and not theirs  # a description belongs to what it describes
    # The line that introduces a list often holds its condition, or turns it into a list of don'ts.
    leads = {first.item.lead} & ours | {second.item.lead} & theirs
    if not all(map(_is_neutral, leads)):
        return False
    return not (any(map(_PART.search, ours)) and any(map(_PART.search, theirs)))


def _is_neutral(lead: str) -> bool:
    return MARKER in lead or bool(_NEUTRAL.search(lead) and not _PART.search(lead))


def _are_comparable(first: _Rule, second: _Rule) -> bool:
    """Two orders, about as long as each other. A list of facts with different values is no conflict."""
    short, long = sorted(len(rule.terms) for rule in (first, second))
    return first.is_order and second.is_order and long <= 2 * short + 1 and _same_scope(first, second)


def _is_reworded(first: _Rule, second: _Rule) -> bool:
    """Whether two orders have nearly all their words in common, and neither swaps or rejects another's."""
    shared = len(first.terms & second.terms) / len(first.terms | second.terms)
    if shared < _REWORDED or not _are_comparable(first, second):
        return False
    rejected = [[word.lower() for word in _REJECTED.findall(rule.text)] for rule in (first, second)]
    own = (first.terms - second.terms, second.terms - first.terms)
    if rejected[0] != rejected[1] or any(term[0].isdigit() for term in own[0] | own[1]):
        return False
    # Two bans on one thing agree. One word swapped for another, though, is a different order.
    if rejected[0] and max(map(len, own)) > 1:
        return similar.overlap(first.text, second.text) >= _SAME_SUBSTANCE
    is_conflict = stance.compare(first.text, second.text) == stance.CONFLICT
    return not is_conflict and not stance.differ_in_substance(first.text, second.text)


def _repeated(first: _Rule, second: _Rule) -> Finding:
    finding = second.finding(REPEATED, f"repeats {first.place}")
    item = second.item
    # Dropping a numbered step, or a line with others nested in it, would change its neighbours.
    is_plain = second.page.text.split("\n")[item.line - 1].lstrip()[:1] in "-*+" and item.is_bullet
    has_children = any(other.lead == item.text for other in second.page.items)
    is_covered = not any(map(_PART.search, first.context - second.context))
    is_tagged = any(block.line_owner(rule.item.text) for rule in (first, second))
    if first.page is second.page and is_plain and is_covered and not has_children and not is_tagged:
        finding.edit = dict.fromkeys(range(item.line, item.last + 1))
    return finding
