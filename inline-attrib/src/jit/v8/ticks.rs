//! Turns the ticks of V8's own sampler into stacks.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;

use callgrind_fmt::Event;
use indexmap::{IndexMap, IndexSet};
use object::{Object as _, ObjectSegment};
use rustc_hash::FxBuildHasher;

use super::script::unescape;
use super::{Log, read_log, split};
use crate::binary::{Binary, Finder};
use crate::jit::code::Kind;
use crate::jit::{CodePlace, Error, GeneratedCode, Warning, address};
use crate::stacks::{Frame, FrameId, Object, Stacks};
use crate::symbolize;

/// V8 keeps 255 frames of a tick.
const MAX_TICK_DEPTH: usize = 4096;

/// Reads a log written with `--prof` as one event, `Samples`. `finder` names the native code.
pub fn read_v8_ticks(
    reader: impl BufRead,
    finder: &Finder,
) -> Result<(Stacks, Vec<Warning>), Error> {
    let mut ticks = Ticks::default();
    let generated = read_log(reader, |log, record| match record {
        ("shared-library", fields) => ticks.shared_library(fields),
        ("tick", fields) => ticks.tick(log, fields),
        _ => Some(()),
    })?;
    ticks.into_stacks(generated, finder)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Generated(CodePlace),
    /// An index among the libraries, and an offset in that file.
    Native(usize, u64),
    Unknown,
}

/// The executable or a shared library.
struct Library {
    path: String,
    /// The offset in the file at which its mapped code ends.
    code_end: u64,
}

#[derive(Default)]
struct Ticks {
    libraries: Vec<Library>,
    /// Indexes among the libraries, by the address that the first byte of the file would have.
    loaded: BTreeMap<u64, usize>,
    places: IndexSet<Place, FxBuildHasher>,
    /// Indexes among the places, outermost first, with the number of ticks.
    stacks: IndexMap<Vec<usize>, i64, FxBuildHasher>,
    total: u64,
    unknown: u64,
    overflows: u64,
}

impl Ticks {
    /// `PATH,START,END,SLIDE`, once for each executable mapping of a file.
    fn shared_library(&mut self, fields: &str) -> Option<()> {
        let mut from_the_end = fields.rsplitn(4, ',').skip(1);
        let (end, start) = (address(from_the_end.next()?)?, address(from_the_end.next()?)?);
        let library =
            Library { path: unescape(from_the_end.next()?), code_end: end.checked_sub(start)? };
        self.loaded.insert(start, self.libraries.len());
        self.libraries.push(library);
        Some(())
    }

    /// `PC,TIME,IN_CALLBACK,CALLBACK,STATE[,overflow][,CALLER]...`
    fn tick(&mut self, log: &mut Log, fields: &str) -> Option<()> {
        let [pc, time, in_callback, callback, rest] = split(fields)?;
        let time = log.time(time)?;
        let generated = &log.generated;
        // V8 does not unwind native code: of a callback it knows the entry, and nothing in between.
        let leaf = address(if in_callback == "1" { callback } else { pc })?;
        let mut places = vec![self.place(generated, leaf, time)];
        for caller in rest.split(',').skip(1) {
            match caller {
                "overflow" => self.overflows += 1,
                _ if places.len() == MAX_TICK_DEPTH => return None,
                caller => places.push(self.caller(generated, address(caller)?, time)),
            }
        }
        self.total += 1;
        self.unknown += u64::from(places[0] == Place::Unknown);
        // Interpreting a function is that function's own cost.
        if places.iter().any(|&place| is_kind(generated, place, Kind::Bytecode)) {
            places.retain(|&place| !is_kind(generated, place, Kind::BytecodeHandler));
        }
        let stack = places.into_iter().rev().map(|place| self.places.insert_full(place).0);
        *self.stacks.entry(stack.collect()).or_default() += 1;
        Some(())
    }

    /// An interpreted caller gives the place of its call, and any other a return address.
    fn caller(&self, generated: &GeneratedCode, address: u64, time: u64) -> Place {
        match self.place(generated, address, time) {
            exact if is_kind(generated, exact, Kind::Bytecode) => exact,
            _ => self.place(generated, address.saturating_sub(1), time),
        }
    }

    fn place(&self, generated: &GeneratedCode, address: u64, time: u64) -> Place {
        let native = || {
            let (start, &library) = self.loaded.range(..=address).next_back()?;
            let offset = address - start;
            (offset < self.libraries[library].code_end).then_some(Place::Native(library, offset))
        };
        generated
            .place_at(address, time)
            .map(Place::Generated)
            .or_else(native)
            .unwrap_or(Place::Unknown)
    }

    fn into_stacks(
        self,
        mut generated: GeneratedCode,
        finder: &Finder,
    ) -> Result<(Stacks, Vec<Warning>), Error> {
        if self.total == 0 {
            return Err(Error::NoTicks);
        }
        let mut warnings = std::mem::take(&mut generated.warnings);
        let (count, total) = (self.unknown, self.total);
        warnings.extend((self.overflows > 0).then_some(Warning::DroppedTicks(self.overflows)));
        warnings.extend((count > 0).then_some(Warning::UnknownTicks { count, total }));

        let mut native = self.native_frames(finder, &mut warnings);
        let mut stacks = Stacks::new(vec![Event::new("Samples")]);
        let frames = self.places.iter().map(|&place| match place {
            Place::Generated(place) => Some(generated.frame(place)),
            Place::Native(library, offset) => native.remove(&(library, offset)),
            Place::Unknown => None,
        });
        let frames =
            frames.map(|frame| frame.unwrap_or_else(|| Frame::new(None, None, Vec::new())));
        let ids: Vec<FrameId> = frames.map(|frame| stacks.add_frame(frame)).collect();
        for (stack, &count) in &self.stacks {
            let stack: Vec<FrameId> = stack.iter().map(|&place| ids[place]).collect();
            stacks.add(&stack, &[Some(count)])?;
        }
        Ok((stacks, warnings))
    }

    /// The frames of all native places, by library and offset.
    fn native_frames(
        &self,
        finder: &Finder,
        warnings: &mut Vec<Warning>,
    ) -> BTreeMap<(usize, u64), Frame> {
        let mut wanted = BTreeMap::<usize, Vec<u64>>::new();
        for &place in &self.places {
            if let Place::Native(library, offset) = place {
                wanted.entry(library).or_default().push(offset);
            }
        }
        let mut frames = BTreeMap::new();
        for (index, offsets) in wanted {
            let library = &self.libraries[index];
            let object = Arc::new(Object::new(&library.path));
            let unnamed = Frame::new(Some(object), None, Vec::new());
            frames.extend(offsets.iter().map(|&offset| ((index, offset), unnamed.clone())));
            match library.frames(&offsets, finder) {
                Ok(named) => {
                    frames.extend(named.into_iter().map(|(offset, frame)| ((index, offset), frame)))
                }
                Err(cause) => {
                    warnings.push(Warning::UnnamedLibrary { path: library.path.clone(), cause })
                }
            }
        }
        frames
    }
}

fn is_kind(generated: &GeneratedCode, place: Place, kind: Kind) -> bool {
    matches!(place, Place::Generated(place) if generated.code[place.code].kind == kind)
}

impl Library {
    /// The frame for each of `offsets` that the file loads, or why the file cannot be used.
    fn frames(&self, offsets: &[u64], finder: &Finder) -> Result<Vec<(u64, Frame)>, String> {
        let binary = finder.find(Path::new(&self.path), None).map_err(|error| error.to_string())?;
        if !self.could_be(&binary) {
            return Err("the file has changed since the log was written".to_owned());
        }
        let mut object = Object::new(&self.path);
        object.build_id = binary.build_id().map(Vec::from);
        object.found = Some(binary.path().to_owned());
        let object = Arc::new(object);

        let loaded =
            offsets.iter().filter_map(|&offset| Some((binary.address_of(offset)?, offset)));
        let (addresses, offsets): (Vec<_>, Vec<_>) =
            loaded.collect::<BTreeMap<_, _>>().into_iter().unzip();
        let chains = symbolize::chains(&binary, finder, &addresses).scopes;
        let frames = addresses.iter().zip(chains);
        let frames = frames
            .map(|(address, scopes)| Frame::new(Some(object.clone()), Some(address.0), scopes));
        Ok(offsets.into_iter().zip(frames).collect())
    }

    /// The log has no build ids, but another build seldom has a segment ending on the same page.
    fn could_be(&self, binary: &Binary) -> bool {
        const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];
        binary.elf().parse().segments().any(|segment| {
            let (offset, size) = segment.file_range();
            let page_end = |page| offset.saturating_add(size).checked_next_multiple_of(page);
            PAGE_SIZES.map(page_end).contains(&Some(self.code_end))
        })
    }
}
