"""Import never changes what a file says."""

import random
import re

import pytest

from lessonbook.importing import drafts, notes
from lessonbook.importing.drafts import Row
from lessonbook.rules.routing import rule_text
from lessonbook.store import lessons
from lessonbook.text import advice


def read(text, name="lessons"):
    rows = [item for item in notes.read(text, name, False) if isinstance(item, Row)]
    return [drafts.build(row.fields, "LRN") for row in rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Never\n- Seed production\n- Skip hooks\n", ["Never: Seed production", "Never: Skip hooks"]),
        ("## Älä koskaan\n- Poista kantaa\n", ["Älä koskaan: Poista kantaa"]),
        ("# Lessons\n## Never\n### Database\n- Drop a table\n", ["Never: Database: Drop a table"]),
        ("# Lessons\n## Anti-patterns\n### Mock the database\n", ["Anti-patterns: Mock the database"]),
        ("# Mistakes to avoid\n- Seed production\n", ["Mistakes to avoid: Seed production"]),
        (
            "## Git\n✅ DO:\n- Sign tags\n❌ DON'T:\n- Rebase main\n",
            ["Git: ✅ DO: Sign tags", "Git: ❌ DON'T: Rebase main"],
        ),
        (
            "# Notes\n**Never**\n\nGit:\n- Rebase main\n\nData:\n- Drop tables\n\n**Always**\n- Sign tags\n",
            ["Never: Git: Rebase main", "Never: Data: Drop tables", "Always: Sign tags"],
        ),
        ("- Never:\n  - Rebase main\n  - Skip hooks\n", ["Never: Rebase main; Never: Skip hooks"]),
        (
            "## Deploys\n- Seed production\n- Skip hooks\n\nNone of that is allowed.\n",
            ["Deploys: Seed production; Skip hooks; None of that is allowed."],
        ),
        ("## CI\n- **Mocks**: use none\n- **Logs**: keep\n", ["CI: Mocks: use none", "CI: Logs: keep"]),
        (
            "## 2026-03-01: Two builds broke\n**Mistake 1 — the key:** It was stale. **Rule:** hash it.\n",
            ["Two builds broke — Rule: hash it."],
        ),
        ("## On Windows\n- Use `py -3`\n", ["On Windows: Use `py -3`"]),
        ("## Release steps\n1. Tag\n2. Push\n", ["Release steps: Tag; Push"]),
        (
            "| Date | What Went Wrong | What To Do Instead |\n|-|-|-|\n"
            "| 2026-03-02 | Cold cache | Prime it |\n"
            "\n## Domain notes\n| 2026-03-03 | Mixed line ends | Use LF |\n",
            ["Prime it (the mistake: Cold cache)", "Use LF (the mistake: Mixed line ends)"],
        ),
        ("| Do | Don't |\n|-|-|\n| Use pnpm | Use npm |\n", ["Do: Use pnpm; Don't: Use npm"]),
        ("| Never | Why |\n|-|-|\n| Use npm | Two locks |\n", ["Never: Use npm; Why: Two locks"]),
        ("## Paketit\n| Väärin | Oikein |\n|-|-|\n| npm | pnpm |\n", ["Paketit: Väärin: npm; Oikein: pnpm"]),
        (
            "# Lessons\n## Hitaat testit\n- **Oire**: aikakatkaisu\n- **Korjaus**: lataa laiskasti\n",
            ["Hitaat testit: Oire: aikakatkaisu; Korjaus: lataa laiskasti"],
        ),
        (
            "# Lessons\n## Testit\n### Oire\nhidas\n### Korjaus\nrinnakkain\n"
            "## Julkaisu\n### Oire\nkaatuu\n### Korjaus\nodota\n",
            ["Testit: Oire: hidas; Korjaus: rinnakkain", "Julkaisu: Oire: kaatuu; Korjaus: odota"],
        ),
        (
            "# Lessons\n- Mistake: slow test\n- Rule: load late\n- Mistake: lost tag\n- Rule: push tags\n",
            ["Mistake: slow test — Rule: load late", "Mistake: lost tag — Rule: push tags"],
        ),
        (
            "# Lessons\n## Caches hide bugs\n**Problem:**\n- Stale keys\n\n**Fix:**\n- Hash it\n- Warm it\n",
            ["Caches hide bugs — Fix: Hash it; Warm it"],
        ),
        (
            "# Napkin\n## Housekeeping\n- Sort this file.\n- At most 12 entries.\n## Shell\n"
            "1. **[2026-03-02] The linter needs the root**\n   Do instead: run `make lint` there.\n",
            ["Shell: The linter needs the root — Do instead: run `make lint` there."],
        ),
        ("# Lessons\n## Housekeeping\n- Rotate the logs\n", ["Housekeeping: Rotate the logs"]),
        ("## [LRN-20260301-001] insight\n**Never**: seed production\n", ["Never: seed production"]),
    ],
)
def test_an_entry_keeps_its_context_and_its_remedy(text, expected):
    assert [lesson.advice for lesson in read(text)] == expected


def test_two_labelled_bullets_do_not_make_one_entry_of_a_long_list():
    bullets = ["Error: the port is taken", *(f"Sign tag {n}" for n in range(8)), "Lesson: pin the compiler"]
    assert len(read("## 2026-03-01: Git\n" + "".join(f"- {text}\n" for text in bullets))) >= 9


@pytest.mark.parametrize(
    ("text", "advised"),
    [
        ("## Anti-patterns\n- Run `make seed`\n", []),
        ("## Niemals\n### Data\n- Run `make seed`\n", []),
        ("## Setup\n- Mistake: run `npm i`\n- Fix: use `pnpm i`\n", ["pnpm i"]),
        ("## Never use npm\nUse `pnpm i`.\n", ["pnpm i"]),
    ],
)
def test_a_forbidden_command_is_not_counted_as_advised(text, advised):
    assert [each.command for lesson in read(text) for each in advice.read(lesson.advice).advises] == advised


def test_a_long_title_does_not_push_the_remedy_out_of_the_rule():
    (lesson,) = read(
        f"## 2026-03-01: {'Slow pages ' * 28}\n**Cause**: size\n**Rule**: load the charts late\n"
    )
    assert "load the charts late" in rule_text(lesson)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"wrong": "Seed production"}, "Mistake: Seed production"),
        ({"wrong": "Seed production", "fix": "Use staging"}, "Use staging (the mistake: Seed production)"),
        ({"wrong": "Seed it", "prevention": "Use staging"}, "Use staging (the mistake: Seed it)"),
        ({"wrong": "Seed it", "correct": "Ask", "type": "ERR"}, "Mistake: Seed it — Fix: Ask"),
    ],
)
def test_a_mistake_in_a_record_is_never_the_advice(row, expected):
    assert drafts.build(row, "LRN").advice == expected


# The last three are in languages of which the importer knows no word.
FORBIDDING = (
    "Never", "DON'T", "❌ Avoid", "Things you must never do around here", "Patterns that don't work", "禁止",
    "Niemals", "Älä koskaan", "Asla yapma", "Tilos",
)  # fmt: skip
LAYOUTS = (
    "## {ban}\n{items}", "## {ban}\n\n### Data\n{items}", "## Data\n{ban}:\n{items}", "{ban}\n-----\n{items}",
    "## Data\n\n**{ban}**\n\n{items}", "## Data\nAlways:\n- Sign tags\n{ban}:\n{items}",
    "## Data\n- {ban}:\n{nested}", "## Data\n- **{ban}**\n{nested}", "## Data\n- {ban}:\n{items}",
    "## 2026-03-01: The seed job broke\n**Cause:** haste\n\n**Rule:**\n\n{ban}:\n{items}",
    "## Data\nThe data is shared with billing, and is hard to restore.\n\n{ban}:\n{items}",
    "## Data\n{ban}:\n\n### Tables\n{items}", "## Data\n**{ban}**\n\nTables:\n- Sort\n\nViews:\n{items}",
    "## Data\n| {ban} | Why |\n|---|---|\n{rows}", "## {ban}\n| Rule | Why |\n|---|---|\n{rows}",
    "## {ban}\n{headings}", "## Data\n> {ban}:\n{quoted}", "## {ban}\n\n{paragraphs}",
    "## {ban}\n\nTables:\n{items}", "## {ban}\n### Wiping tables is slow and risky\n#### Example\n{items}",
)  # fmt: skip
OPENINGS = ("", "# Lessons\n\n", "# Shop\n\nNotes.\n\n", "---\ndescription: Data\ntype: feedback\n---\n\n")


def test_no_prohibition_becomes_an_order():
    rng = random.Random(16)
    for _ in range(1200):
        ban, mark = rng.choice(FORBIDDING), rng.choice(("- ", "* ", "1. ", "- [ ] "))
        acts = [f"Wipe table{n}x{' in the shop' * rng.randint(0, 4)}" for n in range(rng.randint(1, 9))]
        forms = {
            "items": mark + "{}\n", "nested": "  " + mark + "{}\n", "rows": "| {} | slow |\n",
            "headings": "### {}\nIt is slow.\n", "quoted": "> - {}\n", "paragraphs": "{}.\n\n",
        }  # fmt: skip
        bodies = {name: "".join(map(form.format, acts)) for name, form in forms.items()}
        text = rng.choice(OPENINGS) + rng.choice(LAYOUTS).format(ban=ban, **bodies)
        found = read(text + rng.choice(("", "\n## Git\n- Sign tags\n")))
        stored = " ".join(f"{lesson.summary} {lesson.details}" for lesson in found)
        assert all(act in stored for act in acts), text
        for line in (line for lesson in found for line in (lesson.advice, rule_text(lesson))):
            act = re.search(r"table\dx", line)
            assert not act or ban in line[: act.start()], (text, line)


MEMORY = """\
---
name: real-database
description: No mocks in integration tests
metadata:
  type: feedback
---

Use a real database.

**Why:** a mock hid a broken migration.

**How to apply:** start the test container.
"""
SOLUTION = """\
---
title: "Uploads stall: the proxy buffers them"
date: 2026-03-01
symptoms:
  - "504 after 60 s"
tags: [proxy]
---

# Uploads stall

## What Didn't Work
- Raise the timeout

## Solution
Turn buffering off.
"""


def test_the_folders_that_people_have(cli, root, store):
    files = {
        ".claude/memory/MEMORY.md": "- [Real database](feedback_db.md) — no mocks\n- The API is on 8080\n",
        ".claude/memory/feedback_db.md": MEMORY,
        ".claude/commands/ship.md": "- Tag it\n",
        ".claude/projects/shop/one.jsonl": '{"summary": "A session"}\n',
        ".cursor/rules/ts.mdc": "---\nglobs: *.{ts,tsx}, lib/**\n---\n## Instructions\n- Use strict mode\n",
        "docs/solutions/network/uploads.md": SOLUTION,
        "memory/2026-03-01.md": "- Had lunch\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    assert cli("import", ".").code == 0
    port, memory, rule, solution = lessons.each(store)
    assert port.summary == "The API is on 8080"
    assert memory.summary == (
        "No mocks in integration tests: Use a real database — How to apply: start the test container."
    )
    assert (rule.summary, rule.globs) == ("Instructions: Use strict mode", ["*.{ts,tsx}", "lib/**"])
    assert solution.summary == "Uploads stall: the proxy buffers them — Solution: Turn buffering off."
    assert (solution.first_seen, solution.tags, "504 after" in solution.details) == (
        "2026-03-01",
        ["proxy"],
        True,
    )


@pytest.fixture
def upgraded(cli, root, monkeypatch):
    """Import `text` with the summaries that the first release made of it."""

    def run(text, *summaries):
        (root / "lessons.md").write_text(text)
        with monkeypatch.context() as patch:
            patch.setattr(notes, "read", lambda *_: (Row(1, {"summary": each}) for each in summaries))
            cli("import", "lessons.md")

    return run


def test_importing_again_corrects_what_the_first_release_misread(cli, store, upgraded):
    text = "## Never\n- Seed production\n- Skip hooks\n"
    text += "## Hitaat testit\n- **Oire**: hidas\n- **Korjaus**: odota\n"
    upgraded(text, "Seed production", "Skip hooks", "Oire: hidas", "Korjaus: odota")
    seed, hooks, *_ = lessons.each(store)
    cli("promote", seed.id, "--to", "AGENTS.md")
    cli("edit", hooks.id, "--summary", "Let the hooks run")
    result = cli("import", "lessons.md", "--format", "json")
    assert result.json["imported"] == 0 and f"learnings promote {seed.id}" in result.err
    assert cli("import", "lessons.md", "--format", "json").json["updated"] == 0
    assert [lesson.summary for lesson in lessons.each(store) if not lesson.superseded_by] == [
        "Never: Seed production",
        "Let the hooks run",
        "Hitaat testit: Oire: hidas; Korjaus: odota",
    ]


def test_what_was_forgotten_under_its_old_wording_stays_forgotten(cli, store, upgraded):
    upgraded("## Never\n- Tell Morgan about May\n", "Tell Morgan about May")
    cli("forget", next(lessons.each(store)).id)
    assert cli("import", "lessons.md", "--format", "json").json["forgotten"] == 1


def test_an_entry_whose_remedy_grew_is_still_one_lesson(cli, root, store):
    text = "# Lessons\n## Cache keys need the lockfile\n- **Problem**: stale\n- **Fix**: hash it\n"
    for content in (text, text + "- **Rule**: check the key\n"):
        (root / "lessons.md").write_text(content)
        cli("import", "lessons.md")
    (lesson,) = lessons.each(store)
    assert "check the key" in lesson.summary
