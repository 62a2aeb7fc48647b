//! Names the frames in generated code from perf maps.
//!
//! A runtime names its map after its own process id. In a container that is not the id which perf
//! recorded, and the recording does not say what it is. So for a process without a map of its own,
//! the maps at hand are searched for one that covers its addresses.

use std::collections::BTreeMap;
use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use perf_ingest::{FrameId, Place, Recording};
use rustc_hash::FxHashMap;
use stacks::Frame;
use symbols::jit::GeneratedCode;
use symbols::{Warning, WarningKind};

use super::settings::Error;
use super::sources::Sources;

/// Runtimes write their maps there whatever `TMPDIR` says.
const FOLDER: &str = "/tmp";

/// A search reads at most this many maps. It takes those with the lowest ids, as containers have.
const MOST_SEARCHED: usize = 32;

/// A map with another id has to cover this share of a process's distinct addresses.
const CONVINCING_SHARE: f64 = 0.75;

pub(super) struct PerfMaps {
    /// The maps that the user named.
    named: Vec<PathBuf>,
    /// Each map that was opened, with what it holds or why it cannot be read.
    files: IndexMap<PathBuf, Result<GeneratedCode, String>>,
    warnings: Vec<Warning>,
    /// The maps that were taken for some process. Only their flaws are worth a warning.
    used: Vec<PathBuf>,
}

impl PerfMaps {
    /// Checks that the maps which the user named are there. They are read only at the end, since a
    /// runtime that is being recorded through a pipe still adds to its map.
    pub(super) fn new(named: &[PathBuf]) -> Result<Self, Error> {
        for path in named {
            let unusable = |cause| Error::Unusable { path: path.clone(), cause };
            fs::metadata(path).map_err(|error| unusable(error.to_string()))?;
        }
        let (files, warnings) = Default::default();
        Ok(Self { named: named.to_vec(), files, warnings, used: named.to_vec() })
    }

    /// Returns a frame for each of `wanted` that a map names.
    pub(super) fn frames(
        &mut self,
        recording: &Recording,
        wanted: &[FrameId],
        sources: &Sources,
        has_v8_log: bool,
    ) -> FxHashMap<FrameId, Frame> {
        let mut by_process = BTreeMap::<i32, Vec<(FrameId, u64)>>::new();
        for &id in wanted {
            let frame = recording.frame(id);
            if let Place::Anonymous { pid, address } = frame.place {
                let inside = address.0.wrapping_sub(frame.is_return_address.into());
                by_process.entry(pid).or_default().push((id, inside));
            }
        }

        let mut frames = FxHashMap::default();
        for (pid, addresses) in by_process {
            let own = Path::new(FOLDER).join(format!("perf-{pid}.map"));
            let is_named_otherwise = has_v8_log
                || recording.jitdumps.iter().any(|dump| dump.pid == pid)
                || addresses.iter().any(|&(id, _)| recording.frame(id).symbol.is_some());
            let path = (self.best_of(self.named.clone(), &addresses, 0.0))
                .or_else(|| symbols::find_file(&sources.finder, &own))
                .or_else(|| {
                    (!is_named_otherwise).then(|| self.search(pid, &addresses, sources))?
                });
            let Some(path) = path else { continue };
            if !self.used.contains(&path) {
                self.used.push(path.clone());
            }
            let Ok(code) = self.open(&path) else { continue };
            for (id, address) in addresses {
                frames.extend(code.locate(address, None).map(|place| (id, code.frame(place))));
            }
        }
        frames
    }

    pub(super) fn into_warnings(mut self) -> Vec<Warning> {
        for path in &self.used {
            match self.files.get(path) {
                Some(Ok(code)) => {
                    self.warnings.extend(code.warnings().iter().map(|it| Warning::about(path, it)));
                }
                Some(Err(cause)) => self.warnings.push(Warning::about(path, cause)),
                None => {}
            }
        }
        self.warnings
    }

    /// Looks for the map that process `pid` wrote under another id.
    fn search(
        &mut self,
        pid: i32,
        addresses: &[(FrameId, u64)],
        sources: &Sources,
    ) -> Option<PathBuf> {
        let search = &sources.settings.search;
        let temporary = match &search.sysroot {
            Some(root) => vec![root.join("tmp")],
            // While the container runs, its own files can be reached through its processes.
            None => vec![FOLDER.into(), format!("/proc/{pid}/root{FOLDER}").into()],
        };
        let beside = search.beside.iter().map(|folder| Path::new(".").join(folder));
        let folders = search.folders.iter().cloned().chain(temporary).chain(beside);
        let entries = folders.flat_map(fs::read_dir).flatten().flatten();
        let mut maps: Vec<(u32, PathBuf)> =
            entries.filter_map(|entry| Some((id_in_name(&entry.path())?, entry.path()))).collect();
        maps.sort_by_key(|&(id, _)| id);
        let paths = maps.into_iter().map(|(_, path)| path).filter(|path| path.is_file());

        let path =
            self.best_of(paths.take(MOST_SEARCHED).collect(), addresses, CONVINCING_SHARE)?;
        if !self.used.contains(&path) {
            let text = format!(
                "{}: taken for the map of process {pid}, whose addresses it covers",
                path.display()
            );
            self.warnings.push(Warning::advice(WarningKind::Other, text));
        }
        Some(path)
    }

    /// The first of `paths` that covers the most `addresses`, if that is more than `least_share`.
    fn best_of(
        &mut self,
        paths: Vec<PathBuf>,
        addresses: &[(FrameId, u64)],
        least_share: f64,
    ) -> Option<PathBuf> {
        let mut best = None;
        let mut best_count = (addresses.len() as f64 * least_share) as usize;
        for path in paths {
            let Ok(code) = self.open(&path) else { continue };
            let covered = addresses.iter().filter(|&&(_, at)| code.locate(at, None).is_some());
            let count = covered.count();
            if count > best_count {
                (best, best_count) = (Some(path), count);
            }
        }
        best
    }

    fn open(&mut self, path: &Path) -> &mut Result<GeneratedCode, String> {
        self.files.entry(path.to_owned()).or_insert_with(|| {
            let file = BufReader::new(
                inlinegrind_text::files::open(path).map_err(|error| error.to_string())?,
            );
            GeneratedCode::from_perf_map(file).map_err(|error| error.to_string())
        })
    }
}

/// The 7 of `perf-7.map`.
fn id_in_name(path: &Path) -> Option<u32> {
    path.file_name()?.to_str()?.strip_prefix("perf-")?.strip_suffix(".map")?.parse().ok()
}
