"""The commands that move lessons in and out: import, export and sharing."""

import os
from argparse import ArgumentParser
from collections.abc import Callable, Iterator

from lessonbook.cli import output
from lessonbook.cli.context import Context, store_opener
from lessonbook.cli.parser import command, flag, option, options, text_option
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_bytes
from lessonbook.hosts import curator
from lessonbook.importing import encodings, importer
from lessonbook.jobs.forget import forget
from lessonbook.reports import export
from lessonbook.review import packets
from lessonbook.session import audit
from lessonbook.share import folder
from lessonbook.store import lessons
from lessonbook.store.connection import Store
from lessonbook.text import excerpt

_SHOWN = 50
_SHARED_SHOWN = 20


@command("import")
@option("paths", nargs="+", metavar="PATH", help="a file or a folder")
@flag("--dry-run", help="report what would happen and store nothing")
def run_import(context: Context) -> int:
    """Bring in lessons that were kept elsewhere.

    It reads .learnings/ files, free-form lessons.md, Claude Code's memory, docs/solutions, .cursor/rules,
    JSONL of {type, summary, details, pattern}, a database or the Markdown of self-improving-compound, and
    what `export` wrote. A folder is searched for these. It also reads the review queue and the evidence of
    hermes-curator-evolver.
    Importing the same thing again changes nothing. A bad line is reported, the rest is imported, and the
    exit code is 1.

    Example: learnings import .learnings/ tasks/lessons.md
    """
    paths = [os.path.expanduser(path) for path in context.args.paths]
    with output.Progress("Importing") as progress, store_opener(context) as open_store:
        moved = {path: counts for path in paths if (counts := _from_curator(path, open_store))}
        report = importer.run([path for path in paths if path not in moved], open_store, progress)
    dry_run, counts = context.args.dry_run, report.outcomes
    if not dry_run and (moved or counts[importer.IMPORTED] or counts[importer.UPDATED]):
        context.changed(dashboard=True)
    _list_remarks("note", report.notes, len(report.notes))
    _list_remarks("skipped", report.skipped, report.failures)
    totals = {what: sum(n[what] for n in moved.values()) for what in ("events", "candidates") if moved}
    lines = [report.summary()] if len(moved) < len(paths) else []
    for path, n in moved.items():
        lines.append(f"{n['events']:,} event(s) and {n['candidates']:,} candidate(s) from {path}")
    verb = "Would import" if dry_run else "Imported"
    context.emit({**report.as_dict(), **totals}, "\n".join(f"[import] {verb} {line}" for line in lines))
    return 1 if report.failures else 0


def _list_remarks(label: str, remarks: list[importer.Remark], total: int) -> None:
    for remark in remarks[:_SHOWN]:
        output.complain(f"{label}: {remark}")
    if (more := total - _SHOWN) > 0:
        output.complain(f"{label}: {more:,} more; --format json lists up to {importer.MAX_REPORTED:,}")


def _from_curator(path: str, open_store: Callable[[], Store]) -> dict[str, int]:
    """How many events and candidates are new in a database of hermes-curator-evolver; {} if it is none."""
    evidence, queue = (curator.database(path, table) for table in (curator.EVIDENCE, curator.QUEUE))
    if not (evidence or queue):
        return {}
    report = audit.Report()
    if evidence:
        audit.Pass(open_store(), report).files([os.path.abspath(evidence)])
    if report.problems:
        raise LessonbookError(f"{report.problems[0]}. What could be read is imported")
    queued = packets.import_queue(open_store(), queue) if queue else 0
    return {"events": report.events, "candidates": len(report.created) + queued}


@command("ingest")
@option("-k", "--kind", required=True, choices=tuple(excerpt.BOUNDARIES), help="how to cut it")
@option("-f", "--file", help="default: standard input")
@text_option("--source-id", help="default: file/PATH, or stdin")
@text_option("--tags", default="", metavar="A,B", help="tags to search by")
@flag("--no-dedup", help="store pieces that this source gave before")
@text_option("-t", "--title", default="", help="shown before each piece")
def run_ingest(context: Context) -> int:
    """Store a chat, an email thread or a document so that search finds it.

    Example: learnings ingest -k document -f notes/outage.md --tags ops
    """
    args = context.args
    path = os.path.expanduser(args.file or "")
    data = read_bytes(path, output.MAX_STDIN) if path else output.read_stdin_bytes("text")
    text, unreadable = encodings.decode(data)
    if unreadable:
        output.warn(f"{path or 'standard input'}: {encodings.unreadable_warning(unreadable)}")
    source = args.source_id or (f"file/{output.argument(args.file)}" if args.file else "stdin")
    with output.Progress("Ingesting") as progress:
        store, tags = context.store(write=True), args.tags.split(",")
        written = importer.ingest(store, text, args.kind, source, args.title, tags, args.no_dedup, progress)
    context.changed()
    outcome = f"Wrote {len(written)} chunk(s) from" if written else "Skipped (already ingested):"
    context.emit(
        {"source": source, "chunks": [lesson.id for lesson in written]}, f"[ingest] {outcome} {source}"
    )
    return 0


def _export_options(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-o", "--output", metavar="FILE", help="replace this file (default: standard output)")
    where.add_argument(
        "--snapshot", action="store_true", help="write memory-export.md and status.json in the learning root"
    )


@command("export")
@options(_export_options)
def run_export(context: Context) -> int:
    """Write every lesson and ingested text as Markdown or JSON, newest first.

    `learnings import` reads either form back with every field. To pass lessons to other people, use `share`.

    Example: learnings export -o lessons-backup.md
    """
    if context.args.snapshot:
        paths = export.write_snapshot(context.store(write=True))
        context.emit({"wrote": paths}, "\n".join(f"[learning-export] wrote {path}" for path in paths))
        return 0
    store, given = context.store(), context.args.output
    pieces = export.json_array(store) if context.json else export.markdown(store)
    total = lessons.count(store)
    if given in (None, "-", "/dev/stdout"):
        for piece in pieces:
            output.write(piece)
        return 0
    with output.Progress("Exporting") as progress:
        export.write(_target(context, given), _counted(pieces, total, progress))
    output.say(f"[export] Wrote {total} entries to {given}")
    return 0


def _target(context: Context, given: str) -> str:
    path = os.path.realpath(os.path.expanduser(given))
    if os.path.exists(path) and not os.path.isfile(path):
        raise LessonbookError(f"{given!r} is a folder or a device; give --output the name of a file")
    if os.path.dirname(path) == os.path.realpath(os.path.dirname(context.workspace.database)):
        raise LessonbookError(f"{given} is among the store's own files; give --output another place")
    return path


def _counted(pieces: Iterator[str], total: int, progress: output.Progress) -> Iterator[str]:
    for done, piece in enumerate(pieces):
        progress(min(done, total), total)
        yield piece


@command("share export")
@option("folder", metavar="DIR", help="a folder for shared lessons alone; made if need be")
@text_option("--name", default="", help="yours (default: git's user.name)")
@flag("--dry-run", help="list the files and write none")
def run_share_export(context: Context) -> int:
    """Write this project's lessons to a folder, one Markdown file each, for you to commit.

    Candidates, evidence, quotations from transcripts, ingested text and home paths stay here. Two people's
    exports merge in git without a conflict.

    Example: learnings share export team-lessons && git add team-lessons
    """
    args = context.args
    with store_opener(context) as open_store:
        store = open_store() if args.dry_run else context.existing_store()
        plan = folder.export_folder(store, os.path.expanduser(args.folder), args.name, args.dry_run)
    for remark in plan.skipped:
        output.complain(f"skipped: {remark}")
    verb = "would write" if args.dry_run else "wrote"
    outcome = f"{verb} {len(plan.files):,} file(s)" if plan.files else "nothing new"
    listed = list(plan.described.values())[: None if args.dry_run else _SHARED_SHOWN]
    lines = [f"[share] {plan.lessons:,} lesson(s) in {args.folder}; {outcome}", *(f"  {x}" for x in listed)]
    if len(listed) < len(plan.files):
        lines.append(f"  and {len(plan.files) - len(listed):,} more")
    skipped = list(map(vars, plan.skipped))
    answer = {"lessons": plan.lessons, "written": sorted(plan.files), "skipped": skipped}
    context.emit(answer, "\n".join(lines))
    return 1 if plan.skipped else 0


def _share_import_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a folder that `share export` wrote")
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--trust", action="store_true", help="from now on, let the scheduled audit import it too"
    )
    how.add_argument("--dry-run", action="store_true", help="report what would happen and store nothing")


@command("share import")
@options(_share_import_options)
def run_share_import(context: Context) -> int:
    """Merge the lessons, counts, edits and forgettings in a shared folder into this store.

    Others' lessons are recalled with their origin, and become a rule or a guard only if you approve. When two
    people reworded one lesson, `learnings review list` shows both. A bad file is reported, the rest is
    imported, and the exit code is 1.

    Example: git pull && learnings share import team-lessons
    """
    args = context.args
    found = folder.read_folder(os.path.expanduser(args.folder))
    with store_opener(context) as open_store:
        if args.trust:
            folder.trust(context.store(), found.path)
        report = folder.import_folder(open_store(), found, forget, args.dry_run)
    if report.changed and not args.dry_run:
        context.changed(dashboard=True)
    for remark in report.skipped:
        output.complain(f"skipped: {remark}")
    for warning in report.warnings:
        output.warn(warning)
    lines = [f"[share] {args.folder}{' (dry run)' if args.dry_run else ''}: {report.summary()}"]
    if report.changes.disputes:
        lines.append("  People disagree about a lesson: learnings review list")
    if args.trust:
        lines.append("  The scheduled audit now imports this folder.")
    context.emit(report.as_dict(), "\n".join(lines))
    return 1 if report.skipped else 0
