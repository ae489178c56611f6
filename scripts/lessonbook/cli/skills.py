"""`skill`: reporting on skills, finding and extracting them, and the unattended pass."""

from __future__ import annotations

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence

from lessonbook.cli import model, output, rules
from lessonbook.cli.context import Context, count, number_between
from lessonbook.cli.parser import command, flag, option, options, text_option
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files import undo
from lessonbook.files.change import Change
from lessonbook.files.journal import Entry
from lessonbook.hosts import registry
from lessonbook.llm import skills as llm_skills
from lessonbook.skills import applying, auto_run, discovery, extraction, proposal, rollback, usage
from lessonbook.skills.auto_run import SkillFilter
from lessonbook.text import shell
from lessonbook.text.markdown import literal

MARKDOWN_FIRST = ("markdown", "json", "text")
JSON_FIRST = ("json", "text", "markdown")

_GROUPS_SHOWN = 10


def skill_path(text: str) -> str:
    """An argument type: an absolute path, so that it means the same from any folder. "" stays unset."""
    return text and os.path.abspath(os.path.expanduser(text))


def add_days(parser: ArgumentParser, default: int) -> None:
    about = f"how far back to look for evidence (default: {default})"
    parser.add_argument("--days", type=number_between(1, 10**6), default=default, metavar="N", help=about)


def add_limit(parser: ArgumentParser, default: int, what: str) -> None:
    about = f"the most {what}; 0 is no limit (default: {default})"
    parser.add_argument("--limit", type=count, default=default, metavar="N", help=about)


def add_skill(parser: ArgumentParser, about: str, required: bool = False) -> None:
    parser.add_argument(
        "--skill", type=output.argument, default="", required=required, metavar="NAME", help=about
    )


def add_folders(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--skills-dir", type=skill_path, action="append", default=[], metavar="DIR",
        help="search this folder instead of every host's; may be repeated",
    )  # fmt: skip


def add_manifest(parser: ArgumentParser) -> None:
    about = "the manifest_path that `skill apply` or `skill auto-run` gave, or one of hermes-curator-evolver"
    parser.add_argument("--manifest", required=True, type=skill_path, metavar="FILE", help=about)


def add_write_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("checks and backups")
    for name, metavar, about in (
        ("--pre-verify-command", "COMMAND", "must pass on an edited copy before anything is written"),
        ("--verify-command", "COMMAND", "must pass on the written files, or they are all put back"),
        ("--verify-cwd", "DIR", "where those run (default: the folder of $LESSONBOOK_TARGET_PATH)"),
        ("--backup-dir", "DIR", "keep a second copy of each backup and manifest here"),
        ("--restore-drill-state-file", "FILE", "the --state-file that `skill restore-drill` was given"),
    ):
        group.add_argument(
            name, type=str if metavar == "COMMAND" else skill_path, default="", metavar=metavar, help=about
        )
    group.add_argument("--staged-verify", action="store_true", help="accepted; the checks are always staged")
    group.add_argument(
        "--require-restore-drill", action="store_true",
        help="write only if the last change to a skill has passed `skill restore-drill`",
    )  # fmt: skip


def write_options(args: Namespace) -> applying.Options:
    if args.verify_cwd and not os.path.isdir(args.verify_cwd):
        raise LessonbookError(f"--verify-cwd {args.verify_cwd} is not a folder")
    return applying.Options(
        args.verify_command, args.pre_verify_command, args.verify_cwd, args.backup_dir,
        args.require_restore_drill, args.restore_drill_state_file,
    )  # fmt: skip


def manifest(context: Context) -> Entry:
    """Read --manifest, and make the workspace that wrote it the command's own."""
    entry = rollback.load(context.args.manifest)
    if entry.kind != undo.FOREIGN:
        workspace = rollback.workspace_of(entry, context.args.learning_root)
        context.args.root, context.args.learning_root = workspace.root, workspace.learning
    return entry


def after_edits(context: Context, outcomes: Sequence[applying.Outcome]) -> None:
    """Bring the views up to date after some edits, and pass on their warnings."""
    if any(outcome.entry for outcome in outcomes) and context.existing_store().exists:
        context.changed(dashboard=True)
    for outcome in outcomes:
        if outcome.warning:
            output.warn(outcome.warning)


def refuse(context: Context, value: dict[str, object], message: str) -> int:
    """Exit 1 with the cause on standard error, and in JSON with an object that a caller can read too."""
    context.emit({**value, "message": message}, "")
    raise LessonbookError(message)


def rollback_command(entry: Entry) -> str:
    return shell.join(["learnings", "skill", "rollback", "--manifest", entry.manifest])


def fenced(diff: str) -> list[str]:
    """A diff as a Markdown block. Each of its lines has a prefix, but a reader allows a fence some indent."""
    fence = "```"
    while fence in diff:
        fence += "`"
    return [f"{fence}diff", diff.rstrip("\n"), fence]


@command("skill report", formats=MARKDOWN_FIRST)
@options(add_days, 7)
@options(add_folders)
def run_skill_report(context: Context) -> int:
    """Show each skill's use and error rate, the unused ones and those that overlap.

    The failures and corrections that follow a skill's load count against it. This only reads.

    Example: learnings skill report --days 30
    """
    report = usage.build_report(context.store(), context.args.days, folders=context.args.skills_dir)
    context.emit(report, usage.render(report))
    return 0


@command("skill analyze", formats=MARKDOWN_FIRST)
@options(add_skill, "the skill's name, or its folder's", required=True)
@options(add_days, 30)
@options(add_folders)
def run_skill_analyze(context: Context) -> int:
    """Show one skill's failures, corrections and lessons, each with its place in a transcript.

    Example: learnings skill analyze --skill deploy
    """
    args = context.args
    if not args.skill:
        raise UsageError("--skill is empty; give a skill's name")
    report = usage.build_report(context.store(), args.days, args.skill, args.skills_dir)
    context.emit(report, usage.render(report))
    return 0


@command("skill candidates")
@text_option("--query", required=True, metavar="TEXT", help="plain words")
@options(add_folders)
@options(add_limit, 10, "skills to show")
@flag("--semantic", "--execute-semantic", help="also by meaning, with your embedding model")
@flag("--rerank", help="reorder the best 20 with your reranker")
@options(model.add_timeout, 20)
def run_skill_candidates(context: Context) -> int:
    """Find the skills that are about a query, such as the one that a lesson belongs in.

    Example: learnings skill candidates --query 'docker build cache'
    """
    args = context.args
    skills = discovery.discover(context.workspace.root, args.skills_dir)
    matches = llm_skills.rank(
        context.store(), skills, args.query, model.wanted(context, args.semantic, args.rerank)
    )
    shown, problems = matches[: args.limit or None], discovery.problems(skills)
    lines = [f"[skill] {len(matches)} of {len(skills)} skill(s) match"]
    for match in shown:
        lines += [
            f"  {match.score:.2f}  {match.found.name}  {match.found.path}",
            f"        {'; '.join(match.reasons)}",
        ]
    if len(shown) < len(matches):
        lines.append(f"  {len(matches) - len(shown)} more; --limit 0 shows all")
    rows = [match.as_dict() for match in shown]
    context.emit(
        {"query": args.query, "count": len(matches), "candidates": rows, "problems": problems},
        "\n".join(lines),
    )
    for row in () if context.json else problems:
        output.warn(f"{row['skill_name']}: {row['problem']}")
    return 0


@command("skill extract")
@text_option("name", nargs="?", metavar="NAME", help="such as docker-builds")
@text_option("query", nargs="?", metavar="QUERY", help="as for `search` (default: NAME)")
@text_option(
    "--lesson",
    action="append",
    default=[],
    metavar="ID",
    help="take this lesson instead of searching; may be repeated",
)
@text_option("--description", default="", metavar="TEXT", help="when to use the skill")
@option(
    "--skills-dir",
    type=skill_path,
    default="",
    metavar="DIR",
    help="where its folder goes (default: where the host looks)",
)
@option("--host", choices=registry.NAMES, default="", help="default: the one used here")
@options(add_limit, extraction.LESSONS_IN_A_SKILL, "lessons to take")
@options(rules.add_dry_run)
def run_skill_extract(context: Context) -> int:
    """Make a new skill out of related lessons. An existing skill is never overwritten.

    Without a name it lists the groups of related lessons that are in no skill yet.

    Example: learnings skill extract docker-builds 'docker build cache' --dry-run
    """
    args = context.args
    if args.name is None:
        if args.lesson:
            raise UsageError("--lesson needs the new skill's NAME")
        return _list_groups(context)
    path = extraction.destination(context.workspace.root, args.name, args.skills_dir, args.host)
    store = rules.store_for_change(context)
    if args.lesson:
        group = extraction.by_ids(store, args.lesson)
    else:
        group = extraction.by_query(store, args.query or args.name.replace("-", " "))[: args.limit or None]
    edits = [extraction.compose(path, group, args.description)]
    outcome = applying.inspect(edits) if args.dry_run else applying.apply(store, args.name, edits)
    if outcome.message:
        raise LessonbookError(outcome.message)
    value = {
        "skill_name": args.name,
        "path": path,
        "lessons": [lesson.id for lesson in group],
        **outcome.as_dict(),
    }
    text = f"[skill] {'Would create' if args.dry_run else 'Created'} {path} from {len(group)} lesson(s)"
    rules.answer_change(
        context, value, text, Change("", "", edits), [outcome.warning] if outcome.warning else []
    )
    return 0


def _list_groups(context: Context) -> int:
    groups = extraction.clusters(context.store())
    names = [extraction.suggested_name(group) for group in groups]
    lines = [f"[skill] {len(groups)} group(s) of related lessons are in no skill"]
    for name, group in list(zip(names, groups))[:_GROUPS_SHOWN]:
        lines += ["", *(f"  {lesson.id}  {lesson.advice[:90]}" for lesson in group)]
        lines.append(
            f"  learnings skill extract {name} {' '.join(f'--lesson {lesson.id}' for lesson in group)}"
        )
    if len(groups) > _GROUPS_SHOWN:
        lines += ["", f"{len(groups) - _GROUPS_SHOWN} more; --format json lists them all"]
    rows = [{"name": name, "lessons": [lesson.id for lesson in group]} for name, group in zip(names, groups)]
    context.emit(rows, "\n".join(lines))
    return 0


def _skill_auto_run_options(parser: ArgumentParser) -> None:
    add_days(parser, 7)
    add_folders(parser)
    for name, most, default, about in (
        ("--max-skills", 25, 3, "the most skills to change"),
        ("--min-evidence", 1_000, 2, "failures, corrections and loads followed by one that a skill needs"),
        ("--variants", len(proposal.LAYOUTS), 1, "layouts to compare by lessons covered for the size"),
    ):
        about = f"{about}, 1 to {most} (default: {default})"
        parser.add_argument(name, type=number_between(1, most), default=default, metavar="N", help=about)
    parser.add_argument("--apply-low-risk", action="store_true", help="write, if the next flag is given too")
    parser.add_argument("--approve-auto-apply", action="store_true", help="approve unattended writes")
    parser.add_argument("--quiet", action="store_true", help="print no page when every skill is skipped")
    policy = parser.add_argument_group("which skills")
    for name, about in (
        ("--allow-auto-apply-skill", "write only these, even if hand-written or core; may be repeated"),
        ("--block-auto-apply-skill", "never write these; may be repeated"),
    ):
        policy.add_argument(
            name, action="append", default=[], type=output.argument, metavar="GLOB", help=about
        )
    about = "skip core skills such as hermes-* and github-*"
    policy.add_argument("--protect-core-skills", action=BooleanOptionalAction, default=True, help=about)
    for name, kind in (("--semantic-candidates", "embedding model"), ("--rerank-candidates", "reranker")):
        about = f"have your {kind} put first the skills whose lessons suit them best"
        policy.add_argument(name, action="store_true", help=about)
    model.add_timeout(parser, 20)
    add_write_options(parser)


@command("skill auto-run", formats=MARKDOWN_FIRST)
@options(_skill_auto_run_options)
def run_skill_auto_run(context: Context) -> int:
    """Add accepted lessons to the skills that they came from. Dry unless both write flags are given.

    It writes only the managed block, and only in local skills that an agent created or that you name. Every
    other skill is skipped with the reason. A write that fails is taken back and exits 1.

    Example: learnings skill auto-run --apply-low-risk --approve-auto-apply
    """
    args = context.args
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
        "config": {
            name: getattr(settings, name) for name in ("days", "max_skills", "min_evidence", "variants")
        },
        "restore_drill": {"required": args.require_restore_drill, "reason": done.drill.reason},
        "summary": {status: done.count(status) for status in auto_run.STATUSES},
        "candidates": [step.as_dict() for step in done.steps],
        "problems": discovery.problems(done.skills),
    }
    is_silent = args.quiet and done.count(auto_run.SKIPPED) == len(done.steps)
    context.emit(value, "" if is_silent else "\n".join(_as_markdown(done, settings)))
    for step in done.steps:
        if step.status == auto_run.FAILED:
            output.complain(f"error: {step.use.name}: {step.message}")
    return 1 if done.count(auto_run.FAILED) else 0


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
