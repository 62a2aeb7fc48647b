//! `callgrind-diff`.

mod delta;
mod json;
mod table;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use callgrind_fmt::{Change, Diff, Limit, Presence, Profile};

use self::delta::Delta;
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{Load, Look, write_profile};

const EXAMPLES: &str = "\
Examples:
  callgrind-diff before.out after.out
  callgrind-diff baseline.out pr.out --fail-above 2% --fail-above 'parse_header=0%'
  callgrind-diff before.out after.out --profile -o both.out && kcachegrind both.out";

/// Compares two callgrind profiles, function by function
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-diff", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile to compare against, or - for standard input
    old: PathBuf,

    /// The profile to judge, or - for standard input
    #[arg(default_value = "-")]
    new: PathBuf,

    /// Exit with 1 if the total grows by more than LIMIT, such as 2% or 1500. With FUNCTION=LIMIT,
    /// if the inclusive cost of that function does, inlined or not
    #[arg(long, value_name = "LIMIT")]
    fail_above: Vec<Limit>,

    /// The event to show, rank by and limit [default: the first]
    #[arg(long, value_name = "EVENT")]
    sort: Option<String>,

    /// Rank by the change in inclusive cost instead of self cost
    #[arg(long)]
    inclusive: bool,

    /// Show this many rows, or all for 0 [default: 30, and all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,

    /// Print JSON, with every event
    #[arg(long)]
    json: bool,

    /// Write a callgrind profile with the columns EVENT_old and EVENT_new
    #[arg(long, conflicts_with_all = ["json", "top", "inclusive"])]
    profile: bool,

    /// Shorten names to fit this many columns [default: the terminal's]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,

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
        let stdin = Path::new("-");
        ensure!(
            self.old != stdin || self.new != stdin,
            "only one profile can come from standard input"
        );
        let (old, new) = (self.read(&self.old, messages)?, self.read(&self.new, messages)?);
        let diff = Diff::new(&old, &new)?;
        let unshared = diff.unshared_events().collect::<Vec<_>>().join(", ");
        if !unshared.is_empty() {
            messages
                .warn(format_args!("left out the events that only one profile has: {unshared}"));
        }
        let event = self.sort.as_deref().map_or(Ok(0), |name| diff.events().index_of(name))?;
        let breaches = self.breaches(&diff, event, messages)?;

        let output = &self.common.output;
        if self.profile {
            write_profile(&diff.to_profile()?, false, output, messages)?;
        } else if self.json {
            output.write(messages, |out| {
                json::write(&diff, &self.ranked(&diff, event), self.top, out)
            })?;
        } else {
            let look = Look::of(output, self.width);
            output.write(messages, |out| {
                table::write(&diff, event, &self.ranked(&diff, event), self.top, look, out)
            })?;
        }
        breaches.iter().for_each(|breach| messages.note(breach));
        Ok(if breaches.is_empty() { Outcome::Success } else { Outcome::CheckFailed })
    }
}

impl Args {
    fn read(&self, path: &Path, messages: &Messages) -> anyhow::Result<Profile> {
        if self.profile {
            self.load.profile(Some(path), messages)
        } else {
            self.load.outline(Some(path), &|_| false, messages)
        }
    }

    /// The changed functions, the largest change first.
    fn ranked<'a>(&self, diff: &'a Diff<'_>, event: usize) -> Vec<&'a Change> {
        let sizes = |change: &Change| {
            let [own, inclusive] = [&change.self_cost, &change.inclusive]
                .map(|pair| Delta::new(diff, event, pair).size());
            if self.inclusive { (inclusive, own) } else { (own, inclusive) }
        };
        let mut changes: Vec<_> = diff.changes().map(|change| (sizes(change), change)).collect();
        changes.sort_by(|(a, first), (b, second)| {
            let by_size = b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1));
            by_size.then_with(|| first.function.name.cmp(&second.function.name))
        });
        changes.into_iter().map(|(_, change)| change).collect()
    }

    /// A sentence for each limit that does not hold.
    fn breaches(
        &self,
        diff: &Diff<'_>,
        event: usize,
        messages: &Messages,
    ) -> anyhow::Result<Vec<String>> {
        let mut breaches = Vec::new();
        for limit in &self.fail_above {
            let name = &diff.events()[event].name;
            let (subject, pair) = match &limit.function {
                None => (format!("the total of {name}"), diff.totals()),
                Some(query) => {
                    let change = diff.find(query)?;
                    let function = &change.function.name;
                    if change.presence == Presence::Removed {
                        messages.warn(format_args!(
                            "{function} is not in the new profile, so its limit guards nothing"
                        ));
                    }
                    (format!("the inclusive {name} of {function}"), &change.inclusive)
                }
            };
            let delta = Delta::new(diff, event, pair);
            match delta.old.zip(delta.new) {
                Some((old, new)) if limit.is_exceeded(old, new) => {
                    breaches.push(format!(
                        "{subject} went from {}, which is above the limit of {limit}",
                        delta.sentence()
                    ));
                }
                None => {
                    messages.warn(format_args!(
                        "{subject} has no value in one profile, so its limit guards nothing"
                    ));
                }
                Some(_) => {}
            }
        }
        Ok(breaches)
    }
}
