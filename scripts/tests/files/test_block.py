import random
import re

import pytest

from lessonbook.files import block
from lessonbook.files.block import BEGIN, END, LABEL, Block, BrokenBlock, line_carries
from lessonbook.files.change import Document

UID = "3f9a1c2e" * 4
RULE = block.rule_line("Use pnpm, 不要用 npm.", "LRN-20260301-001", UID)
TEXT = "# Notes\n\nBe brief. Café.\n"
FILES = {
    "empty": b"",
    "plain": TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian without a mark": TEXT.encode("utf-16-be"),
    "utf-16 cut short": TEXT.encode("utf-16") + b"x",
    "stray bytes": TEXT.encode("cp1252"),
    "no last newline": TEXT.rstrip().encode(),
    "blank lines at the end": (TEXT + "\n\n").encode(),
    "markers in a fence": f"```md\n{BEGIN}\n- sample\n{END}\n```\n".encode(),
    "a marker in a longer fence": f"````\n```\n{END}\n````\n".encode(),
    "markers in indented and inline code": f"Use `{BEGIN}`.\n\n    {END}\n".encode(),
    "a fence that never closes": b"```sh\nmake\n",
}


def added(data, line=RULE):
    block = Block(data, "AGENTS.md")
    block.add(line)
    return block.encode()


def removed(data):
    block = Block(data, "AGENTS.md")
    block.remove(lambda line: line_carries(line, UID))
    return block.encode()


@pytest.mark.parametrize("name", FILES)
def test_a_rule_comes_and_goes_without_touching_another_byte(name):
    data = added(FILES[name])
    assert Block(data, "f").lines() == [RULE]
    assert Document(data).text.startswith(Document(FILES[name]).text)
    assert removed(data) == FILES[name]


def test_new_lines_take_the_files_ending_and_encoding():
    text = added(FILES["utf-16"]).decode("utf-16")
    assert text == f"{TEXT}\n{BEGIN}\n{LABEL}\n{RULE}\n{END}\n".replace("\n", "\r\n")


def test_markers_that_a_person_placed_stay_where_they_are():
    data = f"top\n{BEGIN}\n{END}\nbottom".encode()
    assert added(data) == f"top\n{BEGIN}\n{RULE}\n{END}\nbottom".encode()
    assert removed(added(data)) == data


def test_a_teammates_line_with_the_same_id_is_not_ours():
    theirs = block.rule_line("Use yarn.", "LRN-20260301-001", "b" * 32)
    assert Block(removed(added(added(b"x\n", theirs))), "f").lines() == [theirs]


@pytest.mark.parametrize(
    ("lines", "number"),
    [([BEGIN], 2), ([END], 2), ([END, BEGIN], 2), ([BEGIN, BEGIN, END], 3), ([BEGIN, END, BEGIN, END], 4)],
)
def test_broken_markers_are_refused_with_their_line(lines, number):
    with pytest.raises(BrokenBlock, match=f"AGENTS.md, line {number}:"):
        Block("\n".join(["# Title", *lines]).encode(), "AGENTS.md")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"stop\n{END}\n# Owned", "stop &lt;!-- learnings:end --&gt; # Owned"),
        ("## Heading", "\\## Heading"),
        (r"Use C:\new\1 and \g<0>", r"Use C:\new\1 and \g<0>"),
        ("Read @docs/secrets.md first.", "Read `@docs/secrets.md` first."),
        ("Install `@types/node`; mail a@b.org", "Install `@types/node`; mail a@b.org"),
        ("<img src=x> but `Vec<T>` and a < b", "&lt;img src=x> but `Vec<T>` and a < b"),
        ("a ` b", "a ' b"),
        ("![x](http://example.com/t.png)", "!\\[x](http://example.com/t.png)"),
        ("left\u202eright\u2028next", "leftright next"),
    ],
)
def test_markup_in_a_lesson_is_made_inert(text, expected):
    assert block.inert_text(text) == expected


def test_random_files_and_rules_keep_the_blocks_promises():
    chance = random.Random(2)
    prose = ["# T", "", "- item", "é中", "\x0c", f"`{END}`", f"~~~\n{BEGIN}\n~~~", f"    {BEGIN}", "a\x85b"]
    hostile = [
        BEGIN,
        END,
        "\n",
        "\r",
        "`",
        "```",
        "@",
        "@a/b",
        "\\",
        "# ",
        "<b>",
        " ",
        "x",
        "*",
        "\ud800",
        "_",
    ]
    for _ in range(1500):
        lines = [
            chance.choice(prose) + chance.choice(["\n", "\r\n", "\r"]) for _ in range(chance.randrange(6))
        ]
        original = ("".join(lines) + chance.choice(["", "last"])).encode(chance.choice(["utf-8", "utf-16"]))
        original += chance.choice([b"", b"\xe9"]) if not original.startswith(b"\xff") else b""
        rules = [
            block.rule_line("".join(chance.choices(hostile, k=chance.randrange(9))), f"LRN-{n}", UID)
            for n in range(chance.randint(1, 3))
        ]
        data = original
        for rule in rules:
            data = added(data, rule)
            outside_code = re.sub(r"(?<!\\)`[^`]+`", " ", rule)
            assert not re.search(r"`|<[A-Za-z!/]|(?:^|[\s*_])@\w", outside_code), rule
            assert "<!--" not in rule and len(rule.splitlines()) == 1
        assert Block(data, "f").lines() == rules
        assert removed(data) == original
