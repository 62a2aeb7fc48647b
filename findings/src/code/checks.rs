//! Names what a call leads to, and by that tells which branches are bounds checks.

use machine::{Callee, Control};
use stacks::demangle;
use symbols::ElfAddress;

use super::Listing;

/// A part of the name of each function that reports an index out of bounds.
const FAILURES: [&str; 9] = [
    "panic_bounds_check",
    "slice_index_fail",
    "_index_len_fail",
    "_index_order_fail",
    "__throw_out_of_range",
    "__glibcxx_assert_fail",
    "__libcpp_verbose_abort",
    "runtime.panicIndex",
    "runtime.panicBounds",
];
/// The most instructions that set up the call of such a function.
const MAX_SETUP: usize = 24;

impl Listing<'_> {
    /// The function that an operation calls, if that is always the same one.
    pub(crate) fn callee_name(&self, operation: usize) -> Option<String> {
        self.name_of(self.function.callee_of(operation)?)
    }

    fn name_of(&self, callee: Callee) -> Option<String> {
        let binary = self.symbolizer.binary();
        let name = match callee {
            Callee::Fixed(address) => binary.symbols().at(address)?.name,
            Callee::StoredAt(slot) => binary.slot_target(slot)?,
            Callee::Computed => return None,
        };
        Some(demangle(name.trim_end_matches("@plt")).into_owned())
    }

    /// Whether an operation is a branch of which one way reports an index out of bounds.
    pub(crate) fn is_bounds_check(&self, operation: usize) -> bool {
        let branch = &self.operation(operation).instruction;
        let Control::Branch(target) = branch.control else { return false };
        [target, branch.end()].into_iter().any(|way| {
            self.first_callee(way).is_some_and(|name| FAILURES.iter().any(|it| name.contains(it)))
        })
    }

    /// The function that is sure to be called next from `address` on. The way may lead out of this
    /// function, since GCC moves what seldom runs to a symbol of its own.
    fn first_callee(&self, mut address: ElfAddress) -> Option<String> {
        for _ in 0..MAX_SETUP {
            let inside = self.function.operation_at(address);
            let instruction = match inside {
                Some(operation) => self.operation(operation).instruction.clone(),
                None => self.symbolizer.binary().instruction_at(address)?,
            };
            address = match (&instruction.control, inside) {
                (Control::Next | Control::Padding, _) => instruction.end(),
                (&Control::Jump(Some(target)), _) => target,
                (Control::Call(_), Some(operation)) => return self.callee_name(operation),
                (&Control::Call(Some(target)), None) => return self.name_of(Callee::Fixed(target)),
                _ => return None,
            };
        }
        None
    }
}
