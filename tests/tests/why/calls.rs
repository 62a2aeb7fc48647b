//! The list of what can be changed: its order, its reasons and remedies, and its width.

use std::fs;

use inlinegrind_tests::{piped, stdout_of};
use serde_json::{Value, json};

use crate::{LOGS, read, sites, text_of, why};

/// Runs the command on a profile and a log that are both given as text.
fn run(profile: &str, log: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    fs::write(&path, log).unwrap();
    let view = (!flags.iter().any(|flag| flag.starts_with("--tree"))).then_some("--calls");
    let output = piped(why(flags).args(view).arg("--decisions").arg(path), profile);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The value of `key` in each site of the JSON.
fn column(profile: &str, log: &str, key: &str) -> Value {
    let report: Value = serde_json::from_str(&run(profile, log, &["--json"])).unwrap();
    report["sites"].as_array().unwrap().iter().map(|site| site[key].clone()).collect()
}

/// The callees of a list, which are the rows that have a gain.
fn callees(list: &str) -> Vec<&str> {
    let has_gain = |line: &&str| line.get(..6).is_some_and(|gain| gain.contains(['~', '<']));
    list.lines().filter(has_gain).map(|line| line.rsplit("%  ").next().unwrap()).collect()
}

fn site_of(profile: &str, log: &str, callee: &str) -> Value {
    let mut sites = sites(&mut why([profile, "--decisions", log])).into_iter();
    sites.find(|site| site["callee"].to_string().contains(callee)).unwrap()
}

/// A profile in which the Java method `caller` calls `callee` at bytecode index 5.
fn java_profile(caller: &str, callee: &str) -> String {
    format!(
        "positions: instr line\nevents: Samples\nob=[jvm]\nfl=A.java\nfn={caller}\ncfn={callee}\n\
         calls=9 0 1\n5 3 9\nfn={callee}\n0 1 9\n"
    )
}

/// One compilation of `A.run`, whose parameter is of the type `parameter`, with `call` at index 5.
fn java_task(id: u32, tier: u32, parameter: &str, call: &str) -> String {
    format!(
        "<task compile_id='{id}' level='{tier}' method='A run ()V'>\n<klass id='1' name='A'/>\n\
         <klass id='2' name='{parameter}'/>\n<klass id='3' name='shapes.Square'/>\n\
         <klass id='4' name='shapes.Strip'/>\n\
         <method id='8' holder='1' name='run' arguments='2' bytes='20'/>\n\
         <method id='9' holder='1' name='work' bytes='500'/>\n\
         <parse method='8'>\n<bc bci='5'/>\n{call}\n</parse>\n</task>\n"
    )
}

fn refusal(reason: &str) -> String {
    format!("<call method='9'/>\n<inline_fail reason='{reason}'/>")
}

#[test]
fn a_small_function_that_is_called_often_comes_before_a_costlier_one() {
    let profile = "events: Ir\nfl=a.c\nfn=main\ncfn=loop\ncalls=1 1\n7 9000\n\
        cfn=tiny\ncalls=40 1\n8 400\ncfn=tiny\ncalls=60 1\n9 600\nfn=loop\n1 9000\nfn=tiny\n2 1000\n";
    let log = "a.c:7:1: missed: not inlinable: main/1 -> loop/2, function not inlinable\n\
        a.c:8:1: missed: not inlinable: main/1 -> tiny/3, function body not available\n\
        a.c:9:1: missed: not inlinable: main/1 -> tiny/3, function body not available\n";
    let list = run(profile, log, &[]);
    assert_eq!(callees(&list), ["tiny", "loop"]);
    assert_eq!(list.matches("build with -flto").count(), 1, "{list}");
    assert_eq!(column(profile, log, "gain"), json!([8.0, 480.0, 320.0]));
}

#[test]
fn calls_that_no_compiler_could_inline_need_a_flag() {
    let list = |flags: &[&str]| {
        stdout_of(why(["gcc.callgrind.gz", "--decisions", "gcc.txt", "--calls"]).args(flags))
    };
    let (default, all) = (list(&[]), list(&["--all"]));
    for callee in ["main", "printf"] {
        assert!(!callees(&default).contains(&callee), "{default}");
        assert!(callees(&all).contains(&callee), "{all}");
    }
}

#[test]
fn own_leaves_out_the_calls_within_library_files() {
    let profile = "events: Ir\nfl=/src/a.c\nfn=main\ncfl=/usr/include/s.h\ncfn=sort\ncalls=1 1\n7 90\n\
        fl=/usr/include/s.h\nfn=sort\n1 10\ncfn=swap\ncalls=9 1\n2 80\nfn=swap\n5 80\n";
    let log = "a.c:7:1: missed: not inlinable: main/1 -> sort/2, function not inlinable\n\
        s.h:2:1: missed: not inlinable: sort/2 -> swap/3, function not inlinable\n";
    assert_eq!(callees(&run(profile, log, &[])), ["swap", "sort"]);
    assert_eq!(callees(&run(profile, log, &["--own"])), ["sort"]);
    assert_eq!(callees(&run(profile, log, &["--own", "--library", "/src"])), [""; 0]);
}

#[test]
fn each_instantiation_gets_its_own_reason() {
    for (build, reasons) in [
        (
            "generic-gcc15",
            ["max-inline-insns-auto", "function not inlinable", "function not inlinable"],
        ),
        ("generic-clang22", ["too costly", "noinline", "noinline"]),
    ] {
        for (callee, reason) in ["Large", "Pinned", "scramble"].into_iter().zip(reasons) {
            let site = site_of(&format!("{build}.callgrind.gz"), &format!("{build}.txt"), callee);
            assert_eq!(site["messages"].as_array().unwrap().len(), 1, "{site}");
            assert!(site["reason"].to_string().contains(reason), "{site}");
            assert_eq!(site["note"], Value::Null, "{site}");
        }
    }
}

#[test]
fn gccs_early_refusal_is_no_reason() {
    let profile = "events: Ir\nfl=v.h\nfn=List<Order>::add(Order&&)\ncfn=List<Order>::put(Order&&)\n\
        calls=1 1\n9 80\nfn=List<Order>::put(Order&&)\n1 80\n";
    let name =
        |function, argument| format!("void List<T>::{function}(T&&) [with T = {argument}]/1");
    let early = |argument| {
        let (add, put) = (name("add", argument), name("put", argument));
        format!("v.h:9:3: missed: will not early inline: {add}->{put}, call is cold\n")
    };
    let late = |argument, reason| {
        format!(
            "v.h:9:3: missed: not inlinable: {} -> put.isra/7, {reason}\n",
            name("add", argument)
        )
    };
    let log = early("Order") + &early("char") + &late("char", "function not inlinable");
    assert_eq!(column(profile, &log, "reason"), json!([null]));
    assert!(run(profile, &log, &[]).contains("calls, 0.0% has the compiler's reason, and 0.0%"));

    let log = log + &late("Order", "--param max-inline-insns-auto limit reached");
    assert_eq!(
        column(profile, &log, "reason"),
        json!(["--param max-inline-insns-auto limit reached"])
    );
}

#[test]
fn a_refusal_by_c1_gives_way_to_what_c2_decided() {
    let profile = java_profile("A.run(Date)", "A.work()");
    let c1 = "<hotspot_log>\n".to_owned()
        + &java_task(1, 3, "java.sql.Date", &refusal("callee is too large"));
    assert_eq!(column(&profile, &c1, "note"), json!(["the log has only a provisional refusal"]));

    let inlined = "<call method='9'/>\n<inline_success reason='inline (hot)'/>";
    let log = c1 + &java_task(2, 4, "java.sql.Date", inlined);
    assert_eq!(column(&profile, &log, "note"), json!(["later inlined by C2"]));
    assert_eq!(callees(&run(&profile, &log, &[])), [""; 0]);
    assert!(run(&profile, &log, &["--all"]).contains("why: later inlined by C2"));
}

#[test]
fn hotspot_gives_sizes_limits_and_receivers() {
    for log in ["jdk25.txt.gz", "jdk25.xml.gz"] {
        let site = site_of("jdk25.callgrind.gz", log, "Hot.big");
        assert_eq!(
            site["reason"],
            "hot method too big: 406 bytes, against the default limit of 325"
        );
        assert!(site["remedy"].to_string().contains("-XX:FreqInlineSize=406"), "{site}");
    }
    let reason = |call: &str| {
        let log = "<hotspot_log>\n<args>\n-XX:FreqInlineSize=450 -Xbatch\n</args>\n".to_owned()
            + &java_task(1, 4, "java.sql.Date", call);
        column(&java_profile("A.run(Date)", "A.work()"), &log, "reason")[0].clone()
    };
    assert_eq!(
        reason(&refusal("hot method too big")),
        "hot method too big: 500 bytes, against the limit of 450"
    );
    let virtual_call = "<call method='9' count='200' receiver='3' receiver_count='100' receiver2='4' \
                        receiver2_count='60'/>\n<inline_fail reason='virtual call'/>";
    assert_eq!(
        reason(virtual_call),
        "virtual call: the receivers are Square 50%, Strip 30%, others 20%"
    );
}

#[test]
fn overloads_of_a_java_method_stay_apart() {
    let log = "<hotspot_log>\n".to_owned()
        + &java_task(1, 4, "java.util.Date", &refusal("inlining too deep"))
        + &java_task(2, 4, "java.sql.Date", &refusal("never executed"));
    let reason = |caller| column(&java_profile(caller, "A.work()"), &log, "reason");
    assert_eq!(reason("A.run(java.util.Date)"), json!(["inlining too deep"]));
    assert_eq!(reason("A.run(java.sql.Date)"), json!(["never executed"]));
    let functions: Vec<_> = read(&log).0.into_iter().filter_map(|tree| tree.function).collect();
    assert_eq!(functions, ["A.run(java.util.Date)", "A.run(java.sql.Date)"]);
}

#[test]
fn a_refusal_that_fits_two_javascript_functions_is_marked() {
    let profile = "events: Samples\nob=[v8]\nfl=a.js\nfn=start\ncfn=big:2\ncalls=5 2\n9 5\n\
        cfn=big:6\ncalls=3 6\n9 3\nfn=big:2\n2 5\nfn=big:6\n6 3\n";
    let doubt = "the log may mean another function of this name";
    assert_eq!(column(profile, &text_of("node26.txt"), "note"), json!([doubt, doubt]));
}

#[test]
fn go() {
    let list = stdout_of(&mut why([
        "go.callgrind.gz",
        "--decisions",
        "go.txt",
        "--calls",
        "--strict",
        "--width",
        "100",
    ]));
    let trees = stdout_of(&mut why(["--decisions", "go.txt"]));
    insta::assert_snapshot!(list + "\n" + &trees);
}

#[test]
fn no_line_passes_the_width() {
    let long = format!("a::b<{}>::run(int)", "std::vector<int>, ".repeat(40));
    let deep = format!(
        "note: {0}/a.rs:1:1 inline (success): 'f' inlined into '{long}' with {0} at callsite {1}g:1:1;\n",
        "folder/".repeat(30),
        "h:1:1 @ ".repeat(70)
    );
    for width in [20, 60, 100] {
        let flag = format!("--width={width}");
        let mut outputs =
            vec![String::from_utf8(piped(&mut why(["-d", "-", &flag]), &deep).stdout).unwrap()];
        for (log, profile) in LOGS.into_iter().step_by(4) {
            for view in ["--all", "--tree"] {
                outputs.push(stdout_of(&mut why([profile, &flag, "--raw", "-d", log, view])));
            }
        }
        for output in outputs {
            assert!(output.lines().count() > 3, "{output}");
            assert_eq!(output.lines().find(|line| line.chars().count() > width), None);
        }
    }
}
