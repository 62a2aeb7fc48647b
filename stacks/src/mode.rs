//! Where the cost of inlined code goes.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Libraries, Scope};

/// How inlined code appears in a profile. Every mode keeps every total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InlineMode {
    /// As a callee of the function that it was written in, called from the call-site line.
    #[default]
    Frames,
    /// As `Frames`, but inlined library code folds into its caller.
    Own,
    /// As self cost of the real function, on the line of the outermost call site.
    Caller,
    /// As self cost of the real function, on the inlined code's own line.
    Off,
}

impl InlineMode {
    const ALL: [Self; 4] = [Self::Frames, Self::Own, Self::Caller, Self::Off];

    fn name(self) -> &'static str {
        match self {
            Self::Frames => "frames",
            Self::Own => "own",
            Self::Caller => "caller",
            Self::Off => "off",
        }
    }
}

impl fmt::Display for InlineMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for InlineMode {
    type Err = ModeError;

    fn from_str(name: &str) -> Result<Self, ModeError> {
        let known = Self::ALL.into_iter().find(|mode| mode.name() == name);
        known.ok_or_else(|| ModeError("expected frames, own, caller or off".to_owned()))
    }
}

/// A mode or a glob that cannot be understood.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ModeError(String);

/// An [`InlineMode`], and which source files it takes for library code.
#[derive(Clone, Debug, Default)]
pub struct Inlining {
    mode: InlineMode,
    libraries: Libraries,
}

impl From<InlineMode> for Inlining {
    fn from(mode: InlineMode) -> Self {
        Self { mode, ..Self::default() }
    }
}

impl Inlining {
    /// `libraries` are globs that [`InlineMode::Own`] folds besides the default [`Libraries`].
    pub fn new(mode: InlineMode, libraries: &[String]) -> Result<Self, ModeError> {
        let libraries = Libraries::new(libraries).map_err(|error| ModeError(error.to_string()))?;
        Ok(Self { mode, libraries })
    }

    /// [`InlineMode::Own`], for these `libraries`.
    pub fn own(libraries: Libraries) -> Self {
        Self { mode: InlineMode::Own, libraries }
    }

    /// The mode.
    pub fn mode(&self) -> InlineMode {
        self.mode
    }

    /// What it takes for library code, whatever the mode.
    pub fn libraries(&self) -> &Libraries {
        &self.libraries
    }

    /// A function that reduces inline chains to the scopes that this mode shows.
    pub fn reducer(&self) -> impl FnMut(&mut Vec<Scope>) {
        let mut verdicts = FxHashMap::<Arc<str>, bool>::default();
        let mut is_library = move |scope: &Scope| {
            let file = scope.function.file.as_ref().or(scope.location.file.as_ref());
            file.is_some_and(|file| {
                *verdicts.entry(Arc::clone(file)).or_insert_with(|| self.libraries.is_library(file))
            })
        };
        move |scopes| match self.mode {
            InlineMode::Frames => {}
            InlineMode::Own => {
                let mut is_host = true;
                scopes.retain(|scope| std::mem::take(&mut is_host) || !is_library(scope));
            }
            InlineMode::Caller => scopes.truncate(1),
            InlineMode::Off => {
                if let [host, .., innermost] = &mut scopes[..] {
                    let file = innermost.location.file.take();
                    host.location = innermost.location.clone();
                    host.location.file = file.or_else(|| innermost.function.file.clone());
                }
                scopes.truncate(1);
            }
        }
    }
}
