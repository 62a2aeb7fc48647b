//! Call sites as callers of this module see them.

use std::fmt;

use callgrind_fmt::RoutineId;

use super::names;

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The callee's code took its place.
    Inlined,
    /// HotSpot put the decision off, and inlined it after it had parsed the rest of the method.
    Late,
    /// It is still a call.
    Called,
}

/// Where a call is. Each source of facts knows only some of this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The source file.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The column, from 1.
    pub column: Option<u32>,
    /// The index in the caller's JVM bytecode.
    pub bytecode_index: Option<u32>,
}

/// What a callee cost when it was called from one site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The cost of its own code, and of the code inlined into that.
    pub own: i64,
    /// Whether `own` is only this site's share by inclusive cost. A call graph does not say more
    /// about a function that has several callers and makes calls itself.
    pub own_is_estimate: bool,
    /// The cost of the call, with all that it called.
    pub inclusive: i64,
}

/// How a call in a profile was found in a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Join {
    /// By its callee, and its source position or path of bytecode indexes.
    Position,
    /// By names alone, so the messages may be about another call to the same function.
    Name,
}

/// Why the logs hold no reason for what became of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The callee is in another executable or library.
    OtherObject,
    /// The call instruction goes through a pointer.
    Indirect,
    /// The source calls this other function, which does not show in the stack.
    Through(String),
    /// The profile has no source line for the call.
    NoPosition,
    /// No log has the caller.
    CallerNotLogged,
    /// The caller is outside the program, and the real one is probably missing from the stacks.
    CallerLost,
    /// rustc inlined it in MIR, which makes no remarks.
    InlinedByRustc,
    /// The compiler lacked the callee's body, and link-time optimisation inlined it later.
    InlinedAtLinkTime,
    /// It came along when its caller was inlined, so the caller's own tree has the decision.
    InlinedWithCaller,
    /// No log has an optimised version of the caller.
    CallerNotCompiled,
    /// The compiler did inline it, and this cost is from before that or from a lower tier.
    BeforeInlining,
    /// The log gives the opposite outcome.
    Contradicted,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Through(callee) => {
                return write!(f, "reached through {callee}, by a tail call, alias or lost frame");
            }
            Self::OtherObject => "the callee is in another object",
            Self::Indirect => "the call is indirect",
            Self::NoPosition => "the call has no source line",
            Self::CallerNotLogged => "the caller is not in the logs",
            Self::CallerLost => {
                "the stacks may lack the real caller, if the callee sets up no frame"
            }
            Self::InlinedByRustc => "rustc inlined it before LLVM ran",
            Self::InlinedAtLinkTime => "inlined afterwards, by link-time optimisation",
            Self::InlinedWithCaller => "it was part of its caller when that was inlined",
            Self::CallerNotCompiled => "the logs have no compilation of the caller",
            Self::BeforeInlining => "ran as a call until the compiler inlined it",
            Self::Contradicted => "the log disagrees with what ran",
        })
    }
}

/// One call site.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The function that the call is written in, if that is known.
    pub caller: Option<String>,
    /// The real function whose code holds the call, if that is known.
    pub host: Option<String>,
    /// The function that it calls. Empty if a log does not name it.
    pub callee: String,
    /// Where it is.
    pub place: Place,
    /// The number of inlined calls above it in its tree.
    pub depth: usize,
    /// What ran or, for a call that no profile has, what the log says.
    pub outcome: Outcome,
    /// The compiler's messages, in order.
    pub messages: Vec<String>,
    /// What it cost, if a profile has it.
    pub cost: Option<Cost>,
    /// How the messages were found, if both a profile and a log have the call.
    pub join: Option<Join>,
    /// Where the messages are from, if not simply from compiling `host`.
    pub source: Option<String>,
    /// Why there is no reason, if that is known.
    pub cause: Option<Cause>,
    /// The caller among the profile's routines, if a profile has the call.
    pub caller_id: Option<RoutineId>,
    /// The callee among the profile's routines. For an inlined call, that is the inlined copy.
    pub callee_id: Option<RoutineId>,
}

impl Call {
    /// Returns the message that settled the outcome, or `None` if the logs have none.
    pub fn reason(&self) -> Option<String> {
        let is_final = |message: &&String| !message.starts_with("will not early inline");
        self.messages.iter().rfind(is_final).cloned().filter(|_| self.cause.is_none())
    }

    /// Says why the messages are missing or are no reason. Returns `None` if they need no comment.
    pub fn note(&self) -> Option<String> {
        match (&self.cause, self.messages.is_empty()) {
            (None, false) => None,
            (None, true) => Some("no decision recorded".to_owned()),
            (Some(cause), true) => Some(format!("no decision recorded: {cause}")),
            (Some(cause), false) => Some(cause.to_string()),
        }
    }
}

/// A real function and the calls in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tree {
    /// `None` gathers the calls whose caller a log does not name.
    pub function: Option<String>,
    /// Which of a JIT's compilations of the function this is.
    pub compilation: Option<String>,
    /// What the function cost, if a profile has it.
    pub cost: Option<Cost>,
    /// Each call, followed by those in its inlined code.
    pub calls: Vec<Call>,
}

impl Tree {
    /// Whether this is the tree of `function`, which may lack its scope and its parameters.
    pub fn is_of(&self, function: &str) -> bool {
        self.function.as_ref().is_some_and(|name| names::is_short_for(function, name))
    }

    /// Whether the tree has a call to `function`, named as for [`Tree::is_of`].
    pub fn has_call_to(&self, function: &str) -> bool {
        self.calls.iter().any(|call| names::is_short_for(function, &call.callee))
    }
}
