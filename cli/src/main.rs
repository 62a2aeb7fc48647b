//! `inlinegrind`.

fn main() -> std::process::ExitCode {
    inlinegrind::program::main()
}
