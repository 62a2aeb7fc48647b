//! A chain of iterators. It does without `std` and cannot panic, so that its DWARF is small.

#![no_std]
#![no_main]

use core::hint::black_box;

#[inline(never)]
fn odd_squares(numbers: &[u32]) -> u32 {
    let odd = numbers.iter().filter(|number| *number % 2 == 1);
    odd.map(|number| black_box(*number).wrapping_mul(*number)).fold(0, u32::wrapping_add)
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    black_box(odd_squares(black_box(&[1, 2, 3])));
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
