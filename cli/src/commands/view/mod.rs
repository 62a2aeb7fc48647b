//! `callgrind-view`.

mod notes;
mod sides;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use callgrind_fmt::Profile;
use compare::{BySide, Comparison};
use decisions::Explanation;
use page::{Baseline, DEFAULT_LISTINGS, Embedding, Options, Page};
use stacks::Libraries;
use views::{Metric, SourcePaths};

use self::sides::{DiffWording, add_reasons, sum_of};
use crate::commands::why::logs_or_saved;
use crate::convert::{LibraryFlags, SelectionFlags};
use crate::shell::{Command, Common, Messages, Outcome, Output};
use crate::toolkit::{Load, SourceFlags};

/// Where the page goes if it would otherwise land on a terminal.
const DEFAULT_FILE: &str = "callgrind-view.html";

const EXAMPLES: &str = "\
Examples:
  callgrind-view callgrind.out.1234
  perf record -g -o - ./app | perf-callgrind | callgrind-view --decisions build/ -o profile.html
  callgrind-view --baseline old.callgrind new.callgrind -o comparison.html
  callgrind-view --old main-*.out --new branch-*.out --old-source-dir ../main -o comparison.html

Without -o on a terminal, the page goes to callgrind-view.html and opens in $BROWSER or the default browser.";

/// Writes a profile as one web page, with findings, flame graph, source and disassembly
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-view", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile, or several to add up [default: standard input, or else callgrind.out]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,

    /// Show every view as a comparison with the profile OLD
    #[arg(long, value_name = "OLD", group = "comparison")]
    baseline: Option<PathBuf>,

    /// Compare several runs of the old build with those of --new. Their spread tells change from noise
    #[arg(long = "old", value_name = "FILE", num_args = 1.., group = "comparison")]
    #[arg(requires = "new_runs")]
    old_runs: Vec<PathBuf>,

    /// Several runs of the new build
    #[arg(long = "new", value_name = "FILE", num_args = 1..)]
    #[arg(requires = "old_runs", conflicts_with_all = ["inputs", "baseline"])]
    new_runs: Vec<PathBuf>,

    /// Look in DIR for the old build's sources (repeatable)
    #[arg(long, value_name = "DIR", requires = "comparison")]
    old_source_dir: Vec<PathBuf>,

    /// The event to open on, which findings and the causes of a change are in [default: the first that is not 0]
    #[arg(long, value_name = "EVENT")]
    sort: Option<String>,

    /// Show the compiler's reasons from this log, or from the logs in a folder (repeatable)
    #[arg(long, value_name = "LOG")]
    decisions: Vec<PathBuf>,

    /// Embed source and disassembly for N real functions, those with findings and then the hottest, or for all with 0
    #[arg(long, value_name = "N", default_value_t = DEFAULT_LISTINGS)]
    listings: usize,

    /// Embed no source code
    #[arg(long)]
    no_source: bool,

    /// Embed whatever files the profile names as sources, not only those of a source language
    #[arg(long, conflicts_with = "no_source")]
    any_source: bool,

    #[command(flatten)]
    library: LibraryFlags,

    /// What the page calls the profile [default: its program without the arguments, or else its file]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    common: Common,

    #[command(flatten)]
    selection: SelectionFlags,

    #[command(flatten)]
    sources: SourceFlags,
}

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        if self.common.output.defaults_to_terminal() {
            self.open_in_browser(messages)?;
        } else {
            let page = self.make_page(messages)?;
            self.common.output.write(messages, |out| Ok(page.write(out)?))?;
        }
        Ok(Outcome::Success)
    }
}

/// Opens the page of the profile at `path`, as the command does on a terminal.
pub(crate) fn open(path: &Path, messages: &Messages) -> anyhow::Result<()> {
    let arguments = ["view".as_ref(), "--".as_ref(), path.as_os_str()];
    <Args as clap::Parser>::try_parse_from(arguments)?.open_in_browser(messages)
}

impl Args {
    fn open_in_browser(&self, messages: &Messages) -> anyhow::Result<()> {
        let output = Output::file(DEFAULT_FILE.into());
        output.check(&[&self.inputs, &self.new_runs, self.old_paths()].concat(), false)?;
        let page = self.make_page(messages)?;
        output.write(messages, |out| Ok(page.write(out)?))?;
        messages.note(format_args!("wrote {DEFAULT_FILE}"));
        if let Err(error) = opener::open_browser(std::path::absolute(DEFAULT_FILE)?) {
            messages
                .note(format_args!("open it in a browser, since none could be started: {error}"));
        }
        Ok(())
    }

    fn make_page(&self, messages: &Messages) -> anyhow::Result<Page> {
        let libraries = self.library.libraries()?;
        self.sources.check()?;
        for folder in &self.old_source_dir {
            ensure!(folder.is_dir(), "cannot search {}: it is not a folder", folder.display());
        }
        let input = self.inputs.iter().chain(&self.new_runs).next().map(PathBuf::as_path);
        let finder = self.sources.finder(&self.load, input)?;
        let runs = self.read_runs(messages)?;
        let profile = sum_of(&runs.new)?;
        let old_profile = (!runs.old.is_empty()).then(|| sum_of(&runs.old)).transpose()?;
        let logs = logs_or_saved(&self.decisions, &profile, messages)?;

        let mut comparison = self.compare(&runs, &libraries)?;
        if let Some(comparison) = &mut comparison {
            add_reasons(comparison, &runs, &logs, &finder);
        }
        let compared_event = comparison.as_ref().map(|it| &*it.diff().events()[it.event()].name);
        let metric = Metric::named(&profile, compared_event.or(self.sort.as_deref()))?;
        let explanation = Explanation::new(&profile, metric.index, &logs, &finder, &libraries);
        let findings = (metric.is_sum() && !metric.event().describes_code()).then(|| {
            let inputs = findings::Inputs::new(&profile, metric.index, &finder, &libraries);
            findings::find(&inputs.with_logs(Some(&explanation)))
        });

        let title = self.title.clone().unwrap_or_else(|| title_of(&profile, input));
        let (old_title, old_sources) = (self.old_title(), self.old_sources());
        let wording = comparison.as_ref().map(DiffWording);
        let mut options = Options::new(&title);
        options.event = Some(metric.index);
        options.listings = if self.listings == 0 { usize::MAX } else { self.listings };
        options.sources = self.embedding();
        options.libraries = libraries.clone();
        options.explanation = Some(&explanation).filter(|_| !logs.is_empty());
        options.findings = findings.as_ref();
        options.baseline =
            wording.as_ref().zip(old_profile.as_deref()).map(|(wording, profile)| Baseline {
                title: &old_title,
                comparison: wording.0,
                profile,
                sources: &old_sources,
                wording,
            });

        let mut files = self.sources.files(&profile, self.load.finder(input)?)?;
        let mut page = Page::new(&profile, &mut files, &options)?;
        // A selection that leaves cost out is among the profile's own caveats.
        let selection = self.selection.selection();
        if !selection.is_empty() && selection.caveat().is_none() {
            page.add_caveat(format!("Functions are folded into their callers by {selection}"));
        }
        notes::report(&mut page, &files, &options, messages);
        Ok(page)
    }

    /// Compares the runs, if some are old.
    fn compare<'a>(
        &self,
        runs: &'a BySide<Vec<Profile>>,
        libraries: &Libraries,
    ) -> anyhow::Result<Option<Comparison<'a>>> {
        let Some(old) = runs.old.first() else { return Ok(None) };
        if let Some(event) = &self.sort {
            Metric::named(&runs.new[0], Some(event))?;
            Metric::named(old, Some(event)).context("cannot compare with the baseline")?;
        }
        let comparison = Comparison::new(&runs.old, &runs.new, self.sort.as_deref())?;
        Ok(Some(comparison.with_libraries(libraries.clone())))
    }

    fn old_paths(&self) -> &[PathBuf] {
        if self.old_runs.is_empty() { self.baseline.as_slice() } else { &self.old_runs }
    }

    fn old_title(&self) -> String {
        match self.old_paths() {
            [only] => file_name(only),
            several => format!("{} old runs", several.len()),
        }
    }

    fn old_sources(&self) -> SourcePaths {
        let mut paths = SourcePaths::default();
        paths.folders.clone_from(&self.old_source_dir);
        paths.beside = self.old_paths().first().and_then(|it| it.parent()).map(Path::to_owned);
        paths
    }

    fn embedding(&self) -> Embedding {
        match self {
            Self { no_source: true, .. } => Embedding::Nothing,
            Self { any_source: true, .. } => Embedding::AnyFile,
            _ => Embedding::SourceLanguages,
        }
    }
}

fn title_of(profile: &Profile, input: Option<&Path>) -> String {
    let command = profile.parts().iter().find_map(|part| part.header().command.as_ref());
    let file = input.filter(|path| *path != Path::new("-")).map(file_name);
    let title = command.map(|command| inlinegrind_text::program_of(&command.to_str()).to_owned());
    let title = title.filter(|title| !title.is_empty()).or(file);
    title.unwrap_or_else(|| "Profile".to_owned())
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
