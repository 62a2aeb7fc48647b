//! `callgrind-why`: why the hot lines are slow, and why calls were not inlined.

mod calls;
mod figures;
mod findings;
mod layout;
mod logs;
pub(crate) mod recompile;
mod tree;

use std::collections::BTreeMap;
use std::io::{self, BufRead, IsTerminal, Write};
use std::path::{Path, PathBuf};

use ::findings::{Finding, Findings, Inputs, KindTotal};
use anyhow::{Context, ensure};
use callgrind_fmt::{Profile, Symbols};
use decisions::json::Report;
use decisions::{Call, Cause, Decisions, Explanation, Inlinability, Tree};
use serde::Serialize;
use stacks::Libraries;
use stacks::shorten::Shortener;
use symbols::Finder;
use views::{Metric, is_own_code};

use self::calls::CallList;
pub(crate) use self::figures::Figures;
pub(crate) use self::findings::FindingList;
pub(crate) use self::logs::{logs_or_saved, read_logs};
use self::tree::Trees;
use crate::convert::LibraryFlags;
use crate::shell::{Command, Common, Expected, Input, Messages, Outcome};
use crate::toolkit::{Load, SourceFlags, TableFlags, write_json, write_profile};

const EXAMPLES: &str = "\
Logs, which are told apart by their content:
  clang    -g -fsave-optimization-record, or -Rpass=.* -Rpass-missed=.* -Rpass-analysis=.* 2>LOG
  gcc      -g -fsave-optimization-record, or -fopt-info-all=LOG
  rustc    -g -Cremark=inline -Cllvm-args=-pass-remarks-analysis=loop-vectorize 2>LOG
  go       -gcflags=-m=2 2>LOG
  java     -XX:+UnlockDiagnosticVMOptions -XX:+LogCompilation -XX:LogFile=LOG,
           or -XX:+PrintCompilation -XX:+PrintInlining, or -Xlog:jit+inlining
  node     --trace-turbo-inlining >LOG

Examples:
  callgrind-why app.callgrind
  callgrind-why app.callgrind --compile-commands build/
  callgrind-why app.callgrind --decisions remarks.txt --calls
  perf-callgrind | callgrind-why --decisions build/ --tree parse
  callgrind-why --decisions hotspot.log";

const DEFAULT_TOP: usize = 10;

/// Show why the hot lines are slow, and what to try
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-why", version, after_help = EXAMPLES)]
pub struct Args {
    /// A callgrind file [default: standard input; with nothing there, the logs' trees alone]
    profile: Option<PathBuf>,

    /// The compiler's logs, or folders to search for them, which add its reasons
    #[arg(short, long, value_name = "LOG", num_args = 1..)]
    decisions: Vec<PathBuf>,

    /// Get the logs by running the hot files' commands in this compile_commands.json, or the one in this folder
    #[arg(long, value_name = "PATH")]
    compile_commands: Option<PathBuf>,

    /// Write the profile with what the logs say about its code, so that no later command needs them
    #[arg(long, conflicts_with_all = ["quickfix", "calls", "all", "own", "tree", "json"])]
    embed: bool,

    /// Print a file:line:column: line for each finding, for editors and problem matchers
    #[arg(long, conflicts_with_all = ["calls", "all", "own", "tree", "json"])]
    quickfix: bool,

    /// List the calls that were not inlined, by callee, however small the gain
    #[arg(long, conflicts_with = "tree")]
    calls: bool,

    /// As --calls, with those that no compiler could inline, such as into a shared library
    #[arg(long, conflicts_with = "tree")]
    all: bool,

    /// As --calls, with only those that are written in your own files or lead to a function in them
    #[arg(long, conflicts_with = "tree")]
    own: bool,

    #[command(flatten)]
    library: LibraryFlags,

    /// Show inline trees with all messages: of every function, or those that hold FUNCTION
    #[arg(long, value_name = "FUNCTION")]
    tree: Option<Option<String>>,

    /// Show this many findings, callees or trees, or all for 0 [default: 10; all trees; all in JSON and --quickfix]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,

    /// The event to rank by [default: the first that has any cost]
    #[arg(long, value_name = "EVENT")]
    sort: Option<String>,

    /// Print JSON, which has the findings and every call, inlined or not
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    table: TableFlags,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    sources: SourceFlags,
}

/// What `--json` prints for a profile.
#[derive(Serialize)]
struct Document<'a> {
    findings: &'a [Finding],
    kinds: &'a [KindTotal],
    covered: i64,
    total: i64,
    #[serde(flatten)]
    calls: Report<'a>,
}

/// The files that the command line names.
struct Paths<'a> {
    profile: Option<&'a Path>,
    logs: &'a [PathBuf],
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn writes_profile(&self) -> bool {
        self.embed
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let libraries = self.library.libraries()?;
        self.sources.check()?;
        let paths = self.paths();
        // The profile comes first, since the program that feeds it may still be writing its log.
        let Some(mut profile) = self.read_profile(&paths, messages)? else {
            self.show_logs(&read_logs(paths.logs, messages)?, messages)?;
            return Ok(Outcome::Success);
        };
        let mut decisions = logs_or_saved(paths.logs, &profile, messages)?;
        let finder = self.sources.finder(&self.load, paths.profile)?;
        if let Some(database) = &self.compile_commands {
            let event = Metric::named(&profile, self.sort.as_deref())?.index;
            let found = ::findings::find(&Inputs::new(&profile, event, &finder, &libraries));
            recompile::add_remarks_of_hot_files(
                &mut decisions,
                database,
                &profile,
                event,
                &found,
                messages,
            )?;
        }
        if self.embed {
            ensure!(!decisions.is_empty(), "--embed needs --decisions or --compile-commands");
            decisions.save_in(&mut profile, &finder);
            write_profile(&profile, false, &self.common.output, messages)?;
        } else {
            self.explain(&profile, &decisions, &finder, &libraries, messages)?;
        }
        Ok(Outcome::Success)
    }
}

impl Args {
    /// `--decisions` takes all the paths that follow it, of which the last may be the profile.
    fn paths(&self) -> Paths<'_> {
        match (&self.profile, &self.decisions[..]) {
            (None, [logs @ .., last]) if !logs.is_empty() && Input::is_profile(last) => {
                Paths { profile: Some(last), logs }
            }
            (profile, logs) => Paths { profile: profile.as_deref(), logs },
        }
    }

    /// Reads the profile. Logs can do without, if no file is named and standard input has nothing.
    fn read_profile(&self, paths: &Paths, messages: &Messages) -> anyhow::Result<Option<Profile>> {
        let is_stdin = |path: &Path| path == Path::new("-");
        let log_is_stdin = paths.logs.iter().any(|log| is_stdin(log));
        ensure!(
            !(log_is_stdin && paths.profile.is_some_and(is_stdin)),
            "the profile and a log cannot both be standard input"
        );
        let is_optional = paths.profile.is_none() && !paths.logs.is_empty();
        if is_optional && (log_is_stdin || io::stdin().is_terminal()) {
            return Ok(None);
        }
        let path = if is_optional { None } else { Input::or_default(paths.profile) };
        let mut input = Input::open_as(Expected::Profile, path)?;
        let start =
            input.reader.fill_buf().with_context(|| format!("cannot read {}", input.name))?;
        if is_optional && start.is_empty() {
            return Ok(None);
        }
        self.load.with_stacks(true).read_input(input, path, None, messages).map(Some)
    }

    fn explain(
        &self,
        profile: &Profile,
        decisions: &Decisions,
        finder: &Finder,
        libraries: &Libraries,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let style = self.table.style(&self.common.output);
        let metric = Metric::named(profile, self.sort.as_deref())?.with_notation(style.notation);
        ensure!(
            metric.is_sum(),
            "{} is not a sum, so lines and calls have no share of it; use --sort EVENT",
            metric.name()
        );
        let figures = Figures { metric, total: profile.totals().get(metric.index).unwrap_or(0) };
        let explanation = Explanation::new(profile, metric.index, decisions, finder, libraries);
        messages.warn_all(explanation.warnings());
        let inputs = Inputs::new(profile, metric.index, finder, libraries);
        let find = || ::findings::find(&inputs.with_logs(Some(&explanation)));

        let symbols = profile.symbols();
        let is_in_scope = |call: &Call| !self.own || touches_own_code(call, symbols, libraries);
        let coverage = explanation.coverage();
        let trees = self.tree.as_ref().map(|_| self.select(|| explanation.trees())).transpose()?;
        if self.json {
            let write = |report: Report| {
                let calls = report.with_profile(&metric.event().name, coverage);
                let Findings { mut list, totals, covered, total, .. } = find();
                list.truncate(self.top(usize::MAX));
                let document = Document { findings: &list, kinds: &totals, covered, total, calls };
                self.common.output.write(messages, |out| write_json(out, &document))
            };
            return match trees {
                Some(trees) => write(Report::of_trees(&trees.collect::<Vec<_>>())),
                None => {
                    let calls = explanation.calls().filter(is_in_scope).take(self.top(usize::MAX));
                    write(Report::of_calls(&calls.collect::<Vec<_>>()))
                }
            };
        }
        if trees.is_none() && !(self.calls || self.all || self.own) {
            return self.write_findings(profile, &find(), figures, messages);
        }

        let names: Vec<_> = symbols.routines().map(|(_, routine)| routine.name.to_str()).collect();
        let names = &Shortener::new(names.iter().map(|name| &**name));
        self.common.output.write(messages, |out| {
            if let Some(trees) = trees {
                Trees { style, figures: Some(figures), names }.write(out, trees)?;
                writeln!(out)?;
            } else {
                let shows_all_sites = self.top == Some(0);
                let list = CallList { style, figures, symbols, names, shows_all_sites };
                self.write_calls(out, &list, &explanation, is_in_scope)?;
            }
            Ok(calls::write_coverage(out, style, coverage)?)
        })
    }

    fn write_findings(
        &self,
        profile: &Profile,
        findings: &Findings,
        figures: Figures,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let style = self.table.style(&self.common.output);
        let top = self.top(if self.quickfix { usize::MAX } else { DEFAULT_TOP });
        let list = FindingList { style, figures, findings, top };
        let mut files = self.sources.files(profile, self.load.finder(self.paths().profile)?)?;
        self.common.output.write(messages, |out| {
            if self.quickfix { list.write_quickfix(out) } else { list.write(out, &mut files) }?;
            messages.report(files.warnings());
            Ok(())
        })
    }

    fn write_calls(
        &self,
        out: &mut dyn Write,
        list: &CallList,
        explanation: &Explanation,
        is_in_scope: impl Fn(&Call) -> bool,
    ) -> io::Result<()> {
        let mut left_out: BTreeMap<Inlinability, i64> = BTreeMap::new();
        let mut callees = explanation.callees(|call| match call.inlinability {
            _ if !is_in_scope(call) => false,
            Some(inlinability) if inlinability != Inlinability::Changeable && !self.all => {
                let cost = left_out.entry(inlinability).or_default();
                *cost = cost.saturating_add(call.cost.map_or(0, |cost| cost.own));
                false
            }
            _ => true,
        });
        // Without a sample of its own, a function gives no sign that calling it costs anything.
        callees.retain(|callee| callee.own != 0 || self.all);
        list.write(out, &callees, self.top(DEFAULT_TOP))?;
        list.write_footer(out, !callees.is_empty(), &left_out)
    }

    fn show_logs(&self, decisions: &Decisions, messages: &Messages) -> anyhow::Result<()> {
        for (is_given, flag) in [
            (self.own, "--own"),
            (self.quickfix, "--quickfix"),
            (self.embed, "--embed"),
            (self.compile_commands.is_some(), "--compile-commands"),
        ] {
            ensure!(!is_given, "{flag} needs a profile");
        }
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
fn touches_own_code(call: &Call, symbols: &Symbols, libraries: &Libraries) -> bool {
    // A call whose caller left no frame is not written at the place that the stacks give.
    let is_placed = !matches!(call.cause, Some(Cause::Through(_) | Cause::CallerLost));
    let routines = call.caller_id.filter(|_| is_placed).into_iter().chain(call.callee_id);
    routines.map(|id| &symbols[id]).any(|routine| {
        is_own_code(&symbols[routine.file], &symbols[routine.object].path, libraries)
    })
}
