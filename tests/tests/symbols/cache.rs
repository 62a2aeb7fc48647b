//! The cache changes no result, whatever state it is in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use inlinegrind_tests::{command, fixture, stdout_of};
use symbols::{Finder, Kallsyms, SearchPaths};
use tempfile::TempDir;

/// A folder with the chain fixture, whose compressed `.debug_str` is large enough to be cached.
fn folder_with_compressed_binary() -> TempDir {
    let folder = TempDir::new().unwrap();
    let script = "objcopy --dump-section .debug_str=strings \"$0\" chain
        head -c 100000 /dev/urandom | od -x >>strings
        objcopy --update-section .debug_str=strings chain
        objcopy --compress-debug-sections chain";
    stdout_of(
        Command::new("sh").current_dir(&folder).args(["-ec", script]).arg(fixture("convert/chain")),
    );
    folder
}

fn convert(folder: &Path) -> Command {
    let mut convert = command("perf-callgrind");
    convert.arg(fixture("convert/chain.data")).arg("--binaries").arg(folder);
    convert.env("XDG_CACHE_HOME", folder.join("cache"));
    convert
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder.join("cache/inlinegrind")).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

#[test]
fn cold_warm_damaged_and_outdated_entries_give_the_same_bytes() {
    let folder = folder_with_compressed_binary();
    let folder = folder.path();
    let expected = stdout_of(convert(folder).arg("--no-cache"));
    assert!(expected.contains("level3'start"));
    assert!(!folder.join("cache").exists());

    assert_eq!(stdout_of(&mut convert(folder)), expected, "cold");
    let [entry] = &entries(folder)[..] else { panic!("{:?}", entries(folder)) };
    assert_eq!(stdout_of(&mut convert(folder)), expected, "warm");

    let intact = fs::read(entry).unwrap();
    fs::write(entry, intact.to_ascii_uppercase()).unwrap();
    assert_eq!(stdout_of(&mut convert(folder)), expected, "damaged");
    assert_eq!(fs::read(entry).unwrap(), intact);

    // A tool may rewrite the debug info and keep the build id.
    stdout_of(Command::new("objcopy").arg("--remove-section=.comment").arg(folder.join("chain")));
    assert_eq!(stdout_of(&mut convert(folder)), expected, "rewritten");
    assert_eq!(entries(folder).len(), 2);
}

#[test]
fn concurrent_runs_share_one_entry() {
    let folder = folder_with_compressed_binary();
    let expected = stdout_of(convert(folder.path()).arg("--no-cache"));
    let runs = [(); 4].map(|()| convert(folder.path()).stdout(Stdio::piped()).spawn().unwrap());
    for run in runs {
        assert_eq!(run.wait_with_output().unwrap().stdout, expected.as_bytes());
    }
    assert_eq!(entries(folder.path()).len(), 1);
}

#[test]
#[ignore = "needs the addresses in /proc/kallsyms, which root can see"]
fn the_running_kernels_symbols_are_the_same_from_the_cache() {
    let folder = TempDir::new().unwrap();
    let mut paths = SearchPaths::default();
    paths.cache = Some(folder.path().join("cache/inlinegrind"));
    let finder = Finder::new(paths);
    let expected = Kallsyms::read(Path::new("/proc/kallsyms")).unwrap().unwrap();
    for _ in ["cold", "warm"] {
        assert!(Kallsyms::running(&finder).unwrap().kernel().iter().eq(expected.kernel().iter()));
        assert_eq!(entries(folder.path()).len(), 1);
    }
}
