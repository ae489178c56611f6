import random
import shlex
import sys

import pytest

from lessonbook.text.shell import commands, join, parse


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", []),
        ("a 1 && b || c; d | e |& f & g\nh", ["a 1", "b", "c", "d", "e", "f", "g", "h"]),
        ("(cd x; make) && { a; b; }", ["cd x", "make", "a", "b"]),
        ("((a); b)", ["a", "b"]),
        ('out=$(a 2>&1); b "x $(c `d`)"', ["a", "d", "c $(...)", "b x $(...)"]),
        ("diff <(a) <(b)", ["a", "b", "diff $(...) $(...)"]),
        ("while read x; do a; done < <(b)", ["read x", "a", "b"]),
        ("if ! a; then b; elif c; then d; else e; fi", ["a", "b", "c", "d", "e"]),
        ("for x in rm $(a); do b; done", ["a", "b"]),
        ("for ((i=0; i<3; i++)); do a; done", ["a"]),
        ("case $x in\n rm|ls) a;;\n (*) b ;;\nesac; c", ["a", "b", "c"]),
        ("x=$(case y in a) b;; esac); c", ["b", "c"]),
        ("[[ -f a && (b < c) ]] && d", ["[[", "d"]),
        ("f() { a; }; function g { b; }; f", ["a", "b", "f"]),
        ("list=(rm -rf x); a $((1 << 2))\nb", ["a $((1 << 2))", "b"]),
        ("a ${x:-$(b); c}", ["b", "a ${x:-$(...); c}"]),
        ("bash -euo pipefail -c 'a; sh -lc \"b 1\"'", ["a", "b 1"]),
        ("bash script.sh -c a", ["bash script.sh -c a"]),
        ("eval 'a; b'", ["a", "b"]),
        ("A=1 env -u B C=2 sudo -Eu root timeout -s KILL 5 nohup nice -n 5 a X=1", ["a X=1"]),
        ("time -p a; time (b); time { c; }", ["a", "b", "c"]),
        ("a | xargs -0 -I {} -n1 b {}", ["a", "b {}"]),
        ("command -v a; env; sudo -l b", ["command -v a", "env", "sudo -l b"]),
        ("a 'b; c' \"d | e\" f\\;g '$(h)' $'i\\'j'", ["a b; c d | e f;g $(h) i'j"]),
        ("a b#c # d; e\nf", ["a b#c", "f"]),
        ("a \\\n b \\\r\n c", ["a b c"]),
        (">o 2>&1 a <i b &>>l <<<'c; d'", ["a b"]),
        ("a <<'E' -x\nb $(c)\nE\nd", ["a -x", "d"]),
        ("a <<-E <<F\n\tb $(c)\n\tE\nx\nF\nd", ["c", "a", "d"]),
        ("a \"$(cat <<'E'\nit's (b\nE\n)\" -n", ["cat", "a $(...) -n"]),
        ("a \"$(cat <<'E'\nb\nE)\" -n", ["cat", "a $(...) -n"]),
        ("'if' a", ["if a"]),
        ("a 'never closed; b", ["a never closed; b"]),
    ],
)
def test_finds_what_would_run(line, expected):
    assert [" ".join(argv) for argv in commands(line)] == expected


def test_keeps_how_a_command_is_started():
    first, second, third = parse("A=1 sudo B=2 bash -c '/bin/x.exe y' &&\n z > out 2>/dev/null | w")
    assert (first.program, first.env, first.wrappers) == ("x", ["A=1", "B=2"], ["sudo", "bash"])
    assert first.launches == [["sudo", "B=2"], ["bash", "-c", "/bin/x.exe y"]]
    assert (second.joiner, second.writes, third.joiner) == ("&&", ["out"], "|")
    assert [command.nested for command in parse("a $(b)")] == [True, False]


@pytest.mark.parametrize("line", ["(a) > f", "for x in 1; do a; done >> f", "sh -c a > f", "> f; a"])
def test_a_redirection_outside_a_simple_command_is_kept(line):
    assert [command.writes for command in parse(line)] == [["f"]]


def test_quoted_words_come_back_as_they_were():
    rng = random.Random(1)
    for _ in range(500):
        words = ["x", *("".join(rng.choices("ab '\"\\;|#()<\n`é", k=rng.randrange(6))) for _ in range(3))]
        assert commands(shlex.join(words)) == commands(join(words)) == [words]


def test_any_text_is_accepted():
    pieces = [
        *"'\"`\\$(){}<>|&;#\n =a1",
        "$(",
        "${",
        "<<",
        "<<E",
        "\nE\n",
        "((",
        "[[ ",
        "$'",
        "case ",
        " in ",
    ]
    pieces += ["esac", ";;", "for ", "bash -c ", "sudo ", "eval ", "env -S ", "function ", "time ", "\0"]
    rng = random.Random(2)
    for _ in range(5000):
        line = "".join(rng.choices(pieces, k=rng.randrange(25)))
        assert all(argv for argv in commands(line)), line


def steps(line):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        parse(line)
    finally:
        sys.settrace(previous)
    return count


@pytest.mark.parametrize("unit", ["$(", '"$(', "${", "`a", "eval ", "sudo ", "a <<E\n$(", "case a in ", "a|"])
def test_work_grows_in_step_with_the_length(unit):
    assert steps(unit * 1200) < 5 * steps(unit * 300)
