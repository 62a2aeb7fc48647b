//! Jitdump files and perf maps. The jitdump files are constructed, to have every kind of record.

use std::fs;
use std::io::Cursor;

use inline_attrib::perf::{Attribution, Settings};
use inlinegrind_tests::recording::{Builder, Event, Sample};
use perf_ingest::{Options, Source};
use symbols::jit::{Error, GeneratedCode, Warning};

use crate::{chain, chains};

/// Builds a file in either byte order.
struct Dump {
    bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Dump {
    fn new(is_big_endian: bool) -> Self {
        let mut dump = Self { bytes: Vec::new(), is_big_endian };
        dump.bytes = dump.encode(&[0x4a69_5444, 1, 40, 62, 0, 1], &[0, 0]);
        dump
    }

    /// Encodes 32-bit numbers, then 64-bit ones.
    fn encode(&self, short: &[u32], long: &[u64]) -> Vec<u8> {
        let short = short.iter().map(|number| number.to_le_bytes().to_vec());
        let mut numbers: Vec<_> =
            short.chain(long.iter().map(|n| n.to_le_bytes().to_vec())).collect();
        if self.is_big_endian {
            numbers.iter_mut().for_each(|number| number.reverse());
        }
        numbers.concat()
    }

    fn record(mut self, kind: u32, time: u64, mut body: Vec<u8>) -> Self {
        body.resize(body.len().next_multiple_of(8), 0);
        self.bytes.extend(self.encode(&[kind, 16 + body.len() as u32], &[time]));
        self.bytes.extend(body);
        self
    }

    fn load(self, time: u64, address: u64, name: &str) -> Self {
        let fields = self.encode(&[1, 1], &[address, address, 0x20, 0]);
        self.record(0, time, [&fields, name.as_bytes(), &[0], &[0x90; 0x20]].concat())
    }

    fn relocate(self, time: u64, from: u64, to: u64) -> Self {
        let body = self.encode(&[1, 1], &[to, from, to, 0x20, 0]);
        self.record(1, time, body)
    }

    fn lines(self, address: u64, entries: &[(u64, u32, &[u8])]) -> Self {
        let mut body = self.encode(&[], &[address, entries.len() as u64]);
        for &(at, line, file) in entries {
            body.extend(
                [&self.encode(&[], &[at]), &self.encode(&[line, 0], &[]), file, &[0]].concat(),
            );
        }
        self.record(2, 0, body)
    }
}

pub(crate) fn dump(is_big_endian: bool) -> Vec<u8> {
    let garbage = b"\xc7\xf3\x03\0\0\0\0\0\x86{s\xe5\xfc\x83\xb0min.js";
    let dump = Dump::new(is_big_endian)
        .lines(0x1000, &[(0x1000, 3, b"a.lua"), (0x1010, 4, b"b.lua")])
        .load(100, 0x1000, "first")
        .relocate(200, 0x1000, 0x2000)
        .load(300, 0x1000, "second")
        .lines(0x3000, &[(0x3040, 22, garbage), (0x3050, 23, garbage)])
        .load(400, 0x3000, "JS:*start /app/main.js:21:15");
    dump.bytes
}

fn describe(code: &mut GeneratedCode, address: u64, time: Option<u64>) -> String {
    let Some(place) = code.locate(address, time) else { return "none".to_owned() };
    let frame = code.frame(place);
    let scope = &frame.scopes()[0];
    let file = scope.location.file.as_deref().or(scope.function.file.as_deref());
    format!("{} {}", chain(&frame), file.unwrap_or("?"))
}

#[test]
fn code_is_followed_through_moves_and_reuse() {
    for is_big_endian in [false, true] {
        let mut code = GeneratedCode::from_jitdump(&dump(is_big_endian)[..]).unwrap();
        assert_eq!(code.warnings(), []);
        let asked = [(0x1004, 150), (0x2014, 250), (0x1004, 299), (0x1004, 300), (0x1020, 300)];
        assert_eq!(
            asked.map(|(address, time)| describe(&mut code, address, Some(time))),
            ["first:3 a.lua", "first:4 b.lua", "first:3 a.lua", "second:0 ?", "none"]
        );
    }
}

#[test]
fn v8s_shifted_lines_and_garbled_file_names_are_put_right() {
    let mut code = GeneratedCode::from_jitdump(&dump(false)[..]).unwrap();
    assert_eq!(describe(&mut code, 0x300f, None), "start:22 /app/main.js");
    assert_eq!(describe(&mut code, 0x3010, None), "start:23 /app/main.js");
}

#[test]
fn a_cut_off_dump_gives_its_whole_records() {
    let first = Dump::new(false).load(100, 0x1000, "first");
    let offset = first.bytes.len();
    let both = first.load(200, 0x2000, "second").bytes;
    for length in offset + 1..both.len() {
        let mut code = GeneratedCode::from_jitdump(&both[..length]).unwrap();
        assert_eq!(code.warnings(), [Warning::CutOff(offset as u64)]);
        assert_eq!(describe(&mut code, 0x1000, None), "first:0 ?");
    }
    assert!(matches!(GeneratedCode::from_jitdump(&both[1..]), Err(Error::NotJitdump)));
}

pub(crate) const PERF_MAP: &str = "\u{feff}1000 20 JS:~old /app/main.js:1:1\r\n\
    1010 20 JS:*'get size /app/main.js:21:15\r\n\
    0x0000000000002000 0x0000000000000040 int Chain.start(int, long[][])\n\
    torn li\n\
    3000\t10\t_ZN3jit4stubEv";

#[test]
fn perf_maps_of_several_runtimes_are_read() {
    let mut code = GeneratedCode::from_perf_map(PERF_MAP.as_bytes()).unwrap();
    assert_eq!(code.warnings(), [Warning::DamagedLines { count: 1, first: 4 }]);
    assert_eq!(
        [0x100f, 0x1010, 0x203f, 0x2040, 0x3000].map(|address| describe(
            &mut code,
            address,
            Some(1)
        )),
        [
            "old:0 /app/main.js",
            "get size:0 /app/main.js",
            "int Chain.start(int, long[][]):0 ?",
            "none",
            "jit::stub():0 ?"
        ]
    );
}

#[test]
fn names_in_a_perf_map_keep_all_that_tells_them_apart() {
    let map = "1000 10 $app@list:map/2\n2000 10 La/Till;::sum->La/Item;::price->La/Tax;::rate\n\
        3000 10 JS:o*run /a.js:2:6\n4000 10 JS:~run /a.js:5:6\n5000 10 JS:o+ /a.js:1:1\n";
    let mut code = GeneratedCode::from_perf_map(map.as_bytes()).unwrap();
    let chains = [0x1000, 0x2000, 0x3000, 0x4000, 0x5000].map(|address| {
        let place = code.locate(address, None).unwrap();
        crate::chain(&code.frame(place))
    });
    assert_eq!(
        chains,
        [
            "$app@list:map/2:0",
            "La/Till;::sum:0+La/Item;::price:0+La/Tax;::rate:0",
            "run:2:0",
            "run:5:0",
            "(anonymous:1):0"
        ]
    );
}

#[test]
fn a_piped_recording_waits_for_the_rest_of_its_jitdump() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("jit-7.dump");
    let whole = Dump::new(false).load(0, 0x5000, "early").load(0, 0x6000, "late").bytes;
    // A runtime buffers what it writes, so the file lags behind the samples.
    fs::write(&path, &whole[..whole.len() - 20]).unwrap();

    let mut builder = Builder::new([Event::new("cycles")]);
    builder.comm(7, 7, "app").mmap(7, 0x5000, 0x2000, 0, "//anon");
    builder.mmap(7, 0x9000, 0x1000, 0, path.to_str().unwrap());
    builder.sample(&Sample::new(7, 3, &[0x6004, 0x5008]));

    let mut attribution = Attribution::new(Settings::default()).unwrap();
    let source = Source::Stream(Box::new(Cursor::new(builder.pipe())));
    let binaries = attribution.binaries();
    let recording =
        perf_ingest::read(source, &Options::default(), &*binaries, |sample, recording| {
            attribution.add(sample, recording);
        });
    fs::write(&path, whole).unwrap();

    let (stacks, warnings) = attribution.finish(&recording.unwrap()).unwrap();
    assert_eq!(Vec::from_iter(chains(&stacks, 0)), [("early:0 late:0".to_owned(), 3)]);
    assert!(warnings.is_empty(), "{warnings:?}");
}
