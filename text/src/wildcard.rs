//! Patterns for the names of threads and the values of labels.

use std::fmt;

use wildmatch::WildMatch;

/// A whole name, in which `*` stands for any text and `?` for any one character.
#[derive(Clone, Debug, PartialEq)]
pub struct Wildcard(WildMatch);

impl Wildcard {
    /// Whether all of `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(name)
    }
}

impl From<&str> for Wildcard {
    fn from(text: &str) -> Self {
        Self(WildMatch::new(text))
    }
}

impl fmt::Display for Wildcard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
