//! Turns raw frames into frames with inline chains, one object at a time and on all cores.
//!
//! A binary, kallsyms or a perf map names a frame if it can. Text and perf's plugin interface name
//! frames too, and a file on this machine never replaces such a name unless it is shown to match.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::sync::Arc;

use indexmap::IndexMap;
use perf_ingest::{
    ObjectId, ObjectKind, Place, PrintedScope, RawFrame, Recording, RuntimeAddress, SymbolId,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use stacks::{Frame, FrameId, Function, Location, Object, Scope, Stacks};
use symbols::binary::Symbols;
use symbols::jit::scopes_of_name;
use symbols::{Cause, ElfAddress, Lookup, NotFound, Symbolizer};

use super::gaps::Gap;
use super::kernel::{self, Layout, Slide};
use super::settings::Error;
use super::sources::Sources;

type RawFrameId = perf_ingest::FrameId;

/// Instructions in binaries, besides those that the recording has.
pub(super) type Instructions = BTreeMap<ObjectId, BTreeSet<ElfAddress>>;
pub(super) type InstructionFrames = FxHashMap<(ObjectId, ElfAddress), Frame>;

pub(super) struct Resolved {
    /// For each raw frame that was asked for, its frame.
    pub(super) frames: Vec<Option<FrameId>>,
    /// The frames of the further instructions, which are not yet among those of the stacks.
    pub(super) further: InstructionFrames,
    pub(super) gaps: Vec<Gap>,
}

/// Adds a frame to `stacks` for each of `wanted`. `from_perf_maps` has those that a perf map names.
pub(super) fn frames(
    recording: &Recording,
    wanted: &[RawFrameId],
    further: &Instructions,
    mut from_perf_maps: FxHashMap<RawFrameId, Frame>,
    sources: &Sources,
    stacks: &mut Stacks,
) -> Result<Resolved, Error> {
    let mut by_object = BTreeMap::<_, Vec<_>>::new();
    for &id in wanted {
        by_object.entry(recording.frame(id).object).or_default().push(id);
    }
    let resolve = |(&object, ids): (&Option<ObjectId>, &Vec<RawFrameId>)| {
        let mut batch = Batch::new(object, ids, recording);
        if let Some(object) = object {
            batch.further.extend(further.get(&object).into_iter().flatten());
            batch.read_object(object, recording, sources)?;
        }
        batch.name_from_input(recording);
        batch.hide_kernel_layout();
        Ok(batch)
    };
    let batches: Vec<Batch<'_>> =
        by_object.par_iter().map(resolve).collect::<Result<_, Error>>()?;
    if sources.settings.pseudo_probes && !batches.iter().any(|batch| batch.has_probes) {
        return Err(Error::NoProbes);
    }

    let mut frames = vec![None; recording.frames().len()];
    // One path may have been mapped as several objects.
    let mut gaps = IndexMap::<(String, Cause), Vec<FrameId>>::new();
    let mut further = InstructionFrames::default();
    for ((&id, ids), batch) in iter::zip(&by_object, batches) {
        let Batch { object, places, gap, further_places, .. } = batch;
        let unknown = Arc::new(Function::unknown(object.as_ref()));
        let object = object.map(Arc::new);
        for found in further_places {
            let mut frame = Frame::new(object.clone(), Some(found.address.0), found.scopes);
            frame.entry = found.entry.map(|entry| entry.0);
            further.extend(id.map(|id| ((id, found.address), frame)));
        }
        let mut lacking = Vec::new();
        for (raw, mut place) in iter::zip(ids, places) {
            if let Some(frame) = from_perf_maps.remove(raw).filter(|frame| place.allows(frame)) {
                frames[raw.index()] = Some(stacks.add_frame(frame));
                continue;
            }
            if place.scopes.is_empty() {
                place.scopes.push(Scope::of(Arc::clone(&unknown)));
            }
            let mut frame = Frame::new(object.clone(), Some(place.address), place.scopes);
            frame.entry = place.entry;
            let id = stacks.add_frame(frame);
            frames[raw.index()] = Some(id);
            lacking.extend(place.is_lacking.then_some(id));
        }
        if let Some(cause) = gap {
            let path = object.map(|object| object.path.clone()).unwrap_or_default();
            gaps.entry((path, cause)).or_default().extend(lacking);
        }
    }
    let gaps = gaps.into_iter().map(|((object, cause), frames)| Gap { object, cause, frames });
    Ok(Resolved { frames, further, gaps: gaps.collect() })
}

/// The frames of one object.
struct Batch<'a> {
    object: Option<Object>,
    places: Vec<Located<'a>>,
    /// Further instructions to look up in the binary, and what it has there.
    further: Vec<ElfAddress>,
    further_places: Vec<symbols::Located>,
    /// Why some of them lack something.
    gap: Option<Cause>,
    has_probes: bool,
    /// Where the kernel or the module was loaded, if the addresses are still those of the run.
    load_address: Option<RuntimeAddress>,
}

/// What is known so far about one raw frame.
struct Located<'a> {
    raw: &'a RawFrame,
    address: u64,
    entry: Option<u64>,
    scopes: Vec<Scope>,
    /// Whether `scopes` has a real name, and not a placeholder or nothing.
    is_named: bool,
    /// Whether the batch's gap applies to it.
    is_lacking: bool,
    /// Whether `address` is that of an ELF file.
    is_translated: bool,
}

impl<'a> Located<'a> {
    /// A frame of which only the recorded address is known.
    fn new(raw: &'a RawFrame) -> Self {
        let address = match raw.place {
            Place::File(offset) => offset.0,
            Place::Kernel(at) | Place::Anonymous { address: at, .. } | Place::Unmapped(at) => at.0,
        };
        let address = address.saturating_sub(raw.is_return_address.into());
        let (is_named, is_lacking, is_translated) = (false, true, false);
        Self { raw, address, entry: None, scopes: Vec::new(), is_named, is_lacking, is_translated }
    }

    /// Whether `frame` agrees with the name that this has, if it has one.
    fn allows(&self, frame: &Frame) -> bool {
        let function = |scopes: &[Scope]| scopes.first().map(|scope| Arc::clone(&scope.function));
        !self.is_named || function(&self.scopes) == function(frame.scopes())
    }
}

impl<'a> Batch<'a> {
    fn new(object: Option<ObjectId>, ids: &[RawFrameId], recording: &'a Recording) -> Self {
        let object = object.map(|id| {
            let recorded = recording.object(id);
            let mut object = Object::new(recorded.path.to_string_lossy());
            object.build_id = recorded.build_id.clone();
            object
        });
        let places = ids.iter().map(|&id| Located::new(recording.frame(id))).collect();
        Self {
            object,
            places,
            further: Vec::new(),
            further_places: Vec::new(),
            gap: Some(Cause::Unmapped),
            has_probes: false,
            load_address: None,
        }
    }

    /// Names the frames from whichever file on this machine stands for the object.
    fn read_object(
        &mut self,
        id: ObjectId,
        recording: &Recording,
        sources: &Sources,
    ) -> Result<(), Error> {
        let object = recording.object(id);
        match object.kind {
            ObjectKind::Anonymous => self.gap = Some(Cause::Anonymous),
            ObjectKind::File | ObjectKind::Vdso => match sources.binary(object) {
                Ok(binary) if recording.is_other_build(id) => {
                    let path = binary.binary().path().to_owned();
                    self.gap = Some(Cause::NotFound(NotFound::Rebuilt(path)));
                }
                Ok(binary) => self.read_binary(&binary, |place| match place {
                    Place::File(offset) => binary.address_of(offset.0),
                    _ => None,
                })?,
                Err(why) => self.gap = Some(Cause::NotFound(why)),
            },
            ObjectKind::Kernel | ObjectKind::Module { .. } => {
                let kernel = sources.kernel(&recording.kernel)?;
                let image = match object.kind {
                    ObjectKind::Module { start } => {
                        start.and_then(|start| Some((sources.binary(object).ok()?, start.into())))
                    }
                    _ => kernel.vmlinux.clone(),
                };
                let Some((binary, slide)) = image else {
                    let table = kernel.kallsyms_for(object, &recording.kernel, &sources.finder);
                    self.read_kallsyms(table, recording);
                    self.load_address = kernel.load_address(object, &recording.kernel);
                    return Ok(());
                };
                self.read_binary(&binary, |place| match place {
                    Place::Kernel(address) => Some(slide.undo(address)),
                    _ => None,
                })?;
            }
        }
        Ok(())
    }

    fn read_binary(
        &mut self,
        symbolizer: &Symbolizer,
        elf_address: impl Fn(Place) -> Option<ElfAddress>,
    ) -> Result<(), Error> {
        self.object = self.object.take().map(|object| symbolizer.object(object.path));
        self.has_probes = symbolizer.has_probes();
        let lookup =
            |raw: &RawFrame| Some(Lookup::new(elf_address(raw.place)?, raw.is_return_address));
        let (places, mut lookups): (Vec<_>, Vec<_>) = (self.places.iter_mut())
            .filter_map(|place| lookup(place.raw).map(|lookup| (place, lookup)))
            .unzip();
        lookups.extend(self.further.iter().copied().map(Lookup::Instruction));
        let mut resolution = symbolizer.locate(&lookups).map_err(|error| Error::Unusable {
            path: symbolizer.binary().path().to_owned(),
            cause: error.to_string(),
        })?;
        self.gap = resolution.gap;
        self.further_places = resolution.places.split_off(places.len());
        for (place, found) in iter::zip(places, resolution.places) {
            place.address = found.address.0;
            place.is_translated = true;
            place.entry = found.entry.map(|entry| entry.0);
            place.scopes = found.scopes;
            place.is_named = found.is_named;
            place.is_lacking = !found.is_named || self.gap != Some(Cause::Stripped);
        }
        Ok(())
    }

    fn read_kallsyms(&mut self, kallsyms: Option<(&Symbols, Slide)>, recording: &Recording) {
        self.gap = Some(Cause::NoKernelSymbols);
        let Some((symbols, slide)) = kallsyms else { return };
        let symbol_at = |place: &Located<'_>| symbols.at(slide.undo(RuntimeAddress(place.address)));
        // Whether the table agrees with the input, where both name a frame.
        let agrees = |place: &Located<'_>| {
            Some(symbol_at(place)?.name == recording.symbol(place.raw.symbol?))
        };
        // Without the kernel's load address, only such names can show that the table is another boot's.
        let votes = self.places.iter().filter_map(agrees).map(|agrees| if agrees { 1 } else { -1 });
        if recording.kernel.relocation.is_none() && votes.sum::<i64>() < 0 {
            return;
        }

        let mut functions = FxHashMap::default();
        for place in &mut self.places {
            let Some(symbol) = symbol_at(place).filter(|_| agrees(place) != Some(false)) else {
                continue;
            };
            let describe = || Arc::new(Function::from_symbol(symbol.name));
            let function = functions.entry(symbol.start).or_insert_with(describe);
            place.scopes = vec![Scope::of(Arc::clone(function))];
            place.entry = Some(slide.apply(symbol.start));
            place.is_named = true;
            place.is_lacking = false;
        }
    }

    /// Replaces the addresses at which kernel code ran, since where the kernel was loaded is the
    /// secret of its address randomisation. Those that a binary has translated stay as they are.
    fn hide_kernel_layout(&mut self) {
        let has_run_address = |place: &&mut Located<'_>| !place.is_translated;
        let places = self.places.iter_mut().filter(has_run_address);
        let mut places = Vec::from_iter(places.filter(|place| kernel::holds(place.address)));
        let starts = places.iter().map(|place| place.entry.unwrap_or(place.address));
        let Some(lowest) = starts.min() else { return };
        let layout = Layout::new(self.load_address, RuntimeAddress(lowest));
        for place in &mut places {
            let code = RuntimeAddress(place.entry.unwrap_or(place.address));
            let slide = layout.slide_of(code);
            place.address = slide.undo(RuntimeAddress(place.address)).0;
            place.entry = place.entry.map(|entry| slide.undo(RuntimeAddress(entry)).0);
        }
    }

    /// Takes the input's names, inlined calls and lines where no file has given as much.
    fn name_from_input(&mut self, recording: &Recording) {
        let is_missing = matches!(self.gap, Some(Cause::NotFound(_)));
        let lacks_debug_info = matches!(self.gap, Some(Cause::Stripped | Cause::NoDebugInfo));
        let mut functions = FxHashMap::default();
        let mut function = |symbol: SymbolId| {
            let describe = || Arc::new(Function::from_symbol(recording.symbol(symbol)));
            Arc::clone(functions.entry(symbol).or_insert_with(describe))
        };
        let mut has_names = false;
        for place in &mut self.places {
            let printed = recording.printed_scopes(place.raw);
            let says_more = !place.is_named || lacks_debug_info && !printed.is_empty();
            let Some(symbol) = place.raw.symbol.filter(|_| says_more) else { continue };
            place.scopes = match place.raw.place {
                _ if !printed.is_empty() => printed
                    .iter()
                    .map(|it| printed_scope(it, function(it.symbol), recording))
                    .collect(),
                Place::Anonymous { .. } => scopes_of_name(recording.symbol(symbol)),
                _ => vec![Scope::of(function(symbol))],
            };
            place.is_named = true;
            place.is_lacking = is_missing;
            has_names = true;
        }
        if has_names && let Some(Cause::NotFound(why)) = &self.gap {
            self.gap = Some(Cause::NamedByInput(why.clone()));
        }
    }
}

fn printed_scope(printed: &PrintedScope, function: Arc<Function>, recording: &Recording) -> Scope {
    let location =
        printed.source.map(|(file, line)| Location::new(Some(recording.symbol(file).into()), line));
    Scope { function, location: location.unwrap_or_default() }
}
