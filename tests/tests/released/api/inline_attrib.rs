//! What `inline_attrib` has released.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use callgrind_fmt::{Error, Profile};
use inline_attrib::binary::Finder;
use inline_attrib::{InlineMode, Inlining, ModeError, Warning, reattribute};

released! {
    fn reattribute(
        profile: &Profile,
        finder: &Finder,
        inlining: &Inlining,
    ) -> Result<(Profile, Vec<Warning>), Error>;
}

released! {
    type InlineMode: Copy + Debug + Default + Display + Eq + FromStr + Send + Sync;
    enum InlineMode {
        Frames,
        Own,
        Caller,
        Off,
        ..
    }
}

released! {
    type Inlining: Clone + Debug + Default + Send + Sync;
    impl Inlining {
        fn new(mode: InlineMode, libraries: &[String]) -> Result<Self, ModeError>;
        fn mode(&self) -> InlineMode;
    }
}

released! {
    type ModeError: Clone + std::error::Error + Send + Sync;
}

released! {
    type Warning: Clone + Debug + Display + Send + Sync;
    impl Warning {
        fn is_advice(&self) -> bool;
    }
}

/// What `inline_attrib::binary` has released.
mod binary {
    use std::fmt::Debug;
    use std::hash::Hash;
    use std::io;
    use std::path::{Path, PathBuf};
    use std::sync::Arc;

    use inline_attrib::binary::{
        Binary, DamagedSection, ElfAddress, Finder, NotFound, OpenError, SearchPaths, Symbol,
        Symbols,
    };

    released! {
        type Binary: Debug + Send + Sync;
        impl Binary {
            fn open(path: &Path) -> Result<Self, OpenError>;
            fn path(&self) -> &Path;
            fn build_id(&self) -> Option<&[u8]>;
            fn symbols(&self) -> &Symbols;
        }
    }

    released! {
        type DamagedSection: Clone + std::error::Error + Send + Sync;
    }

    released! {
        type ElfAddress: Copy + Debug + Default + Hash + Ord + Send + Sync;
        struct ElfAddress(u64);
    }

    released! {
        type Finder: Debug + Default + Send + Sync;
        impl Finder {
            fn new(paths: SearchPaths) -> Self;
            fn find(&self, path: &Path, build_id: Option<&[u8]>) -> Result<Arc<Binary>, NotFound>;
        }
    }

    released! {
        type NotFound: Clone + Eq + std::error::Error + Send + Sync;
        enum NotFound {
            Missing,
            Rebuilt(PathBuf),
            Unreadable { path: PathBuf, cause: String },
            ..
        }
    }

    released! {
        type OpenError: From<io::Error> + std::error::Error + Send + Sync;
        enum OpenError {
            Io(io::Error),
            Irregular,
            NotElf(String),
            ..
        }
    }

    released! {
        type SearchPaths: Clone + Debug + Default + Send + Sync;
        struct SearchPaths {
            folders: Vec<PathBuf>,
            beside: Option<PathBuf>,
            sysroot: Option<PathBuf>,
            debuginfod: bool,
            ..
        }
    }

    released! {
        type Symbol<'a>: Copy + Debug + Eq + Send + Sync;
        struct Symbol<'a> {
            name: &'a str,
            start: ElfAddress,
            end: ElfAddress,
            is_local: bool,
            ..
        }
        impl Symbol<'a> {
            fn is_stub(&self) -> bool;
        }
    }

    released! {
        type Symbols: Debug + Default + Send + Sync;
        impl Symbols {
            fn at(&self, address: ElfAddress) -> Option<Symbol<'_>>;
            fn iter(&self) -> impl Iterator<Item = Symbol<'_>>;
        }
    }
}

/// What `inline_attrib::blocks` has released.
mod blocks {
    use std::collections::BTreeMap;
    use std::fmt::Debug;

    use inline_attrib::binary::{Binary, ElfAddress, Finder, Symbol};
    use inline_attrib::blocks::{Block, Control, Step, of, source_of, whole_of};
    use inline_attrib::stacks::Scope;

    released! {
        fn of(binary: &Binary, symbol: Symbol<'_>) -> Option<Vec<Block>>;
        fn source_of<'a>(
            binary: &Binary,
            finder: &Finder,
            blocks: impl IntoIterator<Item = &'a Block>,
        ) -> Option<BTreeMap<ElfAddress, Vec<Scope>>>;
        fn whole_of(symbol: &str) -> Option<&str>;
    }

    released! {
        type Block: Clone + Debug + Eq + Send + Sync;
        struct Block {
            start: ElfAddress,
            end: ElfAddress,
            steps: Vec<Step>,
            successors: Vec<usize>,
            leaves: bool,
            ..
        }
        impl Block {
            fn is_padding(&self) -> bool;
        }
    }

    released! {
        type Control: Clone + Debug + Eq + Send + Sync;
        enum Control {
            Next,
            Padding,
            Call(Option<ElfAddress>),
            Jump(Option<ElfAddress>),
            Branch(ElfAddress),
            Switch(Vec<ElfAddress>),
            Return,
            Trap,
            ..
        }
    }

    released! {
        type Step: Clone + Debug + Eq + Send + Sync;
        struct Step {
            address: ElfAddress,
            control: Control,
            ..
        }
    }
}

/// What `inline_attrib::jit` has released.
mod jit {
    use std::fmt::Debug;
    use std::hash::Hash;
    use std::io::{self, BufRead, Read};

    use callgrind_fmt::Overflow;
    use inline_attrib::binary::Finder;
    use inline_attrib::jit::{
        CodePlace, Error, GeneratedCode, Warning, read_v8_ticks, script_function,
    };
    use inline_attrib::stacks::{Frame, Function, Stacks};

    released! {
        fn read_v8_ticks(
            reader: impl BufRead,
            finder: &Finder,
        ) -> Result<(Stacks, Vec<Warning>), Error>;
        fn script_function(name: &str, url: &str, line: u32) -> Function;
    }

    released! {
        type CodePlace: Copy + Debug + Eq + Hash + Send + Sync;
    }

    released! {
        type Error: From<Overflow> + From<io::Error> + std::error::Error + Send + Sync;
        enum Error {
            Io(io::Error),
            LineTooLong { line: u64, limit: u64 },
            NotJitdump,
            NoV8Code,
            NoTicks,
            Overflow(Overflow),
            ..
        }
    }

    released! {
        type GeneratedCode: Debug + Send + Sync;
        impl GeneratedCode {
            fn from_jitdump(reader: impl Read) -> Result<Self, Error>;
            fn from_perf_map(reader: impl BufRead) -> Result<Self, Error>;
            fn from_v8_log(reader: impl BufRead) -> Result<Self, Error>;
            fn warnings(&self) -> &[Warning];
            fn locate(&mut self, address: u64, time: Option<u64>) -> Option<CodePlace>;
            fn frame(&self, place: CodePlace) -> Frame;
        }
    }

    released! {
        type Warning: Clone + Eq + std::error::Error + Send + Sync;
        enum Warning {
            DamagedLines { count: u64, first: u64 },
            CutOff(u64),
            NoSourcePositions,
            NoScripts,
            NoMaglevPositions,
            DroppedTicks(u64),
            UnknownTicks { count: u64, total: u64 },
            UnnamedLibrary { path: String, cause: String },
            ..
        }
    }
}

/// What `inline_attrib::perf` has released.
mod perf {
    use std::fmt::Debug;
    use std::path::PathBuf;
    use std::sync::Arc;
    use std::time::SystemTime;

    use callgrind_fmt::{Event, EventError, Overflow};
    use inline_attrib::Warning;
    use inline_attrib::binary::SearchPaths;
    use inline_attrib::jit::GeneratedCode;
    use inline_attrib::perf::{Attribution, Error, Settings, Split};
    use inline_attrib::stacks::Stacks;
    use perf_ingest::{Binaries, Recording, Sample};

    released! {
        type Attribution: Send + Sync;
        impl Attribution {
            fn new(settings: Settings) -> Result<Self, Error>;
            fn fields(&self) -> Vec<String>;
            fn binaries(&self) -> Arc<dyn Binaries + Send + Sync>;
            fn add(&mut self, sample: &Sample<'_>, recording: &Recording);
            fn finish(self, recording: &Recording) -> Result<(Stacks, Vec<Warning>), Error>;
        }
    }

    released! {
        type Error: From<EventError> + From<Overflow> + std::error::Error + Send + Sync;
        enum Error {
            Unusable { path: PathBuf, cause: String },
            NoFormula(String),
            NoProbes,
            Event(EventError),
            Overflow(Overflow),
            ..
        }
    }

    released! {
        type Settings: Debug + Default + Send + Sync;
        struct Settings {
            search: SearchPaths,
            recorded_at: Option<SystemTime>,
            vmlinux: Option<PathBuf>,
            kallsyms: Option<PathBuf>,
            v8_log: Option<(PathBuf, GeneratedCode)>,
            pseudo_probes: bool,
            events: Vec<Event>,
            split: Option<Split>,
            ..
        }
    }

    released! {
        type Split: Copy + Debug + Eq + Send + Sync;
        enum Split {
            Process,
            Thread,
            ..
        }
    }
}

/// What `inline_attrib::probes` has released.
mod probes {
    use std::fmt::Debug;
    use std::hash::Hash;
    use std::ops::Range;

    use inline_attrib::binary::{Binary, DamagedSection, Symbol};
    use inline_attrib::probes::{
        Damage, Descriptor, Error, MAX_INLINE_DEPTH, Node, NodeId, Probe, ProbeKind, ProbeTable,
        guid_of,
    };
    use inline_attrib::stacks::Function;

    released! {
        fn guid_of(name: &str) -> u64;
    }

    released! {
        type Damage: Copy + Eq + std::error::Error + Send + Sync;
        enum Damage {
            CutShort,
            NumberTooLarge,
            UnknownKind(u8),
            ZeroGuid,
            TooDeep,
            ..
        }
    }

    released! {
        type Descriptor: Clone + Debug + Eq + Send + Sync;
        struct Descriptor {
            name: String,
            hash: u64,
            ..
        }
    }

    released! {
        type Error: From<DamagedSection> + std::error::Error + Send + Sync;
        enum Error {
            Damaged { section: &'static str, offset: usize, damage: Damage },
            Unreadable(DamagedSection),
            ..
        }
    }

    const _: usize = MAX_INLINE_DEPTH;

    released! {
        type Node: Copy + Debug + Eq + Send + Sync;
        struct Node {
            guid: u64,
            parent: Option<NodeId>,
            call_site: u32,
            ..
        }
    }

    released! {
        type NodeId: Copy + Debug + Hash + Ord + Send + Sync;
    }

    released! {
        type Probe: Copy + Debug + Eq + Send + Sync;
        struct Probe {
            address: u64,
            node: NodeId,
            id: u32,
            discriminator: u32,
            kind: ProbeKind,
            ..
        }
    }

    released! {
        type ProbeKind: Copy + Debug + Eq + Send + Sync;
        enum ProbeKind {
            Block,
            IndirectCall,
            DirectCall,
        }
    }

    released! {
        type ProbeTable: Debug + Default + Send + Sync;
        impl ProbeTable {
            fn decode<'a>(
                probes: &[u8],
                descriptors: &[u8],
                symbols: impl IntoIterator<Item = (&'a str, Range<u64>)>,
            ) -> Result<Self, Error>;
            fn descriptor(&self, guid: u64) -> Option<&Descriptor>;
            fn function(&self, guid: u64) -> Function;
            fn problem(&self) -> Option<String>;
            fn node(&self, id: NodeId) -> &Node;
            fn probes_in(&self, addresses: Range<u64>) -> &[Probe];
            fn path(&self, node: NodeId) -> Vec<NodeId>;
            fn tree(&self, root: NodeId) -> Vec<NodeId>;
            fn own_root(&self, symbol: Symbol<'_>) -> Option<NodeId>;
            fn read(binary: &Binary) -> Result<Option<Self>, Error>;
        }
    }
}

/// What `inline_attrib::stacks` has released.
mod stacks {
    use std::fmt::Debug;
    use std::hash::Hash;
    use std::path::PathBuf;
    use std::sync::Arc;

    use callgrind_fmt::{Error, Event, Overflow, Pattern, Profile};
    use inline_attrib::Inlining;
    use inline_attrib::stacks::{
        Frame, FrameId, Function, Index, Location, Object, ProbeDescriptor, Scope, Stacks,
    };

    released! {
        type Frame: Clone + Debug + Eq + Hash + Send + Sync;
        struct Frame {
            object: Option<Arc<Object>>,
            address: Option<u64>,
            entry: Option<u64>,
            ..
        }
        impl Frame {
            fn new(object: Option<Arc<Object>>, address: Option<u64>, scopes: Vec<Scope>) -> Self;
            fn scopes(&self) -> &[Scope];
        }
    }

    released! {
        type FrameId: Copy + Debug + Hash + Ord + Send + Sync;
        impl FrameId {
            fn index(self) -> usize;
        }
    }

    released! {
        type Function: Clone + Debug + Default + Eq + Hash + Send + Sync;
        struct Function {
            name: String,
            linkage_name: Option<String>,
            file: Option<Arc<str>>,
            line: u32,
            probe: Option<ProbeDescriptor>,
            ..
        }
        impl Function {
            fn new(name: impl Into<String>) -> Self;
            fn from_symbol(symbol: &str) -> Self;
            fn unknown(object: Option<&Object>) -> Self;
        }
    }

    released! {
        type Index: Copy + Debug + Eq + Hash + Send + Sync;
        enum Index {
            Bytecode(u32),
            Probe(u32),
            ..
        }
    }

    released! {
        type Location: Clone + Debug + Default + Eq + Hash + Send + Sync;
        struct Location {
            file: Option<Arc<str>>,
            line: u32,
            column: u32,
            discriminator: u32,
            index: Option<Index>,
            ..
        }
        impl Location {
            fn new(file: Option<Arc<str>>, line: u32) -> Self;
        }
    }

    released! {
        type Object: Clone + Debug + Default + Eq + Hash + Send + Sync;
        struct Object {
            path: String,
            build_id: Option<Vec<u8>>,
            found: Option<PathBuf>,
            ..
        }
        impl Object {
            fn new(path: impl Into<String>) -> Self;
            fn file_name(&self) -> &str;
        }
    }

    released! {
        type ProbeDescriptor: Copy + Debug + Eq + Hash + Send + Sync;
        struct ProbeDescriptor {
            guid: u64,
            hash: Option<u64>,
        }
    }

    released! {
        type Scope: Clone + Debug + Eq + Hash + Send + Sync;
        struct Scope {
            function: Arc<Function>,
            location: Location,
        }
        impl Scope {
            fn of(function: impl Into<Arc<Function>>) -> Self;
        }
    }

    released! {
        type Stacks: Clone + Debug + Default + Send + Sync;
        struct Stacks {
            command: Option<String>,
            ..
        }
        impl Stacks {
            fn to_profile(&self) -> Result<Profile, Error>;
            fn focus(&mut self, pattern: &Pattern);
            fn ignore(&mut self, pattern: &Pattern);
            fn fold(&mut self, pattern: &Pattern) -> Result<(), Overflow>;
            fn new(events: Vec<Event>) -> Self;
            fn events(&self) -> &[Event];
            fn add_frame(&mut self, frame: Frame) -> FrameId;
            fn frame(&self, id: FrameId) -> &Frame;
            fn frames(&self) -> &[Frame];
            fn add(&mut self, stack: &[FrameId], values: &[Option<i64>]) -> Result<(), Overflow>;
            fn iter(&self) -> impl ExactSizeIterator<Item = (&[FrameId], &[Option<i64>])>;
            fn totals(&self) -> Result<Vec<Option<i64>>, Overflow>;
            fn apply(&mut self, inlining: &Inlining);
        }
    }
}
