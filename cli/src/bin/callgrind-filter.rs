//! `callgrind-filter`, which is `inlinegrind filter`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::main()
}
