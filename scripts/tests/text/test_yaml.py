import pytest

from lessonbook.text import yaml


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: one\n  two\n\n  three # note\n", {"a": "one two\nthree"}),
        ("a: >-\n  one\n  two\n\n  three\nb: |\n  x\n   y\n", {"a": "one two\nthree", "b": "x\n y\n"}),
        ("a: |+\n  x\n\nb: >2\n   y\n", {"a": "x\n\n", "b": " y\n"}),
        ("a: 'it''s: #1'\nb: \"\\u00e9\\n\\ud83d\\ude00 \\\n  x\"\n", {"a": "it's: #1", "b": "é\n😀 x"}),
        ("a: http://x/y#z\nb: C#\n'c d': -x\n", {"a": "http://x/y#z", "b": "C#", "c d": "-x"}),
        (
            "a:\n- 1\n- b: true\n  c: ~\n- - 2.5\nd: no\n",
            {"a": [1, {"b": True, "c": None}, [2.5]], "d": "no"},
        ),
        ('m:\n  {\n    "k": { "b": ["x",], n: 1 }, # note\n  }\n', {"m": {"k": {"b": ["x"], "n": 1}}}),
        ("a: &x\n  b: 1\nc:\n  <<: *x\n  d: !!str 2\n", {"a": {"b": 1}, "c": {"b": 1, "d": "2"}}),
        ("---\na:\nb: 技能：说明\n...\n", {"a": None, "b": "技能：说明"}),
        ("a: 技能\u3000说明\xa0#1\n", {"a": "技能\u3000说明\xa0#1"}),
        ("# nothing\n", None),
    ],
)
def test_the_forms_that_people_write_are_read(text, value):
    assert yaml.load(text)[0] == value


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: Use when: it fails\n", 2, "needs quotes"),
        ('a: "open\nb: 1\n', 1, "never closed"),
        ('a: "quoted" and more\n', 1, "quotes around the whole"),
        ("a: [x, y\nb: 1\n", 1, 'expected ","'),
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\nloose words\n", 2, "key: value"),
        ('a: "C:\\dir"\n', 1, "no escape"),
        ("a: `code`\n", 1, "needs quotes"),
        ("a: *.md\n", 1, "needs quotes"),
        ("a: " + "[" * 5000, 1, "nested"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, cause):
    with pytest.raises(yaml.BadYaml, match=cause) as raised:
        yaml.load(text)
    assert raised.value.line == line


def test_top_level_keys_come_with_their_lines_and_repeats():
    assert yaml.load("a: 1\nb:\n  c: 2\na: 3\n") == ({"a": 3, "b": {"c": 2}}, [("a", 1), ("b", 2), ("a", 4)])


def test_a_literal_reading_keeps_numbers_and_booleans_as_text():
    value, _ = yaml.load("a:\n  - b: 1\n    c: ~\n  - [true, 0.50]\n", literal=True)
    assert value == {"a": [{"b": "1", "c": None}, ["true", "0.50"]]}
