//! One process: its mappings, and what has been looked up in them.

use rustc_hash::FxHashMap;

use super::KernelSpace;
use super::space::{AddressSpace, Mapping};
use crate::stack::{Built, Mode, Site};
use crate::{FileOffset, Frame, FrameId, ObjectKind, Place, Recording, RuntimeAddress};

/// Roughly what an entry of a cache takes beyond its key.
const ENTRY_SIZE: usize = 48;

#[derive(Default)]
pub(super) struct Process {
    pub(super) space: AddressSpace,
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

    fn user_frame(&self, recording: &Recording, site: Site) -> Option<Frame> {
        let mapping = self.process.find(site.lookup_address())?;
        let place = match recording.object(mapping.object).kind {
            ObjectKind::Anonymous => {
                Place::Anonymous { pid: self.pid, address: RuntimeAddress(site.address) }
            }
            _ => Place::File(FileOffset(mapping.offset_of(site.address))),
        };
        let is_return_address = site.is_return_address;
        Some(Frame { object: Some(mapping.object), place, is_return_address, symbol: None })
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
