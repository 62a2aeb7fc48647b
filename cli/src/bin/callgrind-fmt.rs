//! The `callgrind-fmt` command.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::fmt::Args>()
}
