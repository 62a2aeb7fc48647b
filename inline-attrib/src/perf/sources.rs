//! The files that stand for a recording's objects, loaded on idle cores while samples stream in.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use perf_ingest::{Binaries, Bytes, Kernel, Object, ObjectId, ObjectKind, RawFrame, Recording};

use super::kernel::KernelSymbols;
use super::settings::{Error, Settings};
use symbols::{Finder, NotFound, Symbolizer, Wanted};

pub(super) struct Sources {
    pub(super) settings: Settings,
    pub(super) finder: Finder,
    preloaded: Mutex<HashSet<ObjectId, rustc_hash::FxBuildHasher>>,
    /// The symbols that were loaded ahead, and what was known of the kernel by then.
    kernel: OnceLock<(Kernel, Option<Arc<KernelSymbols>>)>,
}

impl Sources {
    pub(super) fn new(settings: Settings) -> Self {
        let finder = Finder::new(settings.search.clone());
        Self { settings, finder, preloaded: Mutex::default(), kernel: OnceLock::new() }
    }

    /// Starts loading what `frame` will need. Failures are met again, and reported, later.
    pub(super) fn preload(self: &Arc<Self>, recording: &Recording, frame: &RawFrame) {
        let mut preloaded = self.preloaded.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(id) = frame.object.filter(|&id| preloaded.insert(id)) else { return };
        let (sources, object) = (Arc::clone(self), recording.object(id).clone());
        let kernel = recording.kernel.clone();
        rayon::spawn(move || match object.kind {
            ObjectKind::Kernel => drop(sources.kernel(&kernel)),
            ObjectKind::Anonymous => {}
            _ => {
                if let Ok(binary) = sources.binary(&object) {
                    binary.preload();
                }
            }
        });
    }

    pub(super) fn binary(&self, object: &Object) -> Result<Symbolizer, NotFound> {
        let wanted = Wanted {
            path: object.path.clone(),
            build_id: object.build_id.clone(),
            is_replaced: object.build_id.is_none() && self.is_replaced(object),
        };
        Ok(Symbolizer::find(&self.finder, &wanted)?.prefer_probes(self.settings.pseudo_probes))
    }

    pub(super) fn kernel(&self, kernel: &Kernel) -> Result<Arc<KernelSymbols>, Error> {
        let load = || KernelSymbols::load(kernel, &self.settings, &self.finder).map(Arc::new);
        match self.kernel.get_or_init(|| (kernel.clone(), load().ok())) {
            (known, Some(symbols)) if known == kernel => Ok(Arc::clone(symbols)),
            _ => load(),
        }
    }

    /// Whether the file at the recorded path is demonstrably not the one that was mapped. A file
    /// on another device proves nothing: it may be a copy, or seen through an overlay.
    fn is_replaced(&self, object: &Object) -> bool {
        let (Some(inode), Ok(file)) = (object.inode, fs::metadata(&object.path)) else {
            return false;
        };
        let times = self.settings.recorded_at.zip(file.modified().ok());
        let is_newer = times.is_some_and(|(recorded, modified)| modified > recorded);
        split_device(file.dev()) == inode.device && (file.ino() != inode.number || is_newer)
    }
}

/// The major and minor numbers in Linux's encoding of a device.
fn split_device(device: u64) -> (u32, u32) {
    let major = (device >> 8 & 0xfff) | (device >> 32 & !0xfff);
    let minor = (device & 0xff) | (device >> 12 & 0xffff_ff00);
    (major as u32, minor as u32)
}

impl Binaries for Sources {
    fn elf(&self, object: &Object) -> Option<Bytes> {
        Some(Arc::new(Image(self.binary(object).ok()?)))
    }

    fn symbol_file(&self, object: &Object) -> Option<Bytes> {
        Some(Arc::new(SymbolFile(self.binary(object).ok()?)))
    }

    fn debug_frame(&self, object: &Object) -> Option<Bytes> {
        let section = self.binary(object).ok()?.debug_frame()?.to_vec();
        Some(Arc::new(section))
    }
}

struct Image(Symbolizer);

impl AsRef<[u8]> for Image {
    fn as_ref(&self) -> &[u8] {
        self.0.elf_bytes()
    }
}

struct SymbolFile(Symbolizer);

impl AsRef<[u8]> for SymbolFile {
    fn as_ref(&self) -> &[u8] {
        self.0.symbol_file_bytes()
    }
}
