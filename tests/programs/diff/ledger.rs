//! Has a method, a generic function with two instances, and an `async fn`.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Waker};

struct Ledger(u64);

impl Ledger {
    #[inline(never)]
    fn post<T: Into<u64>>(&mut self, amount: T) {
        self.0 = black_box(self.0.wrapping_mul(3) + amount.into());
    }
}

#[inline(never)]
async fn settle(entries: u32) -> u64 {
    let mut ledger = Ledger(0);
    for entry in 0..entries {
        ledger.post(entry);
        ledger.post(entry as u8);
    }
    ledger.0
}

fn main() {
    let entries = 100 * std::env::args().count() as u32;
    let task = pin!(settle(entries));
    let _ = black_box(task.poll(&mut Context::from_waker(Waker::noop())));
}
