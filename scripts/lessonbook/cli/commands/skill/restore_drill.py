"""Prove that a change to a skill can be rolled back, without touching the skill.

The change is rebuilt in an empty folder and the real rollback is run there. A pass opens the gate of
--require-restore-drill; a failure exits 1.

Example: learnings skill restore-drill --manifest learning/backups/changes/0007-1a2b3c/manifest.json
"""

from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import skill_options
from lessonbook.skills import drill, drill_gate, rollback

FORMATS = skill_options.JSON_FIRST


def configure(parser: ArgumentParser) -> None:
    path = skill_options.path
    skill_options.add_manifest(parser)
    about = "an empty folder in which to keep the restored files and a report (default: a temporary one)"
    parser.add_argument("--target-dir", type=path, default="", metavar="DIR", help=about)
    about = "where to note the result (default: beside the workspace's backups)"
    parser.add_argument("--state-file", type=path, default="", metavar="FILE", help=about)


def run(context: Context) -> int:
    try:
        entry = skill_options.manifest(context)
        done = drill.run(entry, context.args.target_dir)
    except rollback.Refused as refusal:
        return skill_options.refuse(
            context, {"status": drill_gate.FAIL, "errors": [refusal.reason]}, str(refusal)
        )
    state = drill_gate.record(context.workspace, context.args.state_file, entry.id, done.status)
    lines = [f"# Restore drill of {entry.id}: {done.status}", ""]
    lines += [f"- {check['status']}: {check['name']}: {check['detail']}" for check in done.checks]
    lines += [f"- warning: {warning}" for warning in done.warnings]
    context.emit({**done.as_dict(), "drill_state_path": state}, "\n".join(lines))
    return 1 if done.errors else 0
