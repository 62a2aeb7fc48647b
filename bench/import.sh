#!/usr/bin/env bash
# The speed of each reader of callgrind-import, beside the format's own tool where there is one.
# Needs a JDK, node, npm, jq and hyperfine. The comparison with pprof needs go.
set -euo pipefail
source "$(dirname "$0")/common.sh"

# measure FILE FLAGS [PEER...]: prints the CPU time of importing FILE, and its ratio to that of PEER.
measure() {
    local file=$work/$1 flags=$2
    shift 2
    local commands=(-n callgrind-import "'$bin/callgrind-import' $flags '$file'")
    [ $# -eq 0 ] || commands+=(-n "${1##*/}" "$* '$file'")
    hyperfine --shell=none --style=none --runs 3 --export-csv "$work/import.csv" "${commands[@]}" 2>/dev/null
    awk -F, -v bytes="$(gzip -dcf "$file" | wc -c)" '
        NR > 1 {
            cpu[NR] = $5 + $6
            printf "  %-18s %7.3f s wall %7.3f s CPU %8.1f MB/s\n", $1, $2, cpu[NR], bytes / 1e6 / cpu[NR]
        }
        END {
            printf "  %.1f MB", bytes / 1e6
            print (NR > 2 ? sprintf(": %.1f times less CPU time", cpu[3] / cpu[2]) : "")
        }
    ' "$work/import.csv"
}

echo "JFR: javac for 20 s, sampled every millisecond, with its allocations (target: 5 times as fast)"
if [ ! -f "$work/javac.jfr" ]; then
    java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints \
        "-XX:StartFlightRecording:filename=$work/javac.jfr,settings=profile,+jdk.ExecutionSample#period=1ms" \
        "$root/bench/import/Compile.java" 20 "$root/tests/programs/import/Chain.java" "$work/classes" >/dev/null
fi
measure javac.jfr "" jfr print --json --stack-depth 64 --events jdk.ExecutionSample,jdk.ObjectAllocationSample

echo "Folded stacks: the same samples"
"$bin/callgrind-import" "$work/javac.jfr" --to folded -o "$work/javac.folded" 2>/dev/null
measure javac.folded ""

echo "pprof: the same samples and allocations, with threads and classes as labels"
"$bin/callgrind-import" "$work/javac.jfr" --to pprof -o "$work/javac.pprof" 2>/dev/null
if command -v go >/dev/null; then
    measure javac.pprof "" "$(go tool -n pprof)" -callgrind -nodefraction=0 -edgefraction=0 -symbolize=none
else
    measure javac.pprof ""
fi

echo "V8 log: 12,000 generated functions, with moves and reused addresses (target: 100 MB/s)"
if [ ! -f "$work/churn.log" ]; then
    node --expose-gc --prof --prof-sampling-interval=200 --log-source-position --log-source-code \
        --no-logfile-per-isolate --logfile="$work/churn.log" "$root/bench/import/churn.js" 60
fi
measure churn.log "" node --prof-process

# The other inputs are from TypeScript's compiler, which esbuild minifies, as it checks its own declarations.
if [ ! -f "$work/tsc/tsc.trace" ]; then
    mkdir -p "$work/tsc"
    (
        cd "$work/tsc"
        npm install --silent --prefix . typescript@5.9.3 esbuild@0.25.12
        lib=node_modules/typescript/lib
        npx esbuild $lib/_tsc.js --minify --sourcemap --platform=node --log-level=error --outfile=$lib/tsc.min.js
        check=($lib/tsc.min.js --noEmit --lib es2022,dom $lib/typescript.d.ts)
        node --cpu-prof --cpu-prof-interval=100 --cpu-prof-name=tsc.cpuprofile "${check[@]}"
        node --heap-prof --heap-prof-interval=1024 --heap-prof-name=tsc.heapprofile "${check[@]}"
        # Older versions of Node write no samples into a trace, so this wraps the CPU profile as DevTools would.
        jq -c '{ph: "P", id: "0x1", pid: 1, tid: 1, ts: .startTime} as $event | {traceEvents: [
            $event + {name: "Profile", args: {data: {startTime}}},
            $event + {name: "ProfileChunk", args: {data: {cpuProfile: {nodes, samples}, timeDeltas}}}
        ]}' tsc.cpuprofile >tsc.trace
    )
fi

echo ".cpuprofile: tsc, sampled every 0.1 ms"
measure tsc/tsc.cpuprofile --no-source-maps

echo "The same through a source map of $(du -m "$work/tsc/node_modules/typescript/lib/tsc.min.js.map" | cut -f 1) MB"
measure tsc/tsc.cpuprofile ""

echo ".heapprofile: tsc, sampled every KiB"
measure tsc/tsc.heapprofile --no-source-maps

echo "DevTools trace: tsc"
measure tsc/tsc.trace --no-source-maps
