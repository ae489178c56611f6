#!/bin/sh
# Write memory-export.md and status.json in the learning root. --root and --learning-root are passed on.
set -eu

scripts=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
if [ -n "${SELF_IMPROVING_SKILL_DIR:-}" ]; then
  scripts=$SELF_IMPROVING_SKILL_DIR/scripts
fi
cli=${SELF_IMPROVING_LEARNINGS_CLI:-$scripts/learnings.py}

if [ ! -f "$cli" ]; then
  echo "error: $cli does not exist; check SELF_IMPROVING_LEARNINGS_CLI and SELF_IMPROVING_SKILL_DIR" >&2
  exit 1
fi
if ! python=$(command -v python3 || command -v python); then
  echo "error: Python 3.9 or newer is needed, and neither python3 nor python is on PATH" >&2
  exit 1
fi
exec "$python" "$cli" export --snapshot "$@"
