//! Gathers everything that a page holds.

use std::io::{self, Write};

use ::findings::Findings;
use callgrind_fmt::{CallCounts, Caveat, Event, Grouping, Overflow, Profile, Side, Summary};
use decisions::Explanation;
use stacks::{InlineMode, Libraries};
use symbols::Finder;
use views::Files;

use crate::baseline::{self, Baseline, Moves, Rows};
use crate::catalog::Catalog;
use crate::code::Code;
use crate::data::{Data, Profiler};
use crate::hosts::Hosts;
use crate::input::Input;
use crate::samples::Samples;
use crate::sources::{self, Embedding, Readers, SourceReport};
use crate::{events, findings, html, messages};

/// The number of real functions that get source and disassembly, unless another is asked for.
pub const DEFAULT_LISTINGS: usize = 200;

/// What goes into a page besides the profile.
#[non_exhaustive]
pub struct Options<'a> {
    /// What the page calls the profile.
    pub title: &'a str,
    /// The index of the event to open on, if not the usual one. Findings and a baseline must be in it.
    pub event: Option<usize>,
    /// The number of real functions that get source and disassembly: those with findings, and then
    /// the hottest.
    pub listings: usize,
    /// Which source files the page may hold.
    pub sources: Embedding,
    /// Which files are library code, for the mode `own` and for colours.
    pub libraries: Libraries,
    /// What the compiler said about the profile's calls.
    pub explanation: Option<&'a Explanation<'a>>,
    /// Why the profile's hot lines are slow.
    pub findings: Option<&'a Findings>,
    /// With a baseline, every view is a comparison.
    pub baseline: Option<Baseline<'a>>,
}

impl<'a> Options<'a> {
    /// The default options for a page with this title.
    pub fn new(title: &'a str) -> Self {
        Self {
            title,
            event: None,
            listings: DEFAULT_LISTINGS,
            sources: Embedding::default(),
            libraries: Libraries::default(),
            explanation: None,
            findings: None,
            baseline: None,
        }
    }
}

/// A profile as a web page, ready to be written.
#[derive(Debug)]
pub struct Page {
    data: Data,
    sources: SourceReport,
}

impl Page {
    /// Joins `profile` with the sources and binaries that `files` finds. What is missing or out of
    /// date is in [`Files::warnings`] and [`Page::sources`] afterwards.
    pub fn new(
        profile: &Profile,
        files: &mut Files<'_>,
        options: &Options<'_>,
    ) -> Result<Self, Overflow> {
        let baseline = options.baseline.as_ref();
        let mut data = outline(profile, options);
        let mut catalog = Catalog::new();
        let old_files = baseline.map(|it| {
            (Files::new(it.profile, Finder::default(), it.sources.clone()), it.comparison)
        });
        let mut readers = Readers { new: files, old: old_files };

        let rows = |side| baseline.map(|it| Rows::new(it.comparison.diff(), side));
        let summary = Summary::new(profile, Grouping::Function)?;
        let build = catalog.add_build(&summary, rows(Side::New).as_ref(), None);
        let (old_summary, moves);
        let mut old_build = None;
        if let Some(baseline) = baseline {
            old_summary = Summary::new(baseline.profile, Grouping::Function)?;
            moves = Moves::new(baseline, &mut |side, path| readers.text(side, path), &mut catalog)?;
            old_build =
                Some(catalog.add_build(&old_summary, rows(Side::Old).as_ref(), Some(&moves)));
            data.baseline =
                Some(baseline::describe(baseline, profile.events(), &moves, &mut catalog));
        }
        let profiled_functions = catalog.functions.len();

        let mut hosts = Hosts::new(&summary);
        if let Some(found) = options.findings {
            hosts.prefer(&findings::routines_of(profile, found));
        }
        let listed = hosts.hottest(options.listings);
        let code = Code::gather(&build, listed, readers.new, &mut catalog, &mut data)?;
        data.findings =
            options.findings.map(|it| findings::describe(it, &build, &code, &mut catalog));
        data.decisions =
            options.explanation.map(|it| messages::gather(&build, it)).unwrap_or_default();

        let new = Input::new(&build, &hosts, options.listings, Some(&code));
        let old = old_build
            .as_ref()
            .map(|build| Input::new(build, &Hosts::new(build.summary), options.listings, None));
        let inputs = Vec::from_iter([new].into_iter().chain(old));
        let sources = sources::gather(&inputs, options, &catalog, &mut readers, &mut data);
        Samples::gather(&inputs, &mut data)?;

        catalog.finish(profiled_functions, &options.libraries, &mut data);
        Ok(Self { data, sources })
    }

    /// Which source files went into the page, and which did not.
    pub fn sources(&self) -> &SourceReport {
        &self.sources
    }

    /// The number of functions whose self cost is in the page without its lines.
    pub fn abridged_functions(&self) -> usize {
        self.data.abridged.len()
    }

    /// Adds a sentence to the page's list of what is missing.
    pub fn add_note(&mut self, note: String) {
        self.data.notes.push(note);
    }

    /// Adds a sentence that the page shows above all its views.
    pub fn add_caveat(&mut self, caveat: String) {
        self.data.caveats.push(caveat);
    }

    /// Writes the page as HTML. The same input always gives the same bytes.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        html::write(&self.data, out)
    }
}

/// What the page says of the profile as a whole.
fn outline(profile: &Profile, options: &Options<'_>) -> Data {
    let header = profile.parts()[0].header();
    let mode = stacks::mode_of(header);
    let caveats = caveats_of(profile, "this profile");
    let old_caveats = options.baseline.iter().flat_map(|it| caveats_of(it.profile, "the baseline"));
    Data {
        title: options.title.to_owned(),
        caveats: caveats.chain(old_caveats).collect(),
        profiler: match mode {
            _ if header.is_by_valgrind() => Profiler::Valgrind,
            Some(_) => Profiler::Converted,
            None => Profiler::Other,
        },
        events: events::describe(profile.events()),
        default_event: options.event.unwrap_or(Event::default_index(profile.totals().iter())),
        has_own_mode: mode == Some(InlineMode::Own),
        counts_calls: profile.call_counts() == CallCounts::Calls,
        embeds_source: options.sources != Embedding::Nothing,
        ..Data::default()
    }
}

fn caveats_of(profile: &Profile, name: &str) -> impl Iterator<Item = String> {
    // Programs that turn collection off themselves never show their exit, so that says little.
    let caveats = profile.caveats().into_iter().filter(|caveat| *caveat != Caveat::NoExit);
    caveats.map(move |caveat| format!("In {name}, {caveat}."))
}
