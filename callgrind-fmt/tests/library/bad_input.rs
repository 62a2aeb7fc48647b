//! Malformed, cut-off and oversized input.

use std::io::{self, BufReader, Read};

use callgrind_fmt::{
    Events, Grouping, MAX_LINE_LENGTH, Malformed, ReadError, Reader, Summary, Warning,
};

use crate::{read, written};

fn error(text: impl AsRef<[u8]>) -> String {
    Reader::new().read(text.as_ref()).unwrap_err().to_string()
}

#[test]
fn a_malformed_line_is_named() {
    let errors = [
        "1 2 3",
        "1 x",
        "1 1.5",
        "1 +2",
        "1 9223372036854775808",
        "1 9223372036854775807\n2 1",
        "4294967296 1",
        "9-3 1",
        "nonsense",
        "fun=f",
        "calls=1 1\n1 1",
        "cfn=g\ncalls=1 1\nfn=h",
        "cfn=g\ncalls=many 1",
        "jump=1",
        "totals: many",
        "positions: line instr",
        "version: 2",
        "#: inlinegrind 1\n#: node 4",
    ]
    .map(|lines| format!("{lines:?}\n    {}", error(format!("events: Ir\nfn=f\n{lines}\n"))));
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn other_files_are_refused() {
    assert_eq!(error(""), "the file is empty");
    assert_eq!(error("\u{feff}\r\n"), "the file is empty");
    assert!(error("# only a comment\n").contains("no `events:` line"));
    assert!(error("fn=f\n1 1\n").starts_with("line 1: the body starts before"));
    assert!(error("events: Ir\rfn=f\r1 1\r").contains("carriage returns"));
    assert!(error(b"PERFILE2h\0\0\0").contains("perf-callgrind"));
}

#[test]
fn a_file_cut_anywhere_in_its_body_gives_what_it_holds_and_a_warning() {
    let whole = read(
        "positions: instr line\nevents: Ir\nfl=a.c\nfn=f'2\n0x10 1 100\ncfn=g\ncalls=1 0x20 2\n\
         0x14 2 50\njcnd=1/2 0x10 1\n0x18 3\nfn=g\n0x20 2 50\n",
    );
    let text = String::from_utf8(written(&whole)).unwrap();
    let (start, end) = (text.find("fl=").unwrap(), text.rfind("\n\ntotals").unwrap());
    let mut last_total = 0;
    for cut in start..end {
        let (profile, warnings) = Reader::new().read(&text.as_bytes()[..cut]).unwrap();
        let says_so = |w: &Warning| matches!(w, Warning::CutOff { .. } | Warning::NoTotals { .. });
        assert!(warnings.iter().any(says_so), "{:?}", &text[..cut]);
        assert!(profile.totals().get(0) >= Some(last_total));
        last_total = profile.totals().get(0).unwrap();
    }
    assert_eq!(last_total, 105);
}

#[test]
fn oddities_are_counted_and_said_once() {
    let text = "events: Ir\nfn=(1)\n1 1\nfn=(2)\n-5 1\n#: inlinegrind 9\n#: node 1\ntotals: 7\n";
    let (profile, warnings) = Reader::new().read(text.as_bytes()).unwrap();
    let expected = [
        Warning::UndefinedIds { line: 2, count: 2 },
        Warning::NegativeLines { line: 5, count: 1 },
        Warning::ExtensionVersion { line: 6, version: 9 },
        Warning::TotalsDiffer { line: 8, event: "Ir".into(), stated: 7, found: 2 },
    ];
    assert_eq!(warnings, expected);
    assert_eq!(profile.symbols().functions().len(), 2);
}

#[test]
fn an_endless_line_is_refused() {
    let endless = BufReader::new(b"events: Ir\nfn=".chain(io::repeat(b'x')));
    let error = Reader::new().read(endless).unwrap_err();
    assert!(matches!(error, ReadError::Line { line: 2, cause: Malformed::TooLong }), "{error}");
}

#[test]
fn a_line_at_the_limit_is_read() {
    let with_line = |length: usize| format!("events: Ir\nfn={}\n1 1\n", "x".repeat(length - 3));
    assert_eq!(read(with_line(MAX_LINE_LENGTH)).totals().get(0), Some(1));
    assert!(error(with_line(MAX_LINE_LENGTH + 1)).contains("limit of 16777216 bytes"));
}

#[test]
fn events_are_read_up_to_the_limit() {
    let with_events = |count: usize| {
        let names: String = (0..count).map(|number| format!(" e{number}")).collect();
        format!("events:{names}\n")
    };
    assert_eq!(read(with_events(Events::MAX)).events().len(), 1024);
    assert_eq!(error(with_events(Events::MAX + 1)), "line 1: there are more than 1024 events");
}

#[test]
fn numbers_are_read_up_to_their_limits() {
    let profile = read(format!("events: a b\nfn=f\n{0}+{0} {1} -{1}\n", u32::MAX, i64::MAX));
    let (site, values) = profile.parts()[0].costs().next().unwrap();
    assert_eq!((site.position.line, site.position.line_span), (u32::MAX, u32::MAX));
    assert_eq!(values.to_vec(), [Some(i64::MAX), Some(-i64::MAX)]);
    assert!(error("events: a\nfn=f\n1+4294967296 1\n").contains("out of range"));
}

#[test]
fn names_made_of_names_are_read_up_to_the_limit() {
    // Each of these lines spells out a name of 16 MiB again.
    let with_names = |count: usize| {
        let half = "x".repeat(MAX_LINE_LENGTH / 2);
        format!("events: Ir\nfn=(1) {half}\n{}", "cfn=(2) (1)'(1)\n".repeat(count))
    };
    assert_eq!(Reader::new().check(with_names(16).as_bytes()).unwrap(), []);
    assert!(error(with_names(17)).contains("grow past the limit of 268435456 bytes"));
}

#[test]
fn names_that_double_are_refused() {
    let doublings: String = (1..60).map(|id| format!("fn=({}) ({id})'({id})\n", id + 1)).collect();
    assert!(
        error(format!("events: Ir\nfn=(1) long_name\n{doublings}")).contains("grow past the limit")
    );
}

#[test]
fn deep_graphs_and_inline_trees_need_no_stack() {
    const DEPTH: usize = 20_000;
    let mut text = "events: Ir\n#: inlinegrind 1\n#: object 1 name=o\n#: file 1 name=f\n\
                    #: routine 0 object=1 file=1 name=f0\n"
        .to_owned();
    for id in 1..=DEPTH {
        let parent = id - 1;
        text += &format!("#: routine {id} object=1 file=1 parent={parent} site=1:1:0 name=f{id}\n");
        text += &format!("#: node {parent}\nfn=x\n#: node {id}\ncfn=x\ncalls=1 1\n1 5\n");
    }
    let profile = read(written(&read(text)));
    assert_eq!(Summary::new(&profile, Grouping::Function).unwrap().entries().len(), DEPTH + 1);
}
