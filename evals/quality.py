"""Print the quality table: python3 evals/quality.py [DATA_FOLDER] [--only PART].

DATA_FOLDER holds third-party/turns.jsonl and third-party/failures.jsonl, which this repository does not
carry. Without it only the model-written cases in evals/data are scored.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from importlib import import_module

PARTS = ("turns", "failures", "recall", "guard")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", nargs="?")
    parser.add_argument("--only", choices=PARTS)
    arguments = parser.parse_args()
    print("| Task | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
        try:
            for part in [arguments.only] if arguments.only else PARTS:
                for task, result in import_module(f"quality_{part}").rows(arguments.data_folder):
                    print(f"| {task} | {result} |", flush=True)
        except OSError as error:
            parser.exit(1, f"Cannot read {error.filename}: {error.strerror}.\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
