//! `callgrind-report`.

mod calls;
mod costs;
mod top;

use std::path::PathBuf;

use callgrind_fmt::{Grouping, Summary};

use self::costs::Shown;
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{Load, Look};

const EXAMPLES: &str = "\
Examples:
  callgrind-report callgrind.out.1234
  callgrind-report --inclusive --show Ir,D1mr --top 10 callgrind.out.1234
  callgrind-report --calls parse callgrind.out.1234
  callgrind-report --event 'IPC(ratio) = instructions / cycles' --json perf.callgrind

A FUNCTION is an exact name, else FILE:NAME, else part of one name.";

/// Shows where the cost in a callgrind profile is
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-report", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile [default: standard input]
    #[arg(value_name = "FILE")]
    input: Option<PathBuf>,

    /// What each row adds up
    #[arg(long, value_enum, default_value_t, value_name = "GROUP", conflicts_with = "view")]
    by: By,

    /// Rank by inclusive cost instead of self cost
    #[arg(long)]
    inclusive: bool,

    /// The event to rank by [default: the first]
    #[arg(long, value_name = "EVENT")]
    sort: Option<String>,

    /// The events to show, or `all` [default: the ranking one, and any that is not a plain sum]
    #[arg(long, value_name = "EVENTS", value_delimiter = ',')]
    show: Vec<String>,

    /// Show this many rows, or all for 0 [default: 30, and all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,

    /// Show the callers and callees of a function, with their call sites
    #[arg(long, value_name = "FUNCTION", group = "view", help_heading = "Views")]
    calls: Option<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Shorten names to fit this many columns [default: the terminal's]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum By {
    #[default]
    Function,
    File,
    Object,
}

/// What every view works from.
struct Report<'a> {
    args: &'a Args,
    summary: &'a Summary<'a>,
    shown: Shown<'a>,
    look: Look,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let profile = self.load.outline(self.input.as_deref(), &|_| false, messages)?;
        let grouping = match self.by {
            By::Function => Grouping::Function,
            By::File => Grouping::File,
            By::Object => Grouping::Object,
        };
        let summary = Summary::new(&profile, grouping)?;
        let report = Report {
            args: self,
            summary: &summary,
            shown: Shown::new(&profile, self.sort.as_deref(), &self.show)?,
            look: Look::of(&self.common.output, self.width),
        };
        let output = &self.common.output;
        if let Some(query) = &self.calls {
            let calls = calls::Calls::find(&report, query)?;
            output.write(messages, |out| calls.write(out))?;
        } else {
            output.write(messages, |out| top::write(&report, out))?;
        }
        Ok(Outcome::Success)
    }
}
