//! One process: its mappings, and what has been looked up in them.

use rustc_hash::FxHashMap;

use super::kernel::KernelSpace;
use super::space::{AddressSpace, Mapping};
use crate::stack::{Built, Mode, Site};
use crate::{
    FileOffset, FrameId, ObjectId, ObjectKind, Place, RawFrame, Recording, RuntimeAddress,
};

/// Roughly what an entry of a cache takes beyond its key.
const ENTRY_SIZE: usize = 48;

const PAGE_SIZE: u64 = 4096;
const HUGE_PAGE_SIZE: u64 = 2 << 20;

#[derive(Default)]
pub(super) struct Process {
    pub(super) space: AddressSpace,
    /// The main program, which is the first file that a process maps.
    pub(super) program: Option<ObjectId>,
    /// The old program, which is still the caller of the kernel while `exec` loads the new one.
    pub(super) before_exec: Option<AddressSpace>,
    pub(super) threads: usize,
    pub(super) cache: Cache,
}

/// What holds until the mappings change.
#[derive(Default)]
pub(super) struct Cache {
    frames: FxHashMap<Site, FrameId>,
    /// By the bytes of the call chain as they are in the record.
    stacks: FxHashMap<Box<[u8]>, Built>,
    size: usize,
}

impl Process {
    pub(super) fn map_file(&mut self, mapping: Mapping) {
        self.program.get_or_insert(mapping.object);
        self.space.map(mapping);
    }

    /// Maps anonymous code, except where it is a copy of the file that was there before.
    ///
    /// Some programs move their own code to anonymous memory at the same address, to get huge pages.
    /// Since perf does not record `munmap`, that looks like a JIT compiler which takes the place of
    /// an unloaded library. But the main program is never unloaded, and a compiler's memory is not
    /// made of whole huge pages that lie within a library's code.
    pub(super) fn map_anonymous(&mut self, new: Mapping) {
        let is_whole_pages = (new.start | new.end).is_multiple_of(PAGE_SIZE);
        let is_huge = (new.start | new.end).is_multiple_of(HUGE_PAGE_SIZE);
        let mut copied = self.space.under(new);
        copied.retain(|old| {
            let holds_new = old.start <= new.start && new.end <= old.end;
            is_whole_pages && Some(old.object) == self.program || is_huge && holds_new
        });
        self.space.map(new);
        copied.into_iter().for_each(|old| self.space.map(old));
    }

    /// Empties the cache, and takes its size off `total`.
    pub(super) fn forget(&mut self, total: &mut usize) {
        *total -= std::mem::take(&mut self.cache).size;
    }

    pub(super) fn find(&self, address: u64) -> Option<&Mapping> {
        self.space.find(address).or_else(|| self.before_exec.as_ref()?.find(address))
    }
}

/// Turns the addresses of one process into frames.
pub(crate) struct Resolver<'a> {
    pub(super) pid: i32,
    pub(super) process: &'a mut Process,
    pub(super) kernel: &'a KernelSpace,
    pub(super) cached_bytes: &'a mut usize,
}

impl Resolver<'_> {
    /// The frame at `site`, if anything is mapped there.
    #[inline]
    pub(crate) fn frame(&mut self, recording: &mut Recording, site: Site) -> Option<FrameId> {
        match self.process.cache.frames.get(&site) {
            Some(&frame) => Some(frame),
            None => self.new_frame(recording, site),
        }
    }

    #[inline(never)]
    fn new_frame(&mut self, recording: &mut Recording, site: Site) -> Option<FrameId> {
        let frame = match site.mode {
            Mode::Kernel => self.kernel.frame(site)?,
            Mode::User => self.user_frame(recording, site)?,
            Mode::Foreign => return None,
        };
        let frame = recording.intern_frame(frame);
        self.process.cache.frames.insert(site, frame);
        self.charge(0);
        Some(frame)
    }

    fn user_frame(&self, recording: &Recording, site: Site) -> Option<RawFrame> {
        let mapping = self.process.find(site.lookup_address())?;
        let place = match recording.object(mapping.object).kind {
            ObjectKind::Anonymous => {
                Place::Anonymous { pid: self.pid, address: RuntimeAddress(site.address) }
            }
            _ => Place::File(FileOffset(mapping.offset_of(site.address))),
        };
        let is_return_address = site.is_return_address;
        Some(RawFrame {
            object: Some(mapping.object),
            place,
            is_return_address,
            ..RawFrame::unmapped(0)
        })
    }

    /// The address above all of the process's code.
    pub(crate) fn end_of_code(&self) -> u64 {
        let before_exec = self.process.before_exec.as_ref().map_or(0, AddressSpace::end);
        self.process.space.end().max(before_exec)
    }

    #[inline]
    pub(crate) fn known_stack(&self, chain: &[u8]) -> Option<Built> {
        self.process.cache.stacks.get(chain).copied()
    }

    pub(crate) fn remember_stack(&mut self, chain: &[u8], built: Built) {
        self.process.cache.stacks.insert(chain.into(), built);
        self.charge(chain.len());
    }

    fn charge(&mut self, key_size: usize) {
        self.process.cache.size += key_size + ENTRY_SIZE;
        *self.cached_bytes += key_size + ENTRY_SIZE;
    }
}
