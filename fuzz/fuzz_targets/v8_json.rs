//! `.cpuprofile` and `.heapprofile` files, and DevTools traces.

#![no_main]

use converters::{Format, Options, import};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut options = Options::default();
    options.follow_source_maps = false;
    for format in [Format::CpuProfile, Format::HeapProfile, Format::DevToolsTrace] {
        options.format = Some(format);
        if let Ok(import) = import(data, &options) {
            let _ = import.stacks.to_profile();
        }
    }
});
