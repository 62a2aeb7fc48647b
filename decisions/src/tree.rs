//! Call sites and inline trees, as users of this crate see them.

use std::fmt;
use std::sync::Arc;

use callgrind_fmt::{CallSite, RoutineId};
use serde::{Deserialize, Serialize};

use super::names;

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The callee's code took its place.
    Inlined,
    /// HotSpot put the decision off, and inlined it after it had parsed the rest of the method.
    Late,
    /// It is still a call.
    Called,
}

/// The compiler that made a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Inliner {
    /// clang, or another front end of LLVM.
    Clang,
    /// GCC.
    Gcc,
    /// rustc, by way of LLVM.
    Rustc,
    /// The Go compiler.
    Go,
    /// HotSpot's quick compiler, whose code is replaced if it stays hot.
    C1,
    /// HotSpot's optimising compiler.
    C2,
    /// V8's TurboFan.
    V8,
}

impl fmt::Display for Inliner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Clang => "clang",
            Self::Gcc => "GCC",
            Self::Rustc => "rustc",
            Self::Go => "Go",
            Self::C1 => "C1",
            Self::C2 => "C2",
            Self::V8 => "V8",
        })
    }
}

/// A class of objects on which HotSpot saw a virtual call being made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receiver {
    /// The name of the class.
    pub class: String,
    /// The calls that it received.
    pub calls: u64,
    /// The calls that all classes received.
    pub calls_at_site: u64,
}

/// Whether a call that ran is worth a person's attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Inlinability {
    /// A change to the source or to the compiler's options may get it inlined.
    Changeable,
    /// It leads into or out of another executable, a library, the kernel or the runtime.
    OtherObject,
    /// It goes through a pointer.
    Indirect,
    /// The callee calls itself.
    Recursive,
    /// It ran before the JIT's optimising compiler had dealt with it.
    WarmUp,
    /// It is in library code that the logs do not cover.
    NotLogged,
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
    /// Whether `own` is only this site's share by inclusive cost. A profile without stacks does
    /// not say more about a function that has several callers and makes calls itself.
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
    /// An earlier compilation refused it, and a later one by HotSpot's C2 inlined it.
    LaterInlinedByC2,
    /// The log has only a refusal by an early pass or a lower tier, which settles nothing.
    OnlyProvisional,
    /// The profile has several functions of this name, and the log does not say which it means.
    DuplicateName,
    /// Go logged no refusal of the callee, whose package may have been compiled without a log.
    CalleeNotLogged,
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
            Self::LaterInlinedByC2 => "later inlined by C2",
            Self::OnlyProvisional => "the log has only a provisional refusal",
            Self::CalleeNotLogged => "the logs have no refusal of the callee",
            Self::DuplicateName => "the log may mean another function of this name",
        })
    }
}

/// How the linker saw a function, which decides what can get it inlined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Linkage {
    /// The binary is not at hand, or the call does not lead straight to the function.
    #[default]
    Unknown,
    Global,
    Weak,
    /// If another unit calls it all the same, link-time optimisation has been at work.
    Local,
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
    /// Where the call is among the profile's files, if a profile has it.
    pub site: Option<CallSite>,
    /// The compiler that the messages are from.
    pub inliner: Option<Inliner>,
    /// The length of the callee's bytecode on a virtual machine, if the log gives it.
    pub bytecode_size: Option<u32>,
    /// The commonest receiver classes of a virtual call, if the log gives them.
    pub receivers: Vec<Receiver>,
    /// Whether it can be changed, if it ran as a real call.
    pub inlinability: Option<Inlinability>,
    /// For a real call, the part of its own cost that is taken to be overhead, in billionths.
    pub(crate) overhead_ppb: Option<u32>,
    /// Whether each of the two functions is in a standard library or an installed package.
    pub(crate) is_caller_in_library: bool,
    pub(crate) is_callee_in_library: bool,
    /// The number of inlined calls that the log has above it.
    pub(crate) logged_depth: usize,
    /// What the binary says of the callee's symbol.
    pub(crate) linkage: Linkage,
    /// The JVM's command line, if the log has it.
    pub(crate) jvm_options: Option<Arc<str>>,
}

impl Call {
    /// Returns a rough estimate of the cost that inlining would save, if this ran as a real call.
    /// It covers the call itself, and none of the optimisations that inlining makes possible.
    pub fn gain(&self) -> Option<f64> {
        Some(self.cost?.own as f64 * f64::from(self.overhead_ppb?) / 1e9)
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
        self.function.as_ref().is_some_and(|name| names::answers_to(name, function))
    }

    /// Whether the tree has a call to `function`, named as for [`Tree::is_of`].
    pub fn has_call_to(&self, function: &str) -> bool {
        self.calls.iter().any(|call| names::answers_to(&call.callee, function))
    }
}

/// Whether `message` is from GCC's early inliner, whose refusals the main inliner reconsiders.
pub(crate) fn is_provisional(message: &str) -> bool {
    message.starts_with("will not early inline")
}

/// Whether `message` says that the callee is defined in another unit.
pub(crate) fn is_missing_body(message: &str) -> bool {
    message.ends_with("definition is unavailable") || message.ends_with("body not available")
}
