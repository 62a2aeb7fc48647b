//! Closures inside iterator chains, which is how Rust is inlined.

use std::collections::BTreeMap;
use std::hint::black_box;

fn collatz(mut n: u64) -> u32 {
    let mut steps = 0;
    while n != 1 {
        n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

#[inline(never)]
fn histogram(limit: u64) -> BTreeMap<u32, u64> {
    let mut counts = BTreeMap::new();
    (1..limit).filter(|n| n % 3 != 0).map(|n| collatz(n + 1)).for_each(|steps| {
        *counts.entry(steps).or_default() += 1;
    });
    counts
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).map_or(600, |text| text.parse().unwrap_or(1));
    for round in 0..rounds {
        black_box(histogram(black_box(3000 + round)));
    }
}
