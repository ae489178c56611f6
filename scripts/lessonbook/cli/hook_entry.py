"""What hosts run: `python -I -S hook_entry.py HOST`. Installed launchers record this path: keep it."""

import gc
import os
import sys


def run(arguments: list[str]) -> None:
    """Answer a hook, and end the process with 0 whatever happens: hosts read other codes as a refusal."""
    gc.disable()  # The process lives for milliseconds, so collecting would free nothing worth the time.
    try:
        sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
        if arguments[:1] == ["--script"]:
            from lessonbook.cli.hook_scripts import run_script

            run_script(*arguments[1:])
        else:
            from lessonbook.cli.hook import answer

            answer(arguments)
    finally:
        os._exit(0)  # Interpreter shutdown would cost a tenth of the time.


if __name__ == "__main__":
    run(sys.argv[1:])
