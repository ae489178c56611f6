"""Show the latest receipts of preflights and gate decisions.

Example: learnings guard trail --limit 5
"""

from argparse import ArgumentParser
from collections import deque

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared.numbers import count
from lessonbook.guard import trail

_DETAILS = ("decision", "tool", "guards", "command", "paths", "halves")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--limit", type=count, default=20, metavar="N", help="default: 20; 0 is no limit")
    parser.add_argument("--session", type=output.argument, metavar="ID", help="only this session's")


def run(context: Context) -> int:
    args = context.args
    latest: deque[dict[str, object]] = deque(maxlen=args.limit or None)
    total = 0
    for receipt in trail.receipts(context.workspace):
        if args.session in (None, receipt.get("session")):
            latest.append(receipt)
            total += 1
    lines = [f"({total - len(latest):,} earlier; --limit 0 shows all)"] if total > len(latest) else []
    for receipt in latest:
        values = [receipt.get(name) for name in ("created_at", "record", *_DETAILS)]
        texts = [
            " | ".join(map(str, value)) if isinstance(value, list) else str(value)
            for value in values
            if value
        ]
        lines.append("  ".join(" ".join(text.split())[:100] for text in texts))
    context.emit(list(latest), "\n".join(lines) or "No receipts.")
    return 0
