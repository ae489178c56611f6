"""The light audit: what is new in transcripts, or in a collector's output, becomes candidates."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence

from lessonbook import config
from lessonbook.errors import LessonbookError
from lessonbook.hosts import transcripts
from lessonbook.hosts.scope import Scope
from lessonbook.session.sweep import Pass
from lessonbook.session.sweep import Report as Report
from lessonbook.store import cursors, index, runs
from lessonbook.store.connection import Store
from lessonbook.text.decode import decode
from lessonbook.workspace import Workspace

DAYS = 90
COLLECTOR_SECONDS = 60

_WAIT_FOR_OTHER_AUDIT = 1800.0
_OPENED_AT_ONCE = 50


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
    from lessonbook import atomic

    if collector is None and not paths:
        collector = configured_collector(store.workspace)
    report = Report()
    with atomic.locked(store.workspace.path("memory_tree", "audit.lock"), _WAIT_FOR_OTHER_AUDIT):
        cursors.expect_backlog(store)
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


def newest_first(store: Store, seconds: float) -> tuple[Report, bool]:
    """Read this workspace's sessions for about `seconds`. Also tell whether nothing was left unread."""
    deadline, report, scope = time.monotonic() + seconds, Report(), Scope(store.workspace)
    found = sorted(transcripts.discover(os.environ, scope, report.problems), key=os.path.getmtime)
    reader = Pass(store, report, None, scope, time.time() - DAYS * 86_400)
    while found and time.monotonic() < deadline:
        # Each file has to be opened to see whose it is, so even that is done a few at a time.
        reader.read_until(reader.changed(found[-_OPENED_AT_ONCE:])[::-1], deadline)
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
