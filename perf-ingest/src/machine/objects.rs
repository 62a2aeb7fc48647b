//! Tells from the name of a mapping what it is, and gives each object one id.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::cursor::path;
use crate::{Inode, Object, ObjectId, ObjectKind, Recording};

pub(crate) const KERNEL: &str = "[kernel.kallsyms]";
const ANONYMOUS: &str = "[anon]";

/// What the kernel and perf call memory that has no file, or none that outlives the process.
const ANONYMOUS_PREFIXES: [&str; 9] = [
    "//anon",
    "/anon_hugepage",
    "/dev/zero",
    "/memfd:",
    "/SYSV",
    "[anon",
    "[heap]",
    "[stack",
    "/tmp/perf-",
];

/// What a user mapping named `name` holds.
pub(crate) fn user_kind(name: &[u8]) -> ObjectKind {
    let is_prefix = |prefix: &&str| name.starts_with_str(prefix);
    if name.starts_with(b"[vdso") || name.starts_with(b"/tmp/perf-vdso.so") {
        ObjectKind::Vdso
    } else if name.starts_with(b"/tmp/perf-") && !name.ends_with(b".map") {
        ObjectKind::File
    } else if name.is_empty() || ANONYMOUS_PREFIXES.iter().any(is_prefix) {
        ObjectKind::Anonymous
    } else {
        ObjectKind::File
    }
}

/// Whether a mapping is an ELF file that was run from a `memfd`. Only its build id tells it from
/// the memory of a JIT compiler, and only its build id can find it again.
pub(crate) fn is_program_in_memory(name: &[u8], build_id: Option<&[u8]>) -> bool {
    name.starts_with(b"/memfd:") && build_id.is_some()
}

/// What an object that perf itself calls `name` is.
pub(crate) fn kind_of(name: &[u8], in_kernel: bool) -> ObjectKind {
    let kind = user_kind(name);
    if kind != ObjectKind::File || name == b"[vsyscall]" || name == b"[uprobes]" {
        kind
    } else if is_module(name) {
        ObjectKind::Module { start: None }
    } else if in_kernel || name.starts_with(b"[kernel") {
        ObjectKind::Kernel
    } else {
        kind
    }
}

/// Whether a kernel mapping named `name` is a module.
pub(crate) fn is_module(name: &[u8]) -> bool {
    let is_bracketed = name.starts_with(b"[") && !name.starts_with(b"[kernel");
    is_bracketed || name.ends_with(b".ko") || name.contains_str(".ko.")
}

#[derive(Default)]
pub(crate) struct Objects {
    ids: FxHashMap<Object, ObjectId>,
    /// The ids that each path has had, oldest first.
    by_path: FxHashMap<PathBuf, Vec<ObjectId>>,
    build_ids: FxHashMap<PathBuf, Vec<u8>>,
}

impl Objects {
    pub(crate) fn intern(
        &mut self,
        recording: &mut Recording,
        name: &[u8],
        kind: ObjectKind,
        build_id: Option<&[u8]>,
        inode: Option<Inode>,
    ) -> ObjectId {
        let build_id = build_id.map(<[u8]>::to_vec);
        let key = match kind {
            ObjectKind::Anonymous => Object::new(ANONYMOUS.into(), kind),
            ObjectKind::Kernel => Object::new(KERNEL.into(), kind),
            ObjectKind::Vdso => {
                Object { build_id: build_id.clone(), ..Object::new("[vdso]".into(), kind) }
            }
            ObjectKind::File | ObjectKind::Module { .. } => {
                let name = name.strip_suffix(b" (deleted)").unwrap_or(name);
                Object { path: path(name), kind, build_id: build_id.clone(), inode }
            }
        };
        if let Some(&id) = self.ids.get(&key) {
            return id;
        }
        let id = self.same_file(recording, &key).unwrap_or_else(|| {
            let build_id = build_id.or_else(|| self.build_ids.get(&key.path).cloned());
            let id = recording.add_object(Object { build_id, ..key.clone() });
            self.by_path.entry(key.path.clone()).or_default().push(id);
            id
        });
        self.ids.insert(key, id);
        id
    }

    /// perf describes the mappings that it finds in /proc with less detail than the kernel gives
    /// for new ones, so two descriptions are of one file unless they contradict each other.
    fn same_file(&self, recording: &Recording, new: &Object) -> Option<ObjectId> {
        let id = *self.by_path.get(&new.path)?.last()?;
        let old = recording.object(id);
        let same_inode = old.inode.zip(new.inode).is_none_or(|(old, new)| {
            let generations = [old.generation, new.generation];
            old.number == new.number
                && (generations.contains(&0) || old.generation == new.generation)
        });
        let same_build = new.build_id.is_none() || new.build_id == old.build_id;
        let same_kind = old.kind == new.kind || new.kind == ObjectKind::Module { start: None };
        (same_kind && same_inode && same_build).then_some(id)
    }

    /// Notes a build id that perf listed apart from the mappings, before or after them.
    pub(crate) fn set_build_id(
        &mut self,
        recording: &mut Recording,
        name: &[u8],
        in_kernel: bool,
        build_id: &[u8],
    ) {
        let is_kernel = in_kernel && !is_module(name);
        let name = if is_kernel { Path::new(KERNEL).to_owned() } else { path(name) };
        if is_kernel {
            recording.kernel.build_id = Some(build_id.to_vec());
        }
        if let Some(id) = self.by_path.get(&name).and_then(|ids| ids.last()) {
            recording.objects[id.index()].build_id.get_or_insert_with(|| build_id.to_vec());
        }
        self.build_ids.insert(name, build_id.to_vec());
    }
}
