//! Reads `/tmp/perf-PID.map`: a start, a size and a name on each line.

use std::io::BufRead;

use super::code::Code;
use super::lines::read_lines;
use super::{Error, GeneratedCode, address, v8};
use stacks::Function;

impl GeneratedCode {
    /// Reads a perf map. It has no times, so the last entry for an address is the one that counts.
    pub fn from_perf_map(reader: impl BufRead) -> Result<Self, Error> {
        let mut generated = Self::new("[jit]");
        let damage = read_lines(reader, |line| {
            let (start, rest) = line.split_once([' ', '\t'])?;
            let (size, name) = rest.trim_ascii_start().split_once([' ', '\t'])?;
            let name = name.trim_ascii_start();
            let function = v8::perf_symbol(name).unwrap_or_else(|| Function::from_symbol(name));
            generated.load(Code::new(address(start)?, function.into()), address(size)?, 0);
            Some(())
        })?;
        generated.warnings.extend(damage);
        Ok(generated)
    }
}
