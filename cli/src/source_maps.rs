//! The flags that say whether JavaScript's source maps are followed, and where they are.

use std::path::PathBuf;

use anyhow::ensure;
use converters::source_map;
use stacks::Stacks;
use symbols::Finder;

use crate::shell::Messages;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "JavaScript")]
pub(crate) struct SourceMapFlags {
    /// Look in DIR first for source maps, or for the scripts that refer to them (repeatable)
    #[arg(long, value_name = "DIR")]
    source_maps: Vec<PathBuf>,

    /// Show JavaScript as it ran, without following its source maps
    #[arg(long, conflicts_with = "source_maps")]
    no_source_maps: bool,
}

impl SourceMapFlags {
    /// Refuses a folder that is not there, so that nobody waits for a long read to learn it.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        for folder in &self.source_maps {
            ensure!(folder.is_dir(), "cannot search {}: it is not a folder", folder.display());
        }
        Ok(())
    }

    /// Gives the JavaScript in `stacks` the names, files and lines of its sources.
    pub(crate) fn follow(&self, stacks: &mut Stacks, finder: &Finder, messages: &Messages) {
        if self.no_source_maps {
            return;
        }
        for warning in source_map::follow(stacks, finder, &self.source_maps) {
            messages.warn(format_args!(
                "{warning}; name the folder of the right map with --source-maps DIR, \
                 or pass --no-source-maps"
            ));
        }
    }
}
