#!/usr/bin/env bash
# The time from a command to an answer, beside the peers. Needs hyperfine, samply 0.13.1 (or
# $SAMPLY) and cargo-flamegraph.
set -euo pipefail
. "$(dirname "$0")/common.sh"
mkdir -p "$work/fresh/src"
cd "$work/fresh"

printf '[package]\nname = "fresh"\nedition = "2021"\n[workspace]\n[profile.release]\ndebug = true\n' >Cargo.toml
cat >src/main.rs <<'RUST'
fn main() {
    let start = std::time::Instant::now();
    let mut counts = std::collections::HashMap::new();
    for number in 0..20_000_000_u64 {
        *counts.entry(format!("word{}", number % 1000)).or_insert(0) += 1;
    }
    std::hint::black_box(counts);
    let mut times = std::fs::File::options().create(true).append(true).open("own.txt").unwrap();
    std::io::Write::write_fmt(&mut times, format_args!("{}\n", start.elapsed().as_secs_f64())).unwrap();
}
RUST

# Nothing is left to build after the run that warms up.
printf '%-20s %10s %10s\n' tool program/s answer/s
while IFS='|' read -r name command; do
    rm -f own.txt
    answer=$(median 9 "$command") || { echo "$name refuses to record here"; continue; }
    printf '%-20s %10.2f %10.2f\n' "$name" "$(sort -n own.txt | sed -n 5p)" "$answer"
done <<COMMANDS
none|cargo run --release
inlinegrind run|$bin/inlinegrind run -- cargo run --release
samply record|${SAMPLY:-samply} record --save-only -o samply.json target/release/fresh
cargo flamegraph|cargo flamegraph
COMMANDS
