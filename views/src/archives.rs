//! Finds sources in the archives that Java ships them in: the JDK's `src.zip` and `-sources.jar`.

use std::env;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use walkdir::WalkDir;
use zip::ZipArchive;

/// The search of one folder for archives stops after this many files.
const MAX_FILES_SEARCHED: usize = 200_000;
/// Maven keeps an archive up to this many folders below its repository.
pub(crate) const REPOSITORY_DEPTH: usize = 12;

/// An archive whose index is read when it is first needed.
#[derive(Debug)]
pub(crate) struct Archive {
    pub(crate) path: PathBuf,
    /// Whether it is the `src.zip` of the installed JDK, which nobody asked for by name.
    pub(crate) is_installed_jdk: bool,
    /// By file name, the path of each entry and its index. It is empty if the archive is unreadable.
    entries: Option<FxHashMap<String, Vec<(String, usize)>>>,
}

impl Archive {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, is_installed_jdk: false, entries: None }
    }

    /// The archives of sources in `folder`, down to `depth` folders, in the order of their paths.
    pub(crate) fn all_in(folder: &Path, depth: usize) -> impl Iterator<Item = Self> {
        let files = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter();
        let paths = files.take(MAX_FILES_SEARCHED).flatten().map(walkdir::DirEntry::into_path);
        let holds_sources = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            (name == "src.zip" || name.ends_with("-sources.jar")) && path.is_file()
        };
        paths.filter(holds_sources).map(Self::new)
    }

    /// The `src.zip` of the JDK in `JAVA_HOME`, or else of the `java` on the `PATH`.
    pub(crate) fn of_installed_jdk() -> Option<Self> {
        let on_path = || {
            let java = which::which("java").ok()?.canonicalize().ok()?;
            Some(java.parent()?.parent()?.to_owned())
        };
        let home = env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path)?;
        let path = ["lib/src.zip", "src.zip"]
            .map(|it| home.join(it))
            .into_iter()
            .find(|it| it.is_file())?;
        Some(Self { is_installed_jdk: true, ..Self::new(path) })
    }

    /// The index of the entry whose path is `wanted`, perhaps within the folder of a module. An
    /// archive that cannot be read gives its error once.
    pub(crate) fn find(&mut self, wanted: &str) -> io::Result<Option<usize>> {
        if self.entries.is_none() {
            self.entries = Some(FxHashMap::default());
            self.entries = Some(self.read_index()?);
        }
        let same_named = self.entries.as_ref().and_then(|entries| entries.get(file_name(wanted)));
        let is_wanted = |(path, _): &&(String, usize)| {
            path == wanted
                || path
                    .split_once('/')
                    .is_some_and(|(module, rest)| module.contains('.') && rest == wanted)
        };
        Ok(same_named.into_iter().flatten().find(is_wanted).map(|&(_, index)| index))
    }

    /// At most `limit` bytes of the entry with this index.
    pub(crate) fn read(&self, index: usize, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.by_index(index)?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn open(&self) -> io::Result<ZipArchive<BufReader<File>>> {
        Ok(ZipArchive::new(BufReader::new(inlinegrind_text::files::open(&self.path)?))?)
    }

    fn read_index(&self) -> io::Result<FxHashMap<String, Vec<(String, usize)>>> {
        let mut entries = FxHashMap::<_, Vec<_>>::default();
        for (index, path) in self.open()?.file_names().enumerate() {
            let path = path?.to_string();
            entries.entry(file_name(&path).to_owned()).or_default().push((path, index));
        }
        Ok(entries)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `path` is a source file of a language of the JVM, as a recording names one.
pub(crate) fn is_jvm_source(path: &Path) -> bool {
    let extension = path.extension().and_then(|it| it.to_str());
    path.is_relative() && matches!(extension, Some("java" | "kt" | "scala" | "groovy" | "clj"))
}
