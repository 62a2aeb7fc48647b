//! The formats that stacks can be written in.

use std::path::Path;

/// The formats that `--to` offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Target {
    /// A call graph with its stacks, for KCachegrind and the callgrind-* commands
    Callgrind,
    /// Folded stacks, with _[i] after inlined functions
    Folded,
    /// An interactive SVG picture, with inlined functions in blue
    Flamegraph,
    /// A gzipped profile for pprof
    Pprof,
    /// Block counts for llvm-bolt, with inline trees and probes under --pseudo-probes
    BoltYaml,
    /// Sampled addresses for llvm-bolt
    BoltFdata,
    /// A sample profile for clang -fprofile-sample-use
    LlvmProfile,
}

/// The ends of file names that say what is in the file.
const EXTENSIONS: [(&str, Target); 10] = [
    (".out", Target::Callgrind),
    (".callgrind", Target::Callgrind),
    (".folded", Target::Folded),
    (".collapsed", Target::Folded),
    (".svg", Target::Flamegraph),
    (".pb.gz", Target::Pprof),
    (".pprof", Target::Pprof),
    (".yaml", Target::BoltYaml),
    (".fdata", Target::BoltFdata),
    (".afdo", Target::LlvmProfile),
];

impl Target {
    /// The format that the name of a file stands for, if it stands for one.
    pub(super) fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let by_end = EXTENSIONS.iter().find(|(end, _)| name.ends_with(end));
        let by_start = name.starts_with("callgrind.out").then_some(Self::Callgrind);
        by_end.map(|&(_, target)| target).or(by_start)
    }

    pub(super) fn is_for_compiler(self) -> bool {
        matches!(self, Self::BoltYaml | Self::BoltFdata | Self::LlvmProfile)
    }
}
