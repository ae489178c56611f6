"""references/cli.md, written from the commands' own help.

From scripts/: python3 -m tests.cli_reference > ../references/cli.md
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from lessonbook.cli import options, output, parser

_INTRODUCTION = f"""# Command line

<!-- Generated. In scripts/, run: python3 -m tests.cli_reference > ../references/cli.md -->

`learnings` is `python3 scripts/learnings.py`, or the command that the wheel installs. {parser.EXIT_CODES}
Every command takes these options, before or after its name:

| Option | Default |
|---|---|
| `--root DIR` | `OPENCLAW_WORKSPACE`, else the enclosing project |
| `--learning-root DIR` | `SELF_IMPROVING_LEARNING_ROOT`, `SELF_IMPROVING_LEARNING_DIR`, the one given to \
`init`, else `ROOT/learning` |
| `--personal` | off; with it, the store of your [personal lessons](lessons.md#personal-lessons) |
| `--format json` | text |

`SOURCE_DATE_EPOCH` fixes the clock. Dates are in the local time zone.
"""


def render() -> str:
    groups = {**parser.EVERYDAY, **parser.FURTHER}
    parts = [_INTRODUCTION]
    parts += [f"- {title}: {', '.join(f'`{name}`' for name in names)}" for title, names in groups.items()]
    for title, names in groups.items():
        parts += ["", f"## {title}"]
        for name in names:
            parts += _sections(name)
    return "\n".join(parts) + "\n"


def _sections(name: str) -> Iterator[str]:
    if name in parser.GROUPS:
        for member in parser.members(name):
            yield from _sections(member)
        return
    command = parser.load(name)
    # argparse lays its help out differently in each Python, so the options are listed here.
    own = argparse.ArgumentParser(add_help=False)
    options.declared_for(command.run).add_to(own)
    shown = [action for action in own._actions if action.help != argparse.SUPPRESS]
    yield from ("", f"### {name}", "", "```text", command.description)
    if shown:
        yield ""
    for action in shown:
        text = action.help or ""
        if isinstance(action, argparse.BooleanOptionalAction):  # Only older Pythons add its default.
            text = text.removesuffix(" (default: %(default)s)")
        described = text % vars(action) + (" (required)" if action.required and action.option_strings else "")
        yield f"  {_form(action):28}  {described.strip()}".rstrip()
    yield "```"


def _form(action: argparse.Action) -> str:
    value = action.metavar or ("|".join(map(str, action.choices)) if action.choices else action.dest.upper())
    value = f"{value}..." if action.nargs in ("+", "*") else str(value)
    return f"{', '.join(action.option_strings)} {'' if action.nargs == 0 else value}".strip()


if __name__ == "__main__":
    output.write(render())
