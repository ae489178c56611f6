"""One scenario in one host. `run.py` starts this inside a network namespace that has only a loopback."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import asdict
from importlib import import_module

from live.stage import Broken, Check, Stage


def main(scratch: str, folder: str, scenario: str, host: str, *others: str) -> None:
    if os.readlink("/proc/self/ns/net") == os.environ["OUTER_NETWORK"]:
        raise SystemExit("the hosts run only inside `unshare -n`; start evals/live/run.py")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    stage = Stage(scratch, folder, host, list(others))
    try:
        for check in import_module(f"live.scenarios.{scenario}").run(stage):
            _report(check)
    except Broken as error:
        _report(Check(f"The {scenario} scenario runs to its end", False, str(error)))
    finally:
        stage.model.close()


def _report(check: Check) -> None:
    print(json.dumps(asdict(check)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
