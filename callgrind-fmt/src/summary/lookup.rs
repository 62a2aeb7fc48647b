//! Finds the function that a user names.

use std::cmp::Reverse;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::Entry;
use crate::Name;

/// The most candidates that the message about an ambiguous name lists.
const MAX_LISTED: usize = 20;

/// Why a name does not pick out one function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LookupError {
    /// No name holds the query.
    #[error("no function has `{0}` in its name")]
    NotFound(String),
    /// Several names do.
    #[error("`{query}` could mean {} functions; name one of these:{}", .candidates.len(), list(.candidates))]
    Ambiguous {
        /// What was asked for.
        query: String,
        /// A query for each of the functions, costliest first.
        candidates: Vec<String>,
    },
}

fn list(candidates: &[String]) -> String {
    let listed = candidates.iter().take(MAX_LISTED).map(|candidate| format!("\n  {candidate}"));
    let more = candidates.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    listed.chain(more.map(|more| format!("\n  and {more} more"))).collect()
}

pub(super) fn could_name(query: &str, name: &Name) -> bool {
    name.as_bytes().contains_str(query) || query.as_bytes().ends_with(name.as_bytes())
}

pub(crate) fn find(entries: &[&Entry], query: &str) -> Result<usize, LookupError> {
    let rules: [&dyn Fn(&Entry) -> bool; 4] = [
        &|entry| entry.name.as_bytes() == query.as_bytes(),
        &|entry| is_qualified(entry, query),
        // Nobody types out a function's parameters or template arguments.
        &|entry| matches!(entry.name.as_bytes().strip_prefix(query.as_bytes()), Some(rest) if is_signature(rest)),
        &|entry| entry.name.as_bytes().contains_str(query),
    ];
    let matches = |rule: &dyn Fn(&Entry) -> bool| -> Vec<usize> {
        (0..entries.len()).filter(|&index| rule(entries[index])).collect()
    };
    match rules.into_iter().map(matches).find(|found| !found.is_empty()).as_deref() {
        None => Err(LookupError::NotFound(query.to_owned())),
        Some(&[only]) => Ok(only),
        Some(found) => {
            let found = found.iter().map(|&index| entries[index]).collect();
            Err(LookupError::Ambiguous { query: query.to_owned(), candidates: candidates(found) })
        }
    }
}

/// Whether `rest` only adds arguments to a name, rather than naming something inside it.
fn is_signature(rest: &[u8]) -> bool {
    let mut depth = 0_usize;
    let is_outside = |byte: &&u8| {
        depth = match byte {
            b'(' | b'<' | b'[' => depth + 1,
            b')' | b'>' | b']' => depth.saturating_sub(1),
            _ => depth,
        };
        depth == 0
    };
    matches!(rest, [b'(' | b'<' | b'[', ..])
        && !rest.iter().filter(is_outside).any(|&byte| byte == b':')
}

/// The ways to say where a function is, of which a query may give the end.
fn places(Entry { file, object, .. }: &Entry) -> [String; 3] {
    [file.to_string(), object.to_string(), format!("{object}:{file}")]
}

fn is_qualified(entry: &Entry, query: &str) -> bool {
    let place = query.as_bytes().strip_suffix(entry.name.as_bytes());
    place.and_then(|place| place.strip_suffix(b":")).is_some_and(|place| {
        places(entry).iter().any(|whole| {
            let before = whole.as_bytes().strip_suffix(place);
            before.is_some_and(|before| matches!(before, [] | [.., b'/']))
        })
    })
}

/// For each entry, the simplest query that means it alone.
fn candidates(mut found: Vec<&Entry>) -> Vec<String> {
    found.sort_by_key(|entry| &entry.name);
    let mut queries = Vec::new();
    for namesakes in found.chunk_by(|a, b| a.name == b.name) {
        let all: Vec<_> = namesakes.iter().map(|entry| places(entry)).collect();
        let tells_apart = |&kind: &usize| {
            all.iter().map(|places| &places[kind]).collect::<FxHashSet<_>>().len() == all.len()
        };
        let kind = (0..2).find(tells_apart).unwrap_or(2);
        for (entry, places) in namesakes.iter().zip(&all) {
            let place =
                if namesakes.len() > 1 { format!("{}:", places[kind]) } else { String::new() };
            queries.push((Reverse(&entry.inclusive), format!("{place}{}", entry.name)));
        }
    }
    queries.sort();
    queries.into_iter().map(|(_, query)| query).collect()
}
