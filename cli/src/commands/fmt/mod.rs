//! `callgrind-fmt`.

use std::path::PathBuf;

use callgrind_fmt::ReadError;

use callgrind_fmt::Contexts;

use crate::convert::SaveFlags;
use crate::shell::{Command, Common, Expected, Input, Messages, Outcome};
use crate::toolkit::{Load, report_warnings, write_profile};

const EXAMPLES: &str = "\
Examples:
  callgrind-fmt xdebug.out.gz -o tidy.out
  callgrind-fmt --expand callgrind.out.1234 | grep -A3 '^fn=main'
  callgrind-fmt --check callgrind.out.1234";

/// Rewrites a callgrind profile in canonical form, or checks it
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-fmt", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile [default: standard input, or else callgrind.out]
    #[arg(value_name = "FILE")]
    input: Option<PathBuf>,

    /// Spell out every name and position, for grep and snapshots
    #[arg(long)]
    expand: bool,

    /// Remove what KCachegrind or callgrind_annotate would show wrongly, and say what that was
    #[arg(long)]
    stock: bool,

    /// Write nothing, but exit with 1 if the profile is malformed, cut off or at odds with its stacks
    #[arg(long, conflicts_with_all = ["expand", "stock", "output", "no_stacks"])]
    check: bool,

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
        if self.check {
            return self.check(messages);
        }
        let mut profile =
            self.load.with_contexts(Contexts::Keep).profile(self.input.as_deref(), messages)?;
        if self.stock {
            let changes;
            (profile, changes) = profile.to_stock()?;
            changes.iter().for_each(|change| messages.note(change));
        }
        write_profile(&self.saving.apply(profile), self.expand, &self.common.output, messages)?;
        Ok(Outcome::Success)
    }
}

impl Args {
    fn check(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let path = Input::or_default(self.input.as_deref());
        let Input { name, reader, .. } = Input::open_as(Expected::Callgrind, path)?;
        let read = self
            .load
            .with_contexts(Contexts::Keep)
            .reader()
            .check(reader)
            .map(|warnings| ((), warnings));
        let is_clean = read.as_ref().is_ok_and(|(_, warnings)| warnings.is_empty());
        let is_about_the_text = matches!(read, Err(ReadError::Line { .. } | ReadError::NoEvents));
        match report_warnings(&name, read, messages) {
            Err(error) if is_about_the_text => messages.note(error),
            result => result.map(drop)?,
        }
        messages.check_strict()?;
        Ok(if is_clean { Outcome::Success } else { Outcome::CheckFailed })
    }
}
