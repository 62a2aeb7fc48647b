//! `callgrind-import`, which is `inlinegrind import`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::main()
}
