//! `callgrind-import`: other profilers' files.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use converters::{Error, Format, Options, Sum, Warning};
use stacks::Stacks;
use symbols::{Finder, jit};

use crate::compiler::Origin;
use crate::convert::LabelledConversion;
use crate::search::{SearchFlags, with_remedy};
use crate::shell::{Command, Common, Expected, Input, Messages, Outcome};

const EXAMPLES: &str = "\
Examples:
  callgrind-import cpu.pprof | callgrind-report --inlines
  callgrind-import recording.jfr --to flamegraph -o flames.svg
  callgrind-import recording.jfr | callgrind-report --by label:class --sort allocated
  callgrind-import *.cpuprofile --source-maps dist -o callgrind.out
  callgrind-import v8.log --fold '^Builtin:' -o callgrind.out";

/// Convert another profiler's file to a callgrind profile, folded stacks, a flame graph or pprof
///
/// Reads folded stacks, pprof, JFR recordings, V8's .cpuprofile and .heapprofile files and --prof
/// logs, DevTools traces and BOLT's YAML, gzipped or not, and keeps inlined functions as inlined.
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-import", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profiles, which are added up [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The format to read [default: recognised from the content]
    #[arg(long, value_name = "FORMAT", value_enum)]
    from: Option<Source>,

    /// The binary that BOLT's YAML describes, or the program of a pprof profile without names
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,

    /// Look in DIR first for JavaScript's source maps, or scripts that refer to them (repeatable)
    #[arg(long, value_name = "DIR")]
    source_maps: Vec<PathBuf>,

    /// Show JavaScript as it ran, without following its source maps
    #[arg(long, conflicts_with = "source_maps")]
    no_source_maps: bool,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    conversion: LabelledConversion,

    #[command(flatten)]
    search: SearchFlags,
}

/// The formats that `--from` offers.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Source {
    Folded,
    Pprof,
    Cpuprofile,
    Heapprofile,
    DevtoolsTrace,
    V8Log,
    Jfr,
    BoltYaml,
}

impl From<Source> for Format {
    fn from(source: Source) -> Self {
        match source {
            Source::Folded => Self::Folded,
            Source::Pprof => Self::Pprof,
            Source::Cpuprofile => Self::CpuProfile,
            Source::Heapprofile => Self::HeapProfile,
            Source::DevtoolsTrace => Self::DevToolsTrace,
            Source::V8Log => Self::V8Log,
            Source::Jfr => Self::Jfr,
            Source::BoltYaml => Self::BoltYaml,
        }
    }
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        self.conversion.check(&self.common.output)?;
        for folder in &self.source_maps {
            ensure!(folder.is_dir(), "cannot search {}: it is not a folder", folder.display());
        }
        let mut paths: Vec<_> = self.files.iter().map(|file| Some(file.as_path())).collect();
        if paths.is_empty() {
            paths.push(None);
        }
        let mut sum = Sum::default();
        for path in paths {
            let (name, stacks) = self.read(path, messages)?;
            let mismatch = sum.add(stacks).with_context(|| name.clone())?;
            messages.warn_all(mismatch.map(|warning| format!("{name}: {warning}")));
        }
        self.conversion.write(sum.finish(), &Origin::default(), &self.common.output, messages)?;
        Ok(Outcome::Success)
    }
}

impl Args {
    /// Reads one input and says what it lost. Returns its name for messages, and its stacks.
    fn read(&self, path: Option<&Path>, messages: &Messages) -> anyhow::Result<(String, Stacks)> {
        let mut options = Options::default();
        options.format = self.from.map(Format::from);
        options.time_slices = self.conversion.time_slices();
        options.finder = Finder::new(self.search.paths(path)?);
        options.binary = self.binary.clone();
        options.follow_source_maps = !self.no_source_maps;
        options.source_map_folders = self.source_maps.clone();

        let Input { name, reader, .. } = match self.from {
            None => Input::open_as(Expected::Import, path)?,
            Some(_) => Input::open(path)?,
        };
        let import = converters::import(reader, &options).map_err(with_flag);
        let import = import.with_context(|| name.clone())?;
        for warning in &import.warnings {
            let text = format!("{name}: {}", describe(warning));
            if warning.is_advice() { messages.note(text) } else { messages.warn(text) }
        }
        Ok((name, import.stacks))
    }
}

/// Adds to an error the flag that helps with it, if there is one.
fn with_flag(error: Error) -> anyhow::Error {
    match error {
        Error::Unrecognised => anyhow!("{error}; name one with --from to learn what is wrong"),
        Error::NeedsNoBinary(format) => {
            anyhow!("--binary is for BOLT YAML and pprof, but this is {format}")
        }
        Error::GeneratedCode(jit::Error::NoTicks) => {
            anyhow!("{error}, or give the log to perf-callgrind --v8-log with a perf recording")
        }
        error => error.into(),
    }
}

/// The text of a warning, followed by the flag that helps with it, if there is one.
fn describe(warning: &Warning) -> String {
    let remedy = match warning {
        Warning::Symbols { kind, text } => return with_remedy(&symbols::Warning::new(*kind, text)),
        Warning::UnverifiedBinary(_) => "name the program with --binary FILE to vouch for it",
        Warning::SourceMap { .. } => {
            "name the folder of the right map with --source-maps DIR, or pass --no-source-maps"
        }
        _ => return warning.to_string(),
    };
    format!("{warning}; {remedy}")
}
