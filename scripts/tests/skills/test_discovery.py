import json
import os

import pytest

from lessonbook.errors import LessonbookError
from lessonbook.files import skill_file
from lessonbook.skills import discovery

TEXT = "---\nname: déploy\ndescription: >\n  Ship it\n  safely.\n---\n\n# Steps\n"


def put(folder, name="", front=""):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(f"---\nname: {name or folder.name}\ndescription: x\n{front}---\nBody\n")
    return folder


def record(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value))


def sources(root, *folders):
    return {found.name: found.source for found in discovery.discover(str(root), list(map(str, folders)))}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_skill_reads_the_same_however_it_was_saved(encoding, newline):
    skill = skill_file.parse(TEXT.replace("\n", newline).encode(encoding), "/s/x/SKILL.md")
    assert (skill.name, skill.description, skill.problem) == ("déploy", "Ship it safely.", "")
    assert (skill.body, skill.body_line, skill.line_of("description")) == ("\n# Steps\n", 7, 3)


@pytest.mark.parametrize(
    ("text", "problem", "name"),
    [
        ("# Steps\n", "no front matter", "folder"),
        ("---\nname: a\n", "never closed", "folder"),
        ("\n---\nname: a\n---\n", "first line", "folder"),
        ("---\n- a\n---\n", "not a mapping", "folder"),
        ("---\nname: a\ndescription: Use: this\n---\n", "needs quotes", "a"),
    ],
)
def test_broken_front_matter_is_a_problem_and_the_skill_keeps_a_name(text, problem, name):
    skill = skill_file.parse(text.encode(), "/s/folder/SKILL.md")
    assert problem in skill.problem and skill.name == name


@pytest.mark.parametrize("name", ["deploy", "123", "no", "2026-01-01"])
def test_new_front_matter_reads_back_as_text(name):
    description = 'Say "no": \\ # [x]'
    fields = skill_file.parse(skill_file.front_matter(name, description).encode(), "SKILL.md").fields
    assert fields == {"name": name, "description": description}


def test_each_host_has_its_own_folders_and_depth(shelf, root, home):
    for folder in (".claude/skills/c", ".claude/skills/too/deep", ".agents/skills/shared", "skills/a/b/claw"):
        put(root / folder)
    put(root / ".codex/skills/outer/examples/inner")
    put(home / ".gemini/skills/g")
    put(put(shelf.path / "ops/h") / "references/old")
    put(shelf.path / ".archive/gone")
    assert {found.name: found.hosts for found in discovery.discover(str(root))} == {
        "c": ["claude-code", "copilot-cli", "opencode"],
        "shared": ["codex", "gemini-cli", "openclaw", "copilot-cli", "opencode", "pi"],
        "claw": ["openclaw"],
        "inner": ["codex"],
        "g": ["gemini-cli"],
        "h": ["hermes"],
    }


def test_hermes_records_give_each_source_also_through_a_named_subfolder(shelf, root):
    for name in ("made", "shipped", "renamed", "team"):
        shelf.add(name)
    shelf.add("typed", created_by=None)
    record(shelf.path / ".bundled_manifest", "shipped:0123\n")
    record(shelf.path / ".hub/lock.json", {"installed": {"other-key": {"install_path": "ops/renamed"}}})
    record(shelf.path.parent / "config.yaml", "skills:\n  external_dirs:\n  - ~/.hermes/skills/ops/team\n")
    expected = {
        "made": "local-agent-created",
        "shipped": "bundled",
        "renamed": "hub-installed",
        "team": "external-dir",
        "typed": "local",
    }
    assert sources(root) == expected
    assert sources(root, shelf.path / "ops") == expected


def test_the_other_hosts_records_give_each_source(shelf, root, home):
    put(home / ".openclaw/agents/main/agent/workshop-skills/workshop")
    record(put(root / "skills/from-hub") / ".clawhub/origin.json", {})
    record(put(root / "skills/from-git") / ".openclaw/source-origin.json", {})
    put(root / "skills/locked")
    record(root / ".clawhub/lock.json", {"skills": {"locked": {"version": "1"}}})
    put(home / ".codex/skills/.system/system")
    put(home / ".codex/plugins/cache/market/kit/1.0/skills/lint")
    put(home / ".gemini/extensions/ext/skills/extended")
    put(home / "cache/tools/2/skills/fmt")
    installs = {"tools@market": [{"installPath": str(home / "cache/tools/2")}]}
    record(home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": installs})
    put(home / ".agents/skills/added")
    record(home / ".agents/.skill-lock.json", {"skills": {"added": {}}})
    put(home / ".claude/skills/lessonbook")
    (home / ".claude/skills/linked").symlink_to(put(home / "elsewhere/linked"))
    assert sources(root) == {
        "workshop": "local-agent-created",
        **dict.fromkeys(["from-hub", "from-git", "locked", "added"], "hub-installed"),
        **dict.fromkeys(["system", "lessonbook"], "bundled"),
        **dict.fromkeys(["kit:lint", "extended", "tools:fmt"], "plugin"),
        "linked": "external-dir",
    }


def test_a_folder_that_no_host_keeps_is_unknown_even_if_its_skills_claim_more(shelf, root):
    put(root / "downloads/x", front="metadata:\n  source: learning/extract\n")
    assert sources(root, root / "downloads") == {"x": "unknown"}


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".usage.json", '{"made": '),
        (".usage.json", "[]"),
        (".hub/lock.json", '{"installed": []}'),
        (".hub/lock.json", ""),
        (".bundled_manifest/inside", ""),
        ("../config.yaml", "skills: [unclosed\n"),
    ],
)
def test_a_damaged_record_makes_the_source_unreadable(shelf, root, file, content):
    shelf.add("made")
    record(shelf.path / file, content)
    (found,) = discovery.discover(str(root))
    assert found.source == "provenance-unreadable" and "cannot be read" in found.problems[0]


def test_bad_skills_are_reported_one_by_one_and_the_rest_go_on(shelf, skills):
    shelf.add("good")
    shelf.add("broken", "Use: this")
    put(shelf.path / "a/twin"), put(shelf.path / "b/twin")
    (shelf.path / "self").symlink_to("self")
    (shelf.path / "ops/up").symlink_to("..")
    (shelf.path / "dead").symlink_to("nowhere")
    (shelf.path / "pipe").mkdir()
    os.mkfifo(shelf.path / "pipe/SKILL.md")
    for command in (["report"], ["auto-run"], ["candidates", "--query", "deploy"]):
        result = skills(*command)
        problems = {row["skill_name"]: row["problem"] for row in result.json["problems"]}
        assert result.code == 0 and set(problems) == {"broken", "twin", "self", "up", "dead", "pipe"}
    assert "SKILL.md:3" in problems["broken"] and "loop" in problems["self"] and "loop" in problems["up"]
    assert "good" in [row["skill_name"] for row in result.json["candidates"]]


def test_one_file_behind_two_links_is_one_skill_but_two_files_need_a_path(shelf, root):
    (root / ".claude/skills").mkdir(parents=True)
    (root / ".claude/skills/x").symlink_to(put(root / ".agents/skills/x"))
    assert discovery.one(str(root), "x").problems == []
    put(root / ".codex/skills/x")
    with pytest.raises(LessonbookError, match="2 skills are named"):
        discovery.one(str(root), "x")
    assert discovery.one(str(root), ".codex/skills/x").hosts == ["codex"]


def test_a_missing_folder_is_refused_and_reading_creates_nothing(shelf, root, skills):
    result = skills("report", "--skills-dir", "nowhere")
    assert result.code == 1 and "does not exist" in result.err
    assert skills("report").code == skills("auto-run").code == 0 and list(root.iterdir()) == []
