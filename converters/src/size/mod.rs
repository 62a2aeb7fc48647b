//! The size of a program's code, as a profile.
//!
//! The event `bytes` has the length of each instruction under its inline chain, and adds up to the
//! size of the executable sections. The event `copies` counts each function once for being a real
//! function, and once for each call site that it is inlined at. A direct call is a stack of two
//! frames without any cost, by which a comparison tells where inlining changed.

mod pieces;
mod places;

use std::io::Read;
use std::sync::Arc;

use machine::{Control, ElfAddress, Instruction};
use rustc_hash::FxHashMap;
use stacks::Scope;
use symbols::binary::{Binary, whole_of};
use symbols::{Cause, Symbolizer};

use self::pieces::Piece;
use self::places::Places;
use crate::{Error, Format, Import, Options, Warning};

/// The name of the bytes between functions that only align them.
pub const PADDING: &str = "[padding]";
/// The name of the code that neither a symbol nor debug info covers.
pub const UNNAMED: &str = "[code without a symbol]";

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

/// The inline chains of this much code are looked up at once, which bounds the memory they take.
const BATCH_BYTES: usize = 4 << 20;

/// Reads an executable or a shared library.
pub fn read(reader: impl Read, options: &Options) -> Result<Import, Error> {
    let binary = options.finder.open_input(reader).map_err(|error| Format::Elf.invalid(error))?;
    let symbolizer = Symbolizer::new(Arc::new(binary), &options.finder);
    let binary = &**symbolizer.binary();
    let entries = Entries::of(binary);

    let mut places = Places::default();
    let mut gap = None;
    for batch in batches(&pieces::of(binary)?) {
        let decoded = Vec::from_iter(batch.iter().map(Piece::instructions));
        let addresses = Vec::from_iter(decoded.iter().flatten().map(|it| it.address));
        let chains = symbolizer.chains(&addresses);
        gap = gap.or(symbolizer.gap(&chains));
        let mut chains = chains.scopes.into_iter();
        for (piece, instructions) in batch.iter().zip(&decoded) {
            add_piece(&mut places, piece, instructions.iter().zip(chains.by_ref()), &entries);
        }
    }

    let path = binary.path().to_string_lossy();
    let mut object = symbolizer.object(&*path);
    object.found.take_if(|path| !path.is_file());
    let stacks = places.into_stacks(object)?;
    Ok(Import {
        stacks,
        warnings: gap.and_then(|cause| warning(&cause, &path)).into_iter().collect(),
    })
}

fn batches<'p>(pieces: &'p [Piece<'p>]) -> impl Iterator<Item = &'p [Piece<'p>]> {
    let mut bytes = 0;
    pieces.split_inclusive(move |piece| {
        bytes += piece.code.bytes.len();
        let is_full = bytes >= BATCH_BYTES;
        bytes = if is_full { 0 } else { bytes };
        is_full
    })
}

fn add_piece<'i>(
    places: &mut Places,
    piece: &Piece<'_>,
    instructions: impl Iterator<Item = (&'i Instruction, Vec<Scope>)>,
    entries: &Entries<'_>,
) {
    let host = entries.host_of(piece);
    let mut left = piece.code.bytes.len();
    for (instruction, chain) in instructions {
        // The last instruction is cut short where the piece ends in data.
        let length = instruction.length.min(left);
        left -= length;
        if piece.is_padding(instruction) {
            places.add_other(PADDING, length);
        } else if chain.is_empty() {
            places.add_other(UNNAMED, length);
        } else {
            places.add(host, chain, length, entries.callee_of(instruction, host));
        }
    }
    places.add_other(if piece.symbol.is_some() { UNNAMED } else { PADDING }, left);
}

fn warning(cause: &Cause, path: &str) -> Option<Warning> {
    let warning = cause.warning(path, 1.0, "its code")?;
    Some(Warning::Symbols { kind: warning.kind(), text: warning.to_string() })
}

/// Where the real functions of a binary start.
struct Entries<'b> {
    binary: &'b Binary,
    by_symbol: FxHashMap<&'b str, ElfAddress>,
}

impl<'b> Entries<'b> {
    fn of(binary: &'b Binary) -> Self {
        Self { binary, by_symbol: binary.symbols().iter().map(|it| (it.name, it.start)).collect() }
    }

    /// The entry of the function that a piece belongs to, which for a cold part is elsewhere.
    fn host_of(&self, piece: &Piece<'_>) -> ElfAddress {
        let whole = piece.symbol.and_then(whole_of).and_then(|name| self.by_symbol.get(name));
        whole.copied().unwrap_or(piece.code.start)
    }

    /// Where an instruction of the function at `host` leads, if it may be a call or a tail call.
    fn callee_of(&self, instruction: &Instruction, host: ElfAddress) -> Option<ElfAddress> {
        let through_got =
            || self.by_symbol.get(self.binary.slot_target(instruction.memory?)?).copied();
        match instruction.control {
            Control::Call(target) => target.or_else(through_got),
            Control::Jump(target) => target.or_else(through_got).filter(|&target| target != host),
            _ => None,
        }
    }
}
