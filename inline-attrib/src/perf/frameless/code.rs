//! The machine code behind a recording's frames.

use std::collections::BTreeMap;
use std::sync::Arc;

use perf_ingest::{ObjectId, Place, Recording};
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::{Frame, FrameId, Stacks};
use symbols::binary::{CallTarget, Symbol};
use symbols::{ElfAddress, Lookup, Symbolizer};

use super::RawFrameId;
use crate::perf::sources::Sources;

/// glibc's functions that call `main`, through a pointer.
const CALLERS_OF_MAIN: [&str; 2] = ["__libc_start_call_main", "__libc_start_main"];

/// A real function in a binary that is at hand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Function {
    pub(super) object: ObjectId,
    pub(super) start: ElfAddress,
}

pub(super) struct Code<'a> {
    recording: &'a Recording,
    resolved: &'a [Option<FrameId>],
    stacks: &'a Stacks,
    binaries: FxHashMap<ObjectId, Symbolizer>,
}

impl<'a> Code<'a> {
    pub(super) fn new(
        recording: &'a Recording,
        resolved: &'a [Option<FrameId>],
        sources: &Sources,
        stacks: &'a Stacks,
    ) -> Self {
        let used = recording.frames().filter(|(id, frame)| {
            resolved[id.index()].is_some() && matches!(frame.place, Place::File(_))
        });
        let objects = FxHashSet::from_iter(used.filter_map(|(_, frame)| frame.object));
        let objects = objects.into_iter().filter(|&id| !recording.is_other_build(id));
        let binaries =
            objects.filter_map(|id| Some((id, sources.binary(recording.object(id)).ok()?)));
        Self { recording, resolved, stacks, binaries: binaries.collect() }
    }

    /// Every frame of the recording.
    pub(super) fn raw_frames(&self) -> impl Iterator<Item = RawFrameId> {
        self.recording.frames().map(|(id, _)| id)
    }

    /// The function that a frame is in.
    pub(super) fn function(&self, raw: RawFrameId) -> Option<Function> {
        let object =
            self.recording.frame(raw).object.filter(|id| self.binaries.contains_key(id))?;
        Some(Function { object, start: ElfAddress(self.frame(raw)?.entry?) })
    }

    /// The instruction that a frame is at, which in a caller is the call.
    pub(super) fn address(&self, raw: RawFrameId) -> Option<ElfAddress> {
        self.frame(raw)?.address.map(ElfAddress)
    }

    pub(super) fn is_stub(&self, raw: RawFrameId) -> bool {
        self.function(raw).and_then(|it| self.symbol(it)).is_some_and(|it| it.is_stub())
    }

    /// The call that a return address follows.
    pub(super) fn call(&self, raw: RawFrameId) -> Option<CallTarget<'_>> {
        self.binaries[&self.function(raw)?.object].binary().call_at(self.address(raw)?)
    }

    /// The address and the target of each call in `function`.
    pub(super) fn calls_in(&self, function: Function) -> Vec<(ElfAddress, CallTarget<'_>)> {
        let binary = self.binaries[&function.object].binary();
        binary.function_at(function.start).map(|code| binary.calls_in(code)).unwrap_or_default()
    }

    /// Whether a `call` in `object` is known to enter `callee`.
    pub(super) fn enters(&self, object: ObjectId, call: CallTarget<'_>, callee: Function) -> bool {
        match call {
            CallTarget::Local(start) => Function { object, start } == callee,
            CallTarget::Imported(name) => {
                self.symbol(callee).is_some_and(|it| implements(it.name, name))
            }
            CallTarget::Computed => false,
        }
    }

    /// The `main` beside `leaf`, if `caller` is the C library's call of that.
    pub(super) fn main_below(&self, caller: RawFrameId, leaf: Function) -> Option<Function> {
        let name = self.frame(caller)?.scopes()[0].function.name.as_str();
        let binary =
            Some(&self.binaries[&leaf.object]).filter(|_| CALLERS_OF_MAIN.contains(&name))?;
        Some(Function { start: binary.address_of_symbol("main")?, ..leaf })
    }

    /// The frame of each instruction, with one lookup for each binary.
    pub(super) fn frames_at(
        &self,
        wanted: BTreeMap<ObjectId, Vec<ElfAddress>>,
    ) -> FxHashMap<(ObjectId, ElfAddress), Frame> {
        let mut frames = FxHashMap::default();
        for (id, addresses) in wanted {
            let binary = &self.binaries[&id];
            let object = Arc::new(binary.object(self.recording.object(id).path.to_string_lossy()));
            let lookups = Vec::from_iter(addresses.into_iter().map(Lookup::Instruction));
            for found in binary.locate(&lookups).into_iter().flat_map(|it| it.places) {
                let mut frame =
                    Frame::new(Some(Arc::clone(&object)), Some(found.address.0), found.scopes);
                frame.entry = found.entry.map(|entry| entry.0);
                frames.insert((id, found.address), frame);
            }
        }
        frames
    }

    fn frame(&self, raw: RawFrameId) -> Option<&'a Frame> {
        Some(self.stacks.frame(self.resolved[raw.index()]?))
    }

    fn symbol(&self, function: Function) -> Option<Symbol<'_>> {
        self.binaries[&function.object].binary().symbols().at(function.start)
    }
}

/// Whether `symbol` is the imported function `name`, its stub, or one of glibc's variants of it,
/// such as `__strlen_avx2`. glibc's `memcpy` is its `memmove`.
fn implements(symbol: &str, name: &str) -> bool {
    let symbol = symbol.trim_start_matches('_').trim_start_matches("GI_").trim_start_matches('_');
    let symbol = symbol.trim_start_matches("libc_");
    let is_variant = |name: &str| {
        let rest = symbol.strip_prefix(name.trim_start_matches('_'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '@']))
    };
    is_variant(name) || (name == "memcpy" && is_variant("memmove"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glibcs_variants_stand_for_their_function() {
        for (symbol, name) in [
            ("__strlen_avx2", "strlen"),
            ("__memmove_avx_unaligned_erms", "memcpy"),
            ("__GI___libc_write", "write"),
            ("malloc@plt", "malloc"),
            ("_Znwm", "_Znwm"),
        ] {
            assert!(implements(symbol, name), "{symbol}");
        }
        assert!(!implements("__strnlen_avx2", "strlen") && !implements("writev", "write"));
    }
}
