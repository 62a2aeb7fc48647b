//! Reads the costs of lines from profiles, and constructs recordings of binaries.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use callgrind_fmt::{Profile, Reader, Site};
use inlinegrind_tests::recording::{Builder, Event, Sample};
use inlinegrind_tests::stdout_of;
use object::{Object, ObjectSection};

/// Where constructed recordings say that the program was.
pub(crate) const RECORDED_PATH: &str = "/opt/example/app";
const LOAD_ADDRESS: u64 = 0x5555_0000_0000;

/// The last component of a source file's path, and a line in it. All unknown lines are one.
pub(crate) type Line = (String, u64);

pub(crate) fn line(path: &str, number: u64) -> Line {
    let name = path.rsplit('/').next().filter(|_| number != 0);
    (name.unwrap_or_default().to_owned(), number)
}

pub(crate) fn parse(text: impl AsRef<[u8]>) -> Profile {
    let (profile, warnings) = Reader::new().read(text.as_ref()).unwrap();
    assert!(warnings.is_empty(), "{warnings:?}");
    profile
}

#[track_caller]
pub(crate) fn converted(command: &mut Command) -> Profile {
    parse(stdout_of(command))
}

/// Runs a shell script that must succeed.
#[track_caller]
pub(crate) fn run(folder: &Path, script: &str) -> String {
    stdout_of(Command::new("sh").current_dir(folder).args(["-ec", script]))
}

/// The first event's cost on each source line.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct LineCosts {
    pub(crate) own: BTreeMap<Line, i64>,
    pub(crate) calls: BTreeMap<Line, i64>,
}

impl LineCosts {
    /// The lines of the objects whose path ends in `suffix`.
    pub(crate) fn of(profile: &Profile, suffix: &str) -> Self {
        let symbols = profile.symbols();
        Self::of_sites(profile, |site| {
            symbols[symbols.routine_of(site.function).object].path.to_str().ends_with(suffix)
        })
    }

    /// The inclusive cost of the lines of functions where they first appear in a stack.
    pub(crate) fn first_level(profile: &Profile) -> BTreeMap<Line, i64> {
        Self::of_sites(profile, |site| profile.symbols()[site.function].level == 1).inclusive()
    }

    /// The inclusive cost of the lines of real functions.
    pub(crate) fn of_real_functions(profile: &Profile) -> BTreeMap<Line, i64> {
        Self::of_sites(profile, |site| {
            profile.symbols().routine_of(site.function).inlined.is_none()
        })
        .inclusive()
    }

    fn of_sites(profile: &Profile, counts: impl Fn(&Site) -> bool) -> Self {
        let mut costs = Self::default();
        let add = |costs: &mut BTreeMap<_, _>, site: &Site, cost: Option<i64>| {
            if counts(site) {
                let line = line(&profile.symbols()[site.file].to_str(), site.position.line.into());
                *costs.entry(line).or_default() += cost.unwrap();
            }
        };
        for part in profile.parts() {
            part.costs().for_each(|(site, values)| add(&mut costs.own, site, values.get(0)));
            part.calls()
                .for_each(|(call, values)| add(&mut costs.calls, &call.site, values.get(0)));
        }
        costs
    }

    fn inclusive(mut self) -> BTreeMap<Line, i64> {
        self.calls.into_iter().for_each(|(line, cost)| *self.own.entry(line).or_default() += cost);
        self.own
    }
}

/// A recording in which `binary` ran as [`RECORDED_PATH`], with a sample on each byte of
/// `section`, called from the first.
pub(crate) fn sample_every_byte(binary: &Path, section: &str) -> Vec<u8> {
    let bytes = fs::read(binary).unwrap();
    let elf = object::File::parse(&*bytes).unwrap();
    let mut recording = Builder::new([Event::new("cycles")]);
    recording.exec(1, "app").mmap(1, LOAD_ADDRESS, bytes.len() as u64, 0, RECORDED_PATH);
    if let Some(id) = elf.build_id().unwrap() {
        recording.build_id(RECORDED_PATH, id);
    }
    let (start, size) = elf.section_by_name(section).unwrap().file_range().unwrap();
    for offset in start..start + size {
        recording.sample(&Sample::new(1, 1, &[LOAD_ADDRESS + offset, LOAD_ADDRESS + start + 1]));
    }
    recording.file()
}

pub(crate) fn build_id(binary: &Path) -> Vec<u8> {
    let bytes = fs::read(binary).unwrap();
    object::File::parse(&*bytes).unwrap().build_id().unwrap().unwrap().to_vec()
}
