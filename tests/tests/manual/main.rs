//! The commands in the manual work as written.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod fleet;
mod guide;
mod limits;
mod package;
mod pages;

use std::fs;
use std::os::unix::fs::symlink;

use inlinegrind_tests::{command, program, root, stdout_of};
use regex::Regex;
use tempfile::TempDir;

use crate::pages::{blocks, run_script};

#[test]
#[ignore = "needs perf, g++, valgrind, graphviz and GNU parallel"]
fn recipes_and_troubleshooting_run() {
    let folder = TempDir::new().unwrap();
    fs::copy(program("convert/containers.cc"), folder.path().join("containers.cc")).unwrap();
    for page in ["docs/recipes.md", "docs/troubleshooting.md"] {
        blocks(page, "sh").iter().for_each(|script| run_script(script, folder.path()));
    }
}

#[test]
fn the_flame_graph_commands_run() {
    let folder = TempDir::new().unwrap();
    symlink(root().join("example"), folder.path().join("example")).unwrap();
    run_script(&blocks("docs/flame-graphs.md", "sh").concat(), folder.path());

    for (file, legend) in [
        ("flames.svg", "Callers are above"),
        ("leaves.svg", "Inverted"),
        ("change.svg", "Red grew"),
    ] {
        assert!(fs::read_to_string(folder.path().join(file)).unwrap().contains(legend), "{file}");
    }
}

#[test]
fn the_readme_shows_what_its_first_commands_give() {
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

    let flags = first.lines().find_map(|line| line.split_once("callgrind.out --")).unwrap().1;
    let flags = format!("--{}", flags.split(" -o ").next().unwrap());
    let page = stdout_of(command("callgrind-view").arg(profile.path()).args(flags.split(' ')));
    assert!(page.starts_with("<!doctype html>"));

    let session = blocks("README.md", "console").remove(1);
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
    let pages =
        docs.chain(["README.md", "GUIDE.md", "CONTRIBUTING.md"].map(|page| root().join(page)));
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&found[1]).exists(), "{}: {}", page.display(), &found[1]);
        }
    }
}
