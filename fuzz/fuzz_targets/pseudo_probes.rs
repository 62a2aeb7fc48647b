//! `.pseudo_probe` and `.pseudo_probe_desc`.

#![no_main]

use symbols::probes::ProbeTable;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let symbols = [("main", 0x100..0x200), ("work", 0x200..0x400), ("work", 0x400..u64::MAX)];
    let _ = ProbeTable::decode(&[], data, symbols.clone());
    let Ok(table) = ProbeTable::decode(data, &[], symbols) else { return };
    for probe in table.probes_in(0..u64::MAX).iter().take(100) {
        assert!(table.tree(table.path(probe.node)[0]).contains(&probe.node));
    }
});
