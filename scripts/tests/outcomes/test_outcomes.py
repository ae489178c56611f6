import itertools
import json

import pytest

from lessonbook import clock
from lessonbook.events import NOTE, SHELL, TOOL, TURN, Event
from lessonbook.lesson import Lesson
from lessonbook.lessons import situation
from lessonbook.lessons.log import log
from lessonbook.outcomes import record
from lessonbook.outcomes import record as outcomes_record
from lessonbook.reports import figures
from lessonbook.review import verdicts
from lessonbook.session import intake
from lessonbook.store import candidates, lessons, outcomes, promotions
from lessonbook.store import events as stored_events

MISSING = "bash: pytest: command not found"
WRONG, RIGHT = ("pytest -x", MISSING), "uv run pytest -x"
LINES = itertools.count(1)


@pytest.fixture(autouse=True)
def _one_second(set_time):
    """Everything happens in the same second unless a test moves on, so only order can decide."""
    set_time("2026-03-02 10:00")


def call(step):
    command, output = (step, None) if isinstance(step, str) else step
    return Event(TOOL, tool=SHELL, text=command, failed=output is not None, output=output or "")


def said(text):
    return Event(TURN, text=text, context="Done, the packages are installed.")


def by_hooks(store, session, *steps):
    for step in steps:
        event = step if isinstance(step, Event) else call(step)
        event.session, event.host = session, "claude-code"
        intake.take(store, [event])


def by_transcript(store, session, *steps):
    events = [step if isinstance(step, Event) else call(step) for step in steps]
    for event in events:
        event.session, event.host, event.source, event.line = session, "claude-code", "t.jsonl", next(LINES)
        event.key = f"row-{event.line}"
    intake.take(store, events)


def learn(store, *steps):
    by_transcript(store, "first", *steps)
    (candidate,) = candidates.listing(store)
    return verdicts.accept(store, candidate.id).lesson


def counts(store, lesson):
    """Followed, repeated though shown, repeated unshown, and the recurrence."""
    record = outcomes_record.record(store, lesson)
    return (
        record.followed,
        record.repeated_shown,
        record.repeated_unshown,
        lessons.get(store, lesson.num).recurrence,
    )


@pytest.fixture
def lesson(store, _one_second):
    return learn(store, WRONG, RIGHT)


@pytest.fixture(params=[by_hooks, by_transcript])
def feed(request):
    return request.param


def test_showing_is_counted_and_strengthens_nothing(store, lesson):
    for session in "abc":
        record.record_shown(store, [lesson], session)
    assert record.record(store, lesson).shown == 3
    assert counts(store, lesson) == (0, 0, 0, 1)


def test_compaction_lets_a_lesson_be_shown_again_and_keeps_the_record(store, lesson):
    record.record_shown(store, [lesson], "a")
    assert (outcomes.uids_in_context(store, "a"), outcomes.uids_in_context(store, "b")) == (
        {lesson.uid},
        set(),
    )
    outcomes.leave_context(store, "a")
    assert outcomes.uids_in_context(store, "a") == set()
    assert record.record(store, lesson).shown == 1


def test_using_the_fix_first_is_following_once_a_session(store, lesson, feed):
    feed(store, "a", "ls", ("uv run pytest tests/b.py", "1 failed in 0.1s"), "uv run pytest")
    assert counts(store, lesson) == (1, 0, 0, 1)


@pytest.mark.parametrize(
    "command", ["echo uv run pytest", "git commit -m 'uv run pytest'", "uv run ruff check"]
)
def test_a_mention_or_another_tool_is_no_attempt(store, lesson, command):
    by_hooks(store, "a", command)
    assert record.record(store, lesson).came_up == 0


def test_the_session_that_taught_a_lesson_does_not_prove_it(store, lesson, set_time):
    # Another command line at a later time, or it would be paired with the transcript's event and dropped.
    set_time("2026-03-02 11:00")
    by_hooks(store, "first", "uv run pytest tests/b.py")
    assert counts(store, lesson) == (0, 0, 0, 1)
    by_hooks(store, "second", "uv run pytest tests/b.py")
    assert counts(store, lesson) == (1, 0, 0, 1)


def test_a_repeat_with_retries_and_its_fix_counts_once(store, lesson, feed):
    feed(store, "a", ("pytest tests/b.py", MISSING), WRONG, RIGHT)
    assert counts(store, lesson) == (0, 0, 1, 2)


def test_falling_back_after_the_fix_is_another_repeat(store, lesson, feed):
    feed(store, "a", WRONG, RIGHT, WRONG, RIGHT)
    assert counts(store, lesson) == (0, 0, 2, 3)


def test_a_reminder_counts_only_for_later_attempts_in_its_own_session(store, lesson):
    record.record_shown(store, [lesson], "other")
    by_hooks(store, "a", WRONG)
    record.record_shown(store, [lesson], "a")
    assert counts(store, lesson) == (0, 0, 1, 2)
    by_hooks(store, "a", WRONG)
    assert counts(store, lesson) == (0, 1, 1, 3)


@pytest.mark.parametrize("order", [(by_hooks, by_transcript), (by_transcript, by_hooks)])
@pytest.mark.parametrize("seen_first", [[WRONG], [WRONG, RIGHT]])
def test_an_attempt_seen_by_a_hook_and_in_the_transcript_counts_once(store, lesson, order, seen_first):
    order[0](store, "a", *seen_first)
    order[1](store, "a", WRONG, RIGHT)
    assert counts(store, lesson) == (0, 0, 1, 2)


def test_our_text_in_a_transcript_is_a_showing_unless_the_hook_counted_it(store, lesson):
    record.record_shown(store, [lesson], "a")
    for session in "ab":
        by_transcript(store, session, Event(NOTE, text=f"LRN-20200101-009 {lesson.id}"), WRONG)
    by_transcript(store, "c", WRONG, Event(NOTE, text=lesson.id))
    assert record.record(store, lesson).shown == 3
    assert counts(store, lesson) == (0, 2, 1, 4)


def test_a_showing_that_is_reported_late_corrects_the_repeat(store, lesson, set_time):
    earlier = clock.now()
    set_time("2026-03-02 10:05")
    by_hooks(store, "a", WRONG)
    record.record_shown(store, [lesson], "a", at=earlier)
    assert counts(store, lesson) == (0, 1, 0, 2)


def test_a_rule_counts_as_shown_in_sessions_that_loaded_it(store, lesson, cli, root, set_time):
    (root / "CLAUDE.md").write_text("# Notes\n")
    by_hooks(store, "started before", "ls")
    set_time("2026-03-02 11:00")
    assert cli("promote", lesson.id, "--to", "CLAUDE.md").code == 0
    by_hooks(store, "started before", WRONG)
    by_hooks(store, "started after", WRONG)
    assert counts(store, lesson)[1:3] == (1, 1)
    (root / "CLAUDE.md").write_text("# Another branch\n")
    by_hooks(store, "without the rule", WRONG)
    assert counts(store, lesson)[1:3] == (1, 2)


def test_repeats_queue_the_lesson_as_a_rule(store, lesson):
    by_hooks(store, "a", WRONG)
    by_hooks(store, "b", WRONG)
    assert [item.lesson for item in promotions.waiting(store, promotions.RULE)] == [lesson.num]


def test_a_superseded_lesson_gains_no_record(store, lesson):
    lesson.superseded_by = "LRN-20260302-001"
    lessons.update(store, lesson)
    by_hooks(store, "a", WRONG)
    assert counts(store, lesson) == (0, 0, 0, 1)


@pytest.mark.parametrize(
    ("taught", "follows", "unrelated"),
    [
        (
            [("tally sum --all", "unknown flag: --all"), "tally sum --every"],
            "tally sum b --every",
            "tally sum",
        ),
        (
            [("make dump", "DB_URL is not set"), "DB_URL=a make dump"],
            "export DB_URL=b; make dump",
            "make dump",
        ),
        (
            [("go vet", "go.mod file not found"), "cd api && go vet"],
            "cd /w/api && go vet ./...",
            "cd ui; go vet",
        ),
        (
            [("mix test", 'missing, run "mix deps.get"'), "mix deps.get", "mix test"],
            "mix deps.get",
            "mix test",
        ),
    ],
)
def test_each_kind_of_fix_is_recognised_with_other_arguments(store, taught, follows, unrelated):
    lesson = learn(store, *taught)
    by_hooks(store, "a", unrelated)
    assert counts(store, lesson) == (0, 0, 0, 1)
    by_hooks(store, "a", follows)
    by_hooks(store, "b", taught[0])
    assert counts(store, lesson) == (1, 0, 1, 2)


def test_the_same_complaint_from_another_command_or_a_red_test_is_no_repeat(store):
    lesson = learn(store, ("tally sum --all", "unknown flag: --all\ntask failed"), "tally sum --every")
    by_hooks(
        store, "a", ("tally list --all", "unknown flag: --all"), ("tally sum", "1 failed in 2s\ntask failed")
    )
    assert counts(store, lesson) == (0, 0, 0, 1)


@pytest.mark.parametrize(
    ("summary", "details"),
    [
        ("When pytest cannot import app, run python -m pytest", "ModuleNotFoundError: No module named 'app'"),
        ('`pytest` fails with "No module named app"; use `python -m pytest`', ""),
        ("导入失败时运行 `python -m pytest`", "E ModuleNotFoundError: No module named 'app'"),
    ],
)
def test_a_logged_error_is_observed_through_its_text(store, feed, summary, details):
    lesson = log(store, Lesson("ERR", summary, details)).lesson
    feed(
        store,
        "a",
        ("pytest", "E   ModuleNotFoundError: No module named 'yaml'"),
        ("pytest", "1 failed in 1s"),
    )
    assert counts(store, lesson) == (0, 0, 0, 1)
    feed(
        store, "b", ("pytest -q", "collecting\nE   ModuleNotFoundError: No module named 'app'\n1 error in 1s")
    )
    feed(store, "c", "python -m pytest -q tests")
    assert counts(store, lesson) == (1, 0, 1, 2)
    assert record.record(store, lesson).caveat == ""


def test_the_failure_that_led_to_a_logged_lesson_is_not_its_repeat(store):
    failure = call(WRONG)
    failure.at = clock.now() - 60
    lesson = log(store, Lesson("ERR", "Use uv", MISSING)).lesson
    by_transcript(store, "a", failure)
    assert counts(store, lesson) == (0, 0, 0, 1)


def test_a_forbidden_command_is_a_repeat_even_if_it_works_unless_the_rule_has_a_condition(store):
    outright = log(store, Lesson("LRN", "Use pnpm, not npm, in this repo")).lesson
    local = log(store, Lesson("LRN", "In the legacy folder use `yarn add`, not `npm install`")).lesson
    by_hooks(store, "a", "npm install left-pad")
    by_hooks(store, "b", "pnpm add left-pad")
    assert counts(store, outright) == (1, 0, 1, 2)
    assert counts(store, local) == (0, 0, 0, 1)


@pytest.mark.parametrize("mined", [True, False])
def test_a_correction_that_the_person_makes_again_is_a_repeat(store, feed, mined):
    if mined:
        lesson = learn(store, said("No, never put emojis in commit messages."))
    else:
        draft = Lesson("COR", "Decorated a commit", correct="Never put emojis in commit messages")
        lesson = log(store, draft).lesson
    feed(
        store,
        "a",
        said("Add a test for the commit message parser."),
        said("No, always use tabs in Makefiles."),
    )
    feed(store, "b", said("I told you, never put emojis in commit messages!"))
    assert counts(store, lesson) == (0, 0, 1, 2)


def test_a_lesson_says_what_cannot_be_observed(store, lesson):
    vague = record.record(store, log(store, Lesson("LRN", "Billing must round half to even")).lesson)
    assert not vague.observable
    assert "cannot be observed" in vague.caveat
    quoted = record.record(store, log(store, Lesson("ERR", "Ask for a seat", "error: licence denied")).lesson)
    assert quoted.observable
    assert quoted.caveat.startswith("Only a repeat")
    assert record.record(store, lesson).as_dict()["caveat"] == ""


def test_a_new_or_reworded_lesson_is_watched_at_once_behind_a_large_import(store):
    for number in range(120):
        lessons.insert(store, Lesson("LRN", f"Fact {number}"))
    lesson = log(store, Lesson("LRN", "Run `just fmt` to format")).lesson
    by_hooks(store, "a", "just fmt")
    lesson.summary = "Run `just tidy` to format"
    lessons.update(store, lesson)
    by_hooks(store, "b", "just fmt")
    by_hooks(store, "c", "just tidy")
    assert record.record(store, lesson).followed == 2


def test_feedback_marks_a_lesson_and_leaves_its_count(store, lesson, cli):
    marked = cli("feedback", lesson.id, "--unhelpful", "--format", "json").json
    assert marked == {"id": lesson.id, "helpful": False, "unhelpful": 1}
    assert "as helpful" in cli("feedback", lesson.id, "--helpful").out
    assert record.record(store, lesson).unhelpful == 0
    assert counts(store, lesson) == (0, 0, 0, 1)
    assert cli("feedback", lesson.id).code == 2


def test_feedback_on_an_unknown_lesson_is_refused_and_creates_nothing(cli, root):
    result = cli("feedback", "ERR-20260101-001", "--helpful")
    assert (result.code, list(root.iterdir())) == (1, [])
    assert "ERR-20260101-001" in result.err


def test_only_what_happens_after_a_showing_says_that_a_lesson_works_or_is_ignored(store, lesson):
    def verdict():
        return len(outcomes.working(store, 10)), len(outcomes.ignored(store, 10))

    by_hooks(store, "a", RIGHT)
    by_hooks(store, "b", WRONG)
    assert verdict() == (0, 0)
    for session, step, expected in (("c", RIGHT, (1, 0)), ("d", WRONG, (0, 1))):
        record.record_shown(store, [lesson], session, characters=101)
        by_hooks(store, session, step)
        assert verdict() == expected
    cost = figures.Cost(*outcomes.reminders(store, 0))
    assert (cost.reminders, cost.characters, cost.tokens) == (2, 202, 51)


def test_weeks_count_repeats_before_and_after_review_and_outlive_pruning(store, set_time):
    by_transcript(store, "a", WRONG, RIGHT)
    set_time("2026-03-08 23:59")
    by_transcript(store, "b", WRONG, RIGHT)
    verdicts.accept(store, candidates.listing(store)[0].id)
    set_time("2026-03-16 00:01")
    by_hooks(store, "c", WRONG, RIGHT, "ls", "ls", "ls")
    assert stored_events.prune(store, clock.now() + 1) == 9
    weeks = [(week.start, week.commands, week.repeats, week.rate) for week in figures.weeks(store)]
    assert weeks == [("2026-03-02", 4, 1, 25), ("2026-03-09", 0, 0, None), ("2026-03-16", 5, 1, 20)]


@pytest.mark.parametrize(
    ("shown", "then", "credited"),
    [
        (True, ["git status", RIGHT], 1),
        (True, [("uv run pytest -x", "1 failed in 2s")], 1),
        (True, [WRONG, RIGHT], 0),
        (True, ["git status"], 0),
        (True, ["pytest -x"], 0),
        (False, [RIGHT], 0),
    ],
)
def test_a_lesson_is_credited_if_it_was_shown_and_the_next_try_used_it(store, lesson, shown, then, credited):
    by_hooks(store, "a", WRONG)
    record.record_shown(store, [lesson] * shown, "a")
    by_hooks(store, "a", *then)
    assert record.record(store, lesson).as_dict()["fixed_at_once"] == credited
    assert len(outcomes.working(store, 10)) == credited


def test_a_retry_an_hour_later_earns_no_credit(store, lesson, set_time):
    by_hooks(store, "a", WRONG)
    record.record_shown(store, [lesson], "a")
    set_time("2026-03-02 11:00")
    by_hooks(store, "a", RIGHT)
    assert record.record(store, lesson).fixed_at_once == 0


def test_a_lesson_about_another_tool_is_repeated_and_credited_by_that_tool(store):
    def ticket(error=""):
        return Event(TOOL, tool="mcp__desk__open", failed=bool(error), output=error)

    lesson = learn(store, ticket('No queue "ops". Use a key from list_queues.'))
    by_hooks(store, "a", ticket('No queue "web". Use a key from list_queues.'))
    record.record_shown(store, [lesson], "a")
    by_hooks(store, "a", "ls", ticket())
    by_hooks(store, "b", ticket("The title is longer than 80 characters"))
    assert counts(store, lesson) == (0, 0, 1, 2)
    assert record.record(store, lesson).fixed_at_once == 1


def test_the_reviewers_wording_gives_the_fix_of_a_lesson_that_was_mined_without_one(store):
    for session in ("first", "second"):
        by_transcript(store, session, ("tally sum --all", "unknown flag: --all"))
    wording = verdicts.Wording("`tally sum` has no `--all`; use `tally sum --every`")
    lesson = verdicts.accept(store, candidates.listing(store)[0].id, wording).lesson
    by_hooks(store, "a", "tally sum --every b")
    by_hooks(store, "b", ("tally sum b --all", "unknown flag: --all"))
    assert counts(store, lesson) == (1, 0, 1, 3)


def retiring(store):
    return [item.lesson for item in promotions.waiting(store, promotions.RETIRE)]


def test_a_lesson_whose_failing_command_now_works_is_queued_to_be_retired(store, lesson, feed, set_time):
    set_time("2026-03-03")
    for session in "aab":
        feed(store, session, "pytest tests/b.py")
    assert retiring(store) == []
    feed(store, "c", "pytest")
    assert retiring(store) == [lesson.num]
    set_time("2026-03-04")
    feed(store, "d", WRONG)
    assert retiring(store) == []


def test_a_logged_error_whose_command_now_works_is_not_repeated_by_that(store):
    draft = Lesson("ERR", "Use `tally sum --every`, not `tally sum --all`", "error: unknown flag: --all")
    lesson = log(store, draft).lesson
    for session in "abc":
        by_hooks(store, session, "tally sum --all")
    assert (retiring(store), counts(store, lesson)) == ([lesson.num], (0, 0, 0, 1))


@pytest.mark.parametrize(
    ("taught", "steps"),
    [
        ([WRONG, RIGHT], [RIGHT]),
        ([WRONG, RIGHT], ["pytest 2>/dev/null | tail"]),
        ([WRONG, RIGHT], ["pytest || true"]),
        (
            [("tally sum --all", "unknown flag: --all"), "tally sum --every"],
            ["tally sum", "tally list --all"],
        ),
        (
            [("mix test", 'missing, run "mix deps.get"'), "mix deps.get", "mix test"],
            ["mix deps.get", "mix test"],
        ),
        ([("pip install a[b]", "zsh: no matches found: a[b]")], ["pip install 'a[b]'"]),
    ],
)
def test_a_success_that_the_fix_or_a_hidden_status_explains_retires_nothing(store, taught, steps):
    learn(store, *taught)
    for session in "abc":
        by_hooks(store, session, *steps)
    assert retiring(store) == []


def test_approving_a_retirement_removes_the_rule_and_the_lesson_can_come_back(store, lesson, cli, root):
    (root / "CLAUDE.md").write_text("# Notes\n")
    assert cli("promote", lesson.id, "--to", "CLAUDE.md").code == 0
    for session in "abc":
        by_hooks(store, session, "pytest")
    (item,) = cli("queue", "list", "--format", "json").json
    assert (item["kind"], item["reason"]) == ("retire", "its failing command has since worked in 3 sessions")
    assert cli("queue", "approve", item["id"], "--dry-run").code == 0
    assert "uv run" in (root / "CLAUDE.md").read_text()
    assert cli("queue", "approve", item["id"]).code == 0
    assert "uv run" not in (root / "CLAUDE.md").read_text() + cli("recall", "--error", MISSING).out
    assert cli("queue", "list", "--format", "json").json == []
    assert cli("edit", lesson.id, "--status", "pending").code == 0
    assert lesson.id in cli("recall", "--error", MISSING).out


def test_emphasis_in_the_wording_of_a_fix_makes_no_standing_rule(store):
    by_transcript(store, "first", WRONG, RIGHT)
    wording = verdicts.Wording("Always run the tests with `uv run pytest`")
    assert not verdicts.accept(store, candidates.listing(store)[0].id, wording).lesson.standing
    assert promotions.waiting(store) == []


def test_skipping_a_required_step_is_a_repeat(store, feed):
    lesson = log(store, Lesson("LRN", "Run `make lint` before `git push`")).lesson
    feed(store, "a", "make lint", "git status", "git push")
    feed(store, "b", "make lint && git push")
    assert counts(store, lesson) == (2, 0, 0, 1)
    feed(store, "c", "git status", "git push origin topic")
    assert counts(store, lesson) == (2, 0, 1, 2)


def test_a_stored_situation_is_the_one_that_was_read_until_the_lesson_changes(store):
    lesson = log(store, Lesson("LRN", "Run `make lint` before `git push`. Never use `git push -f`")).lesson
    read = json.dumps(situation.situation_of(store, lesson), default=vars)
    situation.index(store, lesson)
    assert outcomes.situation(store, lesson)
    assert json.dumps(situation.situation_of(store, lesson), default=vars) == read
    lesson.summary = "Use `pnpm test`"
    lessons.update(store, lesson)
    assert [form.head for form in situation.situation_of(store, lesson).fixes] == [("pnpm", "test")]
