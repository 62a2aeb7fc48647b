//! One machine frame, and the source functions that it stands for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

/// An executable, a library, a kernel, or a runtime's generated code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Object {
    /// The path or name that the recording gives.
    pub path: String,
    /// The GNU build id.
    pub build_id: Option<Vec<u8>>,
    /// The file on this machine that was read for it.
    pub found: Option<PathBuf>,
}

impl Object {
    /// The path of the object that holds all the code that a JVM runs.
    pub const JVM: &str = "[jvm]";
    /// The path of the object that holds all the code that V8 runs.
    pub const V8: &str = "[v8]";

    /// An object known only by its path or name.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// The last component of the path.
    pub fn file_name(&self) -> &str {
        Path::new(&self.path).file_name().and_then(|name| name.to_str()).unwrap_or(&self.path)
    }
}

/// A function as it is written in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Function {
    /// The demangled, qualified name.
    pub name: String,
    /// The name that the linker knows, where it differs from `name`.
    pub linkage_name: Option<String>,
    /// The declaring file.
    pub file: Option<Arc<str>>,
    /// The declaring line, or 0.
    pub line: u32,
    /// The declaring column, counted from 1, or 0. It tells apart a script's functions on one line.
    pub column: u32,
    /// What pseudo probes call this function.
    pub probe: Option<ProbeDescriptor>,
}

impl Function {
    /// The name of the frame for a runtime's garbage collector, which is V8's name for it.
    pub const GARBAGE_COLLECTOR: &str = "(garbage collector)";
    /// The name of the frame above a builtin of V8 that may not have been called by the next frame.
    pub const MAYBE_MISSING: &str = "[caller may be missing]";
    /// The name of the frame for CPU time that was measured, but that has no samples.
    pub const UNSAMPLED: &str = "[unsampled CPU time]";

    /// A function known only by its name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// A function as a runtime or another profiler names it. See [`tidy_name`](crate::tidy_name).
    pub fn from_name(name: &str) -> Self {
        let mut function = Self::new(crate::names::tidy_name(name));
        let is_mangled = name.starts_with('_') && function.name != name;
        function.linkage_name = is_mangled.then(|| name.to_owned());
        function.file = python_file(name).map(Arc::from);
        function
    }

    /// A function known only by its symbol in an ELF file.
    pub fn from_symbol(symbol: &str) -> Self {
        let name = crate::names::demangle(symbol).into_owned();
        Self { linkage_name: (name != symbol).then(|| symbol.to_owned()), ..Self::new(name) }
    }

    /// This function, declared on `line` of `file`. The line is 0 if it is not known.
    #[must_use]
    pub fn declared_at(self, file: Option<Arc<str>>, line: u32) -> Self {
        Self { file, line, ..self }
    }

    /// Stands between a function and the next one on its stack, which may not be its caller.
    pub fn missing_caller() -> Self {
        Self::new(Self::MAYBE_MISSING)
    }

    /// The one function that holds all the code of `object` that has no name.
    pub fn unknown(object: Option<&Object>) -> Self {
        match object {
            Some(object) => Self::new(format!("[unknown in {}]", object.file_name())),
            None => Self::new("[unknown]"),
        }
    }
}

/// The path in `py::NAME:PATH`, which is what CPython calls its functions for perf. Code that has no
/// file has a name in angle brackets there.
fn python_file(name: &str) -> Option<&str> {
    let (_, path) = name.strip_prefix("py::")?.split_once(':')?;
    // In C++, `py` is what programs call the namespace of pybind11.
    (!path.is_empty() && !path.starts_with(['<', ':']) && !path.contains("::")).then_some(path)
}

/// The identity of a function among LLVM's pseudo probes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProbeDescriptor {
    /// The hash of the function's name.
    pub guid: u64,
    /// The hash of its control flow graph, if the binary has a descriptor for it.
    pub hash: Option<u64>,
}

/// A place in a function. Zero stands for unknown in each number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The source file. Without one, the place is in the function's own file.
    pub file: Option<Arc<str>>,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
    /// DWARF's way to tell apart the blocks of one line.
    pub discriminator: u32,
    /// The place in terms that need no source.
    pub index: Option<Index>,
}

impl Location {
    /// A line of a file.
    pub fn new(file: Option<Arc<str>>, line: u32) -> Self {
        Self { file, line, ..Self::default() }
    }

    /// This line, at `column`.
    #[must_use]
    pub fn at_column(self, column: u32) -> Self {
        Self { column, ..self }
    }
}

/// A place in a function, as its compiler numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Index {
    /// A bytecode index, which serves as the instruction position in a frame without an address.
    Bytecode(u32),
    /// The id of a pseudo probe.
    Probe(u32),
}

/// One function of an inline chain, and where in it execution stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    /// The function, real or inlined.
    pub function: Arc<Function>,
    /// The call site of the next scope or, in the last scope, the place of the instruction.
    pub location: Location,
}

impl Scope {
    /// A scope at an unknown place in `function`.
    pub fn of(function: impl Into<Arc<Function>>) -> Self {
        Self { function: function.into(), location: Location::default() }
    }
}

/// One frame of the machine's stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// What holds the code.
    pub object: Option<Arc<Object>>,
    /// The first byte of the running instruction, which in a caller is the call. It is an ELF
    /// address if the object was found, and else whatever the recording gave.
    pub address: Option<u64>,
    /// The address at which the symbol around `address` starts.
    pub entry: Option<u64>,
    /// Never empty.
    pub(crate) scopes: Vec<Scope>,
}

impl Frame {
    /// A frame whose `scopes` are the real function and then each inlined one, outermost first.
    /// Without any, it belongs to the object's unknown function.
    pub fn new(object: Option<Arc<Object>>, address: Option<u64>, mut scopes: Vec<Scope>) -> Self {
        if scopes.is_empty() {
            scopes.push(Scope::of(Function::unknown(object.as_deref())));
        }
        Self { object, address, entry: None, scopes }
    }

    /// The real function, then each inlined one. There is at least one.
    pub fn scopes(&self) -> &[Scope] {
        &self.scopes
    }
}
