//! `callgrind-why`: the calls that were not inlined, with the compiler's reasons.

mod brief;
mod figures;
mod layout;
mod list;
mod logs;
mod tree;

use std::collections::BTreeMap;
use std::io::{self, BufRead, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use callgrind_fmt::{Profile, Symbols};
use decisions::json::Report;
use decisions::{Call, Cause, Decisions, Explanation, Prospect, Tree};
use stacks::shorten::Shortener;
use stacks::{InlineMode, Inlining};
use symbols::Finder;
use views::{Metric, is_own_code};

pub(crate) use self::brief::brief_name;
use self::figures::Figures;
use self::list::List;
pub(crate) use self::logs::read_logs;
use self::tree::Trees;
use crate::search::SearchFlags;
use crate::shell::{Command, Common, Expected, Input, Messages, Outcome};
use crate::toolkit::{Load, TableFlags, report_warnings, write_json};

const EXAMPLES: &str = "\
Logs, which are told apart by their content:
  clang    -g -Rpass=inline -Rpass-missed=inline 2>LOG, or -fsave-optimization-record
  gcc      -g -fopt-info-inline-all=LOG, or -fsave-optimization-record
  rustc    -g -Cremark=inline 2>LOG
  go       -gcflags=-m=2 2>LOG
  java     -XX:+UnlockDiagnosticVMOptions -XX:+LogCompilation -XX:LogFile=LOG,
           or -XX:+PrintCompilation -XX:+PrintInlining, or -Xlog:jit+inlining
  node     --trace-turbo-inlining >LOG

Examples:
  callgrind-why app.callgrind --decisions remarks.txt --own
  perf-callgrind | callgrind-why --decisions build/ --tree parse
  callgrind-why --decisions hotspot.log";

const DEFAULT_TOP: usize = 10;

/// Show which calls were not inlined, why, and what to change
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-why", version, after_help = EXAMPLES)]
pub struct Args {
    /// A callgrind file [default: standard input; with nothing there, the logs' trees alone]
    profile: Option<PathBuf>,

    /// The compiler's inlining logs, or folders to search for them
    #[arg(short, long, value_name = "LOG", num_args = 1.., required = true)]
    decisions: Vec<PathBuf>,

    /// Also list the calls that no compiler could inline, such as those into a shared library
    #[arg(long, conflicts_with = "tree")]
    all: bool,

    /// List only the calls that are written in your own files, or lead to a function in them
    #[arg(long, conflicts_with = "tree")]
    own: bool,

    /// With --own, take these source files for library code too
    #[arg(long, value_name = "GLOB", requires = "own")]
    library: Vec<String>,

    /// Show inline trees with all messages: of every function, or those that hold FUNCTION
    #[arg(long, value_name = "FUNCTION")]
    tree: Option<Option<String>>,

    /// Show this many callees or trees, or all for 0 [default: 10 callees; all trees; all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,

    /// The event to rank by [default: the first that has any cost]
    #[arg(long, value_name = "EVENT")]
    sort: Option<String>,

    /// Print JSON, which has every call, inlined or not, the costliest first
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    table: TableFlags,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    search: SearchFlags,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let libraries = Inlining::new(InlineMode::Own, &self.library).context("--library")?;
        // The profile comes first, since the program that feeds it may still be writing its log.
        let profile = self.read_profile(messages)?;
        let decisions = read_logs(&self.decisions, messages)?;
        match profile {
            Some(profile) => self.explain(&profile, &decisions, &libraries, messages)?,
            None => self.show_logs(&decisions, messages)?,
        }
        Ok(Outcome::Success)
    }
}

impl Args {
    /// Reads the profile. There is none if no file is named and standard input has nothing.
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
        let Input { name, mut reader, .. } =
            Input::open_as(Expected::Callgrind, self.profile.as_deref())?;
        let start = reader.fill_buf().with_context(|| format!("cannot read {name}"))?;
        if self.profile.is_none() && start.is_empty() {
            return Ok(None);
        }
        report_warnings(&name, self.load.reader().read(reader), messages).map(Some)
    }

    fn explain(
        &self,
        profile: &Profile,
        decisions: &Decisions,
        libraries: &Inlining,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let style = self.table.style(&self.common.output);
        let metric = Metric::named(profile, self.sort.as_deref())?.with_notation(style.notation);
        ensure!(
            metric.is_sum(),
            "{} is not a sum, so calls have no share of it; use --sort EVENT",
            metric.name()
        );
        let finder = Finder::new(self.search.paths(self.profile.as_deref())?);
        let explanation = Explanation::new(profile, metric.index, decisions, &finder);
        messages.warn_all(explanation.warnings());

        let symbols = profile.symbols();
        let is_in_scope = |call: &Call| !self.own || touches_own_code(call, symbols, libraries);
        let coverage = explanation.coverage();
        let trees = self.tree.as_ref().map(|_| self.select(|| explanation.trees())).transpose()?;
        if self.json {
            let write = |report: Report| {
                let report = report.with_profile(&metric.event().name, coverage);
                self.common.output.write(messages, |out| write_json(out, &report))
            };
            return match trees {
                Some(trees) => write(Report::of_trees(&trees.collect::<Vec<_>>())),
                None => {
                    let calls = explanation.calls().filter(is_in_scope).take(self.top(usize::MAX));
                    write(Report::of_calls(&calls.collect::<Vec<_>>()))
                }
            };
        }

        let figures = Figures { metric, total: profile.totals().get(metric.index).unwrap_or(0) };
        let names: Vec<_> = symbols.routines().map(|(_, routine)| routine.name.to_str()).collect();
        let names = &Shortener::new(names.iter().map(|name| &**name));
        self.common.output.write(messages, |out| {
            if let Some(trees) = trees {
                Trees { style, figures: Some(figures), names }.write(out, trees)?;
                writeln!(out)?;
            } else {
                let shows_all_sites = self.top == Some(0);
                let list = List { style, figures, symbols, names, shows_all_sites };
                self.write_list(out, &list, &explanation, is_in_scope)?;
            }
            Ok(list::write_coverage(out, style, coverage)?)
        })
    }

    fn write_list(
        &self,
        out: &mut dyn Write,
        list: &List,
        explanation: &Explanation,
        is_in_scope: impl Fn(&Call) -> bool,
    ) -> io::Result<()> {
        let mut left_out: BTreeMap<Prospect, i64> = BTreeMap::new();
        let mut findings = explanation.findings(|call| match call.prospect {
            _ if !is_in_scope(call) => false,
            Some(prospect) if prospect != Prospect::Changeable && !self.all => {
                let cost = left_out.entry(prospect).or_default();
                *cost = cost.saturating_add(call.cost.map_or(0, |cost| cost.own));
                false
            }
            _ => true,
        });
        // Without a sample of its own, a function gives no sign that calling it costs anything.
        findings.retain(|finding| finding.own != 0 || self.all);
        list.write(out, &findings, self.top(DEFAULT_TOP))?;
        list.write_footer(out, !findings.is_empty(), &left_out)
    }

    fn show_logs(&self, decisions: &Decisions, messages: &Messages) -> anyhow::Result<()> {
        ensure!(!self.own, "--own needs a profile");
        let trees = self.select(|| decisions.trees())?;
        self.common.output.write(messages, |out| {
            if self.json {
                return write_json(out, &Report::of_trees(&trees.collect::<Vec<_>>()));
            }
            let style = self.table.style(&self.common.output);
            Ok(Trees { style, figures: None, names: &Shortener::default() }.write(out, trees)?)
        })
    }

    /// Returns the trees that `--tree` and `--top` ask for. A name means the function's own trees,
    /// or else those that call it, or else those whose names contain it.
    fn select<I: Iterator<Item = Tree>>(
        &self,
        trees: impl Fn() -> I,
    ) -> anyhow::Result<impl Iterator<Item = Tree>> {
        let tests: [fn(&Tree, &str) -> bool; 3] =
            [Tree::is_of, Tree::has_call_to, |tree, wanted| {
                tree.function.as_ref().is_some_and(|name| name.contains(wanted))
            }];
        let mut filter = None;
        if let Some(Some(wanted)) = &self.tree {
            let test = tests.into_iter().find(|test| trees().any(|tree| test(&tree, wanted)));
            let test = test.with_context(|| {
                format!(
                    "no function named {wanted} makes or gets a call; --tree alone shows them all"
                )
            })?;
            filter = Some((test, wanted));
        }
        let is_selected = move |tree: &Tree| filter.is_none_or(|(test, wanted)| test(tree, wanted));
        Ok(trees().filter(is_selected).take(self.top(usize::MAX)))
    }

    fn top(&self, default: usize) -> usize {
        self.top.map_or(default, |top| if top == 0 { usize::MAX } else { top })
    }
}

/// Whether a call is written in one of the user's files, or leads to a function in one.
fn touches_own_code(call: &Call, symbols: &Symbols, libraries: &Inlining) -> bool {
    // A call whose caller left no frame is not written at the place that the stacks give.
    let is_placed = !matches!(call.cause, Some(Cause::Through(_) | Cause::CallerLost));
    let routines = call.caller_id.filter(|_| is_placed).into_iter().chain(call.callee_id);
    routines.map(|id| &symbols[id]).any(|routine| {
        is_own_code(&symbols[routine.file], &symbols[routine.object].path, libraries)
    })
}
