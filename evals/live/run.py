"""Install the pinned agent hosts, and check Lessonbook inside each against a scripted model.

    python3 evals/live/run.py [--scratch FOLDER] [--host HOST] [--scenario NAME]

Only the installation uses the network. Each scenario runs inside `unshare -n` with a throw-away HOME, so it
needs Linux, `ip`, and root or user namespaces. It prints a Markdown table, and exits 1 if a check fails.
"""

from __future__ import annotations

import argparse
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

EVALS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
sys.path[0] = EVALS

from live import installation, scenarios  # noqa: E402
from live.stage import Check  # noqa: E402

# Not under /tmp, which Codex's sandbox may write, and not under the home, whose files hosts would load.
STAGES = "/var/tmp"


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scratch", default="~/.cache/lessonbook-live", help="where the hosts are installed")
    parser.add_argument("--host", action="append", choices=installation.PACKAGES, help="only this host")
    parser.add_argument("--scenario", action="append", choices=known, help="only this scenario")
    parser.add_argument("--jobs", type=int, default=1, help="scenarios to run at once")
    parser.add_argument("--keep", action="store_true", help="keep the homes of scenarios that pass, too")
    args = parser.parse_args()
    scratch = os.path.realpath(os.path.expanduser(args.scratch))
    hosts = args.host or list(installation.PACKAGES)
    versions = {host: installation.ensure(scratch, host) for host in hosts}
    runs = [
        (name, host)
        for name in args.scenario or known
        for host in hosts
        if host in import_module(f"live.scenarios.{name}").HOSTS
    ]
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda run: _run(scratch, run[0], run[1], hosts, args.keep), runs))
    print(_table(versions, dict(zip(runs, results))))
    outcomes = [check.holds for checks in results for check in checks]
    print(f"\n{sum(outcomes)} of {len(outcomes)} checks hold.")
    return 0 if outcomes and all(outcomes) else 1


def _run(scratch: str, scenario: str, host: str, hosts: list[str], keep: bool) -> list[Check]:
    folder = os.path.realpath(tempfile.mkdtemp(prefix=f"lessonbook-{scenario}-{host}-", dir=STAGES))
    others = [other for other in hosts if other != host]
    worker = [sys.executable, "-m", "live.worker", scratch, folder, scenario, host, *others]
    environment = {
        "HOME": folder,
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "OUTER_NETWORK": os.readlink("/proc/self/ns/net"),
    }
    done = subprocess.run(
        [*installation.without_network(), *worker], cwd=EVALS, env=environment, capture_output=True, text=True
    )
    checks = [Check(**json.loads(line)) for line in done.stdout.splitlines()]
    if done.returncode:
        checks.append(Check(f"The {scenario} scenario runs to its end", False, done.stderr[-1500:]))
    for check in checks:
        outcome = "ok    " if check.holds else "FAILED"
        print(outcome, f"{host}: {check.claim}", "" if check.holds else check.detail, file=sys.stderr)
    if keep or not all(check.holds for check in checks):
        print(f"       its home and the model's requests are in {folder}", file=sys.stderr)
    else:
        shutil.rmtree(folder, ignore_errors=True)
    return checks


def _table(versions: dict[str, str], results: dict[tuple[str, str], list[Check]]) -> str:
    """A row for each scenario, with the number of checks that hold in each host."""

    def cell(checks: list[Check]) -> str:
        held = sum(check.holds for check in checks)
        return str(held or "") if held == len(checks) else f"**{held} of {len(checks)}**"

    rows = [["Scenario", "What it is about", *(f"{host} {version}" for host, version in versions.items())]]
    rows.append(["---"] * len(rows[0]))
    for name in dict.fromkeys(name for name, _ in results):
        about = str(import_module(f"live.scenarios.{name}").__doc__).partition("\n")[0]
        rows.append([f"`{name}`", about, *(cell(results.get((name, host), [])) for host in versions)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
