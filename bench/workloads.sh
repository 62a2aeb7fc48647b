#!/usr/bin/env bash
# Builds and records the workloads of the main job's benchmark. Keeps whatever is there already.
# Needs perf, g++, and Debian's fonts-dejavu-core, libc6-dbg and openjdk-17-dbg.
set -euo pipefail
. "$(dirname "$0")/common.sh"

fetch_crate ripgrep 14.1.1
if [ ! -x "$work/rg" ]; then
    # An empty [workspace] keeps Cargo from looking for one in the folders above.
    grep -q '^\[workspace\]' "$work/ripgrep/Cargo.toml" || echo '[workspace]' >>"$work/ripgrep/Cargo.toml"
    (cd "$work/ripgrep" &&
        CARGO_PROFILE_RELEASE_DEBUG=2 RUSTFLAGS=-Cforce-frame-pointers=yes cargo build --quiet --release)
    cp "$work/ripgrep/target/release/rg" "$work/rg"
fi

fetch_crate harfbuzz-sys 0.6.1
harfbuzz=$work/harfbuzz-sys/harfbuzz/src
if [ ! -x "$work/shape" ]; then
    mkdir -p "$work/shape.objects"
    (cd "$work/shape.objects" &&
        { sed -n "s|^#include \"\(.*\.cc\)\"|$harfbuzz/\1|p" "$harfbuzz/harfbuzz.cc"; echo "$root/bench/shape.cc"; } |
        xargs -P "${JOBS:-$(nproc)}" -n 1 g++ -c -O2 -g -fno-omit-frame-pointer -I"$harfbuzz" &&
        g++ ./*.o -o "$work/shape")
fi

# Each takes the seconds of CPU time to run for.
shape=("$work/shape" /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf /usr/share/common-licenses/GPL-3)
search=(bash -c 'ulimit -t "$2"; "$0" -j1 --no-config -n -i -e "\b\w+_(t|ptr)\s*\(" -e "[a-f0-9]{6,}" $(yes "$1" | head -n 5000) || true'
    "$work/rg" "$harfbuzz")

record cpp-g.data -c 25000 -g -- "${shape[@]}" 10.3
record cpp-g-tenth.data -c 25000 -g -- "${shape[@]}" 1.03
record cpp-dwarf.data -c 250000 --call-graph dwarf -- "${shape[@]}" 10.1
record cpp-dwarf-tenth.data -c 250000 --call-graph dwarf -- "${shape[@]}" 1.01
record rg-g.data -c 25000 -g -- "${search[@]}" 10
record rg-dwarf.data -c 250000 --call-graph dwarf -- "${search[@]}" 10
record cpp-g-small.data -c 250000 -g -- "${shape[@]}" 2

# Many short processes, with half of their time in the kernel.
record rg-script.data -c 25000 -g -- bash -c 'for run in $(seq 24); do "$0" -j1 --no-config -c "word$run" /usr/include /usr/share/doc /usr/share/perl || true; done' "$work/rg"

# HotSpot, with openjdk-17-dbg, is the binary with several hundred MB of debug info.
record jvm-g.data -c 100000 -g -- /usr/lib/jvm/java-17-openjdk-"$(dpkg --print-architecture)"/bin/jdeps \
    -J-XX:+PreserveFramePointer -v -m java.base
