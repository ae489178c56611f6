"""What a person says in several sessions, and whose words count."""

import json

import pytest

from lessonbook.store import candidates, lessons

RULE = "Always answer in valid JSON. Never include markdown fences."


def waiting(store):
    return [(each.summary, each.sessions) for each in candidates.announced(store)]


@pytest.mark.parametrize(
    "wordings",
    [
        ("looks good, add a changeset", "Add a changeset"),
        ("great, now tick it off in the roadmap table", "and tick it off in the roadmap table"),
        ("Aktualisiere bitte das Änderungsprotokoll", "Danke. Aktualisiere das Änderungsprotokoll"),
        ("atualize o catálogo de traduções", "ótimo, atualize o catálogo de traduções"),
        ("обнови журнал изменений", "хорошо, обнови журнал изменений"),
        ("把路线图里的条目勾掉", "好的，把路线图里的条目勾掉吧"),
        ("変更履歴を更新してください", "変更履歴も更新して"),
        ("work on a branch", "use a separate branch"),
        ("do this on a feature branch", "put the login work in a feature branch"),
    ],
)
def test_what_is_said_in_two_sessions_is_one_candidate_in_any_language(session, store, wordings):
    session(wordings[0], wordings[0])
    assert waiting(store) == []
    session(wordings[1])
    session(wordings[0])
    assert [sessions for _, sessions in waiting(store)] == [3]


@pytest.mark.parametrize(
    "text",
    ["continue", "commit this", "yes, go ahead", "commit and push, then create a PR", "run the tests",
     "looks good, merge it", "sí, continúa por favor", "mach bitte weiter", "好的，继续下一步", "提交代码",
     "続けてください", "давай дальше", "the invoice page is slow", "```\nbundler: socket hang up\n```"],
)  # fmt: skip
def test_steering_and_descriptions_are_no_candidates_however_often_they_come(session, store, text):
    for _ in range(4):
        session(text)
    assert candidates.listing(store) == []


def test_the_task_that_opens_a_session_is_no_instruction_but_what_follows_it_is(session, store):
    for _ in range(3):
        session(opening="Upgrade the billing client, then add a changeset")
    assert waiting(store) == [("then add a changeset", 3)]


def test_a_loose_likeness_needs_a_third_session(session, store):
    session("ask the design agent for mockups")
    session("get the design agent involved")
    assert waiting(store) == []
    session("bring in the design agent")
    assert waiting(store) == [("bring in the design agent", 3)]


def test_one_subject_in_other_words_is_a_candidate_but_no_repeat_of_its_lesson(session, store, cli):
    for words in ("add a changeset", "needs a changeset", "now do the changeset first"):
        session(words)
    ((_, sessions),) = waiting(store)
    name = cli("review", "accept", candidates.listing(store)[0].id, "--format", "json").json["lesson"]
    session("explain the changeset")
    assert (sessions, lessons.by_id(store, name).recurrence, waiting(store)) == (3, 3, [])


def test_opposite_remarks_are_not_repeats(session, store):
    session("squashe die Zweige vorher")
    session("squashe die Zweige vorher nicht")
    assert waiting(store) == []


def test_echoing_the_agent_is_no_instruction(session, store):
    offer = {"type": "assistant", "message": {"content": "Shall I enlarge the invoice banner?"}}
    for _ in range(3):
        session(offer, {"type": "user", "message": {"content": "enlarge the invoice banner"}})
    assert waiting(store) == []


def test_clauses_that_come_back_together_are_one_candidate_and_stay_rejected(session, store, cli):
    for number in (1, 2):
        session(f"Fix issue {number}, tick the roadmap table and ping the release channel")
    assert waiting(store) == [("tick the roadmap table, ping the release channel", 2)]
    cli("review", "reject", candidates.listing(store)[0].id)
    session("ping the release channel")
    assert waiting(store) == []


def test_rejections_raise_the_bar(session, store, cli):
    for bird in ("heron", "gull", "tern", "swift", "wren", "rook"):
        session(f"feed {bird}")
        session(f"feed {bird}")
        cli("review", "reject", candidates.listing(store)[0].id)
    session("add a changeset")
    session("add a changeset")
    assert waiting(store) == []
    session("add a changeset")
    assert waiting(store) == [("add a changeset", 3)]


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ("客户看着不正式，以后记录不要用表情符号，改成纯文字", "说过了不要用表情符号！"),
        ("From now on, always work on a feature branch.", "put that on a feature branch"),
    ],
)
def test_a_lesson_that_has_to_be_said_again_counts_as_repeated(session, store, cli, first, again):
    session(first)
    lesson = cli("review", "accept", candidates.listing(store)[0].id, "--format", "json").json["lesson"]
    session(again)
    assert lessons.by_id(store, lesson).recurrence == 2
    assert candidates.listing(store) == []


def test_a_script_opens_its_session_and_a_person_may_carry_it_on(session, store):
    for entrypoint, opening in (("sdk-cli", RULE), ("sdk-py", RULE), ("sdk-ts", f"You are a bot. {RULE}")):
        session(opening=opening, entrypoint=entrypoint)
    assert candidates.listing(store) == []
    session("Never commit generated files.", opening=RULE, entrypoint="sdk-cli")
    assert waiting(store) == [("Never commit generated files.", 1)]


def prompt(process, root, **fields):
    process("init")
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(root), "prompt": RULE}
    process("hook", "claude-code", stdin=json.dumps({**payload, **fields}))


def test_a_scheduled_prompt_is_withdrawn_once_its_row_is_read(session, store, process, root):
    prompt(process, root)
    assert len(waiting(store)) == 1
    session(name="s", opening=RULE, isMeta=True, promptSource="system")
    assert candidates.listing(store, None) == []
    assert store.rows("SELECT 1 FROM events") == []


@pytest.mark.parametrize(("source", "count"), [("user", 1), ("schedule_wakeup", 0), ("sdk", 0)])
def test_a_hook_heeds_the_source_of_a_prompt(store, process, root, source, count):
    prompt(process, root, source=source)
    assert len(waiting(store)) == count


@pytest.mark.parametrize(
    ("answer", "mined"),
    [
        ("Never use floats, ever", []),
        ("Double, Always keep money in integer cents.", [("Always keep money in integer cents.", 1)]),
    ],
)
def test_only_what_was_typed_in_answer_to_a_question_is_mined(session, store, answer, mined):
    asked = [
        {"question": "Which type?", "options": [{"label": "Never use floats, ever"}, {"label": "Double"}]}
    ]
    call = {"type": "tool_use", "id": "t", "name": "AskUserQuestion", "input": {"questions": asked}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "answered"}
    outcome = {"questions": asked, "answers": {"Which type?": answer}}
    session(
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "user", "message": {"content": [result]}, "toolUseResult": outcome},
    )
    assert waiting(store) == mined


PNPM = "No, we use pnpm here, not npm."


@pytest.mark.parametrize("logged_first", [False, True])
def test_a_candidate_that_the_agent_logs_in_its_own_words_closes(session, store, cli, logged_first):
    def log():
        cli("log-correction", "-s", "Ran npm install", "-c", "Add packages with pnpm, as the lockfile is its")

    for step in (log, lambda: session(PNPM, "Never commit generated files."))[:: 1 if logged_first else -1]:
        step()
    assert waiting(store) == [("Never commit generated files.", 1)]
    (closed,) = candidates.listing(store, candidates.ACCEPTED)
    assert cli("review", "reject", closed.id).code == 0
    assert (candidates.get(store, closed.id).lesson, lessons.count(store)) == (None, 1)


@pytest.mark.parametrize("summary", ["Use npm, not pnpm", "Pin pnpm in the release workflow"])
def test_another_lesson_closes_nothing(session, store, cli, summary):
    session(PNPM)
    cli("log-learning", "-s", summary)
    assert waiting(store) == [(PNPM, 1)]


@pytest.mark.parametrize(
    ("lesson", "words", "count"),
    [
        ("会议记录不要用表情符号，用纯文字", "说过了不要用表情符号！", 2),
        ("Atualize o catálogo de traduções", "atualize o catálogo de traduções agora", 2),
        ("Run the migrations before you deploy to staging", "deploy to staging", 1),
        ("Add an index when the invoice table grows", "No, the invoice table is wrong", 1),
    ],
)
def test_a_logged_lesson_is_repeated_only_by_words_that_state_it(
    session, store, cli, set_time, lesson, words, count
):
    set_time("2026-03-01T09:00:00")
    name = cli("log-learning", "-s", lesson, "--format", "json").json["id"]
    set_time("2026-03-05T09:00:00")
    session(words)
    assert lessons.by_id(store, name).recurrence == count
    assert waiting(store) == []
