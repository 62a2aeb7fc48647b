//! Every reader of inlining logs. The content picks the format.

#![no_main]

use decisions::Decisions;

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let mut decisions = Decisions::new();
    if decisions.read(log).is_ok() {
        for tree in decisions.trees() {
            assert!(tree.calls.windows(2).all(|pair| pair[1].depth <= pair[0].depth + 1));
            tree.has_call_to("main");
        }
    }
});
