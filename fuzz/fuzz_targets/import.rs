//! Recognition, every reader of other profilers' formats, and the writers on what they give.

#![no_main]

use std::io;

use converters::{Format, cpuprofile, flame_graph, folded, jfr, pprof};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let import = match Format::recognise(data) {
        Ok(Format::Folded) => folded::read(data),
        Ok(Format::CpuProfile) => cpuprofile::read(data),
        Ok(Format::Jfr) => jfr::read(data),
        _ => pprof::read(data),
    };
    if let Ok(import) = import {
        let _ = import.stacks.to_profile();
        let _ = pprof::write(&import.stacks, io::sink());
        let _ = flame_graph::write(&import.stacks, 0, io::sink());
    }
});
