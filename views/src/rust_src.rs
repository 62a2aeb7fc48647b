//! Finds the sources of Rust's standard library, which debug info places under `/rustc/<commit>`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The sources of one toolchain.
#[derive(Clone, Debug)]
pub(super) struct RustSrc {
    pub(super) root: PathBuf,
    /// Whether they are of the commit that was asked for.
    pub(super) is_exact: bool,
}

/// Splits `/rustc/<commit>/library/...` into the commit and the rest.
pub(super) fn split(path: &Path) -> Option<(&str, &Path)> {
    let mut components = path.strip_prefix("/rustc").ok()?.components();
    Some((components.next()?.as_os_str().to_str()?, components.as_path()))
}

/// The installed toolchain that was built from `commit`, or else the default one.
pub(super) fn find(commit: &str) -> Option<RustSrc> {
    let default = PathBuf::from(ask("rustc".as_ref(), &["--print", "sysroot"])?.trim_end());
    let toolchains = default.parent().filter(|folder| folder.ends_with("toolchains"));
    let others = toolchains.into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut sysroots: Vec<PathBuf> = others.map(|entry| entry.path()).collect();
    sysroots.sort();
    sysroots.insert(0, default);

    let root = |sysroot: &PathBuf| sysroot.join("lib/rustlib/src/rust");
    sysroots.retain(|sysroot| root(sysroot).is_dir());
    let is_exact = |sysroot: &&PathBuf| {
        ask(sysroot.join("bin/rustc").as_os_str(), &["-vV"])
            .is_some_and(|about| about.contains(commit))
    };
    let exact = sysroots.iter().find(is_exact);
    Some(RustSrc { root: root(exact.or(sysroots.first())?), is_exact: exact.is_some() })
}

fn ask(rustc: &OsStr, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(rustc);
    // Looking at a profile must not make rustup download a toolchain.
    command.args(arguments).current_dir("/").env("RUSTUP_AUTO_INSTALL", "0").stdin(Stdio::null());
    let output = command.output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}
