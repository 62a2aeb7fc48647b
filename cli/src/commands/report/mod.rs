//! `callgrind-report`.

mod asm;
mod calls;
mod context;
mod groups;
mod inlines;
mod input;
mod lines;
mod listing;
mod source;
mod top;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::ensure;
use callgrind_fmt::{Contexts, Grouping, Summary};
use stacks::{InlineMode, Inlining, Libraries};
use views::json::JsonReport;
use views::{Dot, Files, GroupBy, Ranking};

pub(crate) use self::context::flags_for_waiting;
use self::context::{Limits, Report, View};
use self::input::Request;
pub(crate) use self::lines::write_own_lines;
use crate::convert::{InlineFlags, SelectionFlags, select_profile};
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{Load, SourceFlags, TableFlags, write_json};

const GRAPH_NODES: usize = 80;
const GRAPH_MIN_PERCENT: f64 = 1.0;

const EXAMPLES: &str = "\
Examples:
  callgrind-report callgrind.out.1234
  callgrind-report --inclusive --show Ir,D1mr --top 10 callgrind.out.1234
  callgrind-report --by line perf.callgrind
  callgrind-report --by thread perf.callgrind
  callgrind-report --calls parse callgrind.out.1234
  callgrind-report --source parse perf.callgrind
  callgrind-report --graph perf.callgrind | dot -Tsvg -o graph.svg
  callgrind-report --event 'IPC(ratio) = instructions / cycles' --json perf.callgrind

A FUNCTION is a full name, else a name as a table shows it, else part of one name. FILE:NAME chooses among functions of the same name.";

/// Shows where the cost in a callgrind profile is
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-report", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile, or several to add up [default: standard input, or else callgrind.out]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,

    /// What each row adds up: function, generic, line, file, folder, package, object, thread, process or label:KEY
    #[arg(long, default_value = "function", value_name = "GROUP", conflicts_with_all = ["calls", "source", "asm", "inlines"])]
    by: By,

    /// Rank by inclusive cost instead of self cost
    #[arg(long)]
    inclusive: bool,

    /// The event to rank by [default: the first whose total is not 0]
    #[arg(long, value_name = "EVENT")]
    sort: Option<String>,

    /// The events to show, or `all` [default: the ranking one, and any that is not a plain sum]
    #[arg(long, value_name = "EVENTS", value_delimiter = ',')]
    show: Vec<String>,

    /// Show this many rows, functions or copies, or all for 0 [default: 30 rows, and all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    table: TableFlags,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,

    /// Show the callers and callees of a function, with their call sites
    #[arg(long, value_name = "FUNCTION", group = "view", help_heading = "Views")]
    calls: Option<String>,

    /// Show source code with the cost of each line and call [default: your own hottest functions']
    #[arg(long, value_name = "FUNCTION|FILE", group = "view", help_heading = "Views")]
    source: Option<Option<String>>,

    /// Show the disassembly of a function, and of each inlined copy of it
    #[arg(long, value_name = "FUNCTION", group = "view", help_heading = "Views")]
    asm: Option<String>,

    /// Show inline trees with call sites, costs and code sizes [default: the hottest functions']
    #[arg(long, value_name = "FUNCTION", group = "view", help_heading = "Views")]
    inlines: Option<Option<String>>,

    /// Write the call graph as DOT, for Graphviz
    #[arg(long, group = "view", conflicts_with = "json", help_heading = "Views")]
    graph: bool,

    /// Leave out what costs less than this percentage of the function, file or graph
    #[arg(long, value_name = "PERCENT", value_parser = percentage, requires = "view", help_heading = "Views")]
    min_percent: Option<f64>,

    /// Show this many cold lines or instructions around each hot one [default: 3 and 8]
    #[arg(long, value_name = "N", requires = "view", help_heading = "Views")]
    context: Option<usize>,

    #[command(flatten)]
    sources: SourceFlags,

    #[command(flatten)]
    selection: SelectionFlags,

    #[command(flatten)]
    inline: InlineFlags,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("write a number from 0 to 100")
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum By {
    Entry(Grouping),
    Line,
    Group(GroupBy),
}

impl FromStr for By {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text {
            "function" => Self::Entry(Grouping::Function),
            "file" => Self::Entry(Grouping::File),
            "object" => Self::Entry(Grouping::Object),
            "generic" => Self::Entry(Grouping::Generic),
            "folder" => Self::Entry(Grouping::Folder),
            "package" => Self::Entry(Grouping::Package),
            "line" => Self::Line,
            "thread" => Self::Group(GroupBy::Thread),
            "process" => Self::Group(GroupBy::Process),
            _ => match text.strip_prefix("label:") {
                Some(key) if !key.is_empty() => Self::Group(GroupBy::Label(key.to_owned())),
                _ => {
                    return Err(
                        "write function, generic, line, file, folder, package, object, thread, process or label:KEY",
                    );
                }
            },
        })
    }
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let inlining = self.inline.inlining()?;
        let request = self.request(&inlining)?;
        let profile = request.read(&self.load, messages)?;
        let finder = self.load.finder(request.inputs.first().map(PathBuf::as_path))?;
        let mut profile = if profile.has_stacks() || inlining.mode() == InlineMode::Frames {
            select_profile(profile, &self.selection.selection(), &inlining, messages)?
        } else {
            let graph = self.selection.apply(profile, messages)?;
            let (profile, warnings) = inline_attrib::reattribute(&graph, &finder, &inlining)?;
            messages.report(&warnings);
            profile
        };
        if self.by == By::Line {
            profile = lines::with_own_lines(profile, inlining.libraries())?;
        }
        let style = self.table.style(&self.common.output);
        let mut ranking = Ranking::new(&profile, self.sort.as_deref(), &self.show, style.notation)?;
        ranking.is_inclusive = self.inclusive;

        let grouping =
            if let By::Entry(grouping) = self.by { grouping } else { Grouping::Function };
        let events = if self.json { usize::MAX } else { ranking.events_needed() };
        let summary = Summary::of_first_events(&profile, grouping, events)?;
        let limits = Limits {
            top: self.top.or(self.json.then_some(0)),
            min_percent: self.min_percent,
            context: self.context,
            keeps_empty_rows: self.json,
        };
        let report = Report::new(&summary, ranking, style, limits);

        if self.graph {
            let nodes = self.top.unwrap_or(GRAPH_NODES);
            let min_percent = self.min_percent.unwrap_or(GRAPH_MIN_PERCENT);
            let dot = Dot::new(&summary, &report.ranking, nodes, min_percent)?;
            self.common.output.write(messages, |out| Ok(write!(out, "{dot}")?))?;
        } else {
            let mut files = self.sources.files(&profile, finder)?;
            let view =
                self.view(&report, request.query, inlining.libraries(), &mut files, messages)?;
            messages.report(files.warnings());
            self.common.output.write(messages, |out| {
                if self.json {
                    write_json(out, &JsonReport::new(&profile, &report.totals, view.json(&report)))
                } else {
                    view.text(&report, out)?;
                    report.footnote(out)
                }
            })?;
        }
        // The process is about to end, and freeing a large profile takes as long as ranking it.
        drop(report);
        std::mem::forget(summary);
        std::mem::forget(profile);
        Ok(Outcome::Success)
    }
}

impl Args {
    /// Checks all that can be checked before the input is read, since a pipe can be read only once.
    fn request(&self, inlining: &Inlining) -> anyhow::Result<Request<'_>> {
        ensure!(
            !self.graph || matches!(self.by, By::Entry(_)),
            "--graph draws functions, files or objects, so it takes no other --by"
        );
        self.sources.check()?;
        let optional = self.source.as_ref().or(self.inlines.as_ref());
        let mut request = Request::new(&self.inputs, optional.and_then(Option::as_deref));
        request.needs_all_lines = self.by == By::Line
            || inlining.mode() != InlineMode::Frames
            || (self.source.is_some() && request.query.is_none());
        request.query = request.query.or(self.asm.as_deref());
        // The graph alone gives the exact cost of each function, and is much faster to read.
        let has_view =
            optional.is_some() || self.asm.is_some() || self.calls.is_some() || self.graph;
        let rewrites_stacks = !self.selection.is_empty() || inlining.mode() != InlineMode::Frames;
        request.needs_stacks =
            has_view || rewrites_stacks || self.by != By::Entry(Grouping::Function);
        if rewrites_stacks || matches!(self.by, By::Group(_)) {
            request.contexts = Contexts::Unfold;
        }
        Ok(request)
    }

    fn view<'a>(
        &self,
        report: &Report<'a>,
        query: Option<&str>,
        libraries: &Libraries,
        files: &mut Files<'_>,
        messages: &Messages,
    ) -> anyhow::Result<Box<dyn View + 'a>> {
        let source = |files| source::Source::find(report, query, libraries, files, self.top);
        Ok(match self {
            Self { calls: Some(query), .. } => Box::new(calls::Calls::find(report, query)?),
            Self { asm: Some(_), .. } if !report.profile().positions().instr => {
                messages.warn(
                    "the profile has no addresses, so this shows lines; give Valgrind --dump-instr=yes",
                );
                Box::new(source(files)?)
            }
            Self { asm: Some(query), .. } => Box::new(asm::Asm::find(report, query, files)?),
            Self { source: Some(_), .. } => Box::new(source(files)?),
            Self { inlines: Some(_), .. } => {
                Box::new(inlines::Inlines::find(report, query, files, messages)?)
            }
            Self { by: By::Line, .. } => {
                Box::new(lines::Lines::rank(report, libraries, files, self.json)?)
            }
            Self { by: By::Group(by), .. } => Box::new(groups::Groups::rank(report, by)?),
            Self { by: By::Entry(_), .. } => Box::new(top::Top::rank(report)),
        })
    }
}
