//! Recognition, the readers of folded stacks and pprof, and the writers on what they give.

#![no_main]

use std::io;

use callgrind_fmt::Reader;
use converters::{Format, Import, Options, flame_graph, folded, pprof};
use stacks::Stacks;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let import = match Format::recognise(data) {
        Ok(Format::Folded) => folded::read(data),
        _ => pprof::read(data, &Options::default()),
    };
    let Ok(Import { stacks, .. }) = import else { return };
    let _ = folded::write(&stacks, 0, io::sink());
    let _ = pprof::write(&stacks, io::sink());
    let _ = flame_graph::write(&stacks, 0, io::sink());

    // What was imported must come back from a saved file.
    let Ok(profile) = stacks.to_profile() else { return };
    let mut text = Vec::new();
    profile.write(&mut text).expect("a vector takes any text");
    let (saved, _) = Reader::new().read(&text[..]).expect("it was just written");
    let loaded = Stacks::from_profile(&saved).expect("the stacks were saved");
    assert_eq!(loaded.totals().ok(), stacks.totals().ok());
});
