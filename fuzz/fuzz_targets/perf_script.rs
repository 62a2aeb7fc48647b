//! The text of `perf script`, cut into buffers at two different sizes.

#![no_main]

use std::io::BufReader;

use perf_ingest::{Options, Source};

fn samples(text: &[u8], buffer_size: usize) -> Option<Vec<(usize, u64, usize)>> {
    let source = Source::Stream(Box::new(BufReader::with_capacity(buffer_size, text)));
    let mut samples = Vec::new();
    let read = perf_ingest::read(source, &Options::default(), &(), |sample, recording| {
        samples.push((sample.event, sample.period, recording.stack(sample.stack).len()));
    });
    read.ok().map(|_| samples)
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    assert_eq!(samples(text, 7), samples(text, 4096));
});
