"""Today's product does all that the released one did. It may do more."""

import json

import pytest

from released.observe import HERE, OBSERVERS, User, lost


@pytest.mark.parametrize("name", OBSERVERS)
def test_nothing_that_was_released_is_lost(name, tmp_path):
    released = dict(map(json.loads, (HERE / "snapshots" / f"{name}.jsonl").read_text().splitlines()))
    with User(tmp_path) as user:
        assert lost(released, OBSERVERS[name](user)) == []


@pytest.mark.parametrize(
    ("now", "losses"),
    [
        ({"a": {"b": "text", "new": 1}, "c": ["x", "y"], "d": "text"}, 0),
        ({"a": {}, "c": ["x"], "d": None}, 1),
        ({"a": {"b": "number"}, "c": []}, 3),
        ({"a": None, "c": False, "d": None}, 2),
    ],
)
def test_an_addition_is_allowed_and_a_loss_is_named(now, losses):
    assert len(lost({"a": {"b": "text"}, "c": ["x"], "d": None}, now)) == losses
