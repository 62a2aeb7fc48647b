//! `callgrind-inline`.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::inline::Args>()
}
