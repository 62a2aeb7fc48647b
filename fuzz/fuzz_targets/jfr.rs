//! Java Flight Recorder files. They have a target of their own, since their seeds are large.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(import) = converters::jfr::read(data, &converters::Options::default()) {
        let _ = import.stacks.to_profile();
    }
});
