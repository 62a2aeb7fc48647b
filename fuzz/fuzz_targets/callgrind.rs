//! Whatever the callgrind reader accepts must come back equal from the writer.

#![no_main]

use callgrind_fmt::{Grouping, Reader, Summary};
use stacks::Stacks;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok((profile, _)) = Reader::new().read(data) else { return };
    let _ = Summary::new(&profile, Grouping::Function);
    let _ = profile.to_stock();
    if let Ok(stacks) = Stacks::from_profile(&profile) {
        let _ = stacks.to_profile();
    }

    let mut text = Vec::new();
    profile.write(&mut text).expect("a vector takes any text");
    let (back, warnings) = Reader::new().read(&text[..]).expect("what was written can be read");
    assert_eq!((back, warnings), (profile, Vec::new()));
});
