//! `callgrind-import`: other profilers' files.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use converters::{Error, Format, Options, Sum, Warning};
use inline_attrib::perf::MINOR_SHARE;
use stacks::Stacks;
use symbols::warning::percent;
use symbols::{Finder, jit};

use crate::compiler::Origin;
use crate::convert::LabelledConversion;
use crate::search::{SearchFlags, with_remedy};
use crate::shell::{Command, Common, Expected, Input, Messages, Outcome};
use crate::source_maps::SourceMapFlags;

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

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    conversion: LabelledConversion,

    #[command(flatten)]
    search: SearchFlags,

    #[command(flatten)]
    source_maps: SourceMapFlags,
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
        self.source_maps.check()?;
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
        let finder = Finder::new(self.search.paths(self.files.first().map(PathBuf::as_path))?);
        let origin = Origin { finder, ..Origin::default() };
        self.conversion.write(sum.finish(), &origin, &self.common.output, messages)?;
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
        // The flags follow the maps below, as they do for perf-callgrind.
        options.follow_source_maps = false;

        let Input { name, reader, .. } = match self.from {
            None => Input::open_as(Expected::Import, path)?,
            Some(_) => Input::open(path)?,
        };
        let import = converters::import(reader, &options).map_err(with_flag);
        let mut import = import.with_context(|| name.clone())?;
        say(&name, &import.warnings, messages);
        self.source_maps.follow(&mut import.stacks, &options.finder, messages);
        Ok((name, import.stacks))
    }
}

/// Says each warning about the input `name`. The minor losses are summed up in one note instead,
/// which `--strict` does not mind.
fn say(name: &str, warnings: &[Warning], messages: &Messages) {
    let mut minor = Vec::new();
    let mut minor_share = 0.0;
    for warning in warnings {
        match warning.loss() {
            Some((subject, share)) if share < MINOR_SHARE => {
                minor.push(subject);
                minor_share += share;
            }
            _ if warning.is_advice() => messages.note(format!("{name}: {}", describe(warning))),
            _ => messages.warn(format!("{name}: {}", describe(warning))),
        }
    }
    if !minor.is_empty() {
        let share = percent(minor_share);
        messages.note(format_args!("{name}: minor losses, {share} in all: {}", minor.join(", ")));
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
    match warning {
        Warning::Symbols { kind, text } => with_remedy(&symbols::Warning::new(*kind, text)),
        Warning::UnverifiedBinary(_) => {
            format!("{warning}; name the program with --binary FILE to vouch for it")
        }
        _ => warning.to_string(),
    }
}
