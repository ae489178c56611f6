"""Show the diff that adds a skill's accepted lessons to it, with the evidence for each line.

The skill is not changed. `skill verify` checks the proposal, and `skill apply` writes it.

Example: learnings skill propose --skill deploy --output proposal.json
"""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser
from typing import Any

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import model_options, skill_options
from lessonbook.cli.shared.numbers import between
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files import atomic
from lessonbook.reports.markdown import literal
from lessonbook.skills import discovery, document, proposal, usage_page, variants
from lessonbook.text import shell

FORMATS = skill_options.MARKDOWN_FIRST
_CITATIONS_SHOWN = 3


def configure(parser: ArgumentParser) -> None:
    path = skill_options.path
    skill_options.add_skill(parser, "the skill's name or path", required=True)
    parser.add_argument("--skill-file", type=path, metavar="FILE", help="its file, if the name does not tell")
    skill_options.add_folders(parser)
    skill_options.add_days(parser, 30)
    parser.add_argument(
        "--lesson", action="append", default=[], type=output.argument, metavar="ID",
        help="add only this lesson; may be repeated",
    )  # fmt: skip
    layouts = between(1, len(variants.NAMES))
    parser.add_argument("--variants", type=layouts, default=1, metavar="N", help="layouts to compare, 1 to 4")
    parser.add_argument("--output", type=path, metavar="FILE", help="save the proposal here, as JSON")
    parser.add_argument("--content-output", type=path, metavar="FILE", help="save the edited SKILL.md here")
    parser.add_argument(
        "--draft-with-model", action="store_true", help="also have your chat model draft an edit"
    )
    parser.add_argument(
        "--draft-output", type=path, metavar="FILE", help="save SKILL.md with that draft here"
    )
    model_options.add_timeout(parser, 180)


def run(context: Context) -> int:
    args, root = context.args, context.workspace.root
    if args.draft_output and not args.draft_with_model:
        raise UsageError("--draft-output goes with --draft-with-model")
    if args.skill_file:
        found = discovery.at_path(root, args.skill_file)
        if not discovery.named([found], args.skill):
            raise LessonbookError(f"{found.path} is the skill {found.name!r}, not {args.skill!r}")
    else:
        found = discovery.one(root, args.skill, args.skills_dir)
    for path in filter(None, (args.output, args.content_output, args.draft_output)):
        if os.path.basename(path) == document.FILE or found.is_at(path) or os.path.isdir(path):
            raise LessonbookError(
                f"{path} is a skill's file or a folder. Name another; `skill apply` edits skills"
            )
    made = proposal.draft(context.store(), found, args.days, args.lesson, args.variants)
    value = made.as_dict()
    drafted = _draft_with_model(context, made, value) if args.draft_with_model else []
    if args.output:
        atomic.write_text(args.output, json.dumps(value, ensure_ascii=False, indent=2) + "\n")
    if args.content_output:
        atomic.write_bytes(args.content_output, made.content)
    context.emit(value, "\n".join([_as_markdown(value, args.output), *drafted]))
    return 0


def _draft_with_model(context: Context, made: proposal.Proposal, value: dict[str, Any]) -> list[str]:
    """Add the model's draft to `value`, and return the lines that show it."""
    from lessonbook.models import skill_draft

    saved = context.args.draft_output
    draft = skill_draft.draft(context.workspace.project, made, context.args.model_timeout)
    value["model_draft"] = draft.as_dict()
    if draft.error:
        output.warn(f"{draft.error}. The proposal has no model's draft")
        return []
    lines = ["", "## A model's draft instead", "", *skill_options.fenced(draft.diff), ""]
    if not saved:
        return [*lines, "Nothing has checked what it says. `--draft-output FILE` saves it for `skill apply`."]
    atomic.write_bytes(saved, draft.content)
    words = ["learnings", "skill", "apply", "--target", value["target_path"], "--content-file", saved]
    words += ["--expected-sha256", value["expected_sha256"], "--approve"]
    return [*lines, "Nothing has checked what it says. If you agree with it:", "", f"    {shell.join(words)}"]


def _as_markdown(value: dict[str, Any], saved: str | None) -> str:
    lines = [f"# Proposal for {literal(value['skill_name'], 80)}", ""]
    if not value["diff"]:
        lines.append(f"No change. {value['proposed_actions'][0]['description']}.")
    else:
        lines += [*skill_options.fenced(value["diff"]), "", "## Evidence", ""]
        for action in value["proposed_actions"]:
            cited = [usage_page.citation(row) for row in action["evidence"]]
            more = [f"and {len(cited) - _CITATIONS_SHOWN} more"] if len(cited) > _CITATIONS_SHOWN else []
            lines.append(f"- {action['lesson']}: {'; '.join(cited[-_CITATIONS_SHOWN:] + more)}")
    if value["held_back"]:
        lines += [
            "",
            "## Left out",
            "",
            *(f"- {row['lesson']}: {row['reason']}" for row in value["held_back"]),
        ]
    if value["diff"] and saved:
        words = ["learnings", "skill", "apply", "--target", value["target_path"], "--proposal-file", saved]
        words += ["--expected-sha256", value["expected_sha256"], "--approve"]
        lines += ["", "To apply it:", "", f"    {shell.join(words)}"]
    elif value["diff"]:
        lines += ["", "Add `--output FILE` to save it and get the command that applies it."]
    return "\n".join(lines)
