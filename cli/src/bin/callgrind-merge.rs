//! The `callgrind-merge` command.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::merge::Args>()
}
