//! Numbers the page's objects, files, functions and routines.

use callgrind_fmt::{Entry, FileId, Name, Profile, RoutineId, Summary};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::Inlining;
use stacks::graph::ROOT;
use stacks::shorten::Shortener;
use views::is_own_code;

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

/// Where the lines of a baseline's functions are in the new build.
pub(crate) trait LineMap {
    /// Returns the place of a line of the page's function `function`.
    fn place(&self, function: Index, file: FileId, line: u32) -> Option<Place>;
}

/// One profile, and the page's numbers for its symbols.
pub(crate) struct Build<'a> {
    pub(crate) summary: &'a Summary<'a>,
    /// By entry of the summary.
    pub(crate) functions_of_entries: Vec<Index>,
    functions_of_routines: Vec<Index>,
    files: Vec<Index>,
    first_routine: Index,
    lines: Option<&'a dyn LineMap>,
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
        let moved = self.lines.and_then(|lines| lines.place(self.function(routine), file, line));
        moved.unwrap_or(Place { file: self.file(file), line })
    }
}

pub(crate) struct Catalog {
    objects: IndexSet<Name, FxBuildHasher>,
    files: IndexSet<Name, FxBuildHasher>,
    pub(crate) functions: Vec<Function>,
    pub(crate) routines: Vec<Routine>,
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
            files: IndexSet::from_iter([Name::unknown()]),
            functions: vec![root],
            routines: vec![Routine::default()],
            by_name: FxHashMap::default(),
            indexed: 0,
        }
    }

    /// Adds the symbols of a profile. `known` gives the function that an entry is the same as, if
    /// an earlier profile has it.
    pub(crate) fn add_build<'a>(
        &mut self,
        summary: &'a Summary<'a>,
        known: impl Fn(&Entry) -> Option<Index>,
        lines: Option<&'a dyn LineMap>,
    ) -> Build<'a> {
        let symbols = summary.profile().symbols();
        let mut functions_of_entries = Vec::new();
        let mut of_routines = vec![None; symbols.routines().len()];
        for entry in summary.entries() {
            let function = known(entry).unwrap_or_else(|| {
                self.add_function(&entry.name, &entry.object, &entry.file, entry.line)
            });
            functions_of_entries.push(function);
            for &node in &entry.functions {
                of_routines[symbols[node].routine.index()] = Some(function);
            }
        }
        // A routine that only holds inlined copies need not be a node of the graph.
        let functions_of_routines = symbols.routines().map(|(id, routine)| {
            of_routines[id.index()].unwrap_or_else(|| {
                let (object, file) = (&symbols[routine.object].path, &symbols[routine.file]);
                self.add_function(&routine.name, object, file, routine.line)
            })
        });
        let build = Build {
            summary,
            functions_of_entries,
            functions_of_routines: functions_of_routines.collect(),
            files: symbols.files().map(|(_, path)| self.file(path)).collect(),
            first_routine: index(self.routines.len()),
            lines,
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

    pub(crate) fn file(&mut self, path: &Name) -> Index {
        let known = self.files.get_index_of(path);
        index(known.unwrap_or_else(|| self.files.insert_full(path.clone()).0))
    }

    pub(crate) fn path(&self, file: Index) -> &Name {
        &self.files[file as usize]
    }

    /// Returns some function with this name. Code without cost brings functions that no profile has.
    pub(crate) fn function_named(&mut self, name: &Name) -> Index {
        for (at, function) in self.functions.iter().enumerate().skip(self.indexed) {
            self.by_name.entry(function.name.clone()).or_insert(index(at));
        }
        self.indexed = self.functions.len();
        let known = self.by_name.get(name).copied();
        known.unwrap_or_else(|| self.add_function(name, &Name::unknown(), &Name::unknown(), None))
    }

    fn add_function(
        &mut self,
        name: &Name,
        object: &Name,
        file: &Name,
        line: Option<u32>,
    ) -> Index {
        let declared = Place { file: self.file(file), line: line.unwrap_or(0) };
        let object = index(self.objects.insert_full(object.clone()).0);
        self.functions.push(Function { name: name.clone(), declared, object });
        index(self.functions.len() - 1)
    }

    /// Moves the tables into `data`. Only the first `profiled` functions are kept apart by their
    /// short names, since the others are merely mentioned in disassembly.
    pub(crate) fn finish(self, profiled: usize, libraries: &Inlining, data: &mut Data) {
        data.objects = self.objects.iter().map(Name::to_string).collect();
        for path in &self.files {
            data.files.is_library.push(libraries.is_library(&path.to_str()));
            data.files.path.push(path.to_string());
        }

        let data::Functions { name: names, short, file, line, object, is_own } =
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
