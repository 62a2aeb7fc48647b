//! Puts a stack together from its frames, in the same way for every kind of input.

use linux_perf_data::linux_perf_event_reader::constants::{
    PERF_CONTEXT_GUEST, PERF_CONTEXT_GUEST_KERNEL, PERF_CONTEXT_GUEST_USER, PERF_CONTEXT_HV,
    PERF_CONTEXT_KERNEL, PERF_CONTEXT_USER, PERF_RECORD_MISC_CPUMODE_MASK,
    PERF_RECORD_MISC_CPUMODE_UNKNOWN, PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER,
};

use crate::{FrameId, Place, RawFrame, Recording, RuntimeAddress, StackId, Warning};

/// Fewer call chains than this say too little about how a program was built.
const FEWEST_JUDGED: u64 = 100;

/// Marks the place of a user call chain that comes in a later record. A cookie follows it, or
/// the chain itself once perf has joined the two.
pub(crate) const CONTEXT_USER_DEFERRED: u64 = -640_i64 as u64;

/// Whose address space an address is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    Kernel,
    User,
    /// A hypervisor or a guest, whose mappings are not recorded.
    Foreign,
}

impl Mode {
    pub(crate) fn of_record(misc: u16) -> Self {
        match misc & PERF_RECORD_MISC_CPUMODE_MASK {
            PERF_RECORD_MISC_KERNEL => Self::Kernel,
            PERF_RECORD_MISC_USER | PERF_RECORD_MISC_CPUMODE_UNKNOWN => Self::User,
            _ => Self::Foreign,
        }
    }
}

/// A frame before its address has been looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(crate) address: u64,
    pub(crate) mode: Mode,
    pub(crate) is_return_address: bool,
}

impl Site {
    pub(crate) fn exact(address: u64, mode: Mode) -> Self {
        Self { address, mode, is_return_address: false }
    }

    /// An address within the instruction. A call can be the last one of its mapping.
    pub(crate) fn lookup_address(self) -> u64 {
        self.address.wrapping_sub(self.is_return_address.into())
    }
}

/// The sites of a sample, innermost first: `leaf`, and its callers from the kernel's call chain.
///
/// A chain normally starts with the leaf. It does not when a precise event's interrupt came a few
/// instructions late, or when the leaf's side of the chain was left out.
pub(crate) fn sites(
    leaf: Option<Site>,
    chain: impl Iterator<Item = u64>,
) -> impl Iterator<Item = Site> {
    let mut next = Site::exact(0, leaf.map_or(Mode::User, |leaf| leaf.mode));
    let chain = chain.filter_map(move |word| {
        let mode = match word {
            PERF_CONTEXT_KERNEL => Mode::Kernel,
            PERF_CONTEXT_USER | CONTEXT_USER_DEFERRED => Mode::User,
            PERF_CONTEXT_HV
            | PERF_CONTEXT_GUEST
            | PERF_CONTEXT_GUEST_KERNEL
            | PERF_CONTEXT_GUEST_USER => Mode::Foreign,
            address => {
                let site = Site { address, ..next };
                next.is_return_address = true;
                return Some(site);
            }
        };
        next = Site::exact(0, mode);
        None
    });
    let is_replaced = move |site: &Site| match leaf {
        Some(leaf) if leaf.mode == site.mode => !site.is_return_address,
        Some(leaf) => leaf.mode == Mode::User && site.mode == Mode::Kernel,
        None => false,
    };
    leaf.into_iter().chain(chain.skip_while(is_replaced))
}

/// Takes the user's callers from the processor's record of `calls` instead of from `chain`. These
/// are the addresses of the call instructions themselves.
pub(crate) fn with_branch_calls(
    chain: impl Iterator<Item = Site>,
    calls: impl Iterator<Item = u64>,
) -> impl Iterator<Item = Site> {
    let mut calls = calls.map(|call| Site::exact(call, Mode::User)).peekable();
    let has_calls = calls.peek().is_some();
    let is_kept =
        move |site: &Site| !(has_calls && site.mode == Mode::User && site.is_return_address);
    chain.take_while(is_kept).chain(calls)
}

impl RawFrame {
    pub(crate) fn unmapped(address: u64) -> Self {
        let place = Place::Unmapped(RuntimeAddress(address));
        Self { object: None, place, is_return_address: false, symbol: None, printed: None }
    }
}

/// A stack, and what it says about frame pointers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Built {
    pub(crate) stack: StackId,
    /// Whether the innermost user frame has a caller in known code. `None` without user frames.
    has_caller: Option<bool>,
}

#[derive(Default)]
pub(crate) struct StackBuilder {
    frames: Vec<FrameId>,
    /// Whether unmapped callers have come since the last frame.
    in_gap: bool,
    user_sites: usize,
    has_caller: bool,
}

impl StackBuilder {
    /// Adds the next frame outwards: `frame`, or `None` if no mapping holds `site`.
    #[inline]
    pub(crate) fn push(&mut self, recording: &mut Recording, site: Site, frame: Option<FrameId>) {
        if site.mode == Mode::User {
            self.user_sites += 1;
            self.has_caller |= self.user_sites == 2 && frame.is_some();
        }
        match frame {
            Some(frame) => {
                if std::mem::take(&mut self.in_gap) {
                    self.frames.push(recording.intern_frame(RawFrame::unmapped(0)));
                }
                self.frames.push(frame);
            }
            None if self.frames.is_empty() => {
                self.frames.push(recording.intern_frame(RawFrame::unmapped(site.address)));
            }
            None => self.in_gap = true,
        }
    }

    /// Ends the stack. Unmapped callers at its outer end say nothing, and are left out.
    pub(crate) fn finish(&mut self, recording: &mut Recording) -> Built {
        if self.frames.is_empty() {
            self.frames.push(recording.intern_frame(RawFrame::unmapped(0)));
        }
        let stack = recording.intern_stack(&self.frames);
        let has_caller = (self.user_sites > 0).then_some(self.has_caller);
        self.frames.clear();
        (self.in_gap, self.user_sites, self.has_caller) = (false, 0, false);
        Built { stack, has_caller }
    }
}

/// Counts how many frame-pointer chains get as far as a first caller.
#[derive(Default)]
pub(crate) struct ChainQuality {
    chains: u64,
    broken: u64,
}

impl ChainQuality {
    pub(crate) fn add(&mut self, built: Built) {
        self.chains += u64::from(built.has_caller.is_some());
        self.broken += u64::from(built.has_caller == Some(false));
    }

    pub(crate) fn warning(&self) -> Option<Warning> {
        (self.chains >= FEWEST_JUDGED && self.broken * 2 > self.chains)
            .then(|| Warning::JunkStacks { share: self.broken as f64 / self.chains as f64 })
    }
}
