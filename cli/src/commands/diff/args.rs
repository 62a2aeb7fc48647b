//! The flags of `callgrind-diff`.

use std::path::PathBuf;

use compare::{BySide, Comparison, CostKind, Document, Gate, Limit, Rule};

use crate::convert::{LibraryFlags, SelectionFlags};
use crate::shell::{Common, DEFAULT_PROFILE, Input, PREVIOUS_PROFILE};
use crate::toolkit::{Load, TableFlags};

const EXAMPLES: &str = "\
Examples:
  callgrind-diff before.out after.out --decisions build.log
  callgrind-diff before.out after.out --source parse_header
  callgrind-diff --old main-*.out --new branch-*.out --fail-above 5%
  callgrind-diff baseline.out pr.out --fail-above 2% --fail-above 'parse_header=0%'
  callgrind-diff baseline/ pr/ --fail-event Ir=2% --fail-event D1mr=10% --markdown
  callgrind-diff before.out after.out --profile -o both.out && kcachegrind both.out";

/// Compares callgrind profiles: what is no longer inlined, and which functions changed
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-diff", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile to compare against, a folder of them, or - for standard input [default: the last
    /// two profiles of `inlinegrind run`]
    #[arg(conflicts_with_all = ["old_runs", "new_runs"])]
    old: Option<PathBuf>,

    /// The profile or folder to judge [default: standard input, or else callgrind.out]
    new: Option<PathBuf>,

    /// Several runs of the old build. Their spread tells change from noise
    #[arg(long = "old", value_name = "FILE", num_args = 1.., requires = "new_runs")]
    old_runs: Vec<PathBuf>,

    /// Several runs of the new build
    #[arg(long = "new", value_name = "FILE", num_args = 1.., requires = "old_runs")]
    new_runs: Vec<PathBuf>,

    /// The new build's inlining log or a folder of them, for the compiler's reasons (repeatable)
    #[arg(short, long, value_name = "LOG", conflicts_with = "profile")]
    pub(super) decisions: Vec<PathBuf>,

    /// Exit with 1 if the total grows by more than LIMIT, such as 2% or 1500. With FUNCTION=LIMIT,
    /// if the inclusive cost of that function does, inlined or not (repeatable)
    #[arg(long, value_name = "LIMIT")]
    fail_above: Vec<Limit>,

    /// The same for a named event, as in Ir=2% or Ir=parse=0% (repeatable)
    #[arg(long, value_name = "EVENT=LIMIT")]
    fail_event: Vec<Rule>,

    /// Exit with 1 if the total of a limited event falls by more than LIMIT, as it does when a
    /// program dies early [default: 90% with any other limit]
    #[arg(long, value_name = "LIMIT", value_parser = parse_fall_limit)]
    pub(super) fail_below: Option<Limit>,

    /// The event to show, rank by and limit [default: the first that is not 0]
    #[arg(long, value_name = "EVENT")]
    pub(super) sort: Option<String>,

    /// Rank by the change in inclusive cost instead of self cost, and list callers too
    #[arg(long)]
    inclusive: bool,

    /// Show this many rows, or all for 0 [default: 30, 10 in Markdown, and all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    pub(super) top: Option<usize>,

    /// Show the old and new cost of each line of FUNCTION
    #[arg(long, value_name = "FUNCTION", conflicts_with_all = ["markdown", "profile"])]
    pub(super) source: Option<String>,

    /// Look in DIR for the new build's sources, under any end of their paths (repeatable)
    #[arg(long, value_name = "DIR", requires = "source")]
    source_dir: Vec<PathBuf>,

    /// Look in DIR for the old build's sources (repeatable)
    #[arg(long, value_name = "DIR", requires = "source")]
    old_source_dir: Vec<PathBuf>,

    /// Print JSON, with every event and every function that differs
    #[arg(long)]
    pub(super) json: bool,

    /// Print a short report for a pull request, with the verdict
    #[arg(long, conflicts_with_all = ["json", "profile"])]
    pub(super) markdown: bool,

    /// Write a callgrind profile with the columns EVENT_old and EVENT_new
    #[arg(long, conflicts_with_all = ["json", "top", "inclusive"])]
    pub(super) profile: bool,

    #[command(flatten)]
    pub(super) library: LibraryFlags,

    #[command(flatten)]
    pub(super) table: TableFlags,

    #[command(flatten)]
    pub(super) load: Load,

    #[command(flatten)]
    pub(super) common: Common,

    #[command(flatten)]
    pub(super) selection: SelectionFlags,
}

impl Args {
    /// The files or folders of each side.
    pub(super) fn paths(&self) -> BySide<Vec<PathBuf>> {
        match &self.old {
            Some(old) => {
                let new = Input::or_default(self.new.as_deref()).map_or("-".into(), PathBuf::from);
                BySide { old: vec![old.clone()], new: vec![new] }
            }
            None if self.old_runs.is_empty() => {
                BySide { old: vec![PREVIOUS_PROFILE.into()], new: vec![DEFAULT_PROFILE.into()] }
            }
            None => BySide { old: self.old_runs.clone(), new: self.new_runs.clone() },
        }
    }

    pub(super) fn source_folders(&self) -> BySide<&[PathBuf]> {
        BySide { old: &self.old_source_dir, new: &self.source_dir }
    }

    pub(super) fn rules(&self) -> Vec<Rule> {
        let plain = self.fail_above.iter().cloned().map(Rule::from);
        plain.chain(self.fail_event.iter().cloned()).collect()
    }

    /// Whether any limit is set, so that there is a verdict.
    pub(super) fn is_gated(&self) -> bool {
        !self.fail_above.is_empty() || !self.fail_event.is_empty() || self.fail_below.is_some()
    }

    pub(super) fn document<'c>(
        &self,
        comparison: &'c Comparison<'c>,
        gate: &'c Gate,
    ) -> Document<'c> {
        let document = comparison.document(self.ranked_by(), self.top.unwrap_or(0));
        if self.is_gated() { document.with_gate(gate) } else { document }
    }

    pub(super) fn ranked_by(&self) -> CostKind {
        if self.inclusive { CostKind::Inclusive } else { CostKind::SelfCost }
    }
}

fn parse_fall_limit(text: &str) -> Result<Limit, &'static str> {
    let limit = text.parse::<Limit>().ok().filter(|limit| limit.function.is_none());
    limit.ok_or("write a percentage such as 99%, or an amount such as 1500")
}
