//! The flags that say where binaries and debug files are.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use inline_attrib::binary::SearchPaths;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Finding binaries")]
pub(crate) struct SearchFlags {
    /// Look in DIR too for binaries and debug files, by name and by build id (repeatable)
    #[arg(long, value_name = "DIR")]
    binaries: Vec<PathBuf>,

    /// The root of the recorded machine's or container's files
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,

    /// Fetch what is missing with debuginfod-find, from the servers in DEBUGINFOD_URLS
    #[arg(long)]
    debuginfod: bool,
}

impl SearchFlags {
    /// The places to search for the objects of the file `input`.
    pub(crate) fn paths(&self, input: Option<&Path>) -> anyhow::Result<SearchPaths> {
        for folder in self.binaries.iter().chain(&self.sysroot) {
            ensure!(folder.is_dir(), "cannot search {}: it is not a folder", folder.display());
        }
        if self.debuginfod {
            let mut probe = Command::new("debuginfod-find");
            let probe = probe.arg("--version").stdout(Stdio::null()).status();
            probe.context("--debuginfod needs debuginfod-find, from elfutils")?;
        }
        let mut paths = SearchPaths::default();
        paths.folders = self.binaries.clone();
        paths.beside =
            input.filter(|path| path.exists()).and_then(Path::parent).map(Path::to_owned);
        paths.sysroot = self.sysroot.clone();
        paths.debuginfod = self.debuginfod;
        Ok(paths)
    }
}
