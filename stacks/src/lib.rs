//! Distinct stacks with their costs: what every reader makes and every writer reads.

mod frame;
pub mod graph;
mod mode;
mod names;
mod select;
pub mod shorten;
mod stacks;

pub use self::frame::{Frame, Function, Index, Location, Object, ProbeDescriptor, Scope};
pub use self::mode::{InlineMode, Inlining, ModeError};
pub use self::names::demangle;
pub use self::stacks::{FrameId, Stacks, Task, combine};
