"""The commands that move lessons in and out: import, export and sharing."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import flag, one_of, option, text_option
from lessonbook.cli.parser import command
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
@option("paths PATH", "a file or a folder", nargs="+")
@flag("--dry-run", "report what would happen and store nothing")
def run_import(context: Context, args: Namespace) -> int:
    """Bring in lessons that were kept elsewhere.

    It reads .learnings/ files, free-form lessons.md, Claude Code's memory, docs/solutions, .cursor/rules,
    JSONL of {type, summary, details, pattern}, a database or the Markdown of self-improving-compound, and
    what `export` wrote. A folder is searched for these. It also reads the review queue and the evidence of
    hermes-curator-evolver.
    Importing the same thing again changes nothing. A bad line is reported, the rest is imported, and the
    exit code is 1.

    Example: learnings import .learnings/ tasks/lessons.md
    """
    paths = [os.path.expanduser(path) for path in args.paths]
    with output.Progress("Importing") as progress, context.store_opener() as open_store:
        moved = {path: counts for path in paths if (counts := _from_curator(path, open_store))}
        report = importer.run([path for path in paths if path not in moved], open_store, progress)
    dry_run, counts = args.dry_run, report.outcomes
    if not dry_run and (moved or counts[importer.IMPORTED] or counts[importer.UPDATED]):
        context.changed()
    _list_remarks("note", report.notes, len(report.notes))
    _list_remarks("skipped", report.skipped, report.failures)
    totals = {what: sum(n[what] for n in moved.values()) for what in ("events", "candidates") if moved}
    lines = [report.summary()] if len(moved) < len(paths) else []
    for path, n in moved.items():
        lines.append(f"{n['events']:,} event(s) and {n['candidates']:,} candidate(s) from {path}")
    verb = "Would import" if dry_run else "Imported"
    lines = [f"[import] {verb} {line}" for line in lines]
    return context.emit({**report.as_dict(), **totals}, *lines, failed=report.failures)


def _list_remarks(label: str, remarks: list[importer.Remark], total: int) -> None:
    output.labelled(label, *remarks[:_SHOWN])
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
@option("-k --kind", "how to cut it", required=True, choices=tuple(excerpt.BOUNDARIES))
@option("-f --file", "default: standard input")
@text_option("--source-id", "default: file/PATH, or stdin")
@text_option("--tags A,B", "tags to search by", default="")
@flag("--no-dedup", "store pieces that this source gave before")
@text_option("-t --title", "shown before each piece", default="")
def run_ingest(context: Context, args: Namespace) -> int:
    """Store a chat, an email thread or a document so that search finds it.

    Example: learnings ingest -k document -f notes/outage.md --tags ops
    """
    path = os.path.expanduser(args.file or "")
    data = read_bytes(path, output.MAX_STDIN) if path else output.read_stdin_bytes("text")
    text, unreadable = encodings.decode(data)
    if unreadable:
        output.warn(f"{path or 'standard input'}: {encodings.unreadable_warning(unreadable)}")
    source = args.source_id or (f"file/{output.argument(args.file)}" if args.file else "stdin")
    with output.Progress("Ingesting") as progress:
        store, tags = context.store(write=True), args.tags.split(",")
        written = importer.ingest(store, text, args.kind, source, args.title, tags, args.no_dedup, progress)
    context.changed(dashboard=False)
    outcome = f"Wrote {len(written)} chunk(s) from" if written else "Skipped (already ingested):"
    value = {"source": source, "chunks": [lesson.id for lesson in written]}
    return context.emit(value, f"[ingest] {outcome} {source}")


@command("export")
@one_of(
    option("-o --output FILE", "replace this file (default: standard output)"),
    flag("--snapshot", "write memory-export.md and status.json in the learning root"),
)
def run_export(context: Context, args: Namespace) -> int:
    """Write every lesson and ingested text as Markdown or JSON, newest first.

    `learnings import` reads either form back with every field. To pass lessons to other people, use `share`.

    Example: learnings export -o lessons-backup.md
    """
    if args.snapshot:
        paths = export.write_snapshot(context.store(write=True))
        return context.emit({"wrote": paths}, *(f"[learning-export] wrote {path}" for path in paths))
    store, given = context.store(), args.output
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
@option("folder DIR", "a folder for shared lessons alone; made if need be")
@text_option("--name", "yours (default: git's user.name)", default="")
@flag("--dry-run", "list the files and write none")
def run_share_export(context: Context, args: Namespace) -> int:
    """Write this project's lessons to a folder, one Markdown file each, for you to commit.

    Candidates, evidence, quotations from transcripts, ingested text and home paths stay here. Two people's
    exports merge in git without a conflict.

    Example: learnings share export team-lessons && git add team-lessons
    """
    with context.store_opener() as open_store:
        store = open_store() if args.dry_run else context.existing_store()
        plan = folder.export_folder(store, os.path.expanduser(args.folder), args.name, args.dry_run)
    output.labelled("skipped", *plan.skipped)
    verb = "would write" if args.dry_run else "wrote"
    outcome = f"{verb} {len(plan.files):,} file(s)" if plan.files else "nothing new"
    listed = list(plan.described.values())[: None if args.dry_run else _SHARED_SHOWN]
    lines = [f"[share] {plan.lessons:,} lesson(s) in {args.folder}; {outcome}", *(f"  {x}" for x in listed)]
    if len(listed) < len(plan.files):
        lines.append(f"  and {len(plan.files) - len(listed):,} more")
    skipped = list(map(vars, plan.skipped))
    answer = {"lessons": plan.lessons, "written": sorted(plan.files), "skipped": skipped}
    return context.emit(answer, *lines, failed=plan.skipped)


@command("share import")
@option("folder DIR", "a folder that `share export` wrote")
@one_of(
    flag("--trust", "from now on, let the scheduled audit import it too"),
    flag("--dry-run", "report what would happen and store nothing"),
)
def run_share_import(context: Context, args: Namespace) -> int:
    """Merge the lessons, counts, edits and forgettings in a shared folder into this store.

    Others' lessons are recalled with their origin, and become a rule or a guard only if you approve. When two
    people reworded one lesson, `learnings review list` shows both. A bad file is reported, the rest is
    imported, and the exit code is 1.

    Example: git pull && learnings share import team-lessons
    """
    found = folder.read_folder(os.path.expanduser(args.folder))
    with context.store_opener() as open_store:
        if args.trust:
            folder.trust(context.store(), found.path)
        report = folder.import_folder(open_store(), found, forget, args.dry_run)
    if report.changed and not args.dry_run:
        context.changed()
    output.labelled("skipped", *report.skipped)
    output.warn(*report.warnings)
    lines = [f"[share] {args.folder}{' (dry run)' if args.dry_run else ''}: {report.summary()}"]
    if report.changes.disputes:
        lines.append("  People disagree about a lesson: learnings review list")
    if args.trust:
        lines.append("  The scheduled audit now imports this folder.")
    return context.emit(report.as_dict(), *lines, failed=report.skipped)
