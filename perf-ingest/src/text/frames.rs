//! Turns the locations in `perf script` text into frames. Each distinct line is read once.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::line::{Location, decimal};
use super::program::Program;
use crate::cursor::text;
use crate::elf::Elf;
use crate::machine::{Machine, objects};
use crate::stack::{Built, Mode, Site, StackBuilder};
use crate::{
    Binaries, FileOffset, Frame, FrameId, ObjectId, ObjectKind, Place, Recording, RuntimeAddress,
};

/// The lines, or the chains, are forgotten at this size. Only junk call chains get that far.
const CACHE_BUDGET: usize = 32 << 20;

/// No file is this large, so a number from here up is an address.
const LARGEST_OFFSET: u64 = 1 << 36;

/// A location that has been seen.
struct Known {
    address: u64,
    symbol_offset: Option<u64>,
    mode: Mode,
    is_inlined: bool,
    /// `None` if the line has no more than an address.
    frame: Option<Frame>,
    /// The frame as an exact address, and as a return address.
    ids: [Option<FrameId>; 2],
}

/// What locations are read against.
pub(super) struct Context<'a> {
    pub(super) recording: &'a mut Recording,
    pub(super) machine: &'a mut Machine,
    pub(super) pid: i32,
}

pub(super) struct Frames<'a> {
    binaries: &'a dyn Binaries,
    programs: BTreeMap<ObjectId, Option<Program>>,
    /// What each process adds to the ELF addresses of an object.
    load_biases: FxHashMap<(i32, ObjectId), u64>,
    known: IndexMap<Box<[u8]>, Known, FxBuildHasher>,
    known_size: usize,
    /// The stack and the number of lines of whole call chains, by their text.
    chains: FxHashMap<Box<[u8]>, (Built, usize)>,
    chains_size: usize,
    /// The locations of the sample that is being read, innermost first.
    chain: Vec<usize>,
    names_objects: bool,
    callers_are_one_less: bool,
    builder: StackBuilder,
}

impl<'a> Frames<'a> {
    pub(super) fn new(binaries: &'a dyn Binaries) -> Self {
        Self {
            binaries,
            programs: BTreeMap::new(),
            load_biases: FxHashMap::default(),
            known: IndexMap::default(),
            known_size: 0,
            chains: FxHashMap::default(),
            chains_size: 0,
            chain: Vec::new(),
            names_objects: false,
            callers_are_one_less: false,
            builder: StackBuilder::default(),
        }
    }

    pub(super) fn depth(&self) -> usize {
        self.chain.len()
    }

    /// Adds the next location outwards, if that very line has been seen.
    #[inline]
    pub(super) fn push_known(&mut self, line: &[u8]) -> bool {
        self.known.get_index_of(line).map(|index| self.chain.push(index)).is_some()
    }

    /// Adds the next location outwards. Gives false if `line` is not one.
    pub(super) fn push_caller(&mut self, line: &[u8], context: &mut Context<'_>) -> bool {
        self.push_known(line)
            || Location::parse(line)
                .map(|location| self.learn(line, &location, true, context))
                .is_some()
    }

    /// Adds the one location of a sample without a call chain.
    pub(super) fn push_leaf(&mut self, text: &[u8], context: &mut Context<'_>) {
        // No line of a chain has a newline. The same address can differ from process to process.
        let key = [b"\n", &context.pid.to_ne_bytes()[..], text].concat();
        // Without an object, its meaning changes with the mappings.
        let is_settled = text.trim_ascii_end().ends_with(b")");
        if !(is_settled && self.push_known(&key))
            && let Some(location) = Location::parse(text)
        {
            self.learn(&key, &location, false, context);
        }
    }

    /// Whether the text says which object each location is in.
    pub(super) fn names_objects(&self) -> bool {
        self.names_objects
    }

    fn learn(
        &mut self,
        key: &[u8],
        location: &Location<'_>,
        in_chain: bool,
        context: &mut Context<'_>,
    ) {
        self.names_objects |= location.object.is_some();
        let frame = self.frame(location, in_chain, context);
        let in_kernel = match frame.and_then(|frame| frame.object) {
            Some(id) => matches!(
                context.recording.object(id).kind,
                ObjectKind::Kernel | ObjectKind::Module { .. }
            ),
            None => is_kernel_address(location.address),
        };
        let Location { address, symbol_offset, is_inlined, .. } = *location;
        let mode = if in_kernel { Mode::Kernel } else { Mode::User };
        let known = Known { address, symbol_offset, mode, is_inlined, frame, ids: [None; 2] };
        self.known_size += key.len() + size_of::<Known>();
        self.chain.push(self.known.insert_full(key.into(), known).0);
    }

    #[inline]
    pub(super) fn known_chain(&self, text: &[u8]) -> Option<(Built, usize)> {
        self.chains.get(text).copied()
    }

    /// Whether the chain so far would give the same stack if it came again. A line without its
    /// object may find one later.
    pub(super) fn is_settled(&self) -> bool {
        self.known_size <= CACHE_BUDGET
            && self.chain.iter().all(|&index| !self.known[index].is_inlined)
    }

    pub(super) fn remember_chain(&mut self, text: &[u8], built: Built, lines: usize) {
        if self.chains_size > CACHE_BUDGET {
            (self.chains, self.chains_size) = Default::default();
        }
        self.chains_size += text.len();
        self.chains.insert(text.into(), (built, lines));
    }

    /// Ends the sample.
    pub(super) fn finish(&mut self, recording: &mut Recording) -> Built {
        let mut inner: Option<Site> = None;
        for position in 0..self.chain.len() {
            let index = self.chain[position];
            let Known { address, mode, is_inlined, .. } = self.known[index];
            if is_inlined {
                // The line of the real function follows, unless perf took that for inlined too.
                let outer = self.chain.get(position + 1).map(|&outer| self.known[outer].address);
                if outer == Some(address) {
                    continue;
                }
                self.find_object(index);
            }
            // What looks like the kernel in the middle of a user's chain is junk.
            let mode = inner.filter(|inner| inner.mode == Mode::User).map_or(mode, |_| Mode::User);
            let site = Site {
                address,
                mode,
                is_return_address: inner.is_some_and(|inner| inner.mode == mode),
            };
            let frame = self.frame_id(index, site.is_return_address, recording);
            self.builder.push(recording, site, frame);
            inner = Some(site);
        }
        self.discard();
        self.builder.finish(recording)
    }

    pub(super) fn discard(&mut self) {
        self.chain.clear();
        if self.known_size > CACHE_BUDGET {
            (self.known, self.known_size, self.chains, self.chains_size) = Default::default();
        }
    }

    #[inline]
    fn frame_id(
        &mut self,
        index: usize,
        is_return_address: bool,
        recording: &mut Recording,
    ) -> Option<FrameId> {
        let slot = usize::from(is_return_address);
        if self.known[index].ids[slot].is_none() {
            let mut frame = Frame { is_return_address, ..self.known[index].frame? };
            if let (true, Some(object), Place::File(offset)) =
                (is_return_address, frame.object, frame.place)
            {
                frame.place = Place::File(self.return_address(object, offset));
            }
            self.known[index].ids[slot] = Some(recording.intern_frame(frame));
        }
        self.known[index].ids[slot]
    }

    /// A direct call shows which way perf wrote the callers. Other calls follow the last that did.
    fn return_address(&mut self, object: ObjectId, FileOffset(offset): FileOffset) -> FileOffset {
        let next = offset.saturating_add(1);
        if let Some(Some(program)) = self.programs.get(&object) {
            if program.call_ends_at(offset) {
                self.callers_are_one_less = false;
            } else if program.call_ends_at(next) {
                self.callers_are_one_less = true;
            }
        }
        FileOffset(if self.callers_are_one_less { next } else { offset })
    }

    /// Gives a line that says `(inlined)` in place of its object the only one that it fits.
    fn find_object(&mut self, index: usize) {
        let known = &mut self.known[index];
        let Some(frame) = known.frame.as_mut().filter(|frame| frame.object.is_none()) else {
            return;
        };
        let mut fitting = self.programs.iter().filter_map(|(&object, program)| {
            let program = program.as_ref()?;
            let start = program.elf.address_of(known.address)?.checked_sub(known.symbol_offset?)?;
            program.has_function_at(start).then_some(object)
        });
        if let (Some(object), None) = (fitting.next(), fitting.next()) {
            (frame.object, frame.place) = (Some(object), Place::File(FileOffset(known.address)));
            known.ids = [None; 2];
        }
    }

    fn frame(
        &mut self,
        location: &Location<'_>,
        in_chain: bool,
        context: &mut Context<'_>,
    ) -> Option<Frame> {
        let Context { recording, machine, pid } = context;
        let address = RuntimeAddress(location.address);
        let symbol = location.symbol.map(|name| recording.intern_symbol(&text(name)));
        let named = Frame { symbol, ..Frame::unmapped(address.0) };
        let mapped = machine
            .resolver(recording, *pid, Mode::User)
            .frame(recording, Site::exact(address.0, Mode::User));
        let mapped = mapped.map(|id| Frame { symbol, ..*recording.frame(id) });
        let Some(name) = location.object else {
            return mapped.filter(|_| !in_chain).or(symbol.map(|_| named));
        };

        let kind = objects::kind_of(name, is_kernel_address(address.0));
        let object = machine.objects.intern(recording, name, kind, None, None);
        let place = match kind {
            ObjectKind::Kernel | ObjectKind::Module { .. } => {
                is_kernel_address(address.0).then_some(Place::Kernel(address))
            }
            ObjectKind::Anonymous => {
                Some(Place::Anonymous { pid: perf_map_pid(name).unwrap_or(*pid), address })
            }
            ObjectKind::File | ObjectKind::Vdso => {
                let load = || Program::new(Elf::new(self.binaries.elf(recording.object(object))?)?);
                let program = self.programs.entry(object).or_insert_with(load).as_ref();
                let mapped =
                    mapped.filter(|frame| frame.object == Some(object)).map(|frame| frame.place);
                let bias = self.load_biases.entry((*pid, object)).or_default();
                if in_chain && is_offset(location, program) {
                    Some(Place::File(FileOffset(address.0)))
                } else {
                    mapped.or_else(|| place_by_symbol(location, program?, bias))
                }
            }
        };
        Some(Frame { object: Some(object), place: place.unwrap_or(named.place), ..named })
    }
}

fn is_kernel_address(address: u64) -> bool {
    address >> 48 == 0xffff
}

fn perf_map_pid(name: &[u8]) -> Option<i32> {
    decimal(name.strip_suffix(b".map")?.rsplit_once_str("-")?.1)
}

/// Whether the number in a call chain is a file offset.
fn is_offset(location: &Location<'_>, program: Option<&Program>) -> bool {
    let number = location.address;
    // Only a program that is loaded at a fixed, low address leaves any doubt.
    let fixed = program.filter(|program| !program.is_relocatable);
    match fixed.filter(|program| program.elf.offset_of(number).is_some()) {
        None => number < LARGEST_OFFSET,
        Some(program) => program.elf.address_of(number).is_some_and(|address| {
            location
                .symbol_offset
                .is_none_or(|offset| program.has_function_at(address.wrapping_sub(offset)))
        }),
    }
}

/// Places a runtime address without knowing the mappings, by finding its function in the file.
/// `bias` is what the last such address was above its ELF address, or zero.
fn place_by_symbol(location: &Location<'_>, program: &Program, bias: &mut u64) -> Option<Place> {
    if program.is_relocatable
        && let Some((name, offset)) = location.symbol.zip(location.symbol_offset)
        && let start = location.address.wrapping_sub(offset)
        && !program.has_function_at(start.wrapping_sub(*bias))
        && let Some(elf_start) = program.function_loaded_at(start, name)
    {
        *bias = start.wrapping_sub(elf_start);
    }
    let offset = program.elf.offset_of(location.address.wrapping_sub(*bias))?;
    Some(Place::File(FileOffset(offset)))
}
