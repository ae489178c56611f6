#!/bin/sh
# Write WORKSPACE/skills/NAME/SKILL.md from the lessons that QUERY finds. An existing skill is kept.
set -eu

usage='usage: extract-skill.sh NAME [WORKSPACE] [QUERY]'
case ${1:-} in
  -h | --help) echo "$usage"; exit 0 ;;
  '') echo "$usage" >&2; exit 1 ;;
esac
if [ $# -gt 3 ]; then
  echo "$usage; put quotes around a QUERY of several words" >&2
  exit 2
fi
workspace=${2:-${OPENCLAW_WORKSPACE:-$HOME/.openclaw/workspace}}

skill=${SELF_IMPROVING_SKILL_DIR:-$(dirname -- "$0")/..}
cli=${SELF_IMPROVING_LEARNINGS_CLI:-$skill/scripts/learnings.py}
exec python3 "$cli" skill extract --root="$workspace" --skills-dir="$workspace/skills" -- "$1" "${3:-}"
