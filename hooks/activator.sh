#!/bin/sh
# activator.sh [HOST] < PAYLOAD   answers a session-start or prompt hook
# activator.sh [CONTEXT]          prints the five hottest pattern keys
name=activator
case $0 in */*) folder=${0%/*} ;; *) folder=. ;; esac
[ -r "$folder/run.sh" ] || exit 0
# shellcheck source-path=SCRIPTDIR
. "$folder/run.sh"
