//! `callgrind-merge`.

use std::path::PathBuf;

use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{Load, write_profile};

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
        let profile = self.load.merge(&self.inputs, None, messages)?;
        write_profile(&profile, false, &self.common.output, messages)?;
        Ok(Outcome::Success)
    }
}
