//! One finding: a line, a cost, a cause and a remedy.

use std::fmt;

use decisions::Inliner;
use serde::{Serialize, Serializer};

use crate::view::Address;

/// What the cost of a finding is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Taking memory from the allocator, and giving it back.
    Allocation,
    /// Copying or clearing values and blocks of memory.
    Copy,
    /// Counting the references to a shared value.
    Refcount,
    /// Computing hashes, and looking them up.
    Hashing,
    /// Turning values into text, and text into values.
    Formatting,
    /// Throwing, and unwinding the stack.
    Exception,
    /// Taking and releasing locks, and waiting for them.
    Lock,
    /// The kernel, when the line calls it.
    SystemCall,
    /// The kernel, when the line first touches a page.
    PageFault,
    /// A runtime's collector.
    GarbageCollection,
    /// Instructions that divide.
    Division,
    /// Atomic instructions.
    Atomic,
    /// Checks of an index against a length.
    BoundsCheck,
    /// Calls through a pointer, which include callbacks.
    IndirectCall,
    /// A loop over consecutive elements that does one a turn.
    ScalarLoop,
    /// A loop that waits for its own last result.
    DependencyChain,
    /// A loop that waits for the address that it loaded last.
    PointerChase,
    /// A loop that skips through memory.
    Stride,
    /// A loop that keeps its values on the stack.
    Spill,
    /// Threads that write neighbouring addresses.
    FalseSharing,
    /// Code built without optimisation, or left in an interpreter or a low tier.
    Unoptimized,
    /// The call itself.
    NotInlined,
    /// A JIT's site that saw too many types.
    Megamorphic,
    /// A JIT's site whose compiled code was thrown away.
    Deoptimization,
}

impl Kind {
    /// The name that every output uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allocation => "allocation",
            Self::Copy => "copy",
            Self::Refcount => "refcount",
            Self::Hashing => "hashing",
            Self::Formatting => "formatting",
            Self::Exception => "exception",
            Self::Lock => "lock",
            Self::SystemCall => "system_call",
            Self::PageFault => "page_fault",
            Self::GarbageCollection => "garbage_collection",
            Self::Division => "division",
            Self::Atomic => "atomic",
            Self::BoundsCheck => "bounds_check",
            Self::IndirectCall => "indirect_call",
            Self::ScalarLoop => "scalar_loop",
            Self::DependencyChain => "dependency_chain",
            Self::PointerChase => "pointer_chase",
            Self::Stride => "stride",
            Self::Spill => "spill",
            Self::FalseSharing => "false_sharing",
            Self::Unoptimized => "unoptimized",
            Self::NotInlined => "not_inlined",
            Self::Megamorphic => "megamorphic",
            Self::Deoptimization => "deoptimization",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What a finding rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// The functions that ran below the line.
    Stacks,
    /// The instructions that ran.
    MachineCode,
    /// The events that a runtime recorded, other than samples.
    Runtime,
    /// What this compiler said.
    Compiler(Inliner),
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stacks => f.write_str("stacks"),
            Self::MachineCode => f.write_str("machine code"),
            Self::Runtime => f.write_str("runtime events"),
            Self::Compiler(compiler) => compiler.fmt(f),
        }
    }
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A place in the user's own code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Place {
    /// The function that the line is written in, which may have been inlined.
    pub function: String,
    /// The source file, as the profile names it.
    pub file: String,
    /// Counted from 1. Code that a compiler merged from several lines has none.
    pub line: Option<u32>,
    /// Counted from 1.
    pub column: Option<u32>,
}

/// Why one line of the user's own code is slow.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What the cost is in.
    pub kind: Kind,
    /// The innermost place in the user's own code.
    #[serde(flatten)]
    pub place: Place,
    /// What was measured. It is no promise of a gain.
    pub cost: i64,
    /// Whether the cost is a share that the profile does not give exactly.
    pub cost_is_estimate: bool,
    /// The event that the cost is from, if it is time that the ranking event leaves out, such as a
    /// wait beside CPU time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_event: Option<String>,
    /// What the finding rests on.
    pub evidence: Vec<Evidence>,
    /// What is happening, in a few words: "this loop does one byte a turn".
    pub summary: String,
    /// What shows that, and what causes it.
    pub reason: String,
    /// What to try, where something is known to work.
    pub remedy: Option<String>,
    /// The instructions whose own cost the finding is about, if it is made from machine code.
    /// Remarks are joined through them, and they keep two findings from covering one cost twice.
    #[serde(skip)]
    pub instructions: Vec<Address>,
}

impl Finding {
    /// A finding with an exact cost and no remedy.
    pub fn new(
        kind: Kind,
        place: Place,
        cost: i64,
        evidence: Evidence,
        summary: impl Into<String>,
        reason: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            place,
            cost,
            cost_is_estimate: false,
            cost_event: None,
            evidence: vec![evidence],
            summary: summary.into(),
            reason: reason.into(),
            remedy: None,
            instructions: Vec::new(),
        }
    }

    /// This finding, with something to try.
    #[must_use]
    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    /// This finding, about these instructions.
    #[must_use]
    pub fn about(self, instructions: impl IntoIterator<Item = Address>) -> Self {
        Self { instructions: instructions.into_iter().collect(), ..self }
    }
}
