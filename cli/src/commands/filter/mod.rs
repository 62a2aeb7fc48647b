//! `callgrind-filter`.

use std::path::PathBuf;

use callgrind_fmt::{Filter, PathMap, Pattern, Profile, Rename};

use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{Load, Metric, write_profile};

const EXAMPLES: &str = "\
Examples:
  callgrind-filter --events Ir,D1mr --thread 2 callgrind.out.1234
  callgrind-filter --rename-function 's/<.*>/<>/' --drop addresses callgrind.out.1234
  callgrind-filter --remap /build/app=/home/me/app ci.out -o local.out

A substitution is written as for sed: s/REGEX/REPLACEMENT/, with $1 for a group and the flags g and i.";

/// Chooses from a callgrind profile, and renames what is in it
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-filter", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile [default: standard input]
    #[arg(value_name = "FILE")]
    input: Option<PathBuf>,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,

    /// Keep these events, in this order
    #[arg(long, value_name = "EVENTS", value_delimiter = ',', help_heading = "Choosing")]
    events: Vec<String>,

    /// Keep the dumps with these numbers
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = "Choosing")]
    part: Vec<u64>,

    /// Keep these threads
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = "Choosing")]
    thread: Vec<u64>,

    /// Keep these processes
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = "Choosing")]
    pid: Vec<u64>,

    /// Keep the lines and calls of matching functions, and of what is inlined into them
    #[arg(long, value_name = "REGEX", help_heading = "Choosing")]
    function: Vec<Pattern>,

    /// Drop the lines and calls of matching functions; calls to them keep their cost
    #[arg(long, value_name = "REGEX", help_heading = "Choosing")]
    exclude_function: Vec<Pattern>,

    /// Drop detail, adding up what it told apart
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',', help_heading = "Choosing")]
    drop: Vec<Detail>,

    /// Rename functions, adding up those that become one
    #[arg(long, value_name = "SUBSTITUTION", help_heading = "Renaming")]
    rename_function: Vec<Rename>,

    /// Rename source files
    #[arg(long, value_name = "SUBSTITUTION", help_heading = "Renaming")]
    rename_file: Vec<Rename>,

    /// Rename objects
    #[arg(long, value_name = "SUBSTITUTION", help_heading = "Renaming")]
    rename_object: Vec<Rename>,

    /// Move the source files in the folder FROM to the folder TO
    #[arg(long, value_name = "FROM=TO", help_heading = "Renaming")]
    remap: Vec<PathMap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Detail {
    Addresses,
    Lines,
    Jumps,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let profile = self.load.profile(self.input.as_deref(), messages)?;
        let filtered = self.filter().apply(&profile)?;
        note_dropped_cost(&profile, &filtered, messages)?;
        write_profile(&filtered, false, &self.common.output, messages)?;
        Ok(Outcome::Success)
    }
}

impl Args {
    fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        filter.events.clone_from(&self.events);
        filter.parts.clone_from(&self.part);
        filter.threads.clone_from(&self.thread);
        filter.pids.clone_from(&self.pid);
        filter.functions.clone_from(&self.function);
        filter.excluded_functions.clone_from(&self.exclude_function);
        filter.function_renames.clone_from(&self.rename_function);
        filter.file_renames.clone_from(&self.rename_file);
        filter.object_renames.clone_from(&self.rename_object);
        filter.path_maps.clone_from(&self.remap);
        filter.drop_addresses = self.drop.contains(&Detail::Addresses);
        filter.drop_lines = self.drop.contains(&Detail::Lines);
        filter.drop_jumps = self.drop.contains(&Detail::Jumps);
        filter
    }
}

fn note_dropped_cost(before: &Profile, after: &Profile, messages: &Messages) -> anyhow::Result<()> {
    let Some(metric) = Metric::all(after).find(|metric| metric.is_sum()) else { return Ok(()) };
    let name = &metric.event().name;
    let kept = metric.text(&after.totals().to_vec());
    let all = Metric::named(before, Some(name))?.text(&before.totals().to_vec());
    if kept != all {
        messages.note(format_args!("kept {kept} of {all} {name}"));
    }
    Ok(())
}
