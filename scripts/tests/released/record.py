"""Record the snapshots in this folder from a checkout of a release.

    PYTHONPATH=CHECKOUT/scripts:scripts/tests python3 -m released.record [NAME...]

Run it to pin a new release, or after adding to an observer, and never to make a failing test pass.
"""

import json
import sys
import tempfile

from released.observe import HERE, OBSERVERS, User


def main(names):
    for name in names or OBSERVERS:
        with tempfile.TemporaryDirectory() as folder, User(folder) as user:
            found = OBSERVERS[name](user)
        rows = (json.dumps(row, separators=(",", ":")) + "\n" for row in found.items())
        (HERE / "snapshots" / f"{name}.jsonl").write_text("".join(rows))


if __name__ == "__main__":
    main(sys.argv[1:])
