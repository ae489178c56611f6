"""The list of `doctor`'s checks. A check takes a `Case`, yields findings, and changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from lessonbook.errors import LessonbookError, StoreDamaged
from lessonbook.guard import health
from lessonbook.upkeep.doctor import hook_checks, model_checks, schedule_checks, store_checks
from lessonbook.upkeep.doctor.case import PROBLEM, Case, Finding
from lessonbook.workspace import Workspace


def guard(case: Case) -> Iterator[Finding]:
    for fault in health.faults(case.workspace, case.store):
        yield Finding.of("guard", PROBLEM, fault)


CHECKS: list[Callable[[Case], Iterable[Finding]]] = [
    store_checks.store,
    store_checks.search,
    hook_checks.workspace,
    hook_checks.answers,
    hook_checks.files,
    hook_checks.obstacles,
    hook_checks.activity,
    hook_checks.faults,
    schedule_checks.jobs,
    guard,
    model_checks.models,
]


def examine(workspace: Workspace) -> list[Finding]:
    """Run every check, and return the findings by topic. One that cannot run does not stop the others."""
    found: list[Finding] = []
    with closing(Case(workspace)) as case:
        for check in CHECKS:
            try:
                found.extend(check(case))
            except StoreDamaged:
                continue  # the store's own check has said so
            except (LessonbookError, OSError) as error:
                found.append(Finding.of("setup", PROBLEM, str(error)))
    topics = list(dict.fromkeys(finding.topic for finding in found))
    return sorted(dict.fromkeys(found), key=lambda finding: topics.index(finding.topic))
