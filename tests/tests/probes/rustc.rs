//! Our sample profiles in the hands of rustc.

use std::process::Command;

use inlinegrind_tests::{program, stdout_of};
use tempfile::tempdir;

use crate::tools::profile;

#[test]
#[ignore = "needs perf"]
fn a_profile_by_lines_gets_a_hot_call_inlined() {
    let folder = tempdir().unwrap();
    let binary = folder.path().join("refused");
    let hot_calls_mix = |flags: &[String]| {
        let mut rustc = Command::new("rustc");
        // The flags for sample profiles are unstable.
        rustc.env("RUSTC_BOOTSTRAP", "1").args(["-O", "-g", "-Zdebug-info-for-profiling"]);
        stdout_of(rustc.args(flags).arg(program("probes/refused.rs")).arg("-o").arg(&binary));
        let mut objdump = Command::new("objdump");
        let listing = stdout_of(objdump.args(["-C", "--disassemble=refused::hot"]).arg(&binary));
        assert!(listing.contains("<refused::hot>:"), "{listing}");
        listing.contains("<refused::mix>")
    };
    assert!(hot_calls_mix(&[]));
    let profile = profile(&binary, "10000000", &["--to", "llvm-profile"]);
    assert!(!hot_calls_mix(&[format!("-Zprofile-sample-use={}", profile.display())]));
}
