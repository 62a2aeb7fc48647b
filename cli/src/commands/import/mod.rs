//! `callgrind-import`: other profilers' files.

use std::io::{BufRead, Cursor, Read};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use converters::{Format, cpuprofile, folded, jfr, pprof, v8_log};
use inline_attrib::binary::Finder;
use inline_attrib::stacks::Stacks;

use crate::compiler::{self, Origin};
use crate::convert::Conversion;
use crate::search::SearchFlags;
use crate::shell::{Command, Common, Input, Messages, Outcome};

const EXAMPLES: &str = "\
Examples:
  callgrind-import cpu.pprof | callgrind-report --inlines
  callgrind-import recording.jfr --to flamegraph -o flames.svg
  callgrind-import v8.log --fold '^Builtin:' -o callgrind.out";

/// Convert another profiler's file to a callgrind profile, folded stacks, a flame graph or pprof
///
/// Reads folded stacks, pprof, V8's .cpuprofile files and --prof logs, JFR recordings and BOLT's
/// YAML, gzipped or not, and keeps inlined functions as inlined.
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-import", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile [default: standard input]
    file: Option<PathBuf>,

    /// The format to read [default: recognised from the content]
    #[arg(long, value_name = "FORMAT", value_enum)]
    from: Option<Source>,

    /// The binary that a BOLT YAML profile describes, for the names of inlined functions
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    conversion: Conversion,

    #[command(flatten)]
    search: SearchFlags,
}

/// The formats that `--from` offers.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Source {
    Folded,
    Pprof,
    Cpuprofile,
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
        self.conversion.check()?;
        let Input { name, reader, .. } = Input::open(self.file.as_deref())?;
        let stacks = self.read(&name, reader, messages).with_context(|| name.clone())?;
        self.conversion.write(stacks, &Origin::default(), &self.common.output, messages)?;
        Ok(Outcome::Success)
    }
}

impl Args {
    fn read(
        &self,
        name: &str,
        mut reader: impl BufRead,
        messages: &Messages,
    ) -> anyhow::Result<Stacks> {
        let mut head = Vec::new();
        reader.by_ref().take(Format::HEAD_SIZE as u64).read_to_end(&mut head)?;
        let format =
            self.from.map_or_else(|| Format::recognise(&head), |source| Ok(source.into()))?;
        let reader = Cursor::new(head).chain(reader);
        ensure!(self.binary.is_none() || format == Format::BoltYaml, "--binary is for BOLT YAML");
        let import = match format {
            Format::Folded => folded::read(reader),
            Format::Pprof => pprof::read(reader),
            Format::CpuProfile => cpuprofile::read(reader),
            Format::V8Log => {
                v8_log::read(reader, &Finder::new(self.search.paths(self.file.as_deref())?))
            }
            Format::Jfr => jfr::read(reader),
            Format::BoltYaml => return compiler::import(reader, self.binary.as_deref(), messages),
            other => anyhow::bail!("cannot read {other}"),
        }?;
        messages.warn_all(import.warnings.iter().map(|warning| format!("{name}: {warning}")));
        Ok(import.stacks)
    }
}
