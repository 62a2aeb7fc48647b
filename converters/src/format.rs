//! Tells the formats apart by their first bytes.

use std::fmt;

use bstr::ByteSlice;

use crate::{Error, compiler, folded, jfr, pprof};

/// A format that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// See [`folded`].
    Folded,
    /// See [`pprof`].
    Pprof,
    /// See [`cpuprofile`](crate::cpuprofile).
    CpuProfile,
    /// See [`v8_log`](crate::v8_log).
    V8Log,
    /// See [`jfr`].
    Jfr,
    /// See [`compiler`](crate::compiler).
    BoltYaml,
}

impl Format {
    /// How many bytes [`Format::recognise`] should be given, if the input has that many.
    pub const HEAD_SIZE: usize = 64 * 1024;

    /// The format of the input that starts with `head`, once decompressed.
    pub fn recognise(head: &[u8]) -> Result<Self, Error> {
        let text = without_bom(head).trim_ascii_start();
        let has_line = |start: &str| text.lines().any(|line| line.starts_with(start.as_bytes()));
        if text.is_empty() {
            Err(Error::Empty)
        } else if head.starts_with(jfr::MAGIC) {
            Ok(Self::Jfr)
        } else if head.starts_with(b"PERFILE2") || head.starts_with(b"2ELIFREP") {
            Err(Error::PerfRecording)
        } else if pprof::starts(head) {
            Ok(Self::Pprof)
        } else if text.starts_with(b"{") && text.contains_str("\"callFrame\"") {
            Ok(Self::CpuProfile)
        } else if has_line("v8-version,") || has_line("code-creation,") {
            Ok(Self::V8Log)
        } else if has_line("# callgrind format") || has_line("events:") {
            Err(Error::Callgrind)
        } else if compiler::is_bolt_yaml(text) {
            Ok(Self::BoltYaml)
        } else if folded::starts(text) {
            Ok(Self::Folded)
        } else {
            Err(Error::Unrecognised)
        }
    }

    pub(crate) fn invalid(self, cause: impl fmt::Display) -> Error {
        Error::Invalid { format: self, cause: cause.to_string() }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Folded => "folded stacks",
            Self::Pprof => "pprof",
            Self::CpuProfile => "a .cpuprofile",
            Self::V8Log => "a V8 log",
            Self::Jfr => "a JFR recording",
            Self::BoltYaml => "BOLT YAML",
        })
    }
}

pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
