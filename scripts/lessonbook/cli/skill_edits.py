"""`skill`: proposing, applying and taking back an edit."""

from __future__ import annotations

import os
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from lessonbook import atomic
from lessonbook.cli import output, rules, skills
from lessonbook.cli.context import Context
from lessonbook.cli.options import (
    DRY_RUN,
    flag,
    model_timeout,
    number_between,
    option,
    repeatable_text,
    text_option,
)
from lessonbook.cli.parser import command
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files import skill_file, undo, writer
from lessonbook.files.change import MAX_FILE_BYTES, Edit, read, sha256
from lessonbook.files.journal import Entry
from lessonbook.files.reading import read_text
from lessonbook.hosts.skills import AGENT, LOCAL, UNKNOWN
from lessonbook.llm import skills as llm_skills
from lessonbook.rules import placement
from lessonbook.skills import applying, discovery, proposal, rollback, usage
from lessonbook.skills.applying import Outcome
from lessonbook.text import shell
from lessonbook.text.markdown import literal

_CITATIONS_SHOWN = 3

_MANIFEST = skills.path_option(
    "--manifest FILE",
    "the manifest_path that `skill apply` or `skill auto-run` gave, or one of hermes-curator-evolver",
    required=True,
)


def _manifest(context: Context) -> Entry:
    """Read --manifest, and make the workspace that wrote it the command's own."""
    entry = rollback.load(context.args.manifest)
    if entry.kind != undo.FOREIGN:
        workspace = rollback.workspace_of(entry, context.args.learning_root)
        context.args.root, context.args.learning_root = workspace.root, workspace.learning
    return entry


def _refuse(context: Context, value: dict[str, object], message: str) -> int:
    """Exit 1 with the cause on standard error, and in JSON with an object that a caller can read too."""
    context.emit({**value, "message": message})
    raise LessonbookError(message)


@command("skill propose", formats=skills.MARKDOWN_FIRST)
@text_option("--skill NAME", "the skill's name or path", required=True)
@skills.path_option("--skill-file FILE", "its file, if the name does not tell")
@skills.FOLDERS
@skills.days_option(30)
@repeatable_text("--lesson ID", "add only this lesson; may be repeated")
@option(
    "--variants N", "layouts to compare, 1 to 4", type=number_between(1, len(proposal.LAYOUTS)), default=1
)
@skills.path_option("--output FILE", "save the proposal here, as JSON")
@skills.path_option("--content-output FILE", "save the edited SKILL.md here")
@flag("--draft-with-model", "also have your chat model draft an edit")
@skills.path_option("--draft-output FILE", "save SKILL.md with that draft here")
@model_timeout(180)
def run_skill_propose(context: Context, args: Namespace) -> int:
    """Show the diff that adds a skill's accepted lessons to it, with the evidence for each line.

    The skill is not changed. `skill verify` checks the proposal, and `skill apply` writes it.

    Example: learnings skill propose --skill deploy --output proposal.json
    """
    root = context.workspace.root
    if args.draft_output and not args.draft_with_model:
        raise UsageError("--draft-output goes with --draft-with-model")
    if args.skill_file:
        found = discovery.at_path(root, args.skill_file)
        if not discovery.named([found], args.skill):
            raise LessonbookError(f"{found.path} is the skill {found.name!r}, not {args.skill!r}")
    else:
        found = discovery.one(root, args.skill, args.skills_dir)
    for path in filter(None, (args.output, args.content_output, args.draft_output)):
        if os.path.basename(path) == skill_file.FILE or found.is_at(path) or os.path.isdir(path):
            raise LessonbookError(
                f"{path} is a skill's file or a folder. Name another; `skill apply` edits skills"
            )
    made = proposal.draft(context.store(), found, args.days, args.lesson, args.variants)
    value = made.as_dict()
    drafted = _draft_with_model(context, made, value) if args.draft_with_model else []
    if args.output:
        atomic.write_json(args.output, value)
    if args.content_output:
        atomic.write_bytes(args.content_output, made.content, atomic.ORDINARY)
    return context.emit(value, _as_markdown(value, args.output), *drafted)


def _draft_with_model(context: Context, made: proposal.Proposal, value: dict[str, Any]) -> list[str]:
    """Add the model's draft to `value`, and return the lines that show it."""
    saved = context.args.draft_output
    draft = llm_skills.draft(context.workspace.project, made, context.args.model_timeout)
    value["model_draft"] = draft.as_dict()
    if draft.error:
        output.warn(f"{draft.error}. The proposal has no model's draft")
        return []
    lines = ["", "## A model's draft instead", "", *skills.fenced(draft.diff), ""]
    if not saved:
        return [*lines, "Nothing has checked what it says. `--draft-output FILE` saves it for `skill apply`."]
    atomic.write_bytes(saved, draft.content)
    command = _apply_command(value, "--content-file", saved)
    return [*lines, "Nothing has checked what it says. If you agree with it:", "", command]


def _apply_command(value: dict[str, Any], *source: str) -> str:
    words = ["--target", value["target_path"], *source, "--expected-sha256", value["expected_sha256"]]
    return f"    learnings skill apply {shell.join(words)} --approve"


def _as_markdown(value: dict[str, Any], saved: str | None) -> str:
    lines = [f"# Proposal for {literal(value['skill_name'], 80)}", ""]
    if not value["diff"]:
        lines.append(f"No change. {value['proposed_actions'][0]['description']}.")
    else:
        lines += [*skills.fenced(value["diff"]), "", "## Evidence", ""]
        for action in value["proposed_actions"]:
            cited = [usage.citation(row) for row in action["evidence"]]
            more = [f"and {len(cited) - _CITATIONS_SHOWN} more"] if len(cited) > _CITATIONS_SHOWN else []
            lines.append(f"- {action['lesson']}: {'; '.join(cited[-_CITATIONS_SHOWN:] + more)}")
    if value["held_back"]:
        lines += ["", "## Left out", ""]
        lines += [f"- {row['lesson']}: {row['reason']}" for row in value["held_back"]]
    if value["diff"] and saved:
        lines += ["", "To apply it:", "", _apply_command(value, "--proposal-file", saved)]
    elif value["diff"]:
        lines += ["", "Add `--output FILE` to save it and get the command that applies it."]
    return "\n".join(lines)


@command("skill verify")
@skills.path_option("--proposal-file FILE", "what `skill propose --output` saved", required=True)
@text_option("--skill NAME", "the skill that it must be about", default="")
@option(
    "--days N",
    "how far back to look for evidence (default: as far as the proposal did)",
    type=number_between(1, 10**6),
)
def run_skill_verify(context: Context, args: Namespace) -> int:
    """Check that a proposal only adds accepted lessons that came from the skill's own use.

    The diff is checked against the store and the files as they are now. A failed check exits 1.

    Example: learnings skill verify --proposal-file proposal.json --format json > verdict.json
    """
    verdict = applying.verify_proposal(context.store(), args.proposal_file, args.skill, args.days)
    lines = [f"[skill] The proposal for {verdict.name} {'fails' if verdict.failures else 'passes'}"]
    for name, faults in verdict.checks.items():
        lines += [f"  FAIL  {name}: {fault}" for fault in faults] or [f"  ok    {name}"]
    return context.emit(verdict.as_dict(), *lines, failed=verdict.failures)


@command("skill apply", formats=skills.JSON_FIRST)
@skills.path_option("--target FILE", "the skill's file or folder", required=True)
@skills.path_option("--content-file FILE", "the whole new text")
@skills.path_option("--proposal-file FILE", "what `skill propose --output` saved")
@skills.path_option(
    "--verdict-file FILE", "the JSON of `skill verify`; it must be a pass for exactly these bytes"
)
@option("--expected-sha256 HASH", "the target's, when you read it", required=True)
@flag("--approve", "say that a person approves the diff")
@DRY_RUN
@skills.WRITE_OPTIONS
def run_skill_apply(context: Context, args: Namespace) -> int:
    """Write an approved edit to a skill, with a backup, and take it back if a check fails.

    The new text is a proposal, which is verified again first, or a file of your own. A refusal exits 1 and
    leaves the skill as it was.

    Example: learnings skill apply --target SKILL.md --content-file new.md --expected-sha256 HASH --approve
    """
    if not (args.content_file or args.proposal_file):
        raise UsageError("give the new text with --content-file, or a proposal with --proposal-file")
    options = skills.write_options(args)
    target = os.path.join(args.target, skill_file.FILE) if os.path.isdir(args.target) else args.target
    value: dict[str, object] = {"target_path": target}
    edits = _edits(context, args, target)
    if isinstance(edits, Outcome):
        return _refuse(context, {**value, **edits.as_dict()}, edits.message)
    found = discovery.at_path(context.workspace.root, target)
    if found.pinned or found.source not in (AGENT, LOCAL, UNKNOWN):
        source = "pinned" if found.pinned else found.source
        output.warn(f"{found.name} is {source}, so its owner may not expect an edit")
    diff = proposal.diff(found.readable(), edits)
    if args.dry_run:
        outcome = applying.inspect(edits)
    else:
        outcome = applying.apply(context.existing_store(), found.name, edits, options)
    value.update(outcome.as_dict(), skill_name=found.name, dry_run=args.dry_run, diff=diff)
    if outcome.message:
        return _refuse(context, value, outcome.message)
    skills.after_edits(context, [outcome])
    return context.emit(value, _as_text(found.name, outcome, diff))


def _edits(context: Context, args: Namespace, target: str) -> list[Edit] | Outcome:
    """The edits that were asked for, or the refusal."""
    if not (args.approve or args.dry_run):
        message = "Nothing was changed. See the diff with --dry-run, then pass --approve"
        return Outcome("approval-required", message)
    if not args.dry_run:
        writer.recover(context.workspace)
    before = read(target)
    if before is None:
        message = f"{target} does not exist. `learnings skill extract` makes new skills"
        return Outcome("target-not-found", message)
    if sha256(before) != args.expected_sha256.strip().lower():
        message = f"{target} does not have the expected hash. Read it again and redo the edit"
        return Outcome(applying.MISMATCH, message)
    edits = []
    if args.content_file:
        text = read_text(args.content_file, MAX_FILE_BYTES)
        edits.append(Edit(target, before, skill_file.encoded_like(before, text)))
    if args.proposal_file:
        verdict = applying.verify_proposal(context.store(), args.proposal_file)
        if verdict.failures:
            return Outcome("verdict-failed", f"The proposal fails: {'; '.join(verdict.failures)}")
        first, *spilled = verdict.edits
        same_file = os.path.realpath(first.path) == os.path.realpath(target) and first.before == before
        if not same_file or (edits and edits[0].after != first.after):
            return Outcome("verdict-failed", f"The proposal is for other content, or for {first.path}")
        edits = [first, *spilled]
    if args.verdict_file and (objection := applying.objection(args.verdict_file, edits)):
        return Outcome("verdict-failed", f"Nothing was changed: {objection}")
    return edits


def _as_text(name: str, outcome: Outcome, diff: str) -> str:
    if outcome.entry:
        return f"[skill] {outcome.entry.summary}\n  To take it back: {skills.rollback_command(outcome.entry)}"
    if outcome.reason == applying.UNCHANGED:
        return f"[skill] {name} already holds this text"
    return f"[skill] Would edit {name}\n{diff}".rstrip("\n")


@command("skill rollback", formats=skills.JSON_FIRST)
@_MANIFEST
@flag("--force", "restore a file that was edited since, too")
@DRY_RUN
def run_skill_rollback(context: Context, args: Namespace) -> int:
    """Put back every file of a change to a skill, byte for byte.

    Files that the change created are removed. A file that was edited since is left alone unless you pass
    --force, which backs the edit up first. `skill auto-run` does not add the same lessons again.

    Example: learnings skill rollback --manifest learning/backups/changes/0007-1a2b3c/manifest.json
    """
    kept = None
    try:
        entry = _manifest(context)
        store = context.store_for_change()
        banned, if_edited = placement.forgotten(store), undo.OVERWRITE if args.force else undo.REFUSE
        if args.dry_run:
            change = undo.plan(entry, banned, if_edited)
        else:
            with writer.exclusive(context.workspace):
                change, kept = undo.restore(context.workspace, entry, banned, if_edited)
    except undo.Refused as refusal:
        return _refuse(context, {"rolled_back": False, "reason": refusal.reason}, str(refusal))
    if not args.dry_run and store.exists:
        with store.transaction():
            placement.follow_undo(store, entry)
    value: dict[str, object] = {
        "rolled_back": not args.dry_run,
        "reason": "would-roll-back" if args.dry_run else "rolled-back",
        "change": entry.id,
        "manifest_path": entry.manifest,
        "target_path": change.edits[0].path,
        "restored_sha256": sha256(change.edits[0].after),
        "files": [edit.path for edit in change.edits],
        "overwritten_edit": kept.manifest if kept else None,
    }
    lines = [f"[skill] {'Would roll' if args.dry_run else 'Rolled'} back {entry.id}: {entry.summary}"]
    lines += [f"  `learnings undo {kept.id}` brings back what was replaced"] if kept else []
    return rules.answer_change(context, value, "\n".join(lines), change)


@command("skill restore-drill", formats=skills.JSON_FIRST)
@_MANIFEST
@skills.path_option(
    "--target-dir DIR",
    "an empty folder in which to keep the restored files and a report (default: a temporary one)",
)
@skills.path_option("--state-file FILE", "where to note the result (default: beside the workspace's backups)")
def run_skill_restore_drill(context: Context, args: Namespace) -> int:
    """Prove that a change to a skill can be rolled back, without touching the skill.

    The change is rebuilt in an empty folder and the real rollback is run there. A pass satisfies
    --require-restore-drill; a failure exits 1.

    Example: learnings skill restore-drill --manifest learning/backups/changes/0007-1a2b3c/manifest.json
    """
    try:
        entry = _manifest(context)
        done = rollback.run_drill(entry, args.target_dir)
    except undo.Refused as refusal:
        return _refuse(context, {"status": rollback.FAIL, "errors": [refusal.reason]}, str(refusal))
    state = rollback.record_drill(context.workspace, args.state_file, entry.id, done.status)
    lines = [f"# Restore drill of {entry.id}: {done.status}", ""]
    lines += [f"- {check['status']}: {check['name']}: {check['detail']}" for check in done.checks]
    lines += [f"- warning: {warning}" for warning in done.warnings]
    return context.emit({**asdict(done), "drill_state_path": state}, *lines, failed=done.errors)
