//! Reads logs from files and folders.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use walkdir::WalkDir;

use crate::error::{Error, Warning};
use crate::model::Decisions;
use crate::read::Summary;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file or folder that was asked for by name and cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file cannot be opened, or the folder cannot be listed.
    #[error("cannot open {}", path.display())]
    Open {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The content of the file cannot be read.
    #[error("cannot read {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: Error,
    },
}

/// A warning about one file or folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileWarning {
    /// The file or folder.
    pub path: PathBuf,
    /// What is wrong with it.
    pub warning: Warning,
    /// Whether it is only about lines of other output, so that no decision is lost.
    pub is_harmless: bool,
}

impl Decisions {
    /// Adds the logs at `paths`. Each is a log, which may be gzipped, or a folder to search.
    ///
    /// A build folder holds much else, so its files that are no logs are passed over in silence.
    /// A path that gives no decision at all gets [`Warning::NoDecisions`].
    pub fn read_paths(
        &mut self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Vec<FileWarning>, FileError> {
        let mut warnings = Vec::new();
        for path in paths {
            let path = path.as_ref();
            if path.is_dir() {
                warnings.extend(self.read_folder(path)?);
            } else {
                warnings.extend(self.read_file(path)?.warnings_about(path));
            }
        }
        Ok(warnings)
    }

    fn read_folder(&mut self, folder: &Path) -> Result<Vec<FileWarning>, FileError> {
        let mut warnings = Vec::new();
        let sites_before = self.entry_count();
        for file in regular_files(folder)? {
            let cause = match self.read_file(&file) {
                Ok(summary) if summary.sites == 0 => continue,
                Ok(summary) => {
                    warnings.extend(summary.warnings_about(&file));
                    continue;
                }
                // These limits are on all logs together, so no later file could be read either.
                Err(
                    error @ FileError::Read { source: Error::TooLarge | Error::TooMuchText, .. },
                ) => {
                    return Err(error);
                }
                Err(FileError::Open { source, .. }) => source.to_string(),
                Err(FileError::Read { source, .. }) => source.to_string(),
            };
            warnings.push(FileWarning::new(&file, Warning::Unreadable { cause }));
        }
        if self.entry_count() == sites_before {
            warnings.push(FileWarning::new(folder, Warning::NoDecisions));
        }
        Ok(warnings)
    }

    fn read_file(&mut self, path: &Path) -> Result<Summary, FileError> {
        let cannot_open = |source| FileError::Open { path: path.to_owned(), source };
        let mut file = BufReader::new(inlinegrind_text::files::open(path).map_err(cannot_open)?);
        let summary = if file.fill_buf().map_err(cannot_open)?.starts_with(&GZIP_MAGIC) {
            self.read(BufReader::new(MultiGzDecoder::new(file)))
        } else {
            self.read(file)
        };
        summary.map_err(|source| FileError::Read { path: path.to_owned(), source })
    }
}

impl FileWarning {
    fn new(path: &Path, warning: Warning) -> Self {
        Self { path: path.to_owned(), warning, is_harmless: false }
    }
}

impl Summary {
    /// Turns this into warnings about the log at `path`, as [`Decisions::read_paths`] gives them.
    pub fn warnings_about(self, path: &Path) -> Vec<FileWarning> {
        let is_empty = (self.sites == 0).then_some(Warning::NoDecisions);
        let warnings = self.warnings.into_iter().chain(is_empty).map(|warning| FileWarning {
            is_harmless: matches!(warning, Warning::SkippedLines { .. }) && !self.has_torn_lines,
            ..FileWarning::new(path, warning)
        });
        warnings.collect()
    }
}

/// Lists the regular files in and below a folder, sorted. Links to folders are not followed.
fn regular_files(top: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut files = Vec::new();
    for entry in WalkDir::new(top) {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(top).to_owned();
            FileError::Open { path, source: error.into() }
        })?;
        files.extend(Some(entry.into_path()).filter(|path| path.is_file()));
    }
    files.sort();
    Ok(files)
}
