//! The text of `perf script`.

use std::io::BufReader;

use perf_ingest::{Options, Source};

use crate::{convert, error, read, try_read};

const CHAINS: &str = "\
my app 2  7   923.770670:      25000 cpu-clock:u: 
\tffffffff81341cc4 vfs_read+0x184 ([kernel.kallsyms])
\t            1139 Vec<int, (char)1>::push+0x19 (/opt/my example/app)
\t    41d589495541 [unknown] ([unknown])
\t    7f0000001010 Lcom/Example;run (/tmp/perf-7.map)
\t            1187 main+0x27 (/opt/my example/app)

# tool     8   923.770700:          3  page-faults: 
\t            1187 main+0x27 (/opt/my example/app)
";

pub(crate) const WITH_MAPPINGS: &str = "\
# os release : 6.1.0
         swapper     0     0.000000: PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x13fbb20) @ 0xffffffff81000000]: x [kernel.kallsyms]_text
             app     7     1.000000: PERF_RECORD_MMAP2 7/7: [0x555500001000(0x2000) @ 0x1000 <0a1b>]: r-xp /opt/example/app
             app     7     1.000001: PERF_RECORD_FORK(8:9):(7:7)
             app     9     1.000002:         10 cycles:      555500001139 parse+0x19 (/opt/example/app)
             app     7     1.000003:         20 cycles:      555500001200
             app     7     1.000004: PERF_RECORD_LOST lost 2
app     7     1.000005:         30 cycles: 
\t    555500001139 parse+0x19 (/opt/example/app)
\t    555500001187 main+0x27 (/opt/example/app)

";

#[test]
fn call_chains_however_the_file_was_saved() {
    let expected = [
        "cpu-clock:u 25000 my app 2: [kernel.kallsyms]@ffffffff81341cc4=vfs_read \
         app+1139=Vec<int, (char)1>::push ?@0 ^[anon]7@7f0000001010=Lcom/Example;run ^app+1187=main",
        "page-faults 3 # tool: app+1187=main",
    ];
    for text in [
        CHAINS.to_owned(),
        CHAINS.replace('\n', "\r\n"),
        CHAINS.replace('\n', "  \n"),
        CHAINS.replace('\t', "    "),
        CHAINS.replace("\n\n", "\n"),
        CHAINS.trim_end().to_owned(),
        format!("\u{feff}{CHAINS}"),
    ] {
        let read = read(&text);
        assert_eq!(read.samples, expected, "{text}");
        assert_eq!(read.warnings, [""; 0], "{text}");
    }
    assert!(error(CHAINS.replace('\n', "\r")).contains("carriage returns"));
}

#[test]
fn repeated_text_reads_the_same_in_buffers_of_any_size() {
    let chain = "\t1139 parse+0x19 (/app)\n\t1187 main+0x27 (/app)\n\n";
    let heads = [
        "app 7 1.5: 10 cycles: ",
        "app 7 2.5: 20 cycles: ",
        "app 7 3.5: 30 faults: ",
        "tool 7 4.5: 40 faults: ",
    ];
    let text = heads.map(|head| format!("{head}\n{chain}")).concat() + "stray\n";
    let costs = ["cycles 10 app", "cycles 20 app", "faults 30 app", "faults 40 tool"];
    for size in 1..text.len() {
        let source = Source::Stream(Box::new(BufReader::with_capacity(size, text.as_bytes())));
        let read = try_read(source, &Options::default()).unwrap();
        assert_eq!(
            read.samples,
            costs.map(|cost| format!("{cost}: app+1139=parse ^app+1187=main"))
        );
        assert!(read.warnings[0].ends_with("the first is line 17"), "{:?}", read.warnings);
    }
}

#[test]
fn mappings_place_runtime_addresses() {
    let read = read(WITH_MAPPINGS);
    assert_eq!(
        read.samples,
        [
            "cycles 10 app: app+1139=parse",
            "cycles 20 app: app+1200",
            "cycles 30 app: app+1139=parse ^app+1187=main",
        ]
    );
    assert_eq!(read.recording.objects().next().unwrap().1.build_id, Some(vec![0x0a, 0x1b]));
    assert_eq!(read.recording.kernel.release.as_deref(), Some("6.1.0"));
    assert!(read.warnings[0].starts_with("2 samples (40.0%) were lost"));
}

#[test]
fn names_alone_make_stacks() {
    let read = read("\n\t    1139 parse\n\t    1187 main\n\n\n\t    1139 parse\n\n");
    assert_eq!(read.samples, ["events 1 : ?@1139=parse ^?@1187=main", "events 1 : ?@1139=parse"]);
    assert!(matches!(&read.warnings[..], [only] if only.contains("no periods")));
}

#[test]
fn lines_that_perf_adds_to_a_frame_are_not_frames() {
    let text = "\
app 7 1.0: 5 cycles: 
\t    1139 mix+0x19 (inlined)
\t    1139 parse+0x19 (/opt/example/app)
  app.c:12
\t    1186 main+0x26 (/opt/example/app)
  app[1186]

app 7 [000] 1.1: sys:write: text=two
lines

\t    1139 parse+0x19 (/opt/example/app)

";
    let read = read(text);
    assert_eq!(
        read.samples,
        ["cycles 5 app: app+1139=parse ^app+1186=main", "sys:write 1 app: app+1139=parse"]
    );
    assert_eq!(read.warnings, [""; 0]);
}

#[test]
fn the_address_of_the_data_is_not_the_instruction() {
    let text = "\
app 7 1.0: 5 loads:     7ffc00001000               312
\t    1139 parse+0x19 (/opt/example/app)

app 7 1.1: 6 loads:     7ffc00001000               312 ffffffff81341cc4 copy+0x4 ([kernel.kallsyms])       1a2b3c000
";
    assert_eq!(
        read(text).samples,
        ["loads 5 app: app+1139=parse", "loads 6 app: [kernel.kallsyms]@ffffffff81341cc4=copy"]
    );
}

#[test]
fn stray_and_cut_lines_are_reported() {
    let stray = read(format!("Warning: something\n\n{CHAINS}"));
    assert_eq!(stray.samples.len(), 2);
    assert_eq!(
        stray.warnings,
        ["skipped lines that are not `perf script` output: 1, the first is line 1"]
    );

    let cut = read(&CHAINS[..CHAINS.len() - 8]);
    let offset = CHAINS.rfind('\t').unwrap();
    assert_eq!(cut.samples.len(), 1);
    assert_eq!(
        cut.warnings,
        [format!(
            "the recording is cut off at offset {offset}; every whole sample before that is used"
        )]
    );
}

fn folded(text: &str) -> String {
    convert(text, &["--to=folded"]).output
}

#[test]
fn without_its_binary_text_keeps_its_inlined_calls_and_lines() {
    let inlined = "app 7 1.0: 5 cycles:\n\
        \t1139 hash+0x19 (inlined)\n\t1139 mix+0x19 (inlined)\n\t1139 parse+0x19 (/gone/app)\n\
        \t1187 main+0x27 (/gone/app)\n\n";
    assert_eq!(folded(inlined), "main;parse;mix_[i];hash_[i] 5\n");

    let with_lines = "app 7 1.0: 5 cycles:\n\
        \t1139 mix+0x19\n  mix.h:4 (inlined)\n\t1139 parse+0x19 (/gone/app)\n  app.c:12\n\
        \t1187 main+0x27 (/gone/app)\n  app[1187]\n\n";
    assert_eq!(folded(&with_lines.repeat(2)), "main;parse;mix_[i] 10\n");
    let profile = convert(with_lines, &["--inline=caller", "--no-stacks"]).output;
    assert!(profile.contains("app.c") && !profile.contains("mix.h"), "{profile}");
}

#[test]
fn text_that_was_reformatted_or_names_relative_objects() {
    let text = "app 7 3 cycles:\n1139 parse+0x19 (./app)\n1187 main+0x27 (./app)\n\n\
                app 7 4 cycles:\n1140 parse+0x20 (./app)\n1187 main+0x27 (./app)\n\n";
    assert_eq!(folded(&text.replace("app 7 ", "app 7 1.0: ")), "main;parse 7\n");
    assert_eq!(folded(&text.replace(" 3 ", " ").replace(" 4 ", " ")), "main;parse 2\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{CHAINS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16).samples, read(CHAINS).samples);
}

#[test]
fn every_cut_within_a_sample_is_reported() {
    let chained = "app 7 1.5: 10 cycles: \n\t  1139 f(int)+0x19 (/app)\n\t  1187 main+0x27 (/app)";
    let flat = "             app     7 1.5:  10 cycles:      555500001139 f(int)+0x19 (/app)";
    for (sample, separator) in [(chained, "\n\n"), (flat, "\n")] {
        let text = [sample; 3].join(separator);
        // The first two bytes may be spaces that an editor left behind.
        for length in text.len() - sample.len() + 3..text.len() {
            let warnings = read(&text[..length]).warnings;
            assert!(warnings.iter().any(|it| it.contains("cut off")), "{:?}", &text[..length]);
        }
        assert_eq!(read(&text).warnings, [""; 0]);
    }
}
