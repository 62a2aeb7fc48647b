#!/usr/bin/env bash
# Valgrind's stacks and code size. Needs valgrind, python3, GNU time, hyperfine and cargo-bloat.
set -euo pipefail
. "$(dirname "$0")/common.sh"
"$root/bench/workloads.sh"
cd "$work"

# measure LABEL COMMAND...: a command that fails gets a line that says so.
measure() {
    /usr/bin/time -f "$1: %e s, %M kB" -o measured.txt "${@:2}" >/dev/null 2>&1 || true
    cat measured.txt
}

# count FILE COMMAND...
count() {
    [ -f "$1" ] && return
    PYTHONHASHSEED=0 valgrind --quiet --tool=callgrind --callgrind-out-file=contexts.part \
        --dump-instr=yes --separate-callers=100 "${@:2}" >/dev/null
    mv contexts.part "$1"
}
count rg.contexts ./rg -j1 --no-config -n -i -e '\b\w+_(t|ptr)\s*\(' harfbuzz-sys/harfbuzz/src
count python.contexts /usr/bin/python3 -c 'import asyncio, decimal, unittest, argparse, json, sqlite3'
for file in rg.contexts python.contexts; do
    echo "$file has $(($(stat -c %s $file) / 1000000)) MB."
    measure callgrind-inline "$bin/callgrind-inline" $file -o stacks.out
    measure "the same with --no-stacks" "$bin/callgrind-inline" $file --no-stacks -o graph.out
done

measure "the size of ripgrep" "$bin/callgrind-import" rg -o rg.size
measure "the same with --inline own" "$bin/callgrind-import" rg --inline own -o rg.size
cd ripgrep
export CARGO_PROFILE_RELEASE_DEBUG=2 RUSTFLAGS=-Cforce-frame-pointers=yes
echo "cargo bloat, with nothing to build: $(median 9 'cargo bloat --release') s"
