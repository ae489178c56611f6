"""Put back every file of a change to a skill, byte for byte.

Files that the change created are removed. A file that was edited since is left alone unless you pass
--force, which backs the edit up first. `skill auto-run` does not add the same lessons again.

Example: learnings skill rollback --manifest learning/backups/changes/0007-1a2b3c/manifest.json
"""

from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import rule_options, skill_options
from lessonbook.files.change import sha256
from lessonbook.promotion import reversal
from lessonbook.skills import rollback

FORMATS = skill_options.JSON_FIRST


def configure(parser: ArgumentParser) -> None:
    skill_options.add_manifest(parser)
    parser.add_argument("--force", action="store_true", help="restore a file that was edited since, too")
    rule_options.add_dry_run(parser)


def run(context: Context) -> int:
    args, kept = context.args, None
    try:
        entry = skill_options.manifest(context)
        store = rule_options.store(context)
        if args.dry_run:
            change = rollback.plan(entry, args.force, reversal.forgotten(store))
        else:
            change, kept = rollback.roll_back(context.workspace, entry, args.force, reversal.forgotten(store))
    except rollback.Refused as refusal:
        return skill_options.refuse(context, {"rolled_back": False, "reason": refusal.reason}, str(refusal))
    if not args.dry_run and store.exists:
        with store.transaction():
            reversal.follow(store, entry)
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
    lines += [f"  `learnings undo {kept.id}` brings back the later edit"] if kept else []
    rule_options.answer(context, value, "\n".join(lines), change)
    return 0
