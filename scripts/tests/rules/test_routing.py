import pytest

from lessonbook.lesson import Lesson
from lessonbook.rules import routing
from lessonbook.rules.routing import Layout
from lessonbook.store import rules

CONDUCT = Lesson("LRN", "Run the tests before each push")
TOOL = Lesson("ERR", "gh pr create hangs without --title")
PREFERENCE = Lesson("LRN", "The user prefers short answers")
FACT = Lesson("LRN", "The staging database is in Frankfurt")
PROCEDURE = Lesson("LRN", "Release the app", "1. Bump the version\n2. Tag it\n3. Push the tag")
LAYERED = "AGENTS.md SOUL.md USER.md MEMORY.md TOOLS.md"


@pytest.mark.parametrize(
    ("files", "lesson", "expected"),
    [
        ("", CONDUCT, "AGENTS.md"),
        (".claude/", CONDUCT, ".claude/rules/lessonbook.md"),
        (".claude/ AGENTS.md", CONDUCT, "AGENTS.md"),
        (".claude/ .codex/", CONDUCT, "AGENTS.md"),
        (".claude/CLAUDE.md", CONDUCT, ".claude/CLAUDE.md"),
        ("CLAUDE.md AGENTS.md MEMORY.md", FACT, "CLAUDE.md"),
        ("AGENTS.md AGENTS.override.md", CONDUCT, "AGENTS.override.md"),
        ("GEMINI.md AGENTS.md", CONDUCT, "GEMINI.md"),
        (".hermes.md AGENTS.md", CONDUCT, ".hermes.md"),
        ("SOUL.md IDENTITY.md", PREFERENCE, "AGENTS.md"),
        (LAYERED, CONDUCT, "AGENTS.md"),
        (LAYERED, PREFERENCE, "USER.md"),
        (LAYERED, FACT, "MEMORY.md"),
        (LAYERED, TOOL, "AGENTS.md"),
        (f"{LAYERED} .codex/", PREFERENCE, "AGENTS.md"),
        (LAYERED, PROCEDURE, "skills/release-app/SKILL.md"),
        (
            ".claude/skills/release/SKILL.md .claude/skills/lint/SKILL.md",
            PROCEDURE,
            ".claude/skills/release/SKILL.md",
        ),
        (".hermes/ AGENTS.md", PROCEDURE, "AGENTS.md"),
    ],
)
def test_a_lesson_goes_to_its_layer_among_the_files_that_are_loaded(
    workspace, lay_out, files, lesson, expected
):
    lay_out(files)
    assert Layout(workspace).suggest(lesson) == expected


def test_tool_facts_go_to_tools_md_in_a_release_that_loads_it(workspace, home, lay_out):
    lay_out(LAYERED)
    (home / ".openclaw").mkdir()
    (home / ".openclaw/openclaw.json").write_text('{"meta": {"lastTouchedVersion": "2026.5.7"}}')
    assert Layout(workspace).suggest(TOOL) == "TOOLS.md"


def test_a_link_to_a_persona_file_is_no_way_round(workspace, root, lay_out):
    lay_out("SOUL.md")
    (root / "AGENTS.md").symlink_to("SOUL.md")
    assert Layout(workspace).choices(CONDUCT) == []


@pytest.mark.parametrize(
    ("files", "asked", "written"),
    [
        ("AGENTS.md", "CLAUDE.md", "AGENTS.md"),
        ("AGENTS.md .codex/", "CLAUDE.local.md", "AGENTS.md"),
        ("CLAUDE.md", "AGENTS.md", "CLAUDE.md"),
        ("CLAUDE.md .codex/", "AGENTS.md", "AGENTS.md"),
        ("CLAUDE.md .codex/ .hermes/", "AGENTS.md", "CLAUDE.md"),
        ("AGENTS.md", "GEMINI.md", "GEMINI.md"),
        (".cursorrules", "AGENTS.md", "AGENTS.md"),
    ],
)
def test_no_file_is_created_that_hides_another(cli, learn, root, lay_out, files, asked, written):
    lay_out(files)
    result = cli("promote", learn().id, "--to", asked, "--format", "json")
    assert result.json["target"] == written
    assert (root / asked).exists() == (asked == written) == ("would hide" not in result.err)


@pytest.mark.parametrize(
    ("host", "size", "summary", "cause"),
    [
        (".hermes/", 10, "Check in with the user before deploying", "scanner"),
        ("", 10, "Never cat the .env file", "scanner"),
        (".codex/", 32_700, "Use pnpm", "size cap"),
        (".openclaw/", 19_950, "Use pnpm", "size cap"),
    ],
)
def test_a_hosts_objection_keeps_the_lesson_at_recall(
    cli, store, learn, fresh, agents, lay_out, host, size, summary, cause
):
    lay_out(host)
    agents.write_text("x" * size)
    lesson = learn(summary)
    result = cli("promote", lesson.id)
    assert result.code == 1 and cause in result.err and agents.read_text() == "x" * size
    assert fresh(lesson).rung == "recall" and cause in rules.moves_of(store, lesson)[-1].reason
    assert cli("promote", lesson.id, "--force").code == 0


def test_a_host_that_is_not_used_here_only_draws_a_warning(cli, learn, lay_out):
    lay_out("AGENTS.md .codex/")
    result = cli("promote", learn("Check in with the user before deploying").id)
    assert result.code == 0 and "Hermes" in result.err


def test_a_full_layer_file_passes_the_rule_to_the_main_one(cli, learn, root, lay_out):
    lay_out(LAYERED)
    (root / "USER.md").write_text("x" * 3_990)
    assert cli("promote", learn(PREFERENCE.summary).id, "--format", "json").json["target"] == "AGENTS.md"


def test_a_procedure_becomes_a_skill_only_when_a_person_says_so(cli, learn, fresh, root, lay_out):
    lay_out(".claude/")
    lesson = learn(PROCEDURE.summary, details=PROCEDURE.details, recurrence=3)
    skill = root / ".claude/skills/release-app/SKILL.md"
    assert "procedure" in cli("maintain", "--apply", "--auto-promote").out and not skill.exists()
    cli("queue", "approve", lesson.id)
    assert skill.read_text().startswith("---\nname: release-app\n") and "3. Push the tag" in skill.read_text()
    assert fresh(lesson).status == "promoted_to_skill"
    cli("demote", lesson.id)
    assert not skill.exists()


@pytest.mark.parametrize(
    ("lesson", "expected"),
    [
        (Lesson("COR", "Used npm", correct="Use pnpm."), "Use pnpm (the mistake: Used npm)"),
        (Lesson("COR", "x " * 200, correct="Use pnpm."), "Use pnpm."),
        (Lesson("ERR", "Build the library first.", fix="make test"), "Build the library first."),
        (Lesson("ERR", "Go through uv", command="pytest -x", fix="uv run pytest -x"), "Go through uv"),
        (
            Lesson("ERR", "The build died", "Disk full; run docker prune"),
            "The build died. Fix: run docker prune",
        ),
        (Lesson("ERR", "The build died", "The disk was full"), "The build died"),
        (
            Lesson("LRN", "Reads overran.", "Context:\nLong\n\nSuggested Action:\n- Count lines\n- Be calm"),
            "Reads overran. Fix: Count lines",
        ),
        (Lesson("LRN", "Run the linter", "Suggested Action:\nmake lint"), "Run the linter"),
        (Lesson("ERR", "It leaked", "Fix:\nLike so:\n```js\nstop();\n```"), "It leaked"),
        (Lesson("LRN", "word " * 30 + "ends. " + "more " * 50), "word " * 30 + "ends. …"),
    ],
)
def test_a_rule_says_what_to_do_in_one_short_line(lesson, expected):
    assert routing.rule_text(lesson) == expected
