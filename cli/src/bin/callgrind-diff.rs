//! The `callgrind-diff` command.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::diff::Args>()
}
