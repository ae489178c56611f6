#!/usr/bin/env python3
"""The candidate and promotion queues, for an agent that reads the conversation itself. Run it with --help."""

import sys

from lessonbook.cli.pipeline import main

if __name__ == "__main__":
    sys.exit(main())
