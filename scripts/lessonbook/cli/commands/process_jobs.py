"""Run queued jobs, which keep topic summaries current.

The lifecycle job only reports unless --apply-maintenance is given. It exits 1 if a job failed.
"""

from __future__ import annotations

import signal
from argparse import ArgumentParser
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from lessonbook.cli import output
from lessonbook.cli.context import UPKEEP, Context
from lessonbook.cli.shared.numbers import count
from lessonbook.errors import StoreBusy, UsageError
from lessonbook.store import jobs
from lessonbook.upkeep import worker

GROUP = UPKEEP

_REPORTED = 1_000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max-jobs", type=count, metavar="N", help="default: 100, and for --daemon 0, no limit"
    )
    parser.add_argument("--daemon", action="store_true", help="keep waiting for jobs until a signal")
    parser.add_argument("--idle-sleep", type=float, default=5, metavar="SECONDS", help="default: 5")
    parser.add_argument(
        "--kinds", default="", metavar="A,B", help=f"only these: {', '.join(worker.HANDLERS)}"
    )
    parser.add_argument("--no-maintenance", action="store_true", help="do not queue the lifecycle job")
    parser.add_argument("--apply-maintenance", action="store_true", help="let the lifecycle job age lessons")
    parser.add_argument(
        "--maintenance-interval-seconds", type=count, default=86_400, metavar="N", help="default: 86400"
    )


def run(context: Context) -> int:
    if not 0 <= context.args.idle_sleep <= 86_400:
        raise UsageError(f"--idle-sleep is {context.args.idle_sleep}; give 0 to 86400 seconds")
    outcomes: Counter[str] = Counter()
    reports: deque[dict[str, Any]] = deque(maxlen=_REPORTED)
    # Not an Event: a handler that sets one deadlocks if the signal arrives while `wait` holds its lock.
    stop: SimpleQueue[int] = SimpleQueue()
    previous = {
        number: signal.signal(number, lambda got, _: stop.put(got))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        with output.Progress("Jobs") as progress:
            for report in _work(context, stop):
                outcomes[report["status"]] += 1
                reports.append(report)
                progress(sum(outcomes.values()))
                if "error" in report:
                    output.complain(f"job {report['id']} ({report['kind']}) failed: {report['error']}")
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    totals = {
        "processed": sum(outcomes.values()),
        "completed": outcomes["completed"],
        "failed": outcomes["failed"],
    }
    context.emit(
        {**totals, "queue": jobs.count_by_status(context.store()), "jobs": list(reports)},
        "[process-jobs] " + " ".join(f"{name}={total}" for name, total in totals.items()),
    )
    return 1 if outcomes["failed"] else 0


def _work(context: Context, stop: SimpleQueue[int]) -> Iterator[dict[str, Any]]:
    args = context.args
    store = context.existing_store()
    if args.daemon:
        store = context.store(write=True)
    kinds = [kind.strip() for kind in args.kinds.split(",") if kind.strip()]
    limit = (0 if args.daemon else 100) if args.max_jobs is None else args.max_jobs
    done = 0
    while True:
        before = done
        try:
            if not args.no_maintenance:
                worker.queue_maintenance(store, args.maintenance_interval_seconds, args.apply_maintenance)
            for report in worker.work(store, kinds, limit and limit - done, lambda: not stop.empty()):
                done += 1
                yield report
        except StoreBusy:
            if not args.daemon:
                raise
        if done > before and args.apply_maintenance and store.exists:
            context.changed(dashboard=True)
        if not args.daemon or (limit and done >= limit):
            return
        with suppress(Empty):
            stop.get(timeout=max(args.idle_sleep, 0.05))
            return
