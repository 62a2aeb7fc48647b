//! What attribution could not do.

use std::fmt::{self, Display};
use std::path::Path;

use crate::binary::NotFound;

/// A binary without debug info is worth a word only from this share of the cost up.
const NOTABLE_SHARE: f64 = 0.05;

/// Something that was left unresolved. Its cost is still in the profile.
#[derive(Clone, Debug)]
pub struct Warning {
    pub text: String,
    pub is_advice: bool,
}

impl Warning {
    pub fn about(path: &Path, cause: impl Display) -> Self {
        Self { text: format!("{}: {cause}", path.display()), is_advice: false }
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

/// A fraction as a percentage that never reads as none at all.
pub fn percent(fraction: f64) -> String {
    if fraction < 0.0005 { "under 0.1%".to_owned() } else { format!("{:.1}%", fraction * 100.0) }
}

/// Why an object's code lacks names, lines or inlined calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    NotFound(NotFound),
    /// Not found, but the input names the functions.
    NamedByInput(NotFound),
    Stripped,
    NoDebugInfo,
    MissingDebugFile(String),
    Damaged(String),
    NoKernelSymbols,
    Anonymous,
    Unmapped,
}

impl Cause {
    /// The warning for `object`, of which `share` is affected: a `fraction` of all self cost.
    /// Nothing if it is not worth a word.
    pub fn warning(&self, object: &str, fraction: f64, share: &str) -> Option<Warning> {
        const BINARIES: &str = "name the folder of the recorded build with --binaries DIR";
        let text = match self {
            Self::NoDebugInfo if fraction < NOTABLE_SHARE => return None,
            // Callers in no mapping are junk from a frame pointer walk, which the reader reports.
            Self::Unmapped if fraction == 0.0 => return None,
            Self::NotFound(why) => format!("{object}: no names for {share}: {why}; {BINARIES}"),
            Self::NamedByInput(why) => {
                format!("{object}: only what the input says for {share}: {why}; {BINARIES}")
            }
            Self::Stripped => format!(
                "{object}: no names for {share}: it is stripped; \
                 install its debug package, or name the folder of its debug file with --binaries DIR"
            ),
            Self::NoDebugInfo => format!(
                "{object}: no lines or inlined calls for {share}: it has no debug info; \
                 build it with -g, or install its debug package"
            ),
            Self::Damaged(why) | Self::MissingDebugFile(why) => {
                format!("{object}: inlined calls may be missing in {share}: {why}")
            }
            Self::NoKernelSymbols => format!(
                "{object}: no names for {share}: this is another kernel, or its symbols are hidden; \
                 pass --vmlinux FILE or --kallsyms FILE"
            ),
            Self::Anonymous => format!(
                "{object}: no names for {share}: it is generated code; \
                 have the runtime write a perf map or a jitdump, or pass --v8-log FILE"
            ),
            Self::Unmapped => format!("no names for {share}: it is in no recorded mapping"),
        };
        Some(Warning { text, is_advice: *self == Self::NoDebugInfo })
    }
}
