//! V8's `.cpuprofile`: a tree of calls, and the node that each sample fell in.
//!
//! The format does not say which calls were inlined, nor on which line a call was made. DevTools'
//! traces hold such profiles in pieces, and a `.heapprofile` is such a tree with sizes.

mod heap;
mod json;
mod lines;
mod profile;
mod trace;
mod tree;

pub(crate) use heap::read_heap_profile;
pub use profile::read;
pub(crate) use trace::read_trace;
pub(crate) use tree::separate_same_named;
