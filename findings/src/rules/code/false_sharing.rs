//! Threads that write different variables in one cache line.
//!
//! A profile has no data addresses. The code gives them in two cases: a global variable, and an
//! element of an array whose index stays the same throughout a thread's loop.

use std::collections::BTreeSet;

use machine::{Access, Linear, ValueId};

use crate::code::{HotLoop, Program};
use crate::{Finding, Kind};

const CACHE_LINE: i64 = 64;
/// The share of a loop's time that it has to wait for the variable.
const MIN_SHARE: f64 = 0.5;

const PAD: &str = "align each thread's variable to 64 bytes, or work on a local copy and store it once at the end";

/// A variable that a loop writes in each turn, and waits for.
struct Written<'l> {
    hot: &'l HotLoop<'l>,
    store: Access,
    address: &'l Linear<ValueId>,
}

pub(super) fn find<'l>(
    program: &Program<'_>,
    loops: impl Iterator<Item = &'l HotLoop<'l>>,
) -> Vec<Finding> {
    let written = Vec::from_iter(loops.filter(|hot| hot.is_own()).filter_map(written_by));
    let threads = |it: &Written<'_>| {
        let addresses =
            it.hot.operations.iter().map(|&operation| it.hot.listing.address(operation));
        program.threads.at(&Vec::from_iter(addresses))
    };
    let describe = |this: &Written<'_>| {
        let own = threads(this);
        let in_array = spacing(this).filter(|_| own.len() > 1).map(|bytes| {
            let count = own.len();
            format!("{count} threads each keep writing one element of an array, and its elements lie {bytes} bytes apart")
        });
        let beside_global = || {
            let others = written.iter().filter(|other| {
                let theirs = threads(other);
                let processes = BTreeSet::from_iter(own.union(&theirs).map(|it| it.process));
                !own.is_empty()
                    && !theirs.is_empty()
                    && own.is_disjoint(&theirs)
                    && processes.len() == 1
            });
            let bytes = others.filter_map(|other| distance(this, other)).min()?;
            Some(format!("another thread keeps writing a variable {bytes} bytes away"))
        };
        let reason =
            in_array.or_else(beside_global)? + ", so the cores take the cache line from each other";
        let summary = "threads write neighbouring variables here";
        Some(
            this.hot
                .finding(Kind::FalseSharing, this.store.operation, summary, reason)?
                .with_remedy(PAD),
        )
    };
    written.iter().filter_map(describe).collect()
}

fn written_by<'l>(hot: &'l HotLoop<'l>) -> Option<Written<'l>> {
    let turn = &hot.turn;
    let fixed =
        turn.accesses().iter().filter(|it| turn.is_invariant(it.address) && !it.is_in_frame);
    fixed.clone().filter(|access| access.is_store).find_map(|&store| {
        let address = &turn[store.address].sum;
        let same = fixed.clone().filter(|access| turn[access.address].sum == *address);
        let share = hot.waiting_for(&same.map(|access| access.operation).collect());
        share.is_none_or(|share| share >= MIN_SHARE).then_some(Written { hot, store, address })
    })
}

/// The bytes from one element to the next, if the variable is in an array of small elements.
fn spacing(written: &Written<'_>) -> Option<i64> {
    let scales = written.address.terms().iter().map(|&(_, scale)| scale);
    scales.max().filter(|&scale| scale >= written.store.bytes.max(2).into() && scale < CACHE_LINE)
}

/// The bytes between two different global variables, if they share a cache line.
fn distance(a: &Written<'_>, b: &Written<'_>) -> Option<u64> {
    let object = |it: &Written<'_>| it.hot.listing.address(it.store.operation).object;
    let (first, second) = (a.address.as_constant()?, b.address.as_constant()?);
    // Thread-local variables have negative offsets in place of addresses.
    let are_neighbours = first > 0 && first != second && first / CACHE_LINE == second / CACHE_LINE;
    (are_neighbours && object(a) == object(b)).then(|| first.abs_diff(second))
}
