//! LLVM's pseudo probes: inline trees that need no DWARF.
//!
//! `clang -fpseudo-probe-for-profiling` numbers the blocks and calls of each function before it
//! optimises, and records where each of them ended up, nested by inlining.

mod decode;
mod source;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use self::source::Probes;
pub use self::table::{Descriptor, Node, NodeId, Probe, ProbeKind, ProbeTable, guid_of};
use crate::binary::whole_of;
use crate::binary::{Binary, DamagedSection, ElfAddress, Symbol};

const PROBE_SECTION: &str = ".pseudo_probe";
const DESCRIPTOR_SECTION: &str = ".pseudo_probe_desc";

/// How deeply an inline tree may nest. Template libraries reach about 50.
pub const MAX_INLINE_DEPTH: usize = 1000;

/// Why a binary's probes cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A section does not decode.
    #[error("section {section} is damaged: the record at offset {offset:#x} {damage}")]
    Damaged {
        /// The section's name.
        section: &'static str,
        /// Where the descriptor or the tree starts in the section.
        offset: usize,
        /// What is wrong with it.
        damage: Damage,
    },
    /// A section does not decompress.
    #[error(transparent)]
    Unreadable(#[from] DamagedSection),
}

/// What is wrong with a record of a probe section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Damage {
    /// The section ends within it.
    #[error("is cut short")]
    CutShort,
    /// A count or an id does not fit in 32 bits.
    #[error("holds a number that is too large")]
    NumberTooLarge,
    /// A probe is neither a block nor a call.
    #[error("holds a probe of unknown type {0}")]
    UnknownKind(u8),
    /// It has been overwritten with zeros.
    #[error("holds a function whose GUID is zero")]
    ZeroGuid,
    /// It nests deeper than [`MAX_INLINE_DEPTH`].
    #[error("nests deeper than the limit of {MAX_INLINE_DEPTH} inlined calls")]
    TooDeep,
}

/// Whether `binary` was compiled with probes.
pub(crate) fn are_in(binary: &Binary) -> bool {
    binary.has_section(PROBE_SECTION)
}

impl ProbeTable {
    /// The probes of `binary`, if it has any.
    pub fn read(binary: &Binary) -> Result<Option<Self>, Error> {
        Self::read_some(binary, |_| true)
    }

    /// The probes of the functions that hold any of `addresses`, which are sorted.
    pub(crate) fn read_around(
        binary: &Binary,
        addresses: &[ElfAddress],
    ) -> Result<Option<Self>, Error> {
        Self::read_some(binary, |symbol| {
            let next = addresses.get(addresses.partition_point(|&at| at < symbol.start));
            next.is_some_and(|&at| at < symbol.end) || whole_of(symbol.name).is_some()
        })
    }

    fn read_some(
        binary: &Binary,
        is_wanted: impl Fn(Symbol<'_>) -> bool,
    ) -> Result<Option<Self>, Error> {
        if !are_in(binary) {
            return Ok(None);
        }
        let symbols = binary.symbols().iter().map(|s| (s.name, s.start.0..s.end.0, is_wanted(s)));
        let (probes, names) = (binary.section(PROBE_SECTION)?, binary.section(DESCRIPTOR_SECTION)?);
        let mut table = Self::decode_some(probes, names, symbols)?;
        table.has_split_sections = binary.symbols().iter().any(|s| table.is_unmarked_part(s));
        Ok(Some(table))
    }

    /// clang 19 counts the probes of such a part from the symbol of the whole function.
    fn is_unmarked_part(&self, symbol: Symbol<'_>) -> bool {
        whole_of(symbol.name).is_some_and(|whole| self.descriptor(guid_of(whole)).is_some())
            && self.probes_in(symbol.start.0..symbol.end.0).is_empty()
    }
}
