import json
import random
from pathlib import Path

import pytest

from lessonbook.guard.preflight.report import Report
from lessonbook.guard.settings import Settings

DATA = Path(__file__).resolve().parents[3] / "evals/data/guard_requests.jsonl"
CASES = [json.loads(line) for line in DATA.read_bytes().splitlines()]


def contradiction(text, **settings):
    return Report(text, Settings(settings)).contradiction


def resolved(text, **settings):
    return {each.text: each.value for each in Report(text, Settings(settings)).resolved}


def test_most_contradictions_are_caught_and_no_ordinary_request_is():
    found = [(case, bool(contradiction(case["text"]))) for case in CASES]
    assert [case["text"] for case, flagged in found if flagged and not case["contradiction"]] == []
    caught = [flagged for case, flagged in found if case["contradiction"]]
    assert sum(caught) >= 0.9 * len(caught)


@pytest.mark.parametrize(
    ("text", "first", "second", "asks"),
    [
        (
            "İİ. Publish the post. Fix the logo. Don't publish the post.",
            "Publish the post",
            "Don't publish the post",
            "Which",
        ),
        ("删除这个分支，同时保留这个分支。", "删除这个分支", "保留这个分支", "哪一个"),
        ("احذف الملف، احتفظ بالملف", "احذف الملف", "احتفظ بالملف", "أيهما"),
    ],
)
def test_the_question_names_both_halves_in_the_requests_language(cli, root, text, first, second, asks):
    result = cli("guard", "preflight", text, "--format", "json")
    found = result.json["contradiction"]
    assert (result.code, found["first"], found["second"]) == (0, first, second)
    assert all(part in found["question"] for part in (first, second, asks))
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("text", ["", "--force", "Fix the typo"])
def test_an_ordinary_request_gives_nothing(cli, text):
    assert cli("guard", "preflight", text, "--format", "json").json == {"contradiction": None, "resolved": []}


def test_configured_pairs_and_normalisations_obey_the_same_grammar():
    pairs = [["green-light", "shelve"], ["send", "do not send"], ["上架", "雪藏"]]
    assert not contradiction("Green-light the pilot and shelve the pilot")
    assert contradiction("Green-light the pilot and shelve the pilot", pairs=pairs)
    assert contradiction("上架这个商品，雪藏这个商品", pairs=pairs)
    assert not contradiction("Green-light the pilot and shelve the sequel. Do not send it.", pairs=pairs)
    text = "Delete the db and keep the database"
    assert not contradiction(text)
    assert contradiction(text, normalisations={"DB": "database"}).first == "Delete the db"


def test_a_secret_in_a_half_is_redacted():
    token = "ghp_" + "a1B2" * 9
    assert token[:12] not in contradiction(f"Delete {token} and keep {token}").question


def test_a_request_is_found_at_the_end_of_a_long_paste():
    paste, request = "a line of some log\n" * 20_000, "Delete the log and keep the log today"
    text = f"```\n{paste}```\n{request}"
    report = Report(text, Settings())
    assert report.contradiction
    assert [text[slice(*each.span)] for each in report.resolved] == ["today"]
    assert not contradiction(f"```\n{paste}{request}\n```")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Tomorrow", "2026-03-01"),
        ("day after tomorrow", "2026-03-02"),
        ("next Saturday", "2026-03-07"),
        ("this Saturday", "2026-02-28"),
        ("last Saturday", "2026-02-21"),
        ("next week", "2026-03-02 to 2026-03-08"),
        ("last month", "2026-01"),
        ("in two weeks", "2026-03-14"),
        ("3 days ago", "2026-02-25"),
        ("in 2 hours", "2026-03-01T01:30+00:00"),
        ("tonight", "2026-02-28 21:00-24:00 UTC"),
        ("a couple of", "2"),
        ("下周三", "2026-03-04"),
        ("三天后", "2026-03-03"),
        ("大后天", "2026-03-03"),
        ("غدًا", "2026-03-01"),
        ("أمس", "2026-02-27"),
        ("الخميس القادم", "2026-03-05"),
    ],
)
def test_relative_words_get_their_values(set_time, text, value):
    set_time("2026-02-28 23:30")
    assert resolved(f"ok {text} ok") == {text: value}


def test_dates_are_in_the_users_time_zone(set_time):
    set_time("2026-02-28 23:30")
    assert resolved("today", timezone="Asia/Riyadh") == {"today": "2026-03-01"}


@pytest.mark.parametrize(
    "text",
    [
        "Now fix it",
        "call date.today()",
        'print "tomorrow"',
        "`today`",
        "how many",
        "some files",
        "the last week of May",
    ],
)
def test_words_that_only_look_relative_are_left_alone(text):
    assert resolved(text) == {}


def test_referents_and_defaults_are_resolved_unless_the_request_names_its_own():
    settings = {"referents": {"it": "the Q3 deck", "my boss": "Dana"}, "defaults": {"room": "4B"}}
    assert resolved("Send it to my boss in <room> or @ROOM, not <other>", **settings) == {
        "it": "the Q3 deck", "my boss": "Dana", "<room>": "4B", "@ROOM": "4B",
    }  # fmt: skip
    assert resolved("Open the report and send it", **settings) == {}


def test_the_note_holds_the_values_and_is_not_spent_on_slight_ones(set_time):
    set_time("2026-02-28")
    assert Report("Ship tomorrow", Settings()).note() == (
        '[lessonbook] Likely values for this request: "tomorrow" = 2026-03-01.'
    )
    assert Report("It works now for many users", Settings()).note() == ""


def test_any_text_is_accepted():
    words = [word for case in CASES for word in case["text"].split()]
    words += [
        *"\"'`<>:：\n\0\ud800ـًİ²½把不要别到و",
        "```",
        "without",
        "at most",
        "9" * 400,
        "to 1:2:3",
        "an hour",
    ]
    rng = random.Random(3)
    for _ in range(400):
        text = rng.choice(["", " ", " "]).join(
            rng.choices(words[-300:] if rng.random() < 0.4 else words, k=rng.randrange(14))
        )
        assert all(text[slice(*each.span)].strip() for each in Report(text, Settings()).resolved)
