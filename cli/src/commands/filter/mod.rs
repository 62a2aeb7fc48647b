//! `callgrind-filter`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::ensure;
use callgrind_fmt::{Filter, PathMap, Pattern, Profile, Rename, Unit};
use stacks::Inlining;
use views::Metric;

use crate::convert::{SaveFlags, SelectionFlags, select_profile};
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{Load, write_profile};

const EXAMPLES: &str = "\
Examples:
  callgrind-filter --events Ir,D1mr --thread 2 callgrind.out.1234
  callgrind-filter --comm 'worker-*' --time 2s, callgrind.out -o workers.out
  callgrind-filter --rename-function 's/<.*>/<>/' --drop addresses callgrind.out.1234
  callgrind-filter --remap /build/app=/home/me/app ci.out -o local.out

A substitution is written as for sed: s/REGEX/REPLACEMENT/, with $1 for a group and the flags g and i.";

/// Chooses from a callgrind profile, and renames what is in it
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-filter", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile [default: standard input, or else callgrind.out]
    #[arg(value_name = "FILE")]
    input: Option<PathBuf>,

    #[command(flatten)]
    saving: SaveFlags,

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

    /// Keep these threads, as --tid does
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = "Choosing")]
    thread: Vec<i64>,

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

    #[command(flatten)]
    selection: SelectionFlags,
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

    fn writes_profile(&self) -> bool {
        true
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let load = self.load.with_stacks(!self.selection.is_empty());
        let profile = load.profile(self.input.as_deref(), messages)?;
        let before = totals(&profile);
        let had_stacks = profile.has_stacks();
        let mut filter = self.filter();
        let mut selection = self.selection.selection();
        selection.tids.extend(&self.thread);
        // Without stacks, threads and processes can still be told apart by the parts' headers.
        if !had_stacks {
            filter.threads = selection.tids.drain(..).map(i64::cast_unsigned).collect();
            filter.pids = selection.pids.drain(..).map(i64::cast_unsigned).collect();
        }

        let selected = select_profile(profile, &selection, &Inlining::default(), messages)?;
        let filtered = filter.apply(&selected)?;
        let has_cost = |total: Option<i64>| total.is_some_and(|total| total != 0);
        ensure!(
            selected.totals().iter().any(has_cost) || !before.values().copied().any(has_cost),
            "no sample is left"
        );
        if had_stacks && !filtered.has_stacks() && !self.saving.no_stacks {
            messages.note(
                "dropped the stacks, since no stacks give a graph with some functions cut out; \
                 --focus, --ignore, --fold and --only keep them",
            );
        }
        note_dropped_cost(&before, &filtered, messages);
        write_profile(&self.saving.apply(filtered), false, &self.common.output, messages)?;
        Ok(Outcome::Success)
    }
}

impl Args {
    fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        filter.events.clone_from(&self.events);
        filter.parts.clone_from(&self.part);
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

/// Returns the total of each event, by its name.
fn totals(profile: &Profile) -> HashMap<String, Option<i64>> {
    let names = profile.events().iter().map(|event| event.name.clone());
    names.zip(profile.totals().iter()).collect()
}

/// Says how much of the first sum that had any cost is left, if that is not all of it.
fn note_dropped_cost(before: &HashMap<String, Option<i64>>, after: &Profile, messages: &Messages) {
    let total_before = |metric: &Metric<'_>| before.get(&metric.event().name).copied().flatten();
    let mut sums = Metric::all(after).filter(|metric| metric.is_sum());
    let Some(metric) = sums.find(|metric| total_before(metric) != Some(0)) else { return };
    let kept = after.totals().get(metric.index).unwrap_or(0);
    if let Some(all) = total_before(&metric).filter(|&all| all != kept) {
        let (kept, all) = (Unit::exact(kept), Unit::exact(all));
        messages.note(format_args!("kept {kept} of {all} {}", metric.event().name));
    }
}
