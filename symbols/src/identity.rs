//! Works out which build of each binary, and which text of each source, a profile is of.
//!
//! A file can change at any time after the run. What identifies it is therefore saved when the
//! profile is converted, and worked out in the same way for a profile that has not saved it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, iter};

use bstr::ByteSlice;
use callgrind_fmt::{Error, FileId, Name, ObjectId, Profile, SourceVersion, SourceVersions};
use md5::{Digest, Md5};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::{Frame, Stacks};

use crate::{ElfAddress, Finder, Symbolizer};

/// The largest source file that is read, in bytes.
pub const MAX_SOURCE_SIZE: u64 = 256 << 20;

/// A checkout or an unpacked archive gives its files times that are this close.
const SAME_TIME: Duration = Duration::from_millis(50);

/// The lines of about this many addresses are compared with those of a binary without a build id.
const LINES_COMPARED: usize = 64;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The checksum of each source file that has been looked for on this machine.
type Checksums = FxHashMap<Name, Option<SourceVersion>>;

/// Saves in `profile` what identifies its binaries and sources, as far as they are at hand.
pub fn identify(profile: &mut Profile, finder: &Finder) {
    let paths = Vec::from_iter(profile.symbols().files().map(|(_, path)| path.clone()));
    identify_by(profile, &checksums(paths, finder), finder);
}

/// The profile of `stacks`, as [`identify`] leaves it. Other cores read the sources meanwhile.
pub fn identified_profile(stacks: Stacks, finder: &Finder) -> Result<Profile, Error> {
    let scopes = stacks.frames().iter().flat_map(Frame::scopes);
    let files = scopes.flat_map(|scope| [&scope.function.file, &scope.location.file]).flatten();
    // Scopes share their paths, so comparing addresses finds most repeats without reading them.
    let mut files_by_address = FxHashMap::default();
    files_by_address.extend(files.map(|file| (file.as_ptr(), &**file)));
    let paths = FxHashSet::from_iter(files_by_address.into_values());
    let paths = Vec::from_iter(paths.into_iter().map(Name::from));

    let mut on_disk = Checksums::default();
    let mut profile = rayon::in_place_scope(|scope| {
        scope.spawn(|_| on_disk = checksums(paths, finder));
        stacks.into_profile()
    })?;
    identify_by(&mut profile, &on_disk, finder);
    Ok(profile)
}

fn checksums(paths: Vec<Name>, finder: &Finder) -> Checksums {
    paths.into_par_iter().map(|path| (path.clone(), checksum_of_file(&path, finder))).collect()
}

fn identify_by(profile: &mut Profile, on_disk: &Checksums, finder: &Finder) {
    let origins = Origins::new(profile);
    let mut versions = SourceVersions::new();
    for (file, path) in profile.symbols().files() {
        let version =
            origins.version_without_reading(file, finder).or_else(|| *on_disk.get(path)?);
        versions.extend(version.map(|version| (path.clone(), version)));
    }
    let unidentified = profile.symbols().objects().filter(|(_, it)| it.build_id.is_empty());
    let builds = Vec::from_iter(unidentified.filter_map(|(object, _)| {
        Some((object, origins.binary(object, finder)?.binary().elf().identifier()?))
    }));

    profile.add_source_versions(&versions);
    for (object, build_id) in builds {
        profile.set_build_id(object, &build_id);
    }
}

/// Where the code of each source file of a profile went. Binaries are read when first needed.
#[derive(Debug)]
pub struct Origins<'a> {
    profile: &'a Profile,
    files: Vec<FileUse>,
    objects: Vec<ObjectUse>,
}

#[derive(Clone, Debug, Default)]
struct FileUse {
    objects: BTreeSet<ObjectId>,
    last_line: u32,
}

#[derive(Clone, Debug, Default)]
struct ObjectUse {
    /// The line of each address in the profile, or 0.
    lines: BTreeMap<ElfAddress, u32>,
    binary: OnceCell<Option<Symbolizer>>,
    checksums: OnceCell<HashMap<Arc<str>, [u8; 16]>>,
}

impl<'a> Origins<'a> {
    /// Goes through the profile once.
    pub fn new(profile: &'a Profile) -> Self {
        let symbols = profile.symbols();
        let mut files = vec![FileUse::default(); symbols.files().len()];
        let mut lines = vec![FxHashMap::default(); symbols.objects().len()];
        for (_, routine) in symbols.routines() {
            files[routine.file.index()].objects.insert(routine.object);
        }
        for part in profile.parts() {
            let calls = part.calls().map(|(call, _)| &call.site);
            for site in part.costs().map(|(site, _)| site).chain(calls) {
                let (object, position) = (symbols.routine_of(site.function).object, site.position);
                let file = &mut files[site.file.index()];
                file.objects.insert(object);
                file.last_line = file.last_line.max(position.line);
                if position.instr != 0 {
                    lines[object.index()].insert(ElfAddress(position.instr), position.line);
                }
            }
        }
        let objects = lines
            .into_iter()
            .map(|lines| ObjectUse { lines: BTreeMap::from_iter(lines), ..ObjectUse::default() })
            .collect();
        Self { profile, files, objects }
    }

    /// The highest line of `file` that has a record.
    pub fn last_line(&self, file: FileId) -> u32 {
        self.files[file.index()].last_line
    }

    /// The version of `file` that ran, by the best evidence: what the profile has saved, the
    /// compiler's checksum, or the times of the files.
    pub fn version(&self, file: FileId, finder: &Finder) -> Option<SourceVersion> {
        self.version_without_reading(file, finder).or_else(|| {
            // A file that is no newer than its binary is the one that was compiled.
            let path = &self.profile.symbols()[file];
            checksum_of_file(path, finder).filter(|_| self.built_at(file, finder).is_some())
        })
    }

    /// What is known of that version without the file's own text.
    fn version_without_reading(&self, file: FileId, finder: &Finder) -> Option<SourceVersion> {
        let path = &self.profile.symbols()[file];
        if path.is_unknown() {
            return None;
        }
        let saved = self.profile.source_version(path);
        saved.or_else(|| self.by_compiler(file, finder)).or_else(|| self.by_times(file, finder))
    }

    fn by_compiler(&self, file: FileId, finder: &Finder) -> Option<SourceVersion> {
        let path = self.profile.symbols()[file].to_str();
        let checksum_in = |&object: &ObjectId| {
            let (binary, usage) = (self.binary(object, finder)?, &self.objects[object.index()]);
            let read = || binary.source_checksums(&Vec::from_iter(usage.lines.keys().copied()));
            usage.checksums.get_or_init(read).get(&*path).copied().map(SourceVersion::Md5)
        };
        self.files[file.index()].objects.iter().filter_map(checksum_in).reduce(SourceVersion::merge)
    }

    /// Times say something only about files that are still where the build left them.
    fn by_times(&self, file: FileId, finder: &Finder) -> Option<SourceVersion> {
        let path = self.profile.symbols()[file].to_path();
        let edited_at =
            modified(&finder.paths().in_sysroot(&path)).filter(|_| path.is_absolute())?;
        let mut used_at = self.built_at(file, finder).into_iter().chain(finder.paths().input_time);
        used_at.any(|time| is_after(edited_at, time)).then_some(SourceVersion::Edited)
    }

    /// When the oldest binary with code of `file` was built, of those that are still where they ran.
    fn built_at(&self, file: FileId, finder: &Finder) -> Option<SystemTime> {
        let time_of_build = |&object: &ObjectId| {
            let found = self.binary(object, finder)?.binary().path();
            modified(found).filter(|_| found == self.profile.symbols()[object].path.to_path())
        };
        self.files[file.index()].objects.iter().filter_map(time_of_build).min()
    }

    /// The binary of `object`, if the one that ran is at hand.
    fn binary(&self, object: ObjectId, finder: &Finder) -> Option<&Symbolizer> {
        let (usage, object) = (&self.objects[object.index()], &self.profile.symbols()[object]);
        let find = || {
            let binary = Symbolizer::for_object(finder, object)?.ok()?;
            (!object.build_id.is_empty() || fits(&binary, &usage.lines)).then_some(binary)
        };
        usage.binary.get_or_init(find).as_ref()
    }
}

/// Whether `binary` has an instruction at each address, and some of them on the same lines.
fn fits(binary: &Symbolizer, lines: &BTreeMap<ElfAddress, u32>) -> bool {
    if lines.is_empty() || !binary.fits(lines.keys().map(|&address| (address, 0, &[][..]))) {
        return false;
    }
    let compared = lines.iter().step_by(lines.len().div_ceil(LINES_COMPARED));
    let (addresses, lines): (Vec<ElfAddress>, Vec<u32>) = compared.unzip();
    let chains = binary.chains(&addresses).scopes;
    let places = iter::zip(iter::zip(addresses, lines), &chains);
    binary.fits(places.map(|((address, line), chain)| (address, line, &chain[..])))
}

/// A relative path could lead to any file, so only an absolute one is read.
fn checksum_of_file(path: &Name, finder: &Finder) -> Option<SourceVersion> {
    let path = finder.paths().in_sysroot(&Some(path.to_path()).filter(|it| it.is_absolute())?);
    let bytes = read_source(Some(&path).filter(|path| path.is_file())?).ok()?;
    Some(SourceVersion::Md5(Md5::digest(bytes).into()))
}

/// Whether `text` has this MD5, or had it before an editor or a checkout changed its line ends or
/// its byte-order mark.
pub fn has_checksum(text: &[u8], checksum: &[u8; 16]) -> bool {
    let matches = |start: &[u8], rest: &[u8]| {
        <[u8; 16]>::from(Md5::new_with_prefix(start).chain_update(rest).finalize()) == *checksum
    };
    if matches(&[], text) {
        return true;
    }
    let mut decoded = Vec::new();
    if inlinegrind_text::decode(text).read_to_end(&mut decoded).is_err() {
        return false;
    }
    let with_lf = decoded.replace("\r\n", "\n");
    let with_crlf = with_lf.replace("\n", "\r\n");
    [with_lf, with_crlf].iter().any(|lines| matches(&[], lines) || matches(BYTE_ORDER_MARK, lines))
}

/// The bytes of a regular file, unless it is larger than [`MAX_SOURCE_SIZE`].
pub fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    let file = inlinegrind_text::files::open(path)?;
    let size = file.metadata()?.len();
    check_source_size(size)?;
    // Files under /proc call themselves regular and empty, and some never end.
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Fails if `size` is more than [`MAX_SOURCE_SIZE`].
pub fn check_source_size(size: u64) -> io::Result<()> {
    if size > MAX_SOURCE_SIZE {
        return Err(io::Error::other(format!("it is larger than {MAX_SOURCE_SIZE} bytes")));
    }
    Ok(())
}

pub(crate) fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

pub(crate) fn is_after(time: SystemTime, other: SystemTime) -> bool {
    time.duration_since(other).is_ok_and(|lead| lead > SAME_TIME)
}
