"""Take back the last change that Lessonbook made to your files.

A file that nobody has edited since is restored byte for byte. In one that was edited, only that change's
own rules go back. Running it again takes back the change before.

Example: learnings undo --dry-run
"""

from argparse import ArgumentParser

from lessonbook import clock
from lessonbook.cli import output
from lessonbook.cli.context import RULES, Context
from lessonbook.cli.shared import rule_options
from lessonbook.files import journal
from lessonbook.promotion import reversal

GROUP = RULES


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "change",
        nargs="?",
        metavar="CHANGE",
        type=output.argument,
        help="a change from --list (default: the last)",
    )
    parser.add_argument("--list", action="store_true", help="list the changes on record, newest first")
    rule_options.add_dry_run(parser)


def run(context: Context) -> int:
    args = context.args
    if args.list:
        entries = journal.history(context.workspace)
        lines = [f"  {each.id}  {clock.minute(each.at)}  {each.state:8} {each.summary}" for each in entries]
        text = "\n".join([f"[undo] {len(entries)} change(s) on record", *lines])
        context.emit([_as_dict(entry) for entry in entries], text)
        return 0
    act = reversal.preview if args.dry_run else reversal.take_back
    done = act(rule_options.store(context), args.change)
    lines = [f"[undo] {'Would undo' if args.dry_run else 'Undid'} {done.entry.id}: {done.entry.summary}"]
    lines += [f"  {lesson.id} is now at {lesson.rung}" for lesson in done.lessons]
    value = {**_as_dict(done.entry), "lessons": [{"id": each.id, "rung": each.rung} for each in done.lessons]}
    value["state"] = done.entry.state if args.dry_run else journal.UNDONE
    warnings = [
        f"{each.id} is still superseded, so `maintain --apply` will remove its rule again."
        f" To keep it: learnings supersede {each.id} --by {each.superseded_by} --keep-both"
        for each in done.lessons
        if each.superseded_by and each.promoted_to
    ]
    rule_options.answer(context, value, "\n".join(lines), done.change, warnings)
    return 0


def _as_dict(entry: journal.Entry) -> dict[str, object]:
    return {
        "change": entry.id,
        "at": clock.iso(entry.at),
        "kind": entry.kind,
        "summary": entry.summary,
        "state": entry.state,
        "files": [record.path for record in entry.files],
    }
