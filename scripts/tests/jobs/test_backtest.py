import json
import re

import pytest

WRONG, RIGHT = ("pytest -x", "bash: pytest: command not found"), ("uv run pytest -x", None)
TASKS = {"a": "Round the tax", "b": "Rename the cart", "c": "Speed up search", "d": "Translate the footer"}
RED = ("uv run pytest", "E assert 1 == 2\n1 failed in 0.1s")


@pytest.fixture
def history(tmp_path):
    folder = tmp_path / "history"
    folder.mkdir()
    return folder


def write(folder, name, day, *steps, cwd="/srv/shop", minutes=None):
    """A Claude Code session. A step is a prompt, or a command with its output if it failed."""
    rows = []
    for index, step in enumerate(steps):
        messages = [("user", step)]
        if not isinstance(step, str):
            use = {"type": "tool_use", "id": f"{name}{index}", "name": "Bash", "input": {"command": step[0]}}
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": step[1] or "ok"}
            messages = [("assistant", [use]), ("user", [{**result, "is_error": step[1] is not None}])]
        stamp = f"2026-03-{day:02}T10:{minutes[index] if minutes else index:02}:00Z"
        rows += [
            {
                "type": role, "uuid": f"{name}-{index}-{role}", "sessionId": name, "cwd": str(cwd),
                "timestamp": stamp, "message": {"role": role, "content": content},
            }
            for role, content in messages
        ]  # fmt: skip
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def backtest(cli, history):
    return lambda: cli("backtest", "--transcripts", history, "--format", "json").json


def places(repeat):
    return [(item["source"].rpartition("/")[2], item["line"]) for item in repeat["evidence"]]


def test_names_a_mistake_that_came_back_with_its_fix_and_writes_nothing(backtest, cli, history, root, home):
    write(history, "z", 1, WRONG, RIGHT, RED)
    write(history, "a", 2, "Tidy the cart.", WRONG, RIGHT, RED)
    found = backtest()
    (repeat,) = found["repeats"]
    assert (found["sessions"], found["failures"], found["fix_known"], found["at_hand"]) == (2, 4, 1, 1)
    assert "uv run pytest" in repeat["summary"]
    assert places(repeat) == [("z.jsonl", 1), ("a.jsonl", 2)]
    text = cli("backtest", "--transcripts", history).out
    assert re.search(r"2026-03-02 +again, reminded beforehand +a.jsonl:2", text)
    assert "prevent" not in text
    assert list(root.iterdir()) == list(home.iterdir()) == []


def test_tells_a_briefed_lesson_that_was_needed_from_one_that_was_not(backtest, history):
    write(history, "a", 1, WRONG, RIGHT)
    write(history, "b", 2, WRONG)
    write(history, "c", 3, RIGHT)
    write(history, "d", 4, ("ls", None))
    found = backtest()
    assert (found["at_hand_before"], found["briefed"], found["briefed_unused"]) == (1, 3, 1)


def test_retries_within_one_session_and_red_tests_are_no_repeats(backtest, history):
    write(history, "a", 1, WRONG, WRONG, RIGHT, WRONG, RED)
    write(history, "b", 2, RED, RED)
    assert backtest()["repeats"] == []


def test_a_fix_found_later_in_an_overlapping_session_was_not_known(backtest, history):
    write(history, "a", 1, WRONG, RIGHT, minutes=[0, 30])
    write(history, "b", 1, WRONG, minutes=[10])
    found = backtest()
    assert (found["repeated"], found["fix_known"], found["lessons"]) == (1, 0, 1)


def test_later_sessions_change_nothing_about_the_period_before_them(backtest, cli, history):
    write(history, "a", 1, WRONG)
    write(history, "b", 2, WRONG)
    (early,) = backtest()["repeats"]
    write(history, "c", 3, WRONG, RIGHT)
    write(history, "d", 4, WRONG)
    (late,) = backtest()["repeats"]
    assert (late["summary"], late["evidence"][:2]) == (early["summary"], early["evidence"])
    assert ["uv run" in (item["known_fix"] or "") for item in late["evidence"]] == [False, False, False, True]
    assert "Found later: When `pytest -x`" in cli("backtest", "--transcripts", history).out


def test_a_copy_of_a_session_is_no_repeat(backtest, history):
    write(history, "a", 1, WRONG, RIGHT)
    write(history / "backup", "a", 1, WRONG, RIGHT)
    assert (backtest()["failures"], backtest()["repeats"]) == (1, [])


def test_lists_what_the_person_had_to_say_again(backtest, history):
    for day, name in enumerate("ab", 1):
        write(history, name, day, ("git commit", None), "No, never put emojis in commit messages.")
    (correction,) = backtest()["corrections"]
    assert places(correction) == [("a.jsonl", 3), ("b.jsonl", 3)]


def test_leads_with_what_came_back_most_of_either_kind(cli, backtest, history):
    for day, name in enumerate("abcd", 1):
        write(history, name, day, f"{TASKS[name]}. Add a changeset.", *([WRONG, RIGHT] if day < 3 else []))
    text = cli("backtest", "--transcripts", history).out
    assert "1 failure and 1 remark came back" in text
    assert text.index('1. You said: "Add a changeset') < text.index("2. When `pytest")
    assert (backtest()["said_again"], backtest()["said_again_before"]) == (3, 2)


def test_a_lesson_that_comes_only_with_the_error_is_no_success(backtest, history):
    write(history, "a", 1, WRONG, RIGHT, minutes=[5, 6])
    write(history, "b", 1, ("ls", None), WRONG, minutes=[0, 20])
    found = backtest()
    assert found["repeats"][0]["evidence"][1]["at_hand"] == "on_error"
    assert (found["fix_known"], found["at_hand"]) == (1, 0)


def test_the_dashboard_counts_the_same_repeats(cli, backtest, history, root):
    for day, name in enumerate("abc", 1):
        write(history, name, day, f"{TASKS[name]}. Add a changeset.", WRONG, WRONG, RIGHT)
    cli("audit", "light", "--transcripts", history)
    assert (backtest()["repeated"], backtest()["said_again"]) == (2, 2)
    assert "2 failures and 2 remarks came back" in (root / "learning/dashboard.md").read_text().split("\n")[2]
    assert "2 in 9 commands" in (root / "learning/repeats.svg").read_text()


@pytest.mark.parametrize(
    ("days", "trend"),
    [(range(1, 11), "are falling"), (range(11, 21), "are rising"), (range(1, 21, 2), "show no clear change")],
)
def test_the_dashboard_opens_with_the_trend_since_the_set_up(cli, history, root, set_time, days, trend):
    set_time("2026-03-11")
    cli("init")
    set_time("2026-03-25")
    for day in range(1, 21):
        write(history, f"s{day}", day, *[(f"ls d{n}", None) for n in range(12)], *([WRONG] * (day in days)))
    cli("audit", "light", "--transcripts", history)
    first = (root / "learning/dashboard.md").read_text().split("\n")[2]
    assert first.startswith(f"**Repeats {trend}:**") and "since the set-up on 2026-03-11" in first
    assert "Installed 2026-03-11" in (root / "learning/repeats.svg").read_text()


def test_finds_this_workspace_by_itself_and_ignores_its_store(cli, root, home):
    assert "No agent session was found" in cli("backtest").out
    projects = home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root))
    write(projects, "a", 1, WRONG, RIGHT, cwd=root)
    write(projects, "b", 2, WRONG, cwd=root / "api")
    write(projects, "c", 3, WRONG, cwd=f"{root}-other")
    cli("log-error", "-s", "Use uv", "-d", WRONG[1])
    found = cli("backtest", "--format", "json").json
    assert (found["sessions"], found["repeated"], found["briefed"]) == (2, 1, 1)


def test_a_secret_in_a_command_is_not_printed(backtest, history):
    token = "ghp_" + "a1B2" * 9
    for day, name in enumerate("ab", 1):
        write(history, name, day, (f"tally --token {token} --all", "unknown flag: --all"))
    found = backtest()
    assert found["repeats"]
    assert token not in json.dumps(found)


def test_an_unreadable_file_is_named_and_the_rest_replayed(cli, history):
    write(history, "a", 1, WRONG, RIGHT)
    (history / "b.jsonl").write_text('{"format": 99}\n')
    result = cli("backtest", "--transcripts", history, history / "missing.jsonl")
    assert result.code == 1
    assert all(part in result.out for part in ("Replayed 1 session ", "2 files", "b.jsonl", "missing.jsonl"))


def test_a_mistake_that_keeps_coming_back_is_given_at_the_start_of_later_sessions(backtest, history):
    for day, name in enumerate("abcd", 1):
        write(history, name, day, WRONG, RIGHT)
    write(history, "e", 5, ("ls", None))
    found = backtest()
    assert [item["at_hand"] for item in found["repeats"][0]["evidence"]] == [
        None,
        *["before"] * 3,
    ]
    assert (found["briefed"], found["briefed_unused"], found["noise"]) == (4, 1, 0)


def test_a_lesson_that_was_long_not_needed_is_still_briefed(backtest, history):
    for day in range(1, 13):
        write(history, f"s{day}", day, *((WRONG, RIGHT) if day in (1, 2, 3, 11) else [("ls", None)]))
    assert backtest()["briefed"] == 11


def test_a_log_that_only_shares_the_projects_paths_brings_no_reminder(backtest, history):
    folder = "services/billing/invoices/ledger"
    write(
        history, "a", 1, (f"tally sum {folder} --all", "unknown flag: --all"), (f"tally sum {folder}", None)
    )
    write(
        history, "b", 2, f"Explain {folder}.", (f"lint {folder}", f"{folder}/sum.go:3:1: unknown field all")
    )
    found = backtest()
    assert (found["lessons"], found["reminders"]) == (1, 0)
