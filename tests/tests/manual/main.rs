//! The commands in the manual work as written.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod limits;

use std::process::{Command, Stdio};
use std::{env, fs};

use inlinegrind_tests::{built, command, program, root, stdout_of};
use regex::Regex;
use tempfile::TempDir;

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(root().join(page)).unwrap();
    let block = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    let blocks: Vec<_> = block.captures_iter(&text).map(|found| found[1].to_owned()).collect();
    assert!(!blocks.is_empty(), "{page} has no {language} block");
    blocks
}

#[test]
#[ignore = "needs perf, g++, valgrind and graphviz"]
fn recipes_and_troubleshooting_run() {
    let folder = TempDir::new().unwrap();
    fs::copy(program("convert/containers.cc"), folder.path().join("containers.cc")).unwrap();
    let path = format!("{}:{}", built().display(), env::var("PATH").unwrap());
    for script in
        [blocks("docs/recipes.md", "sh"), blocks("docs/troubleshooting.md", "sh")].concat()
    {
        let mut shell = Command::new("bash");
        // perf's build-id cache is in the home folder.
        shell.current_dir(&folder).env("PATH", &path).env("HOME", folder.path());
        // `perf record` writes to standard output if that is a pipe.
        stdout_of(shell.stdout(Stdio::null()).args(["-euo", "pipefail", "-c", &script]));
    }
}

#[test]
fn the_readme_shows_what_its_first_command_gives() {
    let first = blocks("README.md", "sh").remove(0);
    let flags =
        first.lines().find_map(|line| line.split_once("--bin perf-callgrind -- ")).unwrap().1;
    let flags = flags.split(" -o ").next().unwrap();
    let profile = tempfile::NamedTempFile::new().unwrap();
    stdout_of(
        command("perf-callgrind")
            .args(flags.split(' '))
            .args(["--strict", "-o"])
            .arg(profile.path()),
    );

    let session = blocks("README.md", "console").remove(0);
    let (typed, shown) = session.split_once('\n').unwrap();
    let flags = typed.strip_prefix("$ callgrind-report callgrind.out ").unwrap();
    assert_eq!(
        stdout_of(command("callgrind-report").arg(profile.path()).args(flags.split(' '))),
        shown
    );
}

#[test]
fn links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^):#]+)[)#]").unwrap();
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "CONTRIBUTING.md"].map(|page| root().join(page)));
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&found[1]).exists(), "{}: {}", page.display(), &found[1]);
        }
    }
}
