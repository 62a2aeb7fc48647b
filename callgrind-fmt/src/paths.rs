//! Moves paths from where a program was built to where its sources are now.

use std::str::FromStr;

use crate::Name;

/// Replaces one leading folder by another. It parses from `FROM=TO`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathMap {
    from: String,
    to: String,
}

/// The text of a [`PathMap`] is not `FROM=TO`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("write FROM=TO, such as /build/app=/home/me/app")]
pub struct PathMapError;

impl PathMap {
    /// `path` after the first of `maps` that applies to it. Only whole components match.
    pub fn apply(maps: &[Self], path: &Name) -> Name {
        maps.iter().find_map(|map| map.moved(path)).unwrap_or_else(|| path.clone())
    }

    fn moved(&self, path: &Name) -> Option<Name> {
        let rest = path.as_bytes().strip_prefix(self.from.trim_end_matches('/').as_bytes())?;
        let moved = match (self.to.as_str(), rest) {
            (to, []) => to.as_bytes().to_vec(),
            ("", [b'/', below @ ..]) => below.to_vec(),
            (to, [b'/', ..]) => [to.trim_end_matches('/').as_bytes(), rest].concat(),
            _ => return None,
        };
        Some(moved.as_slice().into())
    }
}

impl FromStr for PathMap {
    type Err = PathMapError;

    fn from_str(text: &str) -> Result<Self, PathMapError> {
        let (from, to) =
            text.split_once('=').filter(|(from, _)| !from.is_empty()).ok_or(PathMapError)?;
        Ok(Self { from: from.to_owned(), to: to.to_owned() })
    }
}
