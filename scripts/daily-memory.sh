#!/bin/sh
# Create memory/, run the collector, and print where the day's note goes and its outline.
# It writes no note; `learnings digest` does.
set -eu

usage="usage: daily-memory.sh [--root DIR] [--date YYYY-MM-DD] [--collector COMMAND]"
value_due=
for word; do
  if [ -n "$value_due" ]; then
    value_due=
    continue
  fi
  case $word in
    --root | --learning-root | --date | --collector) value_due=$word ;;
    --root=* | --learning-root=* | --date=* | --collector=*) ;;
    -h | --help) echo "$usage" && exit 0 ;;
    *) printf 'error: unknown argument %s\n%s\n' "$word" "$usage" >&2 && exit 1 ;;
  esac
done
if [ -n "$value_due" ]; then
  printf 'error: %s needs a value\n%s\n' "$value_due" "$usage" >&2
  exit 1
fi

skill=${SELF_IMPROVING_SKILL_DIR:-$(dirname -- "$0")/..}
cli=${SELF_IMPROVING_LEARNINGS_CLI:-$skill/scripts/learnings.py}
exec python3 "$cli" digest --outline "$@"
