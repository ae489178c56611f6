#!/usr/bin/env python3
"""Lessonbook's command line. Run it with --help."""

import os
import sys

# In a wheel this file lies inside the package, and agents run it with a Python that may not know the wheel.
if sys.path[0].endswith(os.path.join("lessonbook", "bundled", "scripts")):
    sys.path.append(os.path.normpath(os.path.join(sys.path[0], "..", "..", "..")))

from lessonbook.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
