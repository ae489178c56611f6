import json
from pathlib import Path

import pytest

from lessonbook.lesson import Lesson
from lessonbook.lessons import log
from lessonbook.store.database import scratch_store
from lessonbook.text import stance

PAIRS = Path(__file__).resolve().parents[3] / "evals/data/recall"


@pytest.mark.parametrize(
    ("old", "new", "relation"),
    [
        ("Run the linter first.", "run linter first", "same"),
        ("提交前，先跑测试。", "提交前先跑测试", "same"),
        ("Use pnpm, not npm", "Never use npm; use pnpm", "similar"),
        ("Use pnpm to install packages", "Do not use npm to install packages", "similar"),
        ("Use tabs in Makefiles", "Use spaces in YAML files", "distinct"),
        ("Use pnpm instead of npm", "Use npm instead of pnpm", "conflict"),
        ("Vendor the fonts", "Do not vendor the fonts", "conflict"),
        ("Cap uploads at 10 MB", "Cap uploads at 25 MB", "conflict"),
        ("Seed the database before migrating", "Seed the database after migrating", "conflict"),
        ("日志用英文。", "日志用中文。", "conflict"),
        ("Log at debug level in staging", "Do not log at debug level in production", "similar"),
        ("Pass -r to the copier", "Pass -R to the copier", "similar"),
    ],
)
def test_two_wordings_relate(old, new, relation):
    assert stance.compare(old, new) == stance.compare(new, old) == relation


@pytest.mark.parametrize("pattern", ["", "one:key"])
def test_lessons_that_differ_are_never_merged(workspace, pattern, rolled_back):
    rows = [
        json.loads(line)
        for path in PAIRS.glob("*pairs.jsonl")
        for line in path.read_text("utf-8").splitlines()
    ]
    # A key that the writer gave to both says that they are one problem, so only a contradiction parts them.
    apart = [
        row for row in rows if row["label"] == "conflict" or (row["label"] == "distinct" and not pattern)
    ]
    merged = []
    with scratch_store(workspace) as store:
        for row in apart:
            with rolled_back(store):
                log.log(store, Lesson("LRN", row["old"], pattern=pattern))
                merged += [row] * log.log(store, Lesson("LRN", row["new"], pattern=pattern)).merged
    assert len(apart) > 30
    assert merged == []


def test_flags_that_differ_in_case_are_not_merged(store):
    log.log(store, Lesson("LRN", "Delete the merged branch with git branch -d"))
    assert not log.log(store, Lesson("LRN", "Delete the merged branch with git branch -D")).merged
