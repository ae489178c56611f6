"""`doctor`: the list of its checks, and those of the store, the jobs, the models and the guard."""

from __future__ import annotations

import os
import shlex
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace

from lessonbook import clock, git, paths, projects
from lessonbook.errors import LessonbookError, StoreDamaged, StoreLost
from lessonbook.guard import gate, policy, settings, trail
from lessonbook.guard.call import BLOCK
from lessonbook.guard.learned import FIRINGS
from lessonbook.hosts import schedule
from lessonbook.install import hook_checks, initialise, scheduling
from lessonbook.install.hook_checks import OK, PROBLEM, WARNING, Case, Finding
from lessonbook.jobs import storage
from lessonbook.lessons import checks
from lessonbook.llm import endpoint, search
from lessonbook.llm.endpoint import Endpoint, ModelError
from lessonbook.reports import health
from lessonbook.session import everywhere
from lessonbook.store import backups, database, guards, index, lessons
from lessonbook.store.connection import Store
from lessonbook.text.shell import join
from lessonbook.workspace import Workspace, personal

_PATIENCE = 10.0


def check_store(case: Case) -> Iterator[Finding]:
    path = case.workspace.database
    if damage := _damage(case):
        yield Finding("store", PROBLEM, damage, storage.restore_advice(case.workspace))
    elif case.error:
        yield Finding.of("store", PROBLEM, str(case.error))
    elif case.store is None and projects.hosts_everywhere() and not case.workspace.is_set_up():
        yield Finding("store", OK, f"there is no store at {path} yet")
    elif case.store is None:
        status, command = (PROBLEM, "init") if case.workspace.is_set_up() else (WARNING, "setup")
        yield Finding("store", status, f"there is no store at {path}", f"Run `learnings {command}`")
    else:
        yield Finding("store", OK, f"{path} is sound; entries: {lessons.count(case.store):,}")
        yield from (Finding.of("store", WARNING, each) for each in _store_warnings(case.store))


def check_personal(case: Case) -> Iterator[Finding]:
    if not case.workspace.is_personal and personal().has_store():
        with closing(Case(personal())) as own:
            if problem := _damage(own) or own.error:
                yield Finding("store", PROBLEM, str(problem), "`learnings doctor --personal` says what to do")


def _store_warnings(store: Store) -> Iterator[str]:
    workspace, path = store.workspace, store.workspace.database
    yield from store.warnings
    if not all(os.access(each, os.W_OK) for each in (path, os.path.dirname(path))):
        yield "it is read-only, so nothing is learned. Allow writing to it"
    elif problem := _mirror_problem(workspace):
        yield f"{problem}, so `git clean` could destroy lessons. Allow writing there, or set XDG_DATA_HOME"
    if database.is_on_network(path) and database.uses_wal(store):
        yield "it is on a network file system, where SQLite's WAL mode is not safe. Run `learnings init`"
    yield from (f"{line}; then delete that store" for line in initialise.left_behind(store))
    for name in (name for name, each in paths.VIEWS.items() if each.quotes_sessions):
        view = os.path.join(workspace.learning, name)
        if paths.is_ours(workspace.learning, view) and git.would_commit(view) and not git.is_tracked(view):
            yield f"{view} quotes your sessions, and git does not ignore it. Delete it"


def _mirror_problem(workspace: Workspace) -> str:
    """Update the copy outside the working tree, as any writing command does. Say why it is not current."""
    try:
        with database.open_store(workspace, write=True, wait=_PATIENCE) as store:
            problem = store.update_mirror()
    except LessonbookError:
        return ""  # It is busy or too new, which says nothing about its copy.
    is_writable = os.access(workspace.data, os.W_OK)
    return problem or ("" if is_writable else f"there is no current copy in {workspace.data}")


def check_place(case: Case) -> Iterator[Finding]:
    """Whose `learning/` it is, and what did not follow the project when it moved."""
    workspace = case.workspace
    if reason := workspace.why_outside():
        yield Finding("store", OK, reason)
    if workspace.notice:
        yield Finding.of("setup", PROBLEM, workspace.notice)
    if not workspace.is_excluded():
        with nullcontext(case.store) if case.store else database.scratch_store(workspace) as store:
            yield from (Finding.of("store", WARNING, each) for each in everywhere.stranded(store).values())
    for former in projects.load(projects.ProjectRecord, paths.data(workspace.project)).former:
        if former != workspace.project and not os.path.exists(former) and schedule.load(former):
            remove = join(["learnings", "schedule", "remove", "--root", former])
            fix = f"Run `{remove}`, then `learnings schedule install`"
            yield Finding("jobs", PROBLEM, f"the jobs are scheduled for {former}, where the project was", fix)


def check_search(case: Case) -> Iterator[Finding]:
    database.require_sqlite()
    if case.store is None:
        return
    if index.fts_is_available(case.store):
        yield Finding("search", OK, f"SQLite {sqlite3.sqlite_version} has FTS5")
    else:
        message = f"this Python's SQLite {sqlite3.sqlite_version} has no FTS5, so search scans and is slower"
        yield Finding("search", WARNING, message, "Run `learnings setup` with a Python whose SQLite has it")


def _damage(case: Case) -> str:
    path = case.workspace.database
    if loss := case.store.loss if case.store else isinstance(case.error, StoreLost) and case.error:
        return str(loss).partition(". `")[0]
    if not (case.store or case.error):
        return ""
    if isinstance(case.error, StoreDamaged):
        return f"{path} is damaged: {case.error.__cause__}"
    # A store that is busy or too new is not damaged, and one in a read-only folder cannot be read this way.
    readable = not case.error and os.access(os.path.dirname(path), os.W_OK)
    damage = backups.damage(path) if readable else ""
    return damage and f"{path} is damaged: {damage}"


def check_jobs(case: Case) -> Iterator[Finding]:
    for obstacle in scheduling.obstacles(case.workspace):
        yield Finding("jobs", PROBLEM, obstacle.problem, obstacle.fix)
    found = health.check_jobs(case.store) if case.store else []
    for job in found:
        if job.problem:
            yield Finding("jobs", PROBLEM, job.problem, job.fix)
        elif job.cron:
            last = f"last ran at {clock.minute(job.last.started)}" if job.last else "has never run yet"
            yield Finding("jobs", OK, f"{job.job} {last}, and is next due at {clock.minute(job.next)}")
    if found and not any(job.cron for job in found):
        never = ", ".join(job.job for job in found if job.last is None)
        message = "none is scheduled, which is optional (`learnings schedule install`)"
        yield Finding("jobs", OK, message + (f"; never ran: {never}" if never else ""))


def check_models(case: Case) -> Iterator[Finding]:
    for role in endpoint.ROLES:
        try:
            if found := endpoint.find(case.workspace.project, role):
                yield Finding("models", OK, f"the {role} model ({found.place}) {_tried(found)}")
        except ModelError as error:
            fix = f"Commands go on without it. Fix it, or run `learnings model off {role}`"
            yield Finding("models", WARNING, str(error), fix)


def _tried(found: Endpoint) -> str:
    if not found.command:
        return search.self_test(replace(found, timeout=min(found.timeout, _PATIENCE)))
    # Running it would start an agent and spend its allowance.
    try:
        program = next((word for word in shlex.split(found.command) if "=" not in word), "")
    except ValueError:
        raise found.error("has a quotation mark that is not closed") from None
    if program.replace("/", "").replace("-", "").isalnum() and program != "cd" and not shutil.which(program):
        raise found.error("is not a program on the PATH")
    return "is a command, which `learnings model check chat` runs"


def check_guard(case: Case) -> Iterator[Finding]:
    for fault in guard_faults(case.workspace, case.store):
        yield Finding.of("guard", PROBLEM, fault)


def guard_faults(workspace: Workspace, store: Store | None) -> list[str]:
    """Each fault as a sentence that names the way out. It writes nothing, and `store` may be missing."""
    found = [*_policy_faults(workspace), *_folder_faults(workspace)]
    try:
        chosen = settings.load(workspace.project)
        found += chosen.faults
        if store is not None:
            found += [*_guard_faults(store), *_scan_faults(store, chosen)]
    except LessonbookError as error:
        found.append(f"the guard lets calls through, because of this: {error}")
    return found


def _policy_faults(workspace: Workspace) -> Iterator[str]:
    if path := settings.policy_in_force(workspace.project):
        try:
            policy.load(path)
        except LessonbookError as error:
            yield policy.broken(path, error)


def _folder_faults(workspace: Workspace) -> Iterator[str]:
    for name in ("", FIRINGS, trail.NAME):
        path = os.path.normpath(workspace.path("guard", name))
        effect = "no receipt is kept" if name == trail.NAME else "firings are not counted"
        if os.path.islink(path) or (os.path.exists(path) and os.path.isdir(path) == (name == trail.NAME)):
            yield f"{path} is a link or the wrong kind of file, so {effect}. Remove it"
        elif os.path.exists(path) and not os.access(path, os.W_OK):
            yield f"{path} cannot be written, so {effect}. Allow writing"


def _guard_faults(store: Store) -> Iterator[str]:
    for guard in guards.everything(store):
        try:
            checks.tidy(guard.check)
        except LessonbookError as error:
            yield f"{guard.id} cannot be applied: {error}. Run `learnings guard remove {guard.id}`"


def _scan_faults(store: Store, chosen: settings.Settings) -> Iterator[str]:
    scans = guards.scans(store)
    if chosen.scan == settings.OFF:
        return
    if not scans:
        yield f"the scan is in {chosen.scan} mode, but no tool was scanned. Run `learnings guard scan FILE`"
    for scan in scans:
        if gate.scan_action(gate.counted_findings(scan, chosen), chosen, chosen.scan) == BLOCK:
            refused = f"calls of {scan.tool} are refused because of its description"
            yield f"{refused}. `learnings guard scan` shows why"


CHECKS: list[Callable[[Case], Iterable[Finding]]] = [
    check_store,
    check_personal,
    check_place,
    check_search,
    hook_checks.workspace,
    hook_checks.answers,
    hook_checks.plugins,
    hook_checks.files,
    hook_checks.obstacles,
    hook_checks.activity,
    hook_checks.faults,
    check_jobs,
    check_guard,
    check_models,
]


def examine(workspace: Workspace) -> list[Finding]:
    """Run every check, and return the findings by topic. One that cannot run does not stop the others."""
    found: list[Finding] = []
    with closing(Case(workspace)) as case:
        for check in [check_store] if workspace.is_personal else CHECKS:
            try:
                found.extend(check(case))
            except StoreDamaged:
                continue  # the store's own check has said so
            except (LessonbookError, OSError) as error:
                found.append(Finding.of("setup", PROBLEM, str(error)))
    topics = list(dict.fromkeys(finding.topic for finding in found))
    return sorted(dict.fromkeys(found), key=lambda finding: topics.index(finding.topic))
