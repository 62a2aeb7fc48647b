#!/bin/bash
# How fast callgrind-why reads each kind of log, and how much of ripgrep's cost it explains.
# Needs g++, clang++-19, a JDK, node and perf.
set -euo pipefail
. "$(dirname "$0")/common.sh"
logs=$work/why
mkdir -p "$logs"
cd "$logs"

fetch_crate ripgrep 14.1.1
if [ ! -f rustc.txt ]; then
    grep -q '^\[workspace\]' "$work/ripgrep/Cargo.toml" || echo '[workspace]' >>"$work/ripgrep/Cargo.toml"
    (cd "$work/ripgrep" && CARGO_TARGET_DIR=$logs/target CARGO_PROFILE_RELEASE_DEBUG=2 \
        RUSTFLAGS='-Cforce-frame-pointers=yes -Cremark=inline' cargo build --release 2>"$logs/part")
    mv target/release/rg . && mv part rustc.txt && rm -r target
fi

fetch_crate harfbuzz-sys 0.6.1
unit=$work/harfbuzz-sys/harfbuzz/src/hb-ot-layout.cc
[ -f gcc.txt ] || g++ -c -O2 -g -fopt-info-inline-all=gcc.txt "$unit" -o unit.o
[ -f clang.yaml ] || clang++-19 -c -O2 -g -Rpass=inline -Rpass-missed=inline -foptimization-record-passes=inline \
    -foptimization-record-file=clang.yaml "$unit" -o unit.o 2>clang.txt

# The JITs' logs are short, so each is repeated up to 30 MB.
repeat() { for _ in $(seq $((30000000 / $(stat -c %s "$1") + 1))); do cat "$1"; done >"$2"; }
if [ ! -f v8.txt ]; then
    java -XX:+UnlockDiagnosticVMOptions -XX:+PrintCompilation -XX:+PrintInlining -XX:+LogCompilation \
        -XX:LogFile=once.xml -m jdk.compiler/com.sun.tools.javac.Main -d . "$root/tests/programs/why/Hot.java" >once
    repeat once hotspot.txt
    repeat once.xml hotspot.xml
    node --trace-turbo-inlining "$root/tests/programs/why/hot.js" 20000 >once
    # Each copy gets compilations of its own, by way of their addresses.
    repeat once /dev/stdout | awk '/^[0-9]+$/ { copy++; next } { sub(/ into 0x/, sprintf(" into 0x%x", copy)); print }' >v8.txt
fi

echo 'Reading a whole log and printing one tree (best CPU time of 5):'
TIMEFORMAT='%U %S'
for log in rustc.txt clang.txt gcc.txt hotspot.txt v8.txt hotspot.xml clang.yaml; do
    for _ in 1 2 3 4 5; do
        { time "$bin/callgrind-why" --decisions $log --top 1 </dev/null >/dev/null 2>&1; } 2>&1
    done | awk -v name=$log -v size="$(stat -c %s $log)" '
        NR == 1 || $1 + $2 < best { best = $1 + $2 }
        END { printf "  %-12s %6.1f MB %6.3f s %6.0f MB/s\n", name, size / 1e6, best, size / 1e6 / best }'
done

echo 'Explaining a profile of ripgrep:'
record why/rg.data -F 5000 --call-graph dwarf,16384 -- \
    "$logs/rg" -j1 -uu -n -i '\w+_(read|write)\b' /usr/include "$work/harfbuzz-sys"
"$bin/perf-callgrind" rg.data -o rg.callgrind
TIMEFORMAT='%U s user, %S s system'
time "$bin/callgrind-why" rg.callgrind --decisions rustc.txt --calls 2>/dev/null | tail -n 2
