//! Estimates what inlining a call would save.
//!
//! Inlining removes the call, the return, the prologue and the moving of arguments. That is a
//! fixed amount for each call, so it matters most where a small function is called often. What the
//! compiler could then do with the inlined code is not estimated.

use callgrind_fmt::{Event, Unit};
use machine::blocks::{self, Block};
use machine::{ElfAddress, loops};

/// The instructions that one call is taken to cost.
const CALL_OVERHEAD: f64 = 8.0;
/// How many bytes of bytecode make one machine instruction, roughly.
const BYTECODE_PER_INSTRUCTION: f64 = 2.0;
/// The instructions that fit in the 2,500 bytes above which C2 calls a method big.
const BIG_METHOD_SIZE: f64 = 600.0;
/// The instructions in a function of which nothing is known.
const USUAL_SIZE: f64 = 100.0;

/// The events that count what a program does or waits for, however its calls are compiled.
const UNAFFECTED: [&str; 20] = [
    "alloc_objects",
    "inuse_objects",
    "contentions",
    "delay",
    "goroutine",
    "lock_wait",
    "monitor_wait",
    "parked",
    "slept",
    "native_lock_wait",
    "file_wait",
    "socket_wait",
    "gc_pause",
    "Collections",
    "Exceptions",
    "NotOptimized",
    "Deoptimizations",
    "ExceptionSamples",
    "Errors",
    "MegamorphicSites",
];

/// Whether `event` measures the running of instructions, unlike bytes or waits. Only then does a
/// call itself cost anything.
pub fn measures_running(event: &Event) -> bool {
    !matches!(event.unit(), Unit::Bytes(_)) && !UNAFFECTED.contains(&event.name.as_str())
}

/// The share of a function's own instructions that goes to calling it, where calls and instructions
/// were both counted, as under Valgrind.
pub(super) fn share_by_count(calls: u64, own_instructions: i64) -> f64 {
    (calls as f64 * CALL_OVERHEAD / own_instructions.max(1) as f64).min(1.0)
}

/// The share for a Java method that C2 found to have too much machine code to inline.
pub(super) fn share_of_big_method() -> f64 {
    overhead_share(BIG_METHOD_SIZE)
}

/// The share of a function's own cost that goes to calling it, judged by its bytecode.
pub(super) fn share_by_bytecode(size: Option<u32>) -> f64 {
    overhead_share(size.map_or(USUAL_SIZE, |size| f64::from(size) / BYTECODE_PER_INSTRUCTION))
}

/// The share of a function's own cost that goes to calling it, judged by its machine code.
///
/// Samples do not count calls. But code outside of loops runs at most once in each call, so the
/// cost of that code grows with their number, while the cost of a loop says nothing about it.
pub(super) fn share_by_code(blocks: &[Block], costs_by_address: &[(u64, i64)]) -> f64 {
    let mut is_looped = vec![false; blocks.len()];
    for block in loops::find(blocks).into_iter().flat_map(|found| found.blocks) {
        is_looped[block] = true;
    }
    let is_in_loop =
        |address| blocks::index_at(blocks, ElfAddress(address)).is_some_and(|at| is_looped[at]);
    let mut total = 0.0;
    let mut outside_loops = 0.0;
    for &(address, cost) in costs_by_address {
        total += cost as f64;
        if !is_in_loop(address) {
            outside_loops += cost as f64;
        }
    }
    if total <= 0.0 {
        return 0.0;
    }
    let code = blocks.iter().flat_map(|block| &block.instructions);
    let size = code.filter(|instruction| !is_in_loop(instruction.address.0)).count();
    (outside_loops / total).clamp(0.0, 1.0) * overhead_share(size as f64)
}

fn overhead_share(instructions: f64) -> f64 {
    CALL_OVERHEAD / (CALL_OVERHEAD + instructions)
}
