//! Turns raw frames into frames with inline chains, one object at a time and on all cores.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use perf_ingest::{ObjectKind, Place, Recording, RuntimeAddress};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Error;
use super::gaps::Gap;
use super::kernel::Slide;
use super::sources::Sources;
use stacks::{Frame, FrameId, Function, Object, Scope, Stacks};
use symbols::{Cause, ElfAddress, Lookup, Symbolizer, binary::Symbols};

type RawFrame = perf_ingest::Frame;

pub(super) struct Resolved {
    /// For each raw frame that was asked for, its frame.
    pub(super) frames: Vec<Option<FrameId>>,
    pub(super) gaps: Vec<Gap>,
}

/// Adds a frame to `stacks` for each of `wanted`.
pub(super) fn frames(
    recording: &Recording,
    wanted: &[perf_ingest::FrameId],
    sources: &Sources,
    stacks: &mut Stacks,
) -> Result<Resolved, Error> {
    let mut by_object = BTreeMap::<_, Vec<_>>::new();
    for &id in wanted {
        by_object.entry(recording.frame(id).object).or_default().push(id);
    }
    let resolve = |(object, ids): (&Option<_>, &Vec<_>)| {
        let raw: Vec<_> = ids.iter().map(|&id| recording.frame(id)).collect();
        let mut batch =
            resolve_object(object.map(|id| recording.object(id)), &raw, recording, sources)?;
        batch.name_the_rest(&raw, recording);
        Ok(batch)
    };
    let batches: Vec<Batch> = by_object.par_iter().map(resolve).collect::<Result<_, Error>>()?;
    if sources.settings.pseudo_probes && !batches.iter().any(|batch| batch.has_probes) {
        return Err(Error::NoProbes);
    }

    let mut resolved = Resolved { frames: vec![None; recording.frames().len()], gaps: Vec::new() };
    for (ids, Batch { object, places, gap, .. }) in iter::zip(by_object.values(), batches) {
        let unknown = Arc::new(Function::unknown(object.as_ref()));
        let object = object.map(Arc::new);
        let mut lacking = Vec::new();
        for (raw, mut place) in iter::zip(ids, places) {
            if place.scopes.is_empty() {
                place.scopes.push(Scope::of(Arc::clone(&unknown)));
            }
            let Located { address, entry, scopes, is_lacking, .. } = place;
            let mut frame = Frame::new(object.clone(), Some(address), scopes);
            frame.entry = entry;
            let id = stacks.add_frame(frame);
            resolved.frames[raw.index()] = Some(id);
            lacking.extend(is_lacking.then_some(id));
        }
        let Some(cause) = gap else { continue };
        // One path may have been mapped as several objects.
        let object = object.map(|object| object.path.clone()).unwrap_or_default();
        match resolved.gaps.iter_mut().find(|gap| gap.object == object && gap.cause == cause) {
            Some(gap) => gap.frames.extend(lacking),
            None => resolved.gaps.push(Gap { object, cause, frames: lacking }),
        }
    }
    Ok(resolved)
}

/// The frames of one object.
struct Batch {
    object: Option<Object>,
    places: Vec<Located>,
    /// Why some of them lack something.
    gap: Option<Cause>,
    has_probes: bool,
}

struct Located {
    address: u64,
    entry: Option<u64>,
    scopes: Vec<Scope>,
    /// Whether `scopes` has a real name, and not a placeholder or nothing.
    is_named: bool,
    /// Whether the batch's gap applies to it.
    is_lacking: bool,
}

impl Located {
    /// A frame of which only the recorded address is known.
    fn raw(frame: &RawFrame) -> Self {
        let address = match frame.place {
            Place::File(offset) => offset.0,
            Place::Kernel(at) | Place::Anonymous { address: at, .. } | Place::Unmapped(at) => at.0,
        };
        let address = address.saturating_sub(frame.is_return_address.into());
        Self { address, entry: None, scopes: Vec::new(), is_named: false, is_lacking: true }
    }
}

fn resolve_object(
    recorded: Option<&perf_ingest::Object>,
    raw: &[&RawFrame],
    recording: &Recording,
    sources: &Sources,
) -> Result<Batch, Error> {
    let mut batch = Batch {
        object: recorded.map(|recorded| {
            let mut object = Object::new(recorded.path.to_string_lossy());
            object.build_id = recorded.build_id.clone();
            object
        }),
        places: raw.iter().map(|frame| Located::raw(frame)).collect(),
        gap: Some(Cause::Unmapped),
        has_probes: false,
    };
    let Some(recorded) = recorded else { return Ok(batch) };
    let in_kernel = |place| match place {
        Place::Kernel(address) => Some(address),
        _ => None,
    };
    match recorded.kind {
        ObjectKind::Anonymous => batch.gap = Some(Cause::Anonymous),
        ObjectKind::File | ObjectKind::Vdso => match sources.binary(recorded) {
            Ok(binary) => batch.read_binary(&binary, raw, |place| match place {
                Place::File(offset) => binary.address_of(offset.0),
                _ => None,
            })?,
            Err(why) => batch.gap = Some(Cause::NotFound(why)),
        },
        ObjectKind::Kernel | ObjectKind::Module { .. } => {
            let kernel = sources.kernel(&recording.kernel)?;
            let image = match recorded.kind {
                ObjectKind::Module { start } => {
                    start.and_then(|start| Some((sources.binary(recorded).ok()?, start.into())))
                }
                _ => kernel.vmlinux.clone(),
            };
            match image {
                Some((binary, slide)) => {
                    let locate = |place| in_kernel(place).map(|address| slide.undo(address));
                    batch.read_binary(&binary, raw, locate)?;
                }
                None => batch.read_kallsyms(kernel.kallsyms_for(recorded)),
            }
        }
    }
    Ok(batch)
}

impl Batch {
    fn read_binary(
        &mut self,
        symbolizer: &Symbolizer,
        raw: &[&RawFrame],
        locate: impl Fn(Place) -> Option<ElfAddress>,
    ) -> Result<(), Error> {
        self.object = self.object.take().map(|object| symbolizer.object(object.path));
        self.has_probes = symbolizer.has_probes();
        let (places, lookups): (Vec<_>, Vec<_>) = iter::zip(&mut self.places, raw)
            .filter_map(|(place, frame)| {
                Some((place, Lookup::new(locate(frame.place)?, frame.is_return_address)))
            })
            .unzip();
        let resolution = symbolizer.locate(&lookups).map_err(|error| Error::Unusable {
            path: symbolizer.binary().path().to_owned(),
            cause: error.to_string(),
        })?;
        self.gap = resolution.gap;
        for (place, found) in iter::zip(places, resolution.places) {
            *place = Located {
                address: found.address.0,
                entry: found.entry.map(|entry| entry.0),
                scopes: found.scopes,
                is_named: found.is_named,
                is_lacking: !found.is_named || self.gap != Some(Cause::Stripped),
            };
        }
        Ok(())
    }

    fn read_kallsyms(&mut self, kallsyms: Option<(&Symbols, Slide)>) {
        self.gap = Some(Cause::NoKernelSymbols);
        let Some((symbols, slide)) = kallsyms else { return };
        let mut functions = FxHashMap::default();
        for place in &mut self.places {
            let Some(symbol) = symbols.at(slide.undo(RuntimeAddress(place.address))) else {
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

    /// Falls back on what perf called the functions, if the recording came through perf.
    fn name_the_rest(&mut self, raw: &[&RawFrame], recording: &Recording) {
        let is_missing = matches!(self.gap, Some(Cause::NotFound(_)));
        let mut functions = FxHashMap::default();
        for (place, frame) in iter::zip(&mut self.places, raw).filter(|(p, _)| !p.is_named) {
            let Some(symbol) = frame.symbol else { continue };
            let describe = || Arc::new(Function::from_symbol(recording.symbol(symbol)));
            place.scopes =
                vec![Scope::of(Arc::clone(functions.entry(symbol).or_insert_with(describe)))];
            place.is_lacking = is_missing;
        }
        if let Some(Cause::NotFound(why)) = &self.gap
            && !functions.is_empty()
        {
            self.gap = Some(Cause::NamedByInput(why.clone()));
        }
    }
}
