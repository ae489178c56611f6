"""Markdown as people keep it: .learnings/ files, free-form notes and the older tool's memory."""

import pytest

from lessonbook.store import lessons

ERRORS = """\
# Errors

Failures worth remembering.

---

## [ERR-20260301-A7K] make_bundle

**Logged**: 2026-03-01T23:30:00-06:00
**Priority**: high
**Status**: fixed
**Area**: infra

### Summary
The bundler runs out of memory on source maps.

### Error
```text
## [ERR-20260101-001] not a heading
heap limit reached
```

### Suggested Fix
Turn source maps off in CI.

### Metadata
- Reproducible: yes
- Pattern-Key: build.heap
- Tags: bundler, memory
- Recurrence-Count: 4
- Last-Seen: 2026-03-09

---
## [LRN-20260302-001] correction

**Status**: promoted
**Promoted**: AGENTS.md

### Summary
Ask before renaming a column, 别直接改。

---

## [FEAT-20260303-001] weekly_digest

### Requested Capability
Send a digest each Friday.
"""
TEMPLATE = """\
# Learnings

Append entries below.

## Status Definitions

| Status | Meaning |
|---|---|
| `pending` | Not looked at |

## Format

```markdown
## [LRN-20250101-001] best_practice

### Summary
A sample.
```

## [LRN-YYYYMMDD-XXX] category

### Summary
One line.
"""


@pytest.fixture
def take(cli, root, store):
    def run(content, name="lessons.md"):
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = cli("import", name, "--format", "json")
        assert (result.code, result.json["skipped"]) == (0, [])
        return list(lessons.each(store))

    return run


def test_entries_keep_their_ids_and_fields(take):
    error, correction, feature = take(ERRORS, "ERRORS.md")
    assert (error.id, error.type, error.status, error.area) == (
        "ERR-20260301-A7K",
        "ERR",
        "resolved",
        "infra",
    )
    assert (error.pattern, error.recurrence) == ("build.heap", 4)
    assert (error.first_seen, error.last_seen) == ("2026-03-01", "2026-03-09")
    assert error.tags == ["bundler", "memory", "make_bundle"]
    assert error.extra == {"Priority": "high", "Original-Status": "fixed"}
    assert all(text in error.details for text in ("heap limit reached", "off in CI", "Reproducible: yes"))
    assert (correction.id, correction.type, correction.promoted_to) == (
        "LRN-20260302-001",
        "COR",
        "AGENTS.md",
    )
    assert (feature.type, feature.summary) == ("FTR", "Send a digest each Friday.")


@pytest.mark.parametrize(
    "data",
    [ERRORS.encode("utf-8-sig"), ERRORS.encode("utf-16"), ERRORS.replace("\n", "\r\n").encode("utf-16-be")],
    ids=["bom", "utf-16", "crlf-utf-16-be"],
)
def test_a_file_saved_another_way_is_the_same_file(take, data):
    clean = [(lesson.id, lesson.details, lesson.updated_at) for lesson in take(ERRORS)]
    assert [(lesson.id, lesson.details, lesson.updated_at) for lesson in take(data, "other.md")] == clean


def test_a_template_gives_nothing(take):
    assert take(TEMPLATE, "LEARNINGS.md") == []


def test_entries_under_a_template_are_found(take):
    assert len(take(TEMPLATE + ERRORS.partition("---")[2], "LEARNINGS.md")) == 3


def test_a_fence_left_open_hides_no_entry(take):
    assert len(take(ERRORS.replace("## [ERR-20260101-001] not a heading\nheap limit reached\n```", "x"))) == 3


def test_a_repeated_id_takes_no_later_entrys_id(take):
    text = "".join(
        f"## [ERR-20260301-00{n}] x\n### Summary\nFault {word}\n" for n, word in ("1a", "1b", "2c")
    )
    found = {lesson.summary: (lesson.id, lesson.extra) for lesson in take(text)}
    assert found["Fault b"] == ("ERR-20260301-003", {"Original-ID": "ERR-20260301-001"})
    assert found["Fault c"] == ("ERR-20260301-002", {})


def test_equal_entries_with_ids_of_their_own_stay_apart(take):
    text = "".join(f"## [ERR-20260301-00{n}] sweep\n### Summary\nA tool failed\n" for n in (1, 2))
    assert [lesson.recurrence for lesson in take(text)] == [1, 1]


def test_an_entry_that_grew_updates_its_lesson(take, cli):
    take(ERRORS.replace("fixed", "pending"))
    cli("edit", "ERR-20260301-A7K", "--recurrence", "6")
    grown = ERRORS.replace("Count: 4", "Count: 5").replace("in CI.", "in CI.\nOr raise the heap.")
    error, *others = take(grown)
    assert (len(others), error.recurrence, error.status) == (2, 7, "resolved")
    assert "raise the heap" in error.details
    assert take(ERRORS, "older-copy.md")[0].recurrence == 7


@pytest.mark.parametrize(
    ("text", "summaries"),
    [
        (
            "# Lessons\n\n- Pin the\n  compiler\n- Run `make` first\n  - twice\n",
            ["Pin the compiler", "Run `make` first: twice"],
        ),
        ("# Lessons\n\n## Git\n\n1. Rebase first\n2. Sign tags\n", ["Git: Rebase first", "Git: Sign tags"]),
        (
            "# Lessons\n\n## 2026-03-01: Never trust the cache\n\nIt lies.\n",
            ["Never trust the cache: It lies."],
        ),
        (
            "# Notes\n\n## Cache keys need the lockfile\n### Problem\nStale\n### Fix\nHash it\n",
            ["Cache keys need the lockfile — Fix: Hash it"],
        ),
        (
            "## Deploys\n- **Mistake**: pushed on Friday\n- **Rule**: wait for Monday\n",
            ["Deploys: Mistake: pushed on Friday — Rule: wait for Monday"],
        ),
        (
            "# 教训\n\n## 发布之前先跑一遍迁移脚本\n\n否则会失败。\n",
            ["发布之前先跑一遍迁移脚本: 否则会失败。"],
        ),
        (
            "## 2026-03-01: Wallet fetch times out\n### Problem\nSlow\n### Other ideas\n- a\n",
            ["Wallet fetch times out: Problem: Slow; Other ideas: a"],
        ),
        (
            "## Git\n### Lesson: Never rebase main\n- It hurt\n- Twice\n",
            ["Git: Never rebase main: It hurt; Twice"],
        ),
        ("### [LRN-20260301-001] insight\n**Context**: tools\n**Summary**:\nKeep one\n", ["Keep one"]),
        ("## [ERR-YYYYMMDD-001] x\n**Logged**: 2026-03-01\n### Summary\nReal\n", ["Real"]),
        ("# Errors\n\n## When to log\n- A command fails\n\n## Entries\n_No errors yet._\n", []),
        ("Pin the compiler.\n\nSign every tag.\n", ["Pin the compiler.", "Sign every tag."]),
        ("# Lessons\n\nThings that we learned.\n\n- (none yet)\n", []),
    ],
)
def test_free_form_notes_give_an_entry_for_each_point(take, text, summaries):
    assert [lesson.summary for lesson in take(text)] == summaries


def test_prose_under_the_name_of_a_field_stays_in_the_details(take):
    (lesson,) = take("## Layers need one owner\n**Pattern**: two owners fight\n**Area**: " + "wide " * 200)
    assert (lesson.pattern, lesson.area) == ("", "")
    assert "two owners fight" in lesson.details


def test_the_older_tools_memory_and_corrections(take):
    take(
        "# Memory\n\n### LRN-20260105-001 (2026-01-05) [Pattern-Key: db:locks]\n- **Type**: LRN\n"
        "- **Summary**: Take the lock first\n- **Details**: Seen in\n- **Status**: 500\nthe log\n"
        "- **First-Seen**: 2026-01-05\n- **Last-Seen**: 2026-02-01\n- **Recurrence-Count**: 3\n"
        "- **Status**: in_progress\n",
        "memory.md",
    )
    block, row = take(
        "| ID | Date | Pattern-Key | What I Got Wrong | Correct Answer | Status |\n"
        "|---|---|---|---|---|---|\n"
        "| COR-20260106-001 | 2026-01-06 | sh:pipes | Used cat | Use a | b | ⏳ pending |\n",
        "corrections.md",
    )
    assert (block.recurrence, block.status, block.pattern) == (3, "in_progress", "db:locks")
    assert block.details == "Seen in\n- **Status**: 500\nthe log"
    assert (row.id, row.summary, row.correct, row.extra) == ("COR-20260106-001", "Used cat", "Use a | b", {})


def test_a_project_folder_gives_its_lessons_and_not_its_manual(cli, root, store):
    for name, text in {".learnings/ERRORS.md": ERRORS, "docs/install.md": "- Run the installer\n"}.items():
        (root / name).parent.mkdir()
        (root / name).write_text(text)
    (root / "package.json").write_text('{"title": "shop"}')
    result = cli("import", ".", "--format", "json")
    assert (result.code, result.json["imported"]) == (0, 3)
    assert "install.md: left out" in result.err
