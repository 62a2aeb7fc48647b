//! Matches a baseline's functions and lines with those of the new build.

use std::path::Path;

use callgrind_fmt::{Entry, FileId, Name, Overflow, Side, Symbols};
use compare::{CallState, Comparison, CostKind, Method};
use rustc_hash::FxHashMap;
use stacks::shorten::shorten_name;

use crate::catalog::{Build, Catalog, LineMap, NAME_WIDTH, Place};
use crate::data::{self, Index};

/// What the old build's functions and lines are in the page.
pub(crate) struct Matching<'a> {
    comparison: &'a Comparison<'a>,
    old_symbols: &'a Symbols,
    /// By row of the comparison.
    functions: FxHashMap<usize, Index>,
    /// By function that both builds have.
    moves: FxHashMap<Index, Move>,
}

/// How the lines of one function have moved.
struct Move {
    /// The file that declares it in the old build.
    old_home: Name,
    home: Index,
    /// By file of the new build, the new number of each old line that it still has.
    lines: FxHashMap<Index, (Name, FxHashMap<u32, u32>)>,
}

impl<'a> Matching<'a> {
    pub(crate) fn new(
        comparison: &'a Comparison<'a>,
        new: &Build<'_>,
        catalog: &mut Catalog,
    ) -> Result<Self, Overflow> {
        let [old_run, new_run] = [Side::Old, Side::New].map(|it| &comparison.diff().runs(it)[0]);
        let mut functions = FxHashMap::default();
        let mut shared_rows = Vec::new();
        for (entry, &function) in new.summary.entries().iter().zip(&new.functions_of_entries) {
            let row = new_run.row_of(entry.functions[0]);
            let is_first = *functions.entry(row).or_insert(function) == function;
            if is_first && old_run.entry(row).is_some() {
                shared_rows.push(row);
            }
        }

        let mut moves = FxHashMap::default();
        let changes = comparison.lines_of_rows(&shared_rows, &mut |_, _| Vec::new())?;
        for (row, files) in shared_rows.into_iter().zip(changes) {
            let Some(old) = old_run.entry(row) else { continue };
            let mut lines = FxHashMap::default();
            for file in files {
                let pairs = file.lines.iter().filter_map(|it| it.line.old.zip(it.line.new));
                let path = Name::from(file.file.as_str());
                lines.insert(catalog.file(&path), (path, pairs.collect()));
            }
            let function = functions[&row];
            let home = catalog.functions[function as usize].declared.file;
            moves.insert(function, Move { old_home: old.file.clone(), home, lines });
        }
        Ok(Self { comparison, old_symbols: old_run.profile().symbols(), functions, moves })
    }

    /// Returns the function that an entry of the old build is the same as.
    pub(crate) fn function_of(&self, old: &Entry) -> Option<Index> {
        let row = self.comparison.diff().runs(Side::Old)[0].row_of(old.functions[0]);
        self.functions.get(&row).copied()
    }

    /// Describes the comparison, with the baseline under the name `title`.
    pub(crate) fn describe(&self, title: &str, catalog: &Catalog) -> data::Baseline {
        let comparison = self.comparison;
        let is_tested = ![Method::Exact, Method::Unjudged].contains(&comparison.method());
        let changes = comparison.ranked(CostKind::SelfCost).into_iter();
        let noise = changes.filter(|change| is_tested && !change.self_cost.is_significant);
        let noise = noise.filter_map(|change| self.functions.get(&change.row).copied());

        let inlining = comparison.inlining().iter().map(|change| {
            let callers =
                (0..).zip(&catalog.functions).filter(|(_, it)| it.name.to_str() == change.caller);
            // Of several namesakes, the caller is the one that is declared in the file of the call.
            let caller = callers
                .min_by_key(|(_, it)| catalog.path(it.declared.file).to_str() != change.file);
            data::InliningChange {
                caller: shorten_name(&change.caller, NAME_WIDTH),
                callee: shorten_name(&change.callee, NAME_WIDTH),
                function: caller.map(|(function, _)| function),
                file: Some(change.file.clone()).filter(|file| !Name::from(&**file).is_unknown()),
                line: Some(change.line).filter(|&line| line > 0),
                is_inlined: change.new == CallState::Inlined,
                reason: change.reason.clone(),
            }
        });
        data::Baseline {
            title: title.to_owned(),
            inlining: inlining.collect(),
            noise: noise.collect(),
        }
    }
}

impl LineMap for Matching<'_> {
    /// A line that the new build lacks becomes line 0.
    fn place(&self, function: Index, file: FileId, line: u32) -> Option<Place> {
        let Move { old_home, home, lines } = self.moves.get(&function)?;
        let path = &self.old_symbols[file];
        // The two builds may have been made in different folders.
        let is_same_file = |(file, (new_path, _)): &(&Index, &(Name, _))| match path == old_home {
            true => *file == home,
            false => Path::file_name(&new_path.to_path()) == Path::file_name(&path.to_path()),
        };
        let moved = lines.iter().find(is_same_file);
        let moved = moved
            .and_then(|(&file, (_, numbers))| Some(Place { file, line: *numbers.get(&line)? }));
        Some(moved.unwrap_or(Place { file: *home, line: 0 }))
    }
}
