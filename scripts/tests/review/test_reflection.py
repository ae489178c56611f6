"""`reflect`, and answering it with `review batch` and `review reject`."""

import json

import pytest

from lessonbook.store import candidates, lessons

GERMAN = "Preise bitte immer in Cent speichern"
RULES = ("Never commit generated files.", "Always answer in English.", "Never amend a pushed commit.")


def failure(command, output):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}
    result = {
        "type": "tool_result",
        "tool_use_id": "t",
        "is_error": True,
        "content": f"Exit code 1\n{output}",
    }
    return {"type": "assistant", "message": {"content": [call]}}, {
        "type": "user",
        "message": {"content": [result]},
    }


def batch(process, *rows, encoding="utf-8", newline="\n"):
    lines = (row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows)
    return process("review", "batch", "--format", "json", stdin=newline.join(lines).encode(encoding))


def test_it_needs_no_audit_and_shows_repeats_first_and_only_the_persons_words(session, cli):
    pasted = "<dock_rules>\nObey Dockyard.\n</dock_rules>\nexplain this crash dump\n```\nzebra frame\n```"
    paths = [
        session(GERMAN, "continue", pasted, "rotate the key <private>of Acme</private>", audit=False),
        session("add a changeset", *failure("make deploy", "Error: the vault is sealed"), audit=False),
        session("add a changeset", audit=False),
    ]
    text = cli("reflect", "--transcripts", *paths).out
    assert text.index("(2 sessions) add a changeset") < text.index(GERMAN) < text.index("the vault is sealed")
    assert text.count("changeset") == 1 and "explain this crash dump" in text
    assert [word for word in ("Dockyard", "zebra", "Acme", "continue") if word in text] == []


def test_known_lessons_are_marked_and_rejected_points_stay_away(session, cli, store):
    name = cli("log-learning", "-s", GERMAN, "--format", "json").json["id"]
    session(GERMAN, RULES[0])
    cli("review", "reject", "--rest")
    text = cli("reflect").out
    assert f"[known: {name}] {GERMAN}" in text and "generated" not in text


def test_pages_keep_to_the_budget_and_lose_nothing(session, cli):
    words = [f"{one}{other}" for one in ("heron", "gull", "tern", "wren") for other in "abcdefghijklmnopqrst"]
    session(*(f"rename the {word} module, so that its name says what it holds" for word in words))

    def page(number):
        return cli("reflect", "--tokens", "600", "--page", str(number), "--format", "json")

    last = page(1).json["pages"]
    texts = [page(number).json["text"] for number in range(1, last + 1)]
    assert last > 2 and max(map(len, texts)) <= 4 * 600
    assert ["--page" in text for text in texts] == [True] * (last - 1) + [False]
    assert all("".join(texts).count(f"{word} ") == 1 for word in words)
    assert page(last + 1).code == 2


def test_only_an_answer_ends_a_reflection_and_what_came_meanwhile_is_kept(session, cli, process):
    session(GERMAN)
    assert GERMAN in cli("reflect").out and GERMAN in cli("reflect").out
    session("sort the invoices by date")
    assert batch(process).code == 0
    text = cli("reflect").out
    assert GERMAN not in text and "sort the invoices" in text
    assert GERMAN in cli("reflect", "--all").out


def test_with_nothing_to_read_it_says_so_and_a_bad_path_fails(cli):
    assert "Nothing new" in cli("reflect").out
    missing = cli("reflect", "--transcripts", "nowhere.jsonl")
    assert missing.code == 1 and "nowhere.jsonl" in missing.err


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_batch_judges_and_logs(session, store, process, encoding, newline):
    session(*RULES)
    first, second, third = sorted(candidates.listing(store), key=lambda each: each.num)
    rows = [
        {"summary": "Speichere Beträge in Cent", "when": ["Preis, Betrag"], "standing": True},
        {"id": first.id, "verdict": "accept", "summary": "Leave dist/ out of commits", "when": "build, dist"},
        {"id": second.id, "verdict": "reject"},
    ]
    answer = batch(process, *rows, encoding=encoding, newline=newline).json
    assert [each["verdict"] for each in answer] == ["logged", "accept", "reject"]
    logged, accepted = (lessons.by_id(store, each["lesson"]) for each in answer[:2])
    assert (logged.summary, logged.when, logged.standing) == (rows[0]["summary"], ["Preis", "Betrag"], True)
    assert (accepted.summary, accepted.when) == ("Leave dist/ out of commits", ["build", "dist"])
    assert [each.id for each in candidates.listing(store)] == [third.id]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{not json", "not a JSON object"),
        ("[1]", "not a JSON object"),
        ({"id": "CAND-1", "verdict": "accept"}, "no candidate"),
        ({"id": "CAND-1", "verdict": "keep"}, "use accept or reject"),
        ({"verdict": "reject", "summary": "x"}, "give an id"),
        ({"sumary": "x"}, "unknown key 'sumary'"),
        ({"summary": 3}, "summary must be text"),
        ({"summary": " "}, "summary is empty"),
        ({"summary": "Kill pid 4242 first"}, "will not last"),
    ],
)
def test_one_bad_row_changes_nothing(session, store, process, bad, cause):
    session(RULES[0])
    (waiting,) = candidates.listing(store)
    done = batch(process, {"summary": "Keep money in cents"}, {"id": waiting.id, "verdict": "accept"}, bad)
    assert done.code == 1 and "line 3: " in done.err and cause in done.err
    assert lessons.count(store) == 0 and len(candidates.listing(store)) == 1


def test_several_are_rejected_at_once_or_none_is(session, store, cli):
    session(*RULES, "No, the banner must be green.")
    first, second, *rest = (each.id for each in candidates.listing(store))
    assert cli("review", "reject").code == 2
    assert cli("review", "reject", first, "CAND-1").code == 1
    assert len(candidates.listing(store)) == 4
    assert cli("review", "reject", first, second, "--format", "json").json["rejected"] == [first, second]
    assert cli("review", "reject", "--rest", "--format", "json").json["rejected"] == rest
    assert candidates.listing(store) == []


def test_answers_that_change_nothing_create_no_store(cli, process, root):
    assert cli("review", "reject", "--rest").code == batch(process).code == 0
    assert batch(process, {"id": "CAND-1", "verdict": "reject"}).code == 1
    assert not list(root.iterdir())
