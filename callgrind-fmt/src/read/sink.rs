//! What the parser hands its records to.

use crate::stack_table::StackTable;
use crate::{Call, Error, Events, FileId, FunctionId, Header, Jump, Site, Symbols, Values};

/// Takes the records of a profile in the order of the file, for [`Reader::stream`](crate::Reader::stream).
///
/// Unless it is overridden, each method ignores what it is given.
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait Sink {
    /// The part that is about to begin comes with stacks. Returns whether they should be read.
    fn wants_stacks(&mut self) -> bool {
        false
    }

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

    /// The stacks of the part, if they were wanted, and the line on which they ended. They have not
    /// been checked against the records, nor put in canonical order.
    fn stacks(&mut self, table: StackTable, line: u64) -> Result<(), Error> {
        Ok(())
    }

    /// A part ends. The header now has the summary, which some profilers write last.
    fn end_part(&mut self, header: &Header) -> Result<(), Error> {
        Ok(())
    }
}
