//! Turns raw frames into frames with inline chains, one object at a time and on all cores.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use perf_ingest::{ObjectKind, Place, Recording, RuntimeAddress};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Error;
use super::gaps::Gap;
use super::kernel::Kallsyms;
use super::sources::Sources;
use stacks::{Frame, FrameId, Function, Object, Scope, Stacks};
use symbols::binary::{Binary, ElfAddress};
use symbols::warning::Cause;
use symbols::{probes, symbolize};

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
            let Located { address, entry, scopes, is_lacking } = place;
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
        Self { address, entry: None, scopes: Vec::new(), is_lacking: true }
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
            Ok(binary) => batch.read_binary(&binary, raw, sources, |place| match place {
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
                    batch.read_binary(&binary, raw, sources, locate)?;
                }
                None => batch.read_kallsyms(kernel.kallsyms_for(recorded.kind)),
            }
        }
    }
    Ok(batch)
}

impl Batch {
    fn read_binary(
        &mut self,
        binary: &Binary,
        raw: &[&RawFrame],
        sources: &Sources,
        locate: impl Fn(Place) -> Option<ElfAddress>,
    ) -> Result<(), Error> {
        if let Some(object) = &mut self.object {
            object.build_id = binary.build_id().map(<[u8]>::to_vec);
            object.found = Some(binary.path().to_owned());
        }
        let located: Vec<_> =
            raw.iter().map(|f| Some((locate(f.place)?, f.is_return_address))).collect();
        let distinct = |mut addresses: Vec<ElfAddress>| {
            addresses.sort_unstable();
            addresses.dedup();
            addresses
        };
        // A return address may belong to the next line or function. The byte before it cannot.
        let inside = |&(address, is_return): &(ElfAddress, bool)| address.minus(is_return.into());
        let lookups = distinct(located.iter().flatten().map(inside).collect());
        let returns = distinct(located.iter().flatten().filter(|at| at.1).map(|at| at.0).collect());
        let (chains, calls) = rayon::join(
            || {
                symbolize::try_chains(
                    binary,
                    &sources.finder,
                    sources.settings.pseudo_probes,
                    &lookups,
                )
            },
            || binary.calls_before(&returns),
        );
        let unusable = |cause| Error::Unusable { path: binary.path().to_owned(), cause };
        let chains = chains.map_err(|error| unusable(error.to_string()))?;
        self.has_probes = probes::are_in(binary);

        let index = |sorted: &[ElfAddress], address| sorted.partition_point(|&at| at < address);
        for (place, at) in iter::zip(&mut self.places, &located) {
            let Some(at @ &(address, is_return)) = at.as_ref() else { continue };
            place.address = if is_return { calls[index(&returns, address)] } else { address }.0;
            place.entry = binary.symbols().at(inside(at)).map(|symbol| symbol.start.0);
            place.scopes = chains.scopes[index(&lookups, inside(at))].clone();
        }

        self.gap = match symbolize::has_debug_info(binary) {
            _ if !chains.problems.is_empty() => Some(Cause::Damaged(chains.problems.join("; "))),
            true => None,
            // Nobody can get more for the vDSO than its exported names.
            false if binary.is_vdso() => None,
            false if binary.is_stripped() => Some(Cause::Stripped),
            false => Some(Cause::NoDebugInfo),
        };
        if self.gap == Some(Cause::Stripped) {
            self.places.iter_mut().for_each(|place| place.is_lacking = place.scopes.is_empty());
        }
        Ok(())
    }

    fn read_kallsyms(&mut self, kallsyms: Option<&Kallsyms>) {
        self.gap = Some(Cause::NoKernelSymbols);
        let Some(Kallsyms { symbols, slide }) = kallsyms else { return };
        let mut functions = FxHashMap::default();
        for place in &mut self.places {
            let Some(symbol) = symbols.at(slide.undo(RuntimeAddress(place.address))) else {
                continue;
            };
            let describe = || Arc::new(Function::from_symbol(symbol.name));
            let function = functions.entry(symbol.start).or_insert_with(describe);
            place.scopes = vec![Scope::of(Arc::clone(function))];
            place.entry = Some(slide.apply(symbol.start));
            place.is_lacking = false;
        }
    }

    /// Falls back on what perf called the functions, if the recording came through perf.
    fn name_the_rest(&mut self, raw: &[&RawFrame], recording: &Recording) {
        let is_missing = matches!(self.gap, Some(Cause::NotFound(_)));
        let mut functions = FxHashMap::default();
        for (place, frame) in iter::zip(&mut self.places, raw).filter(|(p, _)| p.scopes.is_empty())
        {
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
