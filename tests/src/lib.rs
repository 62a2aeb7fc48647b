//! What the end-to-end tests share.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

pub mod recording;

use std::collections::BTreeMap;
use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use stacks::{FrameId, Stacks};

/// The root of the workspace.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Each stack that has a row, outermost frame first, with the aggregate of its rows.
pub fn by_stack(stacks: &Stacks) -> Vec<(Vec<FrameId>, Vec<Option<i64>>)> {
    let mut totals = BTreeMap::new();
    for row in stacks.rows() {
        let total = totals.entry(row.stack.to_vec()).or_insert_with(|| stacks.events().empty_row());
        stacks.events().combine(total, row.values.iter()).unwrap();
    }
    totals.into_iter().collect()
}

/// A file under `tests/fixtures`.
pub fn fixture(path: &str) -> PathBuf {
    root().join("tests/fixtures").join(path)
}

/// A source file under `tests/programs`.
pub fn program(path: &str) -> PathBuf {
    root().join("tests/programs").join(path)
}

/// A file of the outside corpus, which only ignored tests may use.
pub fn corpus(path: &str) -> PathBuf {
    let folder = env::var_os("INLINEGRIND_CORPUS").expect("INLINEGRIND_CORPUS names the corpus");
    Path::new(&folder).join(path)
}

/// The folder that holds the commands and the plugin, freshly built.
///
/// Cargo builds a package's binaries only for that package's own tests, so this asks for them.
pub fn built() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut build = Command::new(env!("CARGO"));
        // With the examples, Cargo picks the same features as for the tests, and so it reuses their
        // build of the libraries.
        let targets = ["--workspace", "--bins", "--lib", "--examples"];
        build.current_dir(root()).args(["build", "--quiet"]).args(targets);
        if !cfg!(debug_assertions) {
            build.arg("--release");
        }
        stdout_of(&mut build);
        env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
    });
    &FOLDER
}

/// One of our commands, run from the root of the workspace without colour.
pub fn command(name: &str) -> Command {
    let mut command = Command::new(built().join(name));
    command.current_dir(root()).env("NO_COLOR", "1").env_remove("COLUMNS").stdin(Stdio::null());
    command
}

/// Runs a command that must succeed, and gives its standard output.
#[track_caller]
pub fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} ended with {}:\n{errors}", output.status);
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Runs a command with `input` on its standard input.
pub fn piped(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let input = input.as_ref();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A command that refuses its input may stop reading it.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}
