#!/usr/bin/env python3
"""List lessons that recent daily notes mention and the store lacks. Run it with --help."""

import sys

from lessonbook.cli.learning_audit import main

if __name__ == "__main__":
    sys.exit(main())
