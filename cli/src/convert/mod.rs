//! The way out that all converters share, and the flags that select from stacks.

mod conversion;
mod flags;
mod labelled;
mod select;
mod terminal;

pub(crate) use self::conversion::Conversion;
pub(crate) use self::flags::{InlineFlags, SaveFlags};
pub(crate) use self::labelled::LabelledConversion;
pub(crate) use self::select::{SelectionFlags, select_profile, stacks_of};
pub(crate) use self::terminal::write_profile;
