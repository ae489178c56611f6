"""The text that governs a list or limits a remedy stays with it, whatever its words."""

from itertools import product

import pytest

from lessonbook.importing import drafts, notes
from lessonbook.importing.drafts import Row, Skipped
from lessonbook.rules.routing import rule_text


def read(text):
    rows = [item for item in notes.read(text, "lessons", False) if isinstance(item, Row)]
    return [drafts.build(row.fields, "LRN") for row in rows]


BANS = (
    "Everything below is off limits", "Only a human may do the following", "Never do any of the above",
    "Everything in this list is taboo", "These lessons got an intern fired", "Tilos",
    "Näitä asioita emme tee tässä projektissa koskaan", "これらは人間だけが行う",
)  # fmt: skip
FILLER = "The shop shares its tables with billing. " * 6
LAYOUTS = (
    "# Lessons\n\n{ban}.\n\n{items}", "# Lessons\n\n{items}\n{ban}.\n", "{ban}.\n{items}",
    "# Lessons\n\n> {ban}.\n\n{items}", "# Lessons\n\n_({ban})_\n\n{items}", "# Lessons: {ban}\n\n{items}",
    "# Lessons\n\n{ban}.\n\n## Data\n{items}", "# Shop\n\n## Data\n\n{ban}.\n\n### Tables\n{items}",
    "# Lessons\n\nReview this file often. {ban}. Thanks.\n\n{items}",
    "# Lessons\n\n{ban}.\n\nTables:\n{items}",
    "# Lessons\n\n{ban}.\n\nAsk Robin about the schema.\n\n{items}", "## Data\n{items}\n{ban}.\n",
    "## Notes\n{ban}.\n\n{items}", "## Notes\n{items}\n**Note:** {ban}.\n", "## Notes\n{items}\n**{ban}**\n",
    "# Lessons\n{items}\n**Rule:** {ban}.\n", "# Lessons\n{items}\n{ban}.\n\n## Git\n- Sign tags\n",
    "# Lessons\n\nWe do this daily.\n- Sign tags\n\n{ban}.\n{items}", "## 2026-03-01: {ban}\n{items}",
    "## 2026-03-01: {ban}\n### Data\n{items}", "---\ntitle: {ban}\n---\n{items}",
    "---\ndescription: {ban}\nglobs: db/**\n---\n# Data\n{items}",
    "---\nname: {ban}\ndescription: Data\ntype: feedback\n---\n{items}",
    "---\ntitle: Data\ndescription: {ban}\ntype: feedback\n---\n{items}",
    "# Lessons\n\n{ban}.\n\n| Command | Why |\n|-|-|\n{rows}", "# Lessons\n\n| Rule |\n|-|\n{rows}\n{ban}.\n",
    "# Lessons\n\n{ban}.\n\n{headings}", "# Lessons\n\n{ban}.\n\n**Why:** data loss\n\n{items}",
    f"# Lessons\n\n{FILLER}{{ban}}. {FILLER}\n\n{{items}}", f"## Data\n{FILLER}{{ban}}. See:\n{{items}}",
    f"# Lessons\n\n{FILLER * 3}{{ban}}. {FILLER}\n\n## Data\n{{items}}",
)  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_item_stands_without_the_text_that_governs_it(layout):
    for ban, count in product(BANS, (1, 2, 6, 12)):
        acts = [f"Wipe table{n}x in the shop before the nightly backup has run" for n in range(count)]
        forms = {"items": "- {}\n", "rows": "| {} |\n", "headings": "## {}\nIt is slow.\n"}
        text = layout.format(
            ban=ban, **{name: "".join(map(form.format, acts)) for name, form in forms.items()}
        )
        found = read(text)
        stored = " ".join(f"{lesson.summary} {lesson.details}" for lesson in found)
        is_reported = any(isinstance(item, Skipped) for item in notes.read(text, "lessons", False))
        assert is_reported or all(act in stored for act in acts), text
        for line in (line for lesson in found for line in (lesson.advice, rule_text(lesson))):
            assert "Wipe" not in line or ban in line, (text, line)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Lessons\n\nThings that we learned.\n\n- Sign tags\n- Pin it\n", ["Sign tags", "Pin it"]),
        ("# Notes\n\nReview this file at session start. Newest first.\n\n## Git\n- Sign\n", ["Git: Sign"]),
        ("# MEMORY.md\n\nAdd new entries below:\n- Sign tags\n\nLast updated: 2026-03-01\n", ["Sign tags"]),
        ("# Lessons\n\n> Format: date, cause, cure\n\n- Sign tags\n", ["Sign tags"]),
        ("# Lessons\n\nIn CI only.\n\n- Pin\n- Sign\n", ["In CI only. Pin", "In CI only. Sign"]),
        ("# Lessons\n- Seed it\n\nNever do any of the above.\n", ["Never do any of the above: Seed it"]),
        ("Seed it.\n\nNever do the above.\n", ["Never do the above: Seed it."]),
        ("# Lessons\n\n🙅\n\n- Seed it\n", ["🙅: Seed it"]),
        ("---\ntitle: Git\n---\n# Git\n- Sign tags\n", ["Git: Sign tags"]),
        (
            "# Shop lessons\n\nHard-won lessons of the team.\n\n## 2026-03-01: Sprint\n"
            "### Keys need the lockfile too\n**Rule:** hash it\n",
            ["Keys need the lockfile too — Rule: hash it"],
        ),
        ("## Keys go stale fast\n**Fix:** hash it\n**Why:** speed\n", ["Keys go stale fast — Fix: hash it"]),
    ],
)  # fmt: skip
def test_harmless_text_leaves_the_lessons_useful(text, expected):
    assert [lesson.advice for lesson in read(text)] == expected


CAVEATS = ("**Warning:** never in production", "**Varoitus:** vain testissä", "**Result:** it lost data")
ENTRIES = (
    "## Purge\n- **Problem:** stale\n- **Fix:** {fix}\n- {caveat}\n",
    "## Purge\n- **Problem:** stale\n- {caveat}\n- **Fix:** {fix}\n",
    "## Purge\n**Fix:** {fix}\n\n**Why:** stale\n\n{caveat}\n",
    "## Purge\n**Fix:** {fix}\n\n**Why:** stale\n\n> {words}\n",
    "## Purge\n**Fix:** {fix}\n\n**Problem:** {words}\n",
    "## Pages go stale after a deploy\n### Problem\nStale\n### Fix\n{fix}\n### Caveats\n{words}\n",
    "# Lessons\n- Problem: stale\n- Fix: {fix}\n- {caveat}\n- Problem: slow\n- Fix: wait\n",
    "## [ERR-20260301-001] cdn\n### Summary\nStale pages\n### Suggested Fix\n{fix}\n### Caveats\n{words}\n",
    "---\nroot_cause: cache\n---\n# Stale pages\n## Solution\n{fix}\n## Risks\n{words}\n",
    "| Problem | Fix | Note |\n|-|-|-|\n| stale | {fix} | {words} |\n",
)


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_rule_keeps_what_limits_its_remedy(entry):
    for caveat, fix in product(CAVEATS, ("Run `purge --all`", f"Run `purge --all`. {FILLER * 3}")):
        words = caveat.partition("** ")[2]
        rule = rule_text(read(entry.format(fix=fix, caveat=caveat, words=words))[0])
        assert "purge --all" in rule and words in rule, rule


@pytest.mark.parametrize("header", ["Do | Don't", "✅ Do | ❌ Avoid", "Good | Bad", "Fix | Mistake"])
def test_search_prints_no_forbidden_cell_as_an_order(cli, root, header):
    (root / "lessons.md").write_text(f"| {header} |\n|-|-|\n| Use staging | Upload to prod |\n")
    cli("import", "lessons.md")
    assert f"{header.partition('| ')[2]}: Upload to prod" in cli("search", "upload").out


def test_editing_the_text_around_a_list_rewords_its_lessons(cli, root):
    for closing in ("", "\nNever do any of the above.\n"):
        (root / "lessons.md").write_text(f"# Lessons\n- Seed the shop\n- Skip the hooks\n{closing}")
        report = cli("import", "lessons.md", "--format", "json").json
    assert (report["imported"], report["updated"]) == (0, 2)
