//! Charges the cost of inlined code to its call site.
//!
//! Readers make [`Stacks`](stacks::Stacks), whose frames carry whole inline chains. An
//! [`Inlining`] chooses which of those scopes to show, and the call graph is derived from the rest.
//!
//! ```
//! use callgrind_fmt::Event;
//! use inline_attrib::stacks::{Frame, Function, Location, Scope, Stacks};
//! use inline_attrib::{InlineMode, Inlining};
//!
//! let scope = |name, line| Scope {
//!     function: Function::new(name).into(),
//!     location: Location::new(Some("sum.c".into()), line),
//! };
//! // `square` is inlined into `main` on line 12.
//! let mut stacks = Stacks::new(vec![Event::new("Samples")]);
//! let frame = stacks.add_frame(Frame::new(None, None, vec![scope("main", 12), scope("square", 3)]));
//! stacks.add(&[frame], &[Some(7)])?;
//!
//! stacks.apply(&Inlining::new(InlineMode::Caller, &[])?);
//! let profile = stacks.to_profile()?;
//! let (site, cost) = profile.parts()[0].costs().next().ok_or("no cost")?;
//! assert_eq!((site.position.line, cost.get(0)), (12, Some(7)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod perf;
mod reattribute;

pub use ::stacks::{InlineMode, Inlining, ModeError};
pub use reattribute::{Reattribution, reattribute};
pub use symbols::Warning;

/// Finds and reads the ELF files that a profile refers to.
pub mod binary {
    pub use symbols::binary::{
        Binary, DamagedSection, ElfAddress, Finder, NotFound, OpenError, SearchPaths, Symbol,
        Symbols,
    };
}

#[doc(inline)]
pub use symbols::{blocks, jit, probes};

/// Why a compiler did or did not inline each call, and what that call cost.
pub mod decisions {
    pub use ::decisions::{
        Call, Cause, Cost, Coverage, Decisions, Error, Explanation, Join, Outcome, Place, Summary,
        Tree, Warning,
    };
}

/// Distinct stacks with their costs: what every reader makes and every writer reads.
pub mod stacks {
    pub use ::stacks::{
        Frame, FrameId, Function, Index, Location, Object, ProbeDescriptor, Scope, Stacks,
    };
}

/// The cost of a function's lines, instructions and inlined calls, joined with sources and binaries.
pub mod views {
    pub use ::views::{
        Body, Callee, Cost, Edge, FileLines, Files, InlineNode, InlineTree, Instruction,
        SourcePaths, Step, files_named,
    };
}
