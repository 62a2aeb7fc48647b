//! What `perf_ingest` has released.

use std::fmt::Debug;
use std::hash::Hash;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use perf_ingest::{
    Binaries, Bytes, CpuRange, Decoded, Error, Event, Feed, Field, FileOffset, Frame, FrameId,
    Inode, Jitdump, Kernel, Object, ObjectId, ObjectKind, Options, Place, Recording, Resolved,
    RuntimeAddress, Sample, Selection, SelectionError, Source, StackId, SymbolId, Thread, ThreadId,
    TimeRanges, Warning, events, read,
};

released! {
    fn read(
        source: Source<'_>,
        options: &Options,
        binaries: &dyn Binaries,
        sink: impl FnMut(&Sample<'_>, &Recording),
    ) -> Result<Recording, Error>;
    fn events(source: Source<'_>) -> Result<Vec<Event>, Error>;
}

/// A user's type, which has every method of the trait.
struct WholeBinaries;

impl Binaries for WholeBinaries {
    fn elf(&self, _: &Object) -> Option<Bytes> {
        unreachable!()
    }
    fn debug_frame(&self, _: &Object) -> Option<Bytes> {
        unreachable!()
    }
}

/// A user's type, which has only the methods that it must have.
struct MinimalBinaries;

impl Binaries for MinimalBinaries {
    fn elf(&self, _: &Object) -> Option<Bytes> {
        unreachable!()
    }
}

const _: fn(Bytes) -> Arc<dyn AsRef<[u8]> + Send + Sync> = |alias| alias;

released! {
    type CpuRange: Clone + Debug + Eq + FromStr + Send + Sync;
}

released! {
    type Decoded<'a>: Copy + Debug + Default + Send + Sync;
    struct Decoded<'a> {
        event: &'a [u8],
        attr: &'a [u8],
        misc: u16,
        ip: u64,
        pid: i32,
        tid: i32,
        comm: &'a [u8],
        cpu: u32,
        time: u64,
        period: u64,
        weight: u64,
        addr: u64,
        raw: &'a [u8],
        chain: &'a [u64],
        branches: &'a [u64],
        ..
    }
}

released! {
    type Error: From<io::Error> + std::error::Error + Send + Sync;
    enum Error {
        Io(io::Error),
        Spool(io::Error),
        Empty,
        NotARecording,
        CarriageReturns,
        Part { path: PathBuf, source: io::Error },
        PartOfDirectory,
        Header { offset: u64, cause: &'static str },
        Limit { what: &'static str, limit: u64 },
        HardwareTrace,
        CannotUnwind { architecture: String },
        StacksOutOfReach,
        UnknownField { name: String, known: Vec<String> },
        CannotSelect { what: &'static str, remedy: &'static str },
        NothingSelected { samples: u64, contents: String },
        ..
    }
}

released! {
    type Event: Clone + Debug + Eq + Send + Sync;
    struct Event {
        name: String,
        is_dummy: bool,
        fields: Vec<Field>,
        ..
    }
}

released! {
    type Feed: Sized;
    impl Feed {
        fn new(options: &Options, file: Option<&Path>) -> Result<Self, Error>;
        fn push<'a>(
            &mut self,
            sample: &Decoded<'_>,
            resolve: impl FnMut(u64) -> Option<Resolved<'a>>,
            sink: impl FnOnce(&Sample<'_>, &Recording),
        ) -> Result<(), Error>;
        fn finish(self) -> Result<Recording, Error>;
    }
}

released! {
    type Field: Clone + Debug + Eq + Send + Sync;
    struct Field {
        name: String,
        signed: bool,
        bits: u32,
        ..
    }
}

released! {
    type FileOffset: Copy + Debug + Hash + Ord + Send + Sync;
    struct FileOffset(u64);
}

released! {
    type Frame: Copy + Debug + Eq + Hash + Send + Sync;
    struct Frame {
        object: Option<ObjectId>,
        place: Place,
        is_return_address: bool,
        symbol: Option<SymbolId>,
        ..
    }
}

released! {
    type FrameId: Copy + Debug + Hash + Ord + Send + Sync;
    impl FrameId {
        fn index(self) -> usize;
    }
}

released! {
    type Inode: Copy + Debug + Eq + Hash + Send + Sync;
    struct Inode {
        device: (u32, u32),
        number: u64,
        generation: u64,
        ..
    }
}

released! {
    type Jitdump: Clone + Debug + Eq + Send + Sync;
    struct Jitdump {
        pid: i32,
        path: PathBuf,
        ..
    }
}

released! {
    type Kernel: Clone + Debug + Default + Eq + Send + Sync;
    struct Kernel {
        release: Option<String>,
        build_id: Option<Vec<u8>>,
        relocation: Option<(String, RuntimeAddress)>,
        ..
    }
}

released! {
    type Object: Clone + Debug + Eq + Hash + Send + Sync;
    struct Object {
        path: PathBuf,
        kind: ObjectKind,
        build_id: Option<Vec<u8>>,
        inode: Option<Inode>,
        ..
    }
    impl Object {
        fn new(path: PathBuf, kind: ObjectKind) -> Self;
    }
}

released! {
    type ObjectId: Copy + Debug + Hash + Ord + Send + Sync;
    impl ObjectId {
        fn index(self) -> usize;
    }
}

released! {
    type ObjectKind: Copy + Debug + Eq + Hash + Send + Sync;
    enum ObjectKind {
        File,
        Vdso,
        Kernel,
        Module { start: Option<RuntimeAddress> },
        Anonymous,
    }
}

released! {
    type Options: Default;
    struct Options {
        selection: Selection,
        fields: Vec<String>,
        progress: Option<Box<dyn Fn(u64)>>,
        ..
    }
}

released! {
    type Place: Copy + Debug + Eq + Hash + Send + Sync;
    enum Place {
        File(FileOffset),
        Kernel(RuntimeAddress),
        Anonymous { pid: i32, address: RuntimeAddress },
        Unmapped(RuntimeAddress),
    }
}

released! {
    type Recording: Debug + Default + Send + Sync;
    struct Recording {
        events: Vec<Event>,
        architecture: Option<String>,
        command_line: Vec<String>,
        clock_id: Option<i32>,
        kernel: Kernel,
        jitdumps: Vec<Jitdump>,
        warnings: Vec<Warning>,
        ..
    }
    impl Recording {
        fn object(&self, id: ObjectId) -> &Object;
        fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &Object)>;
        fn frame(&self, id: FrameId) -> &Frame;
        fn frames(&self) -> impl ExactSizeIterator<Item = (FrameId, &Frame)>;
        fn stack(&self, id: StackId) -> &[FrameId];
        fn thread(&self, id: ThreadId) -> &Thread;
        fn symbol(&self, id: SymbolId) -> &str;
        fn saw_exec(&self, pid: i32) -> bool;
    }
}

released! {
    type Resolved<'a>: Copy + Debug + Default + Send + Sync;
    struct Resolved<'a> {
        object: &'a [u8],
        build_id: &'a [u8],
        offset: u64,
        symbol: &'a [u8],
        ..
    }
}

released! {
    type RuntimeAddress: Copy + Debug + Hash + Ord + Send + Sync;
    struct RuntimeAddress(u64);
}

released! {
    type Sample<'a>: Copy + Debug + Send + Sync;
    struct Sample<'a> {
        event: usize,
        period: u64,
        stack: StackId,
        thread: ThreadId,
        time: Option<u64>,
        values: &'a [Option<i64>],
        ..
    }
}

released! {
    type Selection: Clone + Debug + Default + PartialEq + Send + Sync;
    struct Selection {
        pids: Vec<i32>,
        tids: Vec<i32>,
        comms: Vec<String>,
        cpus: Vec<CpuRange>,
        times: Option<TimeRanges>,
        ..
    }
}

released! {
    type SelectionError: Clone + Eq + std::error::Error + Send + Sync;
}

released! {
    type Source<'a>: Sized;
    enum Source<'a> {
        Path(&'a Path),
        Stream(Box<dyn BufRead + 'a>),
        ..
    }
}

released! {
    type StackId: Copy + Debug + Hash + Ord + Send + Sync;
    impl StackId {
        fn index(self) -> usize;
    }
}

released! {
    type SymbolId: Copy + Debug + Hash + Ord + Send + Sync;
    impl SymbolId {
        fn index(self) -> usize;
    }
}

released! {
    type Thread: Clone + Debug + Eq + Hash + Send + Sync;
    struct Thread {
        pid: i32,
        tid: i32,
        comm: String,
        ..
    }
}

released! {
    type ThreadId: Copy + Debug + Hash + Ord + Send + Sync;
    impl ThreadId {
        fn index(self) -> usize;
    }
}

released! {
    type TimeRanges: Clone + Debug + FromStr + PartialEq + Send + Sync;
}

released! {
    type Warning: Clone + PartialEq + std::error::Error + Send + Sync;
    enum Warning {
        CutOff { offset: u64, part: Option<PathBuf>, cause: &'static str },
        Lost { lost: u64, share: f64 },
        Throttled { times: u64, share: f64 },
        Skipped { count: u64, what: &'static str, offset: u64 },
        SkippedLines { count: u64, line: u64 },
        NoPeriods,
        JunkStacks { share: f64 },
        ShortStacks { share: f64, size: u64 },
        NotUnwound { count: u64 },
        ValuesClamped { field: String, count: u64 },
        NoSamples,
        ..
    }
}
