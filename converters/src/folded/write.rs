//! Writes folded stacks.

use std::io::Write;

use callgrind_fmt::Aggregate;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Frame, Stacks};

use super::names::is_ambiguous;
use super::read::ends_in_count;
use super::{INLINED, SEMICOLON_IN_NAME, VERBATIM};
use crate::Error;

/// Writes the values of the event with this index, one sorted line for each stack of names.
pub fn write(stacks: &Stacks, event: usize, mut out: impl Write) -> Result<(), Error> {
    let mut folded = fold(stacks, event)?;
    // A file is differential if all its lines end in two numbers, so the first line must not.
    if let Some(&leaf) = folded.stacks.first().and_then(|(stack, _)| stack.last())
        && ends_in_count(&folded.names[leaf])
    {
        folded.names[leaf].push(VERBATIM);
    }
    for (stack, value) in &folded.stacks {
        let names: Vec<&str> = stack.iter().map(|&name| folded.names[name].as_str()).collect();
        writeln!(out, "{} {value}", names.join(";"))?;
    }
    Ok(())
}

/// Stacks reduced to names.
struct Folded {
    /// Escaped, marked if inlined, and sorted.
    names: Vec<String>,
    /// Indexes in `names` with a value other than zero, sorted.
    stacks: Vec<(Vec<usize>, i64)>,
}

fn fold(stacks: &Stacks, event: usize) -> Result<Folded, Error> {
    let chosen = &stacks.events()[event];
    if chosen.aggregate != Aggregate::Sum {
        return Err(Error::NotASum(chosen.name.clone()));
    }
    let mut names: IndexSet<_, FxBuildHasher> = stacks.frames().iter().flat_map(names_of).collect();
    names.sort_unstable();
    let indexes = |frame| names_of(frame).filter_map(|name| names.get_index_of(&name)).collect();
    let frames: Vec<Vec<usize>> = stacks.frames().iter().map(indexes).collect();

    let mut totals = FxHashMap::<Vec<usize>, Option<i64>>::default();
    for (stack, values) in stacks.iter() {
        let stack = stack.iter().flat_map(|frame| &frames[frame.index()]).copied().collect();
        let total = totals.entry(stack).or_default();
        *total = Aggregate::Sum.combine(*total, values[event])?;
    }
    let valued = totals.into_iter().filter_map(|(stack, total)| Some((stack, total?)));
    let mut stacks: Vec<_> = valued.filter(|&(_, total)| total != 0).collect();
    stacks.sort_unstable();
    Ok(Folded { names: names.into_iter().collect(), stacks })
}

fn names_of(frame: &Frame) -> impl Iterator<Item = String> {
    frame
        .scopes()
        .iter()
        .enumerate()
        .map(|(depth, scope)| escape(&scope.function.name) + if depth > 0 { INLINED } else { "" })
}

/// Replaces what would end the name or its line, start a comment, or be illegal in XML.
fn escape(name: &str) -> String {
    let mut escaped = String::with_capacity(name.len());
    if name == "#" || name.starts_with("# ") {
        escaped.push('\\');
    }
    for c in name.chars() {
        match c {
            ';' => escaped.push_str(SEMICOLON_IN_NAME),
            c if inlinegrind_text::is_control(c) || matches!(c, '\u{fffe}' | '\u{ffff}') => {
                escaped.extend(c.escape_default())
            }
            c => escaped.push(c),
        }
    }
    escaped.extend(is_ambiguous(name).then_some(VERBATIM));
    escaped
}
