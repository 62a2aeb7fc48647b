//! `perf-callgrind`, which is `inlinegrind perf`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::main()
}
