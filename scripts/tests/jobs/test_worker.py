import signal
import subprocess
import sys
import time

import pytest

from lessonbook import paths
from lessonbook.store import jobs


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_daemon_takes_new_jobs_and_stops_cleanly_on_a_signal(cli, store, number):
    argv = [sys.executable, paths.bundled("scripts", "learnings.py"), "process-jobs", "--daemon"]
    with subprocess.Popen([*argv, "--idle-sleep", "0", "--no-maintenance"], stdout=subprocess.PIPE) as daemon:
        cli("log-learning", "-s", "Use pnpm here", "-a", "tooling")
        while jobs.count_by_status(store) != {"completed": 1} and daemon.poll() is None:
            time.sleep(0.02)
        daemon.send_signal(number)
        assert daemon.communicate()[0] == b"[process-jobs] processed=1 completed=1 failed=0\n"
    assert daemon.returncode == 0


def test_a_job_whose_worker_was_killed_runs_again_at_once(cli, store):
    cli("log-learning", "-s", "Use pnpm here", "-a", "tooling")
    assert jobs.claim(store)
    assert jobs.count_by_status(store) == {"running": 1}
    assert "completed=1" in cli("process-jobs", "--no-maintenance").out


def test_a_bad_job_fails_the_command_and_does_not_stop_the_next(cli, store):
    jobs.enqueue(store, jobs.EXTRACT, {}, "broken", priority=9)
    cli("log-learning", "-s", "Use pnpm here", "-a", "tooling")
    result = cli("process-jobs", "--no-maintenance")
    assert result.code == 1 and "completed=1 failed=1" in result.out


def test_the_lifecycle_job_leaves_a_heartbeat_only_when_it_may_apply(cli, root):
    cli("log-learning", "-s", "Use pnpm here")
    for flags in ([], ["--apply-maintenance"]):
        assert cli("process-jobs", *flags).code == 0
        assert (root / "learning" / "heartbeat-state.md").exists() == bool(flags)
