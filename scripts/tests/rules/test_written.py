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


STEP, BAN, SWAP = "Run `tox` before committing.", "Never run `npm`.", "Use `pnpm`, not `npm`."


def checks_in(store, agents, text):
    agents.write_text(text + "\n", encoding="utf-8")
    return [check.text for rule in written.read(store, []) for check in rule.checks]


@pytest.mark.parametrize(
    "text",
    [
        f"## Frontend (`web/`)\n- {STEP}",
        f"## Site (site/)\n- {SWAP}",
        f"## packages/ui\n### Checks\n- {STEP}",
        f"## React front-end\n- {SWAP}",
        f"## Testing on Windows\n- {BAN}",
        f"## 前端\n- {STEP}",
        f"## Releasing\n### Steps\n- {STEP}",
        f"## Adding a provider\n- {STEP}",
        f"## Git (maintainers only)\n- {BAN}",
        f"## When offline\n### Tools\n- {BAN}",
        f"- **Backend**: {STEP}",
        f"- `web/`: {SWAP}",
        f"- iOS\n  - {STEP}",
        "## Backend\n### Before committing\n```sh\ntox\n```",
        "## Before committing\n- Frontend: `pnpm lint`\n- Docs: `make docs`",
        "## Before committing\n```sh\n# frontend\npnpm lint\n```",
        "## Before committing to a design\n- Run `make graph`",
        "## Forbidden commands\n- `git push` - on main",
        "## Forbidden commands\n| Command | Branch |\n|---|---|\n| `git push` | main |",
        "## Avoid\n| Prefer | Why |\n|---|---|\n| `rg` | fast |",
        "## Before pushing\n- `make a`, or\n- `make b`",
        "## Before pushing\n- `make a`\n- or `make b`",
        "## Before pushing\n```sh\nmake a\n# or\nmake b\n```",
        "Before pushing, run one of these:\n- `make a`\n- `make b`",
        f"{STEP} Alternatively, run `nox`.",
        f"{STEP} `nox` also works.",
        f"{STEP} Skip it for typos.",
        f"- {BAN}\n  - Exception: `npm view` is fine.",
        f"- {BAN}\n  - It is slow.\n  - `npm view` and `npm ls` are allowed.",
        f"- {STEP}\n  - Only if code changed.",
        f"- {STEP}\n  - Not needed for typos.",
        f"- {BAN}\n- The exception is a fresh clone.",
        f"- {BAN}\n- {STEP}\n\n**Exceptions:** a fresh clone.",
        f"- ~~{BAN}~~ Fine since March.",
        f"- <del>{BAN}</del>",
        f"- {BAN} (No longer applies.)",
        f"## ~~Tools~~\n- {BAN}",
        f"## Old rules\n### Tools\n- {BAN}",
        f"## Tools (deprecated)\n- {BAN}",
        f"## Proposed rules\n- {BAN}",
        f"These no longer apply:\n- {BAN}",
        f"Example of a good rule for this file:\n\n> {BAN}",
    ],
)
def test_a_scope_choice_exception_or_retirement_leaves_no_check(store, agents, text):
    assert checks_in(store, agents, f"# Shop\n\n{text}") == []
    assert written.read(store, [])


@pytest.mark.parametrize(
    "text",
    [
        f"# Shop backend\n- {STEP}",
        f"# Web API\n## Checks\n- {STEP}",
        f"## CI/CD\n- {STEP}",
        f"## Build / test\n- {STEP}",
        f"## For AI agents\n### Git\n- {STEP}",
        f"## Deployment\n- {BAN}",
        f"## Legacy code\n- {BAN}",
        f"## Deprecated commands\n- {SWAP}",
        "## Frontend (`web/`)\n- Never edit `web/dist/`.",
        "## Backend\n- After editing `api/*.proto`, run `make api`.",
        f"- **Package manager**: {SWAP}",
        f"- {BAN} No exceptions.",
        f"- {STEP} This is not optional.",
        f"- {STEP}\n  - If it fails, fix the errors.\n  - Never skip it.",
        f"- {STEP}\n- Exceptions must be logged.",
        f"- {STEP}\n- Write short functions.\n  - Exception: parsers.",
        f"- {STEP}\n## Style\nException: parsers.",
        f"- ~~Use `npm`.~~ {SWAP}",
        f"## Old rules\n- {BAN}\n## Rules\n- {STEP}",
        f"Remember:\n\n> {BAN}",
        "## Forbidden commands\n| Command | Why |\n|---|---|\n| `git clean` | loses work |",
    ],
)
def test_what_only_looks_like_a_limit_keeps_its_check(store, agents, text):
    assert len(checks_in(store, agents, text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "## Forbidden commands\n| Command | Why |\n|---|---|\n| `yarn add` | slow |\n## Tools\n- `pnpm add`",
        "Never run:\n\n| Command |\n|---|\n| `yarn add` |\n## Tools\n| Command |\n|---|\n| `pnpm add` |",
        "Never run:\n```sh\n# Good\n\n# adds a package\npnpm add\n```",
        "```sh\n# Wrong\nyarn add\n# for tests\nyarn add -D\n```\n```sh\npnpm add\n```",
        "Never run these:\n\n| Command | Why |\n|---|---|\n| `yarn add` | slow |\n\nRun `pnpm add`.",
        "| Don't | Do |\n|---|---|\n| `yarn add` | `pnpm add` |",
        "| Old | New |\n|---|---|\n| `yarn add` | `pnpm add` |",
        "| Task | Command |\n|---|---|\n| Add | `pnpm add` |",
        "```bash\n# wrong\nyarn add\n# right\npnpm add\n```",
        "```bash\n# Bad:\n# it is slow\nyarn add\n\n# Better\npnpm add\n```",
        "```bash\nyarn add  # ❌\npnpm add  # ✅\n```",
        "```bash\n# Instead of\nyarn add\n# use\npnpm add\n```",
        "```bash\n# Don't forget this\npnpm add\n```",
        "**Wrong:**\n```sh\nyarn add\n```\n**Right:**\n```sh\npnpm add\n```",
        "## Common mistakes\n- `yarn add`\n\nDo this instead:\n- `pnpm add`",
        "- Bad: `yarn add`\n- Good: `pnpm add`",
        "- ~~`yarn add`~~ `pnpm add`",
        "## Old workflow\n```sh\nyarn add\n```\n## Workflow\n```sh\npnpm add\n```",
        "## Common mistakes\n- Always run `pnpm add` here.",
    ],
)
def test_a_command_that_is_shown_as_a_mistake_is_not_recommended(store, agents, text):
    agents.write_text(text + "\n", encoding="utf-8")
    assert {each for rule in written.read(store, []) for each in rule.commands} == {"pnpm add"}
