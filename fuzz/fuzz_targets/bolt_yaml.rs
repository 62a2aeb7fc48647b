//! BOLT's YAML profiles.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok((stacks, _)) = converters::compiler::read_bolt_yaml(data, None) {
        let _ = stacks.to_profile();
    }
});
