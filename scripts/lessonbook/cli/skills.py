"""`skill`: reporting on skills, finding and extracting them, and the unattended pass."""

from __future__ import annotations

import os
from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence

from lessonbook.cli import model, options, output, rules
from lessonbook.cli.context import Context
from lessonbook.cli.options import (
    Option,
    count_option,
    flag,
    model_timeout,
    option,
    repeatable_text,
    section,
    text_option,
)
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files.change import Change
from lessonbook.files.journal import Entry
from lessonbook.hosts import registry
from lessonbook.llm import skills as llm_skills
from lessonbook.skills import applying, auto_run, discovery, extraction, proposal, usage
from lessonbook.skills.auto_run import SkillFilter
from lessonbook.text import shell
from lessonbook.text.markdown import literal

MARKDOWN_FIRST = ("markdown", "json", "text")
JSON_FIRST = ("json", "text", "markdown")

_GROUPS_SHOWN = 10
_BY_FIT = "put first the skills whose lessons suit them best"


def skill_path(text: str) -> str:
    """An argument type: an absolute path, so that it means the same from any folder. "" stays unset."""
    return text and os.path.abspath(os.path.expanduser(text))


def path_option(form: str, help: str, required: bool = False) -> Option:
    return option(form, help, type=skill_path, default="", required=required)


def days_option(default: int) -> Option:
    about = "how far back to look for evidence (default: %(default)s)"
    return option("--days N", about, type=options.number_between(1, 10**6), default=default)


def _from_one_to(most: int, name: str, help: str, default: int) -> Option:
    about = f"{help}, 1 to {most} (default: {default})"
    return option(f"{name} N", about, type=options.number_between(1, most), default=default)


FOLDERS = options.repeatable(
    "--skills-dir DIR", "search this folder instead of every host's; may be repeated", type=skill_path
)

WRITE_OPTIONS = section(
    "checks and backups",
    option(
        "--pre-verify-command COMMAND", "must pass on an edited copy before anything is written", default=""
    ),
    option(
        "--verify-command COMMAND", "must pass on the written files, or they are all put back", default=""
    ),
    path_option("--verify-cwd DIR", "where those run (default: the folder of $LESSONBOOK_TARGET_PATH)"),
    path_option("--backup-dir DIR", "keep a second copy of each backup and manifest here"),
    path_option("--restore-drill-state-file FILE", "the --state-file that `skill restore-drill` was given"),
    flag("--staged-verify", "accepted; the checks are always staged"),
    flag(
        "--require-restore-drill", "write only if the last change to a skill has passed `skill restore-drill`"
    ),
)


def write_options(args: Namespace) -> applying.Options:
    if args.verify_cwd and not os.path.isdir(args.verify_cwd):
        raise LessonbookError(f"--verify-cwd {args.verify_cwd} is not a folder")
    return applying.Options(
        args.verify_command, args.pre_verify_command, args.verify_cwd, args.backup_dir,
        args.require_restore_drill, args.restore_drill_state_file,
    )  # fmt: skip


def after_edits(context: Context, outcomes: Sequence[applying.Outcome]) -> None:
    """Bring the views up to date after some edits, and pass on their warnings."""
    if any(outcome.entry for outcome in outcomes) and context.existing_store().exists:
        context.changed()
    output.warn(*(outcome.warning for outcome in outcomes if outcome.warning))


def rollback_command(entry: Entry) -> str:
    return shell.join(["learnings", "skill", "rollback", "--manifest", entry.manifest])


def fenced(diff: str) -> list[str]:
    """A diff as a Markdown block. Each of its lines has a prefix, but a reader allows a fence some indent."""
    fence = "```"
    while fence in diff:
        fence += "`"
    return [f"{fence}diff", diff.rstrip("\n"), fence]


@command("skill report", formats=MARKDOWN_FIRST)
@days_option(7)
@FOLDERS
def run_skill_report(context: Context, args: Namespace) -> int:
    """Show each skill's use and error rate, the unused ones and those that overlap.

    The failures and corrections that follow a skill's load count against it. This only reads.

    Example: learnings skill report --days 30
    """
    report = usage.build_report(context.store(), args.days, folders=args.skills_dir)
    return context.emit(report, usage.render(report))


@command("skill analyze", formats=MARKDOWN_FIRST)
@text_option("--skill NAME", "the skill's name, or its folder's", required=True)
@days_option(30)
@FOLDERS
def run_skill_analyze(context: Context, args: Namespace) -> int:
    """Show one skill's failures, corrections and lessons, each with its place in a transcript.

    Example: learnings skill analyze --skill deploy
    """
    if not args.skill:
        raise UsageError("--skill is empty; give a skill's name")
    report = usage.build_report(context.store(), args.days, args.skill, args.skills_dir)
    return context.emit(report, usage.render(report))


@command("skill candidates")
@text_option("--query TEXT", "plain words", required=True)
@FOLDERS
@count_option("--limit N", "the most skills to show; 0 is no limit (default: 10)", default=10)
@flag("--semantic --execute-semantic", "also by meaning, with your embedding model")
@flag("--rerank", "reorder the best 20 with your reranker")
@model_timeout(20)
def run_skill_candidates(context: Context, args: Namespace) -> int:
    """Find the skills that are about a query, such as the one that a lesson belongs in.

    Example: learnings skill candidates --query 'docker build cache'
    """
    skills = discovery.discover(context.workspace.root, args.skills_dir)
    models = model.wanted(context, args.semantic, args.rerank)
    matches = llm_skills.rank(context.store(), skills, args.query, models)
    shown, problems = matches[: args.limit or None], discovery.problems(skills)
    lines = [f"[skill] {len(matches)} of {len(skills)} skill(s) match"]
    for match in shown:
        lines.append(f"  {match.score:.2f}  {match.found.name}  {match.found.path}")
        lines.append(f"        {'; '.join(match.reasons)}")
    if len(shown) < len(matches):
        lines.append(f"  {len(matches) - len(shown)} more; --limit 0 shows all")
    rows = [match.as_dict() for match in shown]
    value = {"query": args.query, "count": len(matches), "candidates": rows, "problems": problems}
    context.emit(value, *lines)
    for row in () if context.json else problems:
        output.warn(f"{row['skill_name']}: {row['problem']}")
    return 0


@command("skill extract")
@text_option("name NAME", "such as docker-builds", nargs="?")
@text_option("query QUERY", "as for `search` (default: NAME)", nargs="?")
@repeatable_text("--lesson ID", "take this lesson instead of searching; may be repeated")
@text_option("--description TEXT", "when to use the skill", default="")
@path_option("--skills-dir DIR", "where its folder goes (default: where the host looks)")
@option("--host", "default: the one used here", choices=registry.NAMES, default="")
@count_option(
    "--limit N",
    "the most lessons to take; 0 is no limit (default: %(default)s)",
    extraction.LESSONS_IN_A_SKILL,
)
@options.DRY_RUN
def run_skill_extract(context: Context, args: Namespace) -> int:
    """Make a new skill out of related lessons. An existing skill is never overwritten.

    Without a name it lists the groups of related lessons that are in no skill yet.

    Example: learnings skill extract docker-builds 'docker build cache' --dry-run
    """
    if args.name is None:
        if args.lesson:
            raise UsageError("--lesson needs the new skill's NAME")
        return _list_groups(context)
    path = extraction.destination(context.workspace.root, args.name, args.skills_dir, args.host)
    store = context.store_for_change()
    if args.lesson:
        group = extraction.by_ids(store, args.lesson)
    else:
        group = extraction.by_query(store, args.query or args.name.replace("-", " "))[: args.limit or None]
    edits = [extraction.compose(path, group, args.description)]
    outcome = applying.inspect(edits) if args.dry_run else applying.apply(store, args.name, edits)
    if outcome.message:
        raise LessonbookError(outcome.message)
    value = {"skill_name": args.name, "path": path, "lessons": [lesson.id for lesson in group]}
    text = f"[skill] {'Would create' if args.dry_run else 'Created'} {path} from {len(group)} lesson(s)"
    warnings = [outcome.warning] if outcome.warning else []
    return rules.answer_change(context, {**value, **outcome.as_dict()}, text, Change("", "", edits), warnings)


def _list_groups(context: Context) -> int:
    groups = extraction.clusters(context.store())
    names = [extraction.suggested_name(group) for group in groups]
    lines = [f"[skill] {len(groups)} group(s) of related lessons are in no skill"]
    for name, group in list(zip(names, groups))[:_GROUPS_SHOWN]:
        lines += ["", *(f"  {lesson.id}  {lesson.advice[:90]}" for lesson in group)]
        flags = " ".join(f"--lesson {lesson.id}" for lesson in group)
        lines.append(f"  learnings skill extract {name} {flags}")
    if len(groups) > _GROUPS_SHOWN:
        lines += ["", f"{len(groups) - _GROUPS_SHOWN} more; --format json lists them all"]
    rows = [{"name": name, "lessons": [lesson.id for lesson in group]} for name, group in zip(names, groups)]
    return context.emit(rows, *lines)


@command("skill auto-run", formats=MARKDOWN_FIRST)
@days_option(7)
@FOLDERS
@_from_one_to(25, "--max-skills", "the most skills to change", 3)
@_from_one_to(
    1_000, "--min-evidence", "failures, corrections and loads followed by one that a skill needs", 2
)
@_from_one_to(len(proposal.LAYOUTS), "--variants", "layouts to compare by lessons covered for the size", 1)
@flag("--apply-low-risk", "write, if the next flag is given too")
@flag("--approve-auto-apply", "approve unattended writes")
@flag("--quiet", "print no page when every skill is skipped")
@section(
    "which skills",
    repeatable_text(
        "--allow-auto-apply-skill GLOB", "write only these, even if hand-written or core; may be repeated"
    ),
    repeatable_text("--block-auto-apply-skill GLOB", "never write these; may be repeated"),
    option(
        "--protect-core-skills",
        "skip core skills such as hermes-* and github-*",
        action=BooleanOptionalAction,
        default=True,
    ),
    flag("--semantic-candidates", f"have your embedding model {_BY_FIT}"),
    flag("--rerank-candidates", f"have your reranker {_BY_FIT}"),
)
@model_timeout(20)
@WRITE_OPTIONS
def run_skill_auto_run(context: Context, args: Namespace) -> int:
    """Add accepted lessons to the skills that they came from. Dry unless both write flags are given.

    It writes only the managed block, and only in local skills that an agent created or that you name. Every
    other skill is skipped with the reason. A write that fails is taken back and exits 1.

    Example: learnings skill auto-run --apply-low-risk --approve-auto-apply
    """
    write = args.apply_low_risk and args.approve_auto_apply
    if args.apply_low_risk != args.approve_auto_apply:
        output.warn("this is a dry run: writing takes both --apply-low-risk and --approve-auto-apply")
    settings = auto_run.Settings(
        write, args.days, args.skills_dir, args.max_skills, args.min_evidence, args.variants,
        SkillFilter(args.allow_auto_apply_skill, args.block_auto_apply_skill, args.protect_core_skills),
        write_options(args),
    )  # fmt: skip
    store = context.existing_store() if write else context.store()
    models = model.wanted(context, args.semantic_candidates, args.rerank_candidates)
    done = auto_run.run(store, settings, lambda uses: llm_skills.by_fit(store, uses, models))
    after_edits(context, [step.outcome for step in done.steps if step.outcome])
    value = {
        "mode": "apply-low-risk" if write else "dry-run",
        "config": {name: getattr(args, name) for name in ("days", "max_skills", "min_evidence", "variants")},
        "restore_drill": {"required": args.require_restore_drill, "reason": done.drill.reason},
        "summary": {status: done.count(status) for status in auto_run.STATUSES},
        "candidates": [step.as_dict() for step in done.steps],
        "problems": discovery.problems(done.skills),
    }
    is_silent = args.quiet and done.count(auto_run.SKIPPED) == len(done.steps)
    context.emit(value, "" if is_silent else "\n".join(_as_markdown(done, settings)))
    failed = [step for step in done.steps if step.status == auto_run.FAILED]
    output.error(*(f"{step.use.name}: {step.message}" for step in failed))
    return 1 if failed else 0


def _as_markdown(done: auto_run.AutoRun, settings: auto_run.Settings) -> Iterator[str]:
    counts = ", ".join(f"{done.count(status)} {status}" for status in auto_run.STATUSES if done.count(status))
    idle = (
        f"No load of any of the {len(done.skills)} skill(s) is on record for the last {settings.days} day(s)"
    )
    yield f"# Skill curation{'' if settings.write else ' (dry run)'}\n\n{counts or idle}."
    for step in done.steps:
        if step.status != auto_run.SKIPPED:
            yield f"\n## {literal(step.use.name, 80)}: {step.status}\n"
            yield from ([literal(step.message, 600)] if step.message else fenced(str(step.details["diff"])))
            yield from (f"- {lesson.id} is left out: {reason}" for lesson, reason in step.held)
        if step.outcome and step.outcome.entry:
            yield f"\nTo take it back:\n\n    {rollback_command(step.outcome.entry)}"
    if skipped := [step for step in done.steps if step.status == auto_run.SKIPPED]:
        yield "\n## Skipped\n"
        for step in skipped:
            yield f"- {literal(step.use.name, 80)} ({step.reason}): {step.message}"
            yield from (f"  - {lesson.id}: {reason}" for lesson, reason in step.held)
    if problems := discovery.problems(done.skills):
        yield "\n## Problems\n"
        yield from map(usage.problem, problems)
    if done.count(auto_run.PLANNED):
        yield "\nTo write the planned changes, add `--apply-low-risk --approve-auto-apply`."
