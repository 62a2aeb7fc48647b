// A call that stays, for the reason that the configuration chooses.
use std::hint::black_box;

macro_rules! steps {
    ($x:ident: $($shift:literal)+) => {$( $x = black_box($x.wrapping_mul(2654435761) ^ $x >> $shift); )+};
}

#[cfg_attr(never, inline(never))]
#[cfg_attr(always, inline(always))]
fn mix(mut x: u32) -> u32 {
    if cfg!(large) && x & 1 == 0 {
        steps!(x: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30);
    }
    x.wrapping_mul(3)
}

fn main() {
    let mut sum = 0;
    for i in 0..black_box(40000) {
        sum ^= mix(black_box(i | u32::from(i % 64 != 0)));
        sum ^= mix(black_box(sum | u32::from(i % 64 != 0)));
    }
    black_box(sum);
}
