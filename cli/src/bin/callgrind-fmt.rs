//! `callgrind-fmt`, which is `inlinegrind fmt`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::main()
}
