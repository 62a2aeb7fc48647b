//! The guide's commands print what the guide shows.

use std::fs;

use inlinegrind_tests::{root, stdout_of};
use regex::Regex;
use tempfile::TempDir;

use crate::pages::{blocks, shell};

/// Stands for output that is left out.
const GAP: &str = "…";

/// A line without its folders, its spacing and the figures that vary with the system's libraries.
fn essence(line: &str) -> String {
    let varying = Regex::new(r"/\S*/|\(?[-+]?[\d.,]+[M%]\)?").unwrap();
    Vec::from_iter(varying.replace_all(line, "").split_whitespace()).join(" ")
}

#[test]
#[ignore = "needs g++ and valgrind"]
fn each_command_prints_what_is_shown() {
    let folder = TempDir::new().unwrap();
    fs::copy(root().join("example/words.cc"), folder.path().join("words.cc")).unwrap();
    let session = format!("\n{}", blocks("GUIDE.md", "console").concat());
    for step in session.split("\n$ ").skip(1) {
        let (typed, shown) = step.split_once('\n').unwrap_or((step, ""));
        let output = stdout_of(shell(folder.path()).args(["-c", &format!("exec 2>&1; {typed}")]));
        let mut printed = output.lines().map(essence);
        for line in shown.lines().filter(|line| *line != GAP).map(essence) {
            assert!(printed.any(|it| it == line), "`{typed}` does not print `{line}`:\n{output}");
        }
    }
}
