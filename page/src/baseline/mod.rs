//! An older build, and what its comparison with the page's profile has found.

mod changes;
mod matching;

use callgrind_fmt::Profile;
use compare::{Cause, Comparison};
use views::SourcePaths;

pub(crate) use self::changes::describe;
pub(crate) use self::matching::{Moves, Rows};

/// An older build to compare with. The page says of a change only what `comparison` has found.
#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    /// What the page calls it.
    pub title: &'a str,
    /// The comparison of its runs with those of the new build, whose sum is the page's profile.
    pub comparison: &'a Comparison<'a>,
    /// The sum of its runs.
    pub profile: &'a Profile,
    /// Where its sources are.
    pub sources: &'a SourcePaths,
    /// The comparison in words.
    pub wording: &'a dyn Wording,
}

/// Puts a comparison into sentences, which may name the flags that help.
pub trait Wording {
    /// How the total of the compared event has changed.
    fn total(&self) -> String;
    /// One cause of the change.
    fn cause(&self, cause: Cause<'_>) -> String;
    /// The first few of the findings that came with a regression.
    fn findings(&self) -> Vec<String>;
    /// What a reader must know of how change was told from noise.
    fn method(&self) -> Option<String>;
    /// Why changes of inlining cannot be told, if they cannot.
    fn blindness(&self) -> Option<String>;
}
