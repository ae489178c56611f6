"""What hosts run: `python -I -S hook_entry.py HOST`. Installed launchers record this path: keep it."""

import gc
import os
import sys


def run(arguments: list[str]) -> None:
    """Answer a hook, and end the process with 0 whatever happens: hosts read other codes as a refusal."""
    gc.disable()  # The process lives for milliseconds, so collecting would free nothing worth the time.
    try:
        sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
        from lessonbook.cli import hook_scripts
        from lessonbook.cli.commands.hook import answer

        if arguments[:1] == ["--script"]:
            hook_scripts.run(*arguments[1:])
        else:
            answer(arguments)
    finally:
        os._exit(0)  # Interpreter shutdown would cost a tenth of the time.


if __name__ == "__main__":
    run(sys.argv[1:])
