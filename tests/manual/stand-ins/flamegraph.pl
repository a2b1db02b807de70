#!/bin/sh
# Stands in for the flame graph script: its input must be call paths, each with a count.
exec awk '!/^[^ ].* [0-9]+$/ { wrong = 1 } END { exit wrong || NR == 0 }'
