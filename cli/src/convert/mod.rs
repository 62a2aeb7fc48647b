//! The way out that all converters share, and the flags that select from stacks.

mod conversion;
mod flags;
mod select;
mod target;
mod terminal;

pub(crate) use self::conversion::{Conversion, ConversionFlags};
pub(crate) use self::flags::{InlineFlags, LibraryFlags, SaveFlags};
pub(crate) use self::select::{SelectionFlags, select_profile, stacks_of};
pub(crate) use self::target::Target;
pub(crate) use self::terminal::write_profile;
