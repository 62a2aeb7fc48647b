//! Reads what is not a callgrind file, and says what was lost on the way.

pub(crate) mod import;
pub(crate) mod recording;

use std::path::Path;

use anyhow::Context;
use callgrind_fmt::Profile;
use inline_attrib::perf::{self, Attributed, Settings};
use stacks::Stacks;
use symbols::Finder;
use symbols::identity::identified_profile;

use crate::search::SearchFlags;
use crate::shell::{Format, Input, Messages};
use crate::source_maps::SourceMapFlags;

/// The flags that any input may need, to become a profile.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct ReaderFlags {
    #[command(flatten)]
    pub(crate) search: SearchFlags,

    #[command(flatten)]
    pub(crate) source_maps: SourceMapFlags,
}

impl ReaderFlags {
    /// Fails if a place to search is not there. A command calls this before it reads a pipe.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        self.source_maps.check()?;
        self.search.paths(None).map(drop)
    }

    /// Finds the binaries of what was read from `input`.
    pub(crate) fn finder(&self, input: Option<&Path>) -> anyhow::Result<Finder> {
        Ok(Finder::new(self.search.paths(input)?))
    }

    /// Converts a recording or another profiler's file, as its own command does by default.
    pub(crate) fn convert(
        &self,
        input: Input,
        path: Option<&Path>,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        let (stacks, finder) = if let Some(Format::PerfData | Format::PerfScript) = input.format {
            let mut settings = path.map(Settings::for_recording).unwrap_or_default();
            settings.search = self.search.paths(path)?;
            let (name, source) = recording::source(input, path);
            let read = perf::read(source, settings, perf_ingest::Options::default());
            let Attributed { stacks, recording, warnings, finder, .. } =
                read.map_err(recording::explain_attribution).context(name)?;
            recording::say("", &recording.warnings, &warnings, messages);
            (stacks, finder)
        } else {
            let finder = self.finder(path)?;
            (import::read(input, &import::options(finder.clone()), messages)?, finder)
        };
        self.finish(stacks, &finder, messages)
    }

    /// Makes a profile of what a reader gave, through any source maps.
    pub(crate) fn finish(
        &self,
        mut stacks: Stacks,
        finder: &Finder,
        messages: &Messages,
    ) -> anyhow::Result<Profile> {
        self.source_maps.follow(&mut stacks, finder, messages);
        Ok(identified_profile(stacks, finder)?)
    }
}
