//! Tests of the labels of a row.

use std::fmt;
use std::str::FromStr;

use callgrind_fmt::{Pattern, PatternError};

/// A whole name, in which `*` stands for any text and `?` for any one character.
#[derive(Clone, Debug)]
pub struct Wildcard {
    text: String,
    pattern: Pattern,
}

impl Wildcard {
    /// Whether all of `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        self.pattern.matches(name)
    }
}

impl fmt::Display for Wildcard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for Wildcard {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let mut expression = String::from("(?s)^");
        for character in text.chars() {
            match character {
                '*' => expression.push_str(".*"),
                '?' => expression.push('.'),
                _ => expression.push_str(&regex::escape(character.encode_utf8(&mut [0; 4]))),
            }
        }
        Ok(Self { text: text.to_owned(), pattern: (expression + "$").parse()? })
    }
}

/// `KEY=VALUE`, in which the value is a [`Wildcard`].
#[derive(Clone, Debug)]
pub struct LabelPattern {
    pub(super) key: String,
    pub(super) value: Wildcard,
}

/// Why text is no [`LabelPattern`].
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LabelPatternError {
    /// There is no `=`.
    #[error("expected KEY=VALUE")]
    NoValue,
    /// The value is too long to be matched.
    #[error(transparent)]
    Value(#[from] PatternError),
}

impl fmt::Display for LabelPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

impl FromStr for LabelPattern {
    type Err = LabelPatternError;

    fn from_str(text: &str) -> Result<Self, LabelPatternError> {
        let (key, value) = text.split_once('=').ok_or(LabelPatternError::NoValue)?;
        Ok(Self { key: key.to_owned(), value: value.parse()? })
    }
}
