//! Reads the logs that the user named.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use inline_attrib::decisions::{Decisions, Summary};

use crate::shell::{Input, Messages};

const HOW_TO_MAKE_ONE: &str = "--help lists the flags that make a compiler write them";

pub(super) fn read(paths: &[PathBuf], messages: &Messages) -> anyhow::Result<Decisions> {
    let mut decisions = Decisions::new();
    let mut without_decisions = Vec::new();
    for path in paths {
        let found = if path.is_dir() {
            read_folder(path, &mut decisions, messages)?
        } else {
            let (name, summary) = read_file(path, &mut decisions)?;
            warn(&name, &summary, messages);
            summary.sites > 0
        };
        if !found {
            without_decisions.push(path.display().to_string());
        }
    }
    let names = without_decisions.join(", ");
    ensure!(!decisions.is_empty(), "no inlining decisions in {names}; {HOW_TO_MAKE_ONE}");
    if !without_decisions.is_empty() {
        messages.warn(format_args!("no inlining decisions in {names}"));
    }
    Ok(decisions)
}

/// Reads the logs among a folder's files, and tells whether there were any.
fn read_folder(
    folder: &Path,
    decisions: &mut Decisions,
    messages: &Messages,
) -> anyhow::Result<bool> {
    let mut found = false;
    for file in regular_files(folder)? {
        match read_file(&file, decisions) {
            Ok((_, summary)) if summary.sites == 0 => {}
            Ok((name, summary)) => {
                warn(&name, &summary, messages);
                found = true;
            }
            Err(error) => messages.warn(format_args!("{error:#}")),
        }
    }
    Ok(found)
}

fn read_file(path: &Path, decisions: &mut Decisions) -> anyhow::Result<(String, Summary)> {
    let Input { name, reader } = Input::open(Some(path))?;
    let summary = decisions.read(reader).with_context(|| format!("cannot read {name}"))?;
    Ok((name, summary))
}

fn warn(name: &str, summary: &Summary, messages: &Messages) {
    messages.warn_all(summary.warnings.iter().map(|warning| format!("{name}: {warning}")));
}

/// The regular files in and below a folder, in order. Links to folders are not followed.
fn regular_files(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        let context = || format!("cannot list {}", folder.display());
        for entry in fs::read_dir(&folder).with_context(context)? {
            let entry = entry.with_context(context)?;
            if entry.file_type().with_context(context)?.is_dir() {
                folders.push(entry.path());
            } else if entry.path().is_file() {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    Ok(files)
}
