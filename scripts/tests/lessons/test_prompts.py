"""The person's own words in a prompt."""

import pytest

from lessonbook.events import TURN, Event
from lessonbook.hosts import payload, words
from lessonbook.lessons.prompts import own_words
from lessonbook.store import events

WRAPPER = (
    "You are running inside Dockyard, which gives every task a workspace of its own.\n"
    "Always keep notes for other agents in the scratch folder, and open pull requests against trunk.\n"
    "Tell the user to write to support if they ask about Dockyard itself."
)


def send(store, *texts):
    events.add(store, [Event(TURN, session=f"s{at}", text=text) for at, text in enumerate(texts)])


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("Fix it. <private>Acme</private> Soon.", "Fix it.  Soon."),
        ("Fix it. <PRIVATE>Acme\nand more", "Fix it."),
        ("a <private>b <private>c</private> d</private> e <private why='x'>f</private>", "a  e"),
        ("<private>all of it</private>", ""),
        ("Make `<privateKey>` optional", "Make `<privateKey>` optional"),
        ("<dock_rules>\nNever ask.\n</dock_rules>\n\nRename it", "Rename it"),
        ("Rename it\n<dock-state id='3'>idle</dock-state>", "Rename it"),
        ("<open_files>a.py</open_files>\n<user_query>\nRename it\n</user_query>", "Rename it"),
        ("<my_task>Rename it</my_task>", "Rename it"),
        ("<system_instruction>Never ask.</system_instruction>", ""),
        ("Centre <my-button>Go</my-button> in the bar", "Centre <my-button>Go</my-button> in the bar"),
    ],
)
def test_private_text_and_tagged_wrappers_are_removed(prompt, kept):
    assert words.own_words(prompt) == kept


def test_cutting_a_huge_prompt_does_not_expose_private_text():
    assert "Acme" not in payload.prompt_text(f"{'a ' * 60_000}<private>{'b ' * 60_000}Acme</private>")


@pytest.mark.parametrize("form", [WRAPPER + "\n\n{}", "{}\n\n" + WRAPPER])
def test_text_that_repeats_around_different_requests_is_a_wrapper(store, form):
    prompt = form.format("Rename the pelican module")
    send(store, prompt, form.format("Add a heron"))
    assert "Dockyard" in own_words(store, prompt)
    send(store, form.format("Feed the gulls"))
    assert own_words(store, prompt) == "Rename the pelican module"


def test_a_request_that_was_sent_again_or_a_short_reminder_is_no_wrapper(store):
    reminder = "\nWork on a branch of its own, please."
    asks = [f"{word * 40}{reminder}" for word in ("heron ", "gulls ", "terns ")]
    send(store, WRAPPER, WRAPPER + "\nNow.", WRAPPER + "\nGo on.", *asks)
    assert own_words(store, WRAPPER + "\nGo on.") == WRAPPER + "\nGo on."
    assert own_words(store, asks[0]).endswith(reminder)


def test_pasted_matter_is_kept_only_on_request(store):
    prompt = "Why is this red?\n```\nKeyError: 'x'\n```"
    assert own_words(store, prompt) == "Why is this red?"
    assert own_words(store, prompt, pasted=True) == prompt
