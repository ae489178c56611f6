"""Put a backup of the store back. What the store holds now is kept beside the backups.

Without a name it restores the newest sound backup, and only over a store that is damaged or missing.
Lessons that were forgotten stay forgotten. Rules in your files are not changed.

Example: learnings restore --list
"""

from __future__ import annotations

import os
from argparse import ArgumentParser

from lessonbook import clock
from lessonbook.cli.context import UPKEEP, Context
from lessonbook.errors import LessonbookError
from lessonbook.store import backups, lessons
from lessonbook.upkeep.heavy import restoring

GROUP = UPKEEP


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("backup", nargs="?", default="", help="a backup's name or path, or `latest`")
    parser.add_argument("--list", action="store_true", help="show the backups, newest first")
    parser.add_argument("--dry-run", action="store_true", help="say what would be restored")


def run(context: Context) -> int:
    args, workspace = context.args, context.workspace
    if args.list:
        return _list(context)
    backup = restoring.choose(workspace, args.backup)
    result: dict[str, object] = {"backup": backup, "restored": not args.dry_run}
    made = f"{backup}, made {clock.minute(backups.made_at(backup))}"
    if args.dry_run:
        context.emit(result, f"[restore] Would restore {made}.")
        return 0
    kept = restoring.restore(workspace, backup)
    count = lessons.count(context.store(write=True))
    context.changed(dashboard=True)
    lines = [f"[restore] Restored {made}: {count:,} lesson(s)."]
    lines.append(f"What it replaced is kept: {kept}")
    lines.append("Next: `learnings audit light` reads again the sessions since then.")
    context.emit({**result, "lessons": count, "previous": kept}, "\n".join(lines))
    return 0


def _list(context: Context) -> int:
    rows, lines = [], []
    for path in reversed(backups.paths(context.workspace)):
        try:
            problem = backups.damage(path)
        except LessonbookError as error:
            problem = str(error)
        count, at = None if problem else backups.count_lessons(path), backups.made_at(path)
        rows.append({"path": path, "made_at": clock.iso(at), "lessons": count, "problem": problem or None})
        state = f"cannot be restored: {problem}" if problem else f"{count:,} lesson(s)"
        lines.append(f"{os.path.basename(path)}  {clock.minute(at)}  {state}")
    context.emit(rows, "\n".join(lines) or "[restore] There is no backup. `learnings audit heavy` makes one.")
    return 0
