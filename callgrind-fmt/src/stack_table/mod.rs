//! The stacks that a profile was made from, with their labels and their time.

mod labels;

pub use self::labels::{Labels, Task};
