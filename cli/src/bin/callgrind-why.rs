//! `callgrind-why`.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::why::Args>()
}
