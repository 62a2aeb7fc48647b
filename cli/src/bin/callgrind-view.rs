//! `callgrind-view`.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::view::Args>()
}
