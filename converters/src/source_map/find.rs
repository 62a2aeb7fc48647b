//! Finds and loads the source map of a script.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use inlinegrind_text::decode;
use percent_encoding::percent_decode_str;
use sourcemap::DecodedMap;
use symbols::{Finder, find_file};

use super::script::{Position, Script};
use super::translate::Map;

/// The limit for a script and for a map. A decoded map can take fourteen times its size.
const MAX_FILE_MIB: u64 = 64;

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
}

/// The map of the script at `url`, whose functions start at `declarations`.
pub(super) fn map_of(
    url: &str,
    declarations: &BTreeSet<Position>,
    finder: &Finder,
    folders: &[PathBuf],
) -> Result<Option<Map>, Unusable> {
    let Some(path) = path_of(url) else { return Ok(None) };
    let is_on_disk = url.starts_with('/');
    let script_path =
        find_in(folders, &path).or_else(|| find_file(finder, &path).filter(|_| is_on_disk));
    let text = script_path.as_deref().map(read).transpose()?;
    let reference = text.as_deref().and_then(map_reference);

    let (map, map_path) = match (reference, &script_path) {
        (Some(data), Some(script_path)) if data.starts_with("data:") => {
            (sourcemap::decode_data_url(data), script_path.clone())
        }
        _ => {
            let Some(map_path) = map_file(&path, script_path.as_deref(), reference, folders) else {
                // Packages often refer to a map that they do not ship.
                let is_library = path.components().any(|part| part.as_os_str() == "node_modules");
                let missing = reference.filter(|_| !is_library);
                return missing.map_or(Ok(None), |name| Err(Unusable::NotHere(name.to_owned())));
            };
            (sourcemap::decode_slice(read(&map_path)?.as_bytes()), map_path)
        }
    };
    let map = map.and_then(flatten).map_err(|error| Unusable::Invalid(map_path.clone(), error))?;

    let script = text.as_deref().map(Script::new);
    if let Some((script, script_path)) = script.as_ref().zip(script_path) {
        let misplaced = declarations.iter().filter(|&&at| !script.has_function_at(at)).count();
        // V8 has a few rare kinds of function that start at other places.
        if misplaced * 10 > declarations.len() {
            return Err(Unusable::OtherBuild(script_path));
        }
    }
    let folder = map_path.parent().unwrap_or(Path::new("")).to_owned();
    Ok(Some(Map::new(map, script, folder)))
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

/// The file in one of `folders` that shares the longest end of its path with `path`.
fn find_in(folders: &[PathBuf], path: &Path) -> Option<PathBuf> {
    let names: Vec<_> = path.iter().filter(|&name| name != "/" && name != "..").collect();
    let ends = (0..names.len()).map(|skipped| PathBuf::from_iter(&names[skipped..]));
    let mut candidates = ends.flat_map(|end| folders.iter().map(move |folder| folder.join(&end)));
    candidates.find(|candidate| candidate.is_file())
}

/// The file that holds the map of the script that ran as `path`.
fn map_file(
    path: &Path,
    script_path: Option<&Path>,
    reference: Option<&str>,
    folders: &[PathBuf],
) -> Option<PathBuf> {
    let referred = reference.map(|url| match url.contains("://") {
        true => path_of(url).unwrap_or_default(),
        false => decoded_path(url),
    });
    let beside = |script: &Path| {
        let mut name = script.as_os_str().to_owned();
        name.push(".map");
        let by_reference = referred.as_ref().map(|referred| script.with_file_name(referred));
        by_reference.into_iter().chain([PathBuf::from(name)])
    };
    let in_folders = beside(path).find_map(|map| find_in(folders, &map));
    in_folders.or_else(|| beside(script_path?).find(|map| map.is_file()))
}

/// The URL in the comment with which a script names its map. The last one counts.
fn map_reference(script: &str) -> Option<&str> {
    let (before, url) = script.rsplit_once(" sourceMappingURL=")?;
    let is_comment = before.ends_with("//#") || before.ends_with("//@");
    // A bundler's own code holds the same words in a string.
    let url = url.lines().next()?.trim();
    (is_comment && !url.is_empty() && !url.contains(['"', '\'', '`', ' '])).then_some(url)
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
    File::open(path)
        .and_then(|file| decode(file).take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Unusable::Unreadable(path.to_owned(), error))?;
    if bytes.len() as u64 > limit {
        return Err(Unusable::TooLarge(path.to_owned()));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
