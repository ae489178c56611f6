"""Find transcripts, tell their format, and read them, whichever host wrote them."""

from __future__ import annotations

import heapq
import os
import shlex
import stat
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice

from lessonbook.events import NOTE, Event
from lessonbook.hosts import curator, jsonl, registry
from lessonbook.hosts.rows import Row, epoch
from lessonbook.hosts.scope import FILES_IN_COMMON, Scope, children
from lessonbook.hosts.source import MAGIC, Document, Problem, Source, Unreadable, load_document
from lessonbook.text.excerpt import counted

# What hosts keep among their transcripts.
_OTHER_LOGS = (".trajectory.jsonl", ".acp-stream.jsonl")
_OTHER_FOLDERS = ("tool-results", "tool-outputs", ".git", "node_modules")
_ROWS_TO_TELL_BY = 200
_SESSIONS_SAMPLED, _EVENTS_SAMPLED = 3, 300
_UNKNOWN = (
    f"not a transcript in a known format ({', '.join(registry.NAMES)});"
    " if one of them wrote it, its format has changed: update Lessonbook"
)


def named(paths: Iterable[str], problems: list[Problem]) -> list[str]:
    """Return the files that were named, and the transcripts at any depth in the folders that were."""
    found = []
    for path in paths:
        path = os.path.realpath(os.path.expanduser(path))
        if not os.path.isdir(path):
            found.append(path)
            continue
        inside, others = _walk(path, problems)
        if others and not inside:
            problems.append(
                Problem(path, 0, "the folder holds no transcript (*.jsonl, or a host's database)")
            )
        found += inside
    return list(dict.fromkeys(found))


def discover(environ: Mapping[str, str], scope: Scope, problems: list[Problem]) -> list[str]:
    """Return the files of every host that may hold sessions of this workspace."""
    found = []
    for host in registry.hosts():
        try:
            for path in host.locations(environ, scope):
                if os.path.isdir(path):
                    found += _walk(os.path.realpath(path), problems)[0]
                elif os.path.exists(path):
                    found.append(os.path.realpath(path))
        except OSError as error:
            problems.append(problem(str(error.filename), error))
    return list(dict.fromkeys(found))


def stamp(status: os.stat_result) -> str:
    """Return what changes when a file does."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def last_written(path: str, status: os.stat_result) -> float:
    """Return when a file last changed. A database's own time says little while its log is in use."""
    return float("inf") if os.path.basename(path) in _databases() else status.st_mtime


def sources(path: str) -> list[Source]:
    """Return the sessions in a file: none if nothing is written yet. Raises Unreadable or OSError."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("not a regular file")
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) == MAGIC:
            return _in_database(path)
    source = _in_text(path)
    if source is None:
        return []
    source.stamp, source.size = stamp(status), status.st_size
    source.started = source.started or status.st_mtime
    source.session = source.session or os.path.splitext(os.path.basename(path))[0]
    return [source]


def events(paths: Iterable[str], problems: list[Problem], scope: Scope | None = None) -> Iterator[Event]:
    """Yield each event of the named files and folders once, oldest session first, and store nothing.

    The text is as the host wrote it, not redacted. What cannot be read is added to `problems`.
    With a `scope`, other workspaces' sessions are passed over.
    """
    seen = set()
    for source in _sources_in(paths, problems, scope):
        for event in _events_of(source, problems):
            if event.key not in seen:
                seen.add(event.key)
                yield event


def sessions(paths: Iterable[str], problems: list[Problem], scope: Scope | None) -> Iterator[Iterator[Event]]:
    """Yield each session's events, with its subagents' merged in by time, and remember none.

    Unlike in `events`, a fork comes whole, with the events that it copied from its parent.
    """
    grouped: dict[str, list[Source]] = {}
    for source in _sources_in(paths, problems, scope):
        grouped.setdefault(source.session, []).append(source)
    for group in grouped.values():
        yield heapq.merge(*(_events_of(source, problems) for source in group), key=lambda event: event.at)


def _sources_in(paths: Iterable[str], problems: list[Problem], scope: Scope | None) -> list[Source]:
    found = []
    for path in named(paths, problems):
        try:
            found += sources(path)
        except (Unreadable, OSError) as error:
            problems.append(problem(path, error))
    if scope:
        add_earlier_folders(scope, found)
    return in_time_order(source for source in found if scope is None or source.belongs_to(scope))


def add_earlier_folders(scope: Scope, found: Iterable[Source]) -> None:
    """Widen the scope to each nearby folder that is gone and whose sessions worked on this project's files.

    The name alone could be another project's. The sessions of the other nearby folders are left out.
    """
    nearby: dict[str, list[Source]] = {}
    for source in found:
        if scope.is_nearby(source.cwd):
            nearby.setdefault(source.cwd, []).append(source)
    for folder, group in sorted(nearby.items()):
        used = set() if os.path.exists(folder) else _files_used(folder, group)
        if scope.has_the_files(used):
            scope.add(folder)
        elif not scope.includes(folder) and (scope.is_named_in(folder) or len(used) < FILES_IN_COMMON):
            scope.left_out += [source.path for source in group if not source.part]


def _files_used(folder: str, group: list[Source]) -> set[str]:
    """The files that a folder's largest sessions began with, but not top ones: any project has a README."""
    largest = sorted(group, key=lambda source: -source.size)[:_SESSIONS_SAMPLED]
    calls = (event for source in largest for event in islice(_events_of(source, []), _EVENTS_SAMPLED))
    used = (os.path.join(folder, call.path) for call in calls if call.path and not call.failed)
    below = (path for path in used if os.path.dirname(path).startswith(folder + os.sep))
    return {path[len(folder) + 1 :] for path in below}


def left_out_notice(scope: Scope | None) -> str:
    """Say how many sessions nearby were not read, and how to add them; "" if there are none."""
    files = list(dict.fromkeys(scope.left_out)) if scope else []
    if not files:
        return ""
    # A folder is named only if it holds no other project's sessions.
    places = dict.fromkeys(os.path.dirname(path) if _is_all_of(files, path) else path for path in files)
    return (
        f"Left out: {counted(len(files), 'session')} from folders nearby, which may be other projects."
        f" To add them: learnings audit light --transcripts {shlex.join(places)}"
    )


def _is_all_of(files: list[str], path: str) -> bool:
    beside = children(os.path.dirname(path))
    return all(other in files for other in beside if _is_transcript(os.path.basename(other)))


def _events_of(source: Source, problems: list[Problem]) -> Iterator[Event]:
    try:
        for batch in source.batches():
            problems += batch.problems
            yield from (event for event in batch.events if event.kind != NOTE)
    except (Unreadable, OSError) as error:
        problems.append(problem(source.path, error))


def in_time_order(found: Iterable[Source]) -> list[Source]:
    """Sort sessions by their start. A fork starts when its parent does, and was written to later."""
    return sorted(found, key=lambda source: (source.started, source.stamp.split()[1:2], source.path))


def problem(path: str, error: Exception) -> Problem:
    """Describe why a whole file could not be read."""
    return Problem(path, 0, getattr(error, "strerror", None) or str(error))


@cache
def _databases() -> set[str]:
    return {host.database for host in registry.hosts()}


def _is_transcript(name: str) -> bool:
    if name.endswith((".jsonl", ".jsonl.zst")):
        return not (name.endswith(_OTHER_LOGS) or name.startswith("._") or name == "journal.jsonl")
    if name.endswith(".json"):
        return name.startswith(("session_", "session-"))
    return name in _databases() or (".jsonl.reset." in name and not name.endswith(".zst"))


def _walk(folder: str, problems: list[Problem]) -> tuple[list[str], bool]:
    """Return the transcripts under a folder, and whether it holds other files."""
    found = []
    others = False
    walk = os.walk(folder, onerror=lambda error: problems.append(problem(error.filename, error)))
    for parent, folders, names in walk:
        folders[:] = sorted(name for name in folders if name not in _OTHER_FOLDERS)
        found += [parent + os.sep + name for name in sorted(names) if _is_transcript(name)]
        others = others or bool(names)
    return found, others


def _in_database(path: str) -> list[Source]:
    for read in (*(host.sessions for host in registry.hosts()), curator.sessions):
        if (found := read(path)) is not None:
            return found
    raise Unreadable(_UNKNOWN)


def _in_text(path: str) -> Source | None:
    """Tell the format by the first rows, and read on until one names the session's folder and time."""
    source = None
    count = 0
    for count, row in enumerate(jsonl.head(path), 1):
        if isinstance(row, dict) and not isinstance(row.get("messages"), list):
            source = _better(source, described(jsonl.Lines, path, row))
        elif count == 1 and (document := _as_document(path, row)):
            return document
        if (source and source.cwd and source.started) or count == _ROWS_TO_TELL_BY:
            break
    if source is None and count:
        raise Unreadable(_UNKNOWN)
    return source


def _as_document(path: str, first_row: object) -> Source | None:
    # A JSONL file whose first line is damaged is no reason to load all of it.
    if not isinstance(first_row, dict) and path.endswith((".jsonl", ".zst")):
        return None
    document = first_row if isinstance(first_row, dict) else load_document(path)[0]
    return described(Document, path, document) if "messages" in document else None


def described(kind: type[Source], path: str, row: Row) -> Source | None:
    """Return a source for the host that wrote this row, if one did."""
    for host in registry.hosts():
        if facts := host.describe(path, row):
            session, cwd, started = facts
            return kind(path, host.reader, session, cwd, epoch(started))
    return None


def _better(known: Source | None, new: Source | None) -> Source | None:
    if known and new and known.reader is new.reader:
        known.session = known.session or new.session
        known.cwd = known.cwd or new.cwd
        known.started = known.started or new.started
    return known or new
