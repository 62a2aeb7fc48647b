//! `callgrind-merge`, which is `inlinegrind merge`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::main()
}
