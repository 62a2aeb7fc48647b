//! The `callgrind-filter` command.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::filter::Args>()
}
