import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import transcript_builders as builders
from transcript_builders import CORRECTION, NOT_FOUND, shell, skill, turn

FAILS = shell("python build.py", 127, NOT_FOUND)
WORKS = shell("ls")
LOAD = skill("deploy")


def rows(result):
    return {row["skill_name"]: row for row in result.json["summary"]["skills"]}


@pytest.mark.parametrize(
    ("steps", "errors", "corrections"),
    [
        ([LOAD, WORKS, LOAD, WORKS], 0, 0),
        ([FAILS, turn(CORRECTION), LOAD, WORKS], 0, 0),
        ([LOAD, FAILS, WORKS, turn(CORRECTION), FAILS], 2, 1),
        ([LOAD, WORKS, turn("Yes, go ahead"), FAILS], 1, 0),
        ([LOAD, turn("the winter catalogue pages"), FAILS], 1, 0),
        ([LOAD, WORKS, turn("Now the storefront for Japan"), FAILS], 1, 0),
        ([LOAD, WORKS, turn("Write a parser for invoice spreadsheets"), FAILS], 0, 0),
        ([LOAD, WORKS, skill("other"), FAILS], 0, 0),
        ([LOAD, WORKS, skill("lessonbook"), FAILS], 1, 0),
        ([LOAD, shell("grep -q x y", 1, "")], 0, 0),
    ],
)
def test_a_skill_answers_for_what_follows_its_load_in_the_same_task(
    shelf, session, skills, steps, errors, corrections
):
    shelf.add("deploy")
    session(*steps)
    session(FAILS)
    row = rows(skills("report"))["deploy"]
    assert (row["errors"], row["corrections"]) == (errors, corrections)
    assert bool(row["evidence_count"]) == bool(errors + corrections)


def test_of_skills_loaded_together_the_one_that_names_the_command_takes_its_failure(shelf, session, skills):
    shelf.add("deploy", body="Run `python build.py`.\n"), shelf.add("style", "Brand colours.", "Use teal.\n")
    session(LOAD, skill("style"), FAILS, WORKS)
    found = rows(skills("report"))
    assert (found["deploy"]["error_rate"], found["style"]["error_rate"]) == (0.5, 0.0)


def test_a_name_that_two_hosts_use_goes_to_the_host_that_loaded_it(shelf, root, session, skills):
    copy = root / ".claude/skills/deploy/SKILL.md"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(shelf.add("deploy").read_bytes())
    session(LOAD, FAILS, host="claude-code")
    report = skills("report")
    assert rows(report)["deploy"]["path"] == str(copy) and report.json["problems"] == []


def test_an_audit_of_a_transcript_gives_evidence_with_its_line(shelf, root, cli, skills, set_time):
    shelf.add("deploy")
    set_time("2026-09-22")
    path = builders.write(root / "t.jsonl", builders.claude_code([turn("Go"), LOAD, FAILS], cwd=root))
    cli("audit", "light", "--transcripts", path)
    (row,) = skills("analyze", "--skill", "deploy").json["skill_evidence"]
    assert (row["kind"], row["source"], row["line"]) == ("failure", str(path), 4)


def test_old_use_rejected_remarks_and_unknown_names_are_told_apart(shelf, session, skills, cli):
    shelf.add("deploy"), shelf.add("old", "Rotate certificates.", "Call certbot.\n")
    session(skill("old"), FAILS, days_ago=10)
    session(LOAD, WORKS, turn(CORRECTION), skill("deleted"))
    cli("review", "reject", cli("review", "list", "--format", "json").json[0]["id"])
    report = skills("report")
    assert [row["skill_name"] for row in report.json["unused"]] == ["old"]
    assert rows(report)["deploy"]["corrections"] == 0 and rows(report)["deleted"]["path"] is None
    assert rows(skills("analyze", "--skill", "old"))["old"]["errors"] == 1
    assert skills("analyze", "--skill", "never").code == 1


def test_a_lesson_logged_in_the_session_after_a_failure_belongs_to_the_skill(
    shelf, session, skills, cli, monkeypatch
):
    shelf.add("deploy")
    for steps, summary in (
        ([LOAD, FAILS], "Activate the venv first"),
        ([LOAD, WORKS], "Prefer teal buttons"),
    ):
        monkeypatch.setenv("HERMES_SESSION_ID", session(*steps))
        cli("log-learning", "--summary", summary)
    assert [row["summary"] for row in skills("report").json["lessons"]] == ["Activate the venv first"]


def test_skills_that_say_the_same_overlap(shelf, skills):
    shelf.add("pdf-text", "Extract text and tables from PDF files", "Call pdftotext.\n")
    shelf.add("read-pdf", "Read PDF documents and extract their tables", "Open it with camelot.\n")
    shelf.add("deploy")
    assert [row["skills"] for row in skills("report").json["overlaps"]] == [["pdf-text", "read-pdf"]]


def test_the_page_keeps_tool_output_inert_and_says_when_nothing_is_known(shelf, session, cli):
    shelf.add("deploy")
    assert "use is unknown" in cli("skill", "report").out
    secret = "ghp_" + "a1B2" * 9
    session(LOAD, shell("make", 2, f"error: <script>`x`</script> {secret}"))
    page = cli("skill", "report").out
    assert "| 100% |" in page and "<script>" not in page and secret not in page


@pytest.mark.parametrize(
    ("query", "names"),
    [("deploying", ["deploy", "notes"]), ("数据库", ["backup"]), ('C++ "a:b', []), ("zebra", [])],
)
def test_candidates_rank_a_name_above_a_mention(shelf, skills, query, names):
    shelf.add("deploy"), shelf.add("backup", "每天备份数据库文件")
    shelf.add("notes", "Release notes.", "Write them before you deploy.\n")
    assert [row["skill_name"] for row in skills("candidates", "--query", query).json["candidates"]] == names


def test_the_hermes_tool_gives_the_report_and_explains_a_bad_call(deploy, cli, root):
    repository = Path(__file__).resolve().parents[3]
    shim, tools = runpy.run_path(str(repository / "hooks/hermes/shim.py")), []
    host = SimpleNamespace(register_tool=lambda handler, **_: tools.append(handler))
    for argv in ([sys.executable, str(repository / "scripts/learnings.py"), "hook", "hermes"], ["/gone"]):
        shim["offer"](host, argv, {"name": "curator_evidence_report"})
    assert "not set up" in json.loads(tools[0]({}))["error"]
    cli("init")
    report = json.loads(tools[0]({"days": "3", "skill": "deploy", "format": "json"}, task_id="t"))
    assert report["summary"]["skills"][0]["errors"] == 1
    assert "whole number" in json.loads(tools[0]({"days": -1}))["error"]
    assert "doctor" in json.loads(tools[1]({}))["error"]
