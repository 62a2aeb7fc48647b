//! `callgrind-inline`, which is `inlinegrind inline`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::main()
}
