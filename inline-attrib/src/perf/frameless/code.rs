//! The machine code behind a recording's frames.

use std::collections::BTreeMap;
use std::iter;

use perf_ingest::{ObjectId, Place, Recording};
use rustc_hash::FxHashMap;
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
    /// By raw frame, where it is in its binary and the function around that.
    places: Vec<Option<(Lookup, Function)>>,
    binaries: FxHashMap<ObjectId, Symbolizer>,
}

impl<'a> Code<'a> {
    /// Finds the functions of the `used` frames. None of this takes debug info.
    pub(super) fn new(recording: &'a Recording, used: &[RawFrameId], sources: &Sources) -> Self {
        let mut binaries = FxHashMap::default();
        let mut place_of = |id: RawFrameId| {
            let frame = recording.frame(id);
            let (Some(object), Place::File(offset)) = (frame.object, frame.place) else {
                return None;
            };
            let find = || {
                let binary = sources.binary(recording.object(object)).ok();
                binary.filter(|_| !recording.is_other_build(object))
            };
            let binary = binaries.entry(object).or_insert_with(find).as_ref()?;
            let lookup = Lookup::new(binary.address_of(offset.0)?, frame.is_return_address);
            Some((lookup, Function { object, start: binary.entry(lookup)? }))
        };
        let mut places = vec![None; recording.frames().len()];
        for &id in used {
            places[id.index()] = place_of(id);
        }
        let binaries = binaries.into_iter().filter_map(|(object, binary)| Some((object, binary?)));
        Self { recording, places, binaries: binaries.collect() }
    }

    /// Every frame of the recording.
    pub(super) fn raw_frames(&self) -> impl Iterator<Item = RawFrameId> {
        self.recording.frames().map(|(id, _)| id)
    }

    /// The function that a frame is in.
    pub(super) fn function(&self, raw: RawFrameId) -> Option<Function> {
        self.places[raw.index()].map(|(_, function)| function)
    }

    /// The instruction that each frame is at, which in a caller is the call.
    pub(super) fn addresses(
        &self,
        frames: impl Iterator<Item = RawFrameId>,
    ) -> FxHashMap<RawFrameId, ElfAddress> {
        let mut by_object = BTreeMap::<ObjectId, (Vec<RawFrameId>, Vec<Lookup>)>::new();
        for raw in frames {
            if let Some((lookup, function)) = self.places[raw.index()] {
                by_object.entry(function.object).or_default().extend([(raw, lookup)]);
            }
        }
        let found = by_object.into_iter().flat_map(|(object, (frames, lookups))| {
            iter::zip(frames, self.binaries[&object].instructions(&lookups))
        });
        found.collect()
    }

    pub(super) fn is_stub(&self, raw: RawFrameId) -> bool {
        self.function(raw).and_then(|it| self.symbol(it)).is_some_and(|it| it.is_stub())
    }

    /// The target of the call at `address`, if there is one.
    pub(super) fn call_at(&self, object: ObjectId, address: ElfAddress) -> Option<CallTarget<'_>> {
        self.binaries[&object].binary().call_at(address)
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
        let by_input = || self.recording.frame(caller).symbol.map(|it| self.recording.symbol(it));
        let name = self.symbol(self.function(caller)?).map(|it| it.name).or_else(by_input)?;
        let binary =
            Some(&self.binaries[&leaf.object]).filter(|_| CALLERS_OF_MAIN.contains(&name))?;
        Some(Function { start: binary.address_of_symbol("main")?, ..leaf })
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
