//! Turns the ticks of V8's own sampler into stacks.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::ops::Range;

use callgrind_fmt::Event;
use indexmap::IndexMap;
use inlinegrind_text::parse_hex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Frame, FrameId, Function, Labels, Object, Scope, Stacks};

use super::callers::restore_skipped_callers;
use super::library::Library;
use super::log::{Log, Record, read_log, split};
use super::script::unescape;
use super::setbacks::Setbacks;
use crate::binary::Finder;
use crate::jit::code::Kind;
use crate::jit::lines::Verdict;
use crate::jit::{CodePlace, Error, GeneratedCode, Warning};

/// V8 keeps 255 frames of a tick.
const MAX_TICK_DEPTH: usize = 4096;

/// What V8 was doing, by the number that a tick gives it. It becomes the label `state`.
const STATES: [&str; 9] = [
    "js",
    "gc",
    "parser",
    "bytecode compiler",
    "compiler",
    "other",
    "external",
    "atomics wait",
    "idle",
];

/// Reads a log written with `--prof` as the event `Samples`, with time in at most `time_slices`
/// slices from the start of V8. `finder` names the native code.
///
/// `Deoptimizations`, `MegamorphicSites` and `NotOptimized` follow, if the log has any.
pub fn read_v8_ticks(
    reader: impl BufRead,
    finder: &Finder,
    time_slices: u32,
) -> Result<(Stacks, Vec<Warning>), Error> {
    let mut ticks = Ticks { stacks: Stacks::new(vec![Event::new("Samples")]), ..Ticks::default() };
    ticks.stacks.set_time_slices(time_slices)?;
    let mut setbacks = Setbacks::default();
    let generated = read_log(reader, |log, record| match record.kind {
        "shared-library" => Ok(ticks.shared_library(record.fields).into()),
        "new" => Ok(ticks.allocation(record.fields).into()),
        "tick" => {
            setbacks.note_long_functions(log);
            ticks.tick(log, record)
        }
        _ => Ok(setbacks.read(log, record)),
    })?;
    let setbacks = setbacks.into_stacks(&generated, time_slices)?;
    let (mut stacks, warnings) = ticks.into_stacks(generated, finder)?;
    if let Some(setbacks) = setbacks {
        stacks.merge(setbacks)?;
    }
    Ok((stacks, warnings))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Generated(CodePlace),
    /// An index among the libraries, and an offset in that file.
    Native(usize, u64),
    GarbageCollector,
    Unknown,
}

struct Tick {
    time: u64,
    state: &'static str,
    /// The innermost comes first.
    places: Vec<Place>,
}

#[derive(Default)]
struct Ticks {
    libraries: Vec<Library>,
    /// Indexes among the libraries, by the address that the first byte of the file would have.
    loaded: BTreeMap<u64, usize>,
    /// Where V8 reserved the addresses for all generated code.
    code_range: Option<u64>,
    frames: IndexMap<Place, FrameId, FxBuildHasher>,
    stacks: Stacks,
    total: u64,
    unknown: u64,
    without_address: u64,
    overflows: u64,
}

impl Ticks {
    /// `PATH,START,END,SLIDE`, once for each executable mapping of a file.
    fn shared_library(&mut self, fields: &str) -> Option<()> {
        let mut from_the_end = fields.rsplitn(4, ',').skip(1);
        let (end, start) = (parse_hex(from_the_end.next()?)?, parse_hex(from_the_end.next()?)?);
        let library =
            Library { path: unescape(from_the_end.next()?), code_end: end.checked_sub(start)? };
        self.loaded.insert(start, self.libraries.len());
        self.libraries.push(library);
        Some(())
    }

    /// `WHAT,ADDRESS,SIZE`
    fn allocation(&mut self, fields: &str) -> Option<()> {
        if let Some(["CodeRange", start, _]) = split(fields) {
            self.code_range = Some(parse_hex(start)?);
        }
        Some(())
    }

    fn tick(&mut self, log: &mut Log, record: Record<'_>) -> Result<Verdict, Error> {
        let Some(Tick { time, state, mut places }) = self.parse_tick(log, record.fields) else {
            return Ok(Verdict::Damaged);
        };
        if places.len() > MAX_TICK_DEPTH {
            let line = record.line;
            return Err(Error::TooDeep { line, what: "a tick", limit: MAX_TICK_DEPTH });
        }
        self.total += 1;
        if record.fields.starts_with("0x0,") {
            self.without_address += 1;
        } else if places[0] == Place::Unknown {
            self.unknown += 1;
        }
        // Interpreting a function is that function's own cost.
        if places.iter().any(|&place| is_kind(log, place, Kind::Bytecode)) {
            places.retain(|&place| !is_kind(log, place, Kind::BytecodeHandler));
        }
        if state == "gc" {
            // The collector is native code, which runs on behalf of whatever called into V8.
            let collector = places.iter().take_while(|it| !matches!(it, Place::Generated(_)));
            places.insert(collector.count(), Place::GarbageCollector);
        }
        let mut labels = Labels::default().with_pair("state", state);
        if let Some(tier) = low_tier(log, &places) {
            labels = labels.with_pair("tier", tier);
        }
        let stack: Vec<FrameId> = places.into_iter().rev().map(|place| self.frame(place)).collect();
        let stack = self.stacks.add_stack(&stack);
        let labels = self.stacks.add_labels(labels);
        self.stacks.add_row(stack, labels, Some(time), &[Some(1)])?;
        Ok(Verdict::Read)
    }

    /// `PC,TIME,IN_CALLBACK,CALLBACK,STATE[,overflow][,CALLER]...`
    fn parse_tick(&mut self, log: &mut Log, fields: &str) -> Option<Tick> {
        let [pc, time, in_callback, callback, rest] = split(fields)?;
        let time = log.time(time)?;
        let mut places = vec![self.place(log, parse_hex(pc)?, time)];
        if in_callback == "1" {
            places.push(self.place(log, parse_hex(callback)?, time));
        }
        let mut rest = rest.split(',');
        let state = STATES.get(rest.next()?.parse::<usize>().ok()?).unwrap_or(&"other");
        for caller in rest {
            match caller {
                "overflow" => self.overflows += 1,
                caller => places.push(self.caller(log, parse_hex(caller)?, time)),
            }
        }
        Some(Tick { time, state, places })
    }

    /// The frame for `place`. It has no name until the whole log has been read.
    fn frame(&mut self, place: Place) -> FrameId {
        let unnamed = || self.stacks.add_frame(Frame::new(None, None, Vec::new()));
        *self.frames.entry(place).or_insert_with(unnamed)
    }

    /// Generated machine code gives a return address. An interpreted caller gives the place of its
    /// call, and native code, which V8 does not unwind, the entry by which it was called.
    fn caller(&self, log: &Log, address: u64, time: u64) -> Place {
        match self.place(log, address, time) {
            exact @ Place::Native(..) => exact,
            exact if is_kind(log, exact, Kind::Bytecode) => exact,
            _ => self.place(log, address.saturating_sub(1), time),
        }
    }

    fn place(&self, log: &Log, address: u64, time: u64) -> Place {
        let generated = |address| log.generated.place_at(address, time).map(Place::Generated);
        let builtin =
            || generated(original_builtin(address, self.code_range?, log.builtins.as_ref()?)?);
        generated(address)
            .or_else(|| self.native(address))
            .or_else(builtin)
            .unwrap_or(Place::Unknown)
    }

    fn native(&self, address: u64) -> Option<Place> {
        let (start, &library) = self.loaded.range(..=address).next_back()?;
        let offset = address - start;
        (offset < self.libraries[library].code_end).then_some(Place::Native(library, offset))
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
        let count = self.without_address;
        warnings.extend((count > 0).then_some(Warning::TicksWithoutAddress { count, total }));

        let mut native = self.native_frames(finder, &mut warnings);
        let mut stacks = self.stacks;
        for (place, id) in self.frames {
            let named = match place {
                Place::Generated(place) => Some(generated.frame(place)),
                Place::GarbageCollector => {
                    let collector = Scope::of(Function::new(Function::GARBAGE_COLLECTOR));
                    Some(Frame::new(Some(Object::new(Object::V8).into()), None, vec![collector]))
                }
                _ => native.remove(&place),
            };
            if let Some(named) = named {
                stacks.frames_mut()[id.index()] = named;
            }
        }
        drop_repeated_entries(&mut stacks)?;
        restore_skipped_callers(&mut stacks)?;
        Ok((stacks, warnings))
    }

    /// The frames of all native places.
    fn native_frames(
        &self,
        finder: &Finder,
        warnings: &mut Vec<Warning>,
    ) -> FxHashMap<Place, Frame> {
        let mut wanted = BTreeMap::<usize, Vec<u64>>::new();
        for &place in self.frames.keys() {
            if let Place::Native(library, offset) = place {
                wanted.entry(library).or_default().push(offset);
            }
        }
        let mut frames = FxHashMap::default();
        for (library, offsets) in wanted {
            let found = self.libraries[library].frames(&offsets, finder, warnings);
            frames.extend(offsets.iter().map(|&offset| Place::Native(library, offset)).zip(found));
        }
        frames
    }
}

/// Names what ran the innermost function of a script, if that was not optimised code.
fn low_tier(log: &Log, places: &[Place]) -> Option<&'static str> {
    let mut code = places.iter().filter_map(|place| match place {
        Place::Generated(place) => Some(&log.generated.code[place.code]),
        _ => None,
    });
    let innermost = code.next()?;
    // The sampler may skip the caller of a builtin, unless that is one which works in its frame.
    let name = &innermost.function.name;
    let works_in_frame = name.starts_with("Builtin:") && name.contains("Baseline");
    match innermost.kind {
        Kind::Bytecode => Some("interpreter"),
        Kind::Baseline => Some("baseline"),
        _ => works_in_frame.then_some("baseline"),
    }
}

fn is_kind(log: &Log, place: Place, kind: Kind) -> bool {
    matches!(place, Place::Generated(place) if log.generated.code[place.code].kind == kind)
}

/// To shorten calls, V8 may run its builtins from a copy in the last pages of its code range, and
/// log only the originals. This maps an address in that copy back.
fn original_builtin(address: u64, code_range: u64, builtins: &Range<u64>) -> Option<u64> {
    const CODE_RANGE_SIZES: [u64; 3] = [128 << 20, 256 << 20, 512 << 20];
    const PAGE_SIZE: u64 = 256 << 10;
    let size = builtins.end - builtins.start;
    let offset = CODE_RANGE_SIZES.into_iter().find_map(|range_size| {
        let copy = code_range
            .checked_add(range_size)?
            .checked_sub(size.checked_next_multiple_of(PAGE_SIZE)?)?;
        address.checked_sub(copy).filter(|&offset| offset < size)
    })?;
    Some(builtins.start + offset)
}

/// Drops the entry of a native function that a tick gives above a place in that same function.
fn drop_repeated_entries(stacks: &mut Stacks) -> Result<(), Error> {
    let native_function = |frame: &Frame| {
        let is_native = frame.entry.is_none();
        is_native.then(|| frame.scopes()[0].function.clone())
    };
    let functions: Vec<_> = stacks.frames().iter().map(native_function).collect();
    stacks.rewrite_stacks(|stack| {
        if let [.., entry, leaf] = stack[..]
            && functions[leaf.index()].is_some()
            && functions[leaf.index()] == functions[entry.index()]
        {
            stack.remove(stack.len() - 2);
        }
    })?;
    Ok(())
}
