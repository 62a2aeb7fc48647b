#!/usr/bin/env bash
# Attribution by probes against DWARF on one build of SQLite, and how near our block counts come
# to exact ones. Needs clang-19, lld-19, perf, valgrind and python3.
set -euo pipefail
source "$(dirname "$0")/pgo/sqlite.sh"
train probes -fpseudo-probe-for-profiling

# ten FLAGS...: one conversion is too short to time
ten() {
    for _ in {1..10}; do "$bin/perf-callgrind" train-probes.data "$@"; done
}
rm -f by-*.times
for _ in $(seq "${RUNS:-9}"); do
    cpu_seconds /dev/null ten >>by-dwarf.times
    cpu_seconds /dev/null ten --pseudo-probes >>by-probes.times
done
echo "CPU time of ten conversions (target: probes no slower than DWARF):"
summarise by-dwarf by-probes

if [[ ! -f exact.out ]]; then
    objcopy --strip-debug train-probes counted # Valgrind 3.19 cannot read clang's DWARF 5
    valgrind -q --tool=callgrind --dump-instr=yes --compress-pos=no --compress-strings=no \
        --callgrind-out-file=exact.part ./counted "${training[@]}" <"$script" >/dev/null
    mv exact.part exact.out
fi
convert() { "$bin/perf-callgrind" train-probes.data "$@" 2>errors.txt; }
convert --to bolt-yaml -o estimate.yaml
convert --to folded -o dwarf.folded
convert --to folded -o probes.folded --pseudo-probes
nm train-probes >symbols.txt
python3 "$root/bench/pgo/accuracy.py"
