//! Lines that turn values into text, or text into values.

use crate::library::{Language, Role, Work, work_by_line};
use crate::view::View;
use crate::{Finding, Kind};

const TO_CHARS: &str =
    "append to a std::string, with std::to_chars for numbers; it ignores the locale";
const FROM_CHARS: &str =
    "parse numbers with std::from_chars; it ignores the locale, and skips no spaces";
const SPLIT: &str = "keep the text in one string, and cut its words out as std::string_view";
const BY_HAND: &str = "copy strings with memcpy, and write integers with a loop over their digits";
const STRTOL: &str = "parse numbers with strtol or strtod";
const ONE_STRING: &str = "append to one String that you keep and clear(), with push_str or write!";

/// Setting up streams is the thing to name once it has this share of the cost.
const MIN_SETUP_SHARE: f64 = 0.25;

pub(super) fn find(view: &View<'_>) -> Vec<Finding> {
    work_by_line(view, Kind::Formatting).map(|work| describe(&work)).collect()
}

fn describe(work: &Work<'_>) -> Finding {
    let is_cpp = work.language() == Language::Cpp;
    let uses = [
        Role::FormatString,
        Role::StreamIn,
        Role::StreamOut,
        Role::Scanf,
        Role::Printf,
        Role::ParseFloat,
        Role::StringStream,
        Role::Format,
    ];
    let starts_in_stream = |path: &[_]| {
        let roles = path.iter().flat_map(|&it| work.view.roles(it));
        roles.copied().find(|role| role.kind().is_some()) == Some(Role::StringStream)
    };
    if work.share_where(starts_in_stream) >= MIN_SETUP_SHARE {
        let cause = "each new stream sets up a locale and a buffer";
        let remedy = if function_runs(work, Role::StreamNumber) {
            FROM_CHARS
        } else if function_runs(work, Role::StreamIn) {
            SPLIT
        } else {
            TO_CHARS
        };
        return work.finding("this makes or destroys a string stream", cause, Some(remedy));
    }
    match work.costliest(&uses) {
        Some(Role::FormatString) => {
            let cause = "format! allocates its result";
            work.finding("this formats into a new String", cause, Some(ONE_STRING))
        }
        Some(Role::StreamIn) if work.share(Role::StreamNumber) > 0.5 => {
            work.finding("this parses numbers with a stream", "", Some(FROM_CHARS))
        }
        Some(Role::StreamIn) => work.finding("this reads words from a stream", "", Some(SPLIT)),
        Some(Role::StreamOut) => {
            work.finding("this formats text with a stream", "", Some(TO_CHARS))
        }
        Some(Role::Scanf) => {
            let cause = "each call interprets its format, and sscanf measures its whole input";
            let remedy = if is_cpp { FROM_CHARS } else { STRTOL };
            work.finding("this parses text with scanf", cause, Some(remedy))
        }
        Some(Role::Printf) => {
            // C has no quicker way to print a float that gives the same digits.
            let in_c = (work.share(Role::PrintFloat) == 0.0).then_some(BY_HAND);
            let remedy = if is_cpp { Some(TO_CHARS) } else { in_c };
            work.finding("this formats text with printf", "each call interprets its format", remedy)
        }
        Some(Role::ParseFloat) => {
            work.finding("this parses floats", "", is_cpp.then_some(FROM_CHARS))
        }
        _ => work.finding("this formats text", "", None),
    }
}

/// Whether any line of the work's function runs library code with `role`.
fn function_runs(work: &Work<'_>, role: Role) -> bool {
    let lines = work.view.lines.iter().filter(|it| it.place.function == work.line.place.function);
    let mut functions = lines.flat_map(|line| &line.below).flat_map(|descent| &descent.path);
    functions.any(|&it| work.view.roles(it).contains(&role))
}
