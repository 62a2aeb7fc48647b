//! Reads the logs that `--decisions` names, for every command that has the flag.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use decisions::{Decisions, Warning};

use crate::shell::{Input, Messages};

/// Reads files, folders and `-`, and says what was left out. Finding no decision is an error.
pub(crate) fn read_logs(paths: &[PathBuf], messages: &Messages) -> anyhow::Result<Decisions> {
    let mut decisions = Decisions::new();
    let mut warnings: Vec<(String, Warning)> = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            let Input { name, reader, .. } = Input::open(Some(path))?;
            let summary = decisions.read(reader).with_context(|| format!("cannot read {name}"))?;
            let is_empty = (summary.sites == 0).then_some(Warning::NoDecisions);
            let found = summary.warnings.into_iter().chain(is_empty);
            warnings.extend(found.map(|warning| (name.clone(), warning)));
        } else {
            let found = decisions.read_paths([path])?.into_iter();
            warnings.extend(found.map(|file| (file.path.display().to_string(), file.warning)));
        }
    }

    let mut empty = Vec::new();
    for (name, warning) in warnings {
        match warning {
            Warning::NoDecisions => empty.push(name),
            _ => messages.warn(format_args!("{name}: {warning}")),
        }
    }
    let empty = empty.join(", ");
    ensure!(
        !decisions.is_empty(),
        "no inlining decisions in {empty}; callgrind-why --help lists the flags that make a \
         compiler write them"
    );
    if !empty.is_empty() {
        messages.warn(format_args!("no inlining decisions in {empty}"));
    }
    Ok(decisions)
}
