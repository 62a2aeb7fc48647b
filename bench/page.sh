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
    local seconds
    seconds=$(median 5 "$bin/callgrind-view $1 -o $1.html")
    awk -v profile="$1" -v seconds="$seconds" -v bytes="$(stat -c %s "$1.html")" \
        'BEGIN { printf "%s: made in %.2f s, %.1f MB\n", profile, seconds, bytes / 1e6 }'
    "${clock[@]}" page "$1.html"
}

"$bin/perf-callgrind" rg-g.data -o rg.callgrind 2>/dev/null
page rg.callgrind
"$bin/callgrind-export" rg.callgrind --to folded -o rg.folded
"${clock[@]}" speedscope speedscope/node_modules/speedscope rg.folded

page python.callgrind
