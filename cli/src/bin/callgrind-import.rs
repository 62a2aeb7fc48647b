//! The `callgrind-import` command.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::import::Args>()
}
