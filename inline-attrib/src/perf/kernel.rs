//! Finds the symbols of the recorded kernel: in a `vmlinux`, or else in kallsyms.

use std::fs;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use perf_ingest::{Kernel, Object, ObjectKind, RuntimeAddress};
use symbols::binary::{Binary, Symbols};
use symbols::{ElfAddress, Finder, Kallsyms, Symbolizer};

use super::settings::{Error, Settings};

const NT_GNU_BUILD_ID: [u8; 4] = 3_u32.to_ne_bytes();

/// All that is known of the recorded kernel's code.
pub(super) struct KernelSymbols {
    pub(super) vmlinux: Option<(Symbolizer, Slide)>,
    kallsyms: Option<(Kallsyms, Slide)>,
    /// The running kernel's table, for modules that were loaded after perf had saved its copy.
    newer_kallsyms: OnceLock<Option<(Kallsyms, Slide)>>,
}

impl KernelSymbols {
    pub(super) fn load(
        kernel: &Kernel,
        settings: &Settings,
        finder: &Finder,
    ) -> Result<Self, Error> {
        Ok(Self {
            vmlinux: vmlinux(kernel, settings.vmlinux.as_deref(), finder)?,
            kallsyms: kallsyms(kernel, settings.kallsyms.as_deref(), finder)?,
            newer_kallsyms: OnceLock::new(),
        })
    }

    /// Where `object`, which is the kernel or one of its modules, began in the recorded run.
    pub(super) fn load_address(&self, object: &Object, kernel: &Kernel) -> Option<RuntimeAddress> {
        if let ObjectKind::Module { start } = object.kind {
            return start;
        }
        let recorded = kernel.relocation.as_ref().map(|&(_, at)| at).filter(|at| at.0 != 0);
        recorded.or_else(|| Some(RuntimeAddress(self.kallsyms.as_ref()?.0.address_of("_text")?.0)))
    }

    /// The table of kallsyms that holds for `object`, which is the kernel or one of its modules.
    pub(super) fn kallsyms_for(
        &self,
        object: &Object,
        kernel: &Kernel,
        finder: &Finder,
    ) -> Option<(&Symbols, Slide)> {
        let (table, slide) = self.kallsyms.as_ref()?;
        if object.kind == ObjectKind::Kernel {
            return Some((table.kernel(), *slide));
        }
        let symbols = module_symbols(table, *slide, object).or_else(|| {
            let load = || running_kallsyms(kernel, finder);
            let (table, slide) = self.newer_kallsyms.get_or_init(load).as_ref()?;
            module_symbols(table, *slide, object)
        });
        Some((symbols?, Slide::default()))
    }
}

/// The symbols of a module, if `table` has it where the recording does. A module is placed anew at
/// each boot, and each time that it is loaded.
fn module_symbols<'a>(table: &'a Kallsyms, slide: Slide, module: &Object) -> Option<&'a Symbols> {
    // A module is recorded as `[name]`, or as a path that ends in `name.ko` or `name.ko.zst`.
    let file_name = module.path.file_name()?.to_str()?;
    let symbols = table.module(file_name.split(".ko").next()?.trim_matches(['[', ']']))?;
    let has_moved = match module.kind {
        ObjectKind::Module { start: Some(start) } => symbols.iter().next()?.start.0 < start.0,
        _ => false,
    };
    (slide == Slide::default() && !has_moved).then_some(symbols)
}

/// How far address randomisation moved the recorded kernel from where a table has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Slide(u64);

impl From<RuntimeAddress> for Slide {
    /// The slide of a module that was loaded at `start`, since its own addresses count from 0.
    fn from(start: RuntimeAddress) -> Self {
        Self(start.0)
    }
}

impl Slide {
    fn between(kernel: &Kernel, find: impl FnOnce(&str) -> Option<ElfAddress>) -> Self {
        let relocation = kernel.relocation.as_ref().filter(|(_, recorded)| recorded.0 != 0);
        let slide = relocation.and_then(|(name, at)| Some(at.0.wrapping_sub(find(name)?.0)));
        Self(slide.unwrap_or(0))
    }

    pub(super) fn undo(self, address: RuntimeAddress) -> ElfAddress {
        ElfAddress(address.0.wrapping_sub(self.0))
    }

    pub(super) fn apply(self, address: ElfAddress) -> u64 {
        address.0.wrapping_add(self.0)
    }
}

/// Whether `address` is in the kernel's half of a 64-bit address space.
pub(super) fn holds(address: u64) -> bool {
    address >> 63 == 1
}

/// Moves the code of the kernel, or of a module, to addresses that are the same in every boot.
pub(super) struct Layout {
    start: u64,
}

impl Layout {
    /// Where x86-64 has its kernel without randomisation.
    const FIXED_START: u64 = 0xffff_ffff_8100_0000;
    /// No image is larger. Code further from its start, such as a BPF program, was placed by itself.
    const LARGEST_IMAGE: u64 = 128 << 20;
    /// Randomisation leaves the place within a page alone.
    const PAGE_SIZE: u64 = 4096;

    /// The layout of an object that was loaded at `start`. Where that is not known, the page of the
    /// `lowest` address that ran stands for it.
    pub(super) fn new(start: Option<RuntimeAddress>, lowest: RuntimeAddress) -> Self {
        Self { start: start.map_or(Self::page_of(lowest), |start| start.0) }
    }

    /// How far the function at `entry` is from its fixed address.
    pub(super) fn slide_of(&self, entry: RuntimeAddress) -> Slide {
        let is_in_image = entry.0.wrapping_sub(self.start) < Self::LARGEST_IMAGE;
        let start = if is_in_image { self.start } else { Self::page_of(entry) };
        Slide(start.wrapping_sub(Self::FIXED_START))
    }

    fn page_of(address: RuntimeAddress) -> u64 {
        address.0 - address.0 % Self::PAGE_SIZE
    }
}

/// The recorded kernel's image: the one that the user named, or one installed under its build id
/// or its release.
fn vmlinux(
    kernel: &Kernel,
    named: Option<&Path>,
    finder: &Finder,
) -> Result<Option<(Symbolizer, Slide)>, Error> {
    let build_id = kernel.build_id.as_deref();
    let binary = if let Some(path) = named {
        let unusable = |cause: String| Error::Unusable { path: path.to_owned(), cause };
        let binary = Binary::open(path).map_err(|error| unusable(error.to_string()))?;
        let binary = Symbolizer::new(Arc::new(binary), finder);
        if build_id.is_some_and(|id| !binary.is_build(id)) {
            return Err(unusable("its build id is not that of the recorded kernel".to_owned()));
        }
        Some(binary)
    } else {
        let release = kernel.release.as_deref().unwrap_or_default();
        let places = [
            format!("/usr/lib/debug/boot/vmlinux-{release}"),
            format!("/usr/lib/debug/lib/modules/{release}/vmlinux"),
            format!("/lib/modules/{release}/build/vmlinux"),
        ];
        let found = places.iter().find_map(|path| finder.find(path.as_ref(), Some(build_id?)).ok());
        found.map(|binary| Symbolizer::new(binary, finder))
    };
    Ok(binary.map(|binary| {
        let slide = Slide::between(kernel, |name| binary.address_of_symbol(name));
        (binary, slide)
    }))
}

/// The file that the user named or else, if they are the recorded kernel's, the copy in perf's
/// build-id cache or the running kernel's. The kernel is slow to print its own.
fn kallsyms(
    kernel: &Kernel,
    named: Option<&Path>,
    finder: &Finder,
) -> Result<Option<(Kallsyms, Slide)>, Error> {
    let with_slide = |table| with_slide(table, kernel);
    if let Some(path) = named {
        let unusable = |cause: String| Error::Unusable { path: path.to_owned(), cause };
        return match Kallsyms::read(path).map_err(|error| unusable(error.to_string()))? {
            Some(table) => Ok(Some(with_slide(table))),
            None => Err(unusable("it has no addresses; copy /proc/kallsyms as root".to_owned())),
        };
    }
    let saved = kernel.build_id.as_deref().and_then(Kallsyms::saved_by_perf).map(with_slide);
    let is_of_recorded_boot = saved.as_ref().is_some_and(|(_, slide)| *slide == Slide(0));
    Ok(if is_of_recorded_boot { saved } else { running_kallsyms(kernel, finder).or(saved) })
}

fn running_kallsyms(kernel: &Kernel, finder: &Finder) -> Option<(Kallsyms, Slide)> {
    let table = is_running(kernel).then(|| Kallsyms::running(finder))??;
    Some(with_slide(table, kernel))
}

fn with_slide(table: Kallsyms, kernel: &Kernel) -> (Kallsyms, Slide) {
    let slide = Slide::between(kernel, |name| table.address_of(name));
    (table, slide)
}

/// Whether the recorded kernel is the one that runs here: by build id, or else by release.
fn is_running(kernel: &Kernel) -> bool {
    if let (Some(recorded), Ok(notes)) = (&kernel.build_id, fs::read("/sys/kernel/notes")) {
        return notes.contains_str([&NT_GNU_BUILD_ID[..], b"GNU\0", recorded].concat());
    }
    let running = fs::read_to_string("/proc/sys/kernel/osrelease").ok();
    running.is_some_and(|running| Some(running.trim()) == kernel.release.as_deref())
}
