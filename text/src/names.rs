//! How the names of functions are spelled.

/// The suffixes that compilers add, each followed by a number, to keep local symbols unique. The
/// number changes from build to build.
pub const UNSTABLE_SUFFIXES: [&str; 3] = [".llvm.", ".__uniq.", ".lto_priv."];
