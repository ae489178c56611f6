"""What mining reads of a candidate costs the same however often its point was made."""

import pytest

from lessonbook.store import candidates
from lessonbook.store.candidates import Candidate, Evidence


def cited(store, summary, sessions):
    with store.transaction():
        candidate = candidates.add(store, Candidate("preference", summary))[0]
        for number, session in enumerate(sessions, 1):
            candidates.add_evidence(store, candidate, Evidence(f"{summary} {number}", session, event=number))
    return candidate.num


@pytest.mark.parametrize(
    ("sessions", "expected"),
    [("", (0, "high")), ("a", (1, "low")), ("aaa", (1, "low")), ("aab", (2, "high")), ("abc", (2, "high"))],
)
def test_an_uncounted_candidate_still_tells_one_session_from_several(store, sessions, expected):
    found = candidates.by_num(store, cited(store, "Work on a branch", sessions), counted=False)
    assert (found.sessions, found.priority) == expected


def test_reading_it_takes_no_more_steps_with_more_evidence(store):
    def steps(num):
        taken = []
        store.connection.set_progress_handler(lambda: taken.append(1), 1)
        candidates.by_num(store, num, counted=False)
        store.connection.set_progress_handler(None, 1)
        return len(taken)

    few, many = (cited(store, f"Point {count}", map(str, range(count))) for count in (5, 500))
    assert 0 < steps(many) <= 2 * steps(few)
