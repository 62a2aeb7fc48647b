#!/bin/bash
# How well callgrind-diff tells change from noise in real recordings, and how long it takes.
# Needs g++, perf and jq.
set -euo pipefail
. "$(dirname "$0")/common.sh"
mkdir -p "$work/diff"
cd "$work/diff"

# profile NAME COMMAND...: records a command into NAME.out.
profile() {
    record "diff/$1.data" -g -- "${@:2}"
    "$bin/perf-callgrind" "$1.data" -o "$1.out" 2>/dev/null
}

# flagged ARGS...: the names of the functions that a comparison calls significant.
flagged() {
    "$bin/callgrind-diff" "$@" --json | jq -r '.functions[] | select(.significant) | .name'
}

samples() { "$bin/callgrind-report" "$1" --json | jq .totals.Samples; }

flags=(-O2 -g -fno-omit-frame-pointer)
[ -f containers ] || g++ "${flags[@]}" "$root/tests/programs/convert/containers.cc" -o containers
for run in $(seq 10); do profile "same-$run" ./containers 400; done
echo "Ten recordings of one binary, with $(samples same-1.out) samples in the first, in all 45 pairs:"
for old in $(seq 9); do
    for new in $(seq $((old + 1)) 10); do flagged "same-$old.out" "same-$new.out" | wc -l; done
done | awk '{ clean += $1 == 0; if ($1 > most) most = $1 }
    END { printf "  %d pairs flag nothing, and none flags more than %d functions\n", clean, most }'

flags+=(-static -nostdlib -fno-stack-protector "$root/tests/programs/diff/prices.cc")
echo '25% more in audit, which has 3% of the cost, from six runs a side:'
for rounds in 10000 20000; do
    g++ "${flags[@]}" -DROUNDS=$rounds -o prices-old
    g++ "${flags[@]}" -DROUNDS=$rounds -DEXTRA=25 -o prices-new
    for trial in "$rounds"-{1,2,3}; do
        for run in $(seq 6); do
            for side in old new; do profile "$side-$trial-$run" "./prices-$side"; done
        done
        found=$(flagged --old old-"$trial"-?.out --new new-"$trial"-?.out | paste -sd ' ')
        echo "  $(samples "old-$trial-1.out") samples a run: ${found:-nothing}"
    done
done

TIMEFORMAT='  %U s user, %S s system'
echo 'Comparing five runs a side of the first binary:'
time "$bin/callgrind-diff" --old same-[1-5].out --new same-{6,7,8,9,10}.out >/dev/null
