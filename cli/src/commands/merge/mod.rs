//! `callgrind-merge`.

use std::path::PathBuf;

use callgrind_fmt::Contexts;

use crate::convert::SaveFlags;
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{Load, write_profile};

const EXAMPLES: &str = "\
Examples:
  callgrind-merge callgrind.out.1234-* -o all-threads.out
  callgrind-merge shard-*.out | callgrind-report

The order and grouping of the inputs never change the output, so merges can be merged.
Stacks, threads and time are kept if every input has them.";

/// Adds up callgrind profiles, with all their parts and threads
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-merge", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profiles [default: standard input, or else callgrind.out]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    saving: SaveFlags,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn writes_profile(&self) -> bool {
        true
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        // Contexts add up like any functions, and the sum can still be made into stacks.
        let profile =
            self.load.with_contexts(Contexts::Keep).merge(&self.inputs, None, messages)?;
        write_profile(&self.saving.apply(profile), false, &self.common.output, messages)?;
        Ok(Outcome::Success)
    }
}
