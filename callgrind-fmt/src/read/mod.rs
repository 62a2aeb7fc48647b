//! Reads every dialect of the callgrind format.

mod blocks;
mod body;
mod collect;
mod cost_lines;
mod cursor;
mod diagnostics;
mod ending;
mod extension;
mod header;
mod ids;
mod key;
mod names;
mod parser;
mod sink;
mod stacks;

use std::io::BufRead;

use self::collect::{Collector, Detail, Outline};
pub use self::diagnostics::{MAX_LINE_LENGTH, Malformed, ReadError, Warning};
use self::parser::Parser;
pub use self::sink::Sink;
use crate::{Caveat, Contexts, Event, Name, Profile, Symbols};

/// Reads callgrind text.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    definitions: Vec<Event>,
    skips_inapplicable: bool,
    keeps_stacks: bool,
    adds_up_parts: bool,
    contexts: Contexts,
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

    /// Makes [`Reader::read_outline`] read the parts that have stacks whole, with those.
    pub fn keep_stacks(mut self) -> Self {
        self.keeps_stacks = true;
        self
    }

    /// Adds up neighbouring parts as they are read, unless they have stacks. Memory then follows
    /// the result of a merge, however many parts a file has.
    pub fn add_up_parts(mut self) -> Self {
        self.adds_up_parts = true;
        self
    }

    /// Chooses what becomes of Valgrind's calling contexts. [`Reader::stream`] always keeps them.
    /// Unfolding needs every line, so an outline of Valgrind's profile is then the whole of it.
    pub fn contexts(mut self, contexts: Contexts) -> Self {
        self.contexts = contexts;
        self
    }

    /// Reads a whole profile. A part whose body is not the graph of its stacks loses them, with a
    /// warning.
    pub fn read(&self, input: impl BufRead) -> Result<(Profile, Vec<Warning>), ReadError> {
        self.collect(input, Detail::Whole)
    }

    /// Reads a profile in a fraction of the time and memory, by keeping cost lines only
    /// in the functions and source files whose names `wants_lines` accepts, and in what is inlined
    /// into those functions.
    ///
    /// Any other function gets its self cost on one line, at position 0. All calls are kept,
    /// but only the jumps from the lines that are, and no stacks. A second thread adds up the
    /// lines of a large input.
    pub fn read_outline(
        &self,
        input: impl BufRead,
        wants_lines: &dyn Fn(&Name) -> bool,
    ) -> Result<(Profile, Vec<Warning>), ReadError> {
        self.collect(input, Detail::Outline(Outline::new(wants_lines, self.keeps_stacks)))
    }

    /// Returns what [`Reader::read`] would have to say, but keeps only the parts that have stacks
    /// in memory.
    pub fn check(&self, input: impl BufRead) -> Result<Vec<Warning>, ReadError> {
        let (_, warnings) = self.clone().add_up_parts().collect(input, Detail::PartsWithStacks)?;
        Ok(warnings)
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
        detail: Detail<'_>,
    ) -> Result<(Profile, Vec<Warning>), ReadError> {
        let mut collector = Collector::new(detail, self.adds_up_parts, self.contexts);
        let (symbols, mut warnings) = self.stream(input, &mut collector)?;
        let (mut profile, about_stacks) = collector.finish(symbols)?;
        warnings.extend(about_stacks);
        if warnings.iter().any(Warning::is_cut_off) {
            profile.add_caveat(&Caveat::CutOff);
        } else if let Some(caveat) = ending::of_run(&profile) {
            profile.add_caveat(&caveat);
        }
        Ok((profile.with_contexts(self.contexts)?, warnings))
    }
}
