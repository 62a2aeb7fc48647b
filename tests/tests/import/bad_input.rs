use std::io::{self, BufReader};

use converters::{Error, Import, Options, cpuprofile, flame_graph, folded, jfr, pprof, v8_log};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use symbols::jit::{self, GeneratedCode};

use crate::{gunzip, jitdump, refusal};

#[test]
fn what_cannot_be_imported_is_told_where_to_go() {
    let (pprof, json, jfr) =
        (gunzip("cpu.pprof"), gunzip("chain.cpuprofile.gz"), gunzip("chain.jfr.gz"));
    let inputs: [&[u8]; 10] = [
        b" \n",
        b"Dear reader,\nthis is prose.\n",
        b"\x7fELF\x02\x01\x01\0 1",
        b"PERFILE2\x68\0",
        b"version: 1\nevents: Ir\nfn=main\n1 2\n",
        b"app 7 1.000250: 1000 cpu-clock:\n\t1234 main+0x4 (/bin/app)\n",
        b"a 1\nb 9223372036854775808\n",
        &pprof[..100],
        &json[..100],
        &jfr[..100],
    ];
    let forced = refusal("prose\n", &["--from", "folded"]);
    insta::assert_snapshot!(inputs.map(|input| refusal(input, &[])).concat() + &forced);
}

#[test]
fn endless_input_is_refused() {
    let endless = || BufReader::new(io::repeat(b'x'));
    let errors = [folded::read(endless()), pprof::read(endless(), &Options::default())]
        .map(|r| r.unwrap_err().to_string());
    assert_eq!(
        errors,
        ["line 1 exceeds the limit of 16 MiB", "the profile exceeds the limit of 256 MiB"]
    );
}

/// Runs `check`, which must not panic, on copies of `seed` with bytes changed, added or removed.
/// Some of them must still be accepted, or the damage would not be reaching far.
pub(crate) fn mutate(seed: &[u8], cases: u32, check: impl Fn(&[u8]) -> bool) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let byte = prop_oneof![any::<u8>(), prop::sample::select(b"\0\xff\x7f09,;-".to_vec())];
    let edits = prop::collection::vec((any::<Index>(), byte, 0..6), 1..5);
    let accepted = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut bytes = seed.to_vec();
        for (index, byte, kind) in edits {
            let at = index.index(bytes.len());
            match kind {
                0 => bytes.insert(at, byte),
                1 => drop(bytes.remove(at)),
                _ => bytes[at] = byte,
            }
        }
        accepted.set(accepted.get() + u32::from(check(&bytes)));
        Ok(())
    });
    outcome.unwrap();
    assert!(accepted.get() > 0);
}

/// Whether the import succeeded, and could be written in every format.
fn converts(import: Result<Import, Error>) -> bool {
    import.is_ok_and(|Import { stacks, .. }| {
        stacks.to_profile().is_ok()
            & pprof::write(&stacks, io::sink()).is_ok()
            & flame_graph::write(&stacks, 0, io::sink()).is_ok()
    })
}

fn locates(code: Result<GeneratedCode, jit::Error>) -> bool {
    code.is_ok_and(|mut code| {
        let places: Vec<_> =
            (0..0x6000).step_by(0x104).filter_map(|at| code.locate(at, Some(at))).collect();
        places.into_iter().map(|place| code.frame(place).scopes().len()).sum::<usize>() > 0
    })
}

#[test]
fn damaged_profiles_cause_no_panic() {
    mutate(crate::folded::STACKS.as_bytes(), 300, |bytes| converts(folded::read(bytes)));
    mutate(&gunzip("cpu.pprof"), 500, |bytes| converts(pprof::read(bytes, &Options::default())));
    mutate(&gunzip("chain.cpuprofile.gz"), 100, |bytes| {
        converts(cpuprofile::read(bytes, &Options::default()))
    });
}

#[test]
fn damaged_traces_and_heap_profiles_cause_no_panic() {
    for name in ["page.trace.gz", "shop.heapprofile.gz"] {
        mutate(&gunzip(name), 40, |bytes| converts(converters::import(bytes, &Options::default())));
    }
}

#[test]
fn damaged_jfr_causes_no_panic() {
    mutate(&gunzip("async.jfr.gz"), 100, |bytes| converts(jfr::read(bytes, &Options::default())));
    mutate(&gunzip("inside.jfr.gz"), 100, |bytes| converts(jfr::read(bytes, &Options::default())));
    mutate(&gunzip("chain.jfr.gz"), 100, |bytes| converts(jfr::read(bytes, &Options::default())));
}

#[test]
fn damaged_logs_of_generated_code_cause_no_panic() {
    let ticks = format!("{}tick,0x2014,6000,0,0x0,0,0x5004\n", crate::v8_log::LOG);
    mutate(ticks.as_bytes(), 500, |bytes| converts(v8_log::read(bytes, &Options::default())));
    mutate(&jitdump::dump(false), 1000, |bytes| locates(GeneratedCode::from_jitdump(bytes)));
    mutate(jitdump::PERF_MAP.as_bytes(), 300, |bytes| locates(GeneratedCode::from_perf_map(bytes)));
}
