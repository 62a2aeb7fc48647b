//! perf.data in all its forms. Every id that a sample holds is followed.

#![no_main]

use perf_ingest::{Options, Source};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if !data.starts_with(b"PERFILE2") && !data.starts_with(b"2ELIFREP") {
        return;
    }
    let mut options = Options::default();
    // Asking for every field reads every part of a sample.
    let events = perf_ingest::events(Source::Stream(Box::new(data))).unwrap_or_default();
    let fields = events.iter().flat_map(|event| &event.fields);
    options.fields = fields.take(16).map(|field| field.name.clone()).collect();
    let _ =
        perf_ingest::read(Source::Stream(Box::new(data)), &options, &(), |sample, recording| {
            assert!(sample.event < recording.events.len());
            recording.thread(sample.thread);
            for &frame in recording.stack(sample.stack) {
                recording.frame(frame).object.map(|object| recording.object(object));
            }
        });
});
