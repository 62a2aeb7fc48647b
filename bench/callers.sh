#!/usr/bin/env bash
# How much of the cost of a command has the right caller when it is recorded with frame pointers.
# usage: callers.sh COMMAND...
#
# The truth is a recording with DWARF stacks. Each pair of a real function and its caller counts
# with the smaller of its shares in the two, so a second DWARF recording shows the best possible.
set -euo pipefail
. "$(dirname "$0")/common.sh"
name=callers-$(basename "$1")

record "$name-walked.data" -F 5000 -g -- "$@"
record "$name-truth.data" -F 5000 --call-graph dwarf,32768 -- "$@"
record "$name-again.data" -F 5000 --call-graph dwarf,32768 -- "$@"

pairs() {
    "$bin/perf-callgrind" "$work/$name-$1.data" --inline caller --fold 'object=kernel' --to folded 2>/dev/null |
        awk '{ cost = $NF; sub(/ [0-9]+$/, ""); n = split($0, f, ";"); sum[f[n - 1] ";" f[n]] += cost; all += cost }
             END { for (pair in sum) print sum[pair] / all "\t" pair }'
}
for other in walked again; do
    awk -F '\t' -v name="$other" 'NR == FNR { truth[$2] = $1; next } { right += $1 < truth[$2] ? $1 : truth[$2] }
        END { printf "%-7s %.1f%%\n", name, 100 * right }' <(pairs truth) <(pairs "$other")
done
