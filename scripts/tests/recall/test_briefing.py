"""What a session is told before it has done anything."""

import pytest

from lessonbook import clock
from lessonbook.events import TOOL, Event
from lessonbook.hosts.words import shown_lessons, without_ours
from lessonbook.lesson import Lesson
from lessonbook.recall import briefing, notes
from lessonbook.store import lessons, outcomes
from lessonbook.store.database import scratch_store


def add(store, summary, type="LRN", details="", **fields):
    return lessons.insert(store, Lesson(type, summary, details, **fields))


def fill(store, count):
    return [add(store, f"Filler {number}: " + "word " * 20) for number in range(count)]


def compose(*stores, **options):
    return briefing.compose(stores, "claude-code", **options)


def test_an_empty_store_says_nothing(store):
    assert compose(store) == ("", [])


def test_everything_in_force_is_briefed_however_new_or_old(store):
    kept = [add(store, "New today"), add(store, "From long ago", tier="cold", last_seen="2020-01-01")]
    add(store, "Add dark mode", "FTR")
    add(store, "Not worth it", status="wont_fix")
    add(store, "Replaced", superseded_by=kept[0].id)
    add(store, "Of another project", workspace="/elsewhere")
    kept.insert(0, add(store, "For all projects", workspace="/elsewhere", scope="global"))
    text = compose(store).text
    assert shown_lessons(text) == [each.id for each in kept] and without_ours(text) == ""


def test_the_users_rules_are_worded_as_theirs(store):
    mine = [
        add(store, "Work on a branch", standing=True),
        add(store, "Used npm", "COR", correct="Use pnpm"),
        add(store, "Add a changeset", extra={"Source": "user_feedback"}),
    ]
    others = [add(store, "Squash commits", standing=True, origin="dana"), add(store, "The wiki moved")]
    rules, background = compose(store).text.split(notes.HEADING)
    assert notes.RULES_HEADING in rules
    assert [set(shown_lessons(part)) for part in (rules, background)] == [
        {each.id for each in group} for group in (mine, others)
    ]


def test_details_are_given_while_there_is_room(store):
    add(store, "The build hangs", "ERR", "Unset CI first", recurrence=2)
    assert compose(store).text.endswith("The build hangs | Unset CI first")
    fill(store, 40)
    assert "The build hangs\n" in compose(store).text


@pytest.mark.parametrize("count", [20, 28, 29, 30, 60, 400])
def test_it_keeps_to_the_budget_and_counts_what_it_leaves_out(count, store):
    fill(store, count)
    text, briefed = compose(store)
    assert len(text) <= briefing.BUDGET
    if len(briefed) < count:
        assert len(text) > briefing.BUDGET - 150 and f" {count - len(briefed)} more did not fit" in text
    else:
        assert "did not fit" not in text


def test_what_recurs_or_costs_most_keeps_its_place(store):
    long_ago = clock.add_days(clock.today(), -300)
    kept = [
        add(store, "Came back often", recurrence=5),
        add(store, "A command failed", "ERR"),
        add(store, "The user had to say it", "COR"),
        add(store, "An old rule of the user's", standing=True, last_seen=long_ago),
        add(store, "Old, but followed in every session", last_seen=long_ago),
    ]
    for number in range(3):
        call = Event(TOOL, session=str(number), at=clock.now(), num=number)
        outcomes.add_attempt(store, kept[-1].num, call, repeated=False, shown=True)
    stale = add(store, "Came back twice, long ago: " + "word " * 30, recurrence=2, last_seen=long_ago)
    fill(store, 200)
    briefed = [each.id for each in compose(store).lessons]
    assert set(briefed[:5]) == {each.id for each in kept} and stale.id not in briefed


def test_a_lesson_that_was_cut_short_does_not_count_as_shown(store):
    long = add(store, "word " * 150, standing=True)
    assert [each.id for each in compose(store).lessons] == [long.id]
    fill(store, 40)
    text, briefed = compose(store)
    assert long.id in text and long.id not in [each.id for each in briefed]


def test_several_stores_share_one_budget_and_say_a_thing_once(store, workspace):
    fill(store, 40)
    add(store, "Reply in British English", standing=True)
    with scratch_store(workspace) as personal:
        add(personal, "Reply in British English", standing=True)
        add(personal, "No emoji", standing=True)
        text = compose(store, personal).text
    assert (text.count("British"), text.count("No emoji")) == (1, 1) and len(text) <= briefing.BUDGET
