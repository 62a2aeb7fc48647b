//! What attribution could not do.

use std::fmt::{self, Display};
use std::path::Path;

use crate::binary::NotFound;

/// A binary without debug info is mentioned only if it has at least this share of the cost.
const NOTABLE_SHARE: f64 = 0.05;

/// What a [`Warning`] is about, so that a caller can ignore it or offer a remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A binary is missing, cannot be read, or is not the build that was recorded.
    BinaryNotFound,
    /// A binary has no symbol table.
    Stripped,
    /// A binary has symbols, but no lines or inlined calls.
    NoDebugInfo,
    /// A file that a binary's DWARF refers to is missing: split DWARF, or dwz's shared file.
    MissingDebugFile,
    /// Some of a binary's debug info cannot be decoded.
    DamagedDebugInfo,
    /// The symbols of the recorded kernel are not at hand.
    NoKernelSymbols,
    /// No file describes the code that a runtime generated.
    UnnamedGeneratedCode,
    /// An address lies in no recorded mapping.
    Unmapped,
    /// A source file is missing.
    SourceNotFound,
    /// A source file is not the one that was compiled, so its text is left out.
    StaleSource,
    /// The profile has no instruction addresses.
    NoAddresses,
    /// Some other file cannot be read, or only in part.
    UnreadableFile,
    /// Anything else. The text says what.
    Other,
}

/// Something that was left unresolved. Its cost is still in the profile.
#[derive(Clone, Debug)]
pub struct Warning {
    text: String,
    kind: WarningKind,
    share: Option<f64>,
    is_advice: bool,
}

impl Warning {
    /// A warning that is displayed as `text`.
    pub fn new(kind: WarningKind, text: impl Into<String>) -> Self {
        Self { text: text.into(), kind, share: None, is_advice: false }
    }

    /// A warning that the file at `path` cannot be read, or only in part.
    pub fn about(path: &Path, cause: impl Display) -> Self {
        Self::new(WarningKind::UnreadableFile, format!("{}: {cause}", path.display()))
    }

    /// Something worth knowing, although nothing was lost.
    pub fn advice(kind: WarningKind, text: impl Into<String>) -> Self {
        Self { is_advice: true, ..Self::new(kind, text) }
    }

    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// The fraction of all self cost that is affected, from 0 to 1, if that was measured.
    pub fn share(&self) -> Option<f64> {
        self.share
    }

    /// Whether every function got its name, and this only tells how to get more detail.
    pub fn is_advice(&self) -> bool {
        self.is_advice
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Writes a fraction as a percentage. A tiny one is not rounded to zero.
pub fn percent(fraction: f64) -> String {
    if fraction < 0.0005 { "under 0.1%".to_owned() } else { format!("{:.1}%", fraction * 100.0) }
}

/// Why an object's code lacks names, lines or inlined calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The binary was not found.
    NotFound(NotFound),
    /// The binary was not found, but the input names the functions.
    NamedByInput(NotFound),
    /// The binary has no symbol table.
    Stripped,
    /// The binary has symbols only.
    NoDebugInfo,
    /// A file that the DWARF refers to is missing. The text says which.
    MissingDebugFile(String),
    /// The debug info is damaged. The text says how.
    Damaged(String),
    /// The symbols of the recorded kernel are not at hand.
    NoKernelSymbols,
    /// The code is in anonymous memory, and no file describes it.
    Anonymous,
    /// The code is in no recorded mapping.
    Unmapped,
}

impl Cause {
    /// The warning about `object`, or `None` if it is not worth one.
    ///
    /// `fraction` is the part of all self cost that is affected, and `share` says so in words,
    /// such as "3.1% of cycles".
    pub fn warning(&self, object: &str, fraction: f64, share: &str) -> Option<Warning> {
        let (kind, text) = match self {
            Self::NoDebugInfo if fraction < NOTABLE_SHARE => return None,
            // Few people want the lines of a library that comes with the system.
            Self::NoDebugInfo if stacks::Libraries::is_system_object(object) => return None,
            // Callers in no mapping are junk from a frame pointer walk, which the reader reports.
            Self::Unmapped if fraction == 0.0 => return None,
            Self::NotFound(why) => {
                (WarningKind::BinaryNotFound, format!("{object}: no names for {share}: {why}"))
            }
            Self::NamedByInput(why) => (
                WarningKind::BinaryNotFound,
                format!("{object}: only what the input says for {share}: {why}"),
            ),
            Self::Stripped => {
                (WarningKind::Stripped, format!("{object}: no names for {share}: it is stripped"))
            }
            Self::NoDebugInfo => (
                WarningKind::NoDebugInfo,
                format!("{object}: no lines or inlined calls for {share}: it has no debug info"),
            ),
            Self::MissingDebugFile(why) => (
                WarningKind::MissingDebugFile,
                format!("{object}: inlined calls may be missing in {share}: {why}"),
            ),
            Self::Damaged(why) => (
                WarningKind::DamagedDebugInfo,
                format!("{object}: inlined calls may be missing in {share}: {why}"),
            ),
            Self::NoKernelSymbols => (
                WarningKind::NoKernelSymbols,
                format!(
                    "{object}: no names for {share}: \
                     this is another kernel, or its symbols are hidden"
                ),
            ),
            Self::Anonymous => (
                WarningKind::UnnamedGeneratedCode,
                format!("{object}: no names for {share}: it is generated code"),
            ),
            Self::Unmapped => (
                WarningKind::Unmapped,
                format!("no names for {share}: it is in no recorded mapping"),
            ),
        };
        Some(Warning { text, kind, share: Some(fraction), is_advice: *self == Self::NoDebugInfo })
    }
}
