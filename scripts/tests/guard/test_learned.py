import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lessonbook import state
from lessonbook.events import EDIT, READ, SHELL, TOOL, Event
from lessonbook.guard import drafting, gate, session
from lessonbook.guard.call import ToolCall
from lessonbook.install import doctor
from lessonbook.lesson import Check, Lesson
from lessonbook.rules import maintenance, queue
from lessonbook.store import events, guards, lessons, promotions, rules
from lessonbook.store.database import open_store

PUSH = ("--command", "git push --force", "--reason", "Use --force-with-lease")


def add(cli, *arguments):
    return cli("guard", "add", *arguments, "--approve", "--format", "json").json["id"]


def preview(cli, item):
    return cli("queue", "approve", item.id, "--dry-run").out


def run(workspace, line, name="s"):
    return gate.decide(workspace, ToolCall("Bash", {"command": line}, line), session=name)


def record(store, *calls):
    made = [
        Event(TOOL, f"k{at}", session=f"s{at % 2}", at=1e9 + at, tool=SHELL, text=text, failed=failed)
        for at, (text, failed) in enumerate(calls)
    ]
    events.add(store, made)


@pytest.fixture
def lesson(store):
    draft = Lesson(
        "ERR", "Integration tests need their tag", command="go test ./it", fix="go test -tags it ./it"
    )
    return lessons.insert(store, draft)


def test_with_nothing_configured_nothing_is_written(workspace, root, home):
    assert run(workspace, "rm -rf /").decision == "allow"
    assert session.on_prompt(workspace, "s", "Send it and don't send it") == ""
    session.end(workspace, "s")
    assert list(root.iterdir()) == list(home.iterdir()) == []


def test_a_pause_refuses_once_in_each_session(cli, workspace):
    add(cli, *PUSH)
    first = run(workspace, "git push --force")
    assert first.decision == "pause"
    assert "Use --force-with-lease" in first.reason
    assert all(line.startswith("[lessonbook]") for line in first.reason.split("\n"))
    assert [run(workspace, "git push --force", name).decision for name in "sts"] == [
        "allow",
        "pause",
        "allow",
    ]
    session.end(workspace, "s")
    assert [run(workspace, "git push --force", name).decision for name in "st"] == ["pause", "allow"]


def test_a_block_always_refuses_and_uses_up_no_pause(cli, workspace):
    add(cli, *PUSH)
    add(cli, "--command", "rm -rf", "--reason", "Use trash", "--mode", "block")
    assert [run(workspace, "rm -rf x; git push --force").decision for _ in range(2)] == ["block", "block"]
    assert run(workspace, "git push --force").decision == "pause"


def test_one_retry_passes_two_pauses(cli, workspace):
    add(cli, *PUSH)
    add(cli, "--command", "git push", "--reason", "Run the tests")
    assert run(workspace, "git push --force").guards == ["GRD-001", "GRD-002"]
    assert run(workspace, "git push --force").decision == "allow"


def test_a_pause_works_while_the_store_is_locked(cli, workspace):
    add(cli, *PUSH)
    other = sqlite3.connect(workspace.database, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    decisions = [run(workspace, "git push --force") for _ in range(2)]
    other.close()
    assert [(each.decision, each.faults) for each in decisions] == [("pause", []), ("allow", [])]


def test_of_parallel_calls_exactly_one_is_paused(cli, workspace):
    add(cli, *PUSH)
    with ThreadPoolExecutor(8) as pool:
        decisions = pool.map(lambda _: run(workspace, "git push --force").decision, range(8))
    assert sorted(decisions) == ["allow"] * 7 + ["pause"]


def test_without_a_session_id_a_pause_still_fires_and_later_returns(cli, workspace, root):
    add(cli, *PUSH)
    assert [run(workspace, "git push --force", "").decision for _ in range(2)] == ["pause", "allow"]
    for mark in Path(state.path(workspace, "sessions")).glob("*/guard/*"):
        os.utime(mark, (0, 0))
    assert run(workspace, "git push --force", "").decision == "pause"


def test_a_planted_link_is_not_followed_and_no_pause_becomes_a_block(cli, workspace, root, home):
    add(cli, *PUSH)
    add(cli, "--command", "rm -rf", "--reason", "Use trash", "--mode", "block")
    (home / "target").mkdir()
    (root / "learning/guard").symlink_to(home / "target")
    paused, passed = (run(workspace, "git push --force") for _ in range(2))
    assert (paused.decision, passed.decision, bool(passed.faults)) == ("pause", "allow", True)
    assert run(workspace, "rm -rf x").decision == "block"
    assert list((home / "target").iterdir()) == []
    assert "is a link" in doctor.guard_faults(workspace, None)[0]


def test_the_guards_of_a_damaged_store_hold_from_its_recent_copy(cli, workspace):
    add(cli, *PUSH)
    with open(workspace.database, "wb") as file:
        file.write(b"not a database" * 100)
    decision = run(workspace, "git push --force")
    assert decision.decision == "pause"
    assert "damaged" in decision.faults[0]


def test_checking_uses_up_no_pause(cli, root):
    add(cli, *PUSH)
    answers = [cli("guard", "check", "--command", "git push --force", "--format", "json") for _ in range(2)]
    assert [(each.code, each.json["decision"]) for each in answers] == [(0, "pause")] * 2
    mention = cli("guard", "check", "--command", "git commit -m 'no git push --force'", "--format", "json")
    assert (mention.json["decision"], mention.json["reason"]) == ("allow", "")
    assert not (root / "learning/guard").exists()


def test_a_path_guard_stops_edits_by_any_spelling_and_spares_reads(cli, workspace, root):
    add(cli, "--path", "gen/**", "--unless", "*.md", "--reason", "Edit the schema", "--mode", "block")
    (root / "gen").mkdir()
    (root / "alias").symlink_to(root / "gen")

    def decide(path, kind=EDIT, cwd=""):
        paths = [path] if isinstance(path, str) else path
        return gate.decide(workspace, ToolCall("T", paths=paths, kind=kind, cwd=cwd), session="s").decision

    assert {decide(path) for path in ("gen/a.ts", f"{root}/x/../gen/a", "alias/a", ["b", "gen/a"])} == {
        "block"
    }
    assert decide("a.ts", cwd=str(root / "gen")) == "block"
    assert {decide("gen/a.ts", READ), decide("gen/README.md"), decide("src/a.ts")} == {"allow"}


def test_without_approval_the_trial_is_shown_and_nothing_is_added(cli, store):
    calls = [("go test ./...", True)] * 5 + [("cd a && go test", False), ("go test -tags x", False)]
    record(store, *calls, ("grep 'go test' Makefile", False))
    result = cli("guard", "add", "--command", "go test", "--unless", "-tags", "--reason", "Pass the tag")
    assert result.code == 1
    assert "ould have fired 6 times: 5 failed, 1 succeeded" in result.out
    assert cli("guard", "list", "--format", "json").json == []
    tried = cli("guard", "test", "--command", "go test", "--format", "json").json
    assert (tried["fired"], tried["calls"], tried["sessions"]) == (7, 8, 2)


def test_adding_twice_keeps_one_guard(cli):
    assert add(cli, *PUSH) == add(cli, *PUSH, "--mode", "block")
    assert [each["mode"] for each in cli("guard", "list", "--format", "json").json] == ["block"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--command", "go test", "--reason", "Use `go test -tags it` instead"), "own lesson's fix"),
        (("--command", "go test", "--reason", "Run go test -tags it"), "own lesson's fix"),
        (("--command", "pnpm", "--reason", "Use pnpm instead of npm"), "own lesson's fix"),
        (("--command", "go test", "--unless", "test", "--reason", "r"), "could never fire"),
        (("--command", "curl -H ghp_" + "a1B2" * 9, "--reason", "r"), "secret"),
        (("--path", " ", "--reason", "r"), "from 1 to"),
        (("--lesson", "LRN-20200101-001"), "LRN-20200101-001"),
    ],
)
def test_a_bad_guard_is_refused(cli, root, arguments, message):
    result = cli("guard", "add", *arguments, "--approve")
    assert (result.code, message in result.err) == (1, True)
    assert not (root / "learning").exists()


def test_a_guard_that_refuses_its_lessons_fix_is_rejected(cli, lesson):
    result = cli("guard", "add", "--lesson", lesson.id, "--command", "go test", "--approve")
    assert (result.code, "go test -tags it" in result.err) == (1, True)


def test_the_lesson_climbs_with_its_guard_and_comes_down_with_it(cli, store, workspace, lesson):
    name = add(cli, "--lesson", lesson.id)
    assert lesson.id in run(workspace, "go test ./...").reason
    add(cli, "--lesson", lesson.id, "--mode", "block")
    assert cli("guard", "remove", name).code == 0
    assert [move.rung for move in rules.moves_of(store, lesson)] == ["pause", "block", "recall"]
    assert lessons.get(store, lesson.num).rung == "recall"
    assert cli("guard", "remove", name).code == 1


@pytest.mark.parametrize("how", ["demote", "forget", "supersede"])
def test_a_guard_goes_with_its_lesson(cli, store, lesson, how):
    add(cli, "--lesson", lesson.id)
    newer = [lessons.insert(store, Lesson("LRN", "No tag is needed any more")).id] * (how == "supersede")
    result = cli(how, lesson.id, *(["--by", *newer] if newer else []))
    assert result.code == 0, result.err
    assert guards.everything(store) == []


def test_a_proposed_pause_waits_for_a_person_even_if_the_lesson_was_shared(cli, store, workspace, lesson):
    lesson.origin = "ana"
    lessons.update(store, lesson)
    record(store, ("go test ./it", True))
    item, _ = promotions.add(store, promotions.Item(promotions.PAUSE, lesson.id, lesson=lesson.num))
    assert "`go test` unless `-tags`\nWould have fired once" in preview(cli, item)
    maintenance.refresh_guard_items(store)
    assert run(workspace, "go test ./it").decision == "allow"
    assert cli("queue", "approve", item.id).code == 0
    assert run(workspace, "go test ./it").decision == "pause"


def test_a_routinely_overridden_pause_is_proposed_for_removal_once(cli, store, workspace):
    name = add(cli, *PUSH)

    def sessions(names, calls):
        for each in list(names) * calls:
            run(workspace, "git push --force", each)
        maintenance.refresh_guard_items(store)
        return promotions.waiting(store, promotions.GUARD_REMOVAL)

    assert sessions("abc", 1) == sessions("def", 2) == []
    (item,) = sessions("gh", 2)
    assert item.reason == "overridden in 5 of the 8 sessions that it paused"
    assert cli("guard", "list", "--format", "json").json[0]["removal_proposed"]
    promotions.mark(store, item, promotions.DISMISSED)
    assert sessions("ijkl", 2) == []
    (item,) = sessions("m", 2)
    assert name in cli("queue", "approve", item.id).out
    assert guards.everything(store) == []


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"command": "npm install left-pad", "fix": "pnpm add left-pad"}, "`npm install`"),
        ({"command": "python x.py", "fix": "python3 x.py"}, "`python`"),
        ({"command": "python3 x.py", "fix": "python3 x.py --to a"}, "`python3 x.py` unless `--to`"),
        ({"command": "uv run python x.py -v", "fix": "uv run python x.py"}, "`uv run python x.py -v`"),
        ({"command": "pytest -q", "fix": "uv run pytest -q"}, "`pytest`"),
        ({"command": "pytest", "fix": ".venv/bin/pytest"}, "`pytest` unless `.venv/bin/pytest`"),
        ({"command": "cd a && go build", "fix": "CGO=0 go build"}, "`go build` unless `CGO=`"),
        ({"command": "gh run list --jq x", "fix": "gh run list"}, "`gh run list --jq`"),
        ({"command": "npm run tests", "fix": "npm run test"}, "`npm run tests`"),
        ({"command": "make lint", "fix": "cd .. && make lint"}, None),
        ({"command": "cat a", "fix": "ls"}, None),
        (
            {"command": "git add a", "fix": "make gen", "summary": "Then run `make gen` first"},
            "`git add` until `make gen` has succeeded",
        ),
        (
            {"command": "alembic upgrade head", "fix": "uv run alembic upgrade head"},
            "`alembic upgrade` unless `uv`",
        ),
        ({"summary": "Run `tox` before pushing"}, "`git push` until `tox` has succeeded"),
        ({"summary": "Never run `tox` or `nox`"}, "`tox` and `nox`"),
        (
            {"summary": "Run `tox` before finishing", "globs": ["*.py"]},
            "the end of a turn that edited `*.py` until `tox` has succeeded",
        ),
        ({"summary": "Use `pnpm install`, not `npm install`"}, "`npm install`"),
        ({"summary": "Never run `git push --force origin`"}, "`git push --force`"),
        ({"summary": "Ran `yarn add`", "correct": "Use `pnpm add`"}, "`yarn add`"),
        ({"summary": "不要用 `npm install`，改用 `pnpm install`"}, "`npm install`"),
        ({"summary": "Use pnpm and never npm in this repository"}, "`npm`"),
        ({"summary": "Do not apologise so often"}, None),
        ({"summary": "Never edit `gen/api.ts` by hand"}, "`gen/api.ts`"),
    ],
)
def test_a_draft_catches_the_mistake_and_spares_the_fix(fields, expected):
    drafts = drafting.drafts(Lesson("LRN", **{"summary": "A lesson", **fields}))
    assert (" and ".join(guard.text for guard in drafts) or None) == expected


@pytest.mark.parametrize(
    "reason", ["Run git push yourself", "Run git push only after make -j4", "Use git push with -n first"]
)
def test_a_reason_that_only_mentions_the_command_is_no_fix(cli, reason):
    assert cli("guard", "add", "--command", "git push", "--reason", reason, "--approve").code == 0


@pytest.mark.parametrize(
    ("tool", "arguments", "on_edit", "on_read"),
    [
        ("Grep", {"pattern": "x", "path": "gen"}, "allow", "block"),
        ("search_files", {"path": "gen"}, "allow", "block"),
        ("list_directory", {"dir_path": "gen"}, "allow", "block"),
        ("mcp__fs__write_file", {"path": "gen/a"}, "block", "allow"),
        ("mcp__fs__move_file", {"source": "gen/a", "destination": "b"}, "block", "allow"),
        ("mcp__fs__copy_file", {"source": "gen/a", "destination": "b"}, "allow", "allow"),
        ("mcp__term__runCommand", {"command": "git mv gen/a b"}, "block", "allow"),
        ("mcp__lint__check", {"path": "gen/a"}, "allow", "allow"),
    ],
)
def test_an_unknown_tool_is_judged_by_its_name(cli, workspace, tool, arguments, on_edit, on_read):
    call = ToolCall(tool, arguments, paths=[arguments.get("path", "")])
    for on, expected in ((EDIT, on_edit), (READ, on_read)):
        name = add(cli, "--path", "gen", "--on", on, "--reason", "r", "--mode", "block")
        assert gate.decide(workspace, call, session="s").decision == expected
        cli("guard", "remove", name)


@pytest.mark.parametrize("filler", ["true; " * 1_000, f"echo {'x' * 100_000}; "], ids=["many", "long"])
def test_a_line_past_the_limit_is_refused_if_its_unread_part_names_the_program(cli, workspace, filler):
    add(cli, *PUSH, "--mode", "block")
    assert "100,000 characters" in run(workspace, filler + "git push --force").reason
    assert "force-with-lease" in run(workspace, "git push --force; " + filler).reason
    assert run(workspace, "git status; " + filler + "echo digit").decision == "allow"


def test_a_required_step_is_tried_on_each_session_in_order(cli, store):
    record(store, ("make test", False), ("git push", False), ("git push", False), ("echo x > a.py", False))
    push = cli("guard", "test", "--command", "git push", "--requires", "make test", "--format", "json").json
    assert (push["fired"], push["kept"], push["sessions"]) == (1, 1, 1)
    finish = cli("guard", "test", "--finish", "--requires", "make test", "--format", "json").json
    assert [each["call"] for each in finish["examples"]] == ["echo x > a.py"]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (("--finish",), 2),
        (("--path", "a", "--requires", "b"), 2),
        (("--command", "a", "--edited", "b"), 2),
        (("--command", "a", "--requires", ""), 2),
        (("--command", "make test", "--requires", "make"), 1),
        (("--finish", "--requires", "a && b"), 1),
    ],
)
def test_a_requirement_that_makes_no_sense_is_refused(cli, flags, code):
    assert cli("guard", "add", *flags, "--reason", "r", "--approve").code == code
    assert cli("guard", "list", "--format", "json").json == []


@pytest.mark.parametrize("second", [("--reason", "r"), ("--requires", "git push")])
def test_blocks_cannot_leave_a_command_with_no_way_to_run(cli, second):
    add(cli, "--command", "git push", "--requires", "tox", "--mode", "block")
    result = cli("guard", "add", "--command", "tox", *second, "--mode", "block", "--approve")
    assert (result.code, "could never run" in result.err) == (1, True)
    assert add(cli, "--command", "tox", *second)


def test_a_queued_pause_that_can_no_longer_be_drafted_is_withdrawn(cli, store):
    lesson = lessons.insert(store, Lesson("LRN", "Run `make a && make b` before pushing"))
    item, _ = promotions.add(store, promotions.Item(promotions.PAUSE, lesson.id, lesson=lesson.num))
    assert preview(cli, item).count("Pause `git push` until") == 2
    cli("edit", lesson.id, "-s", "Mind the `Cart` class")
    maintenance.refresh_guard_items(store)
    assert promotions.waiting(store, promotions.PAUSE) == []
    assert not queue.can_be_guarded(lessons.get(store, lesson.num))


def test_guards_of_the_first_format_keep_their_firings_and_their_numbers(workspace):
    os.makedirs(os.path.dirname(workspace.database))
    old = sqlite3.connect(workspace.database)
    for path in sorted(Path(guards.__file__).parent.glob("schema/001/*.sql")):
        old.executescript(path.read_text(encoding="utf-8"))
    row = "INSERT INTO guards VALUES (NULL, ?, NULL, 'pause', 'shell', 'tox', 'tox', '-l', 'r', 0)"
    old.executemany(row, [(workspace.key,)] * 2)
    old.executescript(
        "DELETE FROM guards WHERE num = 2; INSERT INTO guard_firings VALUES (1, 's', 'refused');"
        "INSERT INTO meta VALUES ('tombstones_applied', '0'); PRAGMA user_version = 1"
    )
    old.close()
    with open_store(workspace, write=True) as store:
        assert [guard.text for guard in guards.everything(store)] == ["`tox` unless `-l`"]
        assert guards.firings(store) == {(1, "s", "refused")}
        assert drafting.add(store, guards.Guard(Check(SHELL, "nox"), "r"), None)[0].id == "GRD-003"
        drafting.remove(store, drafting.find(store, "1"))
        assert guards.firings(store) == set()
