//! Decides which file on this machine is the one that was recorded.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{env, fs, io};

use object::Object;

use super::{Binary, Elf, OpenError, vdso};

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Where to look for binaries and debug files, beyond their recorded paths, perf's build-id cache
/// and the system's debug folder.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SearchPaths {
    /// Folders that the user named. Their files are recognised by name, and by build id whatever
    /// their name.
    pub folders: Vec<PathBuf>,
    /// The folder of the recording or profile, whose files are recognised by name.
    pub beside: Option<PathBuf>,
    /// The root of the recorded machine's or container's file system.
    pub sysroot: Option<PathBuf>,
    /// Whether to run `debuginfod-find` for what is not here.
    pub debuginfod: bool,
}

impl SearchPaths {
    /// `path` as the recorded machine saw it.
    fn in_sysroot(&self, path: &Path) -> PathBuf {
        self.sysroot.as_ref().map_or_else(|| path.to_owned(), |root| under(root, path))
    }

    /// The places where the file that was at `path` may be now, the likeliest first.
    pub(crate) fn places_of(&self, path: &Path) -> Vec<PathBuf> {
        let name = path.file_name().unwrap_or_default();
        let named = self.folders.iter().flat_map(|folder| [folder.join(name), under(folder, path)]);
        let beside = self.beside.iter().map(|folder| folder.join(name));
        named.chain([self.in_sysroot(path)]).chain(beside).collect()
    }
}

/// Why no file can stand for an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum NotFound {
    /// There is no such file.
    #[error("it was not found")]
    Missing,
    /// The file is there, but it is not the build that ran.
    #[error("{} is not the build that was recorded", .0.display())]
    Rebuilt(PathBuf),
    /// The file is there, but is no use.
    #[error("{} cannot be read: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
}

/// A binary to look for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wanted {
    /// Where it was when it ran.
    pub path: PathBuf,
    /// Its GNU build id, if that was recorded.
    pub build_id: Option<Vec<u8>>,
    /// Whether the file at `path` is known to have been replaced since it ran.
    pub is_replaced: bool,
}

impl Wanted {
    /// The binary that ran as `path`.
    pub fn new(path: &Path, build_id: Option<&[u8]>) -> Self {
        Self { path: path.to_owned(), build_id: build_id.map(<[u8]>::to_vec), is_replaced: false }
    }

    /// Whether the path names a file, unlike `[kernel.kallsyms]`, `[jvm]` or `//anon`.
    pub fn is_file(&self) -> bool {
        !matches!(self.path.as_os_str().as_bytes(), [] | [b'[', ..] | [b'/', b'/', ..])
    }
}

/// Looks for a file that has no build id, such as a perf map, in the places where `finder` looks
/// for binaries by name. Only a regular file counts, since opening a FIFO would block.
pub fn find_file(finder: &Finder, path: &Path) -> Option<PathBuf> {
    finder.paths.places_of(path).into_iter().find(|place| place.is_file())
}

type Found = Result<Arc<Binary>, NotFound>;

/// Finds each object once. It never gives a file whose build id differs from the one asked for.
#[derive(Debug, Default)]
pub struct Finder {
    paths: Arc<SearchPaths>,
    found: Mutex<HashMap<Wanted, Arc<OnceLock<Found>>>>,
    /// The ELF files directly inside the user's folders, with their build ids.
    listed: OnceLock<Vec<(Vec<u8>, PathBuf)>>,
}

impl Finder {
    /// A finder that also looks in `paths`.
    pub fn new(paths: SearchPaths) -> Self {
        Self { paths: Arc::new(paths), ..Self::default() }
    }

    /// The binary that ran as `path`. Without a build id, its name has to do.
    pub fn find(&self, path: &Path, build_id: Option<&[u8]>) -> Result<Arc<Binary>, NotFound> {
        self.find_wanted(&Wanted::new(path, build_id))
    }

    pub fn find_wanted(&self, wanted: &Wanted) -> Found {
        let slot = {
            let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(found.entry(wanted.clone()).or_default())
        };
        let search = || Ok(Arc::new(self.complete(self.search(wanted)?, &wanted.path)));
        slot.get_or_init(search).clone()
    }

    pub(crate) fn paths(&self) -> &Arc<SearchPaths> {
        &self.paths
    }

    pub fn places_of(&self, path: &Path) -> Vec<PathBuf> {
        self.paths.places_of(path)
    }

    fn search(&self, wanted: &Wanted) -> Result<Elf, NotFound> {
        let build_id = wanted.build_id.as_deref();
        let is_wanted = |elf: &Elf| build_id.is_none_or(|id| elf.is_build(id));
        if wanted.path == Path::new(vdso::NAME)
            && let Some(elf) = vdso::running().filter(is_wanted)
        {
            return Ok(elf);
        }
        let replaced = wanted.is_replaced.then(|| fs::canonicalize(&wanted.path).ok()).flatten();
        let is_replaced =
            |path: &Path| replaced.is_some() && fs::canonicalize(path).ok() == replaced;
        let by_id = build_id.into_iter().flat_map(|id| self.places_by_id(id, Content::Code));
        let mut failure = None;
        for path in self.places_of(&wanted.path).into_iter().chain(by_id) {
            let reason = match Elf::open(&path) {
                Ok(elf) if !is_wanted(&elf) || is_replaced(&path) => NotFound::Rebuilt(path),
                // A debug file has the right build id, but not the code or its layout.
                Ok(elf) if is_debug_only(&elf) => continue,
                Ok(elf) => return Ok(elf),
                Err(OpenError::Io(error)) if is_absent(&error) => continue,
                Err(error) => NotFound::Unreadable { path, cause: error.to_string() },
            };
            failure.get_or_insert(reason);
        }
        Err(failure.unwrap_or(NotFound::Missing))
    }

    /// Joins `elf`, which ran as `recorded`, with its debug files.
    pub(super) fn complete(&self, elf: Elf, recorded: &Path) -> Binary {
        let has_own = elf.has_section(".debug_info");
        let debug = if has_own { None } else { self.debug_file(&elf, recorded) };
        let supplement = self.supplement(debug.as_ref().unwrap_or(&elf));
        Binary::new(recorded, elf, debug, supplement)
    }

    fn debug_file(&self, elf: &Elf, recorded: &Path) -> Option<Elf> {
        let link = elf.parse().gnu_debuglink().ok().flatten();
        let linked = link.map(|(name, _)| self.places_of_link(elf, recorded, name));
        let by_id = elf.build_id().into_iter().flat_map(|id| self.places_by_id(id, Content::Debug));
        let belongs = |debug: &Elf| match (elf.build_id(), link) {
            (Some(id), _) => debug.is_build(id),
            (None, link) => link.is_some_and(|(_, crc)| crc == crc32(debug.bytes())),
        };
        let is_useful = |debug: &Elf| {
            let adds = |section| debug.has_section(section) && !elf.has_section(section);
            adds(".debug_info") || adds(".symtab")
        };
        let candidates = linked.into_iter().flatten().chain(by_id);
        candidates.filter_map(|path| Elf::open(&path).ok()).find(|e| is_useful(e) && belongs(e))
    }

    fn places_of_link(&self, elf: &Elf, recorded: &Path, name: &[u8]) -> Vec<PathBuf> {
        let name = Path::new(OsStr::from_bytes(name));
        let real = fs::canonicalize(elf.path()).unwrap_or_else(|_| elf.path().to_owned());
        let recorded = recorded.with_file_name(name);
        let mut places = vec![
            real.with_file_name(name),
            real.with_file_name(".debug").join(name),
            self.paths.in_sysroot(&under(Path::new(SYSTEM_DEBUG_FOLDER), &recorded)),
        ];
        places.extend(self.places_of(&recorded));
        places
    }

    fn supplement(&self, elf: &Elf) -> Option<Elf> {
        let (path, build_id) = elf.parse().gnu_debugaltlink().ok()??;
        let path = Path::new(OsStr::from_bytes(path));
        let relative = fs::canonicalize(elf.path()).ok().map(|real| real.with_file_name(path));
        let named = relative.into_iter().chain(self.places_of(path));
        let candidates = named.chain(self.places_by_id(build_id, Content::Debug));
        candidates.filter_map(|path| Elf::open(&path).ok()).find(|elf| elf.is_build(build_id))
    }

    /// The places that are named after a build id. The slow ones are tried only when reached.
    fn places_by_id<'a>(
        &'a self,
        build_id: &'a [u8],
        content: Content,
    ) -> impl Iterator<Item = PathBuf> + 'a {
        let entry = build_id_entry(build_id);

        let system = PathBuf::from(SYSTEM_DEBUG_FOLDER);
        let mut folders = self.paths.folders.clone();
        folders.extend([self.paths.in_sysroot(&system), system]);
        folders.extend(perf_cache());
        let stored = folders.into_iter().map(move |folder| folder.join(&entry)).flat_map(|entry| {
            let in_cache = ["elf", "debug", "vdso"].map(|name| entry.join(name));
            [entry.with_extension("debug"), entry].into_iter().chain(in_cache)
        });
        let listed = [()].into_iter().flat_map(move |()| {
            let files = self.listed.get_or_init(|| list_build_ids(&self.paths.folders));
            files.iter().filter(move |(id, _)| id.starts_with(build_id) || build_id.starts_with(id))
        });
        let fetched = self.paths.debuginfod.then(|| hex(build_id)).into_iter();
        let fetched = fetched.filter_map(move |hex| debuginfod_find(content, &hex));
        stored.filter(|path| !path.is_dir()).chain(listed.map(|(_, p)| p.clone())).chain(fetched)
    }
}

#[derive(Clone, Copy)]
enum Content {
    Code,
    Debug,
}

/// The absolute `path`, moved below `root`.
fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn is_debug_only(elf: &Elf) -> bool {
    elf.parse().section_by_name(".text").is_some() && !elf.has_section(".text")
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Where a folder that is indexed by build id keeps this one.
fn build_id_entry(build_id: &[u8]) -> PathBuf {
    let (first, rest) = build_id.split_at(build_id.len().min(1));
    Path::new(".build-id").join(hex(first)).join(hex(rest))
}

/// The copy of this kernel's kallsyms in perf's build-id cache.
pub fn cached_kallsyms(build_id: &[u8]) -> Option<PathBuf> {
    Some(perf_cache()?.join(build_id_entry(build_id)).join("kallsyms"))
        .filter(|path| path.is_file())
}

fn perf_cache() -> Option<PathBuf> {
    let chosen = env::var_os("PERF_BUILDID_DIR").map(PathBuf::from);
    chosen.or_else(|| Some(env::home_dir()?.join(".debug")))
}

fn list_build_ids(folders: &[PathBuf]) -> Vec<(Vec<u8>, PathBuf)> {
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let identify = |path: PathBuf| Some((Elf::open(&path).ok()?.build_id()?.to_vec(), path));
    let mut files: Vec<_> = entries.filter_map(|entry| identify(entry.path())).collect();
    files.sort();
    files
}

fn debuginfod_find(content: Content, build_id: &str) -> Option<PathBuf> {
    let kind = match content {
        Content::Code => "executable",
        Content::Debug => "debuginfo",
    };
    let mut command = Command::new("debuginfod-find");
    let output = command.args([kind, build_id]).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| OsStr::from_bytes(output.stdout.trim_ascii_end()).into())
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
