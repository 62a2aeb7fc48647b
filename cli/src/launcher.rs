//! Starts `inlinegrind` under the name of one of its commands.
//!
//! `cargo install` cannot make links, so each command's own name is a small program that stands in
//! for one.

use std::process::ExitCode;

/// Replaces this process with the `inlinegrind` beside it, and returns only if that fails.
#[cfg(not(debug_assertions))]
pub(crate) fn main() -> ExitCode {
    use std::env;
    use std::io::{self, Write};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    const NAME: &str = env!("CARGO_BIN_NAME");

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

/// Runs the command in this process. `cargo run --bin callgrind-view` builds no other program, so
/// a build for development cannot count on an `inlinegrind` beside it.
#[cfg(debug_assertions)]
pub(crate) fn main() -> ExitCode {
    inlinegrind::program::main()
}
