#!/usr/bin/env bash
# The page beside speedscope. Needs what workloads.sh needs, and valgrind, hyperfine, Node and Chromium.
set -euo pipefail
. "$(dirname "$0")/common.sh"
"$root/bench/workloads.sh"
profile_python
cd "$work"

[ -d "$root/page/node_modules" ] || npm --prefix "$root/page" ci --silent
[ -d speedscope ] || npm install --silent --prefix speedscope speedscope@1.25.0
clock=(node "$root/page/tools/bench.js")

# page PROFILE: makes the profile's page, and times the making, the loading and each click.
page() {
    hyperfine -N --style none --warmup 1 --runs 5 --export-csv times.csv \
        "$bin/callgrind-view $1 -o $1.html" 2>/dev/null
    awk -F, -v profile="$1" -v bytes="$(stat -c %s "$1.html")" \
        'NR == 2 { printf "%s: made in %.2f s, %.1f MB\n", profile, $4, bytes / 1e6 }' times.csv
    "${clock[@]}" page "$1.html"
}

"$bin/perf-callgrind" rg-g.data -o rg.callgrind 2>/dev/null
page rg.callgrind
"$bin/callgrind-export" rg.callgrind --to folded -o rg.folded
"${clock[@]}" speedscope speedscope/node_modules/speedscope rg.folded

page python.callgrind
