"""Installing, updating and removing a workspace's schedule."""

from __future__ import annotations

import os
import shlex
import shutil
from dataclasses import asdict, dataclass, field
from typing import Any

from lessonbook import atomic, clock, config, paths
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files import change, writer
from lessonbook.hosts import registry, scheduling
from lessonbook.hosts import schedule as schedules
from lessonbook.hosts.layout import Obstacle
from lessonbook.hosts.schedule import REVIEW, STANDARD, Schedule, everything, parse_times
from lessonbook.hosts.scheduling import Steps, Task
from lessonbook.install import launcher, tasks
from lessonbook.workspace import Workspace

# Where programs, hosts and collectors are. No variable that could hold a credential is kept.
_CARRIED = (
    "PATH", "XDG_STATE_HOME", "XDG_CACHE_HOME", "SELF_IMPROVING_DAILY_COLLECTOR",
    "SELF_IMPROVING_LIGHT_CONTEXT_COLLECTOR",
    *(name for host in registry.hosts() for name in host.folder_variables),
)  # fmt: skip


@dataclass
class Options:
    """What the user asked for. Whatever is left out stays as it was installed, or else the default.

    at       Pairs such as "digest=23:30".
    add      Jobs to add, each with any flags for its command, and `without` jobs to leave out.
    hosts    The hosts whose scheduler is to be preferred to the system's.
    """

    backend: str = ""
    zone: str | None = None
    at: list[str] = field(default_factory=list)
    add: list[str] = field(default_factory=list)
    without: list[str] = field(default_factory=list)
    channel: str | None = None
    to: str | None = None
    hosts: list[str] = field(default_factory=list)


@dataclass
class Rollout:
    """The tasks that each backend is to hold for a project. `schedule` is None for a removal."""

    project: str
    schedule: Schedule | None
    tasks: dict[str, list[Task]]

    @property
    def backend(self) -> str:
        return next(iter(self.tasks))

    def steps(self, backend: str) -> Steps:
        return tasks.load_backend(backend).plan(schedules.group(self.project), self.tasks[backend])

    def preview(self) -> str:
        """Every file and command, exactly and in order."""
        parts: list[str] = []
        for steps in map(self.steps, self.tasks):
            parts += map(_shown, steps.before)
            for path, data in steps.files.items():
                parts.append(f"Delete {path}" if data is None else f"Write {path}:\n{os.fsdecode(data)}")
            parts += map(_shown, steps.after)
        return "\n".join(parts).rstrip("\n")

    def notes(self) -> list[str]:
        if self.schedule is None:
            return []
        notes = [tasks.load_backend(self.schedule.backend).AFTERWARDS]
        if tasks.is_gated(self.schedule):
            notes.append(
                f"{self.schedule.backend} is not in {self.schedule.zone or 'the local time zone'},"
                " so it fires every hour, and a job runs only when its own time has come."
            )
        return notes


def prepare(workspace: Workspace, options: Options) -> Rollout:
    """Work out an installation. Nothing is changed."""
    if not os.path.isdir(workspace.project):
        raise LessonbookError(f"the workspace {workspace.project} does not exist")
    defaults = Schedule("", {job.name: job.cron for job in STANDARD}, zone=schedules.user_zone())
    old = schedules.load(workspace.project) or defaults
    backend = options.backend or old.backend or tasks.native_backend(workspace.root, options.hosts)
    if options.zone and not schedules.is_named_zone(options.zone):
        raise UsageError(f"{options.zone!r} is not a time zone known here; write it like Europe/Berlin")
    schedule = Schedule(backend, {}, zone=old.zone if options.zone is None else options.zone)
    schedule.program = [launcher.lasting_python(), launcher.lasting("scripts", "learnings.py")]
    carried = {name: os.environ[name] for name in _CARRIED if os.environ.get(name)}
    schedule.environment = {**old.environment, **carried}
    _choose_jobs(schedule, options, old)
    _choose_delivery(schedule, options, old)
    # The new one goes first, so that a failure leaves the old one working.
    wanted = {backend: tasks.build(workspace, schedule)}
    if old.backend:
        wanted.setdefault(old.backend, [])
    return Rollout(workspace.project, schedule, wanted)


def removal(project: str, backend: str) -> Rollout:
    return Rollout(project, None, {backend: []})


def removals(project: str, hosts: list[str], everywhere: bool) -> list[Rollout]:
    """What uninstalling takes along. Leaving only some `hosts` takes just the jobs that they run."""
    return [
        removal(each, schedule.backend)
        for each, schedule in everything().items()
        if (everywhere or each == project) and (not hosts or schedule.backend in hosts)
    ]


def apply(rollout: Rollout) -> None:
    # The files are the user's and not a project's, which may be gone, so their journal is kept here.
    journal = Workspace(config.folder(), paths.user_file("scheduling"))
    os.makedirs(journal.learning, exist_ok=True)
    # Two workspaces may be editing one crontab, so each plans from what it reads under the lock.
    with atomic.locked(os.path.join(journal.learning, "lock"), 600):
        for backend, wanted in rollout.tasks.items():
            if wanted and not shutil.which(program := tasks.load_backend(backend).PROGRAM):
                raise LessonbookError(
                    f"the {backend} backend needs `{program}`, which is not on PATH. Install it, or choose"
                    f" another --backend: {', '.join(tasks.NAMES)}"
                )
            if wanted:
                launcher.keep_program()
            _take(journal, rollout, backend)
            _save(rollout, backend)
        if not everything():
            shutil.rmtree(journal.learning, ignore_errors=True)


def obstacles(workspace: Workspace) -> list[Obstacle]:
    """What keeps an installed schedule from firing, as far as its scheduler's own records show."""
    schedule, group = schedules.load(workspace.project), schedules.group(workspace.project)
    if schedule is None:
        return []
    fix = "Run `learnings schedule install`"
    found = [
        Obstacle(f"the scheduled jobs start {path}, which is gone", fix)
        for path in schedule.program
        if not os.path.exists(path)
    ]
    try:
        present = tasks.load_backend(schedule.backend).present(group)
    except LessonbookError as error:
        return [*found, Obstacle(str(error), f"Fix {schedule.backend}")]
    absent = [name for name in schedule.times if f"{group}-{schedules.job_named(name).slug}" not in present]
    if absent:
        found.append(Obstacle(f"missing or switched off in {schedule.backend}: {', '.join(absent)}", fix))
    return found


def _choose_jobs(schedule: Schedule, options: Options, old: Schedule) -> None:
    chosen, flags = dict(old.times), dict(old.flags)
    on_host = schedule.backend in registry.schedulers()
    if not on_host:
        chosen.pop(REVIEW.name, None)
    elif old.backend not in registry.schedulers():
        chosen[REVIEW.name] = REVIEW.cron
    for text in options.add:
        name, dash, rest = text.partition(" -")
        job = schedules.job_named(name)
        chosen.setdefault(job.name, job.cron)
        flags[job.name] = _words(dash + rest)
    for text in options.at:
        name, equals, when = text.partition("=")
        if not equals:
            raise UsageError(f"--at {text!r} names no job; write it like --at digest=23:30")
        chosen[schedules.job_named(name).name] = parse_times(when).cron
    for name in options.without:
        chosen.pop(schedules.job_named(name).name, None)
    if REVIEW.name in chosen and not on_host:
        raise UsageError(
            f"the review job wakes an agent, so it needs --backend {' or '.join(registry.schedulers())}"
        )
    if not chosen:
        raise UsageError("no job is left; `learnings schedule remove` removes the schedule")
    schedule.times = chosen
    schedule.flags = {name: words for name, words in flags.items() if words and name in chosen}
    kept = {name: at for name, at in old.since.items() if old.times.get(name) == chosen.get(name)}
    schedule.since = {name: kept.get(name, clock.now()) for name in chosen}


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UsageError(f"cannot read the flags {text.strip()!r}: {error}") from error


def _choose_delivery(schedule: Schedule, options: Options, old: Schedule) -> None:
    same = old if old.backend == schedule.backend else Schedule("", {})
    schedule.channel = same.channel if options.channel is None else options.channel
    schedule.to = (same.to if options.channel is None else "") if options.to is None else options.to
    if schedule.to and not schedule.channel:
        raise UsageError("--to names a recipient on a channel; add --channel")
    if schedule.channel and schedule.backend not in registry.schedulers():
        raise UsageError(
            f"{schedule.backend} has no channels; --channel needs {' or '.join(registry.schedulers())}"
        )


def _shown(command: scheduling.Command) -> str:
    return f"Run {command}" + (f" with this input:\n{os.fsdecode(command.stdin)}" if command.stdin else "")


def _take(journal: Workspace, rollout: Rollout, backend: str) -> None:
    """If the scheduler refuses, the files go back to what they were."""
    steps = rollout.steps(backend)

    def activate(_: object = None) -> None:
        for command in steps.after:
            scheduling.run(command)

    for command in steps.before:
        try:
            scheduling.run(command)
        except LessonbookError:
            # A busy host may remove a job and then fail at tidying up after it.
            if command in rollout.steps(backend).before:
                raise
    edits = [change.Edit(path, change.read(path), data) for path, data in steps.files.items()]
    files = change.Change("schedule", "Changed the schedule", edits)
    # Undoing the files alone would leave the scheduler with jobs that point at nothing.
    if writer.apply(journal, files, verify=activate, keep=False) is None:
        activate()


def _save(rollout: Rollout, backend: str) -> None:
    def edit(settings: dict[str, Any]) -> None:
        saved = settings.setdefault(schedules.SETTING, {})
        if rollout.schedule:
            saved[rollout.project] = asdict(rollout.schedule)
        elif saved.get(rollout.project, {}).get("backend") == backend:
            del saved[rollout.project]
        if not saved:
            del settings[schedules.SETTING]

    config.change(edit)
