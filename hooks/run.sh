# shellcheck shell=sh
# Sourced by the scripts beside it, which set $folder and $name. It exits 0 even when Python or the package is gone.
entry=${folder:?}/../scripts/lessonbook/cli/hook_entry.py
if [ -r "$entry" ] && python=$(command -v python3 || command -v python); then
  "$python" -I -S "$entry" --script "${name:?}" "$@"
fi
exit 0
