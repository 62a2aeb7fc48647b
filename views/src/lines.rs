//! Costs by source line.

use std::collections::BTreeMap;

use callgrind_fmt::{Entry, FileId, Name, Overflow, Step, Summary, Symbols, Tally};
use rustc_hash::FxHashMap;

use crate::{Cost, Ranking};

/// The lines of one source file that have costs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileLines<'a> {
    /// The path that the profile gives.
    pub path: &'a Name,
    /// By line number. Line 0 holds the cost whose line is not known.
    pub lines: BTreeMap<u32, Cost<'a>>,
}

impl<'a> FileLines<'a> {
    /// The lines of a function, over all its copies. The file that declares it comes first.
    pub fn of_function(summary: &'a Summary<'_>, function: &Entry) -> Result<Vec<Self>, Overflow> {
        Ok(Self::of_functions(summary, &[function])?.pop().unwrap_or_default())
    }

    /// [`FileLines::of_function`] for each of `functions`, in one pass over the profile.
    pub fn of_functions(
        summary: &'a Summary<'_>,
        functions: &[&Entry],
    ) -> Result<Vec<Vec<Self>>, Overflow> {
        let symbols = summary.profile().symbols();
        let mut index_of = vec![None; symbols.functions().len()];
        for (index, entry) in functions.iter().enumerate() {
            for node in &entry.functions {
                index_of[node.index()] = Some(index);
            }
        }
        let costs = Cost::by_place(summary, |step, places| {
            let (function, line) = (step.site.function, step.site.position.line);
            if let Some(index) = index_of[function.index()] {
                // A file means nothing without a line, so a function's unknown lines go together.
                let file =
                    if line == 0 { symbols.routine_of(function).file } else { step.site.file };
                places.push((index, file, line));
            }
        })?;

        let mut listings: Vec<Vec<Self>> = vec![Vec::new(); functions.len()];
        for ((index, file, line), cost) in costs {
            let (path, files) = (&symbols[file], &mut listings[index]);
            if files.last().is_none_or(|last| last.path != path) {
                files.push(Self { path, lines: BTreeMap::new() });
            }
            if let Some(listing) = files.last_mut() {
                listing.lines.insert(line, cost);
            }
        }
        for (files, function) in listings.iter_mut().zip(functions) {
            files.sort_by_key(|file| *file.path != function.file);
        }
        Ok(listings)
    }

    /// The lines of a file, over all functions. There are none if it has no costs.
    pub fn of_file(summary: &'a Summary<'_>, file: FileId) -> Result<Vec<Self>, Overflow> {
        let lines = Cost::by_place(summary, |step, lines| {
            if step.site.file == file {
                lines.push(step.site.position.line);
            }
        })?;
        let path = &summary.profile().symbols()[file];
        Ok(if lines.is_empty() { Vec::new() } else { vec![Self { path, lines }] })
    }

    /// Whether `query` is this path or its last components.
    pub fn is_named(query: &str, path: &Name) -> bool {
        let before = path.as_bytes().strip_suffix(query.trim_start_matches("./").as_bytes());
        before.is_some_and(|before| matches!(before, [] | [.., b'/']))
    }
}

/// The files that `query` names: the one with that path, or else those that end so.
pub fn files_named(symbols: &Symbols, query: &str) -> Vec<FileId> {
    let named: Vec<_> =
        symbols.files().filter(|(_, path)| FileLines::is_named(query, path)).collect();
    match named.iter().find(|(_, path)| path.as_bytes() == query.as_bytes()) {
        Some(&(exact, _)) => vec![exact],
        None => named.into_iter().map(|(id, _)| id).collect(),
    }
}

/// The cost of one source line, over all the functions that have code on it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Line<'a> {
    /// The path that the profile gives.
    pub file: &'a Name,
    /// The number of the line. Each function has a line 0 for the cost whose line is not known.
    pub line: u32,
    /// The costliest function with code on the line.
    pub function: &'a Entry,
    /// The cost of the line's own code, by event.
    pub own: Vec<Option<i64>>,
    /// The cost with that of its calls.
    pub inclusive: Vec<Option<i64>>,
    /// Whether `inclusive` is only an upper bound.
    pub is_bound: bool,
}

/// What a [`Line`] adds up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Line(FileId, u32),
    /// The unknown lines of the entry with this index.
    Unknown(usize),
}

impl<'a> Line<'a> {
    /// Every line that has a cost, in the order of `ranking`.
    pub fn ranked(summary: &'a Summary<'_>, ranking: &Ranking<'_>) -> Result<Vec<Self>, Overflow> {
        let (symbols, entries) = (summary.profile().symbols(), summary.entries());
        // By place, the index of its costliest entry.
        let mut costliest = FxHashMap::<Place, usize>::default();
        let tallies = summary.tally(|&Step { site, callee, .. }, places| {
            let entry = summary.index_of(site.function);
            let place = match site.position.line {
                0 if callee.is_some() && summary.is_root(site.function) => return,
                0 => Place::Unknown(entry),
                line => Place::Line(site.file, line),
            };
            let known = costliest.entry(place).or_insert(entry);
            let by_cost =
                ranking.rank.compare(&entries[entry].inclusive, &entries[*known].inclusive);
            if by_cost.then(entry.cmp(known)).is_lt() {
                *known = entry;
            }
            places.push(place);
        })?;
        let lines = tallies.into_iter().map(|(place, tally)| {
            let function = &entries[costliest[&place]];
            let (file, line) = match place {
                Place::Line(file, line) => (&symbols[file], line),
                Place::Unknown(_) => (&function.file, 0),
            };
            let Tally { own, inclusive, is_bound, .. } = tally;
            Self { file, line, function, own, inclusive, is_bound }
        });
        let mut lines: Vec<Self> = lines.collect();
        lines.sort_unstable_by(|a, b| {
            let by_cost = ranking.compare([&a.own, &a.inclusive], [&b.own, &b.inclusive]);
            let place = |it: &Self| (it.file, it.line, &it.function.functions);
            by_cost.then_with(|| place(a).cmp(&place(b)))
        });
        Ok(lines)
    }
}
