//! Costs by source line.

use std::collections::{BTreeMap, BTreeSet};

use callgrind_fmt::{Entry, FileId, FunctionId, Name, Overflow, Site, Summary, Symbols};

use super::Cost;

/// The lines of one source file that have costs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileLines<'a> {
    /// The path that the profile gives.
    pub path: &'a Name,
    /// By line number. Line 0 holds the cost whose line is not known.
    pub lines: BTreeMap<u32, Cost<'a>>,
    /// The nodes that the costs come from.
    pub(super) functions: BTreeSet<FunctionId>,
}

impl<'a> FileLines<'a> {
    /// The lines of a function, over all its copies. The file that declares it comes first.
    pub fn of_function(summary: &'a Summary<'_>, function: &Entry) -> Result<Vec<Self>, Overflow> {
        let mut files = gather(summary, Subject::Function(function))?;
        files.sort_by_key(|file| *file.path != function.file);
        Ok(files)
    }

    /// The lines of a file, over all functions. There are none if it has no costs.
    pub fn of_file(summary: &'a Summary<'_>, file: FileId) -> Result<Vec<Self>, Overflow> {
        gather(summary, Subject::File(file))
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

/// What a listing is of.
#[derive(Clone, Copy)]
enum Subject<'e> {
    Function(&'e Entry),
    File(FileId),
}

impl Subject<'_> {
    fn holds(self, site: &Site) -> bool {
        match self {
            Self::Function(entry) => entry.functions.binary_search(&site.function).is_ok(),
            Self::File(file) => site.file == file,
        }
    }

    /// Whether the cost at `site` is part of an inlined call from the same line of this listing, as
    /// that of a closure on the line that uses it is.
    fn counts_already(self, symbols: &Symbols, site: &Site) -> bool {
        let chain = symbols.inline_chain(symbols[site.function].routine);
        let mut calls = chain.filter_map(|routine| symbols[routine].inlined).map(|copy| copy.site);
        matches!(self, Self::File(_))
            && calls.any(|call| (call.file, call.line) == (site.file, site.position.line))
    }
}

fn gather<'a>(
    summary: &'a Summary<'_>,
    subject: Subject<'_>,
) -> Result<Vec<FileLines<'a>>, Overflow> {
    let profile = summary.profile();
    let (symbols, events) = (profile.symbols(), profile.events());
    // Each function's share of a line is kept apart at first, since it has a bound of its own.
    let mut shares = BTreeMap::<(FileId, u32, FunctionId), Cost<'a>>::new();
    let key = |site: &Site| {
        // A file means nothing without a line, so a function's unknown lines go together.
        let is_adrift = site.position.line == 0 && matches!(subject, Subject::Function(_));
        let file = if is_adrift { symbols.routine_of(site.function).file } else { site.file };
        (file, site.position.line, summary.entry_of(site.function).functions[0])
    };
    let empty = || Cost::new(events);
    for part in profile.parts() {
        for (site, values) in part.costs().filter(|(site, _)| subject.holds(site)) {
            let share = shares.entry(key(site)).or_insert_with(empty);
            share.add_own(events, values, subject.counts_already(symbols, site))?;
        }
        for (call, values) in part.calls().filter(|(call, _)| subject.holds(&call.site)) {
            if !subject.counts_already(symbols, &call.site) {
                shares
                    .entry(key(&call.site))
                    .or_insert_with(empty)
                    .add_call(summary, call, values)?;
            }
        }
    }

    let mut files = BTreeMap::<FileId, FileLines<'a>>::new();
    for ((file, line, function), mut share) in shares {
        let entry = summary.entry_of(function);
        share.cap(events, &entry.inclusive);
        let new = || FileLines {
            path: &symbols[file],
            lines: BTreeMap::new(),
            functions: BTreeSet::new(),
        };
        let file = files.entry(file).or_insert_with(new);
        file.functions.extend(&entry.functions);
        file.lines.entry(line).or_insert_with(empty).absorb(events, share)?;
    }
    if let Subject::File(_) = subject {
        let totals = profile.totals().to_vec();
        files
            .values_mut()
            .flat_map(|file| file.lines.values_mut())
            .for_each(|line| line.cap(events, &totals));
    }
    Ok(files.into_values().collect())
}
