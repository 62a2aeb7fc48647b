//! What differs between the architectures that can be unwound. Registers have their DWARF numbers.

use crate::data::sample::UserState;

/// The general registers of either architecture, and a last one for the program counter.
pub(super) type Registers = [u64; 33];
pub(super) const PC: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arch {
    X86_64,
    AArch64,
}

impl Arch {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "x86_64" | "amd64" => Some(Self::X86_64),
            "aarch64" | "arm64" => Some(Self::AArch64),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn stack_pointer(self) -> usize {
        match self {
            Self::X86_64 => 7,
            Self::AArch64 => 31,
        }
    }

    #[inline]
    pub(super) fn frame_pointer(self) -> usize {
        match self {
            Self::X86_64 => 6,
            Self::AArch64 => 29,
        }
    }

    /// The column of the unwind tables that gives the return address: on AArch64, the link register.
    #[inline]
    pub(super) fn return_address(self) -> usize {
        match self {
            Self::X86_64 => 16,
            Self::AArch64 => 30,
        }
    }

    /// The registers that outer frames are found through, and so the only ones worth restoring.
    /// The dynamic linker's trampolines keep their frame in `rbx`.
    #[inline]
    pub(super) fn followed(self) -> [usize; 3] {
        let spare = if self == Self::X86_64 { 3 } else { 19 };
        [self.return_address(), self.frame_pointer(), spare]
    }

    /// Removes the signature that pointer authentication puts in the top of a return address.
    #[inline]
    pub(super) fn strip(self, address: u64) -> u64 {
        match self {
            Self::X86_64 => address,
            Self::AArch64 => address & ((1 << 48) - 1),
        }
    }

    pub(super) fn registers(self, user: &UserState<'_>) -> Registers {
        let mut registers = [0; 33];
        let mut mask = user.mask;
        for value in user.registers.words() {
            if let Some(register) = self.dwarf_number(mask.trailing_zeros() as usize) {
                registers[register] = value;
            }
            mask &= mask.wrapping_sub(1);
        }
        registers
    }

    fn dwarf_number(self, perf_number: usize) -> Option<usize> {
        match (self, perf_number) {
            (Self::X86_64, 0..=8) => Some([0, 3, 2, 1, 4, 5, 6, 7, PC][perf_number]),
            (Self::X86_64, 16..=23) => Some(perf_number - 8),
            (Self::AArch64, 0..=PC) => Some(perf_number),
            _ => None,
        }
    }
}
