//! Demangling, with its repairs of constrained C++ and half-demangled Rust.

#![no_main]

libfuzzer_sys::fuzz_target!(|symbol: &str| {
    let name = stacks::demangle(symbol);
    if !symbol.contains(['_', '.', '@', ':']) {
        assert_eq!(name, symbol);
    }
});
