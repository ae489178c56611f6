"""A session's marks, and the log that rotates."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lessonbook import state
from lessonbook.state import Log, SessionState


def age(top, days):
    then = time.time() - days * 86_400
    for folder, _, names in os.walk(top):
        for path in (folder, *(os.path.join(folder, name) for name in names)):
            os.utime(path, (then, then))


def test_of_parallel_hooks_exactly_one_sets_a_mark(workspace):
    with ThreadPoolExecutor(8) as pool:
        firsts = pool.map(lambda _: SessionState(workspace, "one", "guard").mark("G-1"), range(16))
    assert sum(firsts) == 1


def test_sessions_and_parts_keep_their_own_marks(workspace):
    guard, notes = SessionState(workspace, "one", "guard"), SessionState(workspace, "one", "notes")
    guard.set("question", "Which one?")
    notes.append("shown", "a", "b")
    notes.append("shown", "c")
    assert SessionState(workspace, "two", "guard").read("question") is None
    assert (guard.read("question"), guard.clear_all(), guard.read("question")) == ("Which one?", 1, None)
    assert notes.lines("shown") == ["a", "b", "c"]


def test_a_mark_that_cannot_be_written_is_not_taken_for_one_that_is_set(workspace):
    marks = SessionState(workspace, "one", "guard")
    state.write(state.path(workspace, "sessions", marks.key, "guard"), "in the way")
    with pytest.raises(OSError):
        marks.mark("G-1")


def test_marks_without_a_session_lapse(workspace):
    named, nameless = SessionState(workspace, "one", "guard"), SessionState(workspace, "", "guard")
    assert [each.mark("G-1") for each in (named, nameless) * 2] == [True, True, False, False]
    age(state.path(workspace), 1)
    assert (named.mark("G-1"), nameless.mark("G-1")) == (False, True)


def test_only_sessions_that_were_long_unused_are_pruned(workspace):
    old, resumed = SessionState(workspace, "old", "notes"), SessionState(workspace, "resumed", "notes")
    old.append("shown", "a")
    resumed.append("shown", "a")
    state.write(state.path(workspace, "sessions", "of-the-first-release"), "briefed\n")
    age(state.path(workspace), 61)
    resumed.append("shown", "b")
    state.prune_sessions(workspace)
    assert os.listdir(state.path(workspace, "sessions")) == [resumed.key]


def test_a_log_keeps_its_newest_records_and_survives_a_torn_line(tmp_path):
    log = Log(str(tmp_path / "logs"), "faults", size=100, kept=1)
    for number in range(200):
        log.append(number)
    state.write(log.files()[-1], '["torn', os.O_APPEND)
    log.append(200)
    records = list(log.records())
    assert 25 <= len(records) < 100 and records == list(range(201 - len(records), 201))
