//! `callgrind-diff`, which is `inlinegrind diff`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::main()
}
