//! `callgrind-import`: other profilers' files.

use std::path::{Path, PathBuf};

use anyhow::Context;
use converters::{Format, Sum};
use stacks::Stacks;

use crate::compiler::Origin;
use crate::convert::{ConversionFlags, Target};
use crate::readers::{ReaderFlags, import};
use crate::shell::{Command, Common, Expected, Input, Messages, Outcome};

const EXAMPLES: &str = "\
Examples:
  callgrind-import cpu.pprof | callgrind-report --inlines
  callgrind-import recording.jfr --to flamegraph -o flames.svg
  callgrind-import recording.jfr | callgrind-report --by label:class --sort allocated
  callgrind-import *.cpuprofile --source-maps dist -o callgrind.out
  callgrind-import target/release/app | callgrind-report --by generic --show all
  callgrind-import v8.log --fold '^Builtin:' -o callgrind.out";

/// Convert another profiler's file to a callgrind profile, folded stacks, a flame graph or pprof
///
/// Reads folded stacks, pprof, JFR recordings, V8's .cpuprofile and .heapprofile files and --prof
/// logs, DevTools traces and BOLT's YAML, gzipped or not, and keeps inlined functions as inlined.
/// Of an executable or a shared library, it makes a profile of code size.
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
    conversion: ConversionFlags,

    #[command(flatten)]
    readers: ReaderFlags,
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
    Elf,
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
            Source::Elf => Self::Elf,
        }
    }
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let conversion = self.conversion.resolve(&self.common.output, Target::Callgrind)?;
        self.readers.check()?;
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
        let finder = self.readers.finder(self.files.first().map(PathBuf::as_path))?;
        conversion.write(sum.finish(), &Origin { finder, ..Origin::default() }, messages)?;
        Ok(Outcome::Success)
    }
}

impl Args {
    /// Reads one input and says what it lost. Returns its name for messages, and its stacks.
    fn read(&self, path: Option<&Path>, messages: &Messages) -> anyhow::Result<(String, Stacks)> {
        let mut options = import::options(self.readers.finder(path)?);
        options.format = self.from.map(Format::from);
        options.time_slices = self.conversion.time_slices();
        options.binary = self.binary.clone();

        let input = match self.from {
            None => Input::open_as(Expected::Import, path)?,
            Some(_) => Input::open(path)?,
        };
        let name = input.name.clone();
        let mut stacks = import::read(input, &options, messages)?;
        self.readers.source_maps.follow(&mut stacks, &options.finder, messages);
        Ok((name, stacks))
    }
}
