//! What a recording holds: the tables that samples refer to, and facts about the machine.

use std::path::PathBuf;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::Warning;

type Table<T> = IndexSet<T, FxBuildHasher>;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// Ids count up from zero without gaps, so they can index a vector.
            pub fn index(self) -> usize {
                self.0 as usize
            }

            fn new(index: usize) -> Self {
                Self(index as u32)
            }
        }
    };
}

id!(
    /// Names an [`Object`].
    ObjectId
);
id!(
    /// Names a [`RawFrame`].
    FrameId
);
id!(
    /// Names a distinct stack.
    StackId
);
id!(
    /// Names a [`Thread`].
    ThreadId
);
id!(
    /// Names the text of a [`RawFrame::symbol`].
    SymbolId
);

/// An address in the memory of a process or of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuntimeAddress(pub u64);

/// A position in an object's file. The program headers turn it into an ELF address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileOffset(pub u64);

/// Something that perf counted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The name as perf shows it, such as `cycles:u`.
    pub name: String,
    /// What it counts, whatever it was named.
    pub kind: EventKind,
    /// How the callers in user code were found.
    pub call_graph: CallGraph,
    /// What [`Options::fields`](crate::Options::fields) can ask of this event's samples.
    pub fields: Vec<Field>,
}

/// The sorts of [`Event`] that are more than a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// `cpu-clock` or `task-clock`, whose periods are nanoseconds on a CPU.
    Clock,
    /// The kernel takes a sample when a thread leaves its CPU.
    ContextSwitch,
    /// The event of `perf record --off-cpu`, whose periods are waits.
    OffCpu,
    /// perf's `dummy`, which only tracks mappings and has no samples.
    Dummy,
    /// Any other.
    Other,
}

impl EventKind {
    /// The kind that perf's own name for an event implies. Text has nothing else to go by.
    pub(crate) fn of_name(name: &str) -> Self {
        match name.split([':', '/']).next().unwrap_or_default() {
            "cpu-clock" | "task-clock" => Self::Clock,
            "context-switches" | "cs" => Self::ContextSwitch,
            "offcpu-time" => Self::OffCpu,
            _ if name.starts_with("sched:sched_switch") => Self::ContextSwitch,
            _ => Self::Other,
        }
    }
}

/// Where the callers in the stacks of an [`Event`] come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallGraph {
    /// The kernel followed frame pointers, and so missed the caller of a function without a frame.
    FramePointers,
    /// They were unwound from a copy of the stack, or the processor kept them.
    Exact,
    /// There are none in user code.
    None,
    /// Text does not say.
    Unknown,
}

/// An integer that samples carry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// The name to ask for.
    pub name: String,
    /// Whether it can be negative.
    pub signed: bool,
    /// Its width.
    pub bits: u32,
    pub(crate) storage: Storage,
}

/// Where a sample keeps a [`Field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Period,
    Weight,
    Addr,
    /// In a tracepoint's payload.
    Raw {
        offset: u16,
        size: u32,
    },
}

/// Something that code was mapped from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Object {
    /// The path on the recorded machine, or a name such as `[vdso]` or `[kernel.kallsyms]`.
    pub path: PathBuf,
    /// What sort of object it is.
    pub kind: ObjectKind,
    /// Missing from recordings made with `-B` or through a pipe.
    pub build_id: Option<Vec<u8>>,
    /// Which file was mapped: all there is to go by without a build id.
    pub inode: Option<Inode>,
}

impl Object {
    /// An object that is known by its path alone.
    pub fn new(path: PathBuf, kind: ObjectKind) -> Self {
        Self { path, kind, build_id: None, inode: None }
    }
}

/// The sorts of [`Object`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    /// A program or shared library.
    File,
    /// The code that the kernel maps into every process.
    Vdso,
    /// The kernel itself.
    Kernel,
    /// A kernel module.
    Module {
        /// Where its code was loaded, if the recording says.
        start: Option<RuntimeAddress>,
    },
    /// Memory without a file, where JIT compilers put their code.
    Anonymous,
}

/// A file's identity on the recorded machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Inode {
    /// The major and minor numbers of the device.
    pub device: (u32, u32),
    /// The inode number.
    pub number: u64,
    /// Tells apart files that had the same number. Zero if unknown.
    pub generation: u64,
}

/// One entry of a stack, as the machine saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RawFrame {
    /// The object that holds the code, if any is known to.
    pub object: Option<ObjectId>,
    /// Where the code is.
    pub place: Place,
    /// Whether `place` is just after a call, as opposed to the interrupted instruction itself.
    pub is_return_address: bool,
    /// What perf called the function, for use when the object cannot be found.
    pub symbol: Option<SymbolId>,
    /// The index of what [`Recording::printed_scopes`] gives.
    pub(crate) printed: Option<u32>,
}

/// One function of an inline chain, as `perf script` printed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PrintedScope {
    /// The name of the function.
    pub symbol: SymbolId,
    /// The source file and the line, if the text has the field `srcline`.
    pub source: Option<(SymbolId, u32)>,
}

/// Where a [`RawFrame`]'s code is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// In a file or the vDSO.
    File(FileOffset),
    /// In the kernel or one of its modules.
    Kernel(RuntimeAddress),
    /// In anonymous memory.
    Anonymous {
        /// The process that owns the memory.
        pid: i32,
        /// The address in that process.
        address: RuntimeAddress,
    },
    /// In no known mapping. Such callers are nearly always data that was mistaken for return
    /// addresses, so a run of them is one frame at address zero, or none at the end of a stack.
    /// Text also puts an address here if it cannot be placed in the binary of its object.
    Unmapped(RuntimeAddress),
}

/// A thread under one name. A thread that is renamed, or that calls `exec`, becomes another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Thread {
    /// The process, or -1 if it is not known.
    pub pid: i32,
    /// The thread, or -1 if it is not known.
    pub tid: i32,
    /// The command name.
    pub comm: String,
}

/// The recorded kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// As `uname -r` prints it.
    pub release: Option<String>,
    /// The build id of `vmlinux`.
    pub build_id: Option<Vec<u8>>,
    /// A symbol, usually `_text`, and where it was. This undoes address randomisation.
    pub relocation: Option<(String, RuntimeAddress)>,
}

/// A file in which a JIT compiler described its code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Jitdump {
    /// The process that wrote it.
    pub pid: i32,
    /// Its path on the recorded machine.
    pub path: PathBuf,
}

/// All that has been read so far, apart from the samples. The tables only grow.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Recording {
    /// The events, in the recording's order.
    pub events: Vec<Event>,
    /// As `uname -m` prints it.
    pub architecture: Option<String>,
    /// The words of the `perf record` command.
    pub command_line: Vec<String>,
    /// The POSIX clock that `perf record -k` chose for the times of samples.
    pub clock_id: Option<i32>,
    /// The time of the first sample or context switch, whether or not it was selected.
    pub start_time: Option<u64>,
    /// Whether it has records of context switches or the samples of `perf record --off-cpu`.
    pub has_waits: bool,
    /// Whether some samples name only their thread, so that [`Thread::pid`] repeats its `tid`.
    pub lacks_pids: bool,
    /// The recorded kernel.
    pub kernel: Kernel,
    /// The jitdump files that processes mapped.
    pub jitdumps: Vec<Jitdump>,
    /// What was lost or looks wrong. Complete once reading has ended.
    pub warnings: Vec<Warning>,
    /// The processes that called `exec`. `None` if the input does not show that.
    pub(crate) execs: Option<FxHashSet<i32>>,
    pub(crate) objects: Vec<Object>,
    pub(crate) other_builds: FxHashSet<ObjectId>,
    frames: Table<RawFrame>,
    printed: Table<Box<[PrintedScope]>>,
    stacks: Table<Box<[FrameId]>>,
    threads: Table<Thread>,
    symbols: Table<Box<str>>,
}

impl Recording {
    /// The object that `id` names.
    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.index()]
    }

    /// Every object that was mapped, with or without samples, in the order of their ids.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &Object)> {
        self.objects.iter().enumerate().map(|(index, object)| (ObjectId::new(index), object))
    }

    /// The frame that `id` names.
    pub fn frame(&self, id: FrameId) -> &RawFrame {
        &self.frames[id.index()]
    }

    /// Every frame, in the order of their ids.
    pub fn frames(&self) -> impl ExactSizeIterator<Item = (FrameId, &RawFrame)> {
        self.frames.iter().enumerate().map(|(index, frame)| (FrameId::new(index), frame))
    }

    /// The frames of a stack, innermost first. There is at least one.
    pub fn stack(&self, id: StackId) -> &[FrameId] {
        &self.stacks[id.index()]
    }

    /// The thread that `id` names.
    pub fn thread(&self, id: ThreadId) -> &Thread {
        &self.threads[id.index()]
    }

    /// Every thread that has a sample, and the main thread of its process if that is known.
    pub fn threads(&self) -> impl ExactSizeIterator<Item = (ThreadId, &Thread)> {
        self.threads.iter().enumerate().map(|(index, thread)| (ThreadId::new(index), thread))
    }

    /// The real function of `frame` and then each inlined one, as far as text printed more than
    /// [`RawFrame::symbol`]. It is empty for all other frames.
    pub fn printed_scopes(&self, frame: &RawFrame) -> &[PrintedScope] {
        frame.printed.map_or(&[], |index| &self.printed[index as usize])
    }

    /// Whether the names in the text contradict the binary that was found for this object.
    pub fn is_other_build(&self, object: ObjectId) -> bool {
        self.other_builds.contains(&object)
    }

    /// The text that `id` names.
    pub fn symbol(&self, id: SymbolId) -> &str {
        &self.symbols[id.index()]
    }

    /// False if `pid` is known to have started its program before the recording did.
    pub fn saw_exec(&self, pid: i32) -> bool {
        self.execs.as_ref().is_none_or(|execs| execs.contains(&pid))
    }

    pub(crate) fn add_object(&mut self, object: Object) -> ObjectId {
        self.objects.push(object);
        ObjectId::new(self.objects.len() - 1)
    }

    pub(crate) fn intern_frame(&mut self, frame: RawFrame) -> FrameId {
        FrameId::new(self.frames.insert_full(frame).0)
    }

    pub(crate) fn intern_stack(&mut self, frames: &[FrameId]) -> StackId {
        let known = self.stacks.get_index_of(frames);
        StackId::new(known.unwrap_or_else(|| self.stacks.insert_full(frames.into()).0))
    }

    pub(crate) fn intern_printed(&mut self, scopes: &[PrintedScope]) -> u32 {
        let known = self.printed.get_index_of(scopes);
        known.unwrap_or_else(|| self.printed.insert_full(scopes.into()).0) as u32
    }

    pub(crate) fn intern_thread(&mut self, thread: Thread) -> ThreadId {
        ThreadId::new(self.threads.insert_full(thread).0)
    }

    pub(crate) fn intern_symbol(&mut self, name: &str) -> SymbolId {
        let known = self.symbols.get_index_of(name);
        SymbolId::new(known.unwrap_or_else(|| self.symbols.insert_full(name.into()).0))
    }
}
