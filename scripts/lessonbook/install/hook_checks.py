"""What `doctor`'s checks are given and answer, and the checks of the hooks."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from lessonbook import clock, config, projects
from lessonbook.errors import LessonbookError
from lessonbook.files import change, hook_log
from lessonbook.hosts import instructions, registry, transcripts
from lessonbook.hosts.scope import Scope
from lessonbook.hosts.source import Unreadable
from lessonbook.install import launcher, parts, setup
from lessonbook.install.ledger import Install, Ledger, load
from lessonbook.session import hook
from lessonbook.store import events
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

OK = "ok"
WARNING = "warning"  # it works less well than it could, or waits for the user
PROBLEM = "problem"  # something is broken, and `doctor` exits 1

_WAIT_FOR_LOCK = 5.0

_SETUP = "Run `learnings setup`"
_RECENT = 14 * clock.DAY
_PROBE_SECONDS = 10
_FAULTS_SHOWN = 5


@dataclass(frozen=True)
class Finding:
    """One line of the report. `topic` is a word or a host's title; `fix` says what to do."""

    topic: str
    status: str
    message: str
    fix: str = ""

    @classmethod
    def of(cls, topic: str, status: str, sentences: str) -> Finding:
        """From one of our messages, which give the cause and then what to do."""
        cause, _, fix = redact(sentences).partition(". ")
        return cls(topic, status, cause, fix)


class Case:
    """A workspace under examination. `store` is None if there is none, or if opening it gave `error`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.store: Store | None = None
        self.error: LessonbookError | None = None
        if workspace.has_store():
            try:
                self.store = open_store(workspace, wait=_WAIT_FOR_LOCK)
            except LessonbookError as error:
                self.error = error

    @cached_property
    def ledger(self) -> Ledger:
        return load()

    @cached_property
    def installs(self) -> list[Install]:
        """For each host, the install whose hooks fire here, preferring the one made in this folder."""
        root = self.workspace.root
        serving = sorted(self.ledger.serving(self.workspace.project), key=lambda each: each.root == root)
        return sorted({each.host: each for each in serving}.values(), key=lambda each: each.host)

    @cached_property
    def working(self) -> list[Install]:
        """Those of them that act here."""
        everywhere = config.get("", "everywhere") if self.workspace.has_hooks() else []
        return [each for each in self.installs if self.workspace.is_set_up() or each.host in everywhere]

    def hooked_since(self, host: str) -> float:
        """When this workspace was both set up and had the host's hooks."""
        listed = config.workspaces(config.load()).get(self.workspace.project, {}).get("since")
        serving = set(self.ledger.serving(self.workspace.project))
        times = [r.since for r in self.ledger.files.values() if r.kind == host and serving & set(r.holders)]
        return max(min(times, default=0.0), listed if isinstance(listed, (int, float)) else 0.0)

    def close(self) -> None:
        if self.store:
            self.store.close()


def workspace(case: Case) -> Iterator[Finding]:
    root, hosts = case.workspace.root, [*(each.host for each in case.installs), *projects.plugins()]
    everywhere = ", ".join(instructions.title(each) for each in projects.hosts_everywhere() if each in hosts)
    if everywhere and not case.workspace.is_set_up():
        said = f"hooks work in every project, for {everywhere}"
        yield Finding("setup", OK, said + f", but {root} is excluded" * case.workspace.is_excluded())
    elif not case.workspace.is_set_up():
        fix = "Run `learnings init`" if hosts else _SETUP
        yield Finding("setup", WARNING, f"{root} is not set up, so hooks do nothing in it", fix)
    elif missing := [host for host in setup.detect(root) if host not in hosts]:
        titles = ", ".join(map(instructions.title, missing))
        yield Finding("setup", WARNING, f"no hooks are installed for {titles}", _SETUP)
    elif not hosts:
        yield Finding("setup", WARNING, "no hooks are installed", "Run `learnings setup --host HOST`")


def files(case: Case) -> Iterator[Finding]:
    """Whether `setup` would write the same files now. It would not after an edit, a move or an upgrade."""
    if case.installs and not launcher.is_current():
        message = f"{launcher.path()} is old, does not lead to this copy of Lessonbook, or its Python is gone"
        first = case.installs[0]
        yield Finding("setup", WARNING, message, _again(case, first) if first.is_everywhere else _SETUP)
    for each in case.installs:
        wanted = parts.needed([each], case.ledger, [other.host for other in case.installs])[0]
        for kind, paths in _out_of_step(case, [p for p in wanted if p.kind != parts.LAUNCHER]).items():
            # Hooks work without the skill and the gate.
            settings = os.path.join(case.workspace.root, os.path.expanduser(paths[0]))
            is_broken = kind == each.host and not registry.layout(kind).has_basic_hooks(settings)
            status = PROBLEM if is_broken else WARNING
            more = f" and {len(paths) - 1} more" if paths[1:] else ""
            message = f"missing or out of date: {parts.purpose(kind)} ({paths[0]}{more})"
            yield Finding(_title(each), status, message, _again(case, each))
    for each in setup.doubled(case.ledger):
        if each.project == case.workspace.project:
            message = "its hooks are registered twice, for this project and for all projects"
            yield Finding(_title(each), WARNING, message, _again(case, each))


def obstacles(case: Case) -> Iterator[Finding]:
    for each in case.installs:
        for obstacle in registry.layout(each.host).obstacles(each.seen_from(case.workspace.root)):
            yield Finding(_title(each), WARNING, obstacle.problem, obstacle.fix)


def answers(case: Case) -> Iterator[Finding]:
    """Fire each hook with the command that `setup` registers. One from a settings file could be anything."""
    for each in case.working:
        events, layout = registry.get(each.host).events, registry.layout(each.host)
        title, again = _title(each), _again(case, each)
        if absent := [path for path in layout.plugin(launcher.path()) if not os.path.exists(path)]:
            yield Finding(title, PROBLEM, f"the plugin cannot load without {absent[0]}", again)
        argv = layout.argv(launcher.path())
        if not shutil.which(argv[0]):
            fix = "Put it on PATH. On Windows, Git for Windows has one"
            yield Finding(title, PROBLEM, f"the hooks need {argv[0]}, which is not found", fix)
            continue
        for event in events:
            if problem := _fire(argv, event, case.workspace.root):
                fix = "Fix the store first" if case.store is None and case.workspace.is_set_up() else again
                yield Finding(title, PROBLEM, f"the {event} hook does not work: {problem}", fix)
                break
        else:
            yield Finding(title, OK, f"all {len(events)} hooks answer a test call")


def plugins(case: Case) -> Iterator[Finding]:
    for host, folder in projects.plugins().items() if case.workspace.has_hooks() else ():
        title, argv = instructions.title(host), ["sh", os.path.join(folder, "hooks", "plugin.sh")]
        if problem := _fire(argv, "SessionStart", case.workspace.root):
            fix = "See that python3 on PATH is 3.9 or newer, or install the plugin again"
            yield Finding(title, PROBLEM, f"the plugin in {folder} does not work: {problem}", fix)
        else:
            yield Finding(title, OK, f"the plugin in {folder} answers a test call")
        if host not in (each.host for each in case.working):
            yield _last_fired(case, host)


def _last_fired(case: Case, host: str) -> Finding:
    times = hook_log.fired(case.workspace).get(host, {})
    minutes: dict[str, list[str]] = {}
    for event in sorted(times, key=lambda event: -times[event]):
        minutes.setdefault(clock.minute(times[event]), []).append(event)
    last = "; ".join(f"{minute} {', '.join(events)}" for minute, events in minutes.items())
    said = f"last fired: {last}" if last else "it has not fired them here yet"
    return Finding(instructions.title(host), OK, said)


def activity(case: Case) -> Iterator[Finding]:
    if not case.working:
        return
    fired = hook_log.fired(case.workspace)
    since = {each.host: max(case.hooked_since(each.host), clock.now() - _RECENT) for each in case.working}
    silent = _begun_after(case, {h: max([since[h], *fired.get(h, {}).values()]) for h in since})
    for each in case.working:
        yield _last_fired(case, each.host)
        audited = events.unseen_sessions(case.store, since[each.host]) if case.store else {}
        if unseen := max(silent[each.host], audited.get(each.host, 0)):
            fix = f"{registry.layout(each.host).if_silent}. `learnings audit light` reads what was missed"
            yield Finding(_title(each), WARNING, f"recent sessions that no hook saw: {unseen:,}", fix)


def faults(case: Case) -> Iterator[Finding]:
    found = hook_log.faults(case.workspace, clock.now() - _RECENT)
    latest = {fault.message: fault for fault in reversed(found)}
    for message, times in list(Counter(fault.message for fault in found).items())[:_FAULTS_SHOWN]:
        fault = latest[message]
        where = " ".join(filter(None, [clock.minute(fault.at), fault.host, fault.event]))
        fix = "Once its cause is fixed, `learnings doctor --clear-faults` forgets it"
        yield Finding("faults", WARNING, f"{where}: {message}" + f" ({times:,} times)" * (times > 1), fix)
    if not found:
        yield Finding("faults", OK, f"no hook has failed in {_RECENT // clock.DAY} days")
    if waiting := hook_log.waiting(case.workspace):
        message = f"records that wait for the store to take them: {waiting:,}"
        fix = "The next hook stores them, as does `learnings audit light`"
        yield Finding("faults", WARNING, message, fix)


def _title(each: Install) -> str:
    return instructions.title(each.host)


def _again(case: Case, each: Install) -> str:
    if each.is_everywhere:
        return "Run `learnings setup --everywhere`"
    return _SETUP if each.root == case.workspace.root else f"{_SETUP} in {each.root}"


def _out_of_step(case: Case, wanted: list[parts.Part]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for part in wanted:
        record, data = case.ledger.files.get(part.path), change.read(part.path)
        if parts.put(part, data, dict(record.notes) if record else {}) != data:
            found.setdefault(part.kind, []).append(change.display(part.path, case.workspace.root))
    return found


def _fire(argv: list[str], event: str, folder: str) -> str:
    payload = json.dumps(hook.probe_payload(event, folder)).encode()
    try:
        done = subprocess.run(argv, input=payload, capture_output=True, cwd=folder, timeout=_PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {_PROBE_SECONDS} seconds"
    except OSError as error:
        return f"{argv[0]} cannot be run: {error.strerror}"
    problem = hook.probe_problem(done.stdout.decode(errors="replace"))
    return problem if done.stdout else f"{problem}; Lessonbook or its Python was moved, deleted or broken"


def _begun_after(case: Case, times: dict[str, float]) -> Counter[str]:
    """Count each host's sessions here that began after a time. No audit need have read them."""
    scope, counts = Scope(case.workspace), Counter[str]()
    for path in transcripts.discover(os.environ, scope, []):
        try:
            # A database's own time lags behind its write-ahead log.
            if path.endswith((".jsonl", ".json")) and os.path.getmtime(path) < min(times.values()):
                continue
            for source in transcripts.sources(path):
                host = source.reader.HOST
                counts[host] += source.started > times.get(host, float("inf")) and source.belongs_to(scope)
        except (Unreadable, OSError):
            continue  # `audit light` reports these
    return counts
