//! Names the frames in generated code from V8's log or from a jitdump file.
//!
//! Such code is replaced and moved, so what an address means depends on the time of the sample.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use perf_ingest::{Place, Recording, StackId};
use rustc_hash::FxBuildHasher;

use stacks::{FrameId, Stacks};
use symbols::jit::{CodePlace, GeneratedCode};
use symbols::{Finder, Warning};

/// Names the pieces of generated code in one sample's stack. The default has none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct CodeList(Option<u32>);

/// A file that describes generated code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    V8Log,
    Jitdump { pid: i32 },
}

#[derive(Default)]
pub(super) struct Generated {
    /// Each file that was looked for, and what it holds if it was there.
    files: IndexMap<Origin, Option<(PathBuf, GeneratedCode)>, FxBuildHasher>,
    places: IndexSet<(Origin, CodePlace), FxBuildHasher>,
    /// For each list, the depths in the stack and the indexes of `places`.
    lists: IndexSet<Vec<(usize, usize)>, FxBuildHasher>,
    /// By stack, whether it has a frame in anonymous memory.
    is_anonymous: Vec<Option<bool>>,
    warnings: Vec<Warning>,
}

impl Generated {
    pub(super) fn new(v8_log: Option<(PathBuf, GeneratedCode)>) -> Self {
        Self { files: IndexMap::from_iter([(Origin::V8Log, v8_log)]), ..Self::default() }
    }

    pub(super) fn has_v8_log(&self) -> bool {
        self.files[0].is_some()
    }

    /// Whether `stack` has frames in anonymous memory, and some file may describe them.
    #[inline]
    pub(super) fn may_name(&mut self, stack: StackId, recording: &Recording) -> bool {
        if !self.has_v8_log() && recording.jitdumps.is_empty() {
            return false;
        }
        if self.is_anonymous.len() <= stack.index() {
            self.is_anonymous.resize(stack.index() + 1, None);
        }
        let mut places = recording.stack(stack).iter().map(|&id| recording.frame(id).place);
        *self.is_anonymous[stack.index()]
            .get_or_insert_with(|| places.any(|place| matches!(place, Place::Anonymous { .. })))
    }

    /// What the anonymous frames of `stack` were running at `time`.
    pub(super) fn locate(
        &mut self,
        stack: StackId,
        time: Option<u64>,
        recording: &Recording,
        finder: &Finder,
    ) -> CodeList {
        let mut list = Vec::new();
        for (depth, frame) in
            recording.stack(stack).iter().map(|&id| recording.frame(id)).enumerate()
        {
            let Place::Anonymous { pid, address } = frame.place else { continue };
            let address = address.0.wrapping_sub(frame.is_return_address.into());
            let mut origins = [Origin::V8Log, Origin::Jitdump { pid }].into_iter();
            let found = origins.find_map(|origin| {
                let code = self.file(origin, recording, finder)?;
                // V8's clock can be aligned with perf's only from the start of the process.
                let time = time.filter(|_| origin != Origin::V8Log || recording.saw_exec(pid));
                Some((origin, code.locate(address, time)?))
            });
            list.extend(found.map(|place| (depth, self.places.insert_full(place).0)));
        }
        CodeList(u32::try_from(self.lists.insert_full(list).0).ok())
    }

    /// The depth in the stack of each piece of code, and its index in [`Generated::add_frames`].
    pub(super) fn list(&self, list: CodeList) -> impl Iterator<Item = (usize, usize)> {
        list.0.into_iter().flat_map(|index| &self.lists[index as usize]).copied()
    }

    /// Adds a frame for each piece of code that was located.
    pub(super) fn add_frames(&self, stacks: &mut Stacks) -> Vec<FrameId> {
        let frame = |(origin, place): &(Origin, CodePlace)| {
            Some(self.files[origin].as_ref()?.1.frame(*place))
        };
        self.places.iter().filter_map(frame).map(|frame| stacks.add_frame(frame)).collect()
    }

    pub(super) fn into_warnings(self) -> impl Iterator<Item = Warning> {
        let of_files = self.files.into_values().flatten().flat_map(|(path, code)| {
            Vec::from_iter(code.warnings().iter().map(|warning| Warning::about(&path, warning)))
        });
        self.warnings.into_iter().chain(of_files)
    }

    fn file(
        &mut self,
        origin: Origin,
        recording: &Recording,
        finder: &Finder,
    ) -> Option<&mut GeneratedCode> {
        if !self.files.contains_key(&origin) {
            let Origin::Jitdump { pid } = origin else { return None };
            let path = &recording.jitdumps.iter().find(|dump| dump.pid == pid)?.path;
            let file = symbols::find_file(finder, path).and_then(|path| {
                let code = read_jitdump(&path);
                let code = code.map_err(|cause| self.warnings.push(Warning::about(&path, cause)));
                Some((path, code.ok()?))
            });
            self.files.insert(origin, file);
        }
        self.files[&origin].as_mut().map(|(_, code)| code)
    }
}

fn read_jitdump(path: &Path) -> Result<GeneratedCode, String> {
    let file =
        BufReader::new(inlinegrind_text::files::open(path).map_err(|error| error.to_string())?);
    GeneratedCode::from_jitdump(file).map_err(|error| error.to_string())
}
