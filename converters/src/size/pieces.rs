//! Cuts the executable sections at the ends of symbols, where decoding has to start anew.

use machine::{Code, Control, ElfAddress, Instruction};
use symbols::binary::Binary;

use crate::{Error, Format};

/// Linkers fill the room between functions with these bytes, where they do not use no-ops.
const FILLERS: [u8; 2] = [0x00, 0xcc];

/// A stretch of a section that one symbol covers, or none.
pub(super) struct Piece<'b> {
    pub(super) code: Code<'b>,
    pub(super) symbol: Option<&'b str>,
}

/// The pieces of all executable sections, in order of address.
pub(super) fn of(binary: &Binary) -> Result<Vec<Piece<'_>>, Error> {
    let sections = binary.code_sections();
    if sections.is_empty() {
        return Err(Format::Elf.invalid(
            "it holds no linked code; name an executable or a shared library, and not an object \
             or debug file",
        ));
    }
    if sections.windows(2).any(|pair| pair[0].end > pair[1].start) {
        return Err(Format::Elf.invalid("its executable sections overlap"));
    }
    let symbols = binary.symbols();
    let mut cuts = Vec::from_iter(symbols.iter().flat_map(|symbol| [symbol.start, symbol.end]));
    cuts.extend(sections.iter().flat_map(|section| [section.start, section.end]));
    cuts.sort_unstable();
    cuts.dedup();

    let index = |address: ElfAddress| cuts.partition_point(|&cut| cut < address);
    let piece = |ends: &[ElfAddress]| {
        let code = binary.code(ends[0]..ends[1]).ok_or_else(|| {
            Format::Elf.invalid("its code is cut off, or is for neither x86 nor AArch64")
        })?;
        Ok(Piece { code, symbol: symbols.at(code.start).map(|symbol| symbol.name) })
    };
    let ends = sections.iter().flat_map(|it| cuts[index(it.start)..=index(it.end)].windows(2));
    ends.map(piece).collect()
}

impl Piece<'_> {
    /// There are none in a piece that is all filler.
    pub(super) fn instructions(&self) -> Vec<Instruction> {
        match self.symbol.is_none() && is_filler(self.code.bytes) {
            true => Vec::new(),
            false => self.code.instructions(),
        }
    }

    /// Whether an instruction only fills the room between functions. The no-ops that align a loop
    /// are a part of their function.
    pub(super) fn is_padding(&self, instruction: &Instruction) -> bool {
        let offset = (instruction.address.0 - self.code.start.0) as usize;
        let bytes = self.code.bytes.get(offset..offset + instruction.length);
        self.symbol.is_none()
            && (instruction.control == Control::Padding || bytes.is_some_and(is_filler))
    }
}

fn is_filler(bytes: &[u8]) -> bool {
    FILLERS.iter().any(|filler| bytes.iter().all(|byte| byte == filler))
}
