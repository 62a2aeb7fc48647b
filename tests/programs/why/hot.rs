//! A hot call to a function that is too large to inline, made from inlined code.

use std::hint::black_box;

macro_rules! rounds {
    ($x:ident: $($n:literal)*) => {
        $($x = ($x ^ ($x >> ($n % 29 + 3))).wrapping_mul(2654435761 + 2 * $n).wrapping_add($n);)*
    };
}

fn big(mut x: u32) -> u32 {
    rounds!(x: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29);
    rounds!(x: 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55);
    x
}

fn step(x: u32) -> u32 {
    big(x.rotate_left(5)).wrapping_add(1)
}

#[inline(never)]
fn forbidden(x: u32) -> u32 {
    x.wrapping_mul(x).wrapping_add(7)
}

#[inline(never)]
fn run(rounds: u32) -> u32 {
    let mut x = 1;
    for round in 0..rounds {
        x = step(x);
        if round % 4 == 0 {
            x = forbidden(x) ^ big(x);
        }
    }
    x
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(1000, |text| text.parse().expect("a number"));
    black_box(run(rounds));
}
