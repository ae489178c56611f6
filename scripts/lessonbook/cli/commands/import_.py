"""Bring in lessons that were kept elsewhere.

It reads .learnings/ files, free-form lessons.md, JSONL of {type, summary, details, pattern}, a database
or the Markdown of self-improving-compound, and what `export` wrote. A folder is searched for these.
Importing the same thing again changes nothing. A bad line is reported, the rest is imported, and the
exit code is 1.

Example: learnings import .learnings/ tasks/lessons.md
"""

import os
from argparse import ArgumentParser

from lessonbook.capture.importing import importer, placing
from lessonbook.cli import output
from lessonbook.cli.context import SHARING, Context
from lessonbook.cli.shared import rehearsal

GROUP = SHARING

_SHOWN = 50


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file or a folder")
    parser.add_argument("--dry-run", action="store_true", help="report what would happen and store nothing")


def run(context: Context) -> int:
    paths = [os.path.expanduser(path) for path in context.args.paths]
    with output.Progress("Importing") as progress, rehearsal.store_opener(context) as open_store:
        report = importer.run(paths, open_store, progress)
    if not context.args.dry_run and (report.outcomes[placing.IMPORTED] or report.outcomes[placing.UPDATED]):
        context.changed(dashboard=True)
    for label, remarks, total in (
        ("note", report.notes, len(report.notes)),
        ("skipped", report.skipped, report.failures),
    ):
        for remark in remarks[:_SHOWN]:
            output.complain(f"{label}: {remark}")
        if total > _SHOWN:
            output.complain(
                f"{label}: {total - _SHOWN:,} more; --format json lists up to {importer.MAX_REPORTED:,}"
            )
    context.emit(report.as_dict(), _describe(report, context.args.dry_run))
    return 1 if report.failures else 0


def _describe(report: importer.Report, dry_run: bool) -> str:
    counts = {
        "updated": report.outcomes[placing.UPDATED],
        "already here": report.outcomes[placing.UNCHANGED],
        "left out as forgotten": report.outcomes[placing.FORGOTTEN],
        "skipped": report.failures,
    }
    verb = "Would import" if dry_run else "Imported"
    first = f"[import] {verb} {report.outcomes[placing.IMPORTED]:,} lesson(s) from {report.files:,} file(s)"
    return "; ".join([first, *(f"{count:,} {what}" for what, count in counts.items() if count)])
