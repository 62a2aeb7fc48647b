//! Tells whether a binary is the one that a profile without build ids was made from.

use stacks::Scope;

/// In the right binary, a profile's addresses start instructions, and its lines are mostly those
/// of the line table.
#[derive(Default)]
pub struct Fit {
    addresses: usize,
    misplaced: usize,
    moved: usize,
}

impl Fit {
    /// Weighs an address that the profile puts on `line`. `chain` is the inline chain of the
    /// binary's instruction at that address, if one starts there.
    pub fn add(&mut self, line: u32, chain: Option<&[Scope]>) {
        let is_elsewhere = |scope: &Scope| ![0, line].contains(&scope.location.line);
        self.addresses += 1;
        match chain {
            None => self.misplaced += 1,
            Some([]) => {}
            Some(chain) => self.moved += usize::from(line != 0 && chain.iter().all(is_elsewhere)),
        }
    }

    pub fn holds(&self) -> bool {
        self.misplaced * 100 <= self.addresses && self.moved * 2 <= self.addresses
    }
}
