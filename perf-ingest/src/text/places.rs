//! Works out what the addresses in `perf script` text mean.
//!
//! In the call chains of perf 6.1 they are file offsets. Elsewhere, and everywhere from perf 6.12,
//! they are runtime addresses. Callers are return addresses, but one less if perf unwound the stack.
//!
//! Text rarely has build ids, so the binary at a printed path may be another build. An address is
//! placed in it only where its symbols do not contradict the printed name.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::line::{Location, decimal};
use super::program::{Program, Verdict};
use crate::cursor::text;
use crate::elf::Elf;
use crate::machine::{Machine, objects};
use crate::stack::{Mode, Site};
use crate::{
    Binaries, FileOffset, ObjectId, ObjectKind, Place, RawFrame, Recording, RuntimeAddress, Warning,
};

/// No file is this large, so a number from here up is an address.
const LARGEST_OFFSET: u64 = 1 << 36;

/// A binary is another build unless it agrees with this many locations for each that it contradicts.
const AGREEMENTS_PER_CONTRADICTION: u64 = 10;

/// What locations are read against.
pub(super) struct Context<'a> {
    pub(super) recording: &'a mut Recording,
    pub(super) machine: &'a mut Machine,
    pub(super) pid: i32,
}

/// What could be made of one location.
pub(super) struct Placed {
    /// `None` if the line has no more than an address.
    pub(super) frame: Option<RawFrame>,
    /// Whether later lines may yet show where its binary was loaded.
    pub(super) is_provisional: bool,
}

/// The binary that was found for an object, and how well it fits the text so far.
struct Candidate {
    program: Program,
    /// Whether it was found by build id, which leaves nothing to check.
    is_identified: bool,
    /// What each process adds to its ELF addresses, and the last such bias that was learnt.
    biases: FxHashMap<i32, u64>,
    last_bias: u64,
    agreements: u64,
    contradictions: u64,
}

pub(super) struct Places<'a> {
    binaries: &'a dyn Binaries,
    candidates: BTreeMap<ObjectId, Option<Candidate>>,
    callers_are_one_less: bool,
    /// Whether a runtime address could not be placed because its line lacks the field `symoff`.
    lacks_offsets: bool,
}

impl<'a> Places<'a> {
    pub(super) fn new(binaries: &'a dyn Binaries) -> Self {
        let candidates = BTreeMap::new();
        Self { binaries, candidates, callers_are_one_less: false, lacks_offsets: false }
    }

    /// Makes a frame of a location, which is a line of a call chain if `in_chain`.
    pub(super) fn place(
        &mut self,
        location: &Location<'_>,
        in_chain: bool,
        context: &mut Context<'_>,
    ) -> Placed {
        let Context { recording, machine, pid } = context;
        let address = RuntimeAddress(location.address);
        let symbol = location.symbol.map(|name| recording.intern_symbol(&text(name)));
        let named = RawFrame { symbol, ..RawFrame::unmapped(address.0) };
        let mut resolver = machine.resolver(recording, *pid, Mode::User);
        let mapped = resolver.frame(recording, Site::exact(address.0, Mode::User));
        let mapped = mapped.map(|id| RawFrame { symbol, ..*recording.frame(id) });
        let Some(name) = location.object else {
            // A small number in a call chain may be a file offset that falls in some mapping.
            let mapped = mapped.filter(|_| !in_chain || address.0 >= LARGEST_OFFSET);
            return Placed { frame: mapped.or(symbol.map(|_| named)), is_provisional: false };
        };

        let kind = objects::kind_of(name, is_kernel_address(address.0));
        // perf takes code that a program has moved to anonymous memory for generated code.
        let is_in_file = mapped.is_some_and(|frame| matches!(frame.place, Place::File(_)));
        if kind == ObjectKind::Anonymous && symbol.is_none() && is_in_file {
            return Placed { frame: mapped, is_provisional: false };
        }
        let object = machine.objects.intern(recording, name, kind, None, None);
        let mapped_offset = mapped.and_then(|frame| match frame.place {
            Place::File(offset) if frame.object == Some(object) => Some(offset.0),
            _ => None,
        });
        let place = match kind {
            ObjectKind::Kernel | ObjectKind::Module { .. } => {
                Ok(if is_kernel_address(address.0) { Place::Kernel(address) } else { named.place })
            }
            ObjectKind::Anonymous => {
                Ok(Place::Anonymous { pid: perf_map_pid(name).unwrap_or(*pid), address })
            }
            ObjectKind::File | ObjectKind::Vdso => {
                let known = location.object_offset.or(mapped_offset);
                match self.candidate(object, recording) {
                    Some(candidate) => candidate.place(location, in_chain, known, *pid),
                    None => {
                        let as_offset =
                            Some(address.0).filter(|&it| in_chain && it < LARGEST_OFFSET);
                        let offset = known.or(as_offset).map(FileOffset);
                        Ok(offset.map_or(named.place, Place::File))
                    }
                }
            }
        };
        let is_provisional = place == Err(Verdict::Unknown);
        self.lacks_offsets |=
            is_provisional && symbol.is_some() && location.symbol_offset.is_none();
        let frame = RawFrame { object: Some(object), place: place.unwrap_or(named.place), ..named };
        Placed { frame: Some(frame), is_provisional }
    }

    /// perf prints `(inlined)` in place of the object of a real function whose name in the debug
    /// info is not its symbol. Gives such a line the only object that it fits.
    pub(super) fn find_object(
        &self,
        location: &Location<'_>,
        pid: i32,
    ) -> Option<(ObjectId, Place)> {
        let symbol_offset = location.symbol_offset?;
        let mut fitting = self.candidates.iter().filter_map(|(&object, candidate)| {
            let candidate = candidate.as_ref()?;
            let Program { elf, .. } = &candidate.program;
            let readings =
                [elf.address_of(location.address), candidate.unload(location.address, pid)];
            let is_in_function = |address: &u64| {
                candidate.program.has_function_at(address.wrapping_sub(symbol_offset))
            };
            let address = readings.into_iter().flatten().find(is_in_function)?;
            Some((object, Place::File(FileOffset(elf.offset_of(address)?))))
        });
        fitting.next().filter(|_| fitting.next().is_none())
    }

    /// Undoes the 1 that perf takes off the callers that it unwound. A direct call shows which way
    /// perf wrote them, and other calls follow the last that did.
    pub(super) fn return_address(&mut self, object: ObjectId, printed: FileOffset) -> FileOffset {
        let next = printed.0.saturating_add(1);
        if let Some(Some(Candidate { program, .. })) = self.candidates.get(&object) {
            if program.call_ends_at(printed.0) {
                self.callers_are_one_less = false;
            } else if program.call_ends_at(next) {
                self.callers_are_one_less = true;
            }
        }
        if self.callers_are_one_less { FileOffset(next) } else { printed }
    }

    /// Tells `recording` which binaries turned out to be other builds, and what the text lacks.
    pub(super) fn finish(&self, recording: &mut Recording) {
        for (&object, candidate) in &self.candidates {
            if candidate.as_ref().is_some_and(Candidate::is_other_build) {
                recording.other_builds.insert(object);
            }
        }
        recording.warnings.extend(self.lacks_offsets.then_some(Warning::NoSymbolOffsets));
    }

    fn candidate(&mut self, id: ObjectId, recording: &Recording) -> Option<&mut Candidate> {
        let object = recording.object(id);
        let find = || {
            let elf = Elf::new(self.binaries.elf(object)?)?;
            Some(Candidate {
                program: Program::new(elf, || self.binaries.symbol_file(object))?,
                is_identified: object.build_id.is_some(),
                biases: FxHashMap::default(),
                last_bias: 0,
                agreements: 0,
                contradictions: 0,
            })
        };
        self.candidates.entry(id).or_insert_with(find).as_mut()
    }
}

impl Candidate {
    fn is_other_build(&self) -> bool {
        self.contradictions * AGREEMENTS_PER_CONTRADICTION > self.agreements
    }

    /// Places a location in this binary, or gives the reason why not. `known_offset` is its file
    /// offset if the text states that, or has shown the mappings.
    fn place(
        &mut self,
        location: &Location<'_>,
        in_chain: bool,
        known_offset: Option<u64>,
        pid: i32,
    ) -> Result<Place, Verdict> {
        let offset = match known_offset {
            _ if in_chain && self.is_file_offset(location) => Ok(location.address),
            Some(offset) => Ok(offset),
            None => self.offset_by_symbol(location, pid),
        };
        let verdict = match (offset, location.symbol) {
            (Err(verdict), _) => verdict,
            (Ok(offset), Some(name)) if !self.is_identified => {
                let check = |address| self.program.check(address, name, location.symbol_offset);
                self.program.elf.address_of(offset).map_or(Verdict::Contradicts, check)
            }
            (Ok(_), _) => Verdict::Agrees,
        };
        self.agreements += u64::from(verdict == Verdict::Agrees && location.symbol.is_some());
        if verdict == Verdict::Contradicts {
            self.contradictions += u64::from(!self.is_identified);
            return Err(verdict);
        }
        offset.map(|offset| Place::File(FileOffset(offset)))
    }

    /// Whether the number in a call chain is a file offset.
    fn is_file_offset(&self, location: &Location<'_>) -> bool {
        let Program { elf, is_relocatable, .. } = &self.program;
        let Some(address) = elf.address_of(location.address) else { return false };
        // Only a program that is loaded at a fixed, low address leaves any doubt.
        let may_be_address = !is_relocatable && elf.offset_of(location.address).is_some();
        let starts_function = |offset| self.program.has_function_at(address.wrapping_sub(offset));
        !may_be_address || location.symbol_offset.is_none_or(starts_function)
    }

    /// Places a runtime address without knowing the mappings, by finding its function in the file.
    fn offset_by_symbol(&mut self, location: &Location<'_>, pid: i32) -> Result<u64, Verdict> {
        let mut address = self.unload(location.address, pid);
        if self.program.is_relocatable
            && let Some((name, offset)) = location.symbol.zip(location.symbol_offset)
        {
            let check = |address| self.program.check(address, name, Some(offset));
            if address.map(check) != Some(Verdict::Agrees) {
                let start = location.address.wrapping_sub(offset);
                match self.program.function_loaded_at(start, name) {
                    Ok(elf_start) => {
                        self.last_bias = start.wrapping_sub(elf_start);
                        self.biases.insert(pid, self.last_bias);
                        address = Some(elf_start.wrapping_add(offset));
                    }
                    Err(verdict) if address.is_none() => return Err(verdict),
                    Err(_) => {}
                }
            }
        }
        let outside = match self.program.is_relocatable {
            true => Verdict::Unknown,
            false => Verdict::Contradicts,
        };
        address.and_then(|address| self.program.elf.offset_of(address)).ok_or(outside)
    }

    /// The ELF address for a runtime address, if a known bias puts it within the code. Text without
    /// process ids gives each thread as a process, so the bias of another is tried as well.
    fn unload(&self, address: u64, pid: i32) -> Option<u64> {
        let biases = self.biases.get(&pid).into_iter().chain([&self.last_bias]);
        let mut addresses = biases.map(|&bias| address.wrapping_sub(bias));
        addresses.find(|&address| self.program.elf.offset_of(address).is_some())
    }
}

pub(super) fn is_kernel_address(address: u64) -> bool {
    address >> 48 == 0xffff
}

fn perf_map_pid(name: &[u8]) -> Option<i32> {
    decimal(name.strip_suffix(b".map")?.rsplit_once_str("-")?.1)
}
