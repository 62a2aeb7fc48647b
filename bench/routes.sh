#!/usr/bin/env bash
# The routes through perf script, and the memory that awkward recordings take.
# Needs perf, python3, GNU time and what workloads.sh needs.
set -euo pipefail
. "$(dirname "$0")/common.sh"
"$root/bench/workloads.sh"

# timed NAME COMMAND...: runs a command and leaves "wall CPU peak-KB" in $work/NAME.time.
timed() {
    local name=$1
    shift
    /usr/bin/time -o "$work/$name.raw" -f '%e %U %S %M' "$@" 2>/dev/null
    awk '{ print $1, $2 + $3, $4 }' "$work/$name.raw" >"$work/$name.time"
}

for file in cpp-g.data rg-g.data; do
    script=(perf script -i "$work/$file")
    "${script[@]}" >/dev/null 2>&1
    timed alone "${script[@]}" >/dev/null
    timed producer "${script[@]}" | timed text "$bin/perf-callgrind" >/dev/null
    timed plugin "${script[@]}" --dlfilter "$bin/libcallgrind_dlfilter.so" >/dev/null
    paste "$work"/{alone,producer,text,plugin}.time | awk -v file="$file" '{
        printf "%s\n  perf script > /dev/null      %5.2f s wall %5.2f s CPU\n", file, $1, $2
        printf "  perf script | perf-callgrind %5.2f s wall %5.2f s CPU in perf, %.2f s in the converter", $7, $5, $8
        printf " (%.0f%% of perf in the pipe, %.0f%% of perf alone)\n", 100 * $8 / $5, 100 * $8 / $2
        printf "  perf script --dlfilter       %5.2f s wall %5.2f s CPU (%.1f times as fast)\n", $10, $11, $1 / $10
    }'
done

# Python is built without frame pointers, so its call chains are junk.
record junk.data -c 25000 -g -- python3 -c '
import json, re, time
while time.process_time() < 12.6:
    rows = json.loads(json.dumps([{"id": n, "name": str(n) * 3} for n in range(2000)]))
    sorted(re.sub("1+", "-", row["name"]) for row in rows)'

# The same kind of workload as a pipe, with its round markers (record type 68) taken out.
if [ ! -f "$work/no-rounds.data" ]; then
    perf record --quiet -N -m 4096 -e cpu-clock -c 25000 -g -o - -- sh -c '"$@" >/dev/null' sh \
        "$work/shape" /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf /usr/share/common-licenses/GPL-3 12.6 \
        >"$work/rounds.data"
    python3 - "$work/rounds.data" >"$work/no-rounds.part" <<'END'
import struct, sys
data = open(sys.argv[1], "rb").read()
sys.stdout.buffer.write(data[:16])
at = 16
while at < len(data):
    kind, _, size = struct.unpack_from("IHH", data, at)
    if kind != 68:
        sys.stdout.buffer.write(data[at:at + size])
    at += size
END
    mv "$work/no-rounds.part" "$work/no-rounds.data"
    rm "$work/rounds.data"
fi

# The limit on data makes a run fail if its heap passes 300 MB. The peak includes mapped files.
for file in junk.data no-rounds.data; do
    (
        ulimit -d $((300 * 1000 * 1000 / 1024))
        timed file "$bin/perf-callgrind" "$work/$file" >"$work/routes.out"
        cat "$work/$file" | timed pipe "$bin/perf-callgrind" >/dev/null
    )
    samples=$(awk '/^totals:/ { print $3 }' "$work/routes.out")
    paste "$work"/{file,pipe}.time | awk -v name="$file, $samples samples" '{
        printf "%s\n  as a file %5.2f s wall %4.0f MB at the peak\n", name, $1, $3 / 1000
        printf "  as a pipe %5.2f s wall %4.0f MB at the peak\n", $4, $6 / 1000
    }'
done

# Large buffers make perf's rounds large, and all records of a round wait for their turn together.
# A program that switches all the time shows that memory does not follow the number of waits.
record big-rounds.data -m 16384 -c 20000 --call-graph dwarf -- \
    "$work/shape" /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf /usr/share/common-licenses/GPL-3 "${BIG_SECONDS:-4}"
record switches.data -e context-switches/period=1/ --switch-events -g -- perf bench sched pipe -T -l 200000
for file in big-rounds.data switches.data; do
    timed file "$bin/perf-callgrind" "$work/$file" >/dev/null
    awk -v name="$file, $(($(stat -c %s "$work/$file") / 1000000)) MB" '{
        printf "%s\n  as a file %5.2f s wall %4.0f MB at the peak\n", name, $1, $3 / 1000
    }' "$work/file.time"
done
rm "$work/big-rounds.data"
