#!/bin/sh
# Save the output of OpenClaw's health checks in the learning root, and log an error if one fails.
# --root and --learning-root are passed on. It exits 0 whatever the checks say.
set -eu

skill=${SELF_IMPROVING_SKILL_DIR:-$(dirname -- "$0")/..}
cli=${SELF_IMPROVING_LEARNINGS_CLI:-$skill/scripts/learnings.py}
if ! command -v openclaw >/dev/null; then
  echo "[audit] openclaw is not on PATH, so nothing was checked"
  exit 0
fi
exec python3 "$cli" audit heavy --only health --host openclaw "$@"
