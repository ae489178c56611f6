"""What hosts run: `python -I -S hook_entry.py HOST`. Installed launchers record this path: keep it."""

import gc
import os
import sys


def run(arguments: list[str]) -> None:
    """Answer a hook, and end the process with 0 whatever happens: hosts read other codes as a refusal."""
    gc.disable()  # The process lives for milliseconds, so collecting would free nothing worth the time.
    try:
        package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        sys.path.append(os.path.dirname(package))
        if not os.access(package, os.W_OK):
            _keep_bytecode_in_users_cache()
        if arguments[:1] == ["--script"]:
            from lessonbook.cli.hook_scripts import run_script

            run_script(*arguments[1:])
        else:
            from lessonbook.session.hook import answer

            answer(arguments)
    finally:
        os._exit(0)  # Interpreter shutdown would cost a tenth of the time.


def _keep_bytecode_in_users_cache() -> None:
    """Do as `-X pycache_prefix` does, or Python would compile a read-only package at every call."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    base = base if os.path.isabs(base) else os.path.expanduser("~/.cache")
    if os.access(base if os.path.exists(base) else os.path.dirname(base), os.W_OK):
        sys.pycache_prefix = os.path.join(base, "lessonbook")


if __name__ == "__main__":
    run(sys.argv[1:])
