//! `perf-callgrind`.

fn main() -> std::process::ExitCode {
    inlinegrind::shell::main::<inlinegrind::commands::perf::Args>()
}
