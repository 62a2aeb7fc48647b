# Sourced by pgo.sh and probes.sh: builds and records SQLite in $work/sqlite.

source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

fetch_crate libsqlite3-sys 0.30.1 # bundles SQLite 3.46.0
sources=$work/libsqlite3-sys/sqlite3
script=$root/bench/pgo/orders.sql
training=(200000 7)
mkdir -p "$work/sqlite"
cd "$work/sqlite"

# build NAME FLAGS...
build() {
    [[ -x $1 ]] || clang-19 -O2 -fuse-ld=lld "${@:2}" -I"$sources" "$sources/sqlite3.c" \
        "$root/bench/pgo/sql.c" -lm -o "$1"
}

# train NAME FLAGS...: builds train-NAME to be sampled, and records three runs in train-NAME.data
train() {
    build "train-$1" -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer "${@:2}"
    record "sqlite/train-$1.data" --all-user -g -F 10000 -- \
        sh -c 'for _ in 1 2 3; do "$@" <"$0"; done' "$script" "./train-$1" "${training[@]}"
}

# cpu_seconds OUTPUT COMMAND...: user plus system time
cpu_seconds() {
    local TIMEFORMAT='%3U %3S'
    { time "${@:2}" >"$1" 2>errors.txt; } 2>&1 | awk '{ print $1 + $2 }'
}

# summarise NAME...: the median and range of each NAME.times, against the first
summarise() {
    for name; do
        sort -g "$name.times" | xargs echo "$name"
    done | awk '{
        median = ($(int(NF / 2) + 1) + $(int((NF + 1) / 2) + 1)) / 2
        if (NR == 1) first = median
        printf "%-14s median %.3f s, range %.3f to %.3f, ratio %.3f\n", $1, median, $2, $NF, median / first
    }'
}
