//! What the body of a profile says.

use std::cmp::Ordering;

use super::{FileId, FunctionId};

/// The kinds of position that a part's lines start with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Positions {
    /// The address of the instruction.
    pub instr: bool,
    /// The address of its basic block.
    pub bb: bool,
    /// The source line.
    pub line: bool,
}

impl Positions {
    /// `positions: line`, the default.
    pub const LINE: Self = Self { instr: false, bb: false, line: true };
    /// `positions: instr line`.
    pub const INSTR_LINE: Self = Self { instr: true, bb: false, line: true };

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            instr: self.instr | other.instr,
            bb: self.bb | other.bb,
            line: self.line | other.line,
        }
    }

    /// `position` without the kinds that are not among these.
    pub(crate) fn keep(self, mut position: Position) -> Position {
        if !self.instr {
            (position.instr, position.instr_span) = (0, 0);
        }
        if !self.bb {
            position.bb = 0;
        }
        if !self.line {
            (position.line, position.line_span) = (0, 0);
        }
        position
    }
}

impl Default for Positions {
    fn default() -> Self {
        Self::LINE
    }
}

/// A place in code. Whatever is not known is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Position {
    /// The address of the instruction.
    pub instr: u64,
    /// The source line.
    pub line: u32,
    /// The address of the basic block.
    pub bb: u64,
    /// For a range of addresses, how far its end is from `instr`.
    pub instr_span: u32,
    /// For a range of lines, how far its end is from `line`.
    pub line_span: u32,
}

impl Position {
    /// An instruction on a line.
    pub fn new(instr: u64, line: u32) -> Self {
        Self { instr, line, ..Self::default() }
    }
}

/// A position within a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The function.
    pub function: FunctionId,
    /// The file that the line is in, which need not be the one that declares the function.
    pub file: FileId,
    /// The address and the line.
    pub position: Position,
}

impl Ord for Site {
    /// By function, then by address, and without addresses by file and line.
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |site: &Self| (site.function, site.position.instr, site.file);
        key(self).cmp(&key(other)).then_with(|| self.position.cmp(&other.position))
    }
}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The calls from one site to one function. They are inlined if the callee's routine is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// Where the call is made.
    pub site: Site,
    /// The column of the call on its line, or 0 if it is not known.
    pub column: u32,
    /// The function that is called.
    pub callee: FunctionId,
    /// Where the callee is entered.
    pub target: Position,
    /// The number of calls.
    pub count: u64,
}

impl Call {
    /// A call whose column and target are not known.
    pub fn new(site: Site, callee: FunctionId, count: u64) -> Self {
        Self { site, column: 0, callee, target: Position::default(), count }
    }
}

/// The jumps from one site to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Jump {
    /// Where the jump is.
    pub site: Site,
    /// Where it leads.
    pub target: Site,
    /// How often it was taken.
    pub taken: u64,
    /// For a conditional jump, how often it was executed.
    pub executed: Option<u64>,
}

impl Jump {
    /// An unconditional jump.
    pub fn new(site: Site, target: Site, taken: u64) -> Self {
        Self { site, target, taken, executed: None }
    }
}
