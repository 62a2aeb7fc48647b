//! Starts `inlinegrind` under the name of one of its commands.
//!
//! `cargo install` cannot make links, so each command's own name is a small program that stands in
//! for one.

use std::env;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

const NAME: &str = env!("CARGO_BIN_NAME");

/// Replaces this process with the `inlinegrind` beside it, and returns only if that fails.
pub(crate) fn main() -> ExitCode {
    let error = match env::current_exe() {
        Ok(launcher) => {
            let program = launcher.with_file_name("inlinegrind");
            Command::new(program).arg0(NAME).args(env::args_os().skip(1)).exec()
        }
        Err(error) => error,
    };
    writeln!(io::stderr(), "{NAME}: error: cannot start the inlinegrind beside it: {error}").ok();
    ExitCode::from(2)
}
