//! LLVM's pseudo probes.
