//! What Go's compiler and HotSpot say about things other than calls and loops.

use serde::{Deserialize, Serialize};

use crate::remark::SourcePlace;

/// One such statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RuntimeRemark {
    /// Go puts a value on the heap.
    Escape(Escape),
    /// HotSpot gave up compiling a method for good.
    NotCompilable {
        /// The class and the name, as in `shop.Cart.total`.
        method: String,
        /// HotSpot's own words.
        reason: String,
    },
    /// HotSpot had no room for more compiled code.
    CodeCacheFull,
}

/// A value that Go's escape analysis could not keep on the stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Escape {
    /// Where the value is made. In inlined code, this is the outermost call.
    pub place: SourcePlace,
    /// The expression or the variable.
    pub value: String,
    /// The last step on its way to the heap. Only `-m=2` logs the steps.
    pub exit: Option<EscapeStep>,
}

/// One step of the flow that takes a value to the heap.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EscapeStep {
    /// The statement or the expression, as in `last = &p`.
    pub code: String,
    /// The compiler's name for the step, such as `assign`, `return` or `call parameter`.
    pub how: String,
    /// Where that code is.
    pub place: SourcePlace,
}

impl RuntimeRemark {
    /// The length of the text that it holds.
    pub(crate) fn text_size(&self) -> usize {
        match self {
            Self::Escape(Escape { place, value, exit }) => {
                let step = |it: &EscapeStep| it.code.len() + it.how.len() + it.place.file.len();
                place.file.len() + value.len() + exit.as_ref().map_or(0, step)
            }
            Self::NotCompilable { method, reason } => method.len() + reason.len(),
            Self::CodeCacheFull => 0,
        }
    }
}
