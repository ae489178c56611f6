import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lessonbook.cli.audits import learning_audit
from lessonbook.events import TURN, Event
from lessonbook.jobs import missed
from lessonbook.store import backups, events, runs

JSON = ("--format", "json")


@pytest.fixture(autouse=True)
def programs(home, monkeypatch):
    (home / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")

    def install(name, body):
        (home / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (home / "bin" / name).chmod(0o755)

    return install


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


def summaries(cli):
    return sorted(
        entry["content"].split("**Summary**: ")[1].split("\n")[0] for entry in cli("export", *JSON).json
    )


def damage(workspace):
    with open(workspace.database, "r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 4096 * 20)


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("The upload failed with a 413 from nginx", "error"),
        ("部署时数据库迁移失败了", "error"),
        ("今天跑pytest时failed了两次", "error"),
        ("Sam corrected me: invoices are in cents", "correction"),
        ("用戶指出時區應該是東八區", "correction"),
        ("Had to pin urllib3 because boto breaks on 2.x", "workaround"),
        ("通过代理绕过了下载限制", "workaround"),
        ("The build finished with 0 errors and no failures", ""),
        ("Added error handling to `failed_jobs.py`", ""),
        ("If the sync fails, page Sam", ""),
        ("测试全部通过，没有报错", ""),
    ],
)
def test_only_what_went_wrong_is_a_mention(line, kind):
    assert missed.kind_of(line) == kind


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mention_that_the_store_lacks_is_queued_once_and_stays_rejected(cli, root, set_time, encoding):
    set_time("2026-03-10 09:00")
    cli("log-error", "-s", "The docker build fails when the proxy is unset")
    lines = [
        "# Errors",
        "- Docker build failed, the proxy was unset",
        "- 导出报表时内存溢出导致崩溃",
        "```",
        "error: x",
    ]
    write(
        root / "memory" / "2026-03-09.md",
        "\r\n".join([*lines, "```", "- [ ] fix the failing lint"]),
        encoding,
    )
    write(root / "memory" / "2026-03-01.md", "- The old importer crashed on empty files")
    assert [cli("audit", "heavy", *JSON).json["new_candidates"] for _ in range(2)] == [1, 0]
    (candidate,) = cli("review", "list", *JSON).json
    assert (candidate["evidence"][0]["line"], candidate["occurrences"]) == (3, 1)
    cli("review", "reject", candidate["id"])
    assert cli("audit", "heavy", *JSON).json["missed"]["count"] == 0


def test_the_digests_own_lines_are_never_mined(cli, root):
    cli("digest", "--collector", "echo The nightly export failed")
    assert "export failed" in next(root.glob("memory/*.md")).read_text()
    assert cli("audit", "heavy", *JSON).json["missed"]["count"] == 0


def test_the_old_audit_script_reports_and_logs_one_entry(cli, process, root, set_time):
    set_time("2026-03-10")
    write(root / "memory" / "2026-03-10.md", "Fine day.\n\nThe mail relay timed out again.\n")
    report = process("--json", "--log", script="learning-audit.py").json
    (found,) = report["missed_candidates"]
    assert (found["line"], found["kind"], report["count"]) == (3, "error", 1)
    assert json.loads((root / "learning" / "learning-audit.json").read_text()) == report
    assert cli("--log", entry=learning_audit).code == 0
    assert [hit["recurrence"] for hit in cli("search", "pk:learning:audit-missed-capture", *JSON).json] == [1]


def test_a_hosts_failing_job_counts_once_until_it_recovers(cli, home):
    def count(status):
        job = {"id": "1", "name": "Mail sweep", "last_status": status, "last_error": "IMAP login refused"}
        elsewhere = {**job, "id": "2", "name": "Other project", "workdir": "/srv/other"}
        write(home / ".hermes" / "cron" / "jobs.json", json.dumps({"jobs": [job, elsewhere]}))
        assert cli("audit", "heavy", "--only", "schedulers").code == 0
        return cli("search", "pk:cron:mail-sweep", *JSON).json[0]["recurrence"]

    assert [count(status) for status in ("error", "error", "ok", "error")] == [1, 1, 1, 2]
    assert len(summaries(cli)) == 1


def test_openclaws_jobs_are_read_from_its_database_and_ours_from_the_record(cli, home, store):
    (home / ".openclaw" / "state").mkdir(parents=True)
    with closing(sqlite3.connect(home / ".openclaw" / "state" / "openclaw.sqlite")) as host, host:
        host.execute("CREATE TABLE cron_jobs (job_id, enabled, job_json, state_json)")
        state = json.dumps({"lastRunStatus": "error", "lastError": "no channel"})
        host.execute("INSERT INTO cron_jobs VALUES ('a', 1, ?, ?)", (json.dumps({"name": "Brief"}), state))
    runs.finish(store, runs.start(store, "digest"), runs.FAILED, "memory/ is read-only")
    failed = cli("audit", "heavy", *JSON).json["failed_jobs"]
    assert [(each["pattern"], each["error"]) for each in failed] == [
        ("cron:digest", "memory/ is read-only"),
        ("cron:brief", "no channel"),
    ]


def test_unreadable_host_jobs_fail_the_audit_and_the_other_steps_still_run(cli, home, workspace):
    write(home / ".hermes" / "cron" / "jobs.json", "{broken")
    result = cli("audit", "heavy")
    assert result.code == 1 and "cannot read Hermes's jobs" in result.err and backups.paths(workspace)


@pytest.mark.parametrize(
    ("body", "logged"),
    [("echo 'Audit: 0 critical, no errors'", 0), ("echo 'Probe: failed'", 1), ("exit 3", 1)],
)
def test_the_health_script_saves_the_output_and_logs_only_a_failure(
    cli, process, programs, root, body, logged
):
    programs("openclaw", body)
    assert process(script="log-system-failures.sh").code == 0
    assert "$ openclaw gateway status" in (root / "learning" / "system-failure-audit.log").read_text()
    assert len(cli("search", "pk:system:openclaw-audit-failure", *JSON).json) == logged


def test_backups_rotate_old_events_go_and_an_idle_audit_says_so(cli, store, workspace, set_time):
    old = Event(TURN, "k", session="s", at=set_time("2026-01-01 12:00"), text="Hello there", line=1)
    events.add(store, [old])
    for day in range(1, 8):
        set_time(f"2026-03-0{day} 09:00")
        assert cli("audit", "heavy").code == 0
    assert cli("audit", "heavy").out == "HEARTBEAT_OK\n"
    assert [os.path.basename(path)[6:8] for path in backups.paths(workspace)[:-1]] == [
        "03",
        "04",
        "05",
        "06",
        "07",
    ]
    assert events.get(store, 1) is None and not events.add(store, [old])


def test_a_damaged_store_is_not_backed_up_and_the_newest_sound_backup_restores_it(cli, workspace, set_time):
    for day, lesson in (("01", "Use pnpm here"), ("02", "Quote every glob")):
        set_time(f"2026-03-{day}")
        cli("log-learning", "-s", lesson)
        cli("audit", "heavy")
    sound, newest, recent = backups.paths(workspace)
    Path(recent).write_bytes(b"junk" * 2000)
    Path(newest).write_bytes(b"junk" * 2000)
    damage(workspace)
    set_time("2026-03-03")
    result = cli("audit", "heavy")
    assert result.code == 1 and "is damaged" in result.err and len(backups.paths(workspace)) == 3
    assert sound in cli("doctor").out and "cannot be restored" in cli("restore", newest).err
    assert [row["lessons"] for row in cli("restore", "--list", *JSON).json] == [None, None, 1]
    assert cli("restore", *JSON).json["backup"] == sound and summaries(cli) == ["Use pnpm here"]


def test_a_sound_store_goes_back_only_when_asked_and_can_come_forward_again(cli):
    assert "no sound backup" in cli("restore").err
    cli("log-learning", "-s", "Use pnpm here")
    cli("audit", "heavy")
    cli("log-learning", "-s", "Quote every glob")
    assert cli("restore").code == 1 and cli("restore", "latest", "--dry-run").code == 0
    assert len(summaries(cli)) == 2
    previous = cli("restore", "latest", *JSON).json["previous"]
    assert summaries(cli) == ["Use pnpm here"]
    assert cli("restore", os.path.basename(previous), *JSON).json["lessons"] == 2


@pytest.mark.parametrize("damaged", [False, True])
def test_a_copy_from_before_a_lesson_was_forgotten_does_not_revive_it(cli, workspace, home, damaged):
    cli("log-learning", "-s", "Use pnpm here")
    secret = cli("log-learning", "-s", "Morgan is leaving the company in May", *JSON).json["id"]
    copy = home / "copy.db"
    copy.write_bytes(Path(backups.create(workspace, "daily")).read_bytes())
    cli("forget", secret)
    if damaged:
        damage(workspace)
    assert cli("restore", copy).code == 0
    assert summaries(cli) == ["Use pnpm here"] and b"Morgan" not in Path(workspace.database).read_bytes()


def test_the_last_backup_from_before_the_store_was_lost_is_not_rotated_away(cli, workspace, set_time):
    set_time("2026-03-01")
    cli("log-learning", "-s", "Use pnpm here")
    cli("audit", "heavy")
    os.unlink(workspace.database)
    cli("init", "--adopt")
    for day in range(2, 9):
        set_time(f"2026-03-0{day}")
        cli("audit", "heavy", "--only", "backup")
    assert [row["lessons"] for row in cli("restore", "--list", *JSON).json] == [0] * 6 + [1, 1]
