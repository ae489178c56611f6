"""Export the store, and inspect the instruction files, skills, memory/ and learning/.

It reports dead paths and links, repeated or conflicting rules, rules whose lesson is gone, a diary in an
instruction file, secrets, and files that a host cuts short or does not load. It mends only its own lines;
a plain edit to yours waits in `learnings queue list`. Findings alone leave the exit code at 0.

Example: learnings steward --dry-run
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import UPKEEP, Context
from lessonbook.cli.shared.numbers import count
from lessonbook.hooks.drain import drain
from lessonbook.upkeep.schedule import jobs, recording
from lessonbook.upkeep.steward import inspection

GROUP = UPKEEP


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only report: export, mend and queue nothing")
    parser.add_argument(
        "--limit", type=count, default=40, metavar="N", help="findings to print (default: 40; 0: all)"
    )


def run(context: Context) -> int:
    context.require_folder()
    dry_run = context.args.dry_run
    store = context.store(write=not dry_run)
    if dry_run:
        report = inspection.run(store, dry_run)
    else:
        with recording.recorded(store, jobs.STEWARD) as result:
            drain(store)
            report = inspection.run(store, dry_run)
            result.detail, result.failed = (
                "; ".join([*report.problems, report.summary()]),
                bool(report.problems),
            )
        context.changed(dashboard=True)
    for problem in report.problems:
        output.complain(f"error: {problem}")
    context.emit({"dry_run": dry_run, **report.as_dict()}, _text(report, dry_run, context.args.limit))
    return int(bool(report.problems))


def _text(report: inspection.Report, dry_run: bool, limit: int) -> str:
    if not (report.findings or report.mended or report.problems):
        return jobs.IDLE
    shown = report.findings[: limit or None]
    lines = [f"[steward] {'Dry run: ' * dry_run}{report.summary()}."]
    verb = "would be removed" if dry_run else "removed"
    lines += [f"{each.file}:{each.line}: {verb}: {each.message}" for each in report.mended]
    for each in shown:
        lines.append(f"{each.file}:{each.line}: {each.kind.replace('_', ' ')}: {each.message}")
        lines += [f"  An edit waits: learnings queue approve {each.queued} --dry-run"] if each.queued else []
    if len(shown) < len(report.findings):
        lines.append(f"and {len(report.findings) - len(shown):,} more; --limit 0 prints all")
    return "\n".join([*lines, *report.diffs]).rstrip("\n")
