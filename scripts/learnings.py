#!/usr/bin/env python3
"""Lessonbook's command line. Run it with --help."""

import os
import sys

# In a wheel this file lies inside the package, and agents run it with a Python that may not know the wheel.
if sys.path[0].endswith(os.path.join("lessonbook", "bundled", "scripts")):
    sys.path.append(os.path.normpath(os.path.join(sys.path[0], "..", "..", "..")))

if __name__ == "__main__":
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from lessonbook.cli.hook_entry import run

        run(sys.argv[2:])
    from lessonbook.cli.main import main

    sys.exit(main())
