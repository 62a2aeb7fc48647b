//! Recognises the valid lines that compilers and build tools print between inlining decisions.

/// How the lines start that lead up to a diagnostic, or that belong to one of rustc's.
const STARTS: [&str; 13] = [
    "remark: ",
    "In file included from ",
    "In function ",
    "In member function ",
    "from ",
    "inlined from ",
    "warning: ",
    "note: ",
    "help: ",
    "= ",
    "--> ",
    "CompileCommand: ",
    "CompilerOracle: ",
];

/// The words with which Cargo reports its progress. It aligns them to end in one column.
const CARGO_VERBS: [&str; 9] = [
    "Adding",
    "Blocking",
    "Compiling",
    "Downloaded",
    "Downloading",
    "Finished",
    "Fresh",
    "Locking",
    "Updating",
];
const CARGO_VERB_WIDTH: usize = 12;

/// Whether `line` is a whole line of a compiler's that holds no inlining decision.
pub(super) fn is_diagnostic(line: &str) -> bool {
    if is_quoted_source(line) {
        return true;
    }
    // A decision that its reader has turned down is torn, however its line starts or ends.
    if ["inlined into", " inline (", "inlinable: ", " bytes)"].iter().any(|it| line.contains(it)) {
        return line.ends_with("=inline-cost]");
    }
    let text = line.trim_ascii_start();
    STARTS.iter().any(|start| text.starts_with(start))
        || [": warning: ", ": In ", ": At "].iter().any(|kind| line.contains(kind))
        || line.contains(" [-Rpass") && line.ends_with(']')
        || line.ends_with(" generated.")
        || line.ends_with("required from here")
        || is_cargo_progress(line)
        || is_other_jvm_log(line)
}

/// Whether `line` only points at a column. Before version 17, clang prints the source above such a
/// line with nothing to mark it.
pub(super) fn is_caret(line: &str) -> bool {
    line.contains('^') && line.bytes().all(|byte| b" ^~".contains(&byte))
}

/// Whether `line` is source text behind a margin, as in `  19 | return big(x);`.
fn is_quoted_source(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
    after_number.starts_with('|') && after_number.len() < line.len()
}

fn is_cargo_progress(line: &str) -> bool {
    line.get(..CARGO_VERB_WIDTH).is_some_and(|verb| CARGO_VERBS.contains(&verb.trim_ascii_start()))
}

/// Whether `line` is from the JVM's unified logging, but not from its compilers.
fn is_other_jvm_log(line: &str) -> bool {
    let has_level = ["][info", "][warning", "][debug"].iter().any(|level| line.contains(level));
    line.starts_with('[') && has_level && !line.contains("[jit,")
}
