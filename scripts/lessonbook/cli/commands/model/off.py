"""Switch a role's model off. With --here it is off in this workspace whatever is set for all.

Example: learnings model off chat --here
"""

from __future__ import annotations

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.models import configure as model_configure
from lessonbook.models import endpoint


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("role", choices=endpoint.ROLES)
    parser.add_argument("--here", action="store_true", help="for this workspace only")


def run(context: Context) -> int:
    role, project = context.args.role, context.workspace.project
    model_configure.change(project if context.args.here else "", role, None)
    if left := endpoint.find(project, role):
        output.warn(f"this workspace still uses {left.place}, by its own setting or a LESSONBOOK_ variable")
    where = " in this workspace" if context.args.here else ""
    context.emit({"role": role, "status": "off"}, f"[model] The {role} model is off{where}.")
    return 0
