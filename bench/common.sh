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
