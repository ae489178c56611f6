"""What hosts run: `python -I -S hook_entry.py HOST`. It is `learnings hook HOST`, only quicker."""

import os
import sys


def run(arguments: list[str]) -> None:
    """Answer a hook, and end the process."""
    # Python compiles this file on every run, so the work is in a module, whose bytecode is kept.
    try:
        sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
        from lessonbook.cli.code_cache import run_hook

        run_hook(sys.path[-1], arguments)
    finally:
        os._exit(0)  # Taking the interpreter apart would cost a tenth of the time.


if __name__ == "__main__":
    run(sys.argv[1:])
