"""The light audit: what is new in transcripts, or in a collector's output, becomes candidates."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from itertools import groupby

from lessonbook import atomic, config
from lessonbook.errors import LessonbookError
from lessonbook.events import NOTE
from lessonbook.hosts import transcripts
from lessonbook.hosts.scope import Scope
from lessonbook.hosts.source import Batch, Problem, Source, Unreadable
from lessonbook.session import intake
from lessonbook.store import cursors, index, runs
from lessonbook.store.connection import Store
from lessonbook.store.events import make_safe
from lessonbook.text.decode import clean, decode
from lessonbook.text.excerpt import counted
from lessonbook.workspace import Workspace

DAYS = 90
COLLECTOR_SECONDS = 60

_WAIT_FOR_OTHER_AUDIT = 1800.0
_OPENED_AT_ONCE = 50
# Batches wait in memory so that one commit serves many, and hooks get the write lock between commits.
_MOST_EVENTS = 1500
_COST_OF_A_BATCH = 5


class Report:
    """What an audit did.

    sessions   Transcripts, or sessions in a host's database, that had changed and were read.
    known      Those that belong to this audit, changed or not.
    older      Transcripts that were left unread for their age.
    created    The numbers of the new candidates, and `seen_again` of older ones that gained evidence.
    blocked    Why the collector gave nothing, or "".
    left_out   How to add the sessions nearby that were not read, or "".
    """

    def __init__(self) -> None:
        self.sessions = self.known = self.older = self.events = 0
        self.created: list[int] = []
        self.seen_again: set[int] = set()
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.blocked = self.left_out = ""

    @property
    def failed(self) -> bool:
        return bool(self.blocked or self.problems)

    def summary(self) -> str:
        """Say in a line what happened. A failure never reads as "nothing new"."""
        if self.blocked:
            return f"BLOCKED: collector_unavailable: {self.blocked}"
        parts = []
        if whole := {problem.file for problem in self.problems if not problem.line}:
            parts.append(f"Could not read {counted(len(whole), 'file')}")
        if lines := sum(1 for problem in self.problems if problem.line):
            parts.append(f"Could not read {counted(lines, 'line')}")
        if self.events:
            parts.append(
                f"Read {counted(self.sessions, 'session')}: {counted(self.events, 'new event')},"
                f" {counted(len(self.created), 'new candidate')}"
                + (f", {len(self.seen_again):,} seen again" if self.seen_again else "")
            )
        elif not parts:
            parts.append(
                f"Nothing new in {counted(self.known, 'session')}" if self.known else "No session found"
            )
        return ". ".join(parts)


class Pass:
    """Reads what is new. With a `scope`, only that workspace's sessions that changed after `since`."""

    def __init__(
        self,
        store: Store,
        report: Report,
        progress: Callable[[int, int], None] | None = None,
        scope: Scope | None = None,
        since: float = 0.0,
    ) -> None:
        self._progress = progress
        self._store = store
        self._report = report
        self._scope = scope
        self._since = since
        self._marks: dict[tuple[str, str], cursors.Mark] = {}
        self._others: list[Source] = []
        self._batches: list[tuple[Source, Batch]] = []
        self._events = self._committed = self._total = 0

    def files(self, paths: Sequence[str]) -> None:
        """Store everything new in these files."""
        self.read(self.changed(paths))

    def changed(self, paths: Sequence[str]) -> list[Source]:
        """Return the sessions to read, oldest first. A file that has not changed is not opened."""
        self._marks = cursors.marks(self._store, paths[0] if len(paths) == 1 else "")
        for cwd in {cwd for _, cwd, read in self._marks.values() if read}:
            if self._scope and self._scope.is_nearby(cwd):
                self._scope.add(cwd)  # An earlier audit took it, or the user named it.
        found: list[Source] = []
        for path in paths:
            try:
                if self._worth_opening(path):
                    found += transcripts.sources(path)
            except (Unreadable, OSError) as error:
                # A host may delete a transcript between our listing it and opening it.
                if not (self._scope and isinstance(error, FileNotFoundError)):
                    self._report.problems.append(transcripts.problem(path, error))
        if self._scope:
            transcripts.add_earlier_folders(self._scope, found)
        return transcripts.in_time_order(filter(self._wanted, found))

    def read(self, sources: Sequence[Source]) -> None:
        """Store the new events of each source."""
        self._total = self._report.sessions + len(sources)
        for source in sources:
            self._take(source)
        self._commit()

    def read_until(self, sources: Sequence[Source], deadline: float) -> None:
        """Store new events until a time on the monotonic clock, and always at least one batch."""
        for source in sources:
            self._take(source, deadline)
            if time.monotonic() >= deadline:
                return

    def _position(self, source: Source) -> str:
        known = (clean(source.path), source.part) in self._marks
        return cursors.position(self._store, source.path, source.part) if known else ""

    def _take(self, source: Source, deadline: float | None = None) -> None:
        """A source that fails is reported and passed. A store that fails stops the audit."""
        found = source.batches(self._position(source))
        while True:
            try:
                batch = next(found)
            except (Unreadable, OSError) as error:
                self._report.problems.append(transcripts.problem(source.path, error))
                return
            make_safe(batch.events)  # Redacting here keeps the write lock short.
            self._batches.append((source, batch))
            self._events += len(batch.events) + _COST_OF_A_BATCH
            self._report.problems += batch.problems
            self._report.warnings += batch.warnings
            if self._progress:
                self._progress(self._report.sessions, self._total)
            # The first commits are small, so that an audit that is stopped early has saved some progress.
            if deadline is not None or self._events >= min(self._committed, _MOST_EVENTS):
                self._commit()
            if batch.last or (deadline is not None and time.monotonic() >= deadline):
                self._report.sessions += 1
                return

    def _worth_opening(self, path: str) -> bool:
        status = os.stat(path)
        stamp, cwd, read = self._marks.get((clean(path), ""), ("", "", False))
        if self._scope and cwd and not (self._scope.includes(cwd) or self._scope.is_nearby(cwd)):
            return False
        if stamp == transcripts.stamp(status) and (read or (self._scope and not cwd)):
            self._report.known += read
            return False
        if not read and transcripts.last_written(path, status) < self._since:
            self._report.older += 1
            return False
        return True

    def _wanted(self, source: Source) -> bool:
        if self._scope and not source.belongs_to(self._scope):
            if not source.part:
                self._others.append(source)
            return False
        self._report.known += 1
        stamp, _, read = self._marks.get((clean(source.path), source.part), ("", "", False))
        return not read or stamp != source.stamp

    def _commit(self) -> None:
        """Events, their candidates and the cursor move together or not at all."""
        if not (self._batches or self._others):
            return
        store, report = self._store, self._report
        with store.transaction():
            for source in self._others:
                cursors.save(store, source.path, "", cwd=source.cwd, stamp=source.stamp, position="")
            for reread, group in groupby(self._batches, lambda each: each[1].reread):
                events = [event for _, batch in group for event in batch.events]
                mined = intake.take(store, events, reread=reread, safe=True)
                report.events += sum(1 for event in events if event.num and event.kind != NOTE)
                report.created += mined.created
                report.seen_again.update(mined.seen_again)
            for source, batch in self._batches:
                if batch.position:
                    stamp = source.stamp if batch.last else ""
                    cursors.save(
                        store, source.path, source.part, cwd=source.cwd, stamp=stamp, position=batch.position
                    )
        report.seen_again.difference_update(report.created)
        self._batches, self._others = [], []
        self._events, self._committed = 0, self._committed + self._events


def light(
    store: Store,
    paths: Sequence[str] = (),
    *,
    days: int = DAYS,
    collector: str | None = None,
    collector_seconds: float = COLLECTOR_SECONDS,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Audit the named paths, or the collector's output, or this workspace's sessions of the last `days`.

    `collector` is by default the configured one, and "" for none; `days` is 0 for any age. The run is
    recorded. One that starts while another is at work waits for it, and then has little left to do.
    """
    if collector is None and not paths:
        collector = configured_collector(store.workspace)
    report = Report()
    with atomic.locked(store.workspace.path("memory_tree", "audit.lock"), _WAIT_FOR_OTHER_AUDIT):
        store.commit_without_waiting()  # A cursor is lost with its events, so they are read again.
        store.expect_bulk()
        number = runs.start(store, runs.AUDIT_LIGHT)
        try:
            if collector:
                _collect(store, collector, collector_seconds, report)
            if paths and not report.blocked:
                Pass(store, report, progress).files(transcripts.named(paths, report.problems))
            elif not collector:
                scope = Scope(store.workspace)
                # File times come from the system's clock, whatever SOURCE_DATE_EPOCH says.
                since = time.time() - days * 86_400 if days else 0.0
                found = transcripts.discover(os.environ, scope, report.problems)
                Pass(store, report, progress, scope, since).files(found)
                report.left_out = transcripts.left_out_notice(scope)
            if report.events:
                index.count_prompts(store)
        except BaseException as error:
            runs.finish(store, number, runs.FAILED, f"Stopped: {str(error) or type(error).__name__}")
            raise
        detail = report.summary() + (f" ({report.problems[0]})" if report.problems else "")
        runs.finish(store, number, runs.FAILED if report.failed else runs.OK, detail)
    return report


def catch_up(store: Store, transcript_path: str, seconds: float) -> Report:
    """Read what is new in one transcript for about `seconds`, and leave the rest to the next audit.

    Of a host's database it reads only this workspace's sessions. A path that was never created is no fault.
    """
    deadline = time.monotonic() + seconds
    report = Report()
    if os.path.isfile(transcript_path):
        reader, scope = Pass(store, report), Scope(store.workspace)
        changed = reader.changed([os.path.realpath(transcript_path)])
        ours = [source for source in reversed(changed) if not source.part or source.belongs_to(scope)]
        reader.read_until(ours, deadline)
    if time.monotonic() < deadline:
        index.count_prompts(store)
    return report


def newest_first(store: Store, seconds: float, current: str) -> tuple[Report, bool]:
    """Read the sessions before the `current` one for about `seconds`. Also tell whether that was all."""
    deadline, report, scope = time.monotonic() + seconds, Report(), Scope(store.workspace)
    found = sorted(transcripts.discover(os.environ, scope, report.problems), key=os.path.getmtime)
    reader = Pass(store, report, None, scope, time.time() - DAYS * 86_400)
    while found and time.monotonic() < deadline:
        # Each file has to be opened to see whose it is, so even that is done a few at a time.
        sources = reader.changed(found[-_OPENED_AT_ONCE:])
        reader.read_until([each for each in reversed(sources) if each.session != current], deadline)
        del found[-_OPENED_AT_ONCE:]
    return report, time.monotonic() < deadline and not report.failed


def configured_collector(workspace: Workspace) -> str:
    """Return the command that the environment or the user's own configuration names, or ""."""
    return str(config.get(workspace.project, "light_collector")).strip()


def _collect(store: Store, command: str, seconds: float, report: Report) -> None:
    from lessonbook import process
    from lessonbook.compat import unread
    from lessonbook.session.collected import Output

    workspace = store.workspace
    variables = {"OPENCLAW_WORKSPACE": workspace.root, "SELF_IMPROVING_LEARNING_ROOT": workspace.learning}
    try:
        output = Output(decode(process.collect(command, workspace.root, seconds, variables)), workspace.root)
    except LessonbookError as error:
        report.blocked = str(error)
        return
    reader = Pass(store, report)
    reader.files(output.files)
    reader.read(output.sessions)
    report.known += len(output.sessions) or not output.files
    if whole := [problem for problem in report.problems if not problem.line]:
        report.blocked = f"the collector's output cannot be read: {whole[0]}"
        return
    for context in output.contexts:
        unread.commit(store, context)
