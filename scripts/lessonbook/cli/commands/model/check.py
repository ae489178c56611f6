"""Show the models that are set, and try each on a sentence of ours. Exits 1 if one fails.

Example: learnings model check
"""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import replace

from lessonbook.cli.context import Context
from lessonbook.cli.shared import model_options
from lessonbook.models import endpoint, health
from lessonbook.models.endpoint import ModelError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("role", nargs="?", choices=endpoint.ROLES, help="default: all")
    model_options.add_timeout(parser, 20)


def run(context: Context) -> int:
    rows = [_tried(context, role) for role in endpoint.ROLES if context.args.role in (None, role)]
    context.emit(rows, "\n".join(f"{row['role']:11}{row['status']:8}{row['message']}" for row in rows))
    return int(any(row["status"] == "failed" for row in rows))


def _tried(context: Context, role: str) -> dict[str, object]:
    row: dict[str, object] = {"role": role}
    try:
        found = endpoint.find(context.workspace.project, role)
        if found is None:
            return {
                **row,
                "status": "off",
                "message": f"`learnings model set {role} --help` shows how to set it",
            }
        row = found.as_dict()
        outcome = health.trial(replace(found, timeout=context.args.model_timeout or found.timeout))
    except ModelError as error:
        return {**row, "status": "failed", "message": str(error)}
    name = f"{found.model} at " if found.model else ""
    return {**row, "status": "ok", "message": f"{name}{found.place} {outcome}"}
