"""The Markdown of a skill's body as headings, lists, paragraphs, tables and code, each with its lines."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from lessonbook.files.skill_file import Skill
from lessonbook.text import markdown

HEADING, NUMBERED, BULLETS, PARAGRAPH, TABLE, CODE = "heading numbered bullets paragraph table code".split()  # noqa: SIM905

_BOLD_LINE = re.compile(r"\*\*([^*]{1,60})\*\*[:：]?$")
_RULE = re.compile(r" {0,3}(?:[-=*_] *){3,}$|\s*\|?[ :|-]*-\|[ :|-]*$|\s*\|[ :|-]+$")
_BULLET = re.compile(r"[-*+•]\s+(?:\[[ xX]\]\s+)?")
_NUMERAL = "[0-9一二三四五六七八九十]{1,3}"
_NUMBER = re.compile(
    rf"[*_]{{0,2}}(?:(?:step|phase|stage)\s*(\d+)|(?:步骤|阶段)\s*({_NUMERAL})|第\s*({_NUMERAL})\s*(?:步|阶段)"
    rf"|(\d{{1,3}})[a-z]?(?:[.)](?=[\s*\u4e00-\u9fff])|[、．）])|[(（](\d{{1,2}})[)）]|([一二三四五六七八九十])、)"
    r"[\s*_.:：、，—-]*",
    re.IGNORECASE,
)
_LONGEST_LINE = 4000  # what follows is data or an accident, and would only slow the patterns down


@dataclass
class Item:
    """A list entry, a paragraph, a table row, a heading or a line of code. `number` is a step's label."""

    line: int
    text: str
    number: str = ""


@dataclass
class Block:
    """`level` is a heading's depth, and 7 for a bare label such as "Setup" that stands for one."""

    kind: str
    items: list[Item] = field(default_factory=list)
    level: int = 0

    @property
    def line(self) -> int:
        return self.items[0].line

    @property
    def text(self) -> str:
        return "\n".join(item.text for item in self.items)


@dataclass
class Outline:
    """`open_fence` is the line of a code fence that is never closed, or 0."""

    blocks: list[Block]
    open_fence: int = 0


def read(skill: Skill) -> Outline:
    reader = _Reader()
    for line in markdown.scan(skill.body.split("\n"), front_matter=False):
        reader.take(skill.body_line + line.number - 1, line.text[:_LONGEST_LINE].rstrip(), line.kind)
    blocks = [block for block in reader.blocks if block.items]
    for block, following in zip(blocks, blocks[1:]):
        if _is_label(block) and following.kind in (NUMBERED, BULLETS, CODE, TABLE):
            block.kind, block.level = HEADING, 7
    return Outline(blocks, reader.open_fence)


def _is_label(block: Block) -> bool:
    text = block.text
    return block.kind == PARAGRAPH and len(text) <= 30 and text[-1].isalnum() and "`" not in text


def _step(line: int, text: str) -> Item:
    found = _NUMBER.match(text)
    if not found:
        return Item(line, text)
    return Item(line, text[found.end() :], next(group for group in found.groups() if group))


class _Reader:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.open_fence = 0
        self._open: Block | None = None  # the list, paragraph or table that the next line may continue
        self._gap = self._in_code = False

    def take(self, number: int, line: str, kind: str) -> None:
        if kind == markdown.FENCE:
            self._in_code, self._gap = not self._in_code, True
            self.blocks += [Block(CODE)] if self._in_code else []
        elif kind == markdown.CODE:
            self.blocks[-1].items += [Item(number, line.strip(" \t>"))] if line.strip(" \t>") else []
        elif kind == markdown.OPEN_FENCE:
            self.open_fence = self.open_fence or number
        elif kind == markdown.COMMENT:
            return
        elif not line.strip(" \t>"):
            self._gap = True
        elif _RULE.match(line):
            self._rule(line)
        else:
            self._prose(number, line)
            self._gap = False

    def _rule(self, line: str) -> None:
        block = self._open
        if block and block.kind == PARAGRAPH and not self._gap and set(line) in ({"="}, {"-"}):
            block.kind, block.level = HEADING, 1 if "=" in line else 2
        if "|" not in line:
            self._open = None

    def _prose(self, number: int, line: str) -> None:
        text = line.lstrip(" \t>")
        heading, bold, bullet = markdown.heading(line), _BOLD_LINE.match(line), _BULLET.match(text)
        item = _step(number, text[bullet.end() :] if bullet else text)
        block = self._open
        nested = line[0] in " \t" and block is not None and block.kind in (NUMBERED, BULLETS)
        if heading or bold:
            title = heading[1].strip("# ") if heading else line.strip("*:：")
            self.blocks.append(Block(HEADING, [_step(number, title)], heading[0] if heading else 7))
            self._open = None
        elif block and nested and (bullet or item.number or self._gap):
            block.items.append(item)
        elif item.number:
            self._add(NUMBERED, item, restart=item.number in ("1", "一") and self._gap)
        elif bullet or text[0] == "|":
            self._add(BULLETS if bullet else TABLE, item, restart=self._gap)
        elif block and not self._gap and block.kind != TABLE:
            block.items[-1].text += " " + text
        elif line.startswith(("    ", "\t")):
            self.blocks.append(Block(CODE, [Item(number, text)]))
            self._open = None
        else:
            self._add(PARAGRAPH, item, restart=True)

    def _add(self, kind: str, item: Item, restart: bool) -> None:
        if restart or self._open is None or self._open.kind != kind:
            self._open = Block(kind)
            self.blocks.append(self._open)
        self._open.items.append(item)
