"""The light audit: what is new in transcripts, or in a collector's output, becomes candidates."""

from __future__ import annotations

import os
import time

from lessonbook.hosts import transcripts
from lessonbook.hosts.scope import Scope
from lessonbook.store import runs
from lessonbook.upkeep.audit_pass import Pass
from lessonbook.upkeep.audit_pass import Report as Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from lessonbook.store.database import Store

DAYS = 90

_WAIT_FOR_OTHER_AUDIT = 1800.0


def light(
    store: Store,
    paths: Sequence[str] = (),
    *,
    days: int = DAYS,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Audit the named paths, or else this workspace's sessions of the last `days` (0 is any age).

    The run is recorded. One that starts while another is at work waits for it, and then has little to do.
    """
    from lessonbook.files import lock

    report = Report()
    with lock.locked(store.workspace.path("memory_tree", "audit.lock"), _WAIT_FOR_OTHER_AUDIT):
        number = runs.start(store, runs.AUDIT_LIGHT)
        try:
            if paths:
                reader = Pass(store, report)
                found = transcripts.named(paths, report.problems)
            else:
                scope = Scope(store.workspace)
                # File times come from the system's clock, whatever SOURCE_DATE_EPOCH says.
                reader = Pass(store, report, scope, time.time() - days * 86_400 if days else 0.0)
                found = transcripts.discover(os.environ, scope, report.problems)
            reader.read(reader.changed(found), progress)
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
    path = os.path.realpath(transcript_path)
    if os.path.isfile(path):
        reader = Pass(store, report)
        scope = Scope(store.workspace)
        sources = [source for source in reader.changed([path]) if not source.part or source.belongs_to(scope)]
        reader.read(sources[::-1], deadline=deadline)
    return report
