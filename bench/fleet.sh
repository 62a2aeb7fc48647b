#!/usr/bin/env bash
# The recipe for many machines, from recordings to one profile with a label for each host:
# fleet.sh [RECORDINGS], by default 1,000. Needs perf, g++, jq, GNU parallel and GNU time.
set -euo pipefail
source "$(dirname "$0")/common.sh"
hosts=${1:-1000}
PATH=$bin:$PATH

# Hosts share a few real recordings of half a second each, since making 1,000 would take too long.
distinct=10
[ -f "$work/containers" ] ||
    g++ -O2 -g -fno-omit-frame-pointer "$root/tests/programs/convert/containers.cc" -o "$work/containers"
for run in $(seq $distinct); do
    record "containers-$run.data" -g "$work/containers" 1000
done

rm -rf "$work/machines"
mkdir -p "$work/machines"/{fleet,builds}
cd "$work/machines"
cp ../containers builds
for host in $(seq "$hosts"); do
    ln "../containers-$((host % distinct + 1)).data" "fleet/web-$host.data"
done

# The commands are taken from the manual, so that this measures what it tells people to run.
sed -n '/^mkdir hosts partial$/,/^```$/p' "$root/docs/recipes.md" | sed '$d' >recipe.sh
/usr/bin/time -f '%e %U %S %M' -o time bash -euo pipefail recipe.sh 2>messages ||
    { tail messages >&2; exit 1; }

labelled=$(callgrind-report fleet.out --by label:host --json | jq '.labels | length')
[ "$labelled" = "$hosts" ] || { echo "the result has $labelled hosts" >&2; exit 1; }
samples=$(callgrind-report fleet.out --json --show all | jq .totals.Samples)
/usr/bin/time -f '%e %M' -o report-time callgrind-report fleet.out --label host=web-1 >/dev/null

read -r wall user system memory <time
awk "BEGIN {
    printf \"%d recordings, %d samples, on $(nproc) cores: %.1f s, %.1f recordings/s\n\", $hosts, $samples, $wall, $hosts / $wall
    printf \"%.1f s CPU, and %.0f MB in the largest process\n\", $user + $system, $memory / 1024
    printf \"The result has %.1f MB\n\", $(stat -c %s fleet.out) / 1e6
}"
awk '{ printf "A report on one host takes %.2f s and %.0f MB\n", $1, $2 / 1024 }' report-time
