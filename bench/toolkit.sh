#!/usr/bin/env bash
# The callgrind toolkit and its views beside callgrind_annotate. Needs valgrind, gcc, python3, hyperfine,
# jq, GNU time, and the debug packages of Python and the C library.
set -euo pipefail
. "$(dirname "$0")/common.sh"
cd "$work"

profile_python
if [ ! -f imports.callgrind ]; then
    # Its few events and deep contexts make names, and not numbers, most of this file.
    PYTHONHASHSEED=0 valgrind --quiet --tool=callgrind --callgrind-out-file=python.part \
        --dump-instr=yes --separate-callers=12 /usr/bin/python3 -c 'import asyncio, decimal, unittest'
    mv python.part imports.callgrind
fi
# Each copy has functions of its own, so that the names grow tenfold along with the lines.
if [ ! -f python-tenfold.callgrind ]; then
    for copy in {0..9}; do
        LC_ALL=C sed "/^c\?fn=([0-9]*) /s/) /) copy$copy./" python.callgrind
    done >python.part
    mv python.part python-tenfold.callgrind
fi
# Ten runs of one program, each of them a hundred times.
if [ ! -f fleet/999.out ]; then
    mkdir -p fleet
    for run in {0..9}; do
        seq $((run * 500 + 100)) | valgrind --quiet --tool=callgrind --dump-instr=yes \
            --callgrind-out-file="fleet/00$run.out" sort -r >/dev/null
        for copy in {01..99}; do ln -f "fleet/00$run.out" "fleet/$copy$run.out"; done
    done
fi

# measure LABEL RUNS COMMAND...: prints and sets the median wall and mean CPU seconds, and peak MB.
measure() {
    local label=$1 runs=$2
    shift 2
    hyperfine -N --style none --runs "$runs" --export-csv times.csv --command-name run \
        "/usr/bin/time -f %M -o peak.txt ${*@Q}" 2>/dev/null
    read -r wall cpu < <(awk -F, 'NR == 2 { print $4, $5 + $6 }' times.csv)
    peak=$(awk '{ print $1 / 1000 }' peak.txt)
    printf '%-34s %8.3f s %8.3f s CPU %6.0f MB\n' "$label" "$wall" "$cpu" "$peak"
}

# compare TARGET WALL CPU PEAK: the last measurement, divided by an earlier one.
compare() {
    awk "BEGIN { printf \"    %.2f times the time, %.2f the CPU, %.2f the memory (%s)\n\",
        $wall / $2, $cpu / $3, $peak / $4, \"$1\" }"
}

for file in imports.callgrind python.callgrind; do
    echo "$file has $(($(stat -c %s $file) / 1000000)) MB."
    measure callgrind-report 15 "$bin/callgrind-report" $file
    report=("$wall" "$cpu" "$peak")
    measure callgrind_annotate 1 callgrind_annotate $file
    compare "at least 100 times the time and twice the memory" "${report[@]}"
done
measure "callgrind-report, tenfold" 5 "$bin/callgrind-report" python-tenfold.callgrind
compare "at most 12 times the time" "${report[@]}"
measure callgrind-fmt 5 "$bin/callgrind-fmt" python.callgrind
format=("$wall" "$cpu" "$peak")
measure callgrind-inline 1 "$bin/callgrind-inline" python.callgrind
measure "callgrind-inline --no-stacks" 5 "$bin/callgrind-inline" python.callgrind --no-stacks
compare "at most 3 times the time" "${format[@]}"

# The hottest function in the C library, which has debug info.
function=$("$bin/callgrind-report" python.callgrind --top 0 --json |
    jq -r 'first(.functions[] | select(.object // "" | contains("libc.so")) | .name)')
for view in --calls --source --asm --inlines; do
    measure "callgrind-report $view" 15 "$bin/callgrind-report" python.callgrind "$view" "$function"
    compare "at most 1.5 times the time" "${report[@]}"
done

measure "callgrind-merge of 10" 5 "$bin/callgrind-merge" fleet/00?.out
ten=("$wall" "$cpu" "$peak")
measure "callgrind-merge of 1,000" 1 "$bin/callgrind-merge" fleet/*.out
compare "about the same memory" "${ten[@]}"

# Inputs that would show a view to be quadratic, each at one size and at four times that.
namesakes() {
    awk -v n="$1" 'BEGIN { print "events: Ir"; for (i = 1; i <= n; i++) printf "fl=f%d.c\nfn=same\n1 %d\n", i, i }'
}
callees() {
    awk -v n="$1" 'BEGIN { print "positions: instr line\nevents: Ir\nfn=dispatch\n0x10 1 1"
        for (i = 1; i <= n; i++) printf "cfn=handler%d\ncalls=1 0x20 1\n0x10 1 1\n", i }'
}
copies() {
    {
        echo 'static volatile int sum; static inline __attribute__((always_inline)) void add(int k) { sum += k; }'
        echo 'int main(void) {'
        seq -f 'add(%g);' "$1"
        echo '}'
    } >"copies-$1.c"
    gcc -O1 -g "copies-$1.c" -o "copies-$1"
    valgrind --quiet --tool=callgrind --dump-instr=yes --callgrind-out-file=copies.part "./copies-$1"
    "$bin/callgrind-inline" copies.part
}
# scales INPUT SIZE FLAGS...
scales() {
    local input=$1 size=$2
    shift 2
    for n in $((size / 4)) "$size"; do
        [ -f "$input-$n.out" ] || "$input" "$n" >"$input-$n.out"
        small=("$wall" "$cpu" "$peak")
        measure "$1 of $n $input" 3 "$bin/callgrind-report" "$input-$n.out" "$@"
    done
    compare "about 4 times the time" "${small[@]}"
}
scales namesakes 50000 --source --top 0 --width 100
scales callees 100000 --asm dispatch --width 100
scales copies 8000 --asm add --json
