"""Find what capture missed and what failed, then age, check, back up and prune the store.

Lessons that daily notes mention become candidates. Failed scheduled jobs and failed health checks of a
host are logged as errors. It exits 1 if a step of its own fails, and prints HEARTBEAT_OK when idle.

Example: learnings audit heavy --only notes --days 7
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared.numbers import count
from lessonbook.hooks.drain import drain
from lessonbook.hosts import scheduling
from lessonbook.upkeep.heavy import audit
from lessonbook.upkeep.schedule.jobs import IDLE


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--days",
        type=count,
        default=0,
        metavar="N",
        help="read the notes of the last N days (default: 2, and any more since the last audit)",
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        choices=list(audit.STEPS),
        metavar="STEP",
        help=f"{', '.join(audit.STEPS)}; may be repeated",
    )
    parser.add_argument(
        "--host",
        action="append",
        default=[],
        choices=scheduling.HOSTS,
        help="whose jobs and health to check (default: the hosts used in this workspace)",
    )


def run(context: Context) -> int:
    context.require_folder()
    args, store = context.args, context.store(write=True)
    drain(store)
    report = audit.Audit(store, args.days, args.host).run(args.only)
    context.changed(dashboard=True)
    for problem in report.problems:
        output.complain(f"error: {problem}")
    status = "failed" if report.problems else "ok" if report.news else IDLE
    lines = [f"[audit] {line}" for line in report.news] or ([] if report.problems else [IDLE])
    context.emit({"status": status, **report.values, "problems": report.problems}, "\n".join(lines))
    return int(bool(report.problems))
