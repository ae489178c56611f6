"""The commands that install Lessonbook, check it and take it out."""

from __future__ import annotations

import os
import shutil
import sys
from argparse import Namespace
from dataclasses import asdict

from lessonbook import clock, config
from lessonbook.cli import output, schedule
from lessonbook.cli.context import Context
from lessonbook.cli.options import Option, count_option, flag, one_of, option, repeatable, together
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files import hook_log
from lessonbook.hosts import instructions, registry
from lessonbook.install import doctor, initialise, launcher, scheduling, tasks
from lessonbook.install.hook_checks import PROBLEM, WARNING, Finding
from lessonbook.install.plan import Plan, Step
from lessonbook.install.setup import Setup, Uninstall, exclude
from lessonbook.rules import check
from lessonbook.session import audit
from lessonbook.session.hook import HookCall
from lessonbook.store import candidates
from lessonbook.text.excerpt import one_line
from lessonbook.text.shell import join
from lessonbook.workspace import personal

_CANDIDATES_SHOWN = 3


def _plan_options(default_hosts: str) -> Option:
    about = f"{', '.join(registry.NAMES)}; may be repeated (default: {default_hosts})"
    return together(
        repeatable("--host HOST", about, choices=registry.NAMES),
        flag("-y --yes", "make the changes without asking"),
        flag("--dry-run", "show the plan and its diff; change nothing"),
    )


def as_json(plan: Plan, steps: list[Step], applied: bool) -> dict[str, object]:
    return {"applied": applied, "plan": list(map(asdict, steps)), "diff": plan.diff(), "notes": plan.remarks}


def approved(context: Context, heading: str, plan: Plan, steps: list[Step]) -> bool:
    """Show the plan, and tell whether to carry it out. Without --yes, only a terminal can say so."""
    args = context.args
    if context.json:
        return bool(args.yes and not args.dry_run)
    width = max((len(step.path) for step in steps), default=0)
    lines = [f"  {step.action:6}  {step.path:{width}}  {step.purpose}" for step in steps]
    output.say("\n".join([heading, *(lines or ["  No file needs to change."]), *plan.remarks]))
    if args.dry_run:
        output.say(f"\n{plan.diff()}Nothing was changed.")
        return False
    if args.yes or _ask(plan):
        return True
    output.say("\nNothing was changed. Add --yes to go ahead, or --dry-run to see the diff.")
    return False


def _ask(plan: Plan) -> bool:
    while sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty():
        output.write("\nGo ahead? [y]es, [N]o, [d]iff: ")
        answer = sys.stdin.readline().strip().lower()
        if answer not in ("d", "diff"):
            return answer in ("y", "yes")
        output.say(plan.diff())
    return False


_ADOPT = flag(
    "--adopt",
    "use what learning/ holds now, although it came through git or is not the store that was in use",
)


@command("init")
@_ADOPT
def run_init(context: Context, args: Namespace) -> int:
    """Create the learning root and mark this workspace as set up.

    With --learning-root, later commands and hooks in this workspace use that shared folder without the flag.
    A store that is gone is restored from its copy. A `learning/` that is somebody else's is left alone.
    """
    preparation = initialise.Preparation(context.workspace, args.adopt)
    workspace = context.workspace = preparation.workspace
    output.warn(*preparation.remarks() + preparation.apply())
    registered = True
    try:
        initialise.register(workspace)
    except (OSError, LessonbookError) as error:
        registered = False
        output.warn(f"hooks stay off here, because {config.path()} cannot be written: {error}")
    context.changed()
    return context.emit(
        {"learning_root": workspace.learning, "database": workspace.database, "registered": registered},
        f"[init] Learning root: {workspace.learning}\n[init] Database: {workspace.database}",
    )


@command("setup")
@_plan_options("those that are found")
@_ADOPT
@flag("--no-adopt", "leave a store that came through git alone, and keep your own")
@option(
    "--scope",
    "register the hooks in this project's settings (the default at first) or in your own;"
    " with user, `learnings init` is all that another project needs",
    choices=("project", "user"),
)
@option("--user", "--scope user", dest="scope", action="store_const", const="user")
@one_of(
    flag("--everywhere", "work in every project, and create nothing inside them"),
    flag("--exclude", "keep --everywhere and the plugin out of this folder"),
    flag("--no-exclude", "take back --exclude"),
)
@count_option(
    "--days N",
    "mine the sessions of the last N days; 0 for any age (default: %(default)s)",
    default=audit.DAYS,
)
@flag("--no-history", "do not mine past sessions")
@option(
    "--schedule BACKEND",
    f"also schedule the audits, digest and steward in {', '.join(tasks.NAMES)} (default: native)",
    nargs="?",
    const="",
    choices=("", *tasks.NAMES),
)
def run_setup(context: Context, args: Namespace) -> int:
    """Make Lessonbook work by itself in your agents: hooks, the skill, a capture gate and a first audit.

    It shows its plan first, and without --yes or a terminal it stops there. Run it again after an upgrade
    or a move; `learnings uninstall` is its inverse.

    Example: learnings setup --host claude-code --yes
    """
    if args.exclude or args.no_exclude:
        return _exclude(context, args)
    return _set_up_everywhere(context, args) if args.everywhere else _set_up_project(context, args)


def _exclude(context: Context, args: Namespace) -> int:
    project, excluded = context.workspace.project, args.exclude
    context.require_folder()
    if not args.dry_run:
        exclude(context.workspace, excluded)
    text = f"{project} {'would be' if args.dry_run else 'is'} {'' if excluded else 'not '}excluded."
    return context.emit({"applied": not args.dry_run, "project": project, "excluded": excluded}, text)


def _set_up_everywhere(context: Context, args: Namespace) -> int:
    if args.scope == "project" or args.schedule is not None or args.adopt or args.learning_root:
        raise UsageError(
            "--scope project, --schedule, --adopt and --learning-root are for one project, not --everywhere"
        )
    setup = Setup(personal(), args.host, user=True)
    steps = [*_program_steps(setup.plan), *setup.plan.steps()]
    if {each.host for each in setup.installs} - set(config.get("", "everywhere")):
        steps.append(_config_step(setup.plan))
    names = ", ".join(instructions.title(each.host) for each in setup.installs)
    applied = approved(context, f"Setting up every project for {names or 'no agent'}:", setup.plan, steps)
    result = {**as_json(setup.plan, steps, applied), "hosts": [each.host for each in setup.installs]}
    if not applied:
        return context.emit(result)
    setup.apply()
    to_do = setup.left_to_do()
    said = ["Each project's first session reads its past sessions. `learnings setup --exclude` spares one."]
    return context.emit({**result, "to_do": to_do}, *_closing_lines(said, to_do))


def _set_up_project(context: Context, args: Namespace) -> int:
    preparation = initialise.Preparation(context.workspace, args.adopt)
    workspace = context.workspace = preparation.workspace
    setup = Setup(workspace, args.host, args.scope and args.scope == "user")
    if args.adopt and args.no_adopt:
        raise UsageError("give --adopt or --no-adopt, not both")
    if args.yes and not (args.no_adopt or args.dry_run):
        preparation.require_decision()
    if not args.adopt:
        setup.refuse_cloned_links()
    setup.plan.remarks[:0] = preparation.remarks()
    steps = _steps(setup, preparation.backup)
    options = scheduling.Options(args.schedule, hosts=args.host)
    rollouts = [] if args.schedule is None else [scheduling.prepare(workspace, options)]
    steps += schedule.planned(rollouts, setup.plan, args.dry_run)
    names = [instructions.title(each.host) + " (all projects)" * each.user for each in setup.installs]
    heading = f"Setting up {workspace.root} for {', '.join(names) or 'no agent'}:"
    applied = approved(context, heading, setup.plan, steps)
    result = as_json(setup.plan, steps, applied)
    result.update(hosts=[each.host for each in setup.installs], learning_root=workspace.learning)
    if not applied:
        return context.emit(result)
    output.warn(*preparation.apply())
    setup.apply()
    history, found = (None, []) if args.no_history else _mine(context)
    for rollout in rollouts:
        _schedule(rollout)
        found.append(schedule.installed(rollout))
    own_rules = check.refresh_summary(context.store(write=True))
    context.changed()
    to_do = setup.left_to_do()
    lines = _closing_lines(found, to_do) + ["", *own_rules] * bool(own_rules)
    return context.emit({**result, "history": history, "to_do": to_do}, *lines)


def _closing_lines(found: list[str], to_do: list[str]) -> list[str]:
    lines = ["", "Done.", *found, *["", "Left for you:"] * bool(to_do), *(f"  - {each}" for each in to_do)]
    lines += ["", "`learnings doctor` checks that it all works."]
    program = shutil.which("learnings")
    if not program or launcher.is_transient(program):
        script = launcher.lasting("scripts", "learnings.py")
        lines.append(f"`learnings` stands for: {join(['python3', script])}")
    return lines


def _steps(setup: Setup, backup: str) -> list[Step]:
    plan, workspace = setup.plan, setup.plan.workspace
    steps = [*plan.steps(), *_program_steps(plan)]
    if backup or not os.path.exists(workspace.database):
        purpose = f"the lessons, restored from {plan.name(backup)}" if backup else "the lessons"
        steps.insert(0, Step("create", plan.name(workspace.path("")), purpose))
    return steps if workspace.is_set_up() else [*steps, _config_step(plan)]


def _config_step(plan: Plan) -> Step:
    action = "edit" if os.path.exists(config.path()) else "create"
    return Step(action, plan.name(config.path()), "the projects in which hooks work")


def _program_steps(plan: Plan) -> list[Step]:
    folder = launcher.lasting("")
    action, purpose = "edit" if os.path.isdir(folder) else "create", "a copy that outlasts this one's cache"
    return [Step(action, plan.name(folder), purpose)] if launcher.program_is_stale() else []


def _schedule(rollout: scheduling.Rollout) -> None:
    try:
        scheduling.apply(rollout)
    except LessonbookError as error:
        raise LessonbookError(
            f"all else is set up, but the jobs are not scheduled: {error}."
            " `learnings schedule install` tries again"
        ) from error


def _mine(context: Context) -> tuple[dict[str, object] | None, list[str]]:
    """Audit recent sessions. The hooks are in place by now, so a failure here is a warning."""
    store = context.store(write=True)
    try:
        with output.Progress("Reading past sessions") as progress:
            report = audit.light(store, days=context.args.days, collector="", progress=progress)
    except LessonbookError as error:
        output.warn(f"past sessions were not mined: {error}. `learnings audit light` tries again")
        return None, []
    announced = candidates.announced(store)
    waiting = len(announced)
    lines = [f"Past sessions: {report.summary()}", *(f"  {each}" for each in report.problems[:3])]
    lines += [f"  {report.left_out}"] if report.left_out else []
    if waiting:
        lines.append(f"Waiting for review ({waiting:,}; `learnings review list` shows them):")
        first = announced[:_CANDIDATES_SHOWN]
        lines += [f"  {each.id}  {one_line(each.summary)[:100]}" for each in first]
    counts = {"sessions": report.sessions, "events": report.events, "new_candidates": len(report.created)}
    return {**counts, "waiting": waiting, "unreadable": list(map(str, report.problems))}, lines


@command("uninstall")
@_plan_options("all that were set up")
@flag("--everywhere", "every project, and not only this one")
@flag(
    "--sweep", "also remove Lessonbook's hooks, skill and gate where they came through git or a moved project"
)
def run_uninstall(context: Context, args: Namespace) -> int:
    """Take back what `setup` did. The lessons, and the rules promoted from them, stay.

    It shows its plan first, and without --yes or a terminal it stops there. Whatever else the settings
    files hold stays byte for byte, and a file that other projects use stays until the last of them is
    uninstalled.

    Example: learnings uninstall --yes
    """
    workspace = context.workspace
    uninstall = Uninstall(workspace, args.host, args.everywhere, args.sweep)
    plan, steps = uninstall.plan, uninstall.plan.steps()
    if uninstall.unlisted or any(each.is_everywhere for each in uninstall.installs):
        steps.append(_config_step(plan))
    rollouts = scheduling.removals(workspace.project, args.host, args.everywhere)
    steps += schedule.planned(rollouts, plan, args.dry_run)
    heading = f"Uninstalling from {'every project' if args.everywhere else workspace.root}:"
    applied = approved(context, heading, plan, steps)
    text, stuck = "", []
    if applied:
        stuck = [problem for problem in map(_unschedule, rollouts) if problem]
        uninstall.apply()
        kept = f" The lessons stay in {workspace.learning}." if os.path.exists(workspace.database) else ""
        text = f"\nDone.{kept}"
        if plan.ledger.installs() and workspace.is_set_up() and not args.host:
            text += (
                f"\n{config.path()} still lists this project, because of `init` or settings of its own,"
                " so hooks that other projects share still work here. Remove its entry to stop them."
            )
    hosts = list(dict.fromkeys(each.host for each in uninstall.installs))
    context.emit({**as_json(plan, steps, applied), "hosts": hosts}, text)
    output.error(*stuck)
    if applied:
        uninstall.remove_program()
    return int(bool(stuck))


def _unschedule(rollout: scheduling.Rollout) -> str:
    """A scheduler that is down must not keep the rest from being uninstalled."""
    try:
        scheduling.apply(rollout)
    except LessonbookError as error:
        return f"the jobs are still in {rollout.backend}: {error}. `learnings schedule remove` tries again"
    return ""


@command("doctor")
@flag("--clear-faults", "first forget the faults of past hooks")
def run_doctor(context: Context, args: Namespace) -> int:
    """Check the store, fire each installed hook with a harmless payload, and give the fix for each problem.

    It exits 1 if something is broken. Warnings alone leave it at 0.

    Example: learnings doctor
    """
    workspace = context.workspace
    if args.clear_faults:
        hook_log.clear_faults(workspace)
    findings = doctor.examine(workspace)
    problems, warnings = (sum(each.status == status for each in findings) for status in (PROBLEM, WARNING))
    fired = {
        host: {event: clock.iso(at) for event, at in times.items()}
        for host, times in hook_log.fired(workspace).items()
    }
    verdict = f"Problems: {problems}. Warnings: {warnings}." if problems or warnings else "All is well."
    value = {"ok": not problems, "checks": list(map(asdict, findings)), "fired": fired}
    return context.emit(value, *_lines(findings), "", verdict, failed=problems)


def _lines(findings: list[Finding]) -> list[str]:
    width = max(len(each.topic) for each in findings)
    lines = []
    for each in findings:
        lines.append(f"{each.status:7}  {each.topic:{width}}  {each.message}")
        lines += [f"{'':{width + 11}}Fix: {each.fix}"] if each.fix else []
    return lines


@command("hook")
@option("host HOST", ", ".join(registry.NAMES))
def run_hook(context: Context, args: Namespace) -> int:
    """Answer an agent's hook: its payload on standard input, its reply as JSON. `setup` registers this.

    It always exits 0, since hosts take other codes for a refusal. Faults go to a log that `doctor` shows.
    Example: echo '{"hook_event_name": "SessionStart", "session_id": "s", "cwd": "."}' | learnings hook codex
    """
    HookCall(args.host, args.root, args.learning_root).reply()
    return 0
