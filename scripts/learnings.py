#!/usr/bin/env python3
"""Lessonbook's command line. Run it with --help."""

import sys

from lessonbook.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
