//! Which text of each source file the lines of a profile count in.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rustc_hash::FxHashSet;

use super::{FileId, Name, ObjectId, Part, Profile, Symbols};

/// What is known of the text that a source file had when it was compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SourceVersion {
    /// The MD5 of its bytes, which is the checksum that DWARF 5 has.
    Md5([u8; 16]),
    /// The file had been changed already when the profile was converted.
    Edited,
    /// The profile adds up runs of different texts, so none fits all of its lines.
    Several,
}

impl SourceVersion {
    /// The version of the sum of two runs.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        if self == other { self } else { Self::Several }
    }

    /// Reads what [`fmt::Display`] writes. A word of a later release says nothing.
    pub(crate) fn parse(word: &[u8]) -> Option<Self> {
        match word {
            b"edited" => Some(Self::Edited),
            b"several" => Some(Self::Several),
            _ => Some(Self::Md5(hex::decode(word.strip_prefix(b"md5=")?).ok()?.try_into().ok()?)),
        }
    }
}

impl fmt::Display for SourceVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Md5(checksum) => write!(f, "md5={}", hex::encode(checksum)),
            Self::Edited => f.write_str("edited"),
            Self::Several => f.write_str("several"),
        }
    }
}

/// The versions of source files, by their paths.
pub type SourceVersions = BTreeMap<Name, SourceVersion>;

/// Adds a file's version to `versions`, which may have one for that path already.
pub(crate) fn add_version(versions: &mut SourceVersions, path: Name, version: SourceVersion) {
    versions.entry(path).and_modify(|known| *known = known.merge(version)).or_insert(version);
}

impl Profile {
    /// The version of the source file at `path`, if the profile has saved one.
    pub fn source_version(&self, path: &Name) -> Option<SourceVersion> {
        let versions = self.parts.iter().filter_map(|part| part.header.sources.get(path));
        versions.copied().reduce(SourceVersion::merge)
    }

    /// Saves `versions` in each part that has lines of those files, and no version of them yet.
    pub fn add_source_versions(&mut self, versions: &SourceVersions) {
        for part in &mut self.parts {
            for file in files_of(part, &self.symbols) {
                let path = &self.symbols[file];
                if let Some(&version) = versions.get(path) {
                    part.header.sources.entry(path.clone()).or_insert(version);
                }
            }
        }
    }

    /// Says which build of `object` ran. This does nothing if the profile has other builds of it,
    /// since each object must stay distinct and in its place.
    pub fn set_build_id(&mut self, object: ObjectId, build_id: &[u8]) {
        let path = &self.symbols[object].path;
        if self.symbols.objects().filter(|(_, other)| other.path == *path).count() > 1 {
            return;
        }
        self.symbols.objects.as_mut_slice()[object.index()].build_id = build_id.to_vec();
    }
}

fn files_of(part: &Part, symbols: &Symbols) -> FxHashSet<FileId> {
    let sites = part.costs().map(|(site, _)| site).chain(part.calls().map(|(call, _)| &call.site));
    let mut places = Vec::from_iter(sites.map(|site| (site.function, site.file)));
    // Records are sorted by function, so most repeat the one before.
    places.dedup();
    let files = places.into_iter().flat_map(|(of, file)| [file, symbols.routine_of(of).file]);
    FxHashSet::from_iter(files)
}

/// Forgets the versions of the files that `symbols` no longer has.
pub(super) fn forget_unused(versions: &mut SourceVersions, symbols: &Symbols) {
    if !versions.is_empty() {
        let paths: BTreeSet<&Name> = symbols.files().map(|(_, path)| path).collect();
        versions.retain(|path, _| paths.contains(path));
    }
}
