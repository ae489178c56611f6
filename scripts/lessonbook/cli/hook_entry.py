"""What hosts run: `python -I -S hook_entry.py HOST`. It is `learnings hook HOST`, only quicker."""

import os
import sys

if __name__ == "__main__":
    # Python compiles this file on every run, so the work is in a module, whose bytecode is kept.
    try:
        sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
        from lessonbook.cli.code_cache import run_hook

        run_hook(sys.path[-1], sys.argv[1:])
    finally:
        os._exit(0)  # Taking the interpreter apart would cost a tenth of the time.
