//! The `callgrind-report` command.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::report::Args>()
}
