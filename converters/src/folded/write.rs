//! Writes folded stacks.

use std::io::Write;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use stacks::{Frame, Stacks};

use super::names::is_ambiguous;
use super::read::ends_in_count;
use super::{INLINED, SEMICOLON_IN_NAME, VERBATIM};
use crate::Error;
use crate::spelled::sums_by_look;

/// Writes the values of the event with this index, one sorted line for each stack of names.
pub fn write(stacks: &Stacks, event: usize, mut out: impl Write) -> Result<(), Error> {
    let mut folded = fold(stacks, event)?;
    // A file is differential if all its lines end in two numbers, so the first line must not.
    if let Some(&leaf) = folded.stacks.first().and_then(|(stack, _)| stack.last())
        && ends_in_count(&folded.names[leaf as usize])
    {
        folded.names[leaf as usize].push(VERBATIM);
    }
    for (stack, value) in &folded.stacks {
        let names: Vec<&str> =
            stack.iter().map(|&name| folded.names[name as usize].as_str()).collect();
        writeln!(out, "{} {value}", names.join(";"))?;
    }
    Ok(())
}

/// Stacks reduced to names.
struct Folded {
    /// Escaped, marked if inlined, and sorted.
    names: Vec<String>,
    /// Indexes in `names` with a value other than zero, sorted.
    stacks: Vec<(Vec<u32>, i64)>,
}

fn fold(stacks: &Stacks, event: usize) -> Result<Folded, Error> {
    let mut names: IndexSet<_, FxBuildHasher> = stacks.frames().iter().flat_map(names_of).collect();
    names.sort_unstable();
    let indexes = |frame| {
        names_of(frame).filter_map(|name| Some(names.get_index_of(&name)? as u32)).collect()
    };
    let frames: Vec<Vec<u32>> = stacks.frames().iter().map(indexes).collect();

    let sums = sums_by_look(stacks, event, &frames)?.into_iter().map(|(stack, sum)| {
        (Vec::from_iter(stack.iter().flat_map(|frame| &frames[frame.index()]).copied()), sum)
    });
    let mut stacks = Vec::from_iter(sums);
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
