//! `callgrind-report`.

mod asm;
mod calls;
mod costs;
mod graph;
mod inlines;
mod input;
mod listing;
mod source;
mod top;

use std::io::Write;
use std::path::{Path, PathBuf};

use callgrind_fmt::{Grouping, PathMap, Profile, Summary};
use inline_attrib::binary::Finder;
use inline_attrib::views::{Files, SourcePaths};
use serde_json::{Value, json};

use self::costs::Shown;
use self::input::Request;
use crate::search::SearchFlags;
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{JsonRow, Load, Look, json_events, write_json};

const EXAMPLES: &str = "\
Examples:
  callgrind-report callgrind.out.1234
  callgrind-report --inclusive --show Ir,D1mr --top 10 callgrind.out.1234
  callgrind-report --calls parse callgrind.out.1234
  callgrind-report --source parse perf.callgrind
  callgrind-report --graph perf.callgrind | dot -Tsvg -o graph.svg
  callgrind-report --event 'IPC(ratio) = instructions / cycles' --json perf.callgrind

A FUNCTION is an exact name, else FILE:NAME, else a name without its arguments, else part of one name.";

/// Shows where the cost in a callgrind profile is
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-report", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile, or several to add up [default: standard input]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,

    /// What each row adds up
    #[arg(long, value_enum, default_value_t, value_name = "GROUP", conflicts_with_all = ["calls", "source", "asm", "inlines"])]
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

    /// Show this many rows, functions or copies, or all for 0 [default: 30 rows, and all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,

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

    /// Show the callers and callees of a function, with their call sites
    #[arg(long, value_name = "FUNCTION", group = "view", help_heading = "Views")]
    calls: Option<String>,

    /// Show source code with the cost of each line and call [default: the hottest functions']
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

    /// Look in DIR for source files, under any end of their paths (repeatable)
    #[arg(long, value_name = "DIR", help_heading = "Finding sources")]
    source_dir: Vec<PathBuf>,

    /// Look in the folder TO for the source files that were in FROM (repeatable)
    #[arg(long, value_name = "FROM=TO", help_heading = "Finding sources")]
    remap: Vec<PathMap>,

    #[command(flatten)]
    search: SearchFlags,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("write a number from 0 to 100")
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

/// A view that has been worked out, and can be written either way.
trait View {
    fn text(&self, report: &Report<'_>, out: &mut dyn Write) -> anyhow::Result<()>;

    /// The keys of the document, other than the events and the totals.
    fn json(&self, report: &Report<'_>) -> Value;
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let request = Request::new(self);
        let profile = request.read(&self.load, messages)?;
        let grouping = match self.by {
            By::Function => Grouping::Function,
            By::File => Grouping::File,
            By::Object => Grouping::Object,
        };
        let shown = Shown::new(&profile, self.sort.as_deref(), &self.show)?;
        let events = if self.json { usize::MAX } else { shown.events_needed() };
        let summary = Summary::of_first_events(&profile, grouping, events)?;
        let report = Report {
            args: self,
            summary: &summary,
            shown,
            look: Look::of(&self.common.output, self.width),
        };
        let mut files = self.files(&profile, request.inputs.first().map(PathBuf::as_path))?;
        let view = report.view(request.query, &mut files, messages)?;
        messages.report(files.warnings());
        self.common.output.write(messages, |out| match view {
            Some(view) if self.json => write_json(out, &report.document(view.json(&report))),
            Some(view) => view.text(&report, out),
            None if self.graph => graph::write(&report, out),
            None => top::write(&report, out),
        })?;
        // The process is about to end, and freeing a large profile takes as long as ranking it.
        drop(files);
        std::mem::forget(summary);
        std::mem::forget(profile);
        Ok(Outcome::Success)
    }
}

impl Args {
    fn files<'a>(&self, profile: &'a Profile, input: Option<&Path>) -> anyhow::Result<Files<'a>> {
        for folder in &self.source_dir {
            anyhow::ensure!(
                folder.is_dir(),
                "cannot search {}: it is not a folder",
                folder.display()
            );
        }
        let binaries = self.search.paths(input)?;
        let mut sources = SourcePaths::default();
        sources.maps.clone_from(&self.remap);
        sources.folders.clone_from(&self.source_dir);
        sources.beside.clone_from(&binaries.beside);
        Ok(Files::new(profile, Finder::new(binaries), sources))
    }
}

impl<'a> Report<'a> {
    fn view(
        &self,
        query: Option<&str>,
        files: &mut Files<'_>,
        messages: &Messages,
    ) -> anyhow::Result<Option<Box<dyn View + 'a>>> {
        Ok(Some(match self.args {
            Args { calls: Some(query), .. } => Box::new(calls::Calls::find(self, query)?),
            Args { asm: Some(_), .. } if !self.summary.profile().positions().instr => {
                messages.warn("the profile has no addresses, so this shows lines; give Valgrind --dump-instr=yes");
                Box::new(source::Source::find(self, query, files)?)
            }
            Args { asm: Some(query), .. } => Box::new(asm::Asm::find(self, query, files)?),
            Args { source: Some(_), .. } => Box::new(source::Source::find(self, query, files)?),
            Args { inlines: Some(_), .. } => {
                Box::new(inlines::Inlines::find(self, query, files, messages)?)
            }
            _ => return Ok(None),
        }))
    }

    /// How many things to show, where 0 is all.
    fn limit(&self, in_text: usize) -> usize {
        self.args.top.unwrap_or(if self.args.json { 0 } else { in_text })
    }

    fn document(&self, keys: Value) -> Value {
        let profile = self.summary.profile();
        let totals = json!(JsonRow(profile.events(), &profile.totals().to_vec()));
        let mut document = json!({"events": json_events(profile.events()), "totals": totals});
        if let (Value::Object(document), Value::Object(keys)) = (&mut document, keys) {
            document.extend(keys);
        }
        document
    }
}
