//! Wraps rustc for the crates of the user's workspace, and saves its remarks.
//!
//! They go to a file for each crate beside what was built, and so last as long as Cargo's cache.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Context;
use serde::Deserialize;

use super::create_folder;
use crate::commands::run::job::Job;

const REMARKS_FOLDER: &str = "remarks";

/// `-Cremark` does not reach the loop passes under ThinLTO, and LLVM's own flags do.
const REMARK_FLAGS: [&str; 3] = [
    "-Cremark=inline",
    "-Cllvm-args=-pass-remarks-missed=loop-vectorize",
    "-Cllvm-args=-pass-remarks-analysis=loop-vectorize",
];

/// The folder of remarks for a program that Cargo built. There is none without optimisation.
pub(super) fn remarks_for(program: &Path) -> Option<PathBuf> {
    let folders = program.ancestors().skip(1).take(2);
    folders.map(|folder| folder.join(REMARKS_FOLDER)).find(|folder| folder.is_dir())
}

/// Runs `command`, which is rustc with its arguments.
pub(in crate::commands::run) fn wrap_rustc(command: &[OsString]) -> anyhow::Result<u8> {
    let rustc = Job::new(command);
    let Some(log) = log_for(&rustc.arguments)? else { return Err(rustc.command().exec().into()) };
    let mut log = BufWriter::new(File::create(log)?);
    let mut child = rustc.command().args(REMARK_FLAGS).stderr(Stdio::piped()).spawn()?;
    let messages = child.stderr.take().context("rustc has no standard error")?;
    for line in BufReader::new(messages).split(b'\n') {
        let mut line = line?;
        line.push(b'\n');
        match remark_in(&line) {
            Some(remark) => log.write_all(remark.as_bytes())?,
            None => io::stderr().write_all(&line)?,
        }
    }
    log.flush()?;
    Ok(child.wait()?.code().map_or(1, |code| code as u8))
}

/// Where the remarks of a compilation go, if it optimises. The name has no hash, so that those of
/// an earlier build are replaced.
fn log_for(arguments: &[OsString]) -> io::Result<Option<PathBuf>> {
    let value = |flag: &str| Some(&arguments.windows(2).find(|pair| pair[0] == flag)?[1]);
    let level =
        arguments.iter().rev().find_map(|it| Some(it.to_str()?.split_once("opt-level=")?.1));
    let folder = value("--out-dir").and_then(|folder| Path::new(folder).parent());
    let (Some(name), Some(folder)) = (value("--crate-name"), folder) else { return Ok(None) };
    if level.is_none_or(|level| level == "0") {
        return Ok(None);
    }
    let kind = value("--crate-type").and_then(|kind| kind.to_str()).unwrap_or("test");
    let folder = create_folder(folder.join(REMARKS_FOLDER))?;
    Ok(Some(folder.join(format!("{}.{kind}.log", name.display()))))
}

/// The remark on a line of rustc's messages, as a terminal would get it.
fn remark_in(line: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Diagnostic {
        level: String,
        message: String,
    }

    if line.starts_with(b"remark: ") {
        return Some(String::from_utf8_lossy(line).into_owned());
    }
    let Diagnostic { level, message } = serde_json::from_slice(line).ok()?;
    let is_remark =
        [" (success): ", " (missed): ", " (analysis): "].iter().any(|it| message.contains(it));
    (level == "note" && is_remark).then(|| format!("note: {message}\n"))
}
