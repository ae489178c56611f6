#!/bin/sh
# error-detector.sh [HOST] < PAYLOAD     answers the hook that follows a tool call
# error-detector.sh TYPE [DETAIL] [KEY]  logs an error
name=error-detector
case $0 in */*) folder=${0%/*} ;; *) folder=. ;; esac
[ -r "$folder/run.sh" ] || exit 0
# shellcheck source-path=SCRIPTDIR
. "$folder/run.sh"
