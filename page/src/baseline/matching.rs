//! Finds the functions and the lines of a baseline in the new build.

use callgrind_fmt::{Diff, FileId, Name, Overflow, Routine, Side, Symbols};
use compare::{BySide, MovedLines, SourceReader};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Baseline;
use crate::catalog::{Catalog, Place};
use crate::data::Index;

/// A function's name, the file that declares it, and its object.
type Identity<'a> = [&'a Name; 3];

/// The row of the comparison that each function of one side counts towards.
pub(crate) struct Rows<'a>(FxHashMap<Identity<'a>, usize>);

impl<'a> Rows<'a> {
    pub(crate) fn new(diff: &Diff<'a>, side: Side) -> Self {
        let mut rows = FxHashMap::default();
        for run in diff.runs(side) {
            let symbols = run.profile().symbols();
            for (node, _) in symbols.functions() {
                rows.insert(identity(symbols, symbols.routine_of(node)), run.row_of(node));
            }
        }
        Self(rows)
    }

    /// Returns the row of a routine of any run of this side, or of their sum.
    pub(crate) fn of(&self, symbols: &'a Symbols, routine: &'a Routine) -> Option<usize> {
        self.0.get(&identity(symbols, routine)).copied()
    }
}

fn identity<'a>(symbols: &'a Symbols, routine: &'a Routine) -> Identity<'a> {
    [&routine.name, &symbols[routine.file], &symbols[routine.object].path]
}

/// Where the lines of the baseline stand in the page.
pub(crate) struct Moves {
    /// By file of the baseline, where those of its lines stand that the new build lacks. Unless both
    /// builds have the same text, that is a file of its own.
    pub(crate) files: Vec<Index>,
    /// The files of the new build whose lines were matched without knowing what they used to say.
    pub(crate) without_old_text: Vec<Index>,
    /// By function, old file and old line.
    moved: FxHashMap<(Index, FileId, u32), Place>,
}

impl Moves {
    /// `catalog` has the functions of the new build so far.
    pub(crate) fn new(
        baseline: &Baseline<'_>,
        source: &mut SourceReader<'_>,
        catalog: &mut Catalog,
    ) -> Result<Self, Overflow> {
        let (comparison, symbols) = (baseline.comparison, baseline.profile.symbols());
        let files = symbols.files().map(|(_, path)| {
            let is_shared =
                path.is_unknown() || comparison.is_same_source(BySide::from_fn(|_| path));
            if is_shared { catalog.file(path) } else { catalog.old_file(path) }
        });
        let files: Vec<Index> = files.collect();

        let old_runs = comparison.diff().runs(Side::Old);
        let is_in_old = |row: usize| old_runs.iter().any(|run| run.entry(row).is_some());
        let (rows, functions): (Vec<usize>, Vec<Index>) =
            catalog.functions_of_rows().filter(|&(row, _)| is_in_old(row)).unzip();
        let ids: FxHashMap<&Name, FileId> = symbols.files().map(|(id, path)| (path, id)).collect();

        let mut moved = FxHashMap::default();
        let mut without_old_text = Vec::new();
        let mut compared = FxHashSet::default();
        for (function, in_files) in
            functions.into_iter().zip(comparison.moved_lines(&rows, source)?)
        {
            for MovedLines { path, lines, .. } in in_files {
                let BySide { old: Some(old), new: Some(new) } = &path else { continue };
                let (Some(&old_file), file) = (ids.get(old), catalog.file(new)) else { continue };
                for (old_line, line) in lines.into_iter().filter_map(|it| it.old.zip(it.new)) {
                    moved.insert((function, old_file, old_line), Place { file, line });
                }
                let path = BySide { old, new };
                if compared.insert(file)
                    && !comparison.is_same_source(path)
                    && comparison.old_text(path, source).is_empty()
                {
                    without_old_text.push(file);
                }
            }
        }
        Ok(Self { files, without_old_text, moved })
    }

    /// Returns where a line of the baseline has moved to within `function`, if it is still there.
    pub(crate) fn place(&self, function: Index, file: FileId, line: u32) -> Option<Place> {
        self.moved.get(&(function, file, line)).copied()
    }
}
