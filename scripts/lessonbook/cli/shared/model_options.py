"""What the commands that can use a model share. Importing it loads no model code."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError

_LONGEST = 86_400  # as in models/endpoint.py, which plain search must not load


def seconds(text: str) -> float:
    if not (text.isascii() and text.replace(".", "", 1).isdigit() and 0 < float(text) <= _LONGEST):
        raise ArgumentTypeError(f"{text!r} is not a number of seconds above 0 and at most {_LONGEST:,}")
    return float(text)


def add_timeout(parser: ArgumentParser, default: int) -> None:
    about = f"how long to wait for a model (default: its own setting, or {default})"
    parser.add_argument("--model-timeout", type=seconds, metavar="SECONDS", help=about)
