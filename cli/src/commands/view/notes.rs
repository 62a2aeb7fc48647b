//! Says what went into a page and what did not, on the terminal and in the page itself.

use callgrind_fmt::Side;
use page::{Options, Page};
use views::Files;

use crate::search::with_remedy;
use crate::shell::Messages;

/// A message names this many files, and the page names them all.
const MOST_NAMED: usize = 5;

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
    for side in options.baseline.iter().flat_map(|it| it.comparison.sides_without_inlined_calls()) {
        let profile = if side == Side::Old { "the baseline" } else { "the new profile" };
        warn(format!(
            "{profile} names no inlined calls, so changes in inlining cannot be found; \
             pass both through callgrind-inline"
        ));
    }

    let sources = page.sources().clone();
    if !sources.embedded.is_empty() {
        let files = list(&sources.embedded);
        messages.note(format_args!(
            "the page holds the source code of {files}; --no-source leaves it out"
        ));
    }
    if !sources.refused.is_empty() {
        let files = list(&sources.refused);
        messages.note(format_args!(
            "left out as not of a source language: {files}; --any-source embeds such files"
        ));
    }
    if !sources.missing.is_empty() {
        let files = list(&sources.missing);
        messages.note(format_args!(
            "sources not found: {files}; --source-dir and --remap say where to look"
        ));
    }
    notes.extend(
        sources
            .refused
            .iter()
            .map(|path| format!("{path} is not of a source language; --any-source embeds it")),
    );
    notes.extend(
        sources.missing.iter().map(|path| {
            format!("{path} was not found; --source-dir and --remap say where to look")
        }),
    );

    if page.abridged_functions() > 0 {
        let count = page.abridged_functions();
        let text = format!(
            "the self cost of the {count} coldest functions is in the page without its lines; --listings adds more"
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
        more => format!("{named} and {more} more, which the page's About tab lists"),
    }
}
