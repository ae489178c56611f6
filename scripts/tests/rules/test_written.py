import json

import pytest

import transcript_builders as build
from lessonbook.rules import written

COPY = "Every change to settings.toml must be copied to settings.sample.toml"


@pytest.mark.parametrize(
    ("line", "lesson", "is_said"),
    [
        (f"- {COPY}.", COPY, True),
        (f"- **Config**: It is TOML. {COPY}, or CI fails.", COPY, True),
        ("Keep money in\ninteger cents.", "Always keep money in integer cents", True),
        ("- Use `pnpm`, not `npm`.", "Prefer pnpm over npm", True),
        ("## Before committing\n- `make lint`", "Run `make lint` before every commit", True),
        ("- 金额一律用整数分保存。", "金额一律用整数分保存", True),
        ("- Use `pnpm`, not `npm`.", "Use npm, not pnpm", False),
        ("- Squash the commits of a pull request.", "Never squash the commits of a pull request", False),
        ("- The dev server listens on port 3000.", "The dev server listens on port 4000", False),
        ("- Run `make lint` before committing.", "Run `make lint` and `make test` before committing", False),
        ("- Never run `make seed` against staging.", "Never run `make seed`", False),
        ("- Run the tests.", "Run the tests with TZ=UTC, or the date tests fail", False),
        ("- Never run `make seed`.", "Never run `make seed`. Load fixtures with the admin page", False),
    ],
)
def test_what_a_file_already_says(workspace, root, line, lesson, is_said):
    (root / "AGENTS.md").write_text(line + "\n", encoding="utf-8")
    assert bool(written.Statements(workspace).saying(lesson)) == is_said


def test_logging_and_promoting_name_the_line_and_write_no_copy(cli, root):
    path, text = root / "CLAUDE.md", f"# Rules\n\n- {COPY}.\n"
    path.write_text(text)
    logged = json.loads(cli("log-learning", "-s", COPY, "--standing", "--format", "json").out)
    assert logged["written_at"] == "CLAUDE.md:3" and "Nothing waits" in cli("queue", "list").out
    assert "CLAUDE.md:3 already says this" in cli("log-learning", "-s", COPY).out
    for more in ((), ("--to", "CLAUDE.md"), ("--dry-run",)):
        result = cli("promote", logged["id"], *more)
        assert result.code == 0 and "CLAUDE.md:3 already says this" in result.out
    cli("maintain", "--apply", "--auto-promote")
    assert path.read_text() == text
    cli("promote", logged["id"], "--force")
    assert path.read_text().count(COPY) == 2


def test_a_named_file_that_reaches_another_host_still_gets_the_line(cli, root, learn, agents):
    (root / "CLAUDE.md").write_text(f"- {COPY}.\n")
    (root / ".codex").mkdir()
    cli("promote", learn(COPY).id, "--to", "AGENTS.md")
    assert COPY in agents.read_text()


def test_a_queued_rule_that_the_user_has_since_written_is_not_written_again(cli, agents):
    cli("log-learning", "-s", COPY, "--standing")
    agents.write_text(f"- {COPY}.\n")
    cli("maintain", "--apply", "--auto-promote")
    assert agents.read_text().count(COPY) == 1 and "Nothing waits" in cli("queue", "list").out


def test_accepting_a_candidate_names_the_line(cli, agents, tmp_path):
    agents.write_text(f"- {COPY}.\n- Use `pnpm`, not `npm`.\n")
    cli("audit", "light", "--transcripts", build.write(tmp_path / "s.jsonl", build.claude_code()))
    waiting = json.loads(cli("review", "list", "--format", "json").out)
    assert {row.get("written_at") for row in waiting} == {"AGENTS.md:2", None}
    text = cli("review", "accept", waiting[0]["id"], "-s", f"Always: {COPY}").out
    assert "AGENTS.md:1 already says this" in text and "makes it a rule" not in text


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Don't | Do", "`npm ci` | `pnpm i`", ["use `pnpm i`, not `npm ci`"]),
        ("Use | Instead of", "`fd` | `find`", ["use `fd`, not `find`"]),
        (
            "Task | Command | Never",
            "Test | `just test` | `cargo test`",
            ["use `just test`, not `cargo test`"],
        ),
        ("Rule | Why", "Never run `git clean` | Loses work in progress", ["never run `git clean`"]),
        ("Forbidden | Why", "`git clean` | Loses work", ["never run `git clean`"]),
        ("When | Run", "Before committing | `make lint`", ["run `make lint` before `git commit`"]),
        ("Task | Use | Never", "Reading files | The Read tool | `cat`", []),
        ("Environment | Rule", "Production | Never run `make seed`", []),
        ("Never | Unless", "`git clean` | unless asked", []),
        ("Command | Purpose", "`make test` | Runs the tests", []),
    ],
)
def test_a_tables_row_is_read_with_its_column_titles(store, agents, header, row, expected):
    agents.write_text(f"| Never |\n|---|\n\n| {header} |\n|---|---|\n| {row} |\n")
    assert [check.text for rule in written.read(store, []) for check in rule.checks] == expected


def test_a_heading_can_be_the_rule(store, agents):
    agents.write_text("## Never run `make clean`\n\nSlow.\n\n## In CI\n\n### Never run `tox`\n\nSlow.\n")
    found = [(rule.line, check.text) for rule in written.read(store, []) for check in rule.checks]
    assert found == [(1, "never run `make clean`")]
