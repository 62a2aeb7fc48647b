//! The `callgrind-export` command.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::export::Args>()
}
