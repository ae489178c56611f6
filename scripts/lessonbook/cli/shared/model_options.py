"""What the commands that can use a model share. Importing it loads no model code."""

from __future__ import annotations

from argparse import ArgumentParser

from lessonbook.cli.shared.numbers import seconds

# The bound of models/endpoint.py, which plain search must not load.
timeout = seconds(86_400)


def add_timeout(parser: ArgumentParser, default: int) -> None:
    about = f"how long to wait for a model (default: its own setting, or {default})"
    parser.add_argument("--model-timeout", type=timeout, metavar="SECONDS", help=about)
