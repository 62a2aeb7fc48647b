//! Finds the function that a user names.

use std::cmp::Reverse;

use bstr::ByteSlice;
use inlinegrind_text::names::{Fit, ShortName};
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

/// How well a query fits a function. Only the best fits count, and the best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Exact,
    ExactInPlace,
    Short(Fit),
    Substring,
}

/// A user's name for a function, parsed once.
///
/// It is the exact name, else the name without leading namespaces, template arguments or
/// parameters, as tables show it, else any part of the name. `PLACE:` before the first two asks for
/// the end of the path of the function's file or object, and `:LINE` after a short name for the
/// line that declares it.
#[derive(Clone, Debug)]
pub struct Query<'a> {
    text: &'a str,
    /// The ways to read the text, since a colon may also be part of a name.
    readings: Vec<Reading<'a>>,
    accepts_substring: bool,
}

#[derive(Clone, Debug)]
struct Reading<'a> {
    place: Option<&'a str>,
    name: ShortName<'a>,
    line: Option<u32>,
}

impl<'a> Query<'a> {
    /// Parses `text`.
    pub fn new(text: &'a str) -> Self {
        let with_line =
            text.rsplit_once(':').and_then(|(name, line)| Some((name, line.parse().ok()?)));
        let mut readings = Vec::new();
        for (rest, line) in [(text, None)].into_iter().chain(with_line.map(|(a, b)| (a, Some(b)))) {
            readings.push(Reading { place: None, name: ShortName::new(rest), line });
            let is_single =
                |&at: &usize| !rest[..at].ends_with(':') && !rest[at..].starts_with("::");
            // A place is a file, an object, or both.
            for at in rest.match_indices(':').map(|(at, _)| at).filter(is_single).take(2) {
                let name = ShortName::new(&rest[at + 1..]);
                readings.push(Reading { place: Some(&rest[..at]), name, line });
            }
        }
        Self { text, readings, accepts_substring: true }
    }

    /// Parses `text` as a query that a mere part of a name does not answer.
    pub fn whole_name(text: &'a str) -> Self {
        Self { accepts_substring: false, ..Self::new(text) }
    }

    /// The index of the one entry that this means.
    pub fn find(&self, entries: &[&Entry]) -> Result<usize, LookupError> {
        let query = || self.text.to_owned();
        match self.best(entries.iter().copied())[..] {
            [] => Err(LookupError::NotFound(query())),
            [only] => Ok(only),
            ref several => {
                let found = several.iter().map(|&index| entries[index]).collect();
                Err(LookupError::Ambiguous { query: query(), candidates: candidates(found) })
            }
        }
    }

    /// Whether this might turn out to mean a function with this name, wherever that is declared.
    pub fn could_name(&self, name: &Name) -> bool {
        name.as_bytes().contains_str(self.text)
            || self.text.as_bytes().ends_with(name.as_bytes())
            || self.readings.iter().any(|reading| reading.name.fit(&name.to_str()).is_some())
    }

    /// The indexes of the entries that fit best.
    pub(crate) fn best<'e>(&self, entries: impl IntoIterator<Item = &'e Entry>) -> Vec<usize> {
        let matches = entries.into_iter().enumerate();
        let matches: Vec<(usize, Match)> =
            matches.filter_map(|(index, entry)| Some((index, self.fit(entry)?))).collect();
        let best = matches.iter().map(|&(_, fit)| fit).min();
        matches.into_iter().filter(|&(_, fit)| Some(fit) == best).map(|(index, _)| index).collect()
    }

    fn fit(&self, entry: &Entry) -> Option<Match> {
        let name = entry.name.to_str();
        if name == self.text {
            return Some(Match::Exact);
        }
        let place = self.text.strip_suffix(&*name).and_then(|place| place.strip_suffix(':'));
        if place.is_some_and(|place| is_in(entry, place)) {
            return Some(Match::ExactInPlace);
        }
        let fits = self.readings.iter().filter_map(|reading| {
            let fit = reading.name.fit(&name)?;
            let is_there = reading.place.is_none_or(|place| is_in(entry, place))
                && reading.line.is_none_or(|line| entry.line == Some(line));
            is_there.then_some(Match::Short(fit))
        });
        let is_substring = || self.accepts_substring && name.contains(self.text);
        fits.min().or_else(|| is_substring().then_some(Match::Substring))
    }
}

/// The ways to say where a function is, of which a query may give the end.
fn places(Entry { file, object, .. }: &Entry) -> [String; 3] {
    [file.to_string(), object.to_string(), format!("{object}:{file}")]
}

fn is_in(entry: &Entry, place: &str) -> bool {
    let ends_path = |whole: &String| {
        whole.strip_suffix(place).is_some_and(|before| before.is_empty() || before.ends_with('/'))
    };
    places(entry).iter().any(ends_path)
}

/// For each of `entries`, the `PLACE` that tells it from those with the same name, if there are any.
pub fn distinguishing_places(entries: &[&Entry]) -> Vec<Option<String>> {
    let mut order: Vec<usize> = (0..entries.len()).collect();
    order.sort_by_key(|&index| &entries[index].name);
    let mut chosen = vec![None; entries.len()];
    for same_named in order.chunk_by(|&a, &b| entries[a].name == entries[b].name) {
        if same_named.len() == 1 {
            continue;
        }
        let all: Vec<_> = same_named.iter().map(|&index| places(entries[index])).collect();
        let tells_apart = |&kind: &usize| {
            all.iter().map(|places| &places[kind]).collect::<FxHashSet<_>>().len() == all.len()
        };
        let kind = (0..2).find(tells_apart).unwrap_or(2);
        for (&index, places) in same_named.iter().zip(&all) {
            chosen[index] = Some(places[kind].clone());
        }
    }
    chosen
}

/// For each entry, a query that means it alone, costliest first.
fn candidates(found: Vec<&Entry>) -> Vec<String> {
    let mut queries = Vec::new();
    for (entry, place) in found.iter().zip(distinguishing_places(&found)) {
        let place = place.map(|place| place + ":").unwrap_or_default();
        queries.push((Reverse(&entry.inclusive), format!("{place}{}", entry.name)));
    }
    queries.sort();
    queries.into_iter().map(|(_, query)| query).collect()
}
