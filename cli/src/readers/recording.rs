//! Opens a perf recording, and says what is wrong with it and what the user can do about that.

use std::path::Path;

use inline_attrib::perf::{self, MINOR_SHARE};
use perf_ingest::{Error, Source, Warning};
use symbols::WarningKind;

use crate::search;
use crate::shell::{Input, Messages};

/// The largest copy of a stack that perf makes.
pub(crate) const LARGEST_STACK_COPY: u64 = 65528;

const LET_PERF_UNWIND: &str = "let perf unwind them: perf script | perf callgrind";

/// Returns the name of an input and its content. Files and folders go to the reader by name, so that
/// it can map them.
pub(crate) fn source(input: Input, path: Option<&Path>) -> (String, Source<'_>) {
    let path = path.filter(|path| path.is_dir() || Input::is_plain_file(path));
    (input.name, path.map_or(Source::Stream(input.reader), Source::Path))
}

/// Says each warning after `prefix`. The minor losses are summed up in one note instead, which
/// `--strict` does not mind.
pub(crate) fn say(
    prefix: &str,
    of_reading: &[Warning],
    of_symbols: &[symbols::Warning],
    messages: &Messages,
) {
    let mut minor = Vec::new();
    let mut minor_share = 0.0;
    for warning in of_reading {
        let text = match remedy(warning) {
            Some(remedy) => format!("{prefix}{warning}; {remedy}"),
            None => format!("{prefix}{warning}"),
        };
        match warning.share() {
            Some(share) if share < MINOR_SHARE => {
                let is_lost = matches!(warning, Warning::Lost { .. });
                minor.push(if is_lost { "lost samples" } else { "throttling" });
                minor_share += share;
            }
            _ if matches!(warning, Warning::OpenWaits { .. }) => messages.note(text),
            _ => messages.warn(text),
        }
    }
    for warning in of_symbols {
        let text = format!("{prefix}{}", search::with_remedy(warning));
        match warning.share() {
            _ if warning.is_advice() => messages.note(text),
            Some(share) if share < MINOR_SHARE => {
                minor.push(subject(warning.kind()));
                minor_share += share;
            }
            _ => messages.warn(text),
        }
    }
    if !minor.is_empty() {
        let share = symbols::warning::percent(minor_share);
        messages.note(format_args!("{prefix}minor losses, {share} in all: {}", minor.join(", ")));
    }
}

/// A few words for a loss of this kind.
fn subject(kind: WarningKind) -> &'static str {
    match kind {
        WarningKind::BinaryNotFound => "missing binaries",
        WarningKind::Stripped => "stripped code",
        WarningKind::NoKernelSymbols => "kernel code without names",
        WarningKind::UnnamedGeneratedCode => "generated code without names",
        WarningKind::Unmapped => "addresses in no mapping",
        _ => "missing debug info",
    }
}

fn remedy(warning: &Warning) -> Option<String> {
    let remedy = match warning {
        Warning::Lost { .. } => {
            "record at a lower rate (-F), or give perf record a larger buffer (-m 4096)"
        }
        Warning::LostWaits { .. } => "give perf record a larger buffer (-m 4096)",
        Warning::Throttled { .. } => "give perf record a lower rate (-F)",
        Warning::NoPeriods => "add `period` to perf script -F",
        Warning::NoSymbolOffsets => "run perf script with -F +symoff or --show-mmap-events",
        Warning::JunkStacks { .. } => {
            "build with -fno-omit-frame-pointer, or record with --call-graph dwarf"
        }
        Warning::ShortStacks { size, .. } => {
            let larger = (size * 4).min(LARGEST_STACK_COPY);
            return Some(format!("record with --call-graph dwarf,{larger}"));
        }
        Warning::StacksEndEarly { .. } => {
            "name the folder of a missing binary with --binaries DIR, or record with --call-graph fp"
        }
        Warning::NotUnwound { .. } => LET_PERF_UNWIND,
        Warning::NoSamples => "run the program for longer, or raise the rate (-F)",
        _ => return None,
    };
    Some(remedy.to_owned())
}

/// Adds what the user can do to an error of the reader.
pub fn explain(error: Error) -> anyhow::Error {
    let remedy = match &error {
        Error::HardwareTrace => {
            "use the plugin: perf script --itrace=i100usg --dlfilter libcallgrind_dlfilter.so"
        }
        Error::CannotUnwind { .. } => LET_PERF_UNWIND,
        Error::StacksOutOfReach => "run `perf callgrind` on it instead",
        Error::CannotSelect { what: "time", .. } => "record with -T",
        Error::CannotSelect { what: "CPU", .. } => "record with --sample-cpu",
        Error::CannotSelect { what: "process", .. } => "run perf script with -F +pid",
        Error::CannotSelect { .. } => {
            "give seconds, such as --time 2s,5s, or record to a file with --timestamp-boundary"
        }
        Error::Refused(_) => return anyhow::Error::new(error).context("--by"),
        _ => return error.into(),
    };
    anyhow::anyhow!("{error}; {remedy}")
}

/// Adds what the user can do to an error of the reader or of the attribution.
pub(crate) fn explain_attribution(error: perf::Error) -> anyhow::Error {
    match error {
        perf::Error::Read(error) => explain(error),
        perf::Error::NoProbes => {
            anyhow::anyhow!("{error}; build with clang -fpseudo-probe-for-profiling")
        }
        _ => error.into(),
    }
}
