import json
import random

import pytest

from lessonbook.hosts.json_settings import JSON5, JSONC, BadSettings, Tree, parse

OURS = {"hooks": [{"command": "ours"}]}
PATH = ["hooks", "Stop"]


def add(text, notes, dialect=JSONC):
    tree = Tree(text, dialect, notes)
    tree.append(PATH, OURS)
    assert tree.get(*PATH)[-1] == OURS
    return tree.text


def take(text, notes, dialect=JSONC):
    tree = Tree(text, dialect, notes)
    tree.take([*PATH, tree.get(*PATH).index(OURS)])
    return tree.text


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "{}",
        "{ }\n",
        "{\n}\n",
        "// only a comment above\n{}\n",
        "{ /* nothing yet */ }",
        "{\n  // nothing yet\n}\n",
        '{"hooks":{}}',
        '{"hooks": null}',
        '{"hooks": {"Stop": []}}',
        '{"hooks": {"Stop": [\n]}}',
        '{"hooks":{"Stop":[{"hooks":[{"command":"theirs"}]}]}}',
        '{\r\n\t"model": "x" // why\r\n}\r\n',
        '{\r\t"model": "x"\r}',
        '{\n    "a": "} // \\" ]", /* b */\n'
        '    "hooks": {\n        "Stop": [\n            1 /* one */\n        ]\n    }\n}',
        '{\n  "a": 1\n  , "b": [2] }',
        '{"hooks": {"Stop": [1]}, "hooks": {"Start": [2]}}',
        '{"名前": "é\\u00e9", "n": 1.50E+3}',
    ],
)
def test_adding_and_taking_out_gives_the_same_bytes(text):
    notes = {}
    assert take(add(text, notes), notes) == text


@pytest.mark.parametrize("text", ["{a: 'b', hooks: {Stop: [0x1F, +.5,],},}", "{\n  a: 1, // why\n}\n"])
def test_json5_keeps_its_last_commas_and_bare_names(text):
    notes = {}
    assert take(add(text, notes, JSON5), notes, JSON5) == text


def test_the_addition_follows_the_files_own_layout():
    settings = {"model": "x", "hooks": {"Stop": [{"hooks": []}]}}
    text = add(json.dumps(settings, indent=4).replace("\n", "\r\n"), {})
    settings["hooks"]["Stop"].append(OURS)
    assert text == json.dumps(settings, indent=4).replace("\n", "\r\n")


def test_a_comment_stays_on_the_line_that_it_explains():
    assert '"a": 1, // why\n  "hooks"' in add('{\n  "a": 1 // why\n}', {})


def test_a_bracket_is_never_pulled_into_the_comment_above_it():
    text = '{"hooks": {"Stop": [\n1, // one\n' + json.dumps(OURS) + "]}}"
    assert parse(take(text, {}), JSONC).value() == {"hooks": {"Stop": ["1"]}}


def test_entries_that_others_add_and_rewrite_in_between_survive():
    chance = random.Random(7)
    for _ in range(200):
        layout = chance.choice([{"indent": 2}, {"indent": "\t"}, {}, {"separators": (",", ":")}])
        theirs = chance.choice([{}, {"a": "b"}, {"hooks": {"Start": ["s"]}}, {"hooks": {"Stop": ["t"]}}])
        notes = {}
        both = json.loads(add(json.dumps(theirs, **layout), notes))
        at = chance.choice([0, 9])
        both["hooks"]["Stop"].insert(at, "new")
        theirs.setdefault("hooks", {}).setdefault("Stop", []).insert(at, "new")
        assert take(json.dumps(both, **layout), notes) == json.dumps(theirs, **layout)


def test_a_replaced_value_comes_back():
    notes, text = {}, "{a: {on: false /* for now */}}"
    tree = Tree(text, JSON5, notes)
    tree.put(["a", "on"], True)
    assert tree.get("a", "on") is True
    tree.take(["a", "on"])
    assert tree.text == text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{\n"a": 1,\n}', "line 2: a comma after the last entry"),
        ('{\n"a": 1\n"b": 2}', "line 3: expected a comma"),
        ("{a: 1}", "expected a name in quotes"),
        ('{"a": "C:\\Users"}', "bad escape"),
        ('{"a": 1', "ends too early"),
        ('{"a": 1} x', "text after the end"),
        ("[]", "must be an object"),
        ('{"hooks": []}', "hooks must be an object"),
        ('{"hooks": {"Stop": "x"}}', "hooks.Stop must be a list"),
        ("[" * 5000, "nested too deeply"),
    ],
)
def test_a_file_that_cannot_be_edited_is_refused_with_the_reason(text, reason):
    with pytest.raises(BadSettings, match=reason):
        add(text, {})
