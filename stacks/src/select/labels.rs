//! Tests of the labels of a row.

use std::fmt;
use std::str::FromStr;

use inlinegrind_text::Wildcard;

/// `KEY=VALUE`, in which the value is a [`Wildcard`].
#[derive(Clone, Debug)]
pub struct LabelPattern {
    pub(super) key: String,
    pub(super) value: Wildcard,
}

/// Text that is no [`LabelPattern`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("expected KEY=VALUE")]
pub struct LabelPatternError;

impl FromStr for LabelPattern {
    type Err = LabelPatternError;

    fn from_str(text: &str) -> Result<Self, LabelPatternError> {
        let (key, value) = text.split_once('=').ok_or(LabelPatternError)?;
        Ok(Self { key: key.to_owned(), value: value.into() })
    }
}

impl fmt::Display for LabelPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}
