"""The schedulers' programs are stand-ins here. evals/ runs the real ones."""

import json
import os
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from lessonbook import clock, paths
from lessonbook.hosts import schedule
from lessonbook.store import candidates, runs

CRONTAB = """if [ "$1" != -l ]; then cat >~/table
elif [ -e ~/table ]; then cat ~/table
else echo "no crontab for sam" >&2; exit 1; fi"""
OTHERS = b"# caf\xe9\nMAILTO=sam\n\n5 4 * * 0 backup.sh \\%d\n"


@pytest.fixture
def program(home, monkeypatch):
    (home / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{home}/bin:/usr/bin:/bin")
    monkeypatch.delenv("TZ")

    def install(name, body=""):
        path = home / "bin" / name
        path.write_text(f'#!/bin/sh\nprintf "%s\\n" "{name} $*" >>~/calls\n{body}\n')
        path.chmod(0o755)

    install("crontab", CRONTAB)
    install("systemctl", "exit 1")
    return install


def ours(home):
    return [line for line in (home / "table").read_text("latin-1").splitlines() if "# lessonbook-" in line]


def states(cli):
    return {job["job"]: job["state"] for job in cli("schedule", "status", "--format", "json").json["jobs"]}


def test_installing_twice_and_removing_keeps_other_entries_and_workspaces(cli, program, home, tmp_path):
    (home / "table").write_bytes(OTHERS)
    other = tmp_path / "elsewhere" / "project"
    other.mkdir(parents=True)
    assert "Installed in cron" in cli("schedule", "install").out
    assert [line.split(" /usr")[0] for line in ours(home)] == [job.cron for job in schedule.STANDARD]
    cli("schedule", "install", "--root", other)
    cli("schedule", "install", "--at", "digest=22:15", "--without", "steward")
    cli("schedule", "install")
    assert len(ours(home)) == 7 and ours(home)[2].startswith("15 22 * * * ")
    cli("schedule", "remove")
    assert len(ours(home)) == 4 and all(str(other) in line for line in ours(home))
    cli("schedule", "remove", "--root", other)
    assert (home / "table").read_bytes() == OTHERS and not schedule.everything()
    assert "has no job" in cli("schedule", "remove").out


def test_our_lines_stay_above_a_zone_that_is_set_for_other_entries(cli, program, home):
    theirs = "CRON_TZ=Asia/Tokyo\n5 0 * * * true\n"
    (home / "table").write_text(theirs)
    cli("schedule", "install")
    assert ours(home) and (home / "table").read_text().endswith(theirs)


def test_a_dry_run_prints_the_very_table_and_changes_nothing(cli, program, home, root):
    said = cli("schedule", "install", "--backend", "cron", "--dry-run").out
    assert not os.listdir(root) and not (home / "table").exists() and not (home / ".config").exists()
    cli("schedule", "install", "--backend", "cron")
    assert (home / "table").read_text() in said


def test_a_crontab_that_cannot_be_read_is_never_replaced(cli, program, home):
    program("crontab", 'echo "Permission denied" >&2; exit 1')
    result = cli("schedule", "install", "--backend", "cron")
    assert result.code == 1 and "Permission denied" in result.err and not schedule.everything()
    assert "crontab -\n" not in (home / "calls").read_text()


def test_a_cron_line_runs_from_an_awkward_path_with_the_saved_collector(cli, program, home, monkeypatch):
    root = home / 'it\'s "50%" $HOME a\\%b'
    root.mkdir()
    monkeypatch.setenv("SELF_IMPROVING_DAILY_COLLECTOR", "echo Shipped the invoice export")
    cli("schedule", "install", "--backend", "cron", "--root", root)
    command = ours(home)[2].split(" ", 5)[5]
    assert not re.search(r"(?<!\\)%|\\\\", command)
    subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], env={}, cwd="/", check=True)
    assert "Shipped the invoice export" in next(root.glob("memory/*.md")).read_text()


def test_a_path_with_a_line_break_is_refused(cli, program, home):
    (home / "a\nb").mkdir()
    result = cli("schedule", "install", "--backend", "cron", "--root", home / "a\nb")
    assert result.code == 1 and "control character" in result.err and not (home / "table").exists()


def test_in_another_zone_cron_fires_hourly_and_the_job_waits_for_its_time(cli, program, home, monkeypatch):
    def at(moment):
        with schedule.in_zone("Asia/Kathmandu"):
            monkeypatch.setenv(
                "SOURCE_DATE_EPOCH", str(int(schedule.parse_times(moment).on("2026-03-02")[0]))
            )
        return cli("schedule", "run", "digest", "--if-due", "--format", "json").json["runs"]

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1772420400")  # 08:45 there on that day
    cli("schedule", "install", "--backend", "cron", "--tz", "Asia/Kathmandu")
    assert re.match(r"\d+ \* \* \* \* .*TZ=Asia/Kathmandu .*--if-due", ours(home)[2])
    assert [len(at(moment)) for moment in ("22:50", "23:50", "23:55")] == [0, 1, 0]


def test_systemd_gets_the_zone_and_escaped_units_and_loses_them_on_a_switch(cli, program, home):
    program("systemctl")
    root = home / '100% "$x"'
    root.mkdir()
    assert "in systemd" in cli("schedule", "install", "--tz", "Europe/Berlin", "--root", root).out
    units = home / ".config" / "systemd" / "user"
    assert "OnCalendar=*-*-* 09,22:00:00 Europe/Berlin\n" in next(units.glob("*heavy.timer")).read_text()
    assert '100%% \\"$$x\\""' in next(units.glob("*heavy.service")).read_text()
    cli("schedule", "install", "--backend", "cron", "--root", root)
    assert not os.listdir(units) and "disable --now" in (home / "calls").read_text() and len(ours(home)) == 4


def test_units_that_cannot_be_enabled_are_not_called_installed(cli, program, home):
    program("systemctl", 'echo "Failed to connect to bus" >&2; exit 1')
    result = cli("schedule", "install", "--backend", "systemd")
    assert result.code == 1 and "Failed to connect to bus" in result.err
    assert not list(home.rglob("*.timer")) and not schedule.everything()


def test_launchd_gets_a_list_for_each_job_and_reloads_it(cli, program, home, root):
    program("launchctl")
    for _ in range(2):
        assert cli("schedule", "install", "--backend", "launchd").code == 0
    light = plistlib.loads(next(home.glob("Library/LaunchAgents/*light.plist")).read_bytes())
    assert light["StartCalendarInterval"] == [{"Hour": hour, "Minute": 0} for hour in range(8, 23, 2)]
    assert light["ProgramArguments"][-2:] == ["--root", str(root)]
    assert (home / "calls").read_text().count("bootout") == 4
    cli("schedule", "remove")
    assert not list(home.rglob("*.plist"))


def test_openclaw_gets_command_jobs_and_one_gated_turn_with_the_channel(cli, program):
    flags = ("--backend", "openclaw", "--tz", "Asia/Tokyo", "--channel", "telegram", "--to", "42")
    plan = cli("schedule", "install", *flags, "--dry-run", "--format", "json").json["plan"]
    declared = [json.loads(shlex.split(line)[-1]) for line in plan.splitlines()]
    assert [job["payload"]["kind"] for job in declared] == ["command"] * 4 + ["agentTurn"]
    assert ["trigger" in job for job in declared] == [False] * 4 + [True]
    assert {(job["schedule"]["tz"], job["delivery"]["to"]) for job in declared} == {("Asia/Tokyo", "42")}


@pytest.mark.parametrize(
    ("effect", "code"), [("echo '{\"jobs\": []}' >~/.openclaw/cron/jobs.json", 0), (":", 1)]
)
def test_a_removal_that_complains_has_failed_only_if_the_job_is_still_there(
    cli, program, home, root, effect, code
):
    job = {"id": "1", "declarationKey": f"{schedule.group(str(root))}-digest"}
    (home / ".openclaw" / "cron").mkdir(parents=True)
    (home / ".openclaw" / "cron" / "jobs.json").write_text(json.dumps({"jobs": [job]}))
    program("openclaw", f"{effect}; echo 'session cleanup failed' >&2; exit 1")
    assert cli("schedule", "remove", "--backend", "openclaw").code == code


def test_hermes_failing_with_status_zero_is_a_failure(cli, program, home):
    program("hermes", "echo 'Failed to create job: no croniter'")
    result = cli("schedule", "install", "--backend", "hermes")
    assert result.code == 1 and "no croniter" in result.err and not list(home.rglob("*.sh"))


def test_hermes_script_keeps_the_model_asleep_while_nothing_waits(cli, program, home):
    program("hermes", "echo 'Created job: 1'")
    cli("schedule", "install", "--backend", "hermes")
    said = subprocess.run(["sh", next(home.rglob("*-review.sh"))], capture_output=True, check=True).stdout
    assert json.loads(said) == {"wakeAgent": False}


def test_the_agent_is_woken_for_new_candidates_and_otherwise_once_a_day(cli, store, set_time):
    def wakes(moment, summary=""):
        set_time(moment)
        if summary:
            candidates.add(store, candidates.Candidate("correction", summary))
        return bool(cli("schedule", "run", "review").out)

    assert not wakes("2026-03-01 08:10")
    assert wakes("2026-03-01 10:10", "Use pnpm")
    assert not wakes("2026-03-01 12:10")
    assert wakes("2026-03-01 14:10", "Run the linter first")
    assert wakes("2026-03-02 14:10")


def test_late_failed_killed_and_never_run_jobs_show_in_doctor_and_dashboard(cli, program, store, set_time):
    set_time("2026-03-01 07:00")
    cli("init")
    cli("schedule", "install")
    assert not cli("schedule", "status", "--format", "json").json["problems"]
    cli("audit", "light")
    runs.finish(store, runs.start(store, "digest"), runs.FAILED, "the disk is full")
    runs.start(store, "steward")
    set_time("2026-03-01 12:00")
    assert list(states(cli).values()) == ["late", "never ran", "failed", "failed"]
    cli("dashboard")
    doctor = cli("doctor")
    for text in (doctor.out, Path(store.workspace.path("dashboard.md")).read_text()):
        for words in ("audit light is late", "audit heavy has never run", "disk is full", "was stopped"):
            assert words in text
    assert doctor.code == 1


def test_doctor_notices_a_line_that_was_commented_out(cli, program, home):
    cli("schedule", "install")
    (home / "table").write_text((home / "table").read_text().replace("50 23", "#50 23"))
    assert "switched off in cron: digest" in cli("doctor").out


def test_a_machine_that_sleeps_at_night_catches_up_after_the_light_audit(cli, program, set_time):
    set_time("2026-03-01 22:30")
    cli("schedule", "install")
    set_time("2026-03-02 08:00")
    ran = cli("schedule", "run", "light", "--format", "json").json["runs"]
    assert [each["job"] for each in ran] == ["audit light", "digest", "steward"]
    assert states(cli)["digest"] == states(cli)["steward"] == "ok"


def test_a_job_that_fails_before_it_can_say_so_is_recorded(cli, program, store):
    cli("schedule", "install", "--with", "steward --no-such-flag")
    result = cli("schedule", "run", "steward", "--silence", "NO_REPLY")
    assert result.code == 1 and not result.out and "--no-such-flag" in runs.last(store, "steward").detail
    assert cli("schedule", "run", "light", "--silence", "NO_REPLY").out == "NO_REPLY\n"


def test_a_deleted_workspace_is_not_created_again(cli, program, home):
    gone = home / "gone"
    assert "is gone" in cli("schedule", "run", "light", "--root", gone).err and not gone.exists()


def test_setup_schedules_and_uninstall_takes_it_back(cli, program, home):
    arguments = ("setup", "--host", "claude-code", "--schedule", "--no-history")
    assert "the scheduled jobs" in cli(*arguments).out and not (home / "table").exists()
    assert cli(*arguments, "--yes").code == 0 and len(ours(home)) == 4
    assert cli("uninstall", "--yes").code == 0
    assert not ours(home) and not (home / ".config" / "lessonbook").exists()


@pytest.mark.parametrize(
    "flags",
    ["--at digest=25:00", "--at digest", "--at nap=12:00", "--at 'digest=0 9 * * 1'", "--at light=9:00,9:30",
     "--tz Mars/Olympus", "--to 42", "--channel telegram", "--with review"],
)  # fmt: skip
def test_a_bad_choice_is_a_usage_error(cli, program, flags):
    assert cli("schedule", "install", "--backend", "cron", *shlex.split(flags)).code == 2


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
def test_a_time_that_daylight_saving_skips_or_repeats_is_due_once(day):
    with schedule.in_zone("Europe/Berlin"):
        start, when = clock.start_of(day), schedule.parse_times("02:30")
        due = when.next(start)
        assert clock.day(due) == day and when.last(due + 6 * 3600) == due


def test_the_shipped_template_is_made_from_the_jobs(cli):
    shipped = Path(paths.bundled("scripts", "setup-cron.json")).read_text()
    assert shipped == cli("schedule", "template").out, f"run {sys.executable} learnings.py schedule template"
