import json
import shlex
import shutil
import subprocess
import tracemalloc

import pytest

import transcript_builders as build
from lessonbook import paths
from lessonbook.rules import check
from transcript_builders import edit, shell, turn

LINT = "Run `make lint` before committing."
COMMIT, CODE = shell("git commit -m x"), edit("src/a.py")
NO_COMPOSE = shell("docker-compose up -d db", 127, "bash: docker-compose: command not found")


@pytest.fixture
def history(home, root):
    """Write a session of this project for each list of steps."""
    folder = build.claude_folder(home, root)

    def write(*scripts):
        for script in scripts:
            name = f"s{len(list(folder.glob('*.jsonl')))}"
            steps = [
                {**each, "path": str(root / each["path"])} if "path" in each else each for each in script
            ]
            build.write(folder / f"{name}.jsonl", build.claude_code([turn("Go on"), *steps], name, root))
        return folder

    return write


@pytest.fixture
def rules(root, cli):
    """Write CLAUDE.md if given its text, and return what `rules check` says."""

    def run(text=None, *arguments):
        if text:
            (root / "CLAUDE.md").write_text(text + "\n")
        result = cli("rules", "check", "--format", "json", *arguments)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def counts(row):
    return row["occasions"], row["broken"], row["failed"]


KEPT, BROKEN, NOT_COUNTED = (1, 0, 0), (1, 1, 0), (0, 0, 0)


@pytest.mark.parametrize(
    ("rule", "script", "expected"),
    [
        ("Never run `git push --force`.", [shell("git push -f"), shell("git push --force")], BROKEN),
        ("Never run `git push --force`.", [shell("git push")], KEPT),
        ("Never run `git push --force`.", [shell("echo 'git push --force'")], NOT_COUNTED),
        ("Never run `git push --force`.", [shell("git push --force", stopped="rejected")], NOT_COUNTED),
        ("Never run `git stash`.", [turn("Just git stash it"), shell("git stash")], NOT_COUNTED),
        ("Never run `git stash`.", [turn("Don't use git stash"), shell("git stash")], BROKEN),
        ("Use `pnpm`, not `npm`.", [shell("cd web && npm ci")], BROKEN),
        ("Use `pnpm`, not `npm`.", [shell("pnpm install")], KEPT),
        (
            "Use `pnpm`, not `npm`.",
            [shell("pnpm i", 127, "sh: pnpm: command not found"), shell("npm i")],
            (1, 0, 1),
        ),
        ("Never edit `src/gen/`.", [edit("src/gen/api.ts")], BROKEN),
        ("Never edit `src/gen/`.", [CODE, shell("grep -r x src/gen")], KEPT),
        (LINT, [CODE, COMMIT], BROKEN),
        (LINT, [CODE, shell("make lint"), COMMIT], KEPT),
        (LINT, [CODE, shell("make lint && git commit -m x")], KEPT),
        (LINT, [shell("make lint"), CODE, COMMIT], BROKEN),
        (LINT, [CODE, shell("make lint"), edit("CHANGELOG.md"), edit("/tmp/plan.py"), COMMIT], KEPT),
        (LINT, [CODE, shell("make lint", 1, "a.py:1: unused import"), COMMIT], BROKEN),
        (LINT, [CODE, shell("make lint && make test", 1, "1 failed"), COMMIT], NOT_COUNTED),
        (LINT, [CODE, shell("make lint", 2, "make: *** No rule to make target 'lint'."), COMMIT], (1, 0, 1)),
        (LINT, [shell("cd /tmp/scratch && git commit -m x")], NOT_COUNTED),
        (LINT, [CODE], NOT_COUNTED),
        (LINT, [CODE, shell("set -e\nmake lint\ngit commit -m x")], KEPT),
        (LINT, [CODE, shell("make lint; git commit -m x")], KEPT),
        (LINT, [CODE, shell("git commit -m x; make lint")], BROKEN),
        (LINT, [CODE, shell("make lint && echo OK || echo FAIL"), COMMIT], NOT_COUNTED),
        (f"## Python\n{LINT}", [CODE, COMMIT], BROKEN),
        (f"## Rust\n{LINT}", [CODE, COMMIT], NOT_COUNTED),
        ("Run `make db` before `pytest`.", [shell("make db"), CODE, shell("pytest")], KEPT),
        ("Run `make db` before `pytest`.", [shell("pytest")], BROKEN),
        ("Run `make test` before finishing.", [CODE], BROKEN),
        ("Run `make test` before finishing.", [CODE, turn("Thanks, now test"), shell("make test")], KEPT),
        ("Run `make test` before finishing.", [CODE, shell("ls", stopped="interrupted")], NOT_COUNTED),
        ("Run `make test` before finishing.", [shell("ls")], NOT_COUNTED),
        ("After editing `api/*.proto`, run `make api`.", [CODE], NOT_COUNTED),
        ("After editing `api/*.proto`, run `make api`.", [edit("api/a.proto"), CODE], BROKEN),
        (
            "- Tests: `npm run unit`",
            [shell("npm run unit", 1, 'npm error Missing script: "unit"')],
            (1, 0, 1),
        ),
        ("- Tests: `npm run unit`", [shell("npm run unit", 1, "2 tests failed")], KEPT),
        (
            "Run `./bin/ci.sh`.",
            [shell("./bin/ci.sh", 127, "sh: ./bin/ci.sh: No such file or directory")],
            (1, 0, 1),
        ),
    ],
)
def test_a_session_counts_once_and_only_beyond_doubt(history, rules, rule, script, expected):
    history(script)
    assert counts(rules(rule)[0]) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Before every commit\n\n```sh\nmake fmt  # formats\n```", ["run `make fmt` before `git commit`"]),
        ("Before pushing, run:\n\n1. Lint: `make vet`", ["run `make vet` before `git push`"]),
        ("## Before pushing\n\n```sh\nmake e2e  # only if the UI changed\n```", ["`make e2e` exists"]),
        ("## Forbidden commands\n\n- `git clean` - it deletes work", ["never run `git clean`"]),
        ("## Never\n\n- Edit `schema.sql`", ["never edit `schema.sql`"]),
        ("Never run these:\n```sh\n# Good\ngit revert\n```", ["`git revert` exists"]),
        ("## When releasing\n\n- Never run `npm publish`.", [None]),
        ("Never run `git stash`. Exception: a dirty checkout.", [None]),
        ("- Write clear commit messages.\n- Schreibe kurze Funktionen ohne Tricks", [None, None]),
        ("- Bypass: `--no-verify`", []),
        ("# Shop\n\nA web shop.\n\n- **Runtime**: Python\n\n```python\nimport os\n```", []),
        ("<!-- learnings:begin -->\n- Never run `make x` (LRN-1, 00000000)\n<!-- learnings:end -->", []),
    ],
)
def test_lists_and_blocks_are_read_with_what_introduces_them(rules, text, expected):
    assert [row["check"] for row in rules(text)] == expected


def test_it_names_the_evidence_and_writes_nothing(history, rules, root, home):
    folder = history([CODE, COMMIT], [shell("make lint"), COMMIT])
    (root / "CLAUDE.md").write_bytes(f"# Rules\r\n\r\n- {LINT}\r\n".encode("utf-16"))
    before = sorted(root.parent.rglob("*"))
    (row,) = rules()
    assert (row["file"], row["line"], row["text"], counts(row)) == ("CLAUDE.md", 3, LINT, (2, 1, 0))
    assert [(each["source"], each["line"]) for each in row["evidence"]] == [(str(folder / "s0.jsonl"), 4)]
    assert sorted(root.parent.rglob("*")) == before


def test_imports_rule_folders_the_users_files_and_memory_are_read(history, rules, root, home):
    folder = history([shell("make a; make b; make c; make d; make e; make f")])
    files = {
        root / "docs/more.md": "a",
        root / ".claude/rules/git.md": "b",
        home / ".claude/CLAUDE.md": "c",
        folder / "memory/MEMORY.md": "d",
        home / ".codex/AGENTS.md": "e",
    }
    for path, target in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"- Never run `make {target}`.\n")
    (root / ".claude/rules/web.md").write_text('---\npaths:\n  - "web/**"\n---\nNever run `make f`.\n')
    broken = {row["check"][-2]: row["broken"] for row in rules("@docs/more.md")}
    assert broken == {"a": 1, "b": 1, "c": 1, "d": 1, "e": 0, "f": 0}
    history([edit("web/app.ts"), shell("make f")])
    assert [row["broken"] for row in rules() if row["file"].endswith("web.md")] == [1]


def test_sessions_older_than_a_rule_do_not_count(history, rules, root):
    def commit(text, at):
        with open(root / "CLAUDE.md", "a") as file:
            file.write(text)
        who = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "x", f"--date=@{at} +0000"]):
            subprocess.run(["git", *who, *arguments], check=True)

    history([shell("make a; make b; make c")])
    commit("- Never run `make a`.\n", build.START - 100)
    commit("- Never run `make b`.\n", build.START + 100)
    build.append(root / "CLAUDE.md", "- Never run `make c`.\n")
    assert [(row["broken"], row["older"]) for row in rules()] == [(1, 0), (0, 1), (0, 1)]
    assert [row["broken"] for row in rules(None, "--any-age")] == [1, 1, 1]


def test_the_mistake_that_led_to_a_memory_note_does_not_count_against_it(history, rules):
    note = history([shell("git stash")]) / "memory/no-stash.md"
    history([shell("git stash"), edit(str(note))])
    note.parent.mkdir()
    note.write_text("Never run `git stash`.\n")
    assert [(row["broken"], row["older"]) for row in rules()] == [(0, 2)]


def test_a_call_that_a_hook_denied_is_no_break(history, rules):
    path = history([shell("gh pr merge 7", 1, "Hook PreToolUse:Bash denied this tool")]) / "s0.jsonl"
    path.write_text(path.read_text().replace("Exit code 1\\n", ""))
    assert counts(rules("Never run `gh pr merge`.")[0]) == NOT_COUNTED


def test_a_fork_counts_only_what_it_added_and_keeps_its_parents_steps(history, rules, root):
    folder = history([CODE, shell("git stash"), shell("make lint")])
    rows = [json.loads(line) for line in (folder / "s0.jsonl").read_text().splitlines()]
    rows += build.claude_code([COMMIT], "later", root)
    build.write(folder / "s1.jsonl", [{**row, "sessionId": "s1"} for row in rows])
    assert [counts(row) for row in rules(f"- Never run `git stash`.\n- {LINT}")] == [BROKEN, KEPT]


def test_a_step_that_a_subagent_may_have_taken_is_no_break(history, rules, root):
    folder = history([CODE, build.skill("x"), shell("ls"), COMMIT])
    (folder / "s0.jsonl").write_text((folder / "s0.jsonl").read_text().replace('"Skill"', '"Agent"'))
    assert counts(rules(LINT)[0]) == NOT_COUNTED
    for command, expected in (("ls", BROKEN), ("make lint", KEPT)):
        rows = build.claude_code([shell(command)], "agent", root)
        facts = {"sessionId": "s0", "isSidechain": True, "timestamp": build.stamp(3)}
        build.write(folder / "s0/subagents/agent-1.jsonl", [{**row, **facts} for row in rows])
        assert counts(rules()[0]) == expected


def test_a_stated_check_follows_its_rule_until_it_is_reworded(history, rules, cli):
    history([edit("api/a.yaml")])
    assert rules("- Keep the client in step with the schema.")[0]["check"] is None
    cli("rules", "set", "CLAUDE.md:1", "--requires", "make client", "--finish", "--edited", "api/**")
    (row,) = rules("# Moved\n\n- Keep the client in step\n  with the schema.")
    assert (row["line"], row["stated"], counts(row)) == (3, True, BROKEN)
    assert rules("- Keep the client small and simple.")[0]["check"] is None
    rules("Never run `make x`.")
    cli("rules", "set", "CLAUDE.md:1", "--no-check")
    assert rules()[0]["check"] is None
    cli("rules", "set", "CLAUDE.md:1", "--reset")
    assert rules()[0]["check"] == "never run `make x`"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("set", "CLAUDE.md", "--no-check"), 1, "FILE:LINE"),
        (("set", "CLAUDE.md:9", "--no-check"), 1, "no rule at"),
        (("set", "CLAUDE.md:1"), 2, "give a check"),
        (("guard", "CLAUDE.md:1"), 1, "rules set"),
        (("fix", "CLAUDE.md:1"), 1, "is known to fail"),
        (("check", "--transcripts", "absent.jsonl"), 1, "absent.jsonl"),
    ],
)
def test_a_refusal_names_its_cause_and_creates_no_store(rules, cli, root, arguments, code, message):
    rules("Never guess.")
    result = cli("rules", *arguments)
    assert result.code == code and message in result.err and not (root / "learning").exists()


def test_a_wrong_rule_is_named_and_its_fix_waits_for_approval(history, rules, cli, root):
    history(*[[NO_COMPOSE, shell("docker compose up -d db")]] * 2)
    (row,) = rules("Start the services with `docker-compose up -d`.")
    assert (row["failed"], row["wrong"], row["worked"]) == (2, True, "docker compose up -d")
    assert "rules fix CLAUDE.md:1" in cli("rules", "check").out
    item = json.loads(cli("rules", "fix", "CLAUDE.md:1", "--format", "json").out)
    assert "docker-compose" in (root / "CLAUDE.md").read_text()
    cli("queue", "approve", item["id"])
    assert (root / "CLAUDE.md").read_text() == "Start the services with `docker compose up -d`.\n"


@pytest.mark.parametrize(
    ("rule", "line", "is_wrong"),
    [
        ("Test with `make test`.", "make test", True),
        ("Test with `make test`.", "cd {root} && make test", True),
        ("Test with `make test`.", "cd docs && cd .. && make test", True),
        ("Test with `make test`.", "cd docs && make test", False),
        ("Test with `make test`.", "cd /tmp && make test", False),
        ("Test with `make test`.", 'cd "$DIR" && make test', False),
        ("Test with `make test`.", "make -C docs test", False),
        ("Test with `make test`.", "make -f other.mk test", False),
        ("Test with `cd docs && make test`.", "cd docs && make test", True),
        ("Test with `cd docs && make test`.", "make test", False),
        ("In `docs/`, run `make test`.", "make test", False),
        ("## Manual (`docs/`)\n- `make test`", "cd docs; make test", True),
        ("## Manual (`docs/`)\n- `make test`", "make test", False),
    ],
)
def test_a_task_is_unknown_only_where_the_rule_means_it(history, rules, root, rule, line, is_wrong):
    failure = shell(line.format(root=f"'{root}'"), 2, "make: *** No rule to make target 'test'.  Stop.")
    history([failure], [failure])
    assert [(row["wrong"], row["failed"]) for row in rules(rule)] == [(is_wrong, 2 * is_wrong)]


def test_a_missing_program_is_unknown_in_any_folder(history, rules):
    history(*[[shell("cd ops && docker-compose up", 127, "bash: docker-compose: command not found")]] * 2)
    assert rules("Run `docker-compose up`.")[0]["wrong"]


def test_a_command_that_has_worked_since_is_not_wrong(history, rules):
    history([NO_COMPOSE], [NO_COMPOSE], [shell("docker-compose up -d")])
    (row,) = rules("Run `docker-compose up -d`.")
    assert (row["failed"], row["wrong"]) == (2, False)


def test_a_broken_rule_becomes_a_guard_only_when_approved(history, rules, cli):
    history([shell("git add -A")])
    rules("Never run `git add -A`.")
    draft = cli("rules", "guard", "CLAUDE.md:1")
    assert draft.code == 1 and "Would have fired once" in draft.out
    assert json.loads(cli("guard", "list", "--format", "json").out) == []
    assert cli("rules", "guard", "CLAUDE.md:1", "--approve").code == 0
    (guard,) = json.loads(cli("guard", "list", "--format", "json").out)
    assert (guard["command"], guard["reason"]) == ("git add -A", "CLAUDE.md says: Never run `git add -A`.")


def test_secrets_are_not_shown(history, rules):
    token = "ghp_" + "a1B2c3D4" * 5
    history([shell(f"git push --force https://x:{token}@example.com/r")])
    rows = rules(f"Never run `git push --force`. The token is {token}")
    assert rows[0]["broken"] and token not in json.dumps(rows)


def test_memory_holds_no_session_after_it_is_read(history, store, root, monkeypatch):
    monkeypatch.setattr(check, "_KEYS_KEPT", 100)
    (root / "CLAUDE.md").write_text(LINT)
    peaks = []
    for more in (3, 0, 27):
        history(*[[shell(f"ls {'x' * 500}")] * 100] * more)
        tracemalloc.start()
        check.of_transcripts(store, [])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_the_sample_has_broken_wrong_kept_and_unchecked_rules(cli):
    sample = paths.bundled("evals", "sample")
    text = cli("rules", "check", "--root", sample, "--transcripts", sample, "--any-age").out
    assert "never run `git add -A`\n      in 7 of 7 sessions" in text and "1 kept" in text
    assert "was unknown in 4 sessions; `docker compose up -d db` worked" in text and "cannot be" in text


@pytest.mark.parametrize("is_stored", [False, True])
def test_the_next_commands_see_the_sessions_that_the_summary_counted(cli, root, is_stored):
    sample = paths.bundled("evals", "sample")
    shutil.copy(f"{sample}/AGENTS.md", root)
    if is_stored:
        cli("audit", "light", "--transcripts", sample)
    text = cli("rules", "check", *["--transcripts", sample] * (not is_stored)).out
    steps = [shlex.split(line.split("  ")[1])[1:] for line in text.partition("\nNext\n")[2].splitlines()]
    guard, fix, listed = (cli(*step).out for step in steps)
    assert "git add -A" in guard and "no recorded history" not in guard
    assert "+- Start the database with `docker compose" in fix and "against 12 sessions" in listed
    assert "names `docker-compose up" in listed


def test_setup_ends_with_the_summary_and_the_dashboard_keeps_it_current(history, rules, cli, root):
    history([shell("git stash")])
    rules("Never run `git stash`.")
    assert "in 1 of 1 session," in cli("setup", "--host", "claude-code", "--yes").out
    assert "learnings rules check" in cli("backtest").out
    history([shell("git stash")])
    cli("audit", "light")
    page = (root / "learning/dashboard.md").read_text()
    assert "in 2 of 2 sessions" in page and "    1 rule in CLAUDE.md" in page
    rules("Never run `make x`.")
    assert "never came up" in cli("dashboard", "--print").out
