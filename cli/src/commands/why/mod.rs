//! `callgrind-why`: call sites by cost, with the compiler's reasons.

mod logs;
mod text;

use std::io::{self, BufRead, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use callgrind_fmt::Profile;
use decisions::json::Report;
use decisions::{Decisions, Explanation, Tree};
use symbols::Finder;

pub(crate) use self::logs::read_logs;
use crate::search::SearchFlags;
use crate::shell::{Command, Common, Input, Messages, Outcome};
use crate::toolkit::{Load, Look, Metric, report_warnings, write_json};

const EXAMPLES: &str = "\
Logs, which are told apart by their content:
  clang    -g -Rpass=inline -Rpass-missed=inline 2>LOG, or -fsave-optimization-record
  gcc      -g -fopt-info-inline-all=LOG, or -fsave-optimization-record
  rustc    -g -Cremark=inline 2>LOG
  java     -XX:+UnlockDiagnosticVMOptions -XX:+LogCompilation -XX:LogFile=LOG,
           or -XX:+PrintCompilation -XX:+PrintInlining, or -Xlog:jit+inlining
  node     --trace-turbo-inlining >LOG

Examples:
  callgrind-why app.callgrind --decisions remarks.txt
  perf-callgrind | callgrind-why --decisions build/ --tree parse
  callgrind-why --decisions hotspot.log";

/// Show why the costliest calls were not inlined
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-why", version, after_help = EXAMPLES)]
pub struct Args {
    /// A callgrind file [default: standard input; with nothing there, the logs' trees alone]
    profile: Option<PathBuf>,

    /// The compiler's inlining logs, or folders to search for them
    #[arg(short, long, value_name = "LOG", num_args = 1.., required = true)]
    decisions: Vec<PathBuf>,

    /// Show inline trees with all messages: of every function, or those that hold FUNCTION
    #[arg(long, value_name = "FUNCTION")]
    tree: Option<Option<String>>,

    /// Show this many calls or trees, or all for 0 [default: 20 calls; all trees, and all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,

    /// The event to rank by [default: the first]
    #[arg(long, value_name = "EVENT")]
    sort: Option<String>,

    /// Print JSON, which also has the calls that were inlined
    #[arg(long)]
    json: bool,

    /// Shorten names to fit this many columns [default: the terminal's]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    search: SearchFlags,
}

const DEFAULT_TOP: usize = 20;

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        // The profile comes first, since the program that feeds it may still be writing its log.
        let profile = self.read_profile(messages)?;
        let decisions = read_logs(&self.decisions, messages)?;
        match profile {
            Some(profile) => self.explain(&profile, &decisions, messages)?,
            None => self.show_logs(&decisions, messages)?,
        }
        Ok(Outcome::Success)
    }
}

impl Args {
    fn read_profile(&self, messages: &Messages) -> anyhow::Result<Option<Profile>> {
        let is_stdin = |path: &PathBuf| path == Path::new("-");
        let log_is_stdin = self.decisions.iter().any(is_stdin);
        ensure!(
            !(log_is_stdin && self.profile.as_ref().is_some_and(is_stdin)),
            "the profile and a log cannot both be standard input"
        );
        if self.profile.is_none() && (log_is_stdin || io::stdin().is_terminal()) {
            return Ok(None);
        }
        let Input { name, mut reader } = Input::open(self.profile.as_deref())?;
        let start = reader.fill_buf().with_context(|| format!("cannot read {name}"))?;
        if self.profile.is_none() && start.is_empty() {
            return Ok(None);
        }
        let profile = self.load.reader().read_outline(reader, &|_| false);
        report_warnings(&name, profile, messages).map(Some)
    }

    fn explain(
        &self,
        profile: &Profile,
        decisions: &Decisions,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let metric = Metric::named(profile, self.sort.as_deref())?;
        let event = metric.event().name.as_str();
        ensure!(
            metric.is_sum(),
            "{event} is not a sum, so calls have no share of it; use --sort EVENT"
        );

        let finder = Finder::new(self.search.paths(self.profile.as_deref())?);
        let explanation = Explanation::new(profile, metric.index, decisions, &finder);
        messages.warn_all(explanation.warnings());

        let coverage = explanation.coverage();
        let trees = self.tree.as_ref().map(|_| self.select(|| explanation.trees())).transpose()?;
        let page = text::Page { look: self.look(), metric: Some(metric) };
        self.common.output.write(messages, |out| {
            let mut write_report =
                |report: Report| write_json(out, &report.with_profile(event, coverage));
            match trees {
                Some(trees) if self.json => return write_report(Report::of_trees(&trees)),
                None if self.json => {
                    let calls = explanation.calls().take(self.top(usize::MAX));
                    return write_report(Report::of_calls(&calls.collect::<Vec<_>>()));
                }
                Some(trees) => page.write_trees(out, &trees)?,
                None => page.write_calls(out, explanation.calls(), self.top(DEFAULT_TOP))?,
            }
            Ok(page.write_coverage(out, coverage)?)
        })
    }

    fn show_logs(&self, decisions: &Decisions, messages: &Messages) -> anyhow::Result<()> {
        let trees = self.select(|| decisions.trees())?;
        self.common.output.write(messages, |out| {
            if self.json {
                return write_json(out, &Report::of_trees(&trees));
            }
            Ok(text::Page { look: self.look(), metric: None }.write_trees(out, &trees)?)
        })
    }

    /// The trees that were asked for. A function's own comes before those that it is a part of.
    fn select<I: Iterator<Item = Tree>>(&self, trees: impl Fn() -> I) -> anyhow::Result<Vec<Tree>> {
        let top = self.top(usize::MAX);
        let Some(Some(wanted)) = &self.tree else { return Ok(trees().take(top).collect()) };
        let tests: [&dyn Fn(&Tree) -> bool; 3] =
            [&|tree| tree.is_of(wanted), &|tree| tree.has_call_to(wanted), &|tree| {
                tree.function.as_ref().is_some_and(|name| name.contains(wanted))
            }];
        let mut selections = tests.iter().map(|test| trees().filter(test).collect::<Vec<_>>());
        let mut found = selections.find(|trees| !trees.is_empty()).with_context(|| {
            format!("no function named {wanted} makes or gets a call; --tree alone shows them all")
        })?;
        found.truncate(top);
        Ok(found)
    }

    fn top(&self, default: usize) -> usize {
        self.top.map_or(default, |top| if top == 0 { usize::MAX } else { top })
    }

    fn look(&self) -> Look {
        Look::of(&self.common.output, self.width)
    }
}
