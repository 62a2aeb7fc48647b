//! The log of `node --prof`, whose ticks are expanded into the functions that V8 inlined.

use std::io::BufRead;

use stacks::DEFAULT_TIME_SLICES;
use symbols::Finder;
use symbols::jit::read_v8_ticks_in_slices;

use crate::{Error, Import, Warning};

/// Reads the ticks as one event, `Samples`. `finder` supplies node and its libraries, for the
/// names of native code.
pub fn read(reader: impl BufRead, finder: &Finder) -> Result<Import, Error> {
    read_in_slices(reader, finder, DEFAULT_TIME_SLICES)
}

pub(crate) fn read_in_slices(
    reader: impl BufRead,
    finder: &Finder,
    time_slices: u32,
) -> Result<Import, Error> {
    let (stacks, warnings) = read_v8_ticks_in_slices(reader, finder, time_slices)?;
    Ok(Import { stacks, warnings: warnings.into_iter().map(Warning::from).collect() })
}
