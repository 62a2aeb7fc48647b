//! Decides which file on this machine is the one that was recorded.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;
use std::{env, fs, io};

use object::Object;

use super::elf::{Elf, OpenError};
use super::supplement::SupplementLink;
use super::{Binary, vdso};
use crate::cache::Cache;

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";
/// The name of a binary that came through a pipe.
const UNNAMED_INPUT: &str = "[program]";
/// The most bytes that a binary may have if it cannot be mapped.
const MAX_PIPED_BINARY: u64 = 1 << 30;

/// Where to look for binaries and debug files, beyond their recorded paths, perf's build-id cache
/// and the system's debug folder.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SearchPaths {
    /// Folders that the user named. Their files are recognised by name, and by build id whatever
    /// their name.
    pub folders: Vec<PathBuf>,
    /// Folders of source files that the user named.
    pub sources: Vec<PathBuf>,
    /// The recording, profile or program that the files are wanted for, if it is a regular file.
    pub input: Option<PathBuf>,
    /// The folder of the recording or profile, whose files are recognised by name.
    pub beside: Option<PathBuf>,
    /// When the recording or profile was written. What has changed since then is not what ran.
    pub input_time: Option<SystemTime>,
    /// The root of the recorded machine's or container's file system.
    pub sysroot: Option<PathBuf>,
    /// The program `debuginfod-find`, if it is to fetch what is not here.
    pub debuginfod: Option<PathBuf>,
    /// A folder in which to keep decompressed debug info and the running kernel's symbols for
    /// later runs. Results are the same without one.
    pub cache: Option<PathBuf>,
}

impl SearchPaths {
    /// Says which recording or profile the files are wanted for.
    pub fn set_input(&mut self, input: &Path) {
        self.input = input.is_file().then(|| input.to_owned());
        self.beside = input.parent().filter(|_| input.exists()).map(Path::to_owned);
        self.input_time = crate::identity::modified(input).filter(|_| input.is_file());
    }

    pub(crate) fn cache(&self) -> Option<Cache> {
        self.cache.as_deref().map(Cache::new)
    }

    /// The folders that are laid out like `/usr/lib/debug`. One of the user's folders may be such
    /// a folder itself, or hold one because a debug package was unpacked into it.
    fn debug_folders(&self) -> impl Iterator<Item = PathBuf> {
        let system = Path::new(SYSTEM_DEBUG_FOLDER);
        let named = self.folders.iter().flat_map(|folder| [folder.clone(), under(folder, system)]);
        named.chain(self.sysroot.iter().map(|root| under(root, system))).chain([system.to_owned()])
    }

    /// `path` as the recorded machine saw it.
    pub(crate) fn in_sysroot(&self, path: &Path) -> PathBuf {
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
    /// The profile does not say which build ran, and the file is newer than the profile.
    #[error("{} was built after the profile was made", .0.display())]
    Newer(PathBuf),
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

/// Where projects for the JVM keep their trees of packages.
pub const PACKAGE_ROOTS: [&str; 6] =
    ["", "src/", "src/main/java/", "src/test/java/", "src/main/kotlin/", "src/main/scala/"];

type Found = Result<Arc<Binary>, NotFound>;
type FoundByWanted = HashMap<Wanted, Arc<OnceLock<Found>>>;

/// Finds each object once. It never gives a file whose build id differs from the one asked for.
/// Clones share what has been found.
#[derive(Clone, Debug, Default)]
pub struct Finder {
    paths: Arc<SearchPaths>,
    found: Arc<Mutex<FoundByWanted>>,
    /// The folders that have a `.build-id` folder in them.
    indexed: OnceLock<Vec<PathBuf>>,
    /// The ELF files directly inside the user's folders, with their build ids.
    listed: OnceLock<Vec<(Vec<u8>, PathBuf)>>,
}

impl Finder {
    /// A finder that also looks in `paths`.
    pub fn new(paths: SearchPaths) -> Self {
        Self { paths: Arc::new(paths), ..Self::default() }
    }

    /// Whether a source file is at the relative `path`: from here, from the profile's folder or
    /// from one of [`SearchPaths::sources`].
    pub fn has_source(&self, path: &Path) -> bool {
        let mut folders = self.paths.sources.iter().chain(&self.paths.beside);
        path.is_file() || folders.any(|folder| folder.join(path).is_file())
    }

    /// The binary that ran as `path`. Without a build id, its name has to do.
    pub fn find(&self, path: &Path, build_id: Option<&[u8]>) -> Result<Arc<Binary>, NotFound> {
        self.find_wanted(&Wanted::new(path, build_id))
    }

    /// The binary that is itself the input, and that `content` reads. Only if that is a pipe or is
    /// compressed does it have to be read into memory.
    pub fn open_input(&self, mut content: impl Read) -> Result<Binary, OpenError> {
        let path = self.paths.input.as_deref().map(std::path::absolute).transpose()?;
        let path = path.unwrap_or_else(|| UNNAMED_INPUT.into());
        let elf = match self.paths.input.as_ref().map(|_| Elf::open(&path)) {
            Some(Ok(elf)) => elf,
            _ => {
                let mut bytes = Vec::new();
                content.by_ref().take(MAX_PIPED_BINARY + 1).read_to_end(&mut bytes)?;
                if bytes.len() as u64 > MAX_PIPED_BINARY {
                    return Err(OpenError::TooLargeToPipe(MAX_PIPED_BINARY >> 20));
                }
                Elf::from_bytes(&path, bytes)?
            }
        };
        Ok(self.complete(elf, &path))
    }

    /// Threads that want the same binary wait for the first one to find it.
    pub(crate) fn find_wanted(&self, wanted: &Wanted) -> Found {
        let slot = {
            let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(found.entry(wanted.clone()).or_default())
        };
        let search = || Ok(Arc::new(self.complete(self.search(wanted)?, &wanted.path)));
        slot.get_or_init(search).clone()
    }

    /// Where this looks.
    pub fn paths(&self) -> &Arc<SearchPaths> {
        &self.paths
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
        for path in self.paths.places_of(&wanted.path).into_iter().chain(by_id) {
            let reason = match Elf::open(&path) {
                Ok(elf) if !is_wanted(&elf) || is_replaced(&path) => NotFound::Rebuilt(path),
                Ok(elf) if elf.is_debug_only() => continue,
                Ok(elf) => return Ok(elf),
                Err(OpenError::Io(error)) if is_absent(&error) => continue,
                Err(error) => NotFound::Unreadable { path, cause: error.to_string() },
            };
            failure.get_or_insert(reason);
        }
        let debug_file = build_id.and_then(|id| self.lone_debug_file(&wanted.path, id));
        debug_file.ok_or(failure.unwrap_or(NotFound::Missing))
    }

    /// The debug file of a binary that is missing. It still gives names, lines and inlined calls.
    fn lone_debug_file(&self, recorded: &Path, build_id: &[u8]) -> Option<Elf> {
        let mut with_extension = recorded.as_os_str().to_owned();
        with_extension.push(".debug");
        let by_name = [Path::new(&with_extension), recorded].map(|path| self.places_of_debug(path));
        let places =
            by_name.into_iter().flatten().chain(self.places_by_id(build_id, Content::Debug));
        places
            .filter_map(|path| Elf::open(&path).ok())
            .find(|elf| elf.is_debug_only() && elf.is_build(build_id))
    }

    /// Joins `elf`, which ran as `recorded`, with its debug files.
    pub(super) fn complete(&self, elf: Elf, recorded: &Path) -> Binary {
        let has_own = elf.has_section(".debug_info");
        let debug = if has_own { None } else { self.debug_file(&elf, recorded) };
        let supplement = self.supplement(debug.as_ref().unwrap_or(&elf));
        let cached = |elf: Elf| elf.with_cache(self.paths.cache());
        Binary::new(recorded, cached(elf), debug.map(cached), supplement.map(cached))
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
        let mut places = vec![real.with_file_name(name), real.with_file_name(".debug").join(name)];
        places.extend(self.places_of_debug(&recorded.with_file_name(name)));
        places
    }

    /// Where a debug file may be that would be at `path` if it were beside its binary.
    fn places_of_debug(&self, path: &Path) -> Vec<PathBuf> {
        let installed = self.paths.debug_folders().map(|folder| under(&folder, path));
        installed.chain(self.paths.places_of(path)).collect()
    }

    /// The file that dwz moved some of the DWARF of `elf` to.
    fn supplement(&self, elf: &Elf) -> Option<Elf> {
        let link = SupplementLink::of(elf)?;
        let relative = fs::canonicalize(elf.path()).ok().map(|real| real.with_file_name(link.path));
        let named = relative.into_iter().chain(self.paths.places_of(link.path));
        let places = named.chain(self.places_by_id(link.id, Content::Debug));
        places.filter_map(|path| Elf::open(&path).ok()).find(|file| link.leads_to(file))
    }

    /// The places that are named after a build id. The slow ones are tried only when reached.
    fn places_by_id<'a>(
        &'a self,
        build_id: &'a [u8],
        content: Content,
    ) -> impl Iterator<Item = PathBuf> + 'a {
        let indexed = self.indexed.get_or_init(|| {
            let folders = self.paths.debug_folders().chain(perf_cache());
            folders.filter(|folder| folder.join(".build-id").is_dir()).collect()
        });
        let stored = indexed.iter().flat_map(move |folder| {
            let entry = folder.join(build_id_entry(build_id));
            // In perf's cache, an entry is a folder.
            if entry.is_dir() {
                return Vec::from(["elf", "debug", "vdso"].map(|name| entry.join(name)));
            }
            vec![entry.with_extension("debug"), entry]
        });
        let listed = [()].into_iter().flat_map(move |()| {
            let files = self.listed.get_or_init(|| list_build_ids(&self.paths.folders));
            files.iter().filter(move |(id, _)| id.starts_with(build_id) || build_id.starts_with(id))
        });
        let fetch = move |program: &PathBuf| debuginfod_find(program, content, build_id);
        let fetched = self.paths.debuginfod.iter().filter_map(fetch);
        stored.chain(listed.map(|(_, p)| p.clone())).chain(fetched)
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

/// Where a folder that is indexed by build id keeps this one.
fn build_id_entry(build_id: &[u8]) -> PathBuf {
    let (first, rest) = build_id.split_at(build_id.len().min(1));
    Path::new(".build-id").join(hex::encode(first)).join(hex::encode(rest))
}

/// The copy of this kernel's kallsyms in perf's build-id cache.
pub(crate) fn cached_kallsyms(build_id: &[u8]) -> Option<PathBuf> {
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

fn debuginfod_find(program: &Path, content: Content, build_id: &[u8]) -> Option<PathBuf> {
    let kind = match content {
        Content::Code => "executable",
        Content::Debug => "debuginfo",
    };
    let mut command = Command::new(program);
    let output = command.args([kind, &hex::encode(build_id)]).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| OsStr::from_bytes(output.stdout.trim_ascii_end()).into())
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
