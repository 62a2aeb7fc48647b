//! Numbers the page's objects, files, functions and routines.

use std::collections::BTreeMap;

use callgrind_fmt::{FileId, Name, Profile, RoutineId, Side, Summary};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::Libraries;
use stacks::graph::ROOT;
use stacks::shorten::Shortener;
use views::{is_interrupt_entry, is_own_code};

use crate::baseline::{Moves, Rows};
use crate::data::{self, Data, Index, index};

/// Longer names are shortened, and the page shows them whole in tooltips.
pub(crate) const NAME_WIDTH: usize = 64;

/// The routine that all stacks hang from.
pub(crate) const ROOT_ROUTINE: Index = 0;

/// A line of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) file: Index,
    pub(crate) line: u32,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: Name,
    pub(crate) declared: Place,
    object: Index,
}

#[derive(Debug, Default)]
pub(crate) struct Routine {
    function: Index,
    /// The routine that this copy is inlined into, and the call in that.
    inlined: Option<(Index, Place)>,
    pub(crate) code_bytes: Option<u64>,
    pub(crate) listing: Option<Index>,
}

/// One profile, and the page's numbers for its symbols.
pub(crate) struct Build<'a> {
    pub(crate) summary: &'a Summary<'a>,
    /// By entry of the summary.
    pub(crate) functions_of_entries: Vec<Index>,
    functions_of_routines: Vec<Index>,
    files: Vec<Index>,
    first_routine: Index,
    /// For a baseline.
    moves: Option<&'a Moves>,
}

impl<'a> Build<'a> {
    pub(crate) fn profile(&self) -> &'a Profile {
        self.summary.profile()
    }

    pub(crate) fn routine(&self, routine: RoutineId) -> Index {
        self.first_routine + index(routine.index())
    }

    pub(crate) fn function(&self, routine: RoutineId) -> Index {
        self.functions_of_routines[routine.index()]
    }

    pub(crate) fn file(&self, file: FileId) -> Index {
        self.files[file.index()]
    }

    /// Returns the place in the page of a line in `routine`.
    pub(crate) fn place(&self, routine: RoutineId, file: FileId, line: u32) -> Place {
        let moved = self.moves.and_then(|moves| moves.place(self.function(routine), file, line));
        moved.unwrap_or(Place { file: self.file(file), line })
    }
}

pub(crate) struct Catalog {
    objects: IndexSet<Name, FxBuildHasher>,
    /// A path is there twice if the baseline may have had another text.
    files: IndexSet<(Name, Side), FxBuildHasher>,
    pub(crate) functions: Vec<Function>,
    pub(crate) routines: Vec<Routine>,
    /// By row of the comparison, if there is one.
    of_rows: BTreeMap<usize, Index>,
    /// The first function with each name. Only [`Catalog::function_named`] needs it.
    by_name: FxHashMap<Name, Index>,
    /// The number of functions in `by_name`.
    indexed: usize,
}

impl Catalog {
    pub(crate) fn new() -> Self {
        let root = Function { name: ROOT.into(), declared: Place::default(), object: 0 };
        Self {
            objects: IndexSet::from_iter([Name::unknown()]),
            files: IndexSet::from_iter([(Name::unknown(), Side::New)]),
            functions: vec![root],
            routines: vec![Routine::default()],
            of_rows: BTreeMap::new(),
            by_name: FxHashMap::default(),
            indexed: 0,
        }
    }

    /// Adds the symbols of a profile. In a comparison, those that share one of its `rows` become one
    /// function. A baseline comes after the new build, and has `moves`.
    pub(crate) fn add_build<'a>(
        &mut self,
        summary: &'a Summary<'a>,
        rows: Option<&Rows<'a>>,
        moves: Option<&'a Moves>,
    ) -> Build<'a> {
        let symbols = summary.profile().symbols();
        let files = match moves {
            Some(moves) => moves.files.clone(),
            None => symbols.files().map(|(_, path)| self.file(path)).collect(),
        };
        let mut function_of = |routine: &'a callgrind_fmt::Routine, line: Option<u32>| {
            let row = rows.and_then(|rows| rows.of(symbols, routine));
            row.and_then(|row| self.function_of_row(row)).unwrap_or_else(|| {
                let declared = Place { file: files[routine.file.index()], line: line.unwrap_or(0) };
                let new = self.add_function(&routine.name, &symbols[routine.object].path, declared);
                self.of_rows.extend(row.map(|row| (row, new)));
                new
            })
        };

        let mut functions_of_entries = Vec::new();
        let mut of_routines = vec![None; symbols.routines().len()];
        for entry in summary.entries() {
            let function = function_of(symbols.routine_of(entry.functions[0]), entry.line);
            functions_of_entries.push(function);
            for &node in &entry.functions {
                of_routines[symbols[node].routine.index()] = Some(function);
            }
        }
        // A routine that only holds inlined copies need not be a node of the graph.
        let functions_of_routines = symbols.routines().map(|(id, routine)| {
            of_routines[id.index()].unwrap_or_else(|| function_of(routine, routine.line))
        });
        let functions_of_routines = functions_of_routines.collect();
        let first_routine = index(self.routines.len());
        let build = Build {
            summary,
            functions_of_entries,
            functions_of_routines,
            files,
            first_routine,
            moves,
        };
        for (id, routine) in symbols.routines() {
            let inlined = routine.inlined.map(|copy| {
                let call = build.place(copy.parent, copy.site.file, copy.site.line);
                (build.routine(copy.parent), call)
            });
            self.routines.push(Routine {
                function: build.function(id),
                inlined,
                ..Routine::default()
            });
        }
        build
    }

    pub(crate) fn function_of_row(&self, row: usize) -> Option<Index> {
        self.of_rows.get(&row).copied()
    }

    /// Each row of the comparison that has been added, with its function.
    pub(crate) fn functions_of_rows(&self) -> impl Iterator<Item = (usize, Index)> {
        self.of_rows.iter().map(|(&row, &function)| (row, function))
    }

    pub(crate) fn file(&mut self, path: &Name) -> Index {
        index(self.files.insert_full((path.clone(), Side::New)).0)
    }

    /// Returns the file as the baseline had it.
    pub(crate) fn old_file(&mut self, path: &Name) -> Index {
        index(self.files.insert_full((path.clone(), Side::Old)).0)
    }

    pub(crate) fn path(&self, file: Index) -> &Name {
        &self.files[file as usize].0
    }

    /// The build whose text the lines of `file` count in.
    pub(crate) fn side(&self, file: Index) -> Side {
        self.files[file as usize].1
    }

    /// Returns some function with this name. Code without cost brings functions that no profile has.
    pub(crate) fn function_named(&mut self, name: &Name) -> Index {
        for (at, function) in self.functions.iter().enumerate().skip(self.indexed) {
            self.by_name.entry(function.name.clone()).or_insert(index(at));
        }
        self.indexed = self.functions.len();
        let known = self.by_name.get(name).copied();
        known.unwrap_or_else(|| self.add_function(name, &Name::unknown(), Place::default()))
    }

    fn add_function(&mut self, name: &Name, object: &Name, declared: Place) -> Index {
        let object = index(self.objects.insert_full(object.clone()).0);
        self.functions.push(Function { name: name.clone(), declared, object });
        index(self.functions.len() - 1)
    }

    /// Moves the tables into `data`. Only the first `profiled` functions are kept apart by their
    /// short names, since the others are merely mentioned in disassembly.
    pub(crate) fn finish(self, profiled: usize, libraries: &Libraries, data: &mut Data) {
        for path in self.objects.iter().map(Name::to_string) {
            data.objects.is_system.push(Libraries::is_system_object(&path));
            data.objects.is_kernel.push(Libraries::is_kernel(&path));
            data.objects.path.push(path);
        }
        for (path, side) in &self.files {
            data.files.is_library.push(libraries.is_library(&path.to_str()));
            data.files.is_old.push(*side == Side::Old);
            data.files.path.push(path.to_string());
        }

        let data::Functions { name: names, short, file, line, object, is_own, is_interrupt } =
            &mut data.functions;
        *names = self.functions.iter().map(|it| it.name.to_str().into_owned()).collect();
        let shortener = Shortener::new(names[..profiled].iter().map(String::as_str));
        for (function, name) in self.functions.iter().zip(names.iter()) {
            let declared = function.declared;
            let brief = shortener.shorten_with_line(name, Some(declared.line), NAME_WIDTH);
            short.push(if brief == *name { String::new() } else { brief });
            file.push(declared.file);
            line.push(declared.line);
            object.push(function.object);
            let binary = &self.objects[function.object as usize];
            is_own.push(is_own_code(self.path(declared.file), binary, libraries));
            is_interrupt.push(is_interrupt_entry(&function.name));
        }

        let table = &mut data.routines;
        for Routine { function, inlined, code_bytes, listing } in self.routines {
            let call = inlined.map(|(_, call)| call).unwrap_or_default();
            table.function.push(function);
            table.parent.push_optional(inlined.map(|(parent, _)| parent));
            table.call_file.push(call.file);
            table.call_line.push(call.line);
            table.code_bytes.push_optional(code_bytes);
            table.listing.push_optional(listing);
        }
    }
}
