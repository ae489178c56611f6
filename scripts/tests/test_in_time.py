"""Floors for the headline measure, on the model-written history in evals/data/."""

import re
import shutil
from pathlib import Path

import pytest

EVALS = Path(__file__).resolve().parents[2] / "evals"


@pytest.fixture
def replay(process):
    return lambda *arguments: process(*arguments, script=str(EVALS / "in_time.py"))


def test_lessons_come_before_their_repeats_and_few_candidates_are_wasted(replay, home):
    total = replay().out.splitlines()[-1]
    (failures, failed), (remarks, said), (kept, judged) = (
        map(int, pair) for pair in re.findall(r"(\d+)/(\d+)", total)
    )
    assert (failed, said) == (14, 5)
    assert failures >= 11 and remarks >= 4 and kept >= 0.8 * judged, total
    assert list(home.iterdir()) == []


def test_a_lesson_that_was_never_proposed_is_a_miss(replay, tmp_path):
    history = shutil.copytree(EVALS / "data" / "history", tmp_path / "history")
    labels = (history / "repeats.tsv").read_text().splitlines()
    # Line 1 of a session is its request, which no failure cites.
    rows = [
        f"g\tfailure\tsure\t{role}\t{name}\t1\tWater the seeds"
        for role, name in (("first", "s01"), ("repeat", "s09"))
    ]
    (history / "repeats.tsv").write_text("\r\n".join([labels[0], *rows]), encoding="utf-16")
    out = replay(history, "--kind", "failure", "--misses").out
    assert "failure 0/1 in time" in out
    assert "missed g s09:1 (no lesson)" in out


def test_a_bad_label_is_refused_with_its_place(replay, tmp_path):
    history = shutil.copytree(EVALS / "data" / "history", tmp_path / "history")
    (history / "worth.tsv").write_text("session\tline\ns01\tseven\n")
    result = replay(history)
    assert (result.code, result.out) == (1, "")
    assert "worth.tsv:2" in result.err
