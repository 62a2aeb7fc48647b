//! What a compiler says about a loop or a load, in one model for clang, GCC and rustc.

use serde::{Deserialize, Serialize};

use crate::names;
use crate::tree::Inliner;

/// The optimisation that a remark is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pass {
    /// Doing several turns of a loop with one instruction.
    Vectorize,
    /// Repeating a loop's body.
    Unroll,
    /// Moving a load out of a loop, or reusing its value.
    Hoist,
    /// Keeping a loop's values in registers.
    AllocateRegisters,
}

/// What stood in the way of an optimisation, whichever compiler's words say so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Obstacle {
    /// A store or a call may change a value that the loop loads.
    Clobber,
    /// The order of operations on floats would change.
    FloatOrder,
    /// The loop calls a function.
    Call,
    /// A turn may read what an earlier one wrote.
    Dependence,
    /// The loop has a branch or an early exit.
    ControlFlow,
    /// The number of turns is not known when the loop starts.
    TripCount,
    /// The compiler expected no gain.
    Cost,
    /// There are more values than registers.
    Registers,
    /// Only the message says what it was.
    Other,
}

/// A place in a source file, as a log gives it. The path is often relative.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourcePlace {
    /// The file.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, or 0 if the log has none.
    pub column: u32,
}

/// One thing that a compiler said about something other than a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Remark {
    /// Who said it.
    pub compiler: Inliner,
    /// What it is about.
    pub pass: Pass,
    /// Why the optimisation was not done. There is none if it was.
    pub obstacle: Option<Obstacle>,
    /// The loop, or the statement in it.
    pub place: SourcePlace,
    /// The real function that was being compiled. Only records have it, and text does not.
    pub function: Option<String>,
    /// The compiler's own words.
    pub message: String,
    /// Where the store or the call is that stood in the way, if the log says.
    pub culprit: Option<SourcePlace>,
}

/// Words of the compilers' messages, and what each means. The first that a message holds counts.
const MESSAGES: &[(&str, Pass, Option<Obstacle>)] = {
    use Obstacle::*;
    use Pass::*;
    &[
        ("vectorized loop", Vectorize, None),
        ("loop vectorized", Vectorize, None),
        ("reorder floating-point", Vectorize, Some(FloatOrder)),
        ("unsafe fp math", Vectorize, Some(FloatOrder)),
        ("call instruction cannot be vectorized", Vectorize, Some(Call)),
        ("library call cannot be vectorized", Vectorize, Some(Call)),
        ("loop contains function calls", Vectorize, Some(Call)),
        ("unsafe dependent memory operations", Vectorize, Some(Dependence)),
        ("possible dependence between data-refs", Vectorize, Some(Dependence)),
        ("control flow in loop", Vectorize, Some(ControlFlow)),
        ("loop control flow is not understood", Vectorize, Some(ControlFlow)),
        ("control flow cannot be substituted", Vectorize, Some(ControlFlow)),
        ("loop contains a switch", Vectorize, Some(ControlFlow)),
        ("early exit loop", Vectorize, Some(ControlFlow)),
        ("not vectorized: multiple exits", Vectorize, Some(ControlFlow)),
        ("could not determine number of loop iterations", Vectorize, Some(TripCount)),
        ("number of iterations cannot be computed", Vectorize, Some(TripCount)),
        ("vectorization is not beneficial", Vectorize, Some(Cost)),
        ("vectorization not profitable", Vectorize, Some(Cost)),
        ("not vectorized: ", Vectorize, Some(Other)),
        ("the loop may invalidate its value", Hoist, Some(Clobber)),
        ("because it is clobbered by", Hoist, Some(Clobber)),
        ("reloads cost generated in loop", AllocateRegisters, Some(Registers)),
        ("nable to fully unroll", Unroll, Some(Other)),
        ("nable to unroll", Unroll, Some(Other)),
        ("loop not unrolled", Unroll, Some(Other)),
    ]
};

impl Remark {
    /// Makes a remark of a message that says something of use. Most say nothing that a person could
    /// act on, such as a bare "loop not vectorized" beside the message that has the reason.
    pub(crate) fn new(compiler: Inliner, place: SourcePlace, message: &str) -> Option<Self> {
        let &(_, pass, obstacle) = MESSAGES.iter().find(|(words, ..)| message.contains(words))?;
        let message = message.lines().next().unwrap_or_default().trim().to_owned();
        let remark =
            Self { compiler, pass, obstacle, place, function: None, message, culprit: None };
        Some(remark).filter(|remark| remark.place.line != 0)
    }

    /// Whether this may be about code in the real function that a profile calls `function`.
    pub fn may_be_in(&self, function: &str) -> bool {
        self.function.as_ref().is_none_or(|own| names::stem(own) == names::stem(function))
    }
}

impl SourcePlace {
    /// Reads `file:line:column` or `file:line`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (file, line, column) = split_position(text)?;
        Some(Self { file: file.to_owned(), line, column })
    }

    /// Whether this is on `line` of the file that a profile or a binary calls `path`.
    pub fn is_on(&self, path: &str, line: u32) -> bool {
        self.line == line && names::is_same_file(&self.file, &path.into())
    }
}

/// Splits `file:line:column` or `file:line`, which has the column 0.
pub(crate) fn split_position(text: &str) -> Option<(&str, u32, u32)> {
    let (rest, last) = text.rsplit_once(':')?;
    let last = last.parse().ok()?;
    let with_column =
        rest.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    Some(with_column.map_or((rest, last, 0), |(file, line)| (file, line, last)))
}
