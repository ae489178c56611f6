"""What the commands that curate skills share."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared.numbers import between, count
from lessonbook.errors import LessonbookError
from lessonbook.files.journal import Entry
from lessonbook.skills import applying, rollback

MARKDOWN_FIRST = ("markdown", "json", "text")
JSON_FIRST = ("json", "text", "markdown")


def path(text: str) -> str:
    """An argument type: an absolute path, so that it means the same from any folder. "" stays unset."""
    return text and os.path.abspath(os.path.expanduser(text))


def add_days(parser: ArgumentParser, default: int) -> None:
    about = f"how far back to look for evidence (default: {default})"
    parser.add_argument("--days", type=between(1, 10**6), default=default, metavar="N", help=about)


def add_limit(parser: ArgumentParser, default: int, what: str) -> None:
    about = f"the most {what}; 0 is no limit (default: {default})"
    parser.add_argument("--limit", type=count, default=default, metavar="N", help=about)


def add_skill(parser: ArgumentParser, about: str, required: bool = False) -> None:
    parser.add_argument(
        "--skill", type=output.argument, default="", required=required, metavar="NAME", help=about
    )


def add_folders(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--skills-dir", type=path, action="append", default=[], metavar="DIR",
        help="search this folder instead of every host's; may be repeated",
    )  # fmt: skip


def add_manifest(parser: ArgumentParser) -> None:
    about = "the manifest_path that `skill apply` or `skill auto-run` gave"
    parser.add_argument("--manifest", required=True, type=path, metavar="FILE", help=about)


def add_write_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("checks and backups")
    for flag, metavar, about in (
        (
            "--pre-verify-command",
            "COMMAND",
            "must pass on a copy of the edited skill before anything is written",
        ),
        ("--verify-command", "COMMAND", "must pass on the written files, or they are all put back"),
        ("--verify-cwd", "DIR", "where those run (default: the folder of $LESSONBOOK_TARGET_PATH)"),
        ("--backup-dir", "DIR", "keep a second copy of each backup and manifest here"),
        ("--restore-drill-state-file", "FILE", "the --state-file that `skill restore-drill` was given"),
    ):
        group.add_argument(
            flag, type=str if metavar == "COMMAND" else path, default="", metavar=metavar, help=about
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
    workspace = rollback.workspace_of(entry, context.args.learning_root)
    context.args.root, context.args.learning_root = workspace.root, workspace.learning
    return entry


def settle(context: Context, outcomes: Sequence[applying.Outcome]) -> None:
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


def fenced(diff: str) -> list[str]:
    """A diff as a Markdown block. Each of its lines has a prefix, but a reader allows a fence some indent."""
    fence = "```"
    while fence in diff:
        fence += "`"
    return [f"{fence}diff", diff.rstrip("\n"), fence]
