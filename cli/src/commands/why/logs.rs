//! Reads the logs that `--decisions` names, for every command that has the flag.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use callgrind_fmt::Profile;
use decisions::{Decisions, FileWarning, Warning};

use crate::shell::{Expected, Input, Messages};

/// Reads the logs at `paths` or, if there are none, what is saved in `profile`, which may be nothing.
pub(crate) fn logs_or_saved(
    paths: &[PathBuf],
    profile: &Profile,
    messages: &Messages,
) -> anyhow::Result<Decisions> {
    if paths.is_empty() { Ok(Decisions::saved_in(profile)) } else { read_logs(paths, messages) }
}

/// Reads files, folders and `-`, and says what was left out. Finding no decision is an error.
pub(crate) fn read_logs(paths: &[PathBuf], messages: &Messages) -> anyhow::Result<Decisions> {
    let mut decisions = Decisions::new();
    let mut warnings = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            let Input { name, reader, .. } = Input::open_as(Expected::Decisions, Some(path))?;
            let summary = decisions.read(reader).with_context(|| format!("cannot read {name}"))?;
            warnings.extend(summary.warnings_about(Path::new(&name)));
            continue;
        }
        if path.is_file() {
            // This refuses a recording or a profile, and names the command that reads it.
            Input::open_as(Expected::Decisions, Some(path))?;
        }
        warnings.extend(decisions.read_paths([path])?);
    }

    let mut empty = Vec::new();
    for FileWarning { path, warning, is_harmless, .. } in warnings {
        let name = path.display();
        match warning {
            Warning::NoDecisions => empty.push(name.to_string()),
            Warning::SkippedLines { count, first } if is_harmless => {
                let lines = if count == 1 { "line" } else { "lines" };
                let note =
                    format!("{name}: skipped {count} {lines} of other output, from line {first}");
                messages.note(note);
            }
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
