//! An ELF file's symbols, DWARF and unwind table, as attribution reads them.

#![no_main]

use std::sync::Arc;
use std::{env, fs, process};

use symbols::binary::Binary;
use symbols::{Finder, Lookup, Symbolizer};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let path = env::temp_dir().join(format!("inlinegrind-fuzz-{}", process::id()));
    fs::write(&path, data).expect("the temporary folder is writable");
    let binary = Binary::open(&path);
    fs::remove_file(&path).expect("the file was just written");
    let Ok(binary) = binary else { return };

    // The seeds have their code in the first pages.
    let symbolizer = Symbolizer::new(Arc::new(binary), &Finder::default());
    let addresses = (0..0x2000).step_by(7).filter_map(|offset| symbolizer.address_of(offset));
    let lookups = Vec::from_iter(addresses.map(|address| Lookup::new(address, address.0 % 2 == 0)));
    if let Ok(resolution) = symbolizer.locate(&lookups) {
        assert_eq!(resolution.places.len(), lookups.len());
        assert!(resolution.places.iter().all(|place| !place.is_named || !place.scopes.is_empty()));
    }
});
