//! Each limit on logs, from both sides.

use std::io::{self, BufReader, Read};

use decisions::{Decisions, Error};

const MAX_RECORD_SIZE: usize = 16 << 20;
const MAX_DEPTH: usize = 4096;
const MAX_ENTRIES: usize = 2_000_000;
const MAX_TEXT_SIZE: usize = 256 << 20;

fn sites_in(log: impl AsRef<[u8]>) -> Result<usize, Error> {
    Ok(Decisions::new().read(log.as_ref())?.sites)
}

/// A remark about a call that is `depth` calls deep in `host`, which makes as many sites.
fn nested_remark(host: usize, depth: usize) -> String {
    let chain = "h:1:1 @ ".repeat(depth - 1);
    format!(
        "note: a.rs:1:1 inline (success): 'f' inlined into 'g{host}' at callsite {chain}g:1:1;\n"
    )
}

#[test]
fn a_line_may_be_as_long_as_the_limit() {
    let line = |length: usize| {
        let start = "a.c:1:2: missed: not inlinable: a/1 -> b/2, ";
        format!("{start}{}\n", "x".repeat(length - start.len()))
    };
    assert_eq!(sites_in(line(MAX_RECORD_SIZE)).unwrap(), 1);
    let error = sites_in(line(MAX_RECORD_SIZE + 1)).unwrap_err();
    assert!(error.to_string().contains("longer than 16 MiB"), "{error}");
}

#[test]
fn an_endless_line_or_record_is_refused() {
    for start in ["", "--- !Missed\n", "<hotspot_log>\n", r#"[{"generator": 1}, [], [{"kind": ""#] {
        let endless = BufReader::new(start.as_bytes().chain(io::repeat(b'x')));
        assert!(matches!(Decisions::new().read(endless), Err(Error::TooLong { .. })), "{start}");
    }
}

#[test]
fn calls_may_nest_as_deep_as_the_limit_in_every_format() {
    let logs = |depth: usize| {
        let links = r#"{"fndecl": "h"}, "#.repeat(depth - 1);
        let gcc = format!(
            r#"[{{"generator": 1}}, [], [{{"kind": "failure", "message": ["not inlinable: h/1 -> f/2, no"],
               "inlining_chain": [{links}{{"fndecl": "g"}}]}}]]"#
        );
        let text = format!("{:1$}@ 1   A::f (9 bytes)   inline", "", 30 + 2 * (depth - 1));
        let xml =
            "<hotspot_log>\n<task compile_id='1' method='A f ()V'>\n<klass id='1' name='A'/>\n\
                   <method id='2' holder='1' name='f'/>\n"
                .to_owned()
                + &"<parse method='2'>\n<call method='2'/>\n<inline_success reason='inline'/>\n"
                    .repeat(depth);
        [nested_remark(0, depth), gcc, text, xml]
    };
    let sites = logs(MAX_DEPTH).map(|log| sites_in(log).unwrap());
    assert_eq!(sites, [MAX_DEPTH, MAX_DEPTH, 1, MAX_DEPTH]);
    for log in logs(MAX_DEPTH + 1) {
        assert!(matches!(sites_in(&log), Err(Error::TooDeep { .. })), "{log:.60}");
    }
}

#[test]
#[ignore = "takes half a minute without optimisation"]
fn the_logs_may_hold_as_many_sites_as_the_limit() {
    const DEPTH: usize = 4000;
    let log: String = (0..MAX_ENTRIES / DEPTH).map(|host| nested_remark(host, DEPTH)).collect();
    let mut decisions = Decisions::new();
    assert_eq!(decisions.read(log.as_bytes()).unwrap().sites, MAX_ENTRIES);
    let error = decisions.read(nested_remark(0, 1).as_bytes()).unwrap_err();
    assert!(error.to_string().contains("limit of 2 million call sites"), "{error}");
}

#[test]
#[ignore = "takes half a minute without optimisation"]
fn the_logs_may_hold_as_much_text_as_the_limit() {
    const REASON_SIZE: usize = 1 << 20;
    let mut decisions = Decisions::new();
    let mut add = |index: usize, size: usize| {
        let line = format!("a.go:1:1: cannot inline f: {index:03}{}\n", "x".repeat(size - 3));
        decisions.read(line.as_bytes())
    };
    for index in 1..MAX_TEXT_SIZE / REASON_SIZE {
        add(index, REASON_SIZE).unwrap();
    }
    add(0, REASON_SIZE - "a.go".len() - "f".len()).unwrap();
    let error = add(999, 3).unwrap_err();
    assert!(error.to_string().contains("limit of 256 MiB"), "{error}");
}
