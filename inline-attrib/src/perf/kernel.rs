//! Finds the symbols of the recorded kernel: in a `vmlinux`, or else in kallsyms.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use bstr::io::BufReadExt;
use object::{Object, ObjectSymbol};
use perf_ingest::{Kernel, ObjectKind, RuntimeAddress};

use super::{Error, Settings};
use symbols::binary::{
    Binary, Binding, ElfAddress, Extent, Finder, Symbols, SymbolsBuilder, cached_kallsyms,
};

const RUNNING_KALLSYMS: &str = "/proc/kallsyms";
/// kallsyms gives no sizes, so a symbol reaches to the next one, but never further than this.
const MAX_SYMBOL_SIZE: u64 = 1 << 20;
const NT_GNU_BUILD_ID: [u8; 4] = 3_u32.to_ne_bytes();

/// All that is known of the recorded kernel's code.
pub(super) struct KernelSymbols {
    pub(super) vmlinux: Option<(Arc<Binary>, Slide)>,
    kallsyms: Option<Kallsyms>,
}

impl KernelSymbols {
    pub(super) fn load(
        kernel: &Kernel,
        settings: &Settings,
        finder: &Finder,
    ) -> Result<Self, Error> {
        Ok(Self {
            vmlinux: vmlinux(kernel, settings.vmlinux.as_deref(), finder)?,
            kallsyms: Kallsyms::load(kernel, settings.kallsyms.as_deref())?,
        })
    }

    /// Modules are placed anew at each boot, so only the recorded boot's table holds for them.
    pub(super) fn kallsyms_for(&self, kind: ObjectKind) -> Option<&Kallsyms> {
        self.kallsyms.as_ref().filter(|table| kind == ObjectKind::Kernel || table.slide == Slide(0))
    }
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
    fn between(kernel: &Kernel, find: impl FnOnce(&str) -> Option<u64>) -> Self {
        let relocation = kernel.relocation.as_ref().filter(|(_, recorded)| recorded.0 != 0);
        let slide = relocation.and_then(|(name, at)| Some(at.0.wrapping_sub(find(name)?)));
        Self(slide.unwrap_or(0))
    }

    pub(super) fn undo(self, address: RuntimeAddress) -> ElfAddress {
        ElfAddress(address.0.wrapping_sub(self.0))
    }

    pub(super) fn apply(self, address: ElfAddress) -> u64 {
        address.0.wrapping_add(self.0)
    }
}

/// The recorded kernel's image: the one that the user named, or one installed under its build id
/// or its release.
fn vmlinux(
    kernel: &Kernel,
    named: Option<&Path>,
    finder: &Finder,
) -> Result<Option<(Arc<Binary>, Slide)>, Error> {
    let build_id = kernel.build_id.as_deref();
    let binary = if let Some(path) = named {
        let unusable = |cause: String| Error::Unusable { path: path.to_owned(), cause };
        let binary = Binary::open(path).map_err(|error| unusable(error.to_string()))?;
        if build_id.is_some_and(|id| !binary.elf().is_build(id)) {
            return Err(unusable("its build id is not that of the recorded kernel".to_owned()));
        }
        Some(Arc::new(binary))
    } else {
        let release = kernel.release.as_deref().unwrap_or_default();
        let places = [
            format!("/usr/lib/debug/boot/vmlinux-{release}"),
            format!("/usr/lib/debug/lib/modules/{release}/vmlinux"),
            format!("/lib/modules/{release}/build/vmlinux"),
        ];
        places.iter().find_map(|path| finder.find(path.as_ref(), Some(build_id?)).ok())
    };
    Ok(binary.map(|binary| {
        let file = binary.holder_of(".symtab").parse();
        let slide = Slide::between(kernel, |name| Some(file.symbol_by_name(name)?.address()));
        (binary, slide)
    }))
}

/// A kernel's symbols in the format of `/proc/kallsyms`.
#[derive(Debug)]
pub(super) struct Kallsyms {
    pub(super) symbols: Symbols,
    pub(super) slide: Slide,
}

impl Kallsyms {
    /// The file that the user named or else, if they are the recorded kernel's, the copy in perf's
    /// build-id cache or the running kernel's. The kernel is slow to print its own.
    fn load(kernel: &Kernel, named: Option<&Path>) -> Result<Option<Self>, Error> {
        let Some(path) = named else {
            let read = |path: PathBuf| Self::read(&path, kernel).ok().flatten();
            let cached = kernel.build_id.as_deref().and_then(cached_kallsyms).and_then(read);
            // perf keeps the first copy that it makes, which may be from an earlier boot.
            if cached.as_ref().is_some_and(|table| table.slide == Slide(0)) || !is_running(kernel) {
                return Ok(cached);
            }
            return Ok(read(RUNNING_KALLSYMS.into()).or(cached));
        };
        let unusable = |cause: String| Error::Unusable { path: PathBuf::from(path), cause };
        let parsed =
            Self::read(path, kernel).map_err(|error| unusable(error.to_string()))?.map(Some);
        parsed
            .ok_or_else(|| unusable("it has no addresses; copy /proc/kallsyms as root".to_owned()))
    }

    /// Nothing if there are no addresses, which the kernel hides from most users.
    fn read(path: &Path, kernel: &Kernel) -> io::Result<Option<Self>> {
        let (mut symbols, mut anchor, mut is_empty) = (SymbolsBuilder::default(), None, true);
        let anchor_name = kernel.relocation.as_ref().map(|(name, _)| name.as_str());
        BufReader::new(File::open(path)?).for_byte_line(|line| {
            if let Some((start, binding, name)) = parse_line(line) {
                anchor = anchor.or((Some(name) == anchor_name).then_some(start.0));
                symbols.add(name, start, Extent::OpenUntil(start.plus(MAX_SYMBOL_SIZE)), binding);
                is_empty = false;
            }
            Ok(true)
        })?;
        let slide = Slide::between(kernel, |_| anchor);
        Ok((!is_empty).then(|| Self { symbols: symbols.finish(), slide }))
    }
}

/// `ADDRESS KIND NAME`, and for a module a tab and its name.
fn parse_line(line: &[u8]) -> Option<(ElfAddress, Binding, &str)> {
    let (address, rest) = line.to_str().ok()?.trim_start_matches('\u{feff}').split_once(' ')?;
    let address = u64::from_str_radix(address, 16).ok().filter(|&address| address != 0)?;
    let (kind, name) = rest.split_at_checked(1)?;
    let binding = match kind {
        "T" => Binding::Global,
        "W" | "w" => Binding::Weak,
        "t" => Binding::Local,
        _ => return None,
    };
    let name = name.split_once('\t').map_or(name, |(name, _module)| name);
    Some((ElfAddress(address), binding, name.trim_ascii()))
}

/// Whether the recorded kernel is the one that runs here: by build id, or else by release.
fn is_running(kernel: &Kernel) -> bool {
    if let (Some(recorded), Ok(notes)) = (&kernel.build_id, fs::read("/sys/kernel/notes")) {
        return notes.contains_str([&NT_GNU_BUILD_ID[..], b"GNU\0", recorded].concat());
    }
    let running = fs::read_to_string("/proc/sys/kernel/osrelease").ok();
    running.is_some_and(|running| Some(running.trim()) == kernel.release.as_deref())
}
