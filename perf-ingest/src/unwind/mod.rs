//! Unwinds the copies of stacks that `--call-graph dwarf` records.
//!
//! The rule for each frame is worked out once. After that a step is a lookup and a few reads from
//! the record itself.

mod arch;
mod frame_pointers;
mod rule;
mod tables;

use std::collections::BTreeMap;

use gimli::UnwindContext;
use rustc_hash::FxHashMap;

use self::arch::{Arch, PC};
pub use self::frame_pointers::FramePointers;
use self::rule::{Rule, Stop, Walk};
use self::tables::Tables;
use crate::data::sample::UserState;
use crate::elf::Elf;
use crate::limits::MAX_STACK_DEPTH;
use crate::machine::Resolver;
use crate::stack::{Mode, Site, StackBuilder};
use crate::{Binaries, Error, FrameId, ObjectId, ObjectKind, Place, RawFrame, Recording, Warning};

/// A few stacks are incomplete in most recordings. This fraction of them is worth a warning.
const NOTABLE_SHORT_SHARE: f64 = 0.05;

pub(crate) struct Unwinder<'a> {
    binaries: &'a dyn Binaries,
    tables: FxHashMap<ObjectId, Option<Tables>>,
    /// By frame.
    rules: Vec<Option<Rule>>,
    context: UnwindContext<usize>,
    /// The stack pointers of the last walk. The next one mostly passes the same frames.
    trail: Vec<u64>,
    stacks: u64,
    short_stacks: u64,
    copy_size: u64,
    stacks_of_32_bit_code: u64,
    /// The outermost frame that the last walk reached.
    last_frame: Option<FrameId>,
    /// For each frame, how many walks could not get past it.
    dead_ends: FxHashMap<Option<FrameId>, u64>,
}

impl<'a> Unwinder<'a> {
    pub(crate) fn new(binaries: &'a dyn Binaries) -> Self {
        Self {
            binaries,
            tables: FxHashMap::default(),
            rules: Vec::new(),
            context: UnwindContext::new(),
            trail: Vec::new(),
            stacks: 0,
            short_stacks: 0,
            copy_size: 0,
            stacks_of_32_bit_code: 0,
            last_frame: None,
            dead_ends: FxHashMap::default(),
        }
    }

    /// Adds the user's frames to `builder`. A precise event knows the `leaf` better than the
    /// registers do, which were saved a moment later.
    pub(crate) fn unwind(
        &mut self,
        user: &UserState<'_>,
        leaf: Option<u64>,
        resolver: &mut Resolver<'_>,
        recording: &mut Recording,
        builder: &mut StackBuilder,
    ) -> Result<(), Error> {
        let arch = architecture(recording)?;
        let mut walk = Walk::new(arch, user, arch.address_mask(|| resolver.end_of_code()));
        let site = Site::exact(leaf.unwrap_or(walk.registers[PC]), Mode::User);
        let frame = resolver.frame(recording, site);
        builder.push(recording, site, frame);
        self.stacks += 1;
        if !user.is_64_bit {
            self.stacks_of_32_bit_code += 1;
            return Ok(());
        }
        self.last_frame = frame;
        match self.add_callers(&mut walk, resolver, recording, builder) {
            Ok(()) | Err(Stop::Outermost) => {}
            Err(Stop::PastCopy) if user.is_full => {
                self.short_stacks += 1;
                self.copy_size = user.stack.rest.len() as u64;
            }
            // While a process execs or exits, it has no stack to copy.
            Err(_) if user.stack.rest.is_empty() => {}
            Err(_) => *self.dead_ends.entry(self.last_frame).or_default() += 1,
        }
        Ok(())
    }

    fn add_callers(
        &mut self,
        walk: &mut Walk<'_>,
        resolver: &mut Resolver<'_>,
        recording: &mut Recording,
        builder: &mut StackBuilder,
    ) -> Result<(), Stop> {
        walk.warm(self.trail.drain(..));
        let mut site = Site::exact(walk.registers[PC], Mode::User);
        for depth in 0..MAX_STACK_DEPTH {
            let unmapped = if site.address == 0 { Stop::Outermost } else { Stop::Other };
            let frame = resolver.frame(recording, site).ok_or(unmapped)?;
            self.last_frame = Some(frame);
            let rule = self.rule(walk.arch, frame, recording);
            let sp = walk.sp();
            let stepped = step(walk, rule, site, |address| {
                resolver
                    .frame(recording, Site { address, is_return_address: true, ..site })
                    .is_some()
            });
            let was_signal = stepped == Ok(Edge::Signal);
            if depth > 0 {
                // A handler returns to the first instruction of the trampoline, not after a call.
                let exact = was_signal
                    .then(|| resolver.frame(recording, Site::exact(site.address, Mode::User)));
                builder.push(recording, site, exact.unwrap_or(Some(frame)));
            }
            stepped?;
            self.trail.push(walk.sp());
            // Only an interrupted function can be without a frame, and a handler's stack can be anywhere.
            if !was_signal && (walk.sp() < sp || walk.sp() == sp && site.is_return_address) {
                return Err(Stop::Other);
            }
            site = Site {
                address: walk.registers[PC],
                mode: Mode::User,
                is_return_address: !was_signal,
            };
        }
        Ok(())
    }

    /// On AArch64 a function that calls nothing keeps its return address in the link register,
    /// where a frame-pointer chain misses it. perf records the register for this purpose.
    pub(crate) fn add_caller_of_leaf(
        &mut self,
        sites: &mut Vec<Site>,
        user: &UserState<'_>,
        resolver: &mut Resolver<'_>,
        recording: &mut Recording,
    ) {
        let arch = Arch::AArch64;
        if architecture(recording).ok() == Some(arch)
            && let address @ 1.. = arch.registers(user)[arch.return_address()]
                & arch.address_mask(|| resolver.end_of_code())
            && let Some(leaf) = sites.iter().position(|site| site.mode == Mode::User)
            && let Some(frame) = resolver.frame(recording, sites[leaf])
            && let Rule::Offsets { saved: [None, ..], .. } = self.rule(arch, frame, recording)
        {
            sites.insert(leaf + 1, Site { address, mode: Mode::User, is_return_address: true });
        }
    }

    #[inline]
    fn rule(&mut self, arch: Arch, frame: FrameId, recording: &Recording) -> &Rule {
        if self.rules.get(frame.index()).is_none_or(Option::is_none) {
            self.learn_rule(arch, frame, recording);
        }
        self.rules[frame.index()].as_ref().unwrap_or(&Rule::Unknown)
    }

    #[inline(never)]
    fn learn_rule(&mut self, arch: Arch, id: FrameId, recording: &Recording) {
        self.rules.resize_with(recording.frames().len(), || None);
        let frame = recording.frame(id);
        let rule = frame.object.and_then(|id| {
            let Place::File(offset) = frame.place else { return None };
            let object = recording.object(id);
            let load = || Some(Tables::new(arch, Elf::new(self.binaries.elf(object)?)?));
            let tables = self.tables.entry(id).or_insert_with(load).as_ref()?;
            // Where the AArch64 vDSO describes its signal trampoline, it does so wrongly.
            if arch == Arch::AArch64 && object.kind == ObjectKind::Vdso && frame.is_return_address {
                return None;
            }
            let offset = offset.0.wrapping_sub(frame.is_return_address.into());
            let rule = tables.rule(offset, &mut self.context, || self.binaries.debug_frame(object));
            Some(rule.unwrap_or(Rule::Uncovered))
        });
        self.rules[id.index()] = Some(rule.unwrap_or(Rule::Unknown));
    }

    pub(crate) fn warnings(&self, recording: &Recording) -> Vec<Warning> {
        let notable = |count: u64| {
            Some(count as f64 / self.stacks.max(1) as f64).filter(|&it| it >= NOTABLE_SHORT_SHARE)
        };
        let mut warnings = Vec::new();
        if let Some(share) = notable(self.short_stacks) {
            warnings.push(Warning::ShortStacks { share, size: self.copy_size });
        }
        let dead_ends = self.dead_ends_by_object(recording);
        if let Some(share) = notable(dead_ends.values().sum())
            && let Some((object, _)) = dead_ends.iter().max_by_key(|&(_, count)| count)
        {
            let object = object.map_or("[unknown]".into(), |id| recording.object(id).path.clone());
            warnings.push(Warning::StacksEndEarly { share, object });
        }
        if self.stacks_of_32_bit_code > 0 {
            warnings.push(Warning::NotUnwound { count: self.stacks_of_32_bit_code });
        }
        warnings
    }

    /// Counts the walks that ended early. A program's entry point is a proper end, even if it is
    /// written in C and so does not say that in its unwind table.
    fn dead_ends_by_object(&self, recording: &Recording) -> BTreeMap<Option<ObjectId>, u64> {
        let is_entry_point = |frame: &RawFrame| {
            let tables = frame.object.and_then(|object| self.tables.get(&object)?.as_ref());
            let (Some(tables), Place::File(offset)) = (tables, frame.place) else { return false };
            tables.is_in_entry_function(offset.0.wrapping_sub(frame.is_return_address.into()))
        };
        let mut by_object = BTreeMap::new();
        for (frame, count) in &self.dead_ends {
            let frame = frame.map(|id| recording.frame(id));
            if !frame.is_some_and(is_entry_point) {
                *by_object.entry(frame.and_then(|frame| frame.object)).or_default() += count;
            }
        }
        by_object
    }
}

/// A recording that was never finished does not name its architecture. It is most likely ours.
fn architecture(recording: &Recording) -> Result<Arch, Error> {
    let name = recording.architecture.as_deref().unwrap_or(std::env::consts::ARCH);
    Arch::named(name).ok_or_else(|| Error::CannotUnwind { architecture: name.to_owned() })
}

/// What lies between a frame and the next one out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    Call,
    Signal,
}

#[inline]
fn step(
    walk: &mut Walk<'_>,
    rule: &Rule,
    site: Site,
    is_code: impl FnOnce(u64) -> bool,
) -> Result<Edge, Stop> {
    match rule {
        Rule::Offsets { base, offset, saved } => walk.by_offsets(*base, *offset, saved)?,
        Rule::General(general) => {
            walk.by_general(general)?;
            if general.is_signal_frame {
                return Ok(Edge::Signal);
            }
        }
        Rule::End => return Err(Stop::Outermost),
        // Entry points without a table, such as the dynamic linker's, clear the frame pointer.
        Rule::Uncovered
            if site.is_return_address && walk.registers[walk.arch.frame_pointer()] == 0 =>
        {
            return Err(Stop::Outermost);
        }
        Rule::Uncovered if !site.is_return_address => {
            let before = walk.registers;
            if walk.by_plain_return().is_err() || !is_code(walk.registers[PC]) {
                walk.registers = before;
                walk.by_frame_pointer()?;
            }
        }
        Rule::Uncovered | Rule::Unknown => match walk.aarch64_signal_context() {
            Some(interrupted) => {
                walk.registers = interrupted;
                return Ok(Edge::Signal);
            }
            None => walk.by_frame_pointer()?,
        },
    }
    Ok(Edge::Call)
}
