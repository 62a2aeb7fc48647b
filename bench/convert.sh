#!/usr/bin/env bash
# The main job beside its peers. Needs hyperfine, GNU time, and samply 0.13.1 (or $SAMPLY).
# `convert.sh perf` adds `perf script --inline`, which takes minutes.
set -euo pipefail
. "$(dirname "$0")/common.sh"
"$root/bench/workloads.sh"
cd "$work"

# median RUNS COMMAND: the median wall time in seconds, with a warm cache.
median() {
    hyperfine -N --style none --warmup $(($1 > 1)) --runs "$1" --export-csv times.csv "$2" 2>/dev/null
    awk -F, 'NR == 2 { print $(NF - 4) }' times.csv
}

# Peak megabytes of heap, as glibc counts them, and of resident memory.
heap() { LD_PRELOAD=libmemusage.so "$@" 2>&1 >/dev/null | sed -n 's/.*heap peak: \([0-9]*\).*/\1/p' | awk '{ print $1 / 1e6 }'; }
resident() { /usr/bin/time -f %M "$@" 2>&1 >/dev/null | awk 'END { print $1 / 1e3 }'; }

printf '%-16s %8s %6s %8s %8s %6s %8s %8s\n' recording samples MB ours/s samply/s ratio heap/MB rss/MB
for name in cpp-g cpp-g-tenth rg-g rg-g-tenth cpp-dwarf cpp-dwarf-tenth rg-dwarf jvm-g; do
    convert=("$bin/perf-callgrind" "$name.data")
    samples=$("${convert[@]}" 2>/dev/null | awk '/^totals:/ { print $3 }')
    ours=$(median 15 "${convert[*]} -o ours.out")
    samply=$(median 5 "${SAMPLY:-samply} import --save-only -o samply.json $name.data")
    printf '%-16s %8d %6d %8.3f %8.3f %6.1f %8.1f %8.0f\n' "$name" "$samples" $(($(stat -c %s "$name.data") / 1000000)) \
        "$ours" "$samply" "$(awk "BEGIN { print $samply / $ours }")" "$(heap "${convert[@]}")" "$(resident "${convert[@]}")"
done

# Most of the JVM's time above goes to inflating its debug info. This is the time without that.
if [ ! -f inflated/libjvm.debug ]; then
    id=$(perf buildid-list -i jvm-g.data | awk '/libjvm/ { print $1 }')
    mkdir -p inflated
    objcopy --decompress-debug-sections "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" inflated/libjvm.debug
    mkdir -p "inflated/.build-id/${id:0:2}"
    ln -s ../../libjvm.debug "inflated/.build-id/${id:0:2}/${id:2}.debug"
fi
printf 'jvm-g with %d MB of uncompressed debug info: %.3f s\n' $(($(stat -c %s inflated/libjvm.debug) / 1000000)) \
    "$(median 5 "$bin/perf-callgrind jvm-g.data --binaries inflated -o ours.out")"

if [ "${1:-}" = perf ]; then
    for name in cpp-g rg-g cpp-dwarf rg-dwarf; do
        printf '%-16s perf script --inline %6.1f s\n' "$name" "$(median 1 "perf script --inline -i $name.data")"
    done
fi
