//! Reads another profiler's file.

use anyhow::{Context, anyhow};
use converters::{Error, Options, Warning};
use inline_attrib::perf::MINOR_SHARE;
use stacks::Stacks;
use symbols::warning::percent;
use symbols::{Finder, jit};

use crate::search::with_remedy;
use crate::shell::{Input, Messages};

/// The options that no flag has changed.
pub(crate) fn options(finder: Finder) -> Options {
    let mut options = Options::default();
    options.finder = finder;
    // The flags follow the maps afterwards, as they do for a recording.
    options.follow_source_maps = false;
    options
}

/// Reads `input`, and says what it lost.
pub(crate) fn read(input: Input, options: &Options, messages: &Messages) -> anyhow::Result<Stacks> {
    let import = converters::import(input.reader, options).map_err(with_flag);
    let import = import.with_context(|| input.name.clone())?;
    say(&input.name, &import.warnings, messages);
    Ok(import.stacks)
}

/// Says each warning about the input `name`. The minor losses are summed up in one note instead,
/// which `--strict` does not mind.
fn say(name: &str, warnings: &[Warning], messages: &Messages) {
    let mut minor = Vec::new();
    let mut minor_share = 0.0;
    for warning in warnings {
        match warning.loss() {
            Some((subject, share)) if share < MINOR_SHARE => {
                minor.push(subject);
                minor_share += share;
            }
            _ if warning.is_advice() => messages.note(format!("{name}: {}", describe(warning))),
            _ => messages.warn(format!("{name}: {}", describe(warning))),
        }
    }
    if !minor.is_empty() {
        let share = percent(minor_share);
        messages.note(format_args!("{name}: minor losses, {share} in all: {}", minor.join(", ")));
    }
}

/// Adds to an error the flag that helps with it, if there is one.
fn with_flag(error: Error) -> anyhow::Error {
    match error {
        Error::Unrecognised => anyhow!("{error}; name one with --from to learn what is wrong"),
        Error::NeedsNoBinary(format) => {
            anyhow!("--binary is for BOLT YAML and pprof, but this is {format}")
        }
        Error::GeneratedCode(jit::Error::NoTicks) => {
            anyhow!("{error}, or give the log to perf-callgrind --v8-log with a perf recording")
        }
        error => error.into(),
    }
}

/// The text of a warning, followed by the flag that helps with it, if there is one.
fn describe(warning: &Warning) -> String {
    match warning {
        Warning::Symbols { kind, text } => with_remedy(&symbols::Warning::new(*kind, text)),
        Warning::UnverifiedBinary(_) => {
            format!("{warning}; name the program with --binary FILE to vouch for it")
        }
        _ => warning.to_string(),
    }
}
