//! What `converters` has released.

use std::fmt::{Debug, Display};
use std::io;

use callgrind_fmt::{EventError, Overflow};
use converters::{Error, Format, Import, Warning};
use inline_attrib::stacks::Stacks;

released! {
    type Error:
        From<EventError>
        + From<Overflow>
        + From<inline_attrib::jit::Error>
        + From<io::Error>
        + std::error::Error
        + Send
        + Sync;
    enum Error {
        Io(io::Error),
        Overflow(Overflow),
        Event(EventError),
        GeneratedCode(inline_attrib::jit::Error),
        Empty,
        Unrecognised,
        PerfRecording,
        Callgrind,
        Invalid { format: Format, cause: String },
        Limit { what: String, limit: u64, unit: &'static str },
        NoSamples { advice: &'static str },
        NotASum(String),
        Negative(String),
        NothingToDraw(String),
        ..
    }
}

released! {
    type Format: Copy + Debug + Display + Eq + Send + Sync;
    enum Format {
        Folded,
        Pprof,
        CpuProfile,
        V8Log,
        Jfr,
        BoltYaml,
        ..
    }
    impl Format {
        fn recognise(head: &[u8]) -> Result<Self, Error>;
    }
}

const _: usize = Format::HEAD_SIZE;

released! {
    type Import: Debug + Send + Sync;
    struct Import {
        stacks: Stacks,
        warnings: Vec<Warning>,
        ..
    }
}

released! {
    type Warning: Clone + Eq + From<inline_attrib::jit::Warning> + std::error::Error + Send + Sync;
    enum Warning {
        GeneratedCode(inline_attrib::jit::Warning),
        SkippedLines { count: u64, first: u64 },
        RoundedCounts { count: u64, first: u64 },
        TwoCounts,
        CutOff { offset: u64, cause: &'static str },
        WithoutStack { count: u64, total: u64 },
        TruncatedStacks { count: u64, total: u64 },
        Unsymbolised { count: u64, total: u64 },
        EventLeftOut(String),
        ..
    }
}

/// What `converters::compiler` has released.
mod compiler {
    use std::fmt::Debug;
    use std::io::Read;

    use converters::compiler::{Error, Format, ImportError, Written, read_bolt_yaml, write};
    use inline_attrib::binary::{Binary, Finder, NotFound};
    use inline_attrib::stacks::Stacks;

    released! {
        fn read_bolt_yaml(
            input: impl Read,
            binary: Option<&Binary>,
        ) -> Result<(Stacks, Vec<String>), ImportError>;
        fn write(
            stacks: &Stacks,
            format: Format,
            object: Option<&str>,
            finder: &Finder,
        ) -> Result<Written, Error>;
    }

    released! {
        type Error: std::error::Error + Send + Sync;
        enum Error {
            NoSamples,
            NoSuchObject { wanted: String, sampled: Vec<String> },
            NotFound(String, NotFound),
            Probes(String, inline_attrib::probes::Error),
            NoProbes(String),
            NoSource(String),
            NothingUsable(String, String),
            ..
        }
    }

    released! {
        type Format: Copy + Debug + Eq + Send + Sync;
        enum Format {
            BoltFdata,
            BoltYaml { pseudo_probes: bool },
            LlvmProfile,
            ..
        }
    }

    released! {
        type ImportError: std::error::Error + Send + Sync;
        enum ImportError {
            Schema(String),
            Version(u32),
            Inconsistent { function: String, cause: String },
            OtherBuild { binary: String, difference: String },
            Probes(String, inline_attrib::probes::Error),
            NoCounts,
            ..
        }
    }

    released! {
        type Written: Debug + Send + Sync;
        struct Written {
            text: String,
            object: String,
            samples: u64,
            samples_elsewhere: u64,
            warnings: Vec<String>,
            ..
        }
    }
}

/// What `converters::cpuprofile` has released.
mod cpuprofile {
    use std::io::Read;

    use converters::cpuprofile::read;
    use converters::{Error, Import};

    released! {
        fn read(reader: impl Read) -> Result<Import, Error>;
    }
}

/// What `converters::flame_graph` has released.
mod flame_graph {
    use std::io::Write;

    use converters::Error;
    use converters::flame_graph::write;
    use inline_attrib::stacks::Stacks;

    released! {
        fn write(stacks: &Stacks, event: usize, out: impl Write) -> Result<(), Error>;
    }
}

/// What `converters::folded` has released.
mod folded {
    use std::io::{BufRead, Write};

    use converters::folded::{read, write};
    use converters::{Error, Import};
    use inline_attrib::stacks::Stacks;

    released! {
        fn read(reader: impl BufRead) -> Result<Import, Error>;
        fn write(stacks: &Stacks, event: usize, out: impl Write) -> Result<(), Error>;
    }
}

/// What `converters::jfr` has released.
mod jfr {
    use std::io::Read;

    use converters::jfr::read;
    use converters::{Error, Import};

    released! {
        fn read(reader: impl Read) -> Result<Import, Error>;
    }
}

/// What `converters::pprof` has released.
mod pprof {
    use std::io::{Read, Write};

    use converters::pprof::{read, write};
    use converters::{Error, Import, Warning};
    use inline_attrib::stacks::Stacks;

    released! {
        fn read(reader: impl Read) -> Result<Import, Error>;
        fn write(stacks: &Stacks, out: impl Write) -> Result<Vec<Warning>, Error>;
    }
}

/// What `converters::v8_log` has released.
mod v8_log {
    use std::io::BufRead;

    use converters::v8_log::read;
    use converters::{Error, Import};
    use inline_attrib::binary::Finder;

    released! {
        fn read(reader: impl BufRead, finder: &Finder) -> Result<Import, Error>;
    }
}
