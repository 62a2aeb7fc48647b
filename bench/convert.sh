#!/usr/bin/env bash
# The main job beside its peers. Needs hyperfine, GNU time, and samply 0.13.1 (or $SAMPLY).
# `convert.sh perf` adds `perf script --inline`, which takes minutes.
set -euo pipefail
. "$(dirname "$0")/common.sh"
"$root/bench/workloads.sh"
cd "$work"

# Peak megabytes of heap, as glibc counts them, and of resident memory.
heap() { LD_PRELOAD=libmemusage.so "$@" 2>&1 >/dev/null | sed -n 's/.*heap peak: \([0-9]*\).*/\1/p' | awk '{ print $1 / 1e6 }'; }
resident() { /usr/bin/time -f %M "$@" 2>&1 >/dev/null | awk 'END { print $1 / 1e3 }'; }

# The benchmark has a cache of its own, and "cold" is the time without one.
export XDG_CACHE_HOME=$work/cache
names=(cpp-g rg-g rg-script cpp-dwarf rg-dwarf cpp-g-tenth cpp-g-small cpp-dwarf-tenth jvm-g)
ratio() { awk "BEGIN { print $1 / $2 }"; }
megabytes() { ratio "$(stat -c %s "$1")" 1e6; }

printf '%-16s %8s %6s %8s %8s %6s %8s %6s %8s %8s\n' \
    recording samples MB samply/s warm/s ratio cold/s ratio heap/MB rss/MB
for name in "${names[@]}"; do
    convert=("$bin/perf-callgrind" "$name.data")
    samples=$("${convert[@]}" 2>/dev/null | awk '/^totals:/ { print $3 }')
    samply=$(median 9 "${SAMPLY:-samply} import --save-only -o samply.json $name.data")
    warm=$(median 21 "${convert[*]} -o ours.out")
    cold=$(median 9 "${convert[*]} -o ours.out --no-cache")
    printf '%-16s %8d %6.0f %8.3f %8.3f %6.1f %8.3f %6.1f %8.0f %8.0f\n' \
        "$name" "$samples" "$(megabytes "$name.data")" "$samply" \
        "$warm" "$(ratio "$samply" "$warm")" "$cold" "$(ratio "$samply" "$cold")" \
        "$(heap "${convert[@]}")" "$(resident "${convert[@]}")"
done

printf '\n%-16s %8s %26s\n' recording file/MB 'times that of --no-stacks'
for name in "${names[@]}"; do
    with=$(median 21 "$bin/perf-callgrind $name.data -o ours.out")
    without=$(median 21 "$bin/perf-callgrind $name.data -o graph.out --no-stacks")
    printf '%-16s %8.1f %8.2f size %8.2f time\n' "$name" "$(megabytes ours.out)" \
        "$(ratio "$(megabytes ours.out)" "$(megabytes graph.out)")" "$(ratio "$with" "$without")"
done

if [ "${1:-}" = perf ]; then
    for name in cpp-g rg-g cpp-dwarf rg-dwarf; do
        printf '%-16s perf script --inline %6.1f s\n' "$name" "$(median 1 "perf script --inline -i $name.data")"
    done
fi
