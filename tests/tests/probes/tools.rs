//! Runs clang, perf and BOLT.

use std::path::{Path, PathBuf};
use std::process::Command;

use inlinegrind_tests::{command, program, stdout_of};
use stacks::{Frame, Object, Stacks};
use symbols::binary::{Binary, ElfAddress};

pub(crate) const PROBES: &str = "-fpseudo-probe-for-profiling";

/// clang at -O2 on one of our programs, with debug info.
pub(crate) fn clang(source: &str, output: &Path) -> Command {
    let mut clang = Command::new(if source.ends_with(".c") { "clang-19" } else { "clang++-19" });
    clang.args(["-O2", "-g", "-Wl,--emit-relocs", "-o"]).arg(output);
    // The path goes into the names and GUIDs of static functions, so it is the same everywhere.
    clang.current_dir(program("probes")).arg(source);
    clang
}

/// A tool of BOLT 22 on `binary`. perf2bolt knows itself by the name that it is run under.
pub(crate) fn bolt(tool: &str, binary: &Path) -> Command {
    let mut bolt = Command::new(Path::new("/usr/lib/llvm-22/bin").join(tool));
    bolt.arg(binary);
    bolt
}

/// Both outputs of a command that must succeed.
#[track_caller]
pub(crate) fn transcript(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}:\n{text}");
    text
}

/// Records `binary`, which spends nearly all its time in one loop, and converts the recording.
pub(crate) fn profile(binary: &Path, turns: &str, flags: &[&str]) -> PathBuf {
    let (data, profile) = (binary.with_extension("data"), binary.with_extension("profile"));
    let mut record = Command::new("perf");
    record.args(["record", "-q", "-N", "-e", "cpu-clock:u", "-o"]).arg(&data);
    stdout_of(record.arg(binary).arg(turns));
    let mut convert = command("perf-callgrind");
    stdout_of(convert.arg(&data).args(flags).arg("--object").arg(binary).arg("-o").arg(&profile));
    profile
}

pub(crate) fn add_samples(stacks: &mut Stacks, binary: &Binary, at: ElfAddress, samples: i64) {
    let object = Object::new(binary.path().to_str().unwrap());
    let frame = stacks.add_frame(Frame::new(Some(object.into()), Some(at.0), Vec::new()));
    stacks.add(&[frame], &[Some(samples)]).unwrap();
}
