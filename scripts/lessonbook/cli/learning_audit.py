"""List lessons that recent daily notes mention and the store lacks.

`learnings audit heavy` does the same, and queues them for review.
"""

from __future__ import annotations

import argparse

from lessonbook.cli import output
from lessonbook.cli.context import Context, count
from lessonbook.cli.main import guarded
from lessonbook.jobs import missed


def main(arguments: list[str] | None = None) -> int:
    return guarded(lambda: _run(_parser().parse_args(arguments)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="learning-audit.py", description=__doc__)
    parser.add_argument("--root", metavar="DIR", help="the workspace (default: the enclosing project)")
    parser.add_argument("--learning-root", metavar="DIR", help="the store's folder (default: ROOT/learning)")
    parser.add_argument("--days", type=count, default=missed.DAYS, metavar="N", help="default: 2")
    parser.add_argument("--log", action="store_true", help="if any is found, log one error that says so")
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="print the report")
    return parser


def _run(args: argparse.Namespace) -> int:
    context = Context(args)
    try:
        store = context.store(write=True)
        found = missed.find(store, args.days)
        missed.write_report(store, found)
        lines = [f"[learning-audit] {len(found.mentions)} missed in {len(found.checked)} note(s)"]
        lines += [f"  {each.file}:{each.line} [{each.kind}] {each.text}" for each in found.mentions]
        if args.log and found.mentions:
            lines.append(f"[learning-audit] Logged: {missed.log_gap(store).id}")
            context.changed(dashboard=True)
        for problem in found.unreadable:
            output.complain(f"error: {problem}")
        context.emit(found.as_dict(), "\n".join(lines))
        return int(bool(found.unreadable))
    finally:
        context.close()
