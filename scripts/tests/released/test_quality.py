"""Floors for the model-labelled sets in evals/data/, a little under the scores of the first release."""

from collections import Counter
from pathlib import Path

import pytest

import lessonbook
from released.observe import User, cases, failure_script, mine, remark_script


@pytest.fixture
def user(tmp_path):
    with User(tmp_path) as user:
        yield user


def rates(scored):
    """From pairs (labelled true, found): the share of true cases found, and of false ones left alone."""
    counts = Counter(scored)
    return [counts[truth, truth] / (counts[truth, True] + counts[truth, False]) for truth in (True, False)]


def proposed(user, scripts, kinds):
    """The numbers of the scripts that give a candidate, of either priority."""
    mine(user, {str(number): script for number, script in enumerate(scripts)})
    queue = user.json("review list --limit 0")
    return {
        int(Path(item["source"]).stem) for each in queue if each["kind"] in kinds for item in each["evidence"]
    }


@pytest.mark.parametrize(("name", "floors"), [("failures", (0.92, 0.95)), ("failures-held-out", (0.8, 0.75))])
def test_failures_that_teach_something_are_proposed(name, floors, user):
    rows = cases(f"{name}.jsonl")
    found = proposed(user, map(failure_script, rows), {"failure_fix"})
    hits, silence = rates((row["lesson"], number in found) for number, row in enumerate(rows))
    assert hits >= floors[0] and silence >= floors[1], (hits, silence)


@pytest.mark.parametrize(("language", "floors"), [("en", (0.92, 0.92)), ("zh", (0.96, 0.93))])
def test_corrections_and_preferences_are_proposed(language, floors, user):
    rows = [row for row in cases("turns.jsonl") if row["language"] == language and not row.get("borderline")]
    found = proposed(user, map(remark_script, rows), {"correction", "preference"})
    hits, silence = rates((row["label"] != "other", number in found) for number, row in enumerate(rows))
    assert hits >= floors[0] and silence >= floors[1], (hits, silence)


@pytest.mark.parametrize(
    ("prefix", "floors"), [("", (0.68, 0.81)), ("backend-", (0.81, 0.78)), ("mobile-", (0.78, 0.8))]
)
def test_recall_finds_the_lesson_and_is_otherwise_silent(prefix, floors, user):
    scored = []
    with lessonbook.open(user.root) as book:
        for row in cases(f"recall/{prefix}lessons.jsonl"):
            book.log(
                row["summary"], row["details"], type=row["type"], pattern=row["pattern"], allow_volatile=True
            )
        for query in cases(f"recall/{prefix}queries.jsonl"):
            shown = {each["pattern"] for each in book.recall(query["text"], error=query["kind"] == "error")}
            wanted = set(query["relevant"])
            scored.append((bool(wanted), bool(shown & wanted if wanted else shown)))
    hits, silence = rates(scored)
    assert hits >= floors[0] and silence >= floors[1], (hits, silence)


@pytest.mark.parametrize(("prefix", "floors"), [("", (0.8, 0.8, 0.88)), ("backend-", (0.83, 0.93, 0.93))])
def test_duplicates_and_conflicts_are_named_and_only_duplicates_merge(prefix, floors, user):
    duplicates, conflicts = [], []
    for number, pair in enumerate(cases(f"recall/{prefix}pairs.jsonl")):
        # One learning root can serve many projects, which is quicker than a store for each pair.
        with lessonbook.open(user.root / str(number), learning_root=user.root / "learning") as book:
            book.log(pair["old"], allow_volatile=True)
            logged = book.log(pair["new"], allow_volatile=True)
        assert pair["label"] == "duplicate" or not logged["merged"], pair
        if pair["label"] == "duplicate":
            duplicates.append(logged["merged"] or bool(logged["similar"]))
        else:
            conflicts.append((pair["label"] == "conflict", bool(logged["conflicts"])))
    named, (hits, silence) = sum(duplicates) / len(duplicates), rates(conflicts)
    assert named >= floors[0] and hits >= floors[1] and silence >= floors[2], (named, hits, silence)


def test_guards_match_the_commands_that_they_name_and_no_others(user):
    user.json("init")
    rows, wrong = cases("guard_commands.jsonl"), []
    guards = {}
    for rule in dict.fromkeys(row["rule"] for row in rows):
        added = user.run(
            "guard", "add", f"--command={rule}", "--reason=No", "--mode=block", "--approve", "--format=json"
        )
        guards[rule] = added.json["id"]
    for row in rows:
        fired = user.run("guard", "check", f"--command={row['command']}", "--format=json").json["guards"]
        if (guards[row["rule"]] in fired) != row["matches"]:
            wrong.append(row)
    assert wrong == []
