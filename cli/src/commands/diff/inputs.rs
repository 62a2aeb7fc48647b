//! Finds the profiles to compare, and reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use callgrind_fmt::{Contexts, Error, Events, Header, Name, Profile, Reader, Side, Sink, Summary};
use compare::{BySide, suite};
use walkdir::WalkDir;

use super::args::Args;
use crate::shell::{Input, Messages};

/// How many of the files that a suite passes over are named.
const MAX_NAMED: usize = 3;

/// The files of one run, which are added up. Valgrind writes one for each process and thread.
pub(super) type RunFiles = Vec<PathBuf>;

/// The files of one benchmark.
pub(super) struct Inputs {
    /// Its path within the folders of a suite. Files that were named themselves have none.
    pub(super) name: Option<String>,
    pub(super) runs: BySide<Vec<RunFiles>>,
}

/// All that is to be compared.
#[derive(Default)]
pub(super) struct Found {
    pub(super) benchmarks: Vec<Inputs>,
    /// The files in the folders that are no part of any benchmark.
    passed_over: BTreeSet<PathBuf>,
}

impl Found {
    /// The one benchmark that some files are, or all those in some folders.
    pub(super) fn among(paths: &BySide<Vec<PathBuf>>) -> anyhow::Result<Self> {
        let all = || paths.old.iter().chain(&paths.new);
        let from_stdin = all().filter(|path| path.as_os_str() == "-").count();
        ensure!(from_stdin <= 1, "only one profile can come from standard input");
        match (all().find(|path| path.is_dir()), all().find(|path| !path.is_dir())) {
            (None, _) => {
                let runs =
                    BySide::from_fn(|side| paths[side].iter().map(|it| vec![it.clone()]).collect());
                Ok(Self {
                    benchmarks: vec![Inputs { name: None, runs }],
                    passed_over: BTreeSet::new(),
                })
            }
            (Some(_), None) => Self::in_folders(paths),
            (Some(folder), Some(other)) => bail!(
                "{} is a folder and {} is not: compare files with files, or folders with folders",
                folder.display(),
                other.display()
            ),
        }
    }

    fn in_folders(folders: &BySide<Vec<PathBuf>>) -> anyhow::Result<Self> {
        let mut listings = BySide::<Vec<Listing>>::default();
        for side in [Side::Old, Side::New] {
            for folder in &folders[side] {
                let listing = Listing::of(folder)?;
                ensure!(
                    side == Side::New || !listing.profiles.is_empty(),
                    "there is no callgrind profile in {}",
                    folder.display()
                );
                listings[side].push(listing);
            }
        }

        // A file that is a profile in one folder is read in the others whatever it looks like, so a
        // ruined one gives an error and is not passed over.
        let mut benchmark_of_file = BTreeMap::new();
        for listing in listings.old.iter().chain(&listings.new) {
            benchmark_of_file.extend(listing.profiles.iter().cloned());
        }
        let mut found = Self::default();
        let mut benchmarks = BTreeMap::<&Path, BySide<Vec<RunFiles>>>::new();
        for side in [Side::Old, Side::New] {
            for (folder, listing) in folders[side].iter().zip(&listings[side]) {
                let mut runs = BTreeMap::<&Path, RunFiles>::new();
                for (file, benchmark) in &listing.profiles {
                    runs.entry(benchmark).or_default().push(folder.join(file));
                }
                for file in &listing.others {
                    match benchmark_of_file.get(file) {
                        Some(benchmark) => {
                            runs.entry(benchmark).or_default().push(folder.join(file))
                        }
                        None => _ = found.passed_over.insert(folder.join(file)),
                    }
                }
                for (benchmark, files) in runs {
                    benchmarks.entry(benchmark).or_default()[side].push(files);
                }
            }
        }
        for (name, mut runs) in benchmarks {
            // A benchmark that failed in one of the new runs has not been measured.
            if !runs.old.is_empty() && runs.new.len() < folders.new.len() {
                runs.new.clear();
            }
            found.benchmarks.push(Inputs { name: Some(name.display().to_string()), runs });
        }
        Ok(found)
    }

    /// Says which files of a suite are not compared.
    pub(super) fn note_passed_over(&self, messages: &Messages) {
        let named = self.passed_over.iter().take(MAX_NAMED).map(|path| path.display().to_string());
        let named = named.collect::<Vec<_>>().join(", ");
        let more = match self.passed_over.len().saturating_sub(MAX_NAMED) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        if !named.is_empty() {
            messages.note(format_args!(
                "passed over what is no profile or an earlier run: {named}{more}"
            ));
        }
    }
}

impl Inputs {
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.runs.old.iter().chain(&self.runs.new).flatten()
    }

    /// What messages call each run.
    pub(super) fn run_names(&self) -> BySide<Vec<String>> {
        let name = |files: &RunFiles| match &files[..] {
            [only] if only.as_os_str() == "-" => "standard input".to_owned(),
            [only] => only.display().to_string(),
            several => format!("{} and the files that go with it", several[0].display()),
        };
        BySide::from_fn(|side| self.runs[side].iter().map(name).collect())
    }

    /// Reads a profile of each run, with the same selection and the same view of inlining.
    pub(super) fn read(
        &self,
        args: &Args,
        messages: &Messages,
    ) -> anyhow::Result<BySide<Vec<Profile>>> {
        self.read_runs(args, !self.can_be_read_again(), messages)
    }

    /// Reads all of the first run of each side, unless [`Self::read`] had to, since one is a pipe.
    pub(super) fn read_first_again(
        &self,
        args: &Args,
    ) -> anyhow::Result<Option<BySide<Vec<Profile>>>> {
        let first =
            Self { name: None, runs: BySide::from_fn(|side| self.runs[side][..1].to_vec()) };
        self.can_be_read_again()
            .then(|| first.read_runs(args, true, &Messages::muted()))
            .transpose()
    }

    fn can_be_read_again(&self) -> bool {
        self.files().all(|file| file.as_os_str() != "-" && file.is_file())
    }

    /// Outlines are much quicker to read than `whole` profiles, and only findings need more.
    fn read_runs(
        &self,
        args: &Args,
        whole: bool,
        messages: &Messages,
    ) -> anyhow::Result<BySide<Vec<Profile>>> {
        // The query may be a name without the suffix that one build gave it, or the other way round.
        let wants_lines = |name: &Name| {
            args.source.as_deref().is_some_and(|query| {
                let bare = |name| Name::from(callgrind_fmt::bare_name(name));
                Summary::could_name(query, name)
                    || Summary::could_name(&bare(&query.into()).to_str(), &bare(name))
            })
        };
        let wants_lines =
            (!args.profile && !whole).then_some(&wants_lines as &dyn Fn(&Name) -> bool);
        // The stacks count the samples of each event, which the test of significance needs.
        // Valgrind's counts need no such test, so its contexts become stacks only for a selection.
        let contexts = if args.selection.is_empty() { Contexts::Join } else { Contexts::Unfold };
        let load = args.load.with_stacks(true).with_contexts(contexts);
        let read = |files: &RunFiles| match &files[..] {
            [only] => load.read(Some(only), wants_lines, messages),
            several => load.merge(several, wants_lines, messages),
        };
        let mut profiles = BySide::<Vec<Profile>>::default();
        for side in [Side::Old, Side::New] {
            profiles[side] = self.runs[side].iter().map(read).collect::<anyhow::Result<_>>()?;
        }
        args.selection.apply_to_sides(profiles, &self.run_names(), messages)
    }
}

/// The files in and below one folder, by their paths within it.
#[derive(Default)]
struct Listing {
    /// Each profile, with the name of its benchmark.
    profiles: Vec<(PathBuf, PathBuf)>,
    others: Vec<PathBuf>,
}

impl Listing {
    fn of(root: &Path) -> anyhow::Result<Self> {
        let mut listing = Self::default();
        for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let entry = entry.with_context(|| format!("cannot list {}", root.display()))?;
            if entry.file_type().is_dir() {
                continue;
            }
            let file = entry.path().strip_prefix(root)?.to_owned();
            if suite::is_earlier_run(&file) || !Input::is_callgrind(entry.path())? {
                listing.others.push(file);
            } else {
                let benchmark = suite::benchmark_name(&file, &first_header(entry.path())?);
                listing.profiles.push((file, benchmark));
            }
        }
        Ok(listing)
    }
}

/// Reads no more of a profile than its first header. Any fault shows when all of it is read.
fn first_header(path: &Path) -> anyhow::Result<Header> {
    struct FirstHeader(Header);

    impl Sink for FirstHeader {
        fn start_part(&mut self, header: &Header, _: &Events) -> Result<(), Error> {
            self.0 = header.clone();
            Err(Error::NothingLeft("the header is all that is wanted"))
        }
    }

    let mut sink = FirstHeader(Header::default());
    Reader::new().stream(Input::open(Some(path))?.reader, &mut sink).ok();
    Ok(sink.0)
}
