"""List what waits for approval, with the reason and the command that approves it.

Example: learnings queue list --kind rule
"""

from __future__ import annotations

from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared.numbers import count
from lessonbook.promotion import decisions
from lessonbook.promotion.routing import Layout
from lessonbook.store import promotions


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--kind", choices=promotions.KINDS, default="", help="only items of this kind")
    parser.add_argument("--all", action="store_true", help="also what has been decided")
    parser.add_argument(
        "-l", "--limit", type=count, default=20, metavar="N", help="default 20; 0 is no limit"
    )


def run(context: Context) -> int:
    args, store, layout = context.args, context.store(), Layout(context.workspace)
    listed = promotions.everything(store) if args.all else promotions.waiting(store)
    items = [item for item in listed if args.kind in ("", item.kind)]
    items.sort(key=lambda item: (not item.is_open, item.kind == promotions.RULE, -item.evidence))
    rows = [decisions.describe(store, item, layout) for item in items[: args.limit or None]]
    lines = [f"[queue] {len(items)} item(s)" if items else "[queue] Nothing waits for approval"]
    for row in rows:
        lines += _describe(row)
    if len(items) > len(rows):
        lines += ["", f"{len(items) - len(rows)} more; --limit 0 lists all"]
    if any(item.is_open for item in items):
        lines += ["", "`learnings queue dismiss ID` declines one."]
    context.emit(rows, "\n".join(lines))
    return 0


def _describe(row: dict[str, object]) -> list[str]:
    fields = {"why": "reason", "note": "note", "would": "action", "run": "approve"}
    summary = " ".join(str(row["patch_summary"]).split())[:200]
    return [
        "",
        f"{row['id']}  {row['kind']}  {row['status']}",
        f"  {row['source']} | {summary}".rstrip(" |"),
        *(
            f"  {label}: " + "\n    ".join(str(row[name]).strip().splitlines())
            for label, name in fields.items()
            if row.get(name)
        ),
    ]
