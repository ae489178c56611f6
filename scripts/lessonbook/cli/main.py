"""The entry point: dispatch to one command, and turn whatever goes wrong into a message and a code."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable


def main(arguments: list[str] | None = None) -> int:
    given = sys.argv[1:] if arguments is None else arguments
    if given[:1] == ["hook"] and not {"-h", "--help"} & set(given):
        # A hook runs on every prompt and must never exit 2, so it does without argparse.
        from lessonbook.session.hook import answer

        return answer(given[1:])
    return guarded(lambda: _dispatch(given))


def _dispatch(arguments: list[str]) -> int:
    from lessonbook import __version__
    from lessonbook.cli import output, parser
    from lessonbook.cli.context import Context

    name, rest = parser.resolve(arguments)
    if name in parser.GROUPS:
        if "--version" in rest:
            output.say(f"lessonbook {__version__}")
            return 0
        asked = bool({"-h", "--help"} & set(rest))
        (output.say if asked else output.complain)(parser.overview(name, everything="--all" in rest))
        return 0 if asked else 2
    command = parser.load(name)
    context = Context(command.parse(parser.build(command), rest))
    try:
        code = command.run(context, context.args)
        if name != "forget":
            context.finish_forgetting()
        return code
    finally:
        context.close()


def guarded(action: Callable[[], int]) -> int:
    """Run a command, and report an expected failure, an interrupt and a bug each in its own way."""
    from lessonbook.cli import output
    from lessonbook.errors import LessonbookError
    from lessonbook.text.redact import redact

    try:
        return action()
    except SystemExit as stop:  # argparse has already said why
        return stop.code if isinstance(stop.code, int) else 1
    except LessonbookError as error:
        output.error(redact(str(error)))
        return error.exit_code
    except BrokenPipeError:
        # The reader has what it wanted, as with `| head`. This keeps Python quiet on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        output.error(f"{error.filename or 'a file'}: {error.strerror or error}")
        return 1
    except KeyboardInterrupt:
        output.complain("interrupted; what was reported as done is saved")
        return 130
    except Exception as error:
        output.complain(redact(f"error: a bug in Lessonbook: {type(error).__name__}: {error}") + _log_crash())
        return 1


def _log_crash() -> str:
    """Save the traceback in the user's own folder, since the workspace may be what is broken."""
    import sqlite3
    import traceback

    from lessonbook import __version__, atomic, paths
    from lessonbook.text.redact import redact

    path = paths.user_file("last-crash.log")
    versions = f"lessonbook {__version__}, Python {sys.version.split()[0]}, SQLite {sqlite3.sqlite_version}"
    try:
        atomic.write_text(path, f"{versions}\n{redact(traceback.format_exc())}", 0o600)
    except OSError:
        return ""
    return f"\nThe details are in {path}"
