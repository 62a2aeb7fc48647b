//! V8 logs, jitdump files and perf maps.

#![no_main]

use symbols::binary::Finder;
use symbols::jit::{GeneratedCode, read_v8_ticks};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok((stacks, _)) = read_v8_ticks(data, &Finder::default(), 64) {
        let _ = stacks.to_profile();
    }
    let read = [
        GeneratedCode::from_v8_log(data),
        GeneratedCode::from_jitdump(data),
        GeneratedCode::from_perf_map(data),
    ];
    for mut code in read.into_iter().flatten() {
        for address in (0..0x6000).step_by(0x104).chain([u64::MAX - 1]) {
            if let Some(place) = code.locate(address, Some(address)) {
                assert!(!code.frame(place).scopes().is_empty());
            }
        }
    }
});
