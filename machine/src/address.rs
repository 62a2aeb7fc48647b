//! Addresses within an ELF file.

/// A virtual address as the linker assigned it and objdump prints it. It is neither an address in
/// a running process nor an offset in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ElfAddress(pub u64);

impl ElfAddress {
    /// The address `bytes` further on, or the highest one if that overflows.
    pub fn plus(self, bytes: u64) -> Self {
        Self(self.0.saturating_add(bytes))
    }

    /// The address `bytes` earlier, or zero if that overflows.
    pub fn minus(self, bytes: u64) -> Self {
        Self(self.0.saturating_sub(bytes))
    }
}
