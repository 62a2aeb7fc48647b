//! What differs between the architectures that can be unwound. Registers have their DWARF numbers.

use crate::data::sample::UserState;

/// The general registers of either architecture, and a last one for the program counter.
pub(super) type Registers = [u64; 33];
pub(super) const PC: usize = 32;

/// The number that both DWARF and perf give to the length of SVE's vectors. The size of a frame
/// that holds such vectors depends on it.
pub(super) const AARCH64_VG: usize = 46;

const AARCH64_FEWEST_ADDRESS_BITS: u32 = 36;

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

    /// The bits of a return address that are not the signature of pointer authentication.
    ///
    /// The signature fills whatever the kernel's address width leaves, which perf does not record.
    /// But no bit above the highest code of the process can belong to an address.
    #[inline]
    pub(super) fn address_mask(self, end_of_code: impl FnOnce() -> u64) -> u64 {
        match self {
            Self::X86_64 => u64::MAX,
            Self::AArch64 => {
                let highest = end_of_code().max(1 << AARCH64_FEWEST_ADDRESS_BITS) - 1;
                u64::MAX >> highest.leading_zeros()
            }
        }
    }

    /// The length of an SVE vector in 64-bit granules, if perf recorded it.
    pub(super) fn vector_granules(self, user: &UserState<'_>) -> Option<u64> {
        let bit = 1 << AARCH64_VG;
        let earlier = (user.mask & (bit - 1)).count_ones();
        let is_recorded = self == Self::AArch64 && user.mask & bit != 0;
        is_recorded.then(|| user.registers.words().nth(earlier as usize))?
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
