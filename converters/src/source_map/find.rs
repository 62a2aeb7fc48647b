//! Finds and loads the source map of a script.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{self, Path, PathBuf};

use data_url::DataUrl;
use inlinegrind_text::decode;
use percent_encoding::percent_decode_str;
use sourcemap::DecodedMap;
use symbols::{Finder, find_file};

use super::reference::map_url;
use super::script::{Position, Script};
use super::translate::Map;

/// The limit for a script and for a map. A decoded map can take fourteen times its size.
const MAX_FILE_MIB: u64 = 64;

/// V8 has a few rare kinds of function that start at unexpected places. If a greater share than
/// this does, the map is not trusted.
const RARELY: f64 = 0.1;
/// It takes this share to doubt a script that has no map, which is seldom another than what ran.
const MOSTLY: f64 = 0.5;

/// Why a script's map is not used.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unusable {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("{} exceeds the limit of {MAX_FILE_MIB} MiB", .0.display())]
    TooLarge(PathBuf),
    #[error("{} holds no valid source map: {}", .0.display(), .1)]
    Invalid(PathBuf, sourcemap::Error),
    #[error("{} is not the build that ran, since its functions start elsewhere", .0.display())]
    OtherBuild(PathBuf),
    #[error("{0} is not a file on this machine")]
    NotHere(String),
    /// A loader compiled the file in memory, and kept the map to itself.
    #[error("it has none, and is not the code that ran")]
    OtherScript,
}

/// Where maps are looked for.
pub(super) struct Search<'a> {
    finder: &'a Finder,
    folders: &'a [PathBuf],
    /// The paths of all the scripts that ran.
    scripts: Vec<PathBuf>,
}

impl<'a> Search<'a> {
    /// A search for the maps of the scripts at `urls`.
    pub(super) fn new<'u>(
        finder: &'a Finder,
        folders: &'a [PathBuf],
        urls: impl Iterator<Item = &'u str>,
    ) -> Self {
        Self { finder, folders, scripts: urls.filter_map(path_of).collect() }
    }

    /// The map of the script at `url`, whose functions start at `declarations`.
    pub(super) fn map_of(
        &self,
        url: &str,
        declarations: &BTreeSet<Position>,
    ) -> Result<Option<Map>, Unusable> {
        let Some(path) = path_of(url) else { return Ok(None) };
        let on_disk = || find_file(self.finder, &path).filter(|_| url.starts_with('/'));
        let script_path = self.in_folders(&path, Path::to_owned).or_else(on_disk);
        let text = script_path.as_deref().map(read).transpose()?;
        let script = text.as_deref().map(Script::new);
        let misplaced = script.as_ref().map_or(0.0, |script| script.share_misplaced(declarations));
        let reference = text.as_deref().and_then(map_url);

        let (map, map_path) = match (reference, &script_path) {
            (Some(data), Some(script_path)) if data.starts_with("data:") => {
                (decode_data_url(data), script_path.clone())
            }
            _ => match (self.map_file(&path, script_path.as_deref(), reference), reference) {
                (Some(map_path), _) => {
                    (sourcemap::decode_slice(read(&map_path)?.as_bytes()), map_path)
                }
                (None, _) if misplaced > MOSTLY => return Err(Unusable::OtherScript),
                // Packages often refer to a map that they do not ship.
                (None, Some(name)) if !is_in_package(&path) => {
                    return Err(Unusable::NotHere(name.to_owned()));
                }
                (None, _) => return Ok(None),
            },
        };
        let map =
            map.and_then(flatten).map_err(|error| Unusable::Invalid(map_path.clone(), error))?;

        if let Some(script_path) = script_path.filter(|_| misplaced > RARELY) {
            return Err(Unusable::OtherBuild(script_path));
        }
        // The profile may be read in another folder later.
        let mut folder = path::absolute(&map_path).unwrap_or(map_path);
        folder.pop();
        Ok(Some(Map::new(map, script, folder)))
    }

    /// The file that holds the map of the script that ran as `path`, and is now at `script_path`.
    fn map_file(
        &self,
        path: &Path,
        script_path: Option<&Path>,
        reference: Option<&str>,
    ) -> Option<PathBuf> {
        let referred = reference.map(|url| match url.contains("://") {
            true => path_of(url).unwrap_or_default(),
            false => decoded_path(url),
        });
        let by_reference = |script: &Path| Some(script.with_file_name(referred.as_ref()?));
        let in_folders = || {
            // The folders may hold only the maps, without the layout that the reference assumes.
            let name = referred.as_deref().and_then(Path::file_name);
            name.and_then(|name| self.in_folders(path, |script| script.with_file_name(name)))
                .or_else(|| self.in_folders(path, usual_map))
        };
        let beside_script = || {
            let script = script_path?;
            by_reference(script).into_iter().chain([usual_map(script)]).find(|map| map.is_file())
        };
        in_folders().or_else(beside_script)
    }

    /// Looks in the folders for the file that `file_of` names for the script that ran as `path`.
    /// The more of the end of that path a place shares, the sooner it is tried.
    fn in_folders(&self, path: &Path, file_of: impl Fn(&Path) -> PathBuf) -> Option<PathBuf> {
        let names: Vec<_> = path.iter().filter(|&name| name != "/" && name != "..").collect();
        let mut ends = (0..names.len()).map(|skipped| PathBuf::from_iter(&names[skipped..]));
        ends.find_map(|end| {
            let mut files = self.folders.iter().map(|folder| file_of(&folder.join(&end)));
            files.find(|file| file.is_file()).filter(|_| self.identifies(&end, path))
        })
    }

    /// Whether the `end` of a script's `path` is enough to know it by. Many scripts are called
    /// `index.js`, and the map of one must not be taken for that of another.
    fn identifies(&self, end: &Path, path: &Path) -> bool {
        // Of the scripts that end alike, the least deeply nested is the one that the user built.
        let has_equal_claim = |other: &PathBuf| {
            other.ends_with(end) && other != path && other.iter().count() <= path.iter().count()
        };
        is_in_package(end) == is_in_package(path) && !self.scripts.iter().any(has_equal_claim)
    }
}

/// `SCRIPT.map`, which is what compilers and bundlers call the map of a script.
fn usual_map(script: &Path) -> PathBuf {
    let mut name = script.as_os_str().to_owned();
    name.push(".map");
    name.into()
}

fn is_in_package(path: &Path) -> bool {
    path.iter().any(|name| name == "node_modules")
}

/// The path within a URL. Names such as `node:fs` have none.
fn path_of(url: &str) -> Option<PathBuf> {
    let Some((_, rest)) = url.split_once("://") else {
        return (!url.starts_with("node:")).then(|| url.into());
    };
    let path = &rest[rest.find('/')?..];
    Some(decoded_path(path))
}

fn decoded_path(url_path: &str) -> PathBuf {
    let without_query = url_path.split(['?', '#']).next().unwrap_or(url_path);
    percent_decode_str(without_query).decode_utf8_lossy().into_owned().into()
}

fn decode_data_url(url: &str) -> Result<DecodedMap, sourcemap::Error> {
    let url = DataUrl::process(url).map_err(|_| sourcemap::Error::InvalidDataUrl)?;
    let (json, _) = url.decode_to_vec().map_err(|_| sourcemap::Error::InvalidDataUrl)?;
    sourcemap::decode_slice(&json)
}

fn flatten(map: DecodedMap) -> Result<sourcemap::SourceMap, sourcemap::Error> {
    match map {
        DecodedMap::Regular(map) => Ok(map),
        DecodedMap::Index(sections) => sections.flatten(),
        DecodedMap::Hermes(map) => Ok((*map).clone()),
    }
}

fn read(path: &Path) -> Result<String, Unusable> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    inlinegrind_text::files::open(path)
        .and_then(|file| decode(file).take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Unusable::Unreadable(path.to_owned(), error))?;
    if bytes.len() as u64 > limit {
        return Err(Unusable::TooLarge(path.to_owned()));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
