//! The flags that say where binaries and debug files are.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use etcetera::BaseStrategy;
use symbols::binary::SearchPaths;
use symbols::{Warning, WarningKind};

#[derive(Clone, Debug, clap::Args)]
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

    /// Neither read nor write the cache of decompressed debug info in ~/.cache/inlinegrind
    #[arg(long)]
    no_cache: bool,
}

impl SearchFlags {
    /// The places to search for the objects of the file `input`.
    pub(crate) fn paths(&self, input: Option<&Path>) -> anyhow::Result<SearchPaths> {
        for folder in self.binaries.iter().chain(&self.sysroot) {
            ensure!(folder.is_dir(), "cannot search {}: it is not a folder", folder.display());
        }
        let mut paths = SearchPaths::default();
        paths.folders = self.binaries.clone();
        input.inspect(|input| paths.set_input(input));
        paths.sysroot = self.sysroot.clone();
        paths.debuginfod = (self.debuginfod.then(|| which::which("debuginfod-find")).transpose())
            .context("--debuginfod needs debuginfod-find, from elfutils")?;
        paths.cache = if self.no_cache { None } else { cache_folder() };
        Ok(paths)
    }
}

/// Where this user's commands keep what they can make again.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("inlinegrind"))
}

/// The text of `warning`, followed by what the user can do about it.
pub(crate) fn with_remedy(warning: &Warning) -> String {
    let remedy = match warning.kind() {
        WarningKind::BinaryNotFound => "name the folder of the recorded build with --binaries DIR",
        WarningKind::Stripped => {
            "install its debug package, or name the folder of its debug file with --binaries DIR"
        }
        WarningKind::NoDebugInfo => "build it with -g, or install its debug package",
        WarningKind::MissingDebugFile => "name its folder with --binaries DIR",
        WarningKind::NoKernelSymbols => "pass --vmlinux FILE or --kallsyms FILE",
        WarningKind::UnnamedGeneratedCode => {
            "have the runtime write a perf map or a jitdump, or pass --perf-map FILE or --v8-log FILE"
        }
        WarningKind::SourceNotFound => {
            "name its folder with --source-dir DIR, or move it with --remap FROM=TO"
        }
        WarningKind::StaleSource => {
            "name the folder of the profiled version with --source-dir DIR, or pass --stale-source"
        }
        WarningKind::NoAddresses => "give Valgrind --dump-instr=yes",
        _ => return warning.to_string(),
    };
    format!("{warning}; {remedy}")
}
