//! The values that samples carry.

use inlinegrind_tests::recording::{Builder, Event, Sample};
use perf_ingest::{Error, Options};

use crate::{Read, app, stream, try_read};

const FORMAT: &str = "\
\tfield:s8 small;\toffset:0;\tsize:1;\tsigned:1;
\tfield:u16 port;\toffset:2;\tsize:2;\tsigned:0;
\tfield:char name[4];\toffset:4;\tsize:4;\tsigned:0;
\tfield:__data_loc char[] path;\toffset:4;\tsize:4;\tsigned:0;
\tfield:int dfd;\toffset:8;\tsize:8;\tsigned:0;
\tfield:const char * buf;\toffset:16;\tsize:8;\tsigned:0;";

fn read_fields(bytes: &[u8], names: &[&str]) -> Result<Read, Error> {
    let mut options = Options::default();
    options.fields = names.iter().map(ToString::to_string).collect();
    try_read(stream(bytes), &options)
}

fn traced(architecture: &str, raw: &[&[u8]]) -> Builder {
    let mut builder = Builder::for_machine(
        architecture,
        [Event::new("cycles:u"), Event::new("sys:open").with_fields(FORMAT)],
    );
    builder.sample(&Sample::new(7, 500, &[0x1100]));
    builder.sample(&Sample { event: 1, raw: raw.concat(), ..Sample::new(7, 1, &[0x1100]) });
    builder
}

#[test]
fn tracepoint_fields_keep_their_sign_in_both_byte_orders() {
    let dfd = u64::from(-100_i32 as u32);
    let little =
        traced("x86_64", &[&[0xfe, 0], &0xff00_u16.to_le_bytes(), b"name", &dfd.to_le_bytes()]);
    let big =
        traced("s390x", &[&[0xfe, 0], &0xff00_u16.to_be_bytes(), b"name", &dfd.to_be_bytes()]);
    for bytes in [little.file(), little.pipe(), big.file(), big.pipe()] {
        let read =
            read_fields(&bytes, &["small", "port", "dfd", "buf", "period", "cycles"]).unwrap();
        assert_eq!(
            read.values,
            [
                [None, None, None, None, Some(500), Some(500)],
                [Some(-2), Some(0xff00), Some(-100), None, Some(1), Some(0)],
            ]
        );
    }
}

#[test]
fn a_value_too_large_for_a_cost_is_clamped_and_reported() {
    let read = read_fields(&traced("x86_64", &[&[0xff; 24]]).file(), &["buf"]).unwrap();
    assert_eq!(read.values[1], [Some(i64::MAX)]);
    assert_eq!(
        read.warnings,
        ["values of `buf` above 9223372036854775807 count as that number: 1"]
    );
}

#[test]
fn the_weight_is_the_latency_alone() {
    let mut builder = app([Event::new("mem-loads").with_weights().with_branch_calls()]);
    builder.sample(&Sample {
        weight: 9 << 32 | 312,
        addr: 0x7000,
        branch_calls: vec![0x1200],
        ..Sample::new(7, 1, &[0x1100])
    });
    assert_eq!(
        read_fields(&builder.file(), &["weight", "addr"]).unwrap().values,
        [[Some(312), Some(0x7000)]]
    );
}

#[test]
fn fields_are_listed_and_named_when_one_is_unknown() {
    let pipe = traced("x86_64", &[]).pipe();
    let events = perf_ingest::events(stream(&pipe)).unwrap();
    let fields =
        events[1].fields.iter().map(|field| (field.name.as_str(), field.signed, field.bits));
    let expected = [
        ("period", false, 64),
        ("small", true, 8),
        ("port", false, 16),
        ("dfd", true, 32),
        ("buf", false, 64),
    ];
    assert_eq!(Vec::from_iter(fields), expected);
    assert_eq!(
        read_fields(&pipe, &["weight"]).unwrap_err().to_string(),
        "no event has a field `weight`; the known fields are period, small, port, dfd, buf"
    );
}
