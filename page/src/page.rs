//! Gathers everything that a page holds.

use std::io::{self, Write};

use callgrind_fmt::{CallCounts, Event, Grouping, Overflow, Profile, Side, Summary};
use compare::Comparison;
use decisions::Explanation;
use stacks::Inlining;
use views::Files;

use crate::baseline::Matching;
use crate::catalog::Catalog;
use crate::code::Code;
use crate::data::Data;
use crate::hosts::Hosts;
use crate::samples::{Input, Samples};
use crate::sources::{self, Embedding, SourceReport};
use crate::{events, html, messages};

/// The number of real functions that get source and disassembly, unless another is asked for.
pub const DEFAULT_LISTINGS: usize = 200;

/// A graph keeps the lines of its hottest functions until it has this many cost records. Those of
/// the listed functions are always kept.
const RECORD_BUDGET: usize = 250_000;

/// An older profile to compare with.
#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    /// What the page calls it.
    pub title: &'a str,
    /// Its comparison with the page's profile, with one run on each side.
    pub comparison: &'a Comparison<'a>,
}

/// What goes into a page besides the profile.
#[non_exhaustive]
pub struct Options<'a> {
    /// What the page calls the profile.
    pub title: &'a str,
    /// The number of real functions that get source and disassembly, hottest first.
    pub listings: usize,
    /// Which source files the page may hold.
    pub sources: Embedding,
    /// Which files are library code, for the mode `own` and for colours.
    pub libraries: Inlining,
    /// What the compiler said about the profile's calls.
    pub explanation: Option<&'a Explanation<'a>>,
    /// With a baseline, every view is a comparison.
    pub baseline: Option<Baseline<'a>>,
}

impl<'a> Options<'a> {
    /// The default options for a page with this title.
    pub fn new(title: &'a str) -> Self {
        Self {
            title,
            listings: DEFAULT_LISTINGS,
            sources: Embedding::default(),
            libraries: Inlining::default(),
            explanation: None,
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
        let old_run = options.baseline.map(|it| &it.comparison.diff().runs(Side::Old)[0]);
        let old_profile = old_run.map(|run| run.profile());
        let mut data = Data {
            title: options.title.to_owned(),
            events: events::describe(profile.events(), old_profile.map(Profile::events)),
            default_event: match options.baseline {
                Some(Baseline { comparison, .. }) => {
                    comparison.diff().runs(Side::New)[0].event(comparison.event())
                }
                None => Event::default_index(profile.totals().iter()),
            },
            counts_calls: profile.call_counts() == CallCounts::Calls,
            embeds_source: options.sources != Embedding::Nothing,
            ..Data::default()
        };

        let mut catalog = Catalog::new();
        let summary = Summary::new(profile, Grouping::Function)?;
        let build = catalog.add_build(&summary, |_| None, None);
        let matching =
            options.baseline.map(|it| Matching::new(it.comparison, &build, &mut catalog));
        let matching = matching.transpose()?;
        let old_summary =
            old_profile.map(|old| Summary::new(old, Grouping::Function)).transpose()?;
        let old_build = old_summary.as_ref().zip(matching.as_ref()).map(|(summary, matching)| {
            catalog.add_build(summary, |entry| matching.function_of(entry), Some(matching))
        });
        if let Some((baseline, matching)) = options.baseline.zip(matching.as_ref()) {
            data.baseline = Some(matching.describe(baseline.title, &catalog));
        }
        let profiled_functions = catalog.functions.len();

        let hosts = Hosts::new(&summary);
        let listed = hosts.hottest(options.listings);
        let is_listed = hosts.routines_in(listed);
        let code = Code::gather(&build, listed, files, &mut catalog, &mut data)?;
        let (embedding, libraries) = (options.sources, &options.libraries);
        let sources = sources::gather(&build, &is_listed, embedding, libraries, files, &mut data);
        data.decisions =
            options.explanation.map(|it| messages::gather(&build, it)).unwrap_or_default();

        let keeps_lines = routines_with_lines(profile, &hosts, options.listings);
        let old_keeps_lines = old_summary.as_ref().map(|summary| {
            routines_with_lines(summary.profile(), &Hosts::new(summary), options.listings)
        });
        let old_keeps_lines = old_keeps_lines.unwrap_or_default();
        let no_instructions = vec![false; old_keeps_lines.len()];
        let new = Input {
            build: &build,
            code: &code,
            keeps_lines: &keeps_lines,
            keeps_instructions: &is_listed,
        };
        let old = old_build.as_ref().map(|build| Input {
            build,
            code: &code,
            keeps_lines: &old_keeps_lines,
            keeps_instructions: &no_instructions,
        });
        Samples::gather(&Vec::from_iter([new].into_iter().chain(old)), &mut data)?;

        catalog.finish(profiled_functions, libraries, &mut data);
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

    /// Writes the page as HTML. The same input always gives the same bytes.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        html::write(&self.data, out)
    }
}

/// Returns by routine whether its self cost keeps its lines, if the page holds a graph.
fn routines_with_lines(profile: &Profile, hosts: &Hosts, listings: usize) -> Vec<bool> {
    let symbols = profile.symbols();
    let mut records = vec![0_usize; symbols.routines().len()];
    for (site, _) in profile.parts().iter().flat_map(|part| part.costs()) {
        records[hosts.of(symbols[site.function].routine).index()] += 1;
    }
    let mut spent = 0;
    let affordable = hosts.ranked.iter().take_while(|host| {
        spent += records[host.index()];
        spent <= RECORD_BUDGET
    });
    hosts.routines_in(hosts.hottest(affordable.count().max(listings)))
}
