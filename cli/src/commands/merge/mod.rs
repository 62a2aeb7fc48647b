//! `callgrind-merge`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use callgrind_fmt::{Merger, ReadError};

use crate::shell::{Command, Common, Input, Messages, Outcome};
use crate::toolkit::{Load, report_warnings, write_profile};

const EXAMPLES: &str = "\
Examples:
  callgrind-merge callgrind.out.1234-* -o all-threads.out
  callgrind-merge shard-*.out | callgrind-report

The order and grouping of the inputs never change the output, so merges can be merged.";

/// Adds up callgrind profiles, with all their parts and threads
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-merge", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profiles [default: standard input]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let mut merger = Merger::new();
        if self.inputs.is_empty() {
            self.add(&mut merger, None, messages)?;
        }
        self.inputs.iter().try_for_each(|path| self.add(&mut merger, Some(path), messages))?;
        merger.define(&self.load.definitions)?;
        let (profile, warnings) = merger.finish()?;
        messages.warn_all(warnings);
        write_profile(&profile, false, &self.common.output, messages)?;
        Ok(Outcome::Success)
    }
}

impl Args {
    fn add(
        &self,
        merger: &mut Merger,
        path: Option<&Path>,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let Input { name, reader } = Input::open(path)?;
        match self.load.reader().skip_inapplicable_definitions().read(reader) {
            // Valgrind leaves one with --separate-threads.
            Err(ReadError::Empty) => {
                messages.warn(format_args!("{name}: skipped, since it is empty"))
            }
            read => merger.add(&report_warnings(&name, read, messages)?).context(name)?,
        }
        Ok(())
    }
}
