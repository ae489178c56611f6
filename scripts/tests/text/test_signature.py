import random

import pytest

from lessonbook.text.signature import error_line, signature

TRACEBACK = """Traceback (most recent call last):
  File "/srv/app/main.py", line 3, in <module>
    raise_if("cannot go on: error")
ModuleNotFoundError: No module named 'yaml'"""


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("", ""),
        ("Exit code 1", ""),
        (TRACEBACK, "ModuleNotFoundError: No module named 'yaml'"),
        ("Exit code 1\nwarning: cannot lock\nbuilding\nerror: it broke", "error: it broke"),
        ("\x1b[31merror\x1b[0m:   no such option", "error: no such option"),
        ("usage: x [-a]\nx: error: unrecognized arguments: -b", "x: error: unrecognized arguments: -b"),
        ("0 errors\n1 test failed", "1 test failed"),
        ("fine\n" * 50_000 + "fatal: bad object", "fatal: bad object"),
    ],
    ids=range(8),
)
def test_picks_the_line_that_names_the_cause(output, line):
    assert error_line(output) == line


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bash: line 1: jq: command not found", "zsh:3: command not found: jq"),
        ("/bin/sh: 1: jq: not found", "(eval):1: command not found: jq"),
        ("cat: /home/a/x/conf.yml: No such file", "cat: C:\\Users\\b\\conf.yml: No such file"),
        ("src/a.ts(3,14): error TS2307: gone", "lib/a.ts(90,2): error TS2307: gone"),
        ("fatal: bad object 3f9a2c1", "fatal: bad object deadbeef12"),
        (
            "Error: 123e4567-e89b-12d3-a456-426614174000 gone",
            "Error: abcdefab-aaaa-4bbb-8ccc-1234567890ab gone",
        ),
        ("2026-01-02 10:11:12 error: timed out after 30s", "2026-03-04T01:02:03Z error: timed out after 5s"),
        ("error: unknown flag --depth=1", "error: unknown flag '--depth=all'"),
    ],
)
def test_survives_paths_numbers_and_ids(one, other):
    assert signature(one) == signature(other) != ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bash: python: command not found", "bash: python3: command not found"),
        ("No module named 'boto3'", "No module named 'boto'"),
        ("Cannot find module '@a/core'", "Cannot find module '@b/core'"),
        ("unknown flag: --json", "unknown flag: --jq"),
        ("error TS2307: x", "error TS2304: x"),
    ],
)
def test_keeps_different_causes_apart(one, other):
    assert signature(one) != signature(other)


def test_any_output_has_the_signature_of_its_error_line():
    pieces = [*"/\\:(#-.1v \n'", "\x1b[", "bash", "error", "://", "not found", "²", "Traceback (most"]
    rng = random.Random(3)
    for _ in range(3000):
        output = "".join(rng.choices(pieces, k=rng.randrange(15)))
        assert signature(error_line(output)) == signature(output)
