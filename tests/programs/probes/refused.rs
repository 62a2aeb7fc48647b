//! `mix` is too large for rustc to inline, unless a profile says that the call is hot.

macro_rules! steps {
    ($x:ident: $($shift:literal)*) => {
        $($x = ($x ^ ($x >> $shift)).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add($shift);)*
    };
}

fn mix(mut x: u64) -> u64 {
    steps!(x: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);
    x
}

#[inline(never)]
fn hot(turns: u64) -> u64 {
    let mut sum = 0_u64;
    for turn in 0..turns {
        sum = sum.wrapping_add(mix(sum.wrapping_add(turn)));
    }
    sum
}

fn main() {
    let turns = std::env::args().nth(1).and_then(|turns| turns.parse().ok());
    println!("{}", mix(hot(turns.unwrap_or(1000))));
}
