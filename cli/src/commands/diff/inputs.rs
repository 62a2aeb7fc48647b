//! Finds the profiles to compare, and reads them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use callgrind_fmt::{Name, Profile, Side, Summary};
use compare::{BySide, Gap};

use super::args::Args;
use crate::shell::{Input, Messages};

/// The files of one benchmark: one for each run of each side.
pub(super) struct Inputs {
    /// The path of its files within their folders. Files that were named themselves have none.
    pub(super) name: Option<String>,
    pub(super) paths: BySide<Vec<PathBuf>>,
}

/// The profiles of one benchmark.
#[derive(Default)]
pub(super) struct Runs {
    pub(super) profiles: BySide<Vec<Profile>>,
    /// The files that are cut off or damaged.
    pub(super) gaps: Vec<Gap>,
}

impl Inputs {
    /// The one benchmark that some files are, or all those in some folders.
    pub(super) fn find(paths: BySide<Vec<PathBuf>>) -> anyhow::Result<Vec<Self>> {
        let all = || paths.old.iter().chain(&paths.new);
        let from_stdin = all().filter(|path| path.as_os_str() == "-").count();
        ensure!(from_stdin <= 1, "only one profile can come from standard input");
        match (all().find(|path| path.is_dir()), all().find(|path| !path.is_dir())) {
            (None, _) => Ok(vec![Self { name: None, paths }]),
            (Some(_), None) => Self::in_folders(&paths),
            (Some(folder), Some(other)) => bail!(
                "{} is a folder and {} is not: compare files with files, or folders with folders",
                folder.display(),
                other.display()
            ),
        }
    }

    fn in_folders(folders: &BySide<Vec<PathBuf>>) -> anyhow::Result<Vec<Self>> {
        let mut names = BTreeSet::new();
        for folder in &folders.old {
            let found = profiles_below(folder)?;
            ensure!(!found.is_empty(), "there is no callgrind profile in {}", folder.display());
            names.extend(found);
        }
        for folder in &folders.new {
            names.extend(profiles_below(folder)?);
        }

        // A file that is a profile on one side is read on the other whatever it looks like, so a
        // ruined one gives an error and is not passed over.
        let benchmark = |name: PathBuf| {
            let mut paths = BySide::from_fn(|side| {
                let paths = folders[side].iter().map(|folder| folder.join(&name));
                paths.filter(|path| path.exists()).collect::<Vec<_>>()
            });
            // A benchmark that failed in one of the new runs has not been measured.
            if !paths.old.is_empty() && paths.new.len() < folders.new.len() {
                paths.new.clear();
            }
            Self { name: Some(name.display().to_string()), paths }
        };
        Ok(names.into_iter().map(benchmark).collect())
    }

    /// Reads the profiles, unless one side has none.
    pub(super) fn read(&self, args: &Args, messages: &Messages) -> anyhow::Result<Runs> {
        let mut runs = Runs::default();
        if self.paths.old.is_empty() || self.paths.new.is_empty() {
            return Ok(runs);
        }
        // The query may be a name without the suffix that one build gave it, or the other way round.
        let wants_lines = |name: &Name| {
            args.source.as_deref().is_some_and(|query| {
                let bare = |name| Name::from(callgrind_fmt::bare_name(name));
                Summary::could_name(query, name)
                    || Summary::could_name(&bare(&query.into()).to_str(), &bare(name))
            })
        };
        let wants_lines = (!args.profile).then_some(&wants_lines as &dyn Fn(&Name) -> bool);
        // The stacks count the samples of each event, which the test of significance needs.
        let load = args.load.with_stacks(true);
        for side in [Side::Old, Side::New] {
            for path in &self.paths[side] {
                let name = if path.as_os_str() == "-" {
                    "standard input".into()
                } else {
                    path.display().to_string()
                };
                let profile = load.read(Some(path), wants_lines, messages)?;
                if profile.caveats().contains(&callgrind_fmt::Caveat::CutOff) {
                    runs.gaps.push(Gap::Damaged(name.clone()));
                }
                runs.profiles[side].push(args.selection.apply(profile, messages).context(name)?);
            }
        }
        Ok(runs)
    }
}

/// The callgrind profiles in and below a folder, by their paths within it.
fn profiles_below(root: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut profiles = Vec::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let context = || format!("cannot list {}", root.join(&folder).display());
        for entry in fs::read_dir(root.join(&folder)).with_context(context)? {
            let entry = entry.with_context(context)?;
            let name = folder.join(entry.file_name());
            if entry.file_type().with_context(context)?.is_dir() {
                folders.push(name);
            } else if !is_earlier_run(&name) && Input::is_callgrind(&entry.path()) {
                profiles.push(name);
            }
        }
    }
    Ok(profiles)
}

/// gungraun keeps the previous run as `NAME.old`, and saved baselines as `NAME.base@BASELINE`.
fn is_earlier_run(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".old") || name.contains(".base@")
}
