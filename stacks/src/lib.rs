//! Distinct stacks with their costs: what every reader makes and every writer reads.

mod brief;
mod frame;
pub mod graph;
mod header;
mod libraries;
mod merge;
mod mode;
mod names;
mod runs;
pub mod select;
pub mod shorten;
mod slicer;
mod split;
mod stacks;

pub use callgrind_fmt::stack_table::{FrameId, Labels, LabelsId, Stack, StackId, StackTree};

pub use self::brief::brief_name;
pub use self::frame::{Frame, Function, Index, Location, Object, ProbeDescriptor, Scope};
pub use self::header::mode_of;
pub use self::libraries::{GlobError, Libraries};
pub use self::mode::{InlineMode, Inlining, ModeError};
pub use self::names::{demangle, demangle_whole, tidy_name};
pub use self::runs::has_runs;
pub use self::slicer::{DEFAULT_TIME_SLICES, Slicer};
pub use self::split::Split;
pub use self::stacks::{Row, Stacks};
