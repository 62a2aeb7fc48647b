//! The state of the recorded machine at one moment: its threads, processes and kernel.

mod kernel;
pub(crate) mod objects;
mod process;
mod space;

use std::collections::VecDeque;
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use self::kernel::KernelSpace;
use self::objects::{KERNEL, Objects};
use self::process::Process;
pub(crate) use self::process::Resolver;
use self::space::Mapping;
use crate::cursor::{path, text};
use crate::stack::Mode;
use crate::{Inode, Jitdump, ObjectKind, Recording, RuntimeAddress, SymbolId, Thread, ThreadId};

/// The caches of all processes are emptied at this size. Only junk call chains get that far.
const CACHE_BUDGET: usize = 16 << 20;

/// A thread is sampled for a moment after its exit record, so this many dead ones are kept.
const LINGERING_THREADS: usize = 4096;

/// The ids of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    pub(crate) pid: i32,
    pub(crate) tid: i32,
}

impl Task {
    pub(crate) const UNKNOWN: Self = Self { pid: -1, tid: -1 };
}

/// A new mapping, as a record describes it.
#[derive(Debug, PartialEq)]
pub(crate) struct Mmap<'a> {
    pub(crate) pid: i32,
    pub(crate) mode: Mode,
    pub(crate) start: u64,
    pub(crate) length: u64,
    pub(crate) offset: u64,
    pub(crate) is_code: bool,
    pub(crate) name: &'a [u8],
    pub(crate) build_id: Option<&'a [u8]>,
    pub(crate) inode: Option<Inode>,
}

#[derive(Default)]
struct ThreadState {
    comm: Option<Rc<str>>,
    id: Option<ThreadId>,
    has_exited: bool,
}

#[derive(Default)]
pub(crate) struct Machine {
    pub(crate) objects: Objects,
    kernel: KernelSpace,
    processes: FxHashMap<i32, Process>,
    threads: FxHashMap<Task, ThreadState>,
    /// The thread of the last sample, which is usually that of the next.
    running: Option<(Task, ThreadId)>,
    exited: VecDeque<Task>,
    jitdumps: FxHashSet<(i32, Vec<u8>)>,
    cached_bytes: usize,
}

impl Machine {
    pub(crate) fn mmap(&mut self, recording: &mut Recording, mmap: &Mmap<'_>) {
        match mmap.mode {
            Mode::Kernel => self.map_kernel(recording, mmap),
            Mode::User => self.map_user(recording, mmap),
            Mode::Foreign => {}
        }
    }

    fn map_user(&mut self, recording: &mut Recording, mmap: &Mmap<'_>) {
        let file_name = mmap.name.rsplit_str("/").next().unwrap_or_default();
        if file_name.starts_with(b"jit-") && file_name.ends_with(b".dump") {
            if self.jitdumps.insert((mmap.pid, mmap.name.to_vec())) {
                recording.jitdumps.push(Jitdump { pid: mmap.pid, path: path(mmap.name) });
            }
        } else if mmap.is_code {
            let kind = match objects::is_program_in_memory(mmap.name, mmap.build_id) {
                true => ObjectKind::File,
                false => objects::user_kind(mmap.name),
            };
            let mapping = self.mapping(recording, mmap, kind);
            let process = self.processes.entry(mmap.pid).or_default();
            match kind {
                ObjectKind::Anonymous => process.map_anonymous(mapping),
                _ => process.map_file(mapping),
            }
            process.forget(&mut self.cached_bytes);
        }
    }

    fn map_kernel(&mut self, recording: &mut Recording, mmap: &Mmap<'_>) {
        if let Some(symbol) = mmap.name.strip_prefix(KERNEL.as_bytes()) {
            if let Some(build_id) = mmap.build_id {
                self.objects.set_build_id(recording, KERNEL.as_bytes(), true, build_id);
            }
            // The address is zero when kptr_restrict hid it.
            if !symbol.is_empty() && mmap.offset != 0 {
                recording.kernel.relocation = Some((text(symbol), RuntimeAddress(mmap.offset)));
            }
        } else if objects::is_module(mmap.name) {
            let kind = ObjectKind::Module { start: Some(RuntimeAddress(mmap.start)) };
            let mapping = self.mapping(recording, mmap, kind);
            self.kernel.modules.map(mapping);
            self.forget_all();
        }
    }

    fn mapping(&mut self, recording: &mut Recording, mmap: &Mmap<'_>, kind: ObjectKind) -> Mapping {
        Mapping {
            start: mmap.start,
            end: mmap.start.saturating_add(mmap.length),
            // Old kernels give the vDSO its address as its offset.
            offset: if kind == ObjectKind::Vdso { 0 } else { mmap.offset },
            object: self.objects.intern(recording, mmap.name, kind, mmap.build_id, mmap.inode),
        }
    }

    pub(crate) fn name_kernel_code(&mut self, start: u64, length: u64, name: SymbolId) {
        self.kernel.generated.insert(start, (start.saturating_add(length), name));
        self.forget_all();
    }

    pub(crate) fn rename(&mut self, task: Task, comm: &[u8]) {
        *self.state(task) = ThreadState { comm: Some(text(comm).into()), ..Default::default() };
    }

    pub(crate) fn exec(&mut self, pid: i32) {
        let process = self.processes.entry(pid).or_default();
        process.before_exec = Some(std::mem::take(&mut process.space));
        process.program = None;
    }

    /// `inherits` is false for the forks that perf makes up for processes that were running.
    pub(crate) fn fork(&mut self, parent: Task, child: Task, inherits: bool) {
        let comm = self.threads.get(&parent).and_then(|state| state.comm.clone());
        *self.state(child) = ThreadState { comm, ..Default::default() };
        if inherits && child.pid != parent.pid {
            let parent = self.processes.get(&parent.pid);
            let inherited = parent.map(|parent| (parent.space.clone(), parent.program));
            let process = self.processes.entry(child.pid).or_default();
            (process.space, process.program) = inherited.unwrap_or_default();
            process.before_exec = None;
            process.forget(&mut self.cached_bytes);
        }
    }

    pub(crate) fn exit(&mut self, task: Task) {
        self.state(task).has_exited = true;
        if let Some(process) = self.processes.get_mut(&task.pid).filter(|_| task.pid == task.tid) {
            process.forget(&mut self.cached_bytes);
        }
        self.exited.push_back(task);
        if self.exited.len() > LINGERING_THREADS
            && let Some(oldest) = self.exited.pop_front()
            && self.threads.get(&oldest).is_some_and(|state| state.has_exited)
        {
            self.remove(oldest);
        }
    }

    pub(crate) fn has_exited(&self, task: Task) -> bool {
        self.threads.get(&task).is_some_and(|state| state.has_exited)
    }

    fn remove(&mut self, task: Task) {
        self.threads.remove(&task);
        let process = self.processes.entry(task.pid).or_default();
        process.threads -= 1;
        if process.threads == 0 {
            process.forget(&mut self.cached_bytes);
            self.processes.remove(&task.pid);
        }
    }

    fn state(&mut self, task: Task) -> &mut ThreadState {
        self.running = None;
        self.threads.entry(task).or_insert_with(|| {
            self.processes.entry(task.pid).or_default().threads += 1;
            ThreadState::default()
        })
    }

    /// The thread under its present name, or the one that perf gives a thread without.
    #[inline]
    pub(crate) fn thread(&mut self, recording: &mut Recording, task: Task) -> ThreadId {
        match self.running {
            Some((running, id)) if running == task => id,
            _ => self.switch_to(recording, task),
        }
    }

    fn switch_to(&mut self, recording: &mut Recording, task: Task) -> ThreadId {
        // The main thread gives its name to the process, even if it is never sampled itself.
        let main = Task { tid: task.pid, ..task };
        let is_unlisted = |state: &ThreadState| state.id.is_none() && state.comm.is_some();
        if task != main && self.threads.get(&main).is_some_and(is_unlisted) {
            self.switch_to(recording, main);
        }
        let state = self.state(task);
        let id = *state.id.get_or_insert_with(|| {
            let comm = match &state.comm {
                Some(comm) => comm.to_string(),
                None if task.tid == 0 => "swapper".to_owned(),
                None => format!(":{}", task.tid),
            };
            recording.intern_thread(Thread { pid: task.pid, tid: task.tid, comm })
        });
        self.running = Some((task, id));
        id
    }

    /// The thread under the name that perf gives with a sample.
    pub(crate) fn thread_named(
        &mut self,
        recording: &mut Recording,
        task: Task,
        comm: &[u8],
    ) -> ThreadId {
        if self.state(task).comm.as_deref().map(str::as_bytes) != Some(comm) {
            self.rename(task, comm);
        }
        self.thread(recording, task)
    }

    /// The view of the machine from a sample of process `pid` that was taken in `mode`.
    #[inline]
    pub(crate) fn resolver(
        &mut self,
        recording: &mut Recording,
        pid: i32,
        mode: Mode,
    ) -> Resolver<'_> {
        if self.cached_bytes > CACHE_BUDGET {
            self.forget_all();
        }
        if self.kernel.object.is_none() {
            self.kernel.object =
                Some(self.objects.intern(recording, b"", ObjectKind::Kernel, None, None));
        }
        let process = self.processes.entry(pid).or_default();
        if mode == Mode::User && process.before_exec.take().is_some() {
            process.forget(&mut self.cached_bytes);
        }
        Resolver { pid, process, kernel: &self.kernel, cached_bytes: &mut self.cached_bytes }
    }

    fn forget_all(&mut self) {
        if self.cached_bytes > 0 {
            self.processes.values_mut().for_each(|process| process.forget(&mut self.cached_bytes));
        }
    }
}
