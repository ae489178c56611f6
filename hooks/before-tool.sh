# shellcheck shell=sh
# Sourced before a tool call. If nothing could stop the call, it replies and exits, so that Python need not start.
# The caller defines `start_python`, for when the payload has been read and Python is needed after all.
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

# Standard input is a list that guard/shortcut.py writes.
meets_list() {
  [ -z "${LESSONBOOK_BLOCK_TOOLS-}${KHWARIZMI_BLOCK_TOOLS-}" ] || return 1
  [ -z "${SELF_IMPROVING_LEARNING_ROOT-}${SELF_IMPROVING_LEARNING_DIR-}" ] || return 1
  is_absent "$config/policy.json" || return 1
  while IFS= read -r line || return 1; do
    case $line in
      "store "*) has_no_guards "${line#* }" ;;
      "copy "*) is_absent "${line#* }" || has_no_guards "${line#* }" ;;
      "inode "*) case " $(ls -di .)" in *" ${line#* } .") ;; *) false ;; esac ;; # Another folder may have the path.
      "policy "*) is_absent "${line#* }" ;;
      "") break ;;
      *) false ;;
    esac || return 1
  done
  # The plugin needs no configuration.
  if [ -e "$config/config.json" ]; then cmp -s - "$config/config.json"; else cmp -s - /dev/null; fi
}

is_absent() { [ ! -e "$1" ] && [ ! -L "$1" ]; }

all_are_unguarded() {
  for policy in "$config"/policies/*.json "$config"/policies/.*.json; do
    is_absent "$policy" || return 1
  done
  # Stores kept outside their project, and the copies whose guards hold if a store is lost or swapped.
  for kept in "$data"/projects/* "$data"/projects/.*; do
    for store in "$kept/learning/memory_tree/chunks.db" "$kept/backups/recent.db"; do
      is_absent "$store" || has_no_guards "$store" || return 1
    done
  done
  meets_list < "$lists/stores.txt"
}

# Only at a project's top, since a subfolder may be another project. The variables name a session's project.
this_one_is_unguarded() {
  cd -P . && [ -z "${OPENCLAW_WORKSPACE-}" ] || return 1
  [ "${CLAUDE_PROJECT_DIR:-$PWD}" = "$PWD" ] && [ "${GEMINI_PROJECT_DIR:-$PWD}" = "$PWD" ] || return 1
  { IFS= read -r project && [ "$project" = "$PWD" ] && meets_list; } < "$lists/stores-${PWD##*/}.txt"
}

# Whether the payload's own "cwd", before any nested object, is this folder, and it lists no others.
call_is_here() {
  [ ${#payload} -le 20000 ] || return 1 # Patterns are slow on long text.
  before=${payload%%\"cwd\"*}
  case $before in *\{*\{*) return 1 ;; esac
  case ${payload#"$before"} in '"cwd":"'"$PWD"'"'* | '"cwd": "'"$PWD"'"'*) ;; *) return 1 ;; esac
  case $payload in *\"workspace_roots\"*) return 1 ;; esac
}

read_payload() { if command -v timeout > /dev/null; then timeout 2 cat; else cat; fi; }

case ${XDG_CONFIG_HOME-} in /*) config=$XDG_CONFIG_HOME ;; *) config=${HOME-}/.config ;; esac
case ${XDG_DATA_HOME-} in /*) data=$XDG_DATA_HOME ;; *) data=${HOME-}/.local/share ;; esac
case ${XDG_STATE_HOME-} in /*) lists=$XDG_STATE_HOME ;; *) lists=${HOME-}/.local/state ;; esac
config=$config/lessonbook data=$data/lessonbook lists=$lists/lessonbook
if all_are_unguarded 2>/dev/null; then
  read_payload > /dev/null # A host reports a hook that leaves its payload unread.
  echo '{}'
  exit 0
elif this_one_is_unguarded 2>/dev/null; then
  unset payload # Python could not start with a long one in its environment.
  payload=$(read_payload)
  if call_is_here; then echo '{}'; else printf '%s\n' "$payload" | start_python; fi
  exit 0
fi
