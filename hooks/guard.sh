#!/bin/sh
# guard.sh [HOST] < PAYLOAD  answers the hook that precedes a tool call
name=guard
case $0 in */*) folder=${0%/*} ;; *) folder=. ;; esac
[ -r "$folder/run.sh" ] || exit 0
# shellcheck source-path=SCRIPTDIR
. "$folder/run.sh"
