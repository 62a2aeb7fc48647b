//! The objects, files and functions that records refer to.

use std::iter;
use std::ops::Index;

use rustc_hash::FxHashMap;

use super::Name;
use super::table::Table;

/// An executable or a library.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Object {
    /// Where it was when the profile was made.
    pub path: Name,
    /// Which build the addresses belong to. Empty if that is not known.
    pub build_id: Vec<u8>,
}

impl Object {
    /// An object whose build is not known.
    pub fn new(path: impl Into<Name>) -> Self {
        Self { path: path.into(), build_id: Vec::new() }
    }
}

/// A real function, or one inlined copy of a function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Routine {
    /// Where this copy was inlined. A real function has none.
    pub inlined: Option<Inlined>,
    /// The object that holds the code.
    pub object: ObjectId,
    /// The file that declares it.
    pub file: FileId,
    /// The plain name, without host, number or level.
    pub name: Name,
    /// The line that declares it.
    pub line: Option<u32>,
    /// Its identity among LLVM's pseudo probes.
    pub probe: Option<Probe>,
}

impl Routine {
    /// A real function.
    pub fn new(object: ObjectId, file: FileId, name: impl Into<Name>) -> Self {
        Self { inlined: None, object, file, name: name.into(), line: None, probe: None }
    }
}

/// The place of an inlined copy in its host's inline tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inlined {
    /// The routine that it was inlined into, which may be an inlined copy itself.
    pub parent: RoutineId,
    /// Where the parent calls it.
    pub site: CallSite,
}

/// The call that an inlined copy replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct CallSite {
    /// The file that holds the call.
    pub file: FileId,
    /// The line, or 0 if it is not known.
    pub line: u32,
    /// The column, or 0 if it is not known.
    pub column: u32,
    /// The bytecode index of the call, or the id of its pseudo probe.
    pub index: Option<u32>,
}

impl CallSite {
    /// A call site without an index.
    pub fn new(file: FileId, line: u32, column: u32) -> Self {
        Self { file, line, column, index: None }
    }
}

/// What LLVM's pseudo probes know a function by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Probe {
    /// The hash of its name.
    pub guid: u64,
    /// The checksum of its control flow, if the binary describes it.
    pub hash: Option<u64>,
}

/// A node of the call graph: a routine at a recursion level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Function {
    /// The code.
    pub routine: RoutineId,
    /// 1 for the first appearance of the function in a stack, and more for deeper ones.
    pub level: u32,
}

/// Numbers objects, files, routines and functions. Adding one twice gives the same id.
///
/// Index it with an id to get the thing back. An id means something only to the table that gave it
/// out, and using it with another may panic.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    pub(super) objects: Table<Object>,
    pub(super) files: Table<Name>,
    pub(super) routines: Table<Routine>,
    pub(super) functions: Table<Function>,
}

macro_rules! id {
    ($id:ident, $item:ty, $table:ident) => {
        #[doc = concat!("The number of one of the ", stringify!($table), " in [`Symbols`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub(crate) u32);

        impl $id {
            /// The number, counted from 0 without gaps, for use with side tables.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Symbols {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$table[id.index()]
            }
        }

        impl Symbols {
            #[doc = concat!("All ", stringify!($table), ", in the order of their ids.")]
            pub fn $table(&self) -> impl ExactSizeIterator<Item = ($id, &$item)> {
                self.$table.iter().enumerate().map(|(index, item)| ($id(index as u32), item))
            }
        }
    };
}

id!(ObjectId, Object, objects);
id!(FileId, Name, files);
id!(RoutineId, Routine, routines);
id!(FunctionId, Function, functions);

impl Symbols {
    /// The objects and the files of `other` under the same ids, and nothing else.
    pub(crate) fn with_places_of(other: &Self) -> Self {
        Self { objects: other.objects.clone(), files: other.files.clone(), ..Self::default() }
    }

    /// The id of an object.
    pub fn add_object(&mut self, object: Object) -> ObjectId {
        ObjectId(self.objects.intern(object))
    }

    /// The id of a source file.
    pub fn add_file(&mut self, path: impl Into<Name>) -> FileId {
        FileId(self.files.intern(path.into()))
    }

    /// The id of a routine, which is above that of its parent.
    pub fn add_routine(&mut self, routine: Routine) -> RoutineId {
        RoutineId(self.routines.intern(routine))
    }

    /// The id of a routine's node at a recursion level, counted from 1.
    pub fn add_function(&mut self, routine: RoutineId, level: u32) -> FunctionId {
        FunctionId(self.functions.intern(Function { routine, level: level.max(1) }))
    }

    /// The routine that a function runs.
    pub fn routine_of(&self, function: FunctionId) -> &Routine {
        &self[self[function].routine]
    }

    /// A routine and those that it was inlined into, ending with the real function.
    pub fn inline_chain(&self, routine: RoutineId) -> impl Iterator<Item = RoutineId> {
        iter::successors(Some(routine), |&id| self[id].inlined.map(|inlined| inlined.parent))
    }

    /// For each routine, a number that all real and inlined copies of its function share: those with
    /// its object, declaring file and name. The numbers are below the number of routines.
    pub(crate) fn identities(&self) -> Vec<usize> {
        let mut numbers = FxHashMap::default();
        let routines = self.routines().map(|(id, routine)| {
            *numbers.entry((routine.object, routine.file, &routine.name)).or_insert(id.index())
        });
        routines.collect()
    }

    /// The real function that holds a routine's code. A real function is its own host.
    pub fn host(&self, routine: RoutineId) -> RoutineId {
        self.inline_chain(routine).last().unwrap_or(routine)
    }
}
