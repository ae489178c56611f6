"""Show one lesson: its text, its rung and why, and whether it was followed.

Example: learnings show ERR-20260410-001
"""

from argparse import ArgumentParser
from typing import Any

from lessonbook.cli.context import EVERYDAY, Context
from lessonbook.reports.lesson_sheet import sheet
from lessonbook.store import lessons

GROUP = EVERYDAY

_LABELS = {
    "correct": "Correct", "details": "Details", "command": "Failed", "fix": "Worked", "wordings": "Also said",
    "pattern": "Pattern-Key", "area": "Area", "tags": "Tags", "when": "When", "globs": "Files",
    "origin": "Shared by", "superseded_by": "Superseded by", "conflicts": "Conflicts with",
}  # fmt: skip


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an ID, or the start of a uid")


def run(context: Context) -> int:
    store = context.store()
    facts = sheet(store, lessons.find(store, context.args.id))
    context.emit(facts, _describe(facts))
    return 0


def _describe(facts: dict[str, Any]) -> str:
    rows = [(label, facts[name]) for name, label in _LABELS.items() if facts[name]]
    if facts["correct"] and facts["details"].endswith(facts["correct"]):
        rows.remove(("Details", facts["details"]))
    rows += facts["extra"].items()
    place = f", in {facts['promoted_to']}" if facts["promoted_to"] else ""
    dates = " to ".join(dict.fromkeys((facts["first_seen"], facts["last_seen"])))
    rows += [
        ("Status", f"{facts['status']}, {facts['tier'].upper()}"),
        ("Came up", f"{facts['recurrence']} time(s), {dates}"),
        ("Rung", f"{facts['rung']}{place}"),
        ("Record", _record(facts)),
        *(("Move", f"{move['at'][:10]} {move['rung']}: {move['reason']}") for move in facts["moves"]),
        *(
            ("Waiting", f"{item['reason']} (learnings queue approve {item['id']})")
            for item in facts["waiting"]
        ),
    ]
    return "\n".join([f"[show] {facts['id']}: {facts['summary']}", *(_row(*row) for row in rows)])


def _record(facts: dict[str, Any]) -> str:
    counts = f"shown {facts['shown']}"
    if facts["observable"]:
        counts += (
            f", followed {facts['followed']}, repeated {facts['repeated_shown']} after being shown"
            f" and {facts['repeated_unshown']} without"
        )
    if facts["unhelpful"]:
        counts += f", marked unhelpful {facts['unhelpful']}"
    return f"{counts}. {facts['caveat']}".strip()


def _row(label: str, value: object) -> str:
    text = "; ".join(value) if isinstance(value, list) else str(value)
    return f"  {label + ':':15} " + text.replace("\n", "\n" + " " * 18)
