//! Says what went into a page and what did not, on the terminal and in the page itself.

use compare::Blindness;
use page::{Baseline, Options, Page, SourceReport};
use views::Files;

use crate::search::with_remedy;
use crate::shell::Messages;

/// A message names this many files, and the page names them all.
const MOST_NAMED: usize = 3;

pub(super) fn report(
    page: &mut Page,
    files: &Files<'_>,
    options: &Options<'_>,
    messages: &Messages,
) {
    messages.report(files.warnings());
    let mut notes: Vec<String> = files.warnings().iter().map(with_remedy).collect();
    let mut warn = |text: String| {
        messages.warn(&text);
        notes.push(text);
    };
    for warning in options.explanation.iter().flat_map(|explanation| explanation.warnings()) {
        warn(warning.to_string());
    }
    if let Some(Baseline { comparison, wording, .. }) = options.baseline {
        let unshared = Vec::from_iter(comparison.diff().unshared_events());
        if !unshared.is_empty() {
            warn(format!("only one side has these events: {}", unshared.join(", ")));
        }
        let is_raw =
            comparison.blindness().iter().any(|it| matches!(it, Blindness::RawValgrind(_)));
        if let Some(blindness) = wording.blindness().filter(|_| is_raw) {
            messages.note(blindness);
        }
    }

    let SourceReport { embedded, refused, missing, .. } = page.sources();
    if !embedded.is_empty() {
        let files = list(embedded);
        messages.note(format_args!(
            "the page holds the source code of {files}; --no-source leaves it out"
        ));
    }
    for (paths, problem, remedy) in [
        (refused, "left out as not of a source language", "--any-source embeds such files"),
        (missing, "sources not found", "--source-dir and --remap say where to look"),
    ] {
        if !paths.is_empty() {
            messages.note(format_args!("{problem}: {}; {remedy}", list(paths)));
        }
    }

    if page.abridged_functions() > 0 {
        let count = page.abridged_functions();
        let text = format!(
            "the self cost of the coldest functions ({count}) is in the page without its lines; \
             --listings adds more"
        );
        messages.note(&text);
        notes.push(text);
    }
    notes.into_iter().for_each(|note| page.add_note(note));
}

/// Returns the first few `paths`, and the number of the others.
fn list(paths: &[String]) -> String {
    let named = paths[..paths.len().min(MOST_NAMED)].join(", ");
    match paths.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more (see the About tab)"),
    }
}
