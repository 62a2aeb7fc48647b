//! The formats that can be read.

use std::fmt;

/// A format that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// See [`folded`](crate::folded).
    Folded,
    /// See [`pprof`](crate::pprof).
    Pprof,
    /// See [`cpuprofile`](crate::cpuprofile).
    CpuProfile,
    /// See [`v8_log`](crate::v8_log).
    V8Log,
    /// See [`jfr`](crate::jfr).
    Jfr,
    /// See [`compiler`](crate::compiler).
    BoltYaml,
    /// A trace from the Performance panel of Chrome's DevTools, which holds CPU profiles.
    DevToolsTrace,
    /// V8's `.heapprofile`, a sample of the objects that a program allocated.
    HeapProfile,
    /// An executable or a shared library. See [`size`](crate::size).
    Elf,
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
            Self::DevToolsTrace => "a DevTools trace",
            Self::HeapProfile => "a .heapprofile",
            Self::Elf => "a program",
        })
    }
}
