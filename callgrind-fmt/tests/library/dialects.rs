//! Each way of saying the same thing gives the same profile.

use std::io::BufReader;

use callgrind_fmt::{Call, Error, Jump, Reader, Sink, Site, Symbols, Values};

use crate::{costs, expanded, lines_starting, read, row};

const PLAIN: &str = "\
positions: instr line
events: Ir Dr
ob=app
fl=a.c
fn=main
0x10 5 20 1
cob=lib
cfi=b.c
cfn=work
calls=2 0x80 30
0x14 6 400
fi=a.h
0x18 2 3
ob=lib
fl=b.c
fn=work
0x80 30 400
totals: 423 1
";

#[test]
fn compression_and_other_spellings_change_nothing() {
    let compressed = "\
positions: addr line
events: Ir Dr
fl=(0) a.c
fl=(7) b.c
fn=(0) work
ob=(0) app
fl=(0)
fn=(1) main
16 5 0x14 1 # a comment
cfn=(0)
cfl=(7)
cob=(1) lib
rcalls=2 +112 +25 0
+4 +1 400 0
fe=(0) a.h
+4 -4 3 .
ob=(1)
fl=(7)
fn=(0)
0X80 30 150
* * 250
";
    assert_eq!(read(compressed), read(PLAIN));
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    for saved in [
        PLAIN.replace('\n', "\r\n"),
        format!("\u{feff}{PLAIN}"),
        PLAIN.replace(' ', "\t"),
        PLAIN.replace('\n', " \t\n"),
        PLAIN.replace('\n', "\n\n  "),
        PLAIN.trim_end().to_owned(),
    ] {
        assert_eq!(read(&saved), read(PLAIN), "{saved:?}");
    }
}

#[test]
fn the_size_of_the_buffer_changes_nothing() {
    for capacity in 1..40 {
        let input = BufReader::with_capacity(capacity, PLAIN.as_bytes());
        assert_eq!(Reader::new().read(input).unwrap().0, read(PLAIN));
    }
}

#[test]
fn only_valgrind_leaves_the_base_alone_after_a_call() {
    let body = "events: Ir\nfn=f\n10 1\ncfn=g\ncalls=0 +90\n+5 7\n+1 2\ntotals: 3\n";
    let lines = |creator| {
        let profile = read(format!("creator: {creator}\n{body}"));
        profile.parts()[0].costs().map(|(site, _)| site.position.line).collect::<Vec<_>>()
    };
    assert_eq!(lines("callgrind-3.19.0"), [10, 11]);
    assert_eq!(lines("pprof"), [10, 16]);
}

#[test]
fn callee_files_and_objects_hold_for_one_call() {
    let profile = read(
        "events: Ir\nob=app\nfl=a.c\nfn=f\ncob=lib\ncfi=b.c\ncfn=g\ncalls=1 1\n1 1\n\
         fi=a.h\ncfn=h\ncalls=1 1\n2 1\nfn=k\n3 1\n",
    );
    let expected =
        ["fl=a.c", "fn=f", "cob=lib", "cfi=b.c", "cfn=g", "cfi=a.h", "cfn=h", "fl=a.c", "fn=k"];
    assert_eq!(lines_starting(&profile, &["fl", "fn", "cob", "cf"]), expected);
}

#[test]
fn conditional_jumps_come_in_two_orders() {
    let jump =
        |counts| read(format!("events: Ir\nfn=f\njcnd={counts} 9\n4\n")).parts()[0].jumps()[0];
    assert_eq!((jump("3/10").taken, jump("3/10").executed), (3, Some(10)));
    assert_eq!(jump("10 3"), jump("3/10"));
}

#[test]
fn ranges_survive() {
    let profile = read("events: Ir\nfn=f\n1-3 1\n4+2 1\n7:9 1\n");
    assert!(expanded(&profile).contains("\n1+2 1\n4+2 1\n7+2 1\n"));
}

#[test]
fn a_header_key_after_the_body_starts_a_part() {
    let profile = read(
        "pid: 9\npart: 1\nevents: Ir\nfn=(1) f\n1 1\nsummary: 5\n\
         part: 2\nfn=(1)\n1 2\n\n==== NEW PROFILING FILE ====\n\
         version: 1\nevents: Dr Ir\nfn=(1) g\n1 10 4\n",
    );
    let headers = profile.parts().iter().map(|part| part.header());
    let headers: Vec<_> = headers.map(|h| (h.pid, h.part, h.summary.clone())).collect();
    assert_eq!(
        headers,
        [(Some(9), Some(1), Some(row([5, 0]))), (Some(9), Some(2), None), (None, None, None)]
    );
    assert_eq!(costs(&profile, "f")[0], row([3, 0]));
    assert_eq!(costs(&profile, "g")[0], row([4, 10]));
}

#[test]
fn ids_nest_inside_valgrinds_names() {
    let profile =
        read("events: Ir\nfn=(1) f\nfn=(2) g\nfn=(3) (1)'2'(2)\n1 1\nfn=(4) (below main)\n1 1\n");
    assert_eq!(lines_starting(&profile, &["fn="]), ["fn=(below main)", "fn=f'2'g"]);
}

#[test]
fn unknown_header_keys_become_descriptions() {
    let profile = read("host: example\nevents: Ir\n");
    assert_eq!(lines_starting(&profile, &["host", "desc"]), ["desc: host: example"]);
}

#[test]
fn a_sink_gets_the_records_in_file_order() {
    #[derive(Default)]
    struct Log(Vec<String>);

    impl Sink for Log {
        fn cost(
            &mut self,
            symbols: &Symbols,
            site: &Site,
            values: Values<'_>,
        ) -> Result<(), Error> {
            self.0.push(format!("{}:{} {values:?}", symbols[site.file], site.position.line));
            Ok(())
        }

        fn call(&mut self, symbols: &Symbols, call: &Call, _: Values<'_>) -> Result<(), Error> {
            self.0.push(format!("{} x {}", call.count, symbols.routine_of(call.callee).name));
            Ok(())
        }

        fn jump(&mut self, _: &Symbols, jump: &Jump) -> Result<(), Error> {
            panic!("there is no {jump:?}");
        }
    }

    let mut log = Log::default();
    Reader::new().stream(PLAIN.as_bytes(), &mut log).unwrap();
    let expected = [
        "a.c:5 [Some(20), Some(1)]",
        "2 x work",
        "a.h:2 [Some(3), Some(0)]",
        "b.c:30 [Some(400), Some(0)]",
    ];
    assert_eq!(log.0, expected);
}
