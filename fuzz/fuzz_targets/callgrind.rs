//! Whatever the callgrind reader accepts must come back equal from the writer, stacks included.

#![no_main]

use std::io;

use callgrind_fmt::{Grouping, Reader, Summary};
use stacks::Stacks;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let reader = Reader::new();
    let _ = reader.check(data);
    let _ = reader.clone().keep_stacks().read_outline(data, &|_| false);
    let Ok((profile, _)) = reader.read(data) else { return };
    let _ = Summary::new(&profile, Grouping::Function);
    let _ = profile.to_stock();
    if let Ok(stacks) = Stacks::from_profile(&profile) {
        let _ = stacks.to_profile();
        let _ = converters::pprof::write(&stacks, io::sink());
    }

    let mut text = Vec::new();
    profile.write(&mut text).expect("a vector takes any text");
    let (back, warnings) = reader.read(&text[..]).expect("what was written can be read");
    assert_eq!((back, warnings), (profile, Vec::new()));
});
