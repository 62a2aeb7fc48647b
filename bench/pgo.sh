#!/usr/bin/env bash
# The run time of SQLite built plainly, with our sample profiles, and with clang's own counts.
# Needs clang-19, lld-19, llvm-19 and perf. The builds take about five minutes and are kept.
set -euo pipefail
source "$(dirname "$0")/pgo/sqlite.sh"

# with_our_profile NAME FLAGS...
with_our_profile() {
    train "$@"
    [[ -f $1.prof ]] || "$bin/perf-callgrind" "train-$1.data" --to llvm-profile -o "$1.prof"
    build "$1" -gline-tables-only "${@:2}" -fprofile-sample-use="$1.prof"
}

build plain
build train-instrumented -fprofile-generate
if [[ ! -f counts.profdata ]]; then
    LLVM_PROFILE_FILE=counts.profraw ./train-instrumented "${training[@]}" <"$script" >/dev/null
    llvm-profdata-19 merge counts.profraw -o counts.profdata
fi
build instrumented -fprofile-use=counts.profdata
with_our_profile probes -fpseudo-probe-for-profiling
with_our_profile lines -fdebug-info-for-profiling -funique-internal-linkage-names

# The same statements as in training, on other rows. Taking turns spreads any noise evenly.
builds=(plain probes lines instrumented)
rm -f -- *.times
for _ in $(seq "${RUNS:-11}"); do
    for name in "${builds[@]}"; do
        cpu_seconds "$name.result" "./$name" 150000 11 <"$script" >>"$name.times"
        cmp plain.result "$name.result"
    done
done
echo "CPU time of SQLite, ${RUNS:-11} runs each:"
summarise "${builds[@]}"
