"""Write an approved edit to a skill, with a backup, and take it back if a check fails.

The new text is a proposal, which is verified again first, or a file of your own. A refusal exits 1 and
leaves the skill as it was.

Example: learnings skill apply --target deploy/SKILL.md --content-file new.md --expected-sha256 HASH --approve
"""

from __future__ import annotations

import os
from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import rule_options, skill_options
from lessonbook.errors import UsageError
from lessonbook.files import writer
from lessonbook.files.change import Edit, read, sha256
from lessonbook.hosts.skills import AGENT, LOCAL, UNKNOWN
from lessonbook.skills import applying, discovery, document, proposal, verifier
from lessonbook.skills.applying import Outcome
from lessonbook.text import shell

FORMATS = skill_options.JSON_FIRST


def configure(parser: ArgumentParser) -> None:
    path = skill_options.path
    parser.add_argument(
        "--target", required=True, type=path, metavar="FILE", help="the skill's file or folder"
    )
    parser.add_argument("--content-file", type=path, metavar="FILE", help="the whole new text")
    parser.add_argument(
        "--proposal-file", type=path, metavar="FILE", help="what `skill propose --output` saved"
    )
    parser.add_argument(
        "--verdict-file", type=path, metavar="FILE",
        help="the JSON of `skill verify`; it must be a pass for exactly these bytes",
    )  # fmt: skip
    parser.add_argument(
        "--expected-sha256", required=True, metavar="HASH", help="the target's, when you read it"
    )
    parser.add_argument("--approve", action="store_true", help="say that a person approves the diff")
    rule_options.add_dry_run(parser)
    skill_options.add_write_options(parser)


def run(context: Context) -> int:
    args = context.args
    if not (args.content_file or args.proposal_file):
        raise UsageError("give the new text with --content-file, or a proposal with --proposal-file")
    options = skill_options.write_options(args)
    target = os.path.join(args.target, document.FILE) if os.path.isdir(args.target) else args.target
    value: dict[str, object] = {"target_path": target}
    edits = _edits(context, target)
    if isinstance(edits, Outcome):
        return skill_options.refuse(context, {**value, **edits.as_dict()}, edits.message)
    found = discovery.at_path(context.workspace.root, target)
    if found.pinned or found.source not in (AGENT, LOCAL, UNKNOWN):
        standing = "pinned" if found.pinned else found.source
        output.warn(f"{found.name} is {standing}, so its owner may not expect an edit")
    diff = proposal.diff(found.readable(), edits)
    if args.dry_run:
        outcome = applying.inspect(edits)
    else:
        outcome = applying.apply(context.existing_store(), found.name, edits, options)
    value.update(outcome.as_dict(), skill_name=found.name, dry_run=args.dry_run, diff=diff)
    if outcome.message:
        return skill_options.refuse(context, value, outcome.message)
    skill_options.settle(context, [outcome])
    context.emit(value, _as_text(found.name, outcome, diff))
    return 0


def _edits(context: Context, target: str) -> list[Edit] | Outcome:
    """The edits that were asked for, or the refusal."""
    args = context.args
    if not (args.approve or args.dry_run):
        return Outcome(
            "approval-required", "Nothing was changed. See the diff with --dry-run, then pass --approve"
        )
    if not args.dry_run:
        writer.recover(context.workspace)
    before = read(target)
    if before is None:
        return Outcome(
            "target-not-found", f"{target} does not exist. `learnings skill extract` makes new skills"
        )
    if sha256(before) != args.expected_sha256.strip().lower():
        return Outcome(
            applying.MISMATCH, f"{target} does not have the expected hash. Read it again and redo the edit"
        )
    edits = (
        [Edit(target, before, applying.from_content(before, args.content_file))] if args.content_file else []
    )
    if args.proposal_file:
        verdict = verifier.verify(context.store(), args.proposal_file)
        if verdict.failures:
            return Outcome("verdict-failed", f"The proposal fails: {'; '.join(verdict.failures)}")
        first, *spilled = verdict.edits
        same_file = os.path.realpath(first.path) == os.path.realpath(target) and first.before == before
        if not same_file or (edits and edits[0].after != first.after):
            return Outcome("verdict-failed", f"The proposal is for other content, or for {first.path}")
        edits = [first, *spilled]
    if args.verdict_file and (objection := verifier.objection(args.verdict_file, edits)):
        return Outcome("verdict-failed", f"Nothing was changed: {objection}")
    return edits


def _as_text(name: str, outcome: Outcome, diff: str) -> str:
    if outcome.entry:
        undo = shell.join(["learnings", "skill", "rollback", "--manifest", outcome.entry.manifest])
        return f"[skill] {outcome.entry.summary}\n  To take it back: {undo}"
    if outcome.reason == applying.UNCHANGED:
        return f"[skill] {name} already holds this text"
    return f"[skill] Would edit {name}\n{diff}".rstrip("\n")
