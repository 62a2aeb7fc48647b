//! `callgrind-export`, which is `inlinegrind export`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::main()
}
