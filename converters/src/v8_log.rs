//! The log of `node --prof`, whose ticks are expanded into the functions that V8 inlined.

use std::io::BufRead;

use symbols::jit::read_v8_ticks;

use crate::{Error, Import, Options, Warning};

/// Reads the ticks as the event `Samples`. [`Options::finder`] supplies node and its libraries,
/// for the names of native code.
pub fn read(reader: impl BufRead, options: &Options) -> Result<Import, Error> {
    let (stacks, warnings) = read_v8_ticks(reader, &options.finder, options.time_slices)?;
    Ok(Import { stacks, warnings: warnings.into_iter().map(Warning::from).collect() })
}
