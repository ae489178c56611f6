#!/usr/bin/env python3
"""List lessons that recent daily notes mention and the store lacks. Run it with --help."""

import sys

from lessonbook.cli.audits import learning_audit

if __name__ == "__main__":
    sys.exit(learning_audit())
