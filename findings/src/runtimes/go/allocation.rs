//! Go's allocations, with the compiler's account of why the value is not on the stack.

use callgrind_fmt::Unit;
use decisions::{Escape, EscapeStep, Inliner, RuntimeRemark};
use stacks::shorten::shorten_name;

use super::{CAPACITY, Work};
use crate::runtimes::known::Task;
use crate::runtimes::run::by_label;
use crate::runtimes::tally::Tally;
use crate::view::NAME_WIDTH;
use crate::{Evidence, Finding};

const REUSE: &str = "if nothing keeps it, make it once outside the loop, and reuse it";
const CONCRETE: &str = "keep the value in its concrete type, in place of an interface";
const RETURN_VALUE: &str =
    "if it is small and need not be shared, return the value in place of a pointer";
const STORE_VALUE: &str = "if it need not be shared, store the value in place of its address";

pub(super) fn describe(work: &Work<'_>) -> Finding {
    let escape = escape_of(work).filter(|_| work.library.is_none());
    let makes = |start| escape.is_some_and(|it| it.value.starts_with(start));
    let exit = escape.and_then(|escape| escape.exit.as_ref());
    let (action, remedy) = match work.task() {
        Some(Task::Boxed) => ("puts a value in an interface", stored(exit).then_some(CONCRETE)),
        _ if makes("append") => ("grows a slice", Some(CAPACITY)),
        // A slice that is kept cannot be used again.
        Some(Task::MakeSlice) => ("allocates a slice each time", exit.is_none().then_some(REUSE)),
        _ => ("allocates memory each time", escape.and_then(for_pointer)),
    };
    let causes = Vec::from_iter(escape.map(explain).into_iter().chain(block_sizes(work)));
    let mut finding = work.finding(action, &causes.join("; "), remedy);
    finding.evidence.extend(escape.map(|_| Evidence::Compiler(Inliner::Go)));
    finding
}

/// A heap profile has the size of each block in place of the runtime's frames.
fn block_sizes(work: &Work<'_>) -> Option<String> {
    let sizes = by_label(&work.samples, "bytes");
    let format =
        |size: &&str| size.parse().map_or(size.to_string(), |it: i64| Unit::Bytes(1).format(it));
    (sizes.len() > 0).then(|| format!("it takes blocks of {}", sizes.list(format)))
}

/// Whether the user's own code takes the value, and not a function whose type may be fixed.
fn stored(exit: Option<&EscapeStep>) -> bool {
    exit.is_some_and(|step| step.how != "call parameter")
}

fn for_pointer(escape: &Escape) -> Option<&'static str> {
    let step = escape.exit.as_ref()?;
    let is_address = escape.value.starts_with('&') || escape.value.starts_with("new(");
    let is_pointer = is_address || step.code.contains(&format!("&{}", escape.value));
    match step.how.as_str() {
        "return" if is_pointer => Some(RETURN_VALUE),
        "assign" if is_pointer => Some(STORE_VALUE),
        _ => None,
    }
}

/// The remark on the line's costliest copy. Go analyses inlined code anew, and reports it at the
/// outermost call.
fn escape_of<'a>(work: &Work<'a>) -> Option<&'a Escape> {
    let run = work.run;
    let copies: Tally<_> =
        work.samples.iter().filter_map(|it| Some((it.own()?, it.cost))).collect();
    let place = run.place(run.inline_chain(*copies.top()?).last()?);
    let remarks = run.explanation.decisions().runtime_remarks();
    let on_line = remarks.filter_map(|remark| match remark {
        RuntimeRemark::Escape(escape) if escape.place.is_on(&place.file, place.line?) => {
            Some(escape)
        }
        _ => None,
    });
    // A constant needs no memory, although it is reported.
    let mut candidates = Vec::from_iter(on_line.filter(|it| !it.value.starts_with('"')));
    if let Some(task) = work.task() {
        candidates.retain(|it| it.value.starts_with("make([]") == (task == Task::MakeSlice));
        candidates.retain(|it| !it.value.starts_with("append"));
    }
    candidates.first().copied()
}

fn explain(Escape { value, exit, place, .. }: &Escape) -> String {
    let value = shorten_name(value, NAME_WIDTH);
    let Some(EscapeStep { code, how, place: at, .. }) = exit else {
        return format!("{value} escapes to the heap");
    };
    let code = shorten_name(code, NAME_WIDTH);
    let way = match how.as_str() {
        "return" => "it is returned".to_owned(),
        "assign" | "assign-pair" => format!("it is stored by {code}"),
        "call parameter" => format!("it may be kept by the call {code}"),
        "captured by a closure" => "it is captured by a closure".to_owned(),
        "too large for stack" => "it is too large for the stack".to_owned(),
        "non-constant size" => "its size is not a constant".to_owned(),
        how => format!("{code} ({how})"),
    };
    match (at.file == place.file, at.line == place.line) {
        (true, true) => format!("{value} escapes to the heap: {way}"),
        (true, false) => format!("{value} escapes to the heap: {way} on line {}", at.line),
        (false, _) => format!("{value} escapes to the heap: {way} at {}:{}", at.file, at.line),
    }
}
