"""What hosts run: `python -I -S hook_entry.py HOST`. It is `learnings hook HOST`, only quicker."""

import os
import sys

if __name__ == "__main__":
    try:
        sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
        from lessonbook.cli.commands.hook import answer

        answer(sys.argv[1:])
    finally:
        os._exit(0)
