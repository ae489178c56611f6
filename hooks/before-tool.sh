# shellcheck shell=sh
# Sourced before a tool call. If nothing could stop the call, it replies and exits, so that Python need not start.
# It cannot tell which workspace a call is in, so it answers only when all of them are unguarded.
# Whatever it cannot read or does not recognise counts as a guard.

# SQLite's application ID, bytes 68 to 71 of the file, is "Lb0\n" in a store with no guards (store/guards.py).
# It travels with the file through any restore or checkout. While a write-ahead log has data, it may be stale.
has_no_guards() {
  [ ! -s "$1-wal" ] && [ -f "$1" ] || return 1
  for _ in 1 2 3 4; do # An earlier byte may happen to be a newline.
    IFS= read -r start || return 1
    case $start in *Lb0) return 0 ;; *Lb1) return 1 ;; esac
  done < "$1"
  return 1
}

# Takes our configuration folder and data folder. Standard input is the list that guard/shortcut.py writes.
is_unguarded() {
  [ -z "${LESSONBOOK_BLOCK_TOOLS-}${KHWARIZMI_BLOCK_TOOLS-}" ] || return 1
  [ -z "${SELF_IMPROVING_LEARNING_ROOT-}${SELF_IMPROVING_LEARNING_DIR-}" ] || return 1
  for policy in "$1/policy.json" "$1"/policies/*.json "$1"/policies/.*.json; do
    [ ! -e "$policy" ] && [ ! -L "$policy" ] || return 1
  done
  read -r settings && [ "$settings" = "guard settings off" ] || return 1
  while IFS= read -r store && [ -n "$store" ]; do
    has_no_guards "$store" || return 1
  done
  # Stores kept outside their project, and the copies whose guards hold if a store is lost or swapped.
  for store in "$2"/projects/*/learning/memory_tree/chunks.db "$2"/projects/*/backups/recent.db; do
    [ ! -e "$store" ] || has_no_guards "$store" || return 1
  done
  # The plugin needs no configuration.
  if [ -e "$1/config.json" ]; then cmp -s - "$1/config.json"; else cmp -s - /dev/null; fi
}

case ${XDG_CONFIG_HOME-} in /*) config=$XDG_CONFIG_HOME ;; *) config=${HOME-}/.config ;; esac
case ${XDG_DATA_HOME-} in /*) data=$XDG_DATA_HOME ;; *) data=${HOME-}/.local/share ;; esac
case ${XDG_STATE_HOME-} in /*) stores=$XDG_STATE_HOME ;; *) stores=${HOME-}/.local/state ;; esac
stores=$stores/lessonbook/stores.txt
if [ -f "$stores" ] && is_unguarded "$config/lessonbook" "$data/lessonbook" 2>/dev/null < "$stores"; then
  # A host reports a hook that leaves its payload unread.
  if command -v timeout > /dev/null; then timeout 2 cat; else cat; fi > /dev/null
  echo '{}'
  exit 0
fi
