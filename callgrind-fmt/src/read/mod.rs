//! Reads every dialect of the callgrind format.

mod body;
mod collect;
mod cursor;
mod diagnostics;
mod extension;
mod header;
mod key;
mod lines;
mod names;
mod parser;

use std::io::BufRead;

use self::collect::Collector;
pub use self::diagnostics::{Malformed, ReadError, Warning};
pub use self::lines::MAX_LINE_LENGTH;
use self::parser::Parser;
use crate::{
    Call, Error, Event, Events, FileId, FunctionId, Header, Jump, Name, Profile, Site, Symbols,
    Values,
};

/// Takes the records of a profile in the order of the file, for [`Reader::stream`].
///
/// Unless it is overridden, each method ignores what it is given.
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait Sink {
    /// A part begins. Its values follow the order of `events`.
    fn start_part(&mut self, header: &Header, events: &Events) -> Result<(), Error> {
        Ok(())
    }

    /// Whether the cost lines of `function` in `file` are wanted one by one. If not, each run of them
    /// arrives as one line at position 0, which is much faster.
    fn wants_lines(&mut self, symbols: &Symbols, function: FunctionId, file: FileId) -> bool {
        true
    }

    /// A line of self cost.
    fn cost(&mut self, symbols: &Symbols, site: &Site, values: Values<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// A call and its inclusive cost.
    fn call(&mut self, symbols: &Symbols, call: &Call, values: Values<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// A jump.
    fn jump(&mut self, symbols: &Symbols, jump: &Jump) -> Result<(), Error> {
        Ok(())
    }

    /// A part ends. The header now has the summary, which some profilers write last.
    fn end_part(&mut self, header: &Header) -> Result<(), Error> {
        Ok(())
    }
}

/// Reads callgrind text.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    definitions: Vec<Event>,
    skips_inapplicable: bool,
}

impl Reader {
    /// A reader that takes events as the file defines them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds derived events, or redefines those of the file that have the same names.
    pub fn define(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        self.definitions.extend(events);
        self
    }

    /// Skips the definitions that need an event which the file lacks, where they would be errors.
    pub fn skip_inapplicable_definitions(mut self) -> Self {
        self.skips_inapplicable = true;
        self
    }

    /// Reads a whole profile.
    pub fn read(&self, input: impl BufRead) -> Result<(Profile, Vec<Warning>), ReadError> {
        self.collect(input, Collector::new(None))
    }

    /// Reads a profile in a fraction of the time and memory, by keeping cost lines only
    /// in the functions and source files whose names `wants_lines` accepts, and in what is inlined
    /// into those functions.
    ///
    /// Any other function gets its self cost on one line, at position 0. All calls are kept,
    /// and no jumps.
    pub fn read_outline(
        &self,
        input: impl BufRead,
        wants_lines: &dyn Fn(&Name) -> bool,
    ) -> Result<(Profile, Vec<Warning>), ReadError> {
        self.collect(input, Collector::new(Some(wants_lines)))
    }

    /// Hands each record to `sink` as it is read. Memory follows the names, not the lines.
    pub fn stream(
        &self,
        input: impl BufRead,
        sink: &mut impl Sink,
    ) -> Result<(Symbols, Vec<Warning>), ReadError> {
        Parser::new(self, sink).parse(input)
    }

    fn collect(
        &self,
        input: impl BufRead,
        mut collector: Collector<'_>,
    ) -> Result<(Profile, Vec<Warning>), ReadError> {
        let (symbols, warnings) = self.stream(input, &mut collector)?;
        Ok((collector.finish(symbols)?, warnings))
    }
}
