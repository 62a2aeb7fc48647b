//! Each limit on recordings and on descriptions of generated code, from both sides.

use std::io::{self, BufReader, Read};

use inlinegrind_tests::recording::{Builder, Sample};
use perf_ingest::Options;
use symbols::jit::GeneratedCode;

use crate::{app, cycles, stream, try_read};

const MIB: usize = 1 << 20;
const HEAD: &str = "app 7 1.0: 1 cycles:\n";

/// Checks that `attempt` succeeds at `limit`, and fails with `message` at one more.
#[track_caller]
fn assert_limit(limit: usize, message: &str, attempt: impl Fn(usize) -> Result<(), String>) {
    assert_eq!(attempt(limit), Ok(()));
    assert_eq!(attempt(limit + 1), Err(message.to_owned()));
}

/// Reads a recording of one sample.
fn read_one(input: impl AsRef<[u8]>) -> Result<(), String> {
    let read =
        try_read(stream(input.as_ref()), &Options::default()).map_err(|it| it.to_string())?;
    assert_eq!((read.samples.len(), read.warnings), (1, Vec::new()));
    Ok(())
}

/// A pipe with `records` after the description of its event, and then a sample.
fn pipe_with(records: &[u8]) -> Vec<u8> {
    let start = Builder::new(cycles()).pipe();
    let whole = app(cycles()).sample(&Sample::new(7, 1, &[0x1100])).pipe();
    [&start, records, &whole[start.len()..]].concat()
}

fn record(kind: u32, body: &[u8]) -> Vec<u8> {
    let size = u16::try_from(body.len() + 8).unwrap();
    [&kind.to_le_bytes()[..], &[0, 0], &size.to_le_bytes(), body].concat()
}

/// The record of a further event with this many ids.
fn event_with_ids(ids: usize) -> Vec<u8> {
    let attr = &Builder::new(cycles()).pipe()[24..152];
    record(64, &[attr, &vec![0xee; 8 * ids]].concat())
}

#[test]
fn frames_in_a_stack() {
    assert_limit(8192, "the depth of a stack is over the limit of 8192", |depth| {
        read_one(format!("{HEAD}{}\n", "\t1100 f (/app)\n".repeat(depth)))
    });
}

#[test]
fn a_line_of_text() {
    assert_limit(MIB, "the length of a line is over the limit of 1048576", |length| {
        let name = "f".repeat(length - "\t1100  (/app)".len());
        read_one(format!("{HEAD}\t1100 {name} (/app)\n\n"))
    });
}

#[test]
fn events() {
    assert_limit(16_384, "the number of events is over the limit of 16384", |events| {
        read_one(pipe_with(&event_with_ids(1).repeat(events - 1)))
    });
}

#[test]
fn ids_of_events() {
    assert_limit(1 << 21, "the number of event ids is over the limit of 2097152", |ids| {
        let (full, rest) = ((ids - 1) / 8000, (ids - 1) % 8000);
        read_one(pipe_with(&[event_with_ids(8000).repeat(full), event_with_ids(rest)].concat()))
    });
}

#[test]
fn descriptions_of_tracepoints() {
    assert_limit(64 * MIB, "the size of the tracing data is over the limit of 67108864", |size| {
        let announcement = record(66, &(size as u64).to_le_bytes());
        read_one(pipe_with(&[announcement, vec![0; size]].concat()))
    });
}

#[test]
fn an_expanded_record() {
    let pack = |bytes: &[u8]| zstd::encode_all(bytes, 9).unwrap();
    let eight_mib = pack(&record(70, &[0; 0x7ff8]).repeat(256));
    let message = "the decompressed size of a record is over the limit of 268435456";
    // Records come in multiples of eight bytes.
    assert_limit(256 * MIB / 8, message, |words| {
        let rest = pack(&record(70, &[]).repeat(words % MIB));
        read_one(pipe_with(&record(81, &[eight_mib.repeat(words / MIB), rest].concat())))
    });
}

/// `start`, as many letters as make a line of `length` bytes, and `end`.
fn long_line<'a>(start: &'a str, length: usize, end: &'a str) -> impl io::BufRead + 'a {
    let letters = io::repeat(b'x').take((length - start.len()) as u64);
    BufReader::new(start.as_bytes().chain(letters).chain(end.as_bytes()))
}

/// Checks that there is code at 0x1000, or gives the error or the first warning.
fn has_code(code: Result<GeneratedCode, symbols::jit::Error>) -> Result<(), String> {
    let mut code = code.map_err(|error| error.to_string())?;
    if let Some(warning) = code.warnings().first() {
        return Err(warning.to_string());
    }
    assert!(code.locate(0x1000, None).is_some());
    Ok(())
}

#[test]
fn a_line_of_a_perf_map() {
    assert_limit(16 * MIB, "line 1 is longer than the limit of 16 MiB", |length| {
        has_code(GeneratedCode::from_perf_map(long_line("1000 10 ", length, "\n")))
    });
}

#[test]
fn inlined_calls_in_a_perf_map() {
    let message = "line 1: a chain of inlined calls exceeds the limit of 1000 frames";
    assert_limit(1000, message, |calls| {
        has_code(GeneratedCode::from_perf_map(
            format!("1000 10 f{}\n", "->g".repeat(calls)).as_bytes(),
        ))
    });
}

#[test]
fn a_line_of_a_v8_log() {
    // This script has no id and is skipped, which spares the test a slow search for its lines.
    for (start, limit) in [("profiler,", 16), ("script-source,", 256)] {
        let message = format!("line 1 is longer than the limit of {limit} MiB");
        assert_limit(limit * MIB, &message, |length| {
            let log = long_line(start, length, "\ncode-creation,Builtin,2,1,0x1000,16,Abort\n");
            GeneratedCode::from_v8_log(log).map(drop).map_err(|error| error.to_string())
        });
    }
}

#[test]
fn a_record_of_a_jitdump() {
    let message =
        "the record at offset 40 exceeds the limit of 64 MiB; code loaded later has no name";
    assert_limit(64 * MIB, message, |size| {
        let words = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
        let header = words(&[1 << 32 | 0x4a69_5444, 40, 0, 0, 0]);
        let mut load = words(&[(size as u64) << 32, 0, 0, 0x1000, 0x1000, 16, 0, b'f'.into()]);
        load.extend(vec![0; size - load.len()]);
        has_code(GeneratedCode::from_jitdump(header.chain(&load[..])))
    });
}
