//! Turns the call chains of `perf script` text into stacks. Each distinct line is read once.
//!
//! perf prints a line for each inlined function and then one for the real function, all with the
//! same address. Such a group of lines is one frame.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::line::{Location, SourceLine};
use super::places::{Context, Placed, Places, is_kernel_address};
use crate::cursor::text;
use crate::stack::{Built, Mode, Site, StackBuilder};
use crate::{Binaries, FrameId, ObjectKind, Place, PrintedScope, RawFrame, Recording, SymbolId};

/// The lines, or the chains, are forgotten at this size. Only junk call chains get that far.
const CACHE_BUDGET: usize = 32 << 20;

/// How many samples try again to place a line in its binary, before it is given up.
const PLACING_ATTEMPTS: u8 = 16;

/// A location that has been seen.
struct Known {
    address: u64,
    mode: Mode,
    is_inlined: bool,
    /// `None` if the line has no more than an address.
    frame: Option<RawFrame>,
    /// How often to try again to find the frame's place or object. It is 0 once they are found.
    attempts: u8,
    /// The frame as an exact address, and as a return address.
    ids: [Option<FrameId>; 2],
}

/// A line of the call chain that is being read.
#[derive(Clone, Copy)]
struct Entry {
    /// Its index in [`Frames::known`].
    known: usize,
    is_inlined: bool,
    /// The file and the line that `-F srcline` printed under it.
    source: Option<(SymbolId, u32)>,
}

pub(super) struct Frames<'a> {
    pub(super) places: Places<'a>,
    known: IndexMap<Box<[u8]>, Known, FxBuildHasher>,
    known_size: usize,
    /// The stack and the number of lines of whole call chains, by their text.
    chains: FxHashMap<Box<[u8]>, (Built, usize)>,
    chains_size: usize,
    /// The lines of the sample that is being read, innermost first.
    chain: Vec<Entry>,
    /// Whether the last chain would give the same stack if it came again.
    was_settled: bool,
    names_objects: bool,
    builder: StackBuilder,
}

impl<'a> Frames<'a> {
    pub(super) fn new(binaries: &'a dyn Binaries) -> Self {
        Self {
            places: Places::new(binaries),
            known: IndexMap::default(),
            known_size: 0,
            chains: FxHashMap::default(),
            chains_size: 0,
            chain: Vec::new(),
            was_settled: false,
            names_objects: false,
            builder: StackBuilder::default(),
        }
    }

    pub(super) fn depth(&self) -> usize {
        self.chain.len()
    }

    /// Whether the text says which object each location is in.
    pub(super) fn names_objects(&self) -> bool {
        self.names_objects
    }

    /// Adds the next location outwards, if that very line has been seen.
    #[inline]
    pub(super) fn push_known(&mut self, line: &[u8]) -> bool {
        let Some((index, _, known)) = self.known.get_full(line) else { return false };
        self.chain.push(Entry { known: index, is_inlined: known.is_inlined, source: None });
        true
    }

    /// Adds the next location outwards, which was parsed from `line`.
    pub(super) fn push_caller(
        &mut self,
        line: &[u8],
        location: &Location<'_>,
        context: &mut Context<'_>,
    ) {
        if !self.push_known(line) {
            let placed = self.places.place(location, true, context);
            // Only a real function needs its object, which is known at the end of the chain.
            let lacks_object = location.object.is_none() && location.symbol_offset.is_some();
            let attempts = if placed.is_provisional || lacks_object { PLACING_ATTEMPTS } else { 0 };
            self.learn(line, location, placed.frame, attempts, context.recording);
        }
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
            let placed = self.places.place(&location, false, context);
            self.learn(&key, &location, placed.frame, 0, context.recording);
        }
    }

    /// Applies a line of `-F srcline` to the location above it.
    pub(super) fn add_source(&mut self, line: &SourceLine<'_>, recording: &mut Recording) {
        if let Some(entry) = self.chain.last_mut() {
            entry.is_inlined |= line.is_inlined;
            entry.source =
                line.place.map(|(file, number)| (recording.intern_symbol(&text(file)), number));
        }
    }

    fn learn(
        &mut self,
        key: &[u8],
        location: &Location<'_>,
        frame: Option<RawFrame>,
        attempts: u8,
        recording: &Recording,
    ) {
        self.names_objects |= location.object.is_some();
        let Location { address, is_inlined, .. } = *location;
        let in_kernel = match frame.and_then(|frame| frame.object) {
            Some(id) => {
                matches!(recording.object(id).kind, ObjectKind::Kernel | ObjectKind::Module { .. })
            }
            None => is_kernel_address(address),
        };
        let mode = if in_kernel { Mode::Kernel } else { Mode::User };
        let known = Known { address, mode, is_inlined, frame, attempts, ids: [None; 2] };
        self.known_size += key.len() + size_of::<Known>();
        let (index, _) = self.known.insert_full(key.into(), known);
        self.chain.push(Entry { known: index, is_inlined, source: None });
    }

    /// The stack of a whole call chain that has come before, and its number of lines.
    #[inline]
    pub(super) fn known_chain(&self, text: &[u8]) -> Option<(Built, usize)> {
        self.chains.get(text).copied()
    }

    /// Remembers the stack that [`Frames::finish`] has just made of `text`.
    pub(super) fn remember_chain(&mut self, text: &[u8], built: Built, lines: usize) {
        if self.chains_size > CACHE_BUDGET {
            (self.chains, self.chains_size) = Default::default();
        }
        if self.was_settled {
            self.chains_size += text.len();
            self.chains.insert(text.into(), (built, lines));
        }
    }

    /// Ends the sample, and makes a stack of its lines.
    pub(super) fn finish(&mut self, context: &mut Context<'_>) -> Built {
        self.was_settled = true;
        let chain = std::mem::take(&mut self.chain);
        let mut inner: Option<Site> = None;
        let mut rest = &chain[..];
        while !rest.is_empty() {
            let group;
            (group, rest) = rest.split_at(self.group_size(rest));
            let real = group[group.len() - 1];
            if self.known[real.known].attempts > 0 {
                self.place_again(real, context);
            }
            let Known { address, mode, .. } = self.known[real.known];
            // What looks like the kernel in the middle of a user's chain is junk.
            let mode = inner.filter(|inner| inner.mode == Mode::User).map_or(mode, |_| Mode::User);
            let is_return_address = inner.is_some_and(|inner| inner.mode == mode);
            let site = Site { address, mode, is_return_address };
            let mut frame = self.frame_id(real.known, is_return_address, context.recording);
            if group.len() > 1 || real.source.is_some() {
                frame = frame.map(|frame| self.with_scopes(frame, group, context.recording));
            }
            self.builder.push(context.recording, site, frame);
            inner = Some(site);
        }
        self.chain = chain;
        self.discard();
        self.builder.finish(context.recording)
    }

    /// Ends the sample without a stack.
    pub(super) fn discard(&mut self) {
        self.chain.clear();
        if self.known_size > CACHE_BUDGET {
            (self.known, self.known_size, self.chains, self.chains_size) = Default::default();
        }
    }

    /// How many of the first `entries` are one frame. The last of them is the real function, even
    /// if perf took that for inlined too.
    #[inline]
    fn group_size(&self, entries: &[Entry]) -> usize {
        let address = |entry: &Entry| self.known[entry.known].address;
        let is_joined =
            |pair: &&[Entry]| pair[0].is_inlined && address(&pair[0]) == address(&pair[1]);
        1 + entries.windows(2).take_while(is_joined).count()
    }

    /// Tries again with a line that lacks its place or its object. The lines that have come since
    /// may have shown which binaries there are, and where they were loaded.
    fn place_again(&mut self, entry: Entry, context: &mut Context<'_>) {
        let Some((line, known)) = self.known.get_index_mut(entry.known) else { return };
        let (Some(location), Some(frame)) = (Location::parse(line), known.frame) else {
            known.attempts = 0;
            return;
        };
        let placed = if location.object.is_some() {
            self.places.place(&location, true, context)
        } else if entry.is_inlined && frame.object.is_none() {
            let found = self.places.find_object(&location, context.pid);
            let frame =
                found.map(|(object, place)| RawFrame { object: Some(object), place, ..frame });
            Placed { frame, is_provisional: found.is_none() }
        } else {
            Placed { frame: None, is_provisional: false }
        };
        known.frame = placed.frame.or(known.frame);
        known.ids = [None; 2];
        known.attempts = if placed.is_provisional { known.attempts - 1 } else { 0 };
        self.was_settled &= known.attempts == 0;
    }

    #[inline]
    fn frame_id(
        &mut self,
        index: usize,
        is_return_address: bool,
        recording: &mut Recording,
    ) -> Option<FrameId> {
        let known = &mut self.known[index];
        let id = &mut known.ids[usize::from(is_return_address)];
        if id.is_none() {
            let mut frame = RawFrame { is_return_address, ..known.frame? };
            if let (true, Some(object), Place::File(offset)) =
                (is_return_address, frame.object, frame.place)
            {
                frame.place = Place::File(self.places.return_address(object, offset));
            }
            *id = Some(recording.intern_frame(frame));
        }
        *id
    }

    /// Returns `frame` with the functions and the source lines that `group` names.
    fn with_scopes(&self, frame: FrameId, group: &[Entry], recording: &mut Recording) -> FrameId {
        let scope = |entry: &Entry| {
            let symbol = self.known[entry.known].frame?.symbol?;
            Some(PrintedScope { symbol, source: entry.source })
        };
        // Without the real function's name, an inlined one would seem to be the real one.
        if group.last().and_then(scope).is_none() {
            return frame;
        }
        let scopes: Vec<PrintedScope> = group.iter().rev().filter_map(scope).collect();
        let printed = Some(recording.intern_printed(&scopes));
        recording.intern_frame(RawFrame { printed, ..*recording.frame(frame) })
    }
}
