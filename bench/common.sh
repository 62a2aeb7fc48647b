# What the benchmark scripts share. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
bin=${BIN_DIR:-$root/target/release}
work=${BENCH_DIR:-$root/target/bench}
mkdir -p "$work"
work=$(cd "$work" && pwd)

# fetch_crate NAME VERSION: unpacks a crate's source in $work/NAME.
fetch_crate() {
    [ -d "$work/$1" ] && return
    (cd "$work" && cargo info --quiet "$1@$2" >/dev/null)
    tar -xzf "$(ls "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$1-$2.crate" | head -n 1)" -C "$work"
    mv "$work/$1-$2" "$work/$1"
}

# record FILE ARGS...: runs `perf record ARGS...` into $work/FILE, unless that exists.
record() {
    local file=$work/$1
    shift
    [ -f "$file" ] && return
    perf record --quiet -N -m 4096 -e cpu-clock -o "$file.part" "$@" >/dev/null
    mv "$file.part" "$file"
}

# profile_python: makes $work/python.callgrind, a Valgrind profile of 50 MB, unless that exists.
profile_python() {
    [ -f "$work/python.callgrind" ] && return
    PYTHONHASHSEED=0 valgrind --quiet --tool=callgrind --callgrind-out-file="$work/python.part" \
        --dump-instr=yes --collect-jumps=yes --cache-sim=yes --separate-callers=6 /usr/bin/python3 -c '
import argparse, asyncio, csv, decimal, difflib, email.parser, json, logging, pydoc, re, sqlite3, unittest, xml.dom.minidom
json.loads(json.dumps([{"n": n, "s": str(decimal.Decimal(n) / 7)} for n in range(2000)]))'
    mv "$work/python.part" "$work/python.callgrind"
}

# median RUNS COMMAND: the median wall time in seconds, with a warm cache.
median() {
    hyperfine -N --style none --warmup $(($1 > 1)) --runs "$1" --export-csv times.csv "$2" 2>/dev/null || return
    awk -F, 'NR == 2 { print $(NF - 4) }' times.csv
}
