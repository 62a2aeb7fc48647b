//! The flags that say where sources are.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use callgrind_fmt::{PathMap, Profile};
use symbols::{Finder, SearchPaths};
use views::{Files, SourcePaths};

use super::Load;

/// The flags of every command that shows source code or disassembly.
#[derive(Debug, clap::Args)]
pub(crate) struct SourceFlags {
    /// Look in DIR for source files, under any end of their paths, and for src.zip and -sources.jar; or in such an archive (repeatable)
    #[arg(long, value_name = "DIR", help_heading = "Finding sources")]
    source_dir: Vec<PathBuf>,

    /// Look in the folder TO for the source files that were in FROM (repeatable)
    #[arg(long, value_name = "FROM=TO", help_heading = "Finding sources")]
    remap: Vec<PathMap>,

    /// Show a source file even if it is not the version that was profiled
    #[arg(long, help_heading = "Finding sources")]
    stale_source: bool,
}

impl SourceFlags {
    /// Fails if a place to search is not there. A command calls this before it reads a pipe.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        for path in &self.source_dir {
            let is_archive = path.extension().is_some_and(|it| it == "zip" || it == "jar");
            ensure!(
                path.is_dir() || (is_archive && path.is_file()),
                "cannot search {}: it is not a folder, a .zip or a .jar",
                path.display()
            );
        }
        Ok(())
    }

    /// Finds the binaries of a profile that `load` reads from `input`, and knows where its sources are.
    pub(crate) fn finder(&self, load: &Load, input: Option<&Path>) -> anyhow::Result<Finder> {
        let mut paths = SearchPaths::clone(load.finder(input)?.paths());
        paths.sources.clone_from(&self.source_dir);
        Ok(Finder::new(paths))
    }

    /// Finds the sources of `profile`, and with `finder` its binaries.
    pub(crate) fn files<'a>(
        &self,
        profile: &'a Profile,
        finder: Finder,
    ) -> anyhow::Result<Files<'a>> {
        self.check()?;
        let mut sources = SourcePaths::default();
        sources.maps.clone_from(&self.remap);
        sources.folders.clone_from(&self.source_dir);
        sources.shows_stale = self.stale_source;
        sources.beside = finder.paths().beside.clone();
        Ok(Files::new(profile, finder, sources))
    }
}
