//! Takes the commands out of a page of the manual, and runs them.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use inlinegrind_tests::{built, root, stdout_of};
use regex::Regex;

/// The content of each fenced block of a page that is marked with `language`.
pub(crate) fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(root().join(page)).unwrap();
    let block = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    let blocks: Vec<_> = block.captures_iter(&text).map(|found| found[1].to_owned()).collect();
    assert!(!blocks.is_empty(), "{page} has no {language} block");
    blocks
}

/// Runs a script in `folder`, with our commands on the path. All of its commands must succeed.
pub(crate) fn run_script(script: &str, folder: &Path) {
    // `perf record` would write its recording to standard output if that were a pipe.
    stdout_of(shell(folder).args(["-euo", "pipefail", "-c", script]).stdout(Stdio::null()));
}

/// A shell in `folder`, with our commands on the path.
pub(crate) fn shell(folder: &Path) -> Command {
    let path = format!("{}:{}", built().display(), env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    // perf keeps its cache of build ids in the home folder, and GNU parallel its settings.
    shell.current_dir(folder).env("PATH", path).env("HOME", folder);
    shell.stdin(Stdio::null());
    shell
}
