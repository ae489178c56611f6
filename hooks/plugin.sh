#!/bin/sh
# plugin.sh [before-tool] < PAYLOAD   answers a hook of the plugin, in whichever host loaded it
folder=${0%/*}
# All three hosts set CLAUDE_PLUGIN_ROOT. Only Codex and Copilot CLI give PLUGIN_ROOT the same value.
if [ "${PLUGIN_ROOT:-unset}" != "${CLAUDE_PLUGIN_ROOT-}" ]; then
  host=claude-code
elif [ -n "${COPILOT_CLI-}" ]; then
  host=copilot-cli
else
  host=codex
fi
start_python() {
  python=$(command -v python3 || command -v python) || exit 0
  exec "$python" -I -S "$folder/../scripts/lessonbook/cli/hook_entry.py" "$host" --plugin
}
# shellcheck source-path=SCRIPTDIR
[ "${1-}" = before-tool ] && . "$folder/before-tool.sh"
start_python
