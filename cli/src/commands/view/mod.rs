//! `callgrind-view`.

mod notes;

use std::path::{Path, PathBuf};
use std::slice;

use anyhow::Context;
use callgrind_fmt::{Event, Profile};
use compare::Comparison;
use decisions::Explanation;
use page::{Baseline, DEFAULT_LISTINGS, Embedding, Options, Page};
use stacks::{InlineMode, Inlining};

use crate::commands::why::logs_or_saved;
use crate::convert::SelectionFlags;
use crate::shell::{Command, Common, Messages, Outcome, Output};
use crate::toolkit::{Load, SourceFlags};

/// Where the page goes if it would otherwise land on a terminal.
const DEFAULT_FILE: &str = "callgrind-view.html";

const EXAMPLES: &str = "\
Examples:
  callgrind-view callgrind.out.1234
  perf record -g -o - ./app | perf-callgrind | callgrind-view --decisions build/ -o profile.html
  callgrind-view --baseline old.callgrind new.callgrind -o comparison.html

Without -o on a terminal, the page goes to callgrind-view.html and opens in $BROWSER or the default browser.";

/// Writes a profile as one web page, with flame graph, source and disassembly
#[derive(Debug, clap::Parser)]
#[command(name = "callgrind-view", version, after_help = EXAMPLES)]
pub struct Args {
    /// The profile, or several to add up [default: standard input]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,

    /// Show every view as a comparison with the profile OLD
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,

    /// Show the compiler's inlining messages from this log, or from the logs in a folder (repeatable)
    #[arg(long, value_name = "LOG")]
    decisions: Vec<PathBuf>,

    /// Embed source and disassembly for the N hottest real functions, or for all with 0
    #[arg(long, value_name = "N", default_value_t = DEFAULT_LISTINGS)]
    listings: usize,

    /// Embed no source code
    #[arg(long)]
    no_source: bool,

    /// Embed whatever files the profile names as sources, not only those of a source language
    #[arg(long, conflicts_with = "no_source")]
    any_source: bool,

    /// Take these source files for library code too, in colours and in the inline mode `own`
    #[arg(long, value_name = "GLOB")]
    library: Vec<String>,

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
        let default_file = Output::file(DEFAULT_FILE.into());
        let opens_browser = self.common.output.defaults_to_terminal();
        let output = if opens_browser { &default_file } else { &self.common.output };
        if opens_browser {
            default_file.check(&self.inputs, false)?;
        }

        let page = self.make_page(messages)?;
        output.write(messages, |out| Ok(page.write(out)?))?;
        if opens_browser {
            messages.note(format_args!("wrote {DEFAULT_FILE}"));
            if let Err(error) = opener::open_browser(std::path::absolute(DEFAULT_FILE)?) {
                messages.note(format_args!(
                    "open it in a browser, since none could be started: {error}"
                ));
            }
        }
        Ok(Outcome::Success)
    }
}

impl Args {
    fn make_page(&self, messages: &Messages) -> anyhow::Result<Page> {
        let libraries = Inlining::new(InlineMode::Own, &self.library).context("--library")?;
        self.sources.check()?;
        let input = self.inputs.first().map(PathBuf::as_path);
        let finder = self.sources.finder(input)?;
        let profile = self.read(&self.inputs, messages)?;
        let old = self.baseline.as_ref().map(|path| self.read(slice::from_ref(path), messages));
        let old = old.transpose()?;
        let logs = logs_or_saved(&self.decisions, &profile, messages)?;
        let logs = Some(logs).filter(|logs| !logs.is_empty());

        let compare = |old| Comparison::new(slice::from_ref(old), slice::from_ref(&profile), None);
        let mut comparison = old.as_ref().map(compare).transpose()?;
        let explanation = logs.as_ref().map(|logs| match &mut comparison {
            Some(comparison) => comparison.explain(logs, &finder),
            None => Explanation::new(
                &profile,
                Event::default_index(profile.totals().iter()),
                logs,
                &finder,
            ),
        });

        let title = self.title.clone().unwrap_or_else(|| title_of(&profile, input));
        let old_title = self.baseline.as_deref().map(file_name).unwrap_or_default();
        let mut options = Options::new(&title);
        options.listings = if self.listings == 0 { usize::MAX } else { self.listings };
        options.sources = self.embedding();
        options.libraries = libraries;
        options.explanation = explanation.as_ref();
        options.baseline =
            comparison.as_ref().map(|comparison| Baseline { title: &old_title, comparison });

        let mut files = self.sources.files(&profile, input)?;
        let mut page = Page::new(&profile, &mut files, &options)?;
        notes::report(&mut page, &files, &options, messages);
        Ok(page)
    }

    fn read(&self, paths: &[PathBuf], messages: &Messages) -> anyhow::Result<Profile> {
        let profile = self.load.with_stacks(true).merged(paths, messages)?;
        self.selection.apply(profile, messages)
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
