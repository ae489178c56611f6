"""Add accepted lessons to the skills that they came from. Dry unless both write flags are given.

It writes only the managed block, and only in local skills that an agent created or that you name. Every
other skill is skipped with the reason. A write that fails is taken back and exits 1.

Example: learnings skill auto-run --apply-low-risk --approve-auto-apply
"""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Iterator
from functools import partial

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import model_options, skill_options
from lessonbook.cli.shared.numbers import between
from lessonbook.reports.markdown import literal
from lessonbook.skills import auto_run, discovery, usage_page, variants
from lessonbook.skills.evidence import Use
from lessonbook.skills.policy import Policy
from lessonbook.text import shell

FORMATS = skill_options.MARKDOWN_FIRST


def configure(parser: ArgumentParser) -> None:
    skill_options.add_days(parser, 7)
    skill_options.add_folders(parser)
    for flag, most, default, about in (
        ("--max-skills", 25, 3, "the most skills to change"),
        ("--min-evidence", 1_000, 2, "failures, corrections and loads followed by one that a skill needs"),
        ("--variants", len(variants.NAMES), 1, "layouts to compare by lessons covered for the size"),
    ):
        about = f"{about}, 1 to {most} (default: {default})"
        parser.add_argument(flag, type=between(1, most), default=default, metavar="N", help=about)
    parser.add_argument("--apply-low-risk", action="store_true", help="write, if the next flag is given too")
    parser.add_argument("--approve-auto-apply", action="store_true", help="approve unattended writes")
    parser.add_argument("--quiet", action="store_true", help="print no page when every skill is skipped")
    policy = parser.add_argument_group("which skills")
    for flag, about in (
        ("--allow-auto-apply-skill", "write only these, even if hand-written or core"),
        ("--block-auto-apply-skill", "never write these"),
    ):
        policy.add_argument(
            flag,
            action="append",
            default=[],
            type=output.argument,
            metavar="GLOB",
            help=f"{about}; may be repeated",
        )
    about = "skip core skills such as hermes-* and github-*"
    policy.add_argument("--protect-core-skills", action=BooleanOptionalAction, default=True, help=about)
    for flag, model in (("--semantic-candidates", "embedding model"), ("--rerank-candidates", "reranker")):
        about = f"have your {model} put first the skills whose lessons suit them best"
        policy.add_argument(flag, action="store_true", help=about)
    model_options.add_timeout(parser, 20)
    skill_options.add_write_options(parser)


def run(context: Context) -> int:
    args = context.args
    write = args.apply_low_risk and args.approve_auto_apply
    if args.apply_low_risk != args.approve_auto_apply:
        output.warn("this is a dry run: writing takes both --apply-low-risk and --approve-auto-apply")
    settings = auto_run.Settings(
        write, args.days, args.skills_dir, args.max_skills, args.min_evidence, args.variants,
        Policy(args.allow_auto_apply_skill, args.block_auto_apply_skill, args.protect_core_skills),
        skill_options.write_options(args),
    )  # fmt: skip
    store = context.existing_store() if write else context.store()
    done = auto_run.run(store, settings, partial(_ordered, context))
    skill_options.settle(context, [step.outcome for step in done.steps if step.outcome])
    value = {
        "mode": "apply-low-risk" if write else "dry-run",
        "config": {
            name: getattr(settings, name) for name in ("days", "max_skills", "min_evidence", "variants")
        },
        "restore_drill": {"required": args.require_restore_drill, "reason": done.gate.reason},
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


def _ordered(context: Context, uses: list[Use]) -> list[Use]:
    args = context.args
    if not (args.semantic_candidates or args.rerank_candidates):
        return uses
    from lessonbook.models import skill_order
    from lessonbook.models.search import Wanted

    wanted = Wanted(args.semantic_candidates, args.rerank_candidates, args.model_timeout)
    return skill_order.places(context.store(), uses, wanted, output.warn)


def _as_markdown(done: auto_run.Run, settings: auto_run.Settings) -> Iterator[str]:
    counts = ", ".join(f"{done.count(status)} {status}" for status in auto_run.STATUSES if done.count(status))
    idle = (
        f"No load of any of the {len(done.skills)} skill(s) is on record for the last {settings.days} day(s)"
    )
    yield f"# Skill curation{'' if settings.write else ' (dry run)'}\n\n{counts or idle}."
    for step in done.steps:
        if step.status != auto_run.SKIPPED:
            yield f"\n## {literal(step.use.name, 80)}: {step.status}\n"
            yield from (
                [literal(step.message, 600)]
                if step.message
                else skill_options.fenced(str(step.details["diff"]))
            )
            yield from (f"- {lesson.id} is left out: {reason}" for lesson, reason in step.held)
        if step.outcome and step.outcome.entry:
            words = ["learnings", "skill", "rollback", "--manifest", step.outcome.entry.manifest]
            yield f"\nTo take it back:\n\n    {shell.join(words)}"
    if skipped := [step for step in done.steps if step.status == auto_run.SKIPPED]:
        yield "\n## Skipped\n"
        for step in skipped:
            yield f"- {literal(step.use.name, 80)} ({step.reason}): {step.message}"
            yield from (f"  - {lesson.id}: {reason}" for lesson, reason in step.held)
    if problems := discovery.problems(done.skills):
        yield "\n## Problems\n"
        yield from map(usage_page.problem, problems)
    if done.count(auto_run.PLANNED):
        yield "\nTo write the planned changes, add `--apply-low-risk --approve-auto-apply`."
