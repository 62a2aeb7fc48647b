#!/usr/bin/env bash
# callgrind-import beside `jfr print --json` and `node --prof-process`.
# Needs a JDK, node and hyperfine.
set -euo pipefail
source "$(dirname "$0")/common.sh"

# compare FILE PEER...: times both on FILE, and prints their CPU time and the ratio.
compare() {
    local file=$1
    shift
    hyperfine --shell=none --style=none --runs 3 --export-csv "$work/import.csv" \
        -n callgrind-import "'$bin/callgrind-import' '$file'" -n "$1" "$* '$file'" 2>/dev/null
    awk -F, -v bytes="$(stat -c %s "$file")" '
        NR > 1 {
            cpu[NR] = $5 + $6
            printf "  %-18s %7.3f s wall %7.3f s CPU %8.1f MB/s\n", $1, $2, cpu[NR], bytes / 1e6 / cpu[NR]
        }
        END { printf "  %.1f MB: %.0f times less CPU time\n", bytes / 1e6, cpu[3] / cpu[2] }
    ' "$work/import.csv"
}

echo "JFR: javac for 20 s, sampled every millisecond (target: 5 times as fast)"
if [ ! -f "$work/javac.jfr" ]; then
    java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints \
        "-XX:StartFlightRecording:filename=$work/javac.jfr,settings=profile,+jdk.ExecutionSample#period=1ms" \
        "$root/bench/import/Compile.java" 20 "$root/tests/programs/import/Chain.java" "$work/classes" >/dev/null
fi
compare "$work/javac.jfr" jfr print --json --stack-depth 64 --events jdk.ExecutionSample

echo "V8 log: 12,000 generated functions, with moves and reused addresses (target: 100 MB/s)"
if [ ! -f "$work/churn.log" ]; then
    node --expose-gc --prof --prof-sampling-interval=200 --log-source-position --log-source-code \
        --no-logfile-per-isolate --logfile="$work/churn.log" "$root/bench/import/churn.js" 60
fi
compare "$work/churn.log" node --prof-process
